//! One problem, as it stands now: its claims, with the maintainer's decisions and the evidence applied.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::answer::Answer;
use super::claim::{Claim, Origin, ProofFile, RawFinding, Severity};
use super::confidence::Confidence;
use super::floor::FloorReason;
use super::ids::{CodeMark, FindingId};
use super::log::{Amendment, Decision};
use super::risk::{Risk, reads_as_security};
use super::run::Run;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
pub enum FindingState {
    #[strum(to_string = "open")]
    Open,
    #[strum(to_string = "below floor")]
    BelowFloor,
    #[strum(to_string = "confirmed")]
    Confirmed,
    #[strum(to_string = "escalated")]
    Escalated,
    #[strum(to_string = "dropped")]
    Dropped,
}

impl FindingState {
    pub const ALL: [Self; 5] = [
        Self::Open,
        Self::BelowFloor,
        Self::Confirmed,
        Self::Escalated,
        Self::Dropped,
    ];

    pub fn is_upheld(self) -> bool {
        matches!(self, Self::Confirmed | Self::Escalated)
    }

    pub fn is_decided(self) -> bool {
        self.decision().is_some()
    }

    pub fn decision(self) -> Option<Decision> {
        match self {
            Self::Confirmed => Some(Decision::Confirm),
            Self::Dropped => Some(Decision::Drop),
            Self::Escalated => Some(Decision::Escalate),
            Self::Open | Self::BelowFloor => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Evidence {
    None,
    Pattern,
    Traced,
    Reproduced,
    #[strum(to_string = "not reproduced")]
    NotReproduced,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: FindingId,
    /// The leading claim comes first.
    pub claims: Vec<Arc<Claim>>,
    pub amendment: Option<Arc<Amendment>>,
    /// Where it stands at the current head.
    pub anchor: Anchor,
    pub related: Vec<Anchor>,
    pub code: CodeMark,
    /// Its code has changed since it was raised, or since it was last decided.
    pub code_changed: bool,
    pub severity: Severity,
    pub confidence: Confidence,
    pub state: FindingState,
    /// Why a machine set it aside. It stays after a decision, for the record.
    pub floor_reason: Option<FloorReason>,
    /// `floor_reason` as text.
    pub below_floor: Option<String>,
    /// Whether its sources alone would put it below the floor, whatever a run showed since.
    pub was_set_aside: bool,
    pub evidence: Evidence,
    /// The newest run that bears on it, which may be for an older head.
    pub run: Option<Arc<Run>>,
    pub run_is_stale: bool,
    /// Its lines lie outside the diff.
    pub is_outside: bool,
    /// What a model found when it looked again at this head.
    pub answer: Option<Answer>,
}

impl Finding {
    pub fn lead(&self) -> &RawFinding {
        &self.claims[0].raw_finding
    }

    pub fn raw_findings(&self) -> impl Iterator<Item = &RawFinding> + Clone {
        self.claims.iter().map(|claim| &claim.raw_finding)
    }

    fn amended<'a>(
        &'a self,
        field: impl Fn(&'a Amendment) -> &'a Option<String>,
    ) -> Option<&'a str> {
        self.amendment
            .as_deref()
            .and_then(|amendment| field(amendment).as_deref())
    }

    pub fn title(&self) -> &str {
        self.amended(|amendment| &amendment.title)
            .unwrap_or(&self.lead().title)
    }

    pub fn body(&self) -> &str {
        self.amended(|amendment| &amendment.body)
            .unwrap_or(&self.lead().body)
    }

    pub fn drop_reason(&self) -> Option<&str> {
        self.amended(|amendment| &amendment.drop_reason)
            .filter(|reason| !reason.is_empty())
    }

    pub fn owner(&self) -> Option<&str> {
        self.amended(|amendment| &amendment.owner)
            .filter(|owner| !owner.is_empty())
    }

    pub fn scenario(&self) -> Option<&str> {
        self.raw_findings()
            .find_map(|raw_finding| raw_finding.scenario.as_deref())
    }

    pub fn question(&self) -> Option<&str> {
        self.raw_findings()
            .find_map(|raw_finding| raw_finding.question.as_deref())
    }

    pub fn answer(&self) -> Option<&str> {
        self.answer.as_ref().map(|answer| answer.text.as_str())
    }

    pub fn proof(&self) -> Option<&ProofFile> {
        self.raw_findings()
            .find_map(|raw_finding| raw_finding.proof.as_ref())
    }

    pub fn suggestion(&self) -> Option<&str> {
        match self
            .amendment
            .as_deref()
            .and_then(|amendment| amendment.suggestion.as_ref())
        {
            Some(amended) => amended.as_deref(),
            None => self.lead().suggestion.as_deref(),
        }
    }

    /// Whether the anchored lines are still the ones that the suggestion was written to replace.
    pub fn suggestion_applies(&self) -> bool {
        let repinned = self
            .amendment
            .as_deref()
            .filter(|amendment| amendment.suggestion.is_some());
        let pin = repinned
            .and_then(|amendment| amendment.pin.as_ref())
            .unwrap_or(&self.claims[0].pin);
        self.anchor.lines().is_some() && pin.code == self.code
    }

    /// The class that the maintainer or a source gave it.
    pub fn stated_risk(&self) -> Option<&Risk> {
        let amended = self
            .amendment
            .as_deref()
            .and_then(|amendment| amendment.risk.as_ref());
        let stated = self
            .raw_findings()
            .filter_map(|raw_finding| raw_finding.risk.as_ref());
        amended.or_else(|| stated.min_by_key(|risk| **risk != Risk::Security))
    }

    /// A stated class always counts. The wording counts once the maintainer has escalated it as high-risk.
    pub fn is_security(&self) -> bool {
        let reclassed = self
            .amendment
            .as_deref()
            .is_some_and(|amendment| amendment.risk.is_some());
        self.stated_risk() == Some(&Risk::Security)
            || (self.state == FindingState::Escalated
                && !reclassed
                && self.raw_findings().any(reads_as_security))
    }

    pub fn is_own(&self) -> bool {
        self.lead().origin == Origin::Maintainer
    }

    pub fn is_blocker(&self) -> bool {
        self.state.is_upheld() && self.severity == Severity::Error
    }

    pub fn source_names(&self) -> Vec<&str> {
        source_names(self.raw_findings())
    }

    /// The run that bears on it at the current head.
    pub fn current_run(&self) -> Option<&Run> {
        self.run.as_deref().filter(|_| !self.run_is_stale)
    }

    /// By severity, then confidence, then place.
    pub fn by_rank(&self, other: &Self) -> Ordering {
        (self.severity.cmp(&other.severity))
            .then_with(|| other.confidence.value().total_cmp(&self.confidence.value()))
            .then_with(|| self.anchor.cmp(&other.anchor))
            .then_with(|| self.id.cmp(&other.id))
    }
}

pub(super) fn source_names<'a>(raw_findings: impl Iterator<Item = &'a RawFinding>) -> Vec<&'a str> {
    let mut names: Vec<&str> = raw_findings
        .map(|raw_finding| raw_finding.source.as_str())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}
