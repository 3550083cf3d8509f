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
    /// It is true, and what the change means to do. The finding goes below the floor.
    Intended,
    /// It is true, and was so before the change. The finding goes below the floor.
    AlreadyThere,
    /// It is true, and no caller would be the worse for it. The finding goes below the floor.
    Harmless,
    /// The finding stays where it is.
    Unknown,
}

impl Stance {
    /// The words for a stance that grants the finding, and says that the change is not at fault.
    pub fn excuse(self) -> Option<&'static str> {
        match self {
            Self::Intended => Some("true, but intended"),
            Self::AlreadyThere => Some("true, but there before the change"),
            Self::Harmless => Some("true, but harmless"),
            Self::Upheld | Self::Refuted | Self::Unknown => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub finding: FindingId,
    /// The answer counts for this head only.
    pub head: CommitId,
    pub stance: Stance,
    pub text: String,
}
