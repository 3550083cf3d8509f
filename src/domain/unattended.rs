//! The result of a review in CI, the gate that follows from it, and maintainers' overrides of that gate.
//!
//! A result file comes from a job that ran a stranger's code, so all of its text is treated as a stranger's.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::change::Pull;
use super::claim::{Origin, RawFinding, Severity};
use super::finding::Evidence;
use super::floor::FloorReason;
use super::gate::{self, Gate, GateRules};
use super::ids::{CommitId, FindingId, digest};
use super::run::Run;
use super::withheld::{placeholder, seal, seal_in};

pub const NO_FIX_LABEL: &str = "tribunal-no-fix";
/// The version of the result file's format.
pub const RESULT_SCHEMA: u32 = 1;
const FINGERPRINT_LENGTH: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CiFinding {
    pub id: FindingId,
    #[serde(flatten)]
    pub raw_finding: RawFinding,
    pub evidence: Evidence,
    pub below_floor: Option<String>,
    pub is_security: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CiResult {
    pub schema: u32,
    pub target: String,
    pub base: CommitId,
    pub head: CommitId,
    pub findings: Vec<CiFinding>,
    pub runs: Vec<Run>,
    /// What could not finish.
    pub incomplete: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum OverrideKind {
    Skip,
    Bypass,
    Rerun,
    NoFix,
}

/// A maintainer's command about one head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    #[serde(rename = "order")]
    pub kind: OverrideKind,
    pub head: CommitId,
    pub by: String,
    pub why: String,
    /// The comment or label that gave it, so that an event which is replayed counts once.
    pub event: String,
}

/// The data in the sticky comment, which is the one comment on a pull request that CI edits in place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StickyComment {
    #[serde(rename = "record")]
    pub result: Option<CiResult>,
    pub overrides: Vec<Override>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum CiStatus {
    Clear,
    /// Nothing failed, but no test was found, or no run built or loaded some of the changed code.
    Untested,
    Blocked,
    Incomplete,
    Waiting,
    Skipped,
    Bypassed,
}

/// What maintainers' posted reviews decided: whether each finding was upheld, by its fingerprint.
pub type Decided = HashMap<String, bool>;

/// Identifies a finding across pushes and machines, by its file and title. Placeholders differ only in their seals.
pub fn fingerprint(finding: &RawFinding) -> String {
    let mut parts = vec![finding.anchor.path().unwrap_or_default(), &finding.title];
    if let Origin::Run(run) = &finding.origin {
        parts.push(run.as_str());
    }
    parts.extend(seal_in(finding));
    digest(parts)[..FINGERPRINT_LENGTH].into()
}

impl CiFinding {
    /// Whether a maintainer upheld it. `None` if none has decided.
    pub fn is_upheld(&self, decided: &Decided) -> Option<bool> {
        decided.get(&fingerprint(&self.raw_finding)).copied()
    }

    /// An error blocks if a maintainer upheld it, or if it was reproduced and nobody has decided.
    pub fn blocks(&self, decided: &Decided) -> bool {
        let is_reproduced = self.evidence == Evidence::Reproduced;
        self.raw_finding.severity == Severity::Error
            && self.is_upheld(decided).unwrap_or(is_reproduced)
    }

    /// Keeps nothing that was made from its text: its id is a fast hash of the text, and a reason can quote it.
    fn to_placeholder(&self, pull: &Pull) -> Self {
        let seal = seal(pull, self.raw_finding.anchor.path(), &self.raw_finding);
        let below_floor = self.below_floor.as_deref().map(|reason| {
            if FloorReason::from(reason).is_low_confidence() {
                reason.to_owned()
            } else {
                "the reason is not shown on a public repository".to_owned()
            }
        });
        Self {
            raw_finding: RawFinding {
                severity: self.raw_finding.severity,
                ..placeholder(&seal)
            },
            id: seal,
            evidence: self.evidence,
            below_floor,
            is_security: false,
        }
    }
}

impl CiResult {
    pub fn gate(&self, decided: &Decided) -> CiStatus {
        if self.findings.iter().any(|finding| finding.blocks(decided)) {
            return CiStatus::Blocked;
        }
        // No finding blocks, so a maintainer has dropped those that a run raised.
        let excused = self.runs.iter().filter(|run| self.has_findings_from(run));
        let rules = GateRules {
            excused_runs: excused.map(|run| run.subject.as_str()).collect(),
            ..GateRules::default()
        };
        match gate::decide(&self.runs, &rules) {
            Gate::Blocked(_) | Gate::RedBase(_) | Gate::TestsSilenced(_) => CiStatus::Blocked,
            Gate::Incomplete(_) => CiStatus::Incomplete,
            _ if !self.incomplete.is_empty() || self.runs.is_empty() => CiStatus::Incomplete,
            Gate::Untested(_) => CiStatus::Untested,
            Gate::Open => CiStatus::Clear,
        }
    }

    fn has_findings_from(&self, run: &Run) -> bool {
        self.findings.iter().any(|finding| {
            finding.raw_finding.severity == Severity::Error
                && run.raised(&finding.raw_finding.origin)
        })
    }

    /// Adds the runs and findings of `other` that this result says nothing about, if both are for one head.
    pub fn absorb(&mut self, mut other: Self) {
        if other.head != self.head {
            return;
        }
        other.findings.retain(|finding| {
            let origin = &finding.raw_finding.origin;
            let is_known = self.findings.iter().any(|own| own.id == finding.id);
            let was_run_again = self.runs.iter().any(|own| own.raised(origin));
            !is_known && !was_run_again
        });
        other
            .runs
            .retain(|run| self.runs.iter().all(|own| own.subject != run.subject));
        self.findings.append(&mut other.findings);
        self.runs.append(&mut other.runs);
    }

    /// On a public repository, replaces each security finding with its placeholder and removes its proofs.
    pub fn withhold_security(&mut self, pull: &Pull) {
        if !pull.is_public {
            return;
        }
        for finding in &mut self.findings {
            if finding.is_security {
                self.runs
                    .retain(|run| run.finding.as_ref() != Some(&finding.id));
                *finding = finding.to_placeholder(pull);
            }
        }
    }
}

impl StickyComment {
    /// The result, unless it is for another head.
    pub fn result_for(&self, head: &CommitId) -> Option<&CiResult> {
        self.result.as_ref().filter(|result| result.head == *head)
    }

    /// The last override of this head's gate. Forbidding fixes does not affect the gate.
    pub fn deciding_override(&self, head: &CommitId) -> Option<&Override> {
        self.overrides
            .iter()
            .rfind(|given| given.head == *head && given.kind != OverrideKind::NoFix)
    }

    pub fn gate(&self, head: &CommitId, decided: &Decided) -> CiStatus {
        match self.deciding_override(head).map(|given| given.kind) {
            Some(OverrideKind::Skip) => CiStatus::Skipped,
            Some(OverrideKind::Bypass) => CiStatus::Bypassed,
            _ => match self.result_for(head) {
                Some(result) => result.gate(decided),
                None => CiStatus::Waiting,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::OverrideKind::{Bypass, NoFix, Rerun, Skip};
    use super::*;

    #[test]
    fn the_last_override_for_the_head_decides() {
        let cases: [(&[(OverrideKind, &str)], CiStatus); 5] = [
            (&[], CiStatus::Waiting),
            (&[(Skip, "head"), (NoFix, "head")], CiStatus::Skipped),
            (&[(Skip, "head"), (Bypass, "head")], CiStatus::Bypassed),
            (&[(Skip, "head"), (Rerun, "head")], CiStatus::Waiting),
            (&[(Skip, "earlier")], CiStatus::Waiting),
        ];
        for (given, expected) in cases {
            let mut sticky = StickyComment::default();
            for (kind, head) in given {
                sticky.overrides.push(Override {
                    kind: *kind,
                    head: CommitId::new(head),
                    by: String::new(),
                    why: String::new(),
                    event: String::new(),
                });
            }
            let gate = sticky.gate(&CommitId::new("head"), &Decided::new());
            assert_eq!(gate, expected, "{given:?}");
        }
    }
}
