//! Runs as the command line prints them.

use crate::domain::anchor::Anchor;
use crate::domain::diagnostic::Diagnostic;
use crate::domain::line_evidence::{LineEvidence, Pointer};
use crate::domain::run::{NotRun, Run, RunKind, TestClass, TestResult};
use crate::domain::text::clip;
use crate::domain::text::count;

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
    let pointers = LineEvidence(runs.iter()).where_to_look();
    if !pointers.is_empty() {
        text += "\nWhere to look:\n";
    }
    for Pointer {
        anchor,
        text: sentence,
    } in pointers
    {
        let place = if anchor == Anchor::Change {
            String::new()
        } else {
            format!("{anchor}  ")
        };
        text += &format!("  {place}{sentence}\n");
    }
    text
}

fn observations(run: &Run) -> Vec<String> {
    let mut entries = Vec::new();
    for trial in &run.fixes {
        entries.push(format!("{}  {}", trial.edit.anchor(), trial.sentence()));
    }
    for cause in &run.causes {
        entries.push(format!(
            "{}  is the cause, for {}",
            cause.hunk,
            count(cause.tests.len(), "test")
        ));
    }
    if run.kind == RunKind::Coverage {
        entries.extend(
            LineEvidence([run].into_iter())
                .missed_places()
                .iter()
                .map(|place| format!("{place}  not run")),
        );
    }
    for mutant in run.mutants.iter().filter(|mutant| mutant.survives()) {
        entries.push(format!(
            "{}\n{}",
            mutant.anchor(),
            textwrap::indent(&mutant.as_diff(), "  ")
        ));
    }
    for difference in &run.differences {
        let expected = if difference.expected {
            "  (expected)"
        } else {
            ""
        };
        entries.push(format!(
            "{}{expected}\n{}",
            difference.anchor(),
            textwrap::indent(&difference.as_text(), "  ")
        ));
    }
    entries.extend(run.diagnostics_by_place().map(Diagnostic::as_line));
    let more = entries.len().saturating_sub(TESTS_NAMED);
    entries.truncate(TESTS_NAMED);
    entries.extend((more > 0).then(|| format!("and {more} more")));
    entries.extend(
        run.has_more_to_do
            .then(|| "Its time ran out. Verify again to go on from there.".into()),
    );
    entries
        .iter()
        .flat_map(|entry| entry.lines())
        .map(|line| clip(line, COMMAND_LENGTH).into())
        .collect()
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
    lines.extend(observations(run));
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
        RunKind::Proof
        | RunKind::Coverage
        | RunKind::Mutants
        | RunKind::Behaviour
        | RunKind::Lint => false,
        RunKind::RevertedFix => test.class == TestClass::Fixed,
        RunKind::Tests | RunKind::Check => {
            test.class != TestClass::Pass && test.not_run != Some(NotRun::Skipped)
        }
    }
}
