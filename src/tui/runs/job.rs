//! The slow jobs that the runs pane shows while they run.

use crate::app::verify::{Proof, VerifyOptions, VerifyRequest};
use crate::domain::ids::FindingId;

pub enum RunJob {
    /// The change's tests, and then the proof of the finding that was selected.
    VerifyChange {
        selected: Option<FindingId>,
        again: bool,
    },
    /// The finding's proof, or the change's tests if it has none.
    VerifyFinding(FindingId),
    Verify(VerifyRequest, VerifyOptions),
    /// A proof that the maintainer wrote. Its draft is deleted once it has run.
    WrittenProof {
        id: FindingId,
        proof: Proof,
        draft_name: String,
    },
    Review {
        deep: bool,
    },
    LookUp(FindingId),
    Fix,
}

impl RunJob {
    pub fn verify(request: VerifyRequest) -> Self {
        Self::Verify(request, VerifyOptions::default())
    }

    /// The job's name. Two jobs with the same name are never under way together.
    pub fn label(&self) -> String {
        match self {
            Self::VerifyChange { selected: None, .. } => "verifying the change".into(),
            Self::VerifyChange {
                selected: Some(id), ..
            }
            | Self::VerifyFinding(id) => format!("verifying {id}"),
            Self::Verify(VerifyRequest::Finding(id, _), _) | Self::WrittenProof { id, .. } => {
                format!("proving {id}")
            }
            Self::Verify(..) => "verifying".into(),
            Self::Review { .. } => "reviewing".into(),
            Self::LookUp(id) => format!("looking up {id}"),
            Self::Fix => "fixing".into(),
        }
    }
}
