//! Which verdict to suggest, and which to refuse.

use super::floor::FloorReason;
use super::ids::FindingId;
use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::claim::Severity;
use super::evidence::Evidence;
use super::finding::{Finding, FindingState};
use super::finding_set::FindingSet;
use super::gate::{self, Gate, GateRules};
use super::origin::Origin;
use super::run::{Outcome, Run, RunKind};
use super::text::{count, some_of};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(into = "String", try_from = "String")]
pub enum Verdict {
    #[strum(to_string = "APPROVE")]
    Approve,
    #[strum(to_string = "REQUEST-CHANGES")]
    RequestChanges,
    #[strum(to_string = "REJECT (superseded)")]
    Superseded,
    #[strum(to_string = "REJECT (wrong-approach)")]
    WrongApproach,
    #[strum(to_string = "COMMENT")]
    Comment,
}

impl Verdict {
    pub const ALL: [Self; 5] = [
        Self::Approve,
        Self::RequestChanges,
        Self::Comment,
        Self::Superseded,
        Self::WrongApproach,
    ];

    pub fn check(self, finding_set: &FindingSet) -> Result<()> {
        match blockers(finding_set) {
            blockers @ 1.. if self == Self::Approve => {
                Err(Error::input(format!("APPROVE is refused: this change has {}", count(blockers, "blocker"))).hint(
                    "Drop the confirmed and escalated errors or lower their severity, or choose another verdict.",
                ))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text
            .to_lowercase()
            .replace(|c: char| !c.is_alphabetic(), "")
            .as_str()
        {
            "approve" => Ok(Self::Approve),
            "requestchanges" => Ok(Self::RequestChanges),
            "comment" => Ok(Self::Comment),
            "rejectsuperseded" | "superseded" => Ok(Self::Superseded),
            "rejectwrongapproach" | "wrongapproach" => Ok(Self::WrongApproach),
            _ => Err(Error::input(format!("`{text}` is not a verdict"))
                .hint("Give APPROVE, REQUEST-CHANGES, COMMENT, superseded or wrong-approach.")),
        }
    }
}

impl From<Verdict> for String {
    fn from(verdict: Verdict) -> Self {
        verdict.to_string()
    }
}

impl TryFrom<String> for Verdict {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

pub fn blockers(finding_set: &FindingSet) -> usize {
    finding_set
        .findings
        .iter()
        .filter(|finding| finding.is_blocker())
        .count()
}

/// What the change's runs allow, given the maintainer's decisions on its findings.
pub fn gate_of<'a>(change: &'a Change, finding_set: &'a FindingSet) -> Gate<'a> {
    let is_open_error = |finding: &&Finding| {
        finding.severity == Severity::Error && finding.state != FindingState::Dropped
    };
    let is_excused = |run: &&Run| {
        let raised: Vec<&Finding> = finding_set
            .findings
            .iter()
            .filter(|finding| finding.is_raised_by(run))
            .filter(|finding| finding.evidence == Evidence::Reproduced)
            .collect();
        // Once a finding's code is edited, the same test may fail for another cause.
        !raised.is_empty()
            && raised
                .iter()
                .all(|finding| finding.is_dropped_or_lowered() && !finding.code_changed)
    };
    let runs = finding_set.current_runs(change);
    let rules = GateRules {
        excused_runs: runs
            .clone()
            .filter(is_excused)
            .map(|run| run.subject.as_str())
            .collect(),
        blocking_findings: finding_set
            .findings
            .iter()
            .filter(is_open_error)
            .map(|finding| &finding.id)
            .collect(),
        ..GateRules::default()
    };
    gate::decide(runs, &rules)
}

fn needs_a_decision(finding: &Finding) -> bool {
    let is_from_a_run = finding
        .raw_findings()
        .all(|raw| matches!(raw.origin, Origin::Run(_)));
    let is_fixed = is_from_a_run
        && finding.evidence == Evidence::NotReproduced
        && finding.current_run().is_some();
    let is_withdrawn = finding.floor_reason == Some(FloorReason::Withdrawn);
    let is_open = match finding.state {
        FindingState::Dropped => finding.code_changed,
        state => !state.is_decided(),
    };
    finding.severity == Severity::Error && is_open && !is_fixed && !is_withdrawn
}

/// The verdict that the findings and runs call for, and why. `requested` has the findings of a request for changes
/// that still stands, and `unfinished` names other work that did not finish.
pub fn suggest(
    change: &Change,
    finding_set: &FindingSet,
    requested: Option<&BTreeSet<FindingId>>,
    unfinished: Option<&str>,
) -> (Verdict, String) {
    let blockers = blockers(finding_set);
    if blockers > 0 {
        return (Verdict::RequestChanges, count(blockers, "blocker"));
    }
    let asked = requested
        .into_iter()
        .flatten()
        .filter_map(|id| finding_set.get(id));
    let standing: BTreeMap<&FindingId, Severity> = asked
        .filter(|finding| !finding.state.is_closed())
        .map(|finding| (&finding.id, finding.severity))
        .collect();
    let questions = standing
        .values()
        .filter(|severity| **severity == Severity::Question)
        .count();
    if standing.len() > questions {
        return (
            Verdict::RequestChanges,
            format!(
                "{} that you asked for, neither addressed nor dropped",
                count(standing.len() - questions, "change")
            ),
        );
    }
    if questions > 0 {
        return (
            Verdict::Comment,
            format!(
                "{} of yours, neither addressed nor dropped",
                count(questions, "question")
            ),
        );
    }
    if requested.is_some_and(BTreeSet::is_empty) {
        return (
            Verdict::Comment,
            "you asked for changes without a finding, so only you can say that they were made"
                .into(),
        );
    }
    if let Some(doubt) = doubt(change, finding_set, unfinished) {
        return (Verdict::Comment, doubt);
    }
    let has_run = finding_set
        .current_runs(change)
        .any(|run| run.kind == RunKind::Tests);
    let reason = if has_run {
        "no blockers"
    } else {
        "no blockers, not verified"
    };
    (Verdict::Approve, reason.into())
}

/// Why a change that has no blocker should still not be approved.
fn doubt(change: &Change, finding_set: &FindingSet, unfinished: Option<&str>) -> Option<String> {
    let undecided = finding_set
        .findings
        .iter()
        .filter(|finding| needs_a_decision(finding))
        .count();
    if undecided > 0 {
        return Some(format!("{} undecided", count(undecided, "error")));
    }
    let is_open_proof = |run: &Run| {
        let is_about = |finding: &Finding| {
            run.finding.as_ref() == Some(&finding.id) && finding.state != FindingState::Dropped
        };
        run.kind == RunKind::Proof
            && run.outcome == Outcome::Inconclusive
            && finding_set.findings.iter().any(is_about)
    };
    match gate_of(change, finding_set) {
        Gate::Blocked(_) | Gate::RedBase(_) | Gate::TestsSilenced(_) => {
            Some("a test, check or proof fails".into())
        }
        Gate::Incomplete(_) => Some("a run was inconclusive".into()),
        Gate::Untested(files) if files.is_empty() => Some("no test was found".into()),
        Gate::Untested(files) => Some(format!("no run built or loaded {}", some_of(&files))),
        Gate::Open if finding_set.current_runs(change).any(is_open_proof) => {
            Some("a proof was inconclusive".into())
        }
        Gate::Open if change.base == change.head => Some("it changes nothing".into()),
        Gate::Open => unfinished.map(String::from),
    }
}
