//! What has become of a finding since the head on which the maintainer upheld it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum ProgressStatus {
    #[strum(to_string = "addressed: its suggestion was applied")]
    SuggestionApplied,
    #[strum(to_string = "addressed: the run that showed it no longer does")]
    RunPasses,
    #[strum(to_string = "addressed, as you said")]
    MarkedAddressed,
    #[strum(to_string = "its code has changed: look again")]
    Changed,
    #[strum(to_string = "its code is untouched")]
    Untouched,
}

impl ProgressStatus {
    pub fn is_addressed(self) -> bool {
        !matches!(self, Self::Changed | Self::Untouched)
    }
}

/// The lines that were edited at a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CodeEdit {
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FindingProgress {
    pub status: ProgressStatus,
    pub edit: Option<CodeEdit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingReply {
    pub author: String,
    pub text: String,
}
