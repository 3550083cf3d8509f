//! A change's tests and checks, on its base and on its head.

use super::layout::Layout;
use super::{Lane, Suite, Trial, judge};
use crate::domain::anchor::Side;
use crate::domain::run::{Kind, Outcome, Run};
use crate::error::Result;

impl Lane<'_> {
    /// Runs every suite that the change calls for, and hands over each run as it ends.
    pub fn verify(&self, mut each: impl FnMut(Run) -> Result<()>) -> Result<()> {
        // The probe takes about as long as choosing the tests and finding their toolchains do.
        let site = &self.site;
        let suites = std::thread::scope(|scope| {
            scope.spawn(|| site.sandbox().is_ok());
            let suites = self.suites();
            suites.iter().for_each(|suite| drop(suite.runner.toolchain(&site.tools, &suite.root)));
            suites
        });
        site.sandbox()?;
        if suites.iter().all(|suite| suite.runner.kind() != Kind::Tests)
            && (suites.is_empty() || !self.setting.options.everything)
        {
            let summary = "no tests were found for the files that it changes; a command for them can be set under [[verify.tests]]";
            each(Run { summary: summary.into(), ..self.blank(Kind::Tests, "tests".into(), None, &[]) })?;
        }
        for mut suite in suites {
            let mut run = self.compare(&suite)?;
            each(run.clone())?;
            // After a regression, a second build would mostly report it again.
            if let Some(switched) = self.switched(&suite).filter(|_| run.outcome != Outcome::Regression) {
                let fuller = self.compare(&switched)?;
                each(fuller.clone())?;
                if fuller.outcome != Outcome::Inconclusive {
                    (suite, run) = (switched, fuller);
                }
            }
            if let Some(plan) = (!self.setting.options.everything).then(|| self.plan_reverted(&suite, &run)).flatten() {
                each(self.reverted_fix(&plan, &run)?)?;
            }
        }
        Ok(())
    }

    pub fn compare(&self, suite: &Suite) -> Result<Run> {
        let kind = suite.runner.kind();
        let mut run = self.blank(kind, format!("{kind}: {}", suite.title()), Some(suite), &[&self.base, &self.head]);
        if let Some(earlier) = self.reusable(&run) {
            return Ok(earlier);
        }
        self.begin()?;
        let (base, head) = self.reports(suite, Trial::base(&self.base), Trial::head(&self.head))?;
        run.tests = judge::compare(&base, &head);
        let unmasked = self.unmask(suite, &base, &mut run)?;
        let (hidden, restored) = self.hidden_failures(suite, &run.tests)?.unzip();
        judge::conclude(&mut run, head.unready.as_deref().or(hidden.as_deref()));
        if let Some(why) = base.unready.as_ref().filter(|_| head.unready.is_none()) {
            run.notes.push(format!("The base could not run: {why}."));
        }
        self.sign(&mut run, &[&base].into_iter().chain(&unmasked).chain(&restored).chain([&head]).collect::<Vec<_>>());
        Ok(run)
    }
}

impl<'a> Trial<'a> {
    pub(super) fn base(layout: &'a Layout) -> Self {
        Self { label: "base", side: Side::Old, layout }
    }

    pub(super) fn head(layout: &'a Layout) -> Self {
        Self { label: "head", side: Side::New, layout }
    }
}
