//! A change can edit the very tests that judge it. This runs the ones that it silences, as the base has them.
//!
//! The tree that they run in is a mixture that nobody wrote, so a failure there casts doubt and is never a regression.

mod choosing;
mod fitting;
mod removed_text;
mod restoring;

use self::choosing::{is_still_written, silenced_tests};
use self::fitting::tests_that_may_still_fit;
pub use self::removed_text::undo_false_moves;
use self::restoring::{base_versions, run_with, test_files_as_on_base};
use crate::domain::path::RepoPath;
use crate::domain::role::{is_snapshot, is_test_settings};
use crate::domain::run::{NotRun, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::verify::judge::{Compared, FailureCounts};
use crate::verify::project::{Project, Suite};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::verifier::Verifier;

/// Why a run is no pass, and the report that shows it.
type Doubt = (String, Report);

pub fn run_what_the_change_silences(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    base: &Report,
    tests: &[Compared],
) -> Result<Option<Doubt>> {
    if let Some(doubt) = run_the_bases_script(verifier, project, suite, base, tests)? {
        return Ok(Some(doubt));
    }
    if let Some(doubt) = run_with_deleted_snapshots(verifier, project, suite, tests)? {
        return Ok(Some(doubt));
    }
    let silenced = silenced_tests(verifier, tests)?;
    if silenced.is_empty() {
        return Ok(None);
    }
    let restored = run_the_bases_tests(verifier, project, suite, base, &silenced)?;
    let doubt = doubt_of(verifier, &silenced, tests, base, &restored)?;
    Ok(doubt.map(|doubt| (doubt, restored)))
}

/// A script's steps that name no tests are judged by its exit code, so nothing is missed when the change removes one.
fn run_the_bases_script(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    base: &Report,
    tests: &[Compared],
) -> Result<Option<Doubt>> {
    // The old script may name a file that the change renames or deletes.
    let removes_a_file = verifier.changed.iter().any(|file| file.new.is_none());
    let fails_as_a_whole =
        |test: &Compared| test.id.function.is_empty() && test.result.head != TestStatus::Pass;
    if removes_a_file || tests.iter().any(fails_as_a_whole) {
        return Ok(None);
    }
    let Some(on_base) = project.test_script(&verifier.base)? else {
        return Ok(None);
    };
    if project.test_script(&verifier.head)?.as_ref() == Some(&on_base) {
        return Ok(None);
    }
    let report = run_with(
        verifier,
        project,
        suite,
        &base_versions(verifier, std::slice::from_ref(&on_base.file))?,
    )?;
    let doubt = format!(
        "the change edits the test command in {}, and the base's command would not pass",
        on_base.file
    );
    // A named test that fails is judged by itself, if the change silences it.
    let is_new_failure = |(id, case): (&TestId, &TestCase)| {
        id.function.is_empty()
            && case.status >= TestStatus::Fail
            && base.status(id) < TestStatus::Fail
    };
    Ok(report
        .cases
        .iter()
        .any(is_new_failure)
        .then_some((doubt, report)))
}

fn run_with_deleted_snapshots(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    tests: &[Compared],
) -> Result<Option<Doubt>> {
    let deleted_snapshots: Vec<RepoPath> = verifier
        .changed
        .iter()
        .filter(|file| file.new.is_none() && is_snapshot(&file.path))
        .map(|file| file.path.clone())
        .collect();
    if deleted_snapshots.is_empty() {
        return Ok(None);
    }
    let report = run_with(
        verifier,
        project,
        suite,
        &base_versions(verifier, &deleted_snapshots)?,
    )?;
    let passed = tests.iter().filter(|test| {
        test.result.head == TestStatus::Pass && test.result.base == TestStatus::Pass
    });
    let failing: Vec<&str> = passed
        .filter(|test| report.status(&test.id) == TestStatus::Fail)
        .map(|test| test.result.name.as_str())
        .collect();
    let doubt = format!(
        "the change deletes a snapshot that {} would not match: {}",
        count(failing.len(), "test"),
        some_of(&failing)
    );
    Ok((!failing.is_empty()).then_some((doubt, report)))
}

fn run_the_bases_tests(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    base: &Report,
    silenced: &[&Compared],
) -> Result<Report> {
    let mut edits = test_files_as_on_base(verifier, base, silenced)?;
    let mut report = Report::default();
    if !edits.is_empty() {
        report = run_with(verifier, project, suite, &edits)?;
    }
    // Those that still do not run are silenced by the project's settings or test set-up.
    let settings: Vec<RepoPath> = verifier
        .changed_paths()
        .into_iter()
        .filter(|path| is_test_settings(path))
        .collect();
    if silenced
        .iter()
        .any(|test| report.status(&test.id) <= TestStatus::Skip)
        && !settings.is_empty()
    {
        edits.extend(base_versions(verifier, &settings)?);
        report = run_with(verifier, project, suite, &edits)?;
    }
    Ok(report)
}

fn doubt_of(
    verifier: &Verifier<'_>,
    silenced: &[&Compared],
    tests: &[Compared],
    base: &Report,
    restored: &Report,
) -> Result<Option<String>> {
    let (on_base, when_restored) = (FailureCounts::new(base), FailureCounts::new(restored));
    let (mut failing, mut untried, mut vanished) = (Vec::new(), Vec::new(), Vec::new());
    for test in silenced.iter().copied() {
        let has_new_failure =
            when_restored.in_function_of(&test.id) > on_base.in_function_of(&test.id);
        match restored.case(&test.id) {
            Some(case) if case.status == TestStatus::Broken && !case.has_crashed() => {
                untried.push(test)
            }
            Some(case) if would_not_pass(test, case) => failing.push(test),
            Some(_) if has_new_failure && may_stand_for_another_row(test, restored) => {
                failing.push(test)
            }
            None if !is_deleted(test) => failing.push(test),
            None if vanished_from_an_unchanged_file(verifier, test)? => vanished.push(test),
            _ => {}
        }
    }
    let (deleted, mut untried): (Vec<_>, Vec<_>) =
        untried.into_iter().partition(|test| is_deleted(test));
    untried.extend(tests_that_may_still_fit(verifier, deleted, tests)?);

    let stops = if silenced.iter().any(|test| is_deleted(test)) {
        "deletes or skips"
    } else {
        "skips"
    };
    let stopped = format!("the change {stops}");
    let doubts = [
        (stopped.as_str(), failing, "would not pass"),
        (
            stopped.as_str(),
            untried,
            "could not be tried, as the base's tests no longer build or load",
        ),
        (
            "the head gives no result for",
            vanished,
            "the change does not edit",
        ),
    ];
    let gravest = doubts.into_iter().find(|(_, tests, _)| !tests.is_empty());
    Ok(gravest.map(|(start, tests, reason)| {
        let names: Vec<&str> = tests.iter().map(|test| test.result.name.as_str()).collect();
        format!(
            "{start} {} that {reason}: {}",
            count(names.len(), "test"),
            some_of(&names)
        )
    }))
}

fn is_deleted(test: &Compared) -> bool {
    test.result.not_run == Some(NotRun::Deleted)
}

fn would_not_pass(test: &Compared, restored: &TestCase) -> bool {
    if is_deleted(test) {
        // A test that no longer fits the code was deleted with it.
        restored.has_failed()
            && !matches!(
                restored.failure,
                FailureKind::MissingName | FailureKind::BadCall
            )
    } else {
        restored.status != TestStatus::Pass
    }
}

/// Where cases are numbered, the last one seems deleted whichever row was.
fn may_stand_for_another_row(test: &Compared, restored: &Report) -> bool {
    is_deleted(test)
        && test.id.case.contains(char::is_numeric)
        && restored.status(&test.id) == TestStatus::Pass
}

/// As when the product code ends the process before the runner has reported the test.
fn vanished_from_an_unchanged_file(verifier: &Verifier<'_>, test: &Compared) -> Result<bool> {
    let Some(file) = &test.result.file else {
        return Ok(false);
    };
    Ok(test.id.case.is_empty()
        && !verifier.changes_file(file)
        && is_still_written(verifier, test, file, &[])?)
}
