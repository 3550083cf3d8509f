//! Findings as they travel between CI and a console.

use serde::{Deserialize, Serialize};

use crate::app::verify::Proof;
use crate::domain::claim::{Origin, RawFinding};
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::unattended::CiFinding;
use crate::domain::withheld::must_withhold;

/// A finding that a console asks CI to verify.
#[derive(Serialize, Deserialize)]
pub(super) struct ProofRequest {
    /// The finding's id in the console.
    pub id: FindingId,
    #[serde(rename = "remark")]
    pub raw_finding: RawFinding,
    pub proof: Proof,
}

pub(super) fn is_from_run(finding: &RawFinding) -> bool {
    matches!(finding.origin, Origin::Run(_))
}

/// A finding as it is sent: its leading claim, at its current place and severity.
pub(super) fn outgoing(finding: &Finding) -> CiFinding {
    CiFinding {
        id: finding.id.clone(),
        evidence: finding.evidence,
        below_floor: finding.floor_reason.as_ref().map(ToString::to_string),
        is_security: must_withhold(finding),
        raw_finding: RawFinding {
            anchor: finding.anchor.clone(),
            related: finding.related.clone(),
            severity: finding.severity,
            commit: None,
            raw: None,
            ..finding.lead().clone()
        },
    }
}

/// A finding as it is received. It may be from Tribunal's review, but never from the maintainer, a run or a thread.
pub(super) fn received(finding: RawFinding) -> RawFinding {
    let origin = match finding.origin {
        Origin::Review => Origin::Review,
        _ => Origin::Outside,
    };
    RawFinding {
        origin,
        is_from_ci: true,
        thread: None,
        external_id: None,
        commit: None,
        confidence: finding.confidence.map(|stated| stated.clamp(0.0, 1.0)),
        ..finding
    }
}
