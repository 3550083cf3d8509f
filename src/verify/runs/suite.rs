//! One suite, on the base and on the head.

use super::{flaky, silenced};
use crate::domain::run::{NotRun, Outcome, Run, RunKind, TestClass, TestStatus};
use crate::domain::text::some_of;
use crate::error::Result;
use crate::verify::execute::TestedSide;
use crate::verify::judge::{Compared, compare_with_deleted_files, conclude, has_new_failure};
use crate::verify::lint::{judge_failing_check, judge_failing_script};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::verifier::{Verifier, record_reports};

/// A suite that takes longer than this runs its related tests first.
pub const SLOW_SUITE_MS: u64 = 15_000;

pub struct SuiteComparison {
    pub run: Run,
    pub base: Report,
    pub head: Report,
}

/// `first_limit_seconds` stops a suite that hangs on both sides. A head that alone needs longer gets the usual limit.
pub fn compare_suite(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    first_limit_seconds: Option<u64>,
) -> Result<SuiteComparison> {
    let (base_side, head_side) = (verifier.base_side(), verifier.head_side());
    let limited = [base_side, head_side].map(|side| TestedSide {
        timeout_seconds: first_limit_seconds,
        ..side
    });
    let [mut base, mut head] = verifier.executor.reports(project, suite, limited)?;
    if first_limit_seconds.is_some() && base.hit_limit != head.hit_limit {
        [base, head] = verifier
            .executor
            .reports(project, suite, [base_side, head_side])?;
    }
    let confirms_all = verifier.options.is_gate_run;
    // A failure of the base excuses the head's, so it must not be a flaky one.
    let may_excuse_head = suite.kind == RunKind::Tests && head.deserves_rerun();
    if base.deserves_rerun() && (confirms_all || may_excuse_head) {
        base = verifier.confirm(project, suite, base_side, &base)?;
    }
    if has_new_failure(&base, &head) || (confirms_all && head.deserves_rerun()) {
        head = verifier.confirm(project, suite, head_side, &head)?;
    }
    let deleted_files = verifier
        .changed
        .iter()
        .map(|file| file.old_path())
        .filter(|path| !verifier.head.has(path))
        .collect();
    let mut tests = compare_with_deleted_files(&base, &head, &deleted_files);
    silenced::undo_false_moves(verifier, &mut tests)?;
    flaky::blame_the_change(verifier, project, suite, &mut tests)?;
    flaky::retry_where_the_base_is_flaky(verifier, project, suite, &mut tests)?;

    let old_failures = tests
        .iter_mut()
        .map(|test| &mut test.result)
        .filter(|test| test.class == TestClass::PreExisting);
    for test in old_failures {
        if suite.kind == RunKind::Check {
            judge_failing_check(verifier, &base, &head, test)?;
        } else if test.is_group && test.head == TestStatus::Fail {
            judge_failing_script(&base, &head, test);
        }
    }

    let title = suite.title(project.root());
    let mut run = verifier.new_run(suite.kind, format!("{}: {title}", suite.kind), title);
    let mut restored = None;
    if suite.kind == RunKind::Tests && suite.only.is_empty() && head.ran() {
        restored = silenced::run_what_the_change_silences(verifier, project, suite, &base, &tests)?;
    }
    let doubt = head
        .not_ready
        .clone()
        .or_else(|| restored.as_ref().map(|(doubt, _)| doubt.clone()))
        .or_else(|| ended_early(&head))
        .or_else(|| unreached_without_a_regression(&tests));
    run.tests = tests.into_iter().map(|test| test.result).collect();
    conclude(&mut run, doubt.as_deref());
    if let Some(variant) = &suite.variant {
        run.summary += &format!(" ({})", variant.label);
        run.variant = Some(variant.label.clone());
    }
    add_notes(&mut run, &base, &head);
    if let Some(command) = &head.stopped_script {
        note_stopped_script(&mut run, command);
    }
    match &restored {
        Some((_, restored)) => record_reports(&mut run, &[&base, restored, &head]),
        None => record_reports(&mut run, &[&base, &head]),
    }
    Ok(SuiteComparison { run, base, head })
}

/// As when a test that already failed now stops before some of its subtests.
fn unreached_without_a_regression(tests: &[Compared]) -> Option<String> {
    if tests
        .iter()
        .any(|test| test.result.class <= TestClass::Inconclusive)
    {
        return None;
    }
    let unreached = tests
        .iter()
        .map(|test| &test.result)
        .filter(|test| test.base == TestStatus::Pass && test.not_run == Some(NotRun::NotReached));
    let names: Vec<&str> = unreached.map(|test| test.name.as_str()).collect();
    (!names.is_empty())
        .then(|| format!("a failure keeps the head from reaching {}", some_of(&names)))
}

fn ended_early(head: &Report) -> Option<String> {
    let units: Vec<&String> = head.cut_short.iter().collect();
    (!units.is_empty()).then(|| {
        format!(
            "a crash ended {} early, so any later tests there did not run",
            some_of(&units)
        )
    })
}

/// Dropping a regression must not excuse the steps that it kept from running.
fn note_stopped_script(run: &mut Run, command: &str) {
    let fact =
        format!("`{command}` stopped at a step that failed, so a later step may not have run");
    run.notes.push(format!("{fact}."));
    if run.outcome == Outcome::Regression {
        run.doubt.get_or_insert(fact);
    }
}

fn add_notes(run: &mut Run, base: &Report, head: &Report) {
    if let (Some(reason), None) = (&base.not_ready, &head.not_ready) {
        run.notes.push(format!(
            "The base could not run: {}.",
            reason.trim_end_matches('.')
        ));
    }
    if head.has_failures() && !head.refusals.is_empty() {
        let refusals: Vec<String> = head.refusals.iter().map(ToString::to_string).collect();
        run.notes.push(format!(
            "Some tests tried to use {}, which the sandbox refuses.",
            refusals.join(" and ")
        ));
    }
}
