//! One problem, as it stands now: its claims, with the maintainer's decisions and the evidence applied.

use super::anchor::{Pin, Side};
use super::ids::CommitId;
use super::progress::{FindingProgress, FindingReply, ProgressStatus};
use super::suggestion::{FixTrial, SuggestedEdit};
use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::answer::Answer;
use super::claim::{Claim, Origin, ProofFile, RawFinding, Severity, reads_as_security};
use super::confidence::Confidence;
pub use super::evidence::Evidence;
use super::floor::FloorReason;
use super::ids::{CodeMark, FindingId};
use super::log::{Amendment, Decision};
use super::origin::RunPart;
use super::risk_class::Risk;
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
    #[strum(to_string = "addressed")]
    Addressed,
    #[strum(to_string = "dropped")]
    Dropped,
}

impl FindingState {
    pub const ALL: [Self; 6] = [
        Self::Open,
        Self::BelowFloor,
        Self::Confirmed,
        Self::Escalated,
        Self::Addressed,
        Self::Dropped,
    ];

    /// Whether the maintainer agreed with the finding, and it still stands.
    pub fn is_upheld(self) -> bool {
        matches!(self, Self::Confirmed | Self::Escalated)
    }

    /// Whether the maintainer agreed with the finding, even if it has been addressed since.
    pub fn was_agreed(self) -> bool {
        self.is_upheld() || self == Self::Addressed
    }

    /// Whether the finding asks nothing more of anyone.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Dropped | Self::Addressed)
    }

    pub fn is_decided(self) -> bool {
        self.decision().is_some()
    }

    pub fn decision(self) -> Option<Decision> {
        match self {
            Self::Confirmed => Some(Decision::Confirm),
            Self::Dropped => Some(Decision::Drop),
            Self::Addressed => Some(Decision::Address),
            Self::Escalated => Some(Decision::Escalate),
            Self::Open | Self::BelowFloor => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub id: FindingId,
    /// Never empty. The first claim *leads*: it gives the finding its id, its text and its place.
    pub claims: Vec<Arc<Claim>>,
    pub amendment: Option<Arc<Amendment>>,
    /// Its place at the current head.
    pub anchor: Anchor,
    pub related: Vec<Anchor>,
    /// Identifies the code that is at `anchor` now.
    pub code: CodeMark,
    /// Its code has changed since it was raised, or since it was last decided.
    pub code_changed: bool,
    pub severity: Severity,
    pub confidence: Confidence,
    pub state: FindingState,
    /// Why a machine set it aside. It stays after a decision, for the record.
    pub floor_reason: Option<FloorReason>,
    /// Whether its sources alone would put it below the floor, whatever a run showed since.
    pub was_set_aside: bool,
    pub evidence: Evidence,
    /// The newest run that is about this finding.
    pub run: Option<Arc<Run>>,
    /// `run` was made for other commits than the current ones.
    pub run_is_stale: bool,
    /// The change's tests have run, and yet no run is about this finding.
    pub is_untested: bool,
    /// What the runs observed of its lines, as sentences.
    pub line_facts: Vec<String>,
    /// Its lines lie outside the diff.
    pub is_outside: bool,
    /// What a model found when it looked again at this head.
    pub answer: Option<Answer>,
    /// The head on which it was last decided, if that is known.
    pub decided_at: Option<CommitId>,
    /// The head on which it was last confirmed or escalated, or else raised, if that is known.
    pub upheld_at: Option<CommitId>,
    /// What has become of it, if it was upheld on an earlier head or is addressed.
    pub progress: Option<Box<FindingProgress>>,
    /// It was in a review that was posted or printed.
    pub is_posted: bool,
    /// What the change's author or an agent said to it. These decide nothing.
    pub replies: Vec<FindingReply>,
}

impl Finding {
    pub fn lead(&self) -> &RawFinding {
        &self.claims[0].raw_finding
    }

    pub fn raw_findings(&self) -> impl Iterator<Item = &RawFinding> + Clone {
        self.claims.iter().map(|claim| &claim.raw_finding)
    }

    /// A field of the amendment, if the maintainer set that field.
    fn amended<T>(&self, field: fn(&Amendment) -> &Option<T>) -> Option<&T> {
        field(self.amendment.as_deref()?).as_ref()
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
        let reason = self.amended(|amendment| &amendment.drop_reason)?;
        (!reason.is_empty()).then_some(reason)
    }

    pub fn owner(&self) -> Option<&str> {
        let owner = self.amended(|amendment| &amendment.owner)?;
        (!owner.is_empty()).then_some(owner)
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
        match self.amended(|amendment| &amendment.suggestion) {
            Some(amended) => amended.as_deref(),
            None => self.lead().suggestion.as_deref(),
        }
    }

    /// Where it was raised, or where the maintainer has moved it.
    pub fn pin(&self) -> &Pin {
        self.amended(|amendment| &amendment.pin)
            .unwrap_or(&self.claims[0].pin)
    }

    /// Identifies the lines that the suggestion was written to replace.
    pub fn code_to_replace(&self) -> &CodeMark {
        match self.amended(|amendment| &amendment.suggestion) {
            Some(_) => &self.pin().code,
            None => &self.claims[0].pin.code,
        }
    }

    pub fn suggestion_applies(&self) -> bool {
        self.anchor.lines().is_some() && *self.code_to_replace() == self.code
    }

    /// The suggestion that a source or the maintainer wrote, if it still fits its lines.
    pub fn written_edit(&self) -> Option<SuggestedEdit> {
        match (&self.anchor, self.suggestion()) {
            (Anchor::Lines(path, Side::New, lines), Some(code)) if self.suggestion_applies() => {
                Some(SuggestedEdit {
                    path: path.clone(),
                    lines: *lines,
                    code: code.into(),
                })
            }
            _ => None,
        }
    }

    /// What a run at this head showed of the written suggestion.
    pub fn trial_of_suggestion(&self) -> Option<&FixTrial> {
        let trials = &self.current_run()?.fixes;
        let edit = self.written_edit()?;
        trials.iter().find(|trial| trial.edit == edit)
    }

    /// The fix that passed its trial at this head. It takes the place of a source's suggestion, but not of the
    /// maintainer's choice.
    pub fn tested_fix(&self) -> Option<&FixTrial> {
        if self.amended(|amendment| &amendment.suggestion).is_some() {
            return self.trial_of_suggestion().filter(|trial| trial.is_tested());
        }
        self.current_run()?
            .fixes
            .iter()
            .find(|trial| trial.is_tested())
    }

    /// The edit that `fix` applies.
    pub fn edit_to_apply(&self) -> Option<SuggestedEdit> {
        match self.tested_fix() {
            Some(trial) => Some(trial.edit.clone()),
            None => self.written_edit(),
        }
    }

    /// Whether a later head gives the maintainer something to see in it: it was posted, or its code has been edited.
    pub fn is_in_second_round(&self) -> bool {
        self.progress
            .as_ref()
            .is_some_and(|progress| self.is_posted || progress.status != ProgressStatus::Untouched)
    }

    /// For a regression, whether the maintainer has ruled that it blocks nothing.
    pub fn is_dropped_or_lowered(&self) -> bool {
        self.state == FindingState::Dropped || self.severity != Severity::Error
    }

    /// Whether it is decided, but on an earlier head, and the maintainer should say if that still holds.
    pub fn needs_another_look(&self) -> bool {
        self.state.is_decided()
            && self.state != FindingState::Addressed
            && (self.code_changed || self.is_in_second_round())
    }

    /// The class that the maintainer gave it, or else a source. Among the sources' classes, security wins.
    pub fn stated_risk(&self) -> Option<&Risk> {
        if let Some(risk) = self.amended(|amendment| &amendment.risk) {
            return Some(risk);
        }
        let mut stated = self
            .raw_findings()
            .filter_map(|raw_finding| raw_finding.risk.as_ref());
        let security = stated.clone().find(|risk| **risk == Risk::Security);
        security.or(stated.next())
    }

    /// A stated class always counts. The wording counts only for an escalated finding that the maintainer gave no class.
    pub fn is_security(&self) -> bool {
        if self.stated_risk() == Some(&Risk::Security) {
            return true;
        }
        self.state == FindingState::Escalated
            && self.amended(|amendment| &amendment.risk).is_none()
            && self.raw_findings().any(reads_as_security)
    }

    /// Whether the maintainer wrote it.
    pub fn is_own(&self) -> bool {
        self.lead().origin == Origin::Maintainer
    }

    pub fn is_blocker(&self) -> bool {
        self.state.is_upheld() && self.severity == Severity::Error
    }

    /// Findings of one rule that are in the same undecided state make a *group*. This is the same for all of a group.
    pub fn group(&self) -> Option<(&str, &str, FindingState)> {
        let (source, rule) = self.lead().source_and_rule()?;
        (!self.state.is_decided()).then_some((source, rule, self.state))
    }

    pub fn source_names(&self) -> Vec<&str> {
        source_names(self.raw_findings())
    }

    pub fn is_raised_by(&self, run: &Run) -> bool {
        self.raw_findings().any(|raw| run.raised(&raw.origin))
    }

    /// The run that is about this finding at the current head.
    pub fn current_run(&self) -> Option<&Run> {
        if self.run_is_stale {
            return None;
        }
        self.run.as_deref()
    }

    /// Whether it is a difference, a mutant, missed lines or a diagnostic that no later run has withdrawn.
    pub fn is_standing_observation(&self) -> bool {
        let part = self
            .current_run()
            .and_then(|run| run.part_that_raised(&self.lead().origin));
        matches!(part, Some(RunPart::Observation(_))) && self.evidence != Evidence::NotReproduced
    }

    /// Whether it is an observation that the current run has not made again, but was too incomplete to withdraw.
    pub fn is_unchecked_observation(&self) -> bool {
        self.current_run()
            .is_some_and(|run| match run.part_that_raised(&self.lead().origin) {
                Some(RunPart::Observation(key)) => !run.is_conclusive() && !run.observes(&key),
                _ => false,
            })
    }

    /// The *rank order*: by severity, then confidence, then place.
    pub fn by_rank(&self, other: &Self) -> Ordering {
        self.severity
            .cmp(&other.severity)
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
