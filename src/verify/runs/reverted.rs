//! The change's tests, with its product code put back as the base has it.

use super::suite::SuiteComparison;
use super::suite::{SLOW_SUITE_MS, compare_suite};
use crate::domain::path::{RepoPath, below};
use crate::domain::role::{FileRole, is_snapshot};
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::domain::text::some_of;
use crate::error::Result;
use crate::syntax::test_names::declared_tests;
use crate::verify::execute::TestedSide;
use crate::verify::judge::judge_reverted;
use crate::verify::plan::related_tests;
use crate::verify::project::{Project, Suite};
use crate::verify::report::{Report, TestCase};
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::{Verifier, record_reports, rerun_time_limit};

/// The changed tests that `project` has, if the change edits product code too.
fn changed_tests(split: &TestSplit, project: &dyn Project) -> Vec<RepoPath> {
    if !split
        .product
        .iter()
        .any(|path| FileRole::of(path) == FileRole::Source)
    {
        return Vec::new();
    }
    let is_its_own = |path: &&RepoPath| {
        below(project.root(), path).is_some() && (project.is_source(path) || is_snapshot(path))
    };
    split.tests.iter().filter(is_its_own).cloned().collect()
}

/// `tested` is the same suite's comparison of the base and the head.
fn reverted_fix(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    split: &TestSplit,
    tested: &SuiteComparison,
) -> Result<Run> {
    let tests = changed_tests(split, project);
    let title = suite.title(project.root());
    let mut run = verifier.new_run(RunKind::RevertedFix, format!("reverted: {title}"), title);
    run.selection = format!(
        "{} changed, with {} reverted",
        some_of(&tests),
        some_of(&split.product)
    );
    let head = &tested.head;
    if !head.has_status(TestStatus::Pass) {
        run.summary =
            "none of its tests passes on the head, so there is nothing to revert against".into();
        return Ok(run);
    }
    let files = verifier.edited(
        &verifier.head,
        &split.reverting_edits(verifier.repo, &verifier.changed)?,
    )?;
    let side = TestedSide {
        label: "reverted",
        files: &files,
        timeout_seconds: Some(rerun_time_limit(head)),
        ..verifier.head_side()
    };
    let mut reverted = verifier.executor.report(project, suite, side)?;
    let fails_only_here =
        |(id, case): (_, &TestCase)| case.has_failed() && head.status(id) != case.status;
    if !reverted.hit_limit && reverted.cases.iter().any(fails_only_here) {
        reverted = verifier.confirm(project, suite, side, &reverted)?;
    }

    // A changed helper or snapshot can serve any test, and so can a file that the runner does not name.
    let names_each_file = tests.iter().all(|path| {
        head.cases
            .values()
            .any(|case| case.file.as_ref() == Some(path))
    });
    let is_edited = |case: &TestCase| {
        !names_each_file || case.file.as_ref().is_some_and(|file| tests.contains(file))
    };
    judge_reverted(&mut run, head, &reverted, is_edited);
    if run.outcome == Outcome::NotCaught
        && has_own_test_that_did_not_pass(verifier, &tests, tested)?
    {
        run.outcome = Outcome::Inconclusive;
        run.summary = "a test that it adds or breaks did not run or does not pass".into();
    }
    record_reports(&mut run, &[&reverted]);
    Ok(run)
}

/// Such a test may be the one that would catch the fix.
fn has_own_test_that_did_not_pass(
    verifier: &Verifier<'_>,
    tests: &[RepoPath],
    tested: &SuiteComparison,
) -> Result<bool> {
    let SuiteComparison { base, head, .. } = tested;
    if head.cases.iter().any(|(id, case)| match base.status(id) {
        TestStatus::Absent => case.status != TestStatus::Pass,
        TestStatus::Pass => case.status > TestStatus::Pass,
        _ => false,
    }) {
        return Ok(true);
    }
    // Cargo and Go say nothing of a test that is compiled out.
    for path in tests {
        let known = declared_tests(path, &verifier.base.text(path)?);
        let declared = declared_tests(path, &verifier.head.text(path)?);
        if declared
            .iter()
            .any(|name| !known.contains(name) && !names_test(head, name))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn names_test(report: &Report, name: &str) -> bool {
    report
        .cases
        .keys()
        .any(|id| id.function.split("::").any(|part| part == name))
}

/// Tries the fix under each suite that runs tests, until one catches it.
pub fn best_reverted_run(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    split: &TestSplit,
    candidates: &[(&Suite, &SuiteComparison)],
) -> Result<Option<Run>> {
    let tests = changed_tests(split, project);
    let mut best: Option<Run> = None;
    for (suite, whole) in candidates
        .iter()
        .filter(|(suite, _)| suite.kind == RunKind::Tests && !suite.is_build_only())
    {
        if tests.is_empty()
            || best
                .as_ref()
                .is_some_and(|run| run.outcome == Outcome::Caught)
        {
            break;
        }
        let can_narrow = whole.head.duration_ms > SLOW_SUITE_MS
            && tests.iter().all(|path| project.is_test_file(path));
        let run = if can_narrow {
            // The same tests must pass by themselves on the head, or their failure would prove nothing.
            let related = suite.restricted_to(related_tests(
                project,
                &verifier.head,
                &verifier.changed_paths(),
            )?);
            reverted_fix(
                verifier,
                project,
                &related,
                split,
                &compare_suite(verifier, project, &related, None)?,
            )?
        } else {
            reverted_fix(verifier, project, suite, split, whole)?
        };
        if best.is_none() || run.outcome != Outcome::Inconclusive {
            best = Some(run);
        }
    }
    Ok(best)
}
