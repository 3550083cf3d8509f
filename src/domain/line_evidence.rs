//! What a change's runs have observed of its lines, in words.

use super::anchor::Anchor;
use super::lines::{Lines, Side};
use super::observations::CallResults;
use super::observations::{Difference, FileCoverage, LineTests, Mutant};
use super::run::{Run, RunKind};
use super::text::{clip, count, one_line};

/// The most characters of a call or a result in a sentence.
const SNIPPET_LENGTH: usize = 70;

pub const UNTESTED: &str = "Untested: it has no proof, so no run confirms or refutes it.";

/// A sentence about one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    pub anchor: Anchor,
    pub text: String,
}

/// The observations of the runs at one head.
#[derive(Clone, Copy)]
pub struct LineEvidence<Runs>(pub Runs);

fn snippet(text: &str) -> String {
    clip(&one_line(text), SNIPPET_LENGTH).into()
}

impl Difference {
    /// Whether the call runs any of the lines at `anchor`.
    pub fn passes(&self, anchor: &Anchor) -> bool {
        let Anchor::Lines(path, Side::New, lines) = anchor else {
            return false;
        };
        let mut places = self
            .passes_through
            .iter()
            .map(|(path, line)| (path, *line))
            .chain([(&self.path, self.line)]);
        places.any(|(own_path, line)| own_path == path && lines.contains(line))
    }

    pub fn sentence(&self) -> String {
        let call = self.example.call.lines().next_back().unwrap_or("");
        format!(
            "{} gave {}, and now gives {}",
            snippet(call),
            snippet(&self.example.base),
            snippet(&self.example.head)
        )
    }

    /// The calls, with each result on a line of its own.
    pub fn as_text(&self) -> String {
        let text_of = |CallResults { call, base, head }: &CallResults| {
            format!("{call}\n  base: {base}\n  head: {head}")
        };
        self.examples().map(text_of).collect::<Vec<_>>().join("\n")
    }

    pub fn examples(&self) -> impl Iterator<Item = &CallResults> {
        [&self.example].into_iter().chain(&self.further_examples)
    }
}

impl Mutant {
    pub fn sentence(&self) -> String {
        if self.replacement.is_empty() {
            format!(
                "No test notices the removal of `{}`",
                snippet(&self.original)
            )
        } else {
            format!(
                "No test notices if it becomes `{}`",
                snippet(&self.replacement)
            )
        }
    }
}

impl<'a, Runs: Iterator<Item = &'a Run> + Clone> LineEvidence<Runs> {
    pub fn coverage(&self) -> impl Iterator<Item = &'a FileCoverage> + use<'a, Runs> {
        self.0.clone().flat_map(|run| &run.coverage)
    }

    pub fn survivors(&self) -> impl Iterator<Item = &'a Mutant> + use<'a, Runs> {
        self.0
            .clone()
            .flat_map(|run| &run.mutants)
            .filter(|mutant| mutant.survives())
    }

    pub fn differences(&self) -> impl Iterator<Item = &'a Difference> + use<'a, Runs> {
        self.0.clone().flat_map(|run| &run.differences)
    }

    pub fn has_observations(&self) -> bool {
        self.differences().next().is_some()
            || self.survivors().next().is_some()
            || self.coverage().any(|file| !file.missed.is_empty())
    }

    pub fn coverage_of(&self, path: &str) -> Option<&'a FileCoverage> {
        self.coverage().find(|file| file.path == path)
    }

    pub fn tests_of(&self, path: &str, line: u32) -> Option<&'a LineTests> {
        self.coverage_of(path)?.tests_of(line)
    }

    /// Each stretch of changed lines that no test ran, in the order of the files.
    pub fn missed_places(&self) -> Vec<Anchor> {
        let mut places = Vec::new();
        for file in self.coverage() {
            places.extend(
                file.missed_stretches()
                    .into_iter()
                    .map(|lines| Anchor::Lines(file.path.clone(), Side::New, lines)),
            );
        }
        places.sort();
        places.dedup();
        places
    }

    /// What is known of the lines at `anchor`.
    pub fn facts_at(&self, anchor: &Anchor) -> Vec<String> {
        let Anchor::Lines(path, Side::New, lines) = anchor else {
            return Vec::new();
        };
        let mut facts = Vec::from_iter(
            self.coverage_of(path)
                .and_then(|file| coverage_fact(file, *lines)),
        );
        let survivor = self
            .survivors()
            .find(|mutant| mutant.path == *path && lines.contains(mutant.line));
        facts.extend(survivor.map(|mutant| mutant.sentence() + "."));
        facts.extend(
            self.differences()
                .find(|difference| difference.passes(anchor))
                .map(|difference| {
                    format!("A difference passes through: {}.", difference.sentence())
                }),
        );
        facts
    }

    /// The kinds of evidence that could not be gathered in full.
    pub fn unfinished_kinds(&self) -> Vec<String> {
        let is_unfinished = |run: &&Run| {
            matches!(
                run.kind,
                RunKind::Behaviour | RunKind::Coverage | RunKind::Mutants
            ) && !run.is_conclusive()
        };
        self.0
            .clone()
            .filter(is_unfinished)
            .map(|run| run.kind.to_string())
            .collect()
    }

    /// One line each for behaviour, coverage and mutants, as far as they have run: the place to look first, if any.
    pub fn where_to_look(&self) -> Vec<Pointer> {
        let more = |number: usize| {
            if number > 1 {
                format!(" ({} more)", number - 1)
            } else {
                String::new()
            }
        };
        let difference = self.differences().next().map(|difference| {
            let expected = if difference.expected {
                ", like a difference that its tests expect"
            } else {
                ""
            };
            Pointer {
                anchor: difference.anchor(),
                text: difference.sentence() + expected + &more(self.differences().count()),
            }
        });
        let missed = self.missed_places();
        let longest = missed
            .iter()
            .rev()
            .max_by_key(|place| place.lines().map(|lines| lines.end - lines.start));
        let uncovered = longest.map(|place| Pointer {
            anchor: place.clone(),
            text: format!("No test runs this{}", more(missed.len())),
        });
        let survivor = self.survivors().next().map(|mutant| Pointer {
            anchor: mutant.anchor(),
            text: mutant.sentence() + &more(self.survivors().count()),
        });
        let by_kind = [
            (RunKind::Behaviour, difference),
            (RunKind::Coverage, uncovered),
            (RunKind::Mutants, survivor),
        ];
        let summary_of = |kind: RunKind| {
            let run = self.0.clone().find(|run| run.kind == kind)?;
            Some(Pointer {
                anchor: Anchor::Change,
                text: format!("{kind}: {}", run.summary),
            })
        };
        let mut pointers: Vec<Pointer> = by_kind
            .into_iter()
            .filter_map(|(kind, pointer)| pointer.or_else(|| summary_of(kind)))
            .collect();
        pointers.sort_by_key(|pointer| pointer.anchor == Anchor::Change);
        pointers
    }
}

fn coverage_fact(file: &FileCoverage, lines: Lines) -> Option<String> {
    let within = |numbers: &[u32]| {
        numbers
            .iter()
            .copied()
            .filter(|line| lines.contains(*line))
            .collect::<Vec<u32>>()
    };
    let (executed, missed) = (within(&file.executed), within(&file.missed));
    let these = if lines.start == lines.end {
        "this line"
    } else {
        "these lines"
    };
    Some(match (&executed[..], missed.len()) {
        ([], 0) => return None,
        ([], _) => format!("No test runs {these}."),
        ([first, ..], 0) => match file.tests_of(*first) {
            Some(tests) => format!("{} reached {these}.", count(tests.count, "test")),
            None => format!("The tests run {these}."),
        },
        (_, missed) => format!("No test runs {missed} of {these}."),
    })
}
