//! A change can edit the very tests that judge it. This runs the ones that it silences, as the base has them.
//!
//! The tree that they run in is a mixture that nobody wrote, so a failure there casts doubt and is never a regression.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::domain::path::RepoPath;
use crate::domain::role::{FileRole, is_snapshot, is_test_settings};
use crate::domain::run::{NotRun, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::git::FileEdits;
use crate::verify::execute::TestedSide;
use crate::verify::judge::{Compared, FailureCounts, function_key};
use crate::verify::project::{Project, Suite};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::test_split::{TestSplit, content_of, with_tests_of};
use crate::verify::verifier::Verifier;

/// Returns the doubt, if there is one, and the report that raised it.
pub fn run_what_the_change_silences(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    base: &Report,
    tests: &[Compared],
) -> Result<Option<(String, Report)>> {
    if let Some(doubt) = run_the_bases_script(verifier, project, suite, base, tests)? {
        return Ok(Some(doubt));
    }
    let silenced = silenced_tests(verifier, tests)?;
    let deleted_snapshots: Vec<RepoPath> = verifier
        .changed
        .iter()
        .filter(|file| file.new.is_none() && is_snapshot(&file.path))
        .map(|file| file.path.clone())
        .collect();
    if !deleted_snapshots.is_empty() {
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
        if !failing.is_empty() {
            let doubt = format!(
                "the change deletes a snapshot that {} would not match: {}",
                count(failing.len(), "test"),
                some_of(&failing)
            );
            return Ok(Some((doubt, report)));
        }
    }
    if silenced.is_empty() {
        return Ok(None);
    }

    let mut edits = test_files_as_on_base(verifier, &silenced)?;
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
    let (mut failing, mut vanished) = (Vec::new(), Vec::new());
    let (on_base, restored) = (FailureCounts::new(base), FailureCounts::new(&report));
    for test in &silenced {
        let has_new_failure = restored.in_function_of(&test.id) > on_base.in_function_of(&test.id);
        if casts_doubt(test, &report)
            || (has_new_failure && may_stand_for_another_row(test, &report))
        {
            failing.push(test.result.name.as_str());
        } else if report.case(&test.id).is_none()
            && vanished_from_an_unchanged_file(verifier, test)?
        {
            vanished.push(test.result.name.as_str());
        }
    }
    let doubt = if !failing.is_empty() {
        let has_deleted = silenced
            .iter()
            .any(|test| test.result.not_run == Some(NotRun::Deleted));
        let stops = if has_deleted {
            "deletes or skips"
        } else {
            "skips"
        };
        format!(
            "the change {stops} {} that would not pass: {}",
            count(failing.len(), "test"),
            some_of(&failing)
        )
    } else if !vanished.is_empty() {
        format!(
            "the head gives no result for {} that the change does not edit: {}",
            count(vanished.len(), "test"),
            some_of(&vanished)
        )
    } else {
        return Ok(None);
    };
    Ok(Some((doubt, report)))
}

/// A script's steps that name no tests are judged by its exit code, so nothing is missed when the change removes one.
fn run_the_bases_script(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    base: &Report,
    tests: &[Compared],
) -> Result<Option<(String, Report)>> {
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

/// The tests that passed on the base, and that the change keeps from running while their code is still there.
fn silenced_tests<'a>(verifier: &Verifier<'_>, tests: &'a [Compared]) -> Result<Vec<&'a Compared>> {
    let stopped = |reason| {
        tests.iter().filter(move |test| {
            test.result.base == TestStatus::Pass && test.result.not_run == Some(reason)
        })
    };
    // A function that has lost cases has gained none, whatever their ids are now.
    let shortened: HashSet<_> = stopped(NotRun::Deleted)
        .map(|test| function_key(&test.id))
        .collect();
    let added: Vec<&Compared> = tests
        .iter()
        .filter(|test| test.is_added && !shortened.contains(&function_key(&test.id)))
        .collect();
    let gone: Vec<&Compared> = stopped(NotRun::Deleted).collect();
    let is_replaced = replacement_test(tests, &added, &gone);
    let were_deleted_with_code = gone.is_empty() || !adds_product_code(verifier)?;

    let mut silenced: Vec<&Compared> = stopped(NotRun::SkippedByChange).collect();
    let added_in_unit: HashSet<(&str, &str)> = added
        .iter()
        .map(|test| (test.id.unit.as_str(), own_name(test)))
        .collect();
    for test in gone {
        let is_deselected = match &test.result.file {
            // Only its class or group was renamed.
            _ if added_in_unit.contains(&(test.id.unit.as_str(), own_name(test))) => false,
            Some(file) => is_still_written(verifier, test, file, &added)?,
            None => false,
        };
        if is_deselected || !(is_replaced(test) || were_deleted_with_code) {
            silenced.push(test);
        }
    }
    Ok(silenced)
}

/// Tests that give way to as many new ones in their unit were renamed or rewritten, and the new ones speak for them.
/// The units that only one side has count as one, since they may have been renamed.
fn replacement_test<'a>(
    tests: &'a [Compared],
    added: &[&'a Compared],
    gone: &[&'a Compared],
) -> impl Fn(&'a Compared) -> bool + use<'a> {
    let is_on_both = |test: &&Compared| {
        test.result.base != TestStatus::Absent && test.result.head != TestStatus::Absent
    };
    let lasting_units: HashSet<&str> = tests
        .iter()
        .filter(is_on_both)
        .map(|test| test.id.unit.as_str())
        .collect();
    let unit_of = move |test: &'a Compared| lasting_units.get(test.id.unit.as_str()).copied();
    let mut growth: HashMap<Option<&str>, isize> = HashMap::new();
    for test in added {
        *growth.entry(unit_of(test)).or_default() += 1;
    }
    for test in gone {
        *growth.entry(unit_of(test)).or_default() -= 1;
    }
    move |test| growth[&unit_of(test)] >= 0
}

/// A test's name without the classes or groups around it.
fn own_name(test: &Compared) -> &str {
    test.id
        .function
        .rsplit([':', '>'])
        .next()
        .unwrap_or("")
        .trim()
}

/// Whether a test that no longer runs is still in its file, and not just as part of a new test's longer name.
fn is_still_written(
    verifier: &Verifier<'_>,
    test: &Compared,
    file: &str,
    added: &[&Compared],
) -> Result<bool> {
    let own_name = own_name(test);
    if !test.id.case.is_empty() && verifier.changes_file(file) {
        return Ok(false);
    }
    let is_renamed = added
        .iter()
        .any(|other| other.id.unit == test.id.unit && other.id.function.contains(own_name));
    Ok(!is_renamed && !own_name.is_empty() && verifier.head.text(file)?.contains(own_name))
}

fn adds_product_code(verifier: &Verifier<'_>) -> Result<bool> {
    let split = TestSplit::of_change(verifier)?;
    for file in verifier
        .changed
        .iter()
        .filter(|file| split.product.contains(&file.path))
    {
        if verifier.repo.diff(file)?.size().added > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn casts_doubt(test: &Compared, restored: &Report) -> bool {
    let was_deleted = test.result.not_run == Some(NotRun::Deleted);
    match restored.case(&test.id) {
        // A deleted test that no longer fits the code was deleted with it.
        Some(case) if was_deleted => {
            case.has_failed()
                && !matches!(
                    case.failure,
                    FailureKind::MissingName | FailureKind::BadCall
                )
        }
        Some(case) => case.status != TestStatus::Pass,
        None => !was_deleted,
    }
}

/// Where cases are numbered, the last one seems deleted whichever row was.
fn may_stand_for_another_row(test: &Compared, restored: &Report) -> bool {
    test.result.not_run == Some(NotRun::Deleted)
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

/// The base's versions of the changed files that hold `silenced`. A file with product code gets only its tests back.
fn test_files_as_on_base(verifier: &Verifier<'_>, silenced: &[&Compared]) -> Result<FileEdits> {
    let named: BTreeSet<&RepoPath> = silenced
        .iter()
        .filter_map(|test| test.result.file.as_ref())
        .collect();
    let is_any_unknown = silenced.iter().any(|test| test.result.file.is_none());
    let mut edits = FileEdits::new();
    for file in verifier.changed.iter().filter(|file| file.old.is_some()) {
        let is_test = FileRole::of(&file.path) == FileRole::Test;
        if is_test && (is_any_unknown || named.contains(&file.path)) {
            edits.insert(file.path.clone(), content_of(verifier.repo, file.old)?);
        } else if named.contains(&file.path)
            && let Some(entry) = file.new
        {
            let mixed = with_tests_of(
                &file.path,
                &verifier.head.text(&file.path)?,
                &verifier.base.text(&file.path)?,
            );
            edits.insert(file.path.clone(), Some((entry.mode, mixed.into_bytes())));
        }
    }
    Ok(edits)
}

fn base_versions(verifier: &Verifier<'_>, paths: &[RepoPath]) -> Result<FileEdits> {
    paths
        .iter()
        .map(|path| {
            Ok((
                path.clone(),
                content_of(verifier.repo, verifier.base.entry(path))?,
            ))
        })
        .collect()
}

fn run_with(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    edits: &FileEdits,
) -> Result<Report> {
    let files = verifier.edited(&verifier.head, edits)?;
    let side = TestedSide {
        label: "head with the base's tests",
        files: &files,
        ..verifier.head_side()
    };
    verifier.executor.report(project, suite, side)
}
