//! A change can edit the very tests that judge it. These runs show what it would do to the base's.

use super::layout::{Content, FileTree};
use super::report::{Report, is_within};
use super::{Suite, Trial, Verifier, judge};
use crate::domain::anchor::Side;
use crate::domain::path::{extension, file_name};
use crate::domain::role::FileRole;
use crate::domain::run::{Run, RunKind, TestClass, TestResult, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::syntax::rust_tests::halves;

/// Files that can deselect tests, among their other jobs.
const SHARED_SETTINGS: [&str; 6] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "package.json",
    "vite.config.js",
    "vite.config.ts",
];

impl Verifier<'_> {
    /// The head with the base's test set-up, and the files that this puts back. `None` if the change edits none.
    pub(super) fn with_base_set_up(&self, head: &FileTree) -> Option<(FileTree, String)> {
        let set_ups: Vec<&str> = self
            .files
            .iter()
            .map(|file| file.path.as_str())
            .filter(|path| FileRole::of(path) == FileRole::TestSetUp)
            .collect();
        let mut layout = (!set_ups.is_empty()).then(|| head.clone())?;
        for path in &set_ups {
            layout.set(path, self.base.get(path).cloned());
        }
        Some((layout, some_of(&set_ups)))
    }

    fn edits_test(&self, name: &str) -> bool {
        self.files.iter().any(|file| is_within(name, &file.path))
    }

    /// Finds old tests that pass only because the change also edits their set-up.
    pub(super) fn unmask(
        &self,
        suite: &Suite,
        base: &Report,
        run: &mut Run,
    ) -> Result<Option<Report>> {
        let Some((layout, set_ups)) = self
            .with_base_set_up(&self.head)
            .filter(|_| base.ran() && suite.runner.kind() == RunKind::Tests)
        else {
            return Ok(None);
        };
        let report = self.report(
            suite,
            Trial {
                label: "head with the base's set-up",
                side: Side::New,
                layout: &layout,
            },
        )?;
        for test in run
            .tests
            .iter_mut()
            .filter(|test| test.base == TestStatus::Pass && test.class != TestClass::Regression)
        {
            if let Some(failure) =
                failure_in(&report, &test.name).filter(|_| !self.edits_test(&test.name))
            {
                (test.class, test.head) = (TestClass::Regression, TestStatus::Fail);
                test.detail = format!(
                    "{}\nIt passes only with the change's own {set_ups}.",
                    judge::deciding_lines(failure)
                );
            }
        }
        let how = if report.ran() {
            "also ran"
        } else {
            "could not be run"
        };
        run.notes.push(format!(
            "The change edits test set-up ({set_ups}), so the old tests {how} with the base's."
        ));
        Ok(Some(report))
    }

    /// Runs the tests that the change skips or deselects, as the base has them. If any fails, says so.
    pub(super) fn hidden_failures(
        &self,
        suite: &Suite,
        tests: &[TestResult],
    ) -> Result<Option<(String, Report)>> {
        let silenced = judge::silenced(tests);
        // A test that goes with its file, or from it, often goes with the behaviour that it tested.
        let is_deselected = |name: &str| {
            name.split("::")
                .next()
                .is_some_and(|file| suite.runner.takes_file(file))
                && !self.edits_test(name)
        };
        let hidden: Vec<&str> = (tests.iter())
            .filter(|test| test.class == TestClass::NotRun && test.base == TestStatus::Pass)
            .filter(|test| test.head == TestStatus::Skip || is_deselected(&test.name))
            .map(|test| test.name.as_str())
            .filter(|name| silenced.contains(name))
            .collect();
        if hidden.is_empty() || self.setting.options.is_gate {
            return Ok(None);
        }
        let layout = self.with_base_tests();
        let report = self.report(
            suite,
            Trial {
                label: "head with the base's tests",
                side: Side::New,
                layout: &layout,
            },
        )?;
        let failing: Vec<&str> = hidden
            .into_iter()
            .filter(|name| failure_in(&report, name).is_some())
            .collect();
        let said = format!(
            "the change skips {} that would fail: {}",
            count(failing.len(), "test"),
            some_of(&failing)
        );
        Ok((!failing.is_empty()).then_some((said, report)))
    }

    fn with_base_tests(&self) -> FileTree {
        let mut layout = self.head.clone();
        for path in self
            .files
            .iter()
            .filter(|file| file.new.is_some())
            .map(|file| file.path.as_str())
        {
            let role = FileRole::of(path);
            let has_settings =
                role == FileRole::TestSetUp || SHARED_SETTINGS.contains(&file_name(path));
            if has_settings || (role == FileRole::Test && self.base.has(path)) {
                layout.set(path, self.base.get(path).cloned());
            } else if extension(path) == "rs" && self.base.has(path) {
                let [old, new] = [&self.base, &self.head]
                    .map(|side| halves(&side.text(self.setting.repo, path)));
                layout.set(
                    path,
                    Some(Content::Written(
                        format!("{}\n\n{}", new.product, old.tests).into(),
                    )),
                );
            }
        }
        layout
    }
}

/// How a test failed, unless only because the base's set-up no longer fits the code.
fn failure_in<'a>(report: &'a Report, name: &str) -> Option<&'a str> {
    let case = report.cases.get(name)?;
    (case.status == TestStatus::Fail && !judge::is_outdated_set_up(&case.detail))
        .then_some(&case.detail)
}
