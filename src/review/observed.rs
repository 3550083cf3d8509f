//! What runs have observed of a change, as a part of a prompt.
//!
//! It has no times in it, so that the same observations give the same prompt, and a cached reply.

use super::prompts::fenced;
use crate::domain::line_evidence::LineEvidence;
use crate::domain::observations::Difference;
use crate::domain::run::{Run, RunKind, TestClass};
use crate::domain::text::clip;

const MOST_OF_A_KIND: usize = 6;
/// Failures with one cause mostly look alike.
const FAILURES_SHOWN: usize = 3;
const ITEM_CHARS: usize = 700;

/// The failing tests, and the observations of the files at `paths`. Empty if nothing has run.
pub fn observed(runs: &[&Run], paths: &[&str]) -> String {
    let evidence = LineEvidence(runs.iter().copied());
    let regressions = runs
        .iter()
        .filter(|run| run.kind == RunKind::Tests)
        .flat_map(|run| &run.tests)
        .filter(|test| test.class == TestClass::Regression)
        .take(FAILURES_SHOWN)
        .map(|test| format!("The change makes {} fail:\n{}", test.name, test.detail));
    let differences = evidence
        .differences()
        .filter(|difference| paths.contains(&difference.path.as_str()))
        .map(difference_text);
    let missed = evidence
        .missed_places()
        .into_iter()
        .filter(|place| place.path().is_some_and(|path| paths.contains(&path)))
        .map(|place| format!("{place}: no test runs this"));
    let survivors = evidence
        .survivors()
        .filter(|mutant| paths.contains(&mutant.path.as_str()))
        .map(|mutant| format!("{}: {}", mutant.anchor(), mutant.sentence()));

    let text = [
        first_few(regressions),
        first_few(differences),
        first_few(missed),
        first_few(survivors),
    ];
    fenced(
        "What real runs of the base and the head showed",
        &text.concat(),
    )
}

pub fn difference_text(difference: &Difference) -> String {
    let expected = if difference.expected {
        ", like a difference that the change's tests expect"
    } else {
        ""
    };
    let text = format!(
        "{} changes a result{expected}:\n{}",
        difference.anchor(),
        difference.as_text()
    );
    clip(&text, ITEM_CHARS).into()
}

fn first_few(items: impl Iterator<Item = String>) -> String {
    items
        .take(MOST_OF_A_KIND)
        .map(|item| format!("{}\n", clip(&item, ITEM_CHARS)))
        .collect()
}
