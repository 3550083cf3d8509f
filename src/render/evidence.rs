//! What a review says of the runs.

use std::collections::HashSet;

use super::defuse;
use super::finding::{bullet_list, run_line, run_with_excerpt};
use crate::domain::run::{Outcome, Run, RunKind, TestClass};
use crate::domain::text::{count, one_line};

fn unfinished_items(unfinished: &[String]) -> impl Iterator<Item = String> {
    unfinished
        .iter()
        .map(|work| defuse::foreign(&one_line(work)))
}

/// Each run with its command and circumstances and, if there is room, its output.
pub(super) fn full_items(runs: &[&Run], unfinished: &[String], has_room: bool) -> Vec<String> {
    let item = if has_room { run_with_excerpt } else { run_line };
    runs.iter()
        .map(|run| item(run))
        .chain(unfinished_items(unfinished))
        .collect()
}

/// One line, which unfolds into a line for each run. Empty if nothing was run.
pub(super) fn folded(runs: &[&Run], unfinished: &[String], has_room: bool) -> String {
    let items: Vec<String> = runs
        .iter()
        .map(|run| short_item(run, has_room))
        .chain(unfinished_items(unfinished))
        .collect();
    if items.is_empty() {
        return String::new();
    }
    format!(
        "\n<details><summary>Evidence: {}</summary>\n\n{}\n</details>\n",
        headline(runs, unfinished),
        bullet_list(&items)
    )
}

/// Only a failure that the change causes comes with its output.
fn short_item(run: &Run, has_room: bool) -> String {
    let place = if run.ci.is_some() { " (run in CI)" } else { "" };
    let line = format!(
        "{}: {} — {}{place}. {}",
        run.kind,
        run.outcome,
        run.summary,
        run.notes.join(" ")
    );
    let line = defuse::foreign(&one_line(&line));
    if has_room
        && !run.excerpt.is_empty()
        && matches!(run.outcome, Outcome::Regression | Outcome::Reproduces)
    {
        format!("{line}\n{}", defuse::fenced("text", &run.excerpt))
    } else {
        line
    }
}

/// It has only Tribunal's own words and numbers, so it needs no defusing.
fn headline(runs: &[&Run], unfinished: &[String]) -> String {
    let of_kind = |kind: RunKind| runs.iter().filter(move |run| run.kind == kind);
    let with_outcome = |kind: RunKind, outcome: Outcome| {
        of_kind(kind).filter(|run| run.outcome == outcome).count()
    };
    let mut parts = Vec::new();
    let tests = of_kind(RunKind::Tests);
    if tests.clone().next().is_none() {
        parts.push("the tests were not run".to_owned());
    } else if with_outcome(RunKind::Tests, Outcome::Regression) > 0 {
        parts.push("the change makes tests fail".into());
    } else if let Some(run) = tests.clone().find(|run| run.outcome != Outcome::Pass) {
        parts.push(match run.outcome {
            Outcome::PreExisting => "some tests fail, as they do without the change".into(),
            Outcome::Flaky => "some tests are flaky".into(),
            _ => "the tests are inconclusive".to_owned(),
        });
    } else {
        // A test that also runs with other features or tags counts once.
        let passed: HashSet<&str> = tests
            .flat_map(|run| &run.tests)
            .filter(|test| matches!(test.class, TestClass::Pass | TestClass::Fixed))
            .map(|test| test.name.as_str())
            .collect();
        parts.push(match passed.len() {
            // A result from CI may have no list of its passing tests.
            0 => "the tests passed".into(),
            number => format!("{} passed", count(number, "test")),
        });
    }
    let counts = [
        (
            with_outcome(RunKind::Check, Outcome::Regression),
            "check",
            "failed",
        ),
        (
            with_outcome(RunKind::Proof, Outcome::Reproduces),
            "finding",
            "reproduced",
        ),
        (unfinished.len(), "step", "did not finish"),
    ];
    parts.extend(
        counts
            .into_iter()
            .filter(|(number, ..)| *number > 0)
            .map(|(number, noun, verb)| format!("{} {verb}", count(number, noun))),
    );
    parts.join("; ")
}
