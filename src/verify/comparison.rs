//! A change's tests and checks, on its base and on its head.

use super::layout::Layout;
use super::report::Report;
use super::{Lane, Suite, Trial, judge};
use crate::domain::anchor::Side;
use crate::domain::role::Role;
use crate::domain::run::{Class, Kind, Run, Status};
use crate::domain::text::some_of;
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
        for suite in &suites {
            let run = self.compare(suite)?;
            let reverted = if self.setting.options.everything { None } else { self.plan_reverted(suite, &run) };
            each(run.clone())?;
            if let Some(plan) = reverted {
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
        judge::conclude(&mut run, head.unready.as_deref());
        if let Some(why) = base.unready.as_ref().filter(|_| head.unready.is_none()) {
            run.notes.push(format!("The base could not run: {why}."));
        }
        self.sign(&mut run, &[&base].into_iter().chain(&unmasked).chain([&head]).collect::<Vec<_>>());
        Ok(run)
    }

    /// The head with the base's test set-up, and the files that this puts back. `None` if the change edits none.
    pub(super) fn with_base_set_up(&self, head: &Layout) -> Option<(Layout, String)> {
        let set_ups: Vec<&str> =
            self.files.iter().map(|file| file.path.as_str()).filter(|path| Role::of(path) == Role::TestSetUp).collect();
        let mut layout = (!set_ups.is_empty()).then(|| head.clone())?;
        for path in &set_ups {
            layout.set(path, self.base.get(path).cloned());
        }
        Some((layout, some_of(&set_ups)))
    }

    /// Finds old tests that pass only because the change also edits their set-up.
    fn unmask(&self, suite: &Suite, base: &Report, run: &mut Run) -> Result<Option<Report>> {
        let Some((layout, set_ups)) =
            self.with_base_set_up(&self.head).filter(|_| base.ran() && suite.runner.kind() == Kind::Tests)
        else {
            return Ok(None);
        };
        let report =
            self.report(suite, Trial { label: "head with the base's set-up", side: Side::New, layout: &layout })?;
        let is_edited = |name: &str| self.files.iter().any(|file| super::report::is_within(name, &file.path));
        for test in run
            .tests
            .iter_mut()
            .filter(|test| test.base == Status::Pass && test.class != Class::Regression && !is_edited(&test.name))
        {
            if let Some(case) = report
                .cases
                .get(&test.name)
                .filter(|case| case.status == Status::Fail && !judge::is_outdated_set_up(&case.detail))
            {
                (test.class, test.head) = (Class::Regression, Status::Fail);
                test.detail =
                    format!("{}\nIt passes only with the change's own {set_ups}.", judge::deciding_lines(&case.detail));
            }
        }
        let how = if report.ran() { "also ran" } else { "could not be run" };
        run.notes.push(format!("The change edits test set-up ({set_ups}), so the old tests {how} with the base's."));
        Ok(Some(report))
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
