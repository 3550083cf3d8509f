//! Which verdict to suggest, and which to refuse.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::change::Change;
use super::claim::Severity;
use super::finding::FindingState;
use super::finding_set::FindingSet;
use super::run::{Outcome, RunKind};
use super::text::count;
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

/// The verdict that the findings and runs call for, and why. `unfinished` names other work that did not finish.
pub fn suggest(
    change: &Change,
    finding_set: &FindingSet,
    unfinished: Option<&str>,
) -> (Verdict, String) {
    let errors = finding_set
        .findings
        .iter()
        .filter(|finding| finding.severity == Severity::Error);
    let undecided = errors
        .filter(|f| !f.state.is_decided() || (f.state == FindingState::Dropped && f.code_changed))
        .count();
    // A reverted fix that cannot be judged still ran to its end, on top of tests that did.
    let mut runs = finding_set
        .current_runs(change)
        .filter(|run| run.kind != RunKind::RevertedFix);
    let unfinished = runs
        .any(|run| run.outcome == Outcome::Inconclusive)
        .then_some("a run was inconclusive")
        .or(unfinished);
    match (blockers(finding_set), undecided, unfinished) {
        (blockers @ 1.., _, _) => (Verdict::RequestChanges, count(blockers, "blocker")),
        (_, 1.., _) => (
            Verdict::Comment,
            format!("{} undecided", count(undecided, "error")),
        ),
        (_, _, Some(why)) => (Verdict::Comment, why.into()),
        _ if change.base == change.head => (Verdict::Comment, "it changes nothing".into()),
        _ => (Verdict::Approve, "no blockers".into()),
    }
}
