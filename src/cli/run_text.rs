//! Runs as the command line prints them.

use crate::domain::run::{NotRun, Run, RunKind, TestClass, TestResult};
use crate::domain::text::clip;

const TESTS_NAMED: usize = 30;
const COMMAND_LENGTH: usize = 300;

pub fn describe(runs: &[Run]) -> String {
    let mut text = String::new();
    for run in runs {
        text += &format!("{}: {} — {}\n", run.kind, run.outcome, run.summary);
        for line in details(run) {
            text += &format!("  {line}\n");
        }
    }
    text
}

fn details(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    let notable: Vec<&TestResult> = run
        .tests
        .iter()
        .filter(|test| is_notable(run.kind, test))
        .collect();
    for test in notable.iter().take(TESTS_NAMED) {
        lines.push(format!("{:13}{}", test.class, test.name));
    }
    if notable.len() > TESTS_NAMED {
        lines.push(format!("and {} more", notable.len() - TESTS_NAMED));
    }
    lines.extend(run.notes.iter().cloned());
    if !run.selection.is_empty() {
        lines.push(format!("chosen: {}", run.selection));
    }
    if !run.command.is_empty() {
        lines.push(format!("$ {}", clip(&run.command, COMMAND_LENGTH)));
    }
    lines.push(run.circumstances());
    lines.extend(run.excerpt.lines().map(|line| format!("| {line}")));
    lines
}

/// Whether a test is named on a line of its own. The run's summary speaks for the others.
fn is_notable(kind: RunKind, test: &TestResult) -> bool {
    match kind {
        RunKind::Proof => false,
        RunKind::RevertedFix => test.class == TestClass::Fixed,
        RunKind::Tests | RunKind::Check => {
            test.class != TestClass::Pass && test.not_run != Some(NotRun::Skipped)
        }
    }
}
