//! The gate's answer for one change, cut down to what a row of the backlog can show.

use serde::{Deserialize, Serialize};

use crate::domain::change::Change;
use crate::domain::finding_set::FindingSet;
use crate::domain::gate::{Gate, Objection};
use crate::domain::run::{Run, RunKind};
use crate::domain::text::some_of;
use crate::domain::verdict::gate_of;

/// The gravest first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum RowStatus {
    Regression,
    Inconclusive,
    /// No run built or loaded some of the changed code.
    Untested,
    /// Its tests have not run at this head.
    #[default]
    #[strum(to_string = "not run")]
    NotRun,
    Pass,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowResult {
    pub status: RowStatus,
    /// One sentence on why. It is empty if nothing was run.
    pub reason: String,
}

impl RowResult {
    pub fn of(change: &Change, finding_set: &FindingSet) -> Self {
        let runs: Vec<&Run> = finding_set.current_runs(change).collect();
        Self::from_gate(gate_of(change, finding_set), &runs)
    }

    fn from_gate(gate: Gate<'_>, runs: &[&Run]) -> Self {
        let (status, reason) = match gate {
            Gate::Blocked(objections) => (RowStatus::Regression, describe(&objections)),
            Gate::RedBase(_) => (RowStatus::Inconclusive, "tests fail on the base too".into()),
            Gate::TestsSilenced(_) => (RowStatus::Inconclusive, "it deletes or skips tests".into()),
            Gate::Incomplete(run) => (RowStatus::Inconclusive, run.why_unsettled().into()),
            Gate::Untested(files) if files.is_empty() => {
                (RowStatus::Untested, "no test was found".into())
            }
            Gate::Untested(files) => {
                let reason = format!("no run built or loaded {}", some_of(&files));
                (RowStatus::Untested, reason)
            }
            // The gate is also open to a change that nobody has verified.
            Gate::Open if !runs.iter().any(is_tests) => return Self::default(),
            Gate::Open => (
                RowStatus::Pass,
                summaries(runs.iter().copied().filter(is_tests)),
            ),
        };
        Self { status, reason }
    }

    pub fn inconclusive(reason: String) -> Self {
        Self {
            status: RowStatus::Inconclusive,
            reason,
        }
    }

    /// What is left of this result if the verification did not finish. The missing runs could still fail.
    pub fn unfinished(self, reason: &str) -> Self {
        match self.status {
            RowStatus::Pass | RowStatus::Untested => {
                Self::inconclusive(format!("its verification did not finish: {reason}"))
            }
            RowStatus::Regression | RowStatus::Inconclusive | RowStatus::NotRun => self,
        }
    }
}

fn is_tests(run: &&Run) -> bool {
    run.kind == RunKind::Tests
}

/// The summaries of the runs that object, and the tests that fail in them.
fn describe(objections: &[Objection<'_>]) -> String {
    let summaries = summaries(objections.iter().map(|objection| objection.run));
    let failing: Vec<&str> = objections
        .iter()
        .filter_map(|objection| objection.test)
        .filter(|test| !test.is_whole_run())
        .map(|test| test.name.as_str())
        .collect();
    if failing.is_empty() {
        return summaries;
    }
    format!("{summaries}; failing: {}", some_of(&failing))
}

fn summaries<'a>(runs: impl Iterator<Item = &'a Run>) -> String {
    let mut summaries: Vec<&str> = runs.map(|run| run.summary.as_str()).collect();
    summaries.dedup();
    summaries.join("; ")
}

/// How many changes have each status, as in `1 regression, 3 pass`. `failed` changes could not be verified at all.
pub fn tally(statuses: &[RowStatus], failed: usize) -> String {
    let mut sorted = statuses.to_vec();
    sorted.sort();
    let mut parts = Vec::new();
    for same in sorted.chunk_by(|a, b| a == b) {
        parts.push(format!("{} {}", same.len(), same[0]));
    }
    if failed > 0 {
        parts.push(format!("{failed} could not be verified"));
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::RowStatus::{Inconclusive, NotRun, Pass, Regression, Untested};
    use super::*;
    use crate::domain::gate::{GateRules, decide};
    use crate::domain::run::Outcome;

    fn run(kind: RunKind, outcome: Outcome) -> Run {
        Run {
            kind,
            outcome,
            runner: "pytest".into(),
            summary: format!("{kind} {outcome}"),
            ..Run::default()
        }
    }

    #[test]
    fn only_finished_tests_read_as_a_pass() {
        let tests = run(RunKind::Tests, Outcome::Pass);
        let check = run(RunKind::Check, Outcome::Pass);
        let broken_check = run(RunKind::Check, Outcome::Regression);
        let unsettled = run(RunKind::Tests, Outcome::Inconclusive);
        let untested = Run {
            untested: Some(vec!["a.py".into()]),
            ..unsettled.clone()
        };
        // Each case has the runs, the status, the reason, and the status if the verification did not finish.
        let cases = [
            (vec![], NotRun, "", NotRun),
            (vec![&check], NotRun, "", NotRun),
            (vec![&tests, &check], Pass, "tests pass", Inconclusive),
            (
                vec![&tests, &broken_check],
                Regression,
                "check regression",
                Regression,
            ),
            (
                vec![&unsettled],
                Inconclusive,
                "tests inconclusive",
                Inconclusive,
            ),
            (
                vec![&untested],
                Untested,
                "no run built or loaded a.py",
                Inconclusive,
            ),
        ];
        for (runs, status, reason, if_unfinished) in cases {
            let gate = decide(runs.iter().copied(), &GateRules::default());
            let result = RowResult::from_gate(gate, &runs);
            assert_eq!((result.status, result.reason.as_str()), (status, reason));
            assert_eq!(result.unfinished("cancelled").status, if_unfinished);
        }
    }

    #[test]
    fn a_tally_names_the_gravest_first() {
        assert_eq!(tally(&[Pass, Regression, Pass], 0), "1 regression, 2 pass");
        assert_eq!(tally(&[NotRun], 2), "1 not run, 2 could not be verified");
    }
}
