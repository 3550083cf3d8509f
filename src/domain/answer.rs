//! A model's answer when it is asked about a finding again, with more of the code.

use serde::{Deserialize, Serialize};

use super::ids::{CommitId, FindingId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// The finding rises above the floor. Only a person can confirm it.
    Upheld,
    /// The finding goes below the floor.
    Refuted,
    /// The finding stays where it is.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub finding: FindingId,
    /// The answer counts for this head only.
    pub head: CommitId,
    pub stance: Stance,
    pub text: String,
}
