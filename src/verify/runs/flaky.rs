//! More rounds for tests that fail only some of the time, to tell whether the change is at fault.

use std::time::{Duration, Instant};

use crate::domain::role::is_code;
use crate::domain::run::{TestClass, TestStatus};
use crate::error::Result;
use crate::verify::execute::TestedSide;
use crate::verify::judge::{Compared, FailureCounts};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::verifier::Verifier;

/// A test that fails half the time passes this many rounds in a row once in a thousand verifications.
const ROUNDS: u32 = 10;
/// After this long, the rounds so far decide.
const TIME_BUDGET: Duration = Duration::from_secs(60);
/// The first two attempts of each side have been made already.
const FIRST_ATTEMPT: u32 = 2;

/// Turns a flaky test into a regression if it runs changed code, and never fails on the base.
pub fn blame_the_change(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    tests: &mut [Compared],
) -> Result<()> {
    let mut suspects = Vec::new();
    for test in tests
        .iter_mut()
        .filter(|test| test.result.head == TestStatus::Flaky && !test.id.is_whole_run())
    {
        match test.result.base {
            TestStatus::Absent if test.is_added && !test.id.function.is_empty() => blame(
                test,
                "The change adds this test, and it fails only some of the time.",
            ),
            TestStatus::Pass => suspects.push(Suspect {
                test,
                has_failed_again: false,
            }),
            _ => {}
        }
    }
    if suspects.is_empty() {
        return Ok(());
    }
    // A test that moved is in another file on the base.
    let files: Option<Vec<_>> = suspects
        .iter()
        .map(|Suspect { test, .. }| {
            test.result
                .file
                .clone()
                .filter(|_| test.moved_from.is_none())
        })
        .collect();
    let suite = files.map_or_else(|| suite.clone(), |files| suite.restricted_to(files));
    let started = Instant::now();
    for attempt in FIRST_ATTEMPT..FIRST_ATTEMPT + ROUNDS {
        let sides =
            [verifier.base_side(), verifier.head_side()].map(|side| TestedSide { attempt, ..side });
        let [base, head] = verifier.executor.reports(project, &suite, sides)?;
        if !runs_changed_code(verifier, &head) {
            return Ok(());
        }
        let (on_base, on_head) = (FailureCounts::new(&base), FailureCounts::new(&head));
        let fails_on_base = |Suspect { test, .. }: &mut Suspect<'_>| {
            on_base.in_function_of(test.moved_from.as_ref().unwrap_or(&test.id)) > 0
        };
        for suspect in suspects.extract_if(.., fails_on_base) {
            suspect.test.result.base = TestStatus::Flaky;
        }
        for suspect in &mut suspects {
            suspect.has_failed_again |= on_head.in_function_of(&suspect.test.id) > 0;
        }
        if suspects.is_empty() || started.elapsed() > TIME_BUDGET {
            break;
        }
    }
    for suspect in suspects
        .into_iter()
        .filter(|suspect| suspect.has_failed_again)
    {
        blame(
            suspect.test,
            "It fails some of the time with the change, and never failed on the base.",
        );
    }
    Ok(())
}

/// A test that is flaky on the base and fails on the head is inconclusive, until it passes on the head too.
pub fn retry_where_the_base_is_flaky(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    tests: &mut [Compared],
) -> Result<()> {
    let mut failing: Vec<&mut Compared> = tests
        .iter_mut()
        .filter(|test| {
            test.result.base == TestStatus::Flaky && test.result.head == TestStatus::Fail
        })
        .collect();
    let started = Instant::now();
    for attempt in FIRST_ATTEMPT..FIRST_ATTEMPT + ROUNDS {
        if failing.is_empty() || started.elapsed() > TIME_BUDGET {
            break;
        }
        let side = TestedSide {
            attempt,
            ..verifier.head_side()
        };
        let head = verifier.executor.report(project, suite, side)?;
        for test in failing.extract_if(.., |test| head.status(&test.id) == TestStatus::Pass) {
            test.result.head = TestStatus::Flaky;
            test.result.class = TestClass::Flaky;
        }
    }
    for test in failing {
        test.result.detail +=
            "\nIt fails some of the time on the base, and never passed with the change.";
    }
    Ok(())
}

struct Suspect<'a> {
    test: &'a mut Compared,
    has_failed_again: bool,
}

fn blame(test: &mut Compared, reason: &str) {
    test.result.class = TestClass::Regression;
    test.result.detail = format!("{}\n{reason}", test.result.detail);
}

/// A run does not say which data files it read, so a change to one counts as run.
fn runs_changed_code(verifier: &Verifier<'_>, report: &Report) -> bool {
    verifier
        .changed
        .iter()
        .any(|file| !is_code(&file.path) || report.exercised.contains(&file.path))
}
