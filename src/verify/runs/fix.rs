//! Whether a fix that makes a proof pass also leaves the project's own tests as they were.

use std::collections::HashSet;

use crate::domain::path::RepoPath;
use crate::domain::run::{RunKind, TestClass, TestStatus};
use crate::domain::suggestion::{FixOutcome, FixTrial, SuggestedEdit};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::git::FileEdits;
use crate::verify::execute::TestedSide;
use crate::verify::judge::{compare, excerpt, has_new_failure};
use crate::verify::plan::projects_to_test;
use crate::verify::report::Report;
use crate::verify::verifier::{Verifier, rerun_time_limit};

pub(super) const SIDE_LABEL: &str = "head with the fix";

pub struct FixToTry {
    pub edit: SuggestedEdit,
    /// The text of the lines that the edit replaces.
    pub replaced: String,
    /// The head's file with the edit applied.
    pub files: FileEdits,
}

impl FixToTry {
    /// A fix is written for the head's own file, so it cannot be used if the merge with the base alters that file.
    pub(super) fn fits(&self, verifier: &Verifier<'_>) -> Result<bool> {
        let path = &self.edit.path;
        Ok(verifier.repo.entry(&verifier.change.head, path)? == verifier.head.entry(path))
    }

    fn trial(&self, outcome: FixOutcome, summary: String, excerpt: String) -> FixTrial {
        FixTrial {
            edit: self.edit.clone(),
            replaced: self.replaced.clone(),
            outcome,
            summary,
            excerpt,
        }
    }
}

/// `on_head` and `with_fix` are the reports of the proof alone.
pub(super) fn try_fix(
    verifier: &Verifier<'_>,
    fix: &FixToTry,
    on_head: &Report,
    with_fix: &Report,
) -> Result<FixTrial> {
    if let Some(reason) = &with_fix.not_ready {
        let summary = format!("the proof cannot run: {}", reason.trim_end_matches('.'));
        return Ok(fix.trial(FixOutcome::Inconclusive, summary, String::new()));
    }
    let mut failed_before = on_head
        .cases
        .iter()
        .filter(|(_, case)| case.status == TestStatus::Fail);
    let passes = with_fix.has_status(TestStatus::Pass)
        && with_fix
            .cases
            .values()
            .all(|case| case.status <= TestStatus::Pass)
        && failed_before.all(|(id, _)| with_fix.status(id) == TestStatus::Pass);
    if !passes {
        let failures = with_fix
            .cases
            .values()
            .filter(|case| case.status > TestStatus::Pass);
        let output = excerpt(failures.map(|case| ("the proof", case.detail.as_str())));
        return Ok(fix.trial(
            FixOutcome::ProofFails,
            "the proof still does not pass".into(),
            output,
        ));
    }
    run_suites(verifier, fix)
}

/// Runs each suite that the fix can reach, on the head with the fix and without.
fn run_suites(verifier: &Verifier<'_>, fix: &FixToTry) -> Result<FixTrial> {
    let files = verifier.edited(&verifier.head, &fix.files)?;
    let reach: [RepoPath; 1] = [fix.edit.path.clone()];
    // A test that also runs with other features or tags counts once.
    let mut passed = HashSet::new();
    let mut old_failures = HashSet::new();
    for project in projects_to_test(
        &verifier.projects,
        &verifier.head,
        verifier.rules,
        Some(&reach),
    )? {
        let project = project.as_ref();
        for suite in project.suites(&verifier.head, Some(&reach))? {
            if suite.kind != RunKind::Tests {
                continue;
            }
            let before = verifier
                .executor
                .report(project, &suite, verifier.head_side())?;
            if suite.variant.is_some() && !before.ran() {
                continue;
            }
            let side = TestedSide {
                label: SIDE_LABEL,
                files: &files,
                timeout_seconds: Some(rerun_time_limit(&before)),
                ..verifier.head_side()
            };
            let mut after = verifier.executor.report(project, &suite, side)?;
            if has_new_failure(&before, &after) {
                after = verifier.confirm(project, &suite, side, &after)?;
            }

            let tests: Vec<_> = compare(&before, &after)
                .into_iter()
                .map(|test| test.result)
                .collect();
            let broken: Vec<_> = tests
                .iter()
                .filter(|test| test.class == TestClass::Regression)
                .collect();
            if !broken.is_empty() {
                let names: Vec<&str> = broken.iter().map(|test| test.name.as_str()).collect();
                let output = excerpt(
                    broken
                        .iter()
                        .map(|test| (test.name.as_str(), test.detail.as_str())),
                );
                let summary = format!("the proof passes, but it breaks {}", some_of(&names));
                return Ok(fix.trial(FixOutcome::BreaksTests, summary, output));
            }
            let unproven = tests
                .iter()
                .find(|test| test.base == TestStatus::Pass && test.head != TestStatus::Pass);
            if let Some(test) = unproven {
                let summary = format!("the proof passes, but {} is {}", test.name, test.class);
                return Ok(fix.trial(FixOutcome::Inconclusive, summary, String::new()));
            }
            for test in tests {
                if test.head == TestStatus::Pass {
                    passed.insert(test.name);
                } else if test.head > TestStatus::Flaky {
                    old_failures.insert(test.name);
                }
            }
        }
    }
    let (passed, old_failures) = (passed.len(), old_failures.len());
    if passed == 0 {
        let summary = "the proof passes, but none of the project's own tests does".into();
        return Ok(fix.trial(FixOutcome::Inconclusive, summary, String::new()));
    }
    let mut summary = format!("the proof and {} pass", count(passed, "test"));
    if old_failures > 0 {
        summary += &format!(
            ", with {} that the head has too",
            count(old_failures, "failure")
        );
    }
    Ok(fix.trial(FixOutcome::Tested, summary, String::new()))
}
