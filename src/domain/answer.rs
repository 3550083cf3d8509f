//! What a model found when it looked at a finding again, with more of the code.

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, FindingId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// It lifts the finding above the floor. Only a person confirms it.
    Upheld,
    /// It puts the finding below the floor.
    Refuted,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub finding: FindingId,
    /// It holds for this head only.
    pub head: CommitId,
    pub stance: Stance,
    pub text: String,
}
