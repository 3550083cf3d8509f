//! A change's tests and checks, on its base and on its head.

use super::layout::FileTree;
use super::{Suite, Trial, Verifier, judge, runners};
use crate::domain::anchor::Side;
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::domain::text::some_of;
use crate::error::Result;

/// Changed code that no runner covers, of which other code's tests say nothing.
struct Uncovered {
    paths: String,
    is_all_the_code: bool,
}

impl Uncovered {
    fn qualify(&self, run: &mut Run) {
        let note = format!("No test runner was found for {}.", self.paths);
        if run.kind != RunKind::Tests || run.notes.contains(&note) {
            return;
        }
        run.notes.push(note);
        if run.outcome == Outcome::Pass && self.is_all_the_code {
            run.outcome = Outcome::Inconclusive;
            run.summary = format!(
                "{}, but no test runner was found for {}",
                run.summary, self.paths
            );
        }
    }
}

impl Verifier<'_> {
    /// Runs every suite that the change calls for, and hands over each run as it ends.
    pub fn verify(&self, mut each: impl FnMut(Run) -> Result<()>) -> Result<()> {
        // The probe takes about as long as choosing the tests and finding their toolchains do.
        let site = &self.site;
        let suites = std::thread::scope(|scope| {
            scope.spawn(|| site.sandbox().is_ok());
            let suites = self.suites();
            suites
                .iter()
                .for_each(|suite| drop(suite.runner.toolchain(&site.tools, &suite.root)));
            suites
        });
        site.sandbox()?;
        if suites
            .iter()
            .all(|suite| suite.runner.kind() != RunKind::Tests)
            && (suites.is_empty() || !self.setting.options.everything)
        {
            let summary = "no tests were found for the files that it changes; a command for them can be set under [[verify.tests]]";
            each(Run {
                summary: summary.into(),
                ..self.blank(RunKind::Tests, "tests".into(), None, &[])
            })?;
        }
        let uncovered = self.uncovered(&suites);
        for suite in &suites {
            let mut run = self.compare(suite)?;
            if let Some(uncovered) = &uncovered {
                uncovered.qualify(&mut run);
            }
            let fuller = self.compare_switched(suite, &mut run)?;
            // Where every test needs the switches, a run without them has nothing to say.
            if fuller.is_none()
                || run
                    .tests
                    .iter()
                    .any(|test| test.base.min(test.head) != TestStatus::Broken)
            {
                each(run.clone())?;
            }
            fuller.iter().try_for_each(|(_, run)| each(run.clone()))?;
            let (suite, run) = fuller.unwrap_or((suite.clone(), run));
            if let Some(plan) = (!self.setting.options.everything)
                .then(|| self.plan_reverted(&suite, &run))
                .flatten()
            {
                each(self.reverted_fix(&plan, &run)?)?;
            }
        }
        Ok(())
    }

    fn uncovered(&self, suites: &[Suite]) -> Option<Uncovered> {
        if self.setting.options.everything || !self.setting.rules.tests.is_empty() {
            return None;
        }
        let paths = self
            .files
            .iter()
            .filter(|file| file.new.is_some())
            .map(|file| file.path.as_str());
        let (uncovered, rest): (Vec<&str>, Vec<&str>) =
            paths.partition(|path| runners::is_uncovered(suites, path));
        (!uncovered.is_empty()).then(|| Uncovered {
            paths: some_of(&uncovered),
            is_all_the_code: !rest
                .iter()
                .any(|path| suites.iter().any(|suite| suite.runner.claims(path))),
        })
    }

    pub fn compare(&self, suite: &Suite) -> Result<Run> {
        let kind = suite.runner.kind();
        let mut run = self.blank(
            kind,
            format!("{kind}: {}", suite.title()),
            Some(suite),
            &[&self.base, &self.head],
        );
        if let Some(earlier) = self.reusable(&run) {
            return Ok(earlier);
        }
        self.begin()?;
        let (base, head) = self.reports(suite, Trial::base(&self.base), Trial::head(&self.head))?;
        run.tests = judge::compare(&base, &head);
        let unmasked = self.unmask(suite, &base, &mut run)?;
        let (hidden, restored) = self.hidden_failures(suite, &run.tests)?.unzip();
        judge::conclude(&mut run, head.unready.as_deref().or(hidden.as_deref()));
        if !head.was_cut_short.is_empty() {
            let units: Vec<&String> = head.was_cut_short.iter().collect();
            run.notes.push(format!(
                "A panic ended {} early, so any later tests there did not run.",
                some_of(&units)
            ));
        }
        if let Some(why) = base.unready.as_ref().filter(|_| head.unready.is_none()) {
            run.notes.push(format!("The base could not run: {why}."));
        }
        self.sign(
            &mut run,
            &[&base]
                .into_iter()
                .chain(&unmasked)
                .chain(&restored)
                .chain([&head])
                .collect::<Vec<_>>(),
        );
        Ok(run)
    }
}

impl<'a> Trial<'a> {
    pub(super) fn base(layout: &'a FileTree) -> Self {
        Self {
            label: "base",
            side: Side::Old,
            layout,
        }
    }

    pub(super) fn head(layout: &'a FileTree) -> Self {
        Self {
            label: "head",
            side: Side::New,
            layout,
        }
    }
}
