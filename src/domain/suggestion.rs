//! A suggested fix, and what happened when a run tried it.

use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, Lines, Side};
use super::path::RepoPath;

/// Code to put in place of some lines of the head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SuggestedEdit {
    pub path: RepoPath,
    pub lines: Lines,
    pub code: String,
}

impl SuggestedEdit {
    pub fn anchor(&self) -> Anchor {
        Anchor::Lines(self.path.clone(), Side::New, self.lines)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixOutcome {
    /// The proof passes with the fix, and so does every test that passed without it.
    Tested,
    ProofFails,
    BreaksTests,
    Inconclusive,
}

/// One fix, tried on the head together with a proof that fails there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixTrial {
    pub edit: SuggestedEdit,
    /// The text of the lines that the edit replaces.
    pub replaced: String,
    pub outcome: FixOutcome,
    /// What the runs showed, as the end of a sentence that starts with "With it,".
    pub summary: String,
    /// The output of the failure, if there was one.
    pub excerpt: String,
}

impl FixTrial {
    pub fn is_tested(&self) -> bool {
        self.outcome == FixOutcome::Tested
    }

    pub fn sentence(&self) -> String {
        let verdict = match self.outcome {
            FixOutcome::Tested => "The fix is tested",
            FixOutcome::ProofFails | FixOutcome::BreaksTests => "The suggestion does not work",
            FixOutcome::Inconclusive => "The suggestion could not be tested",
        };
        format!("{verdict}: with it, {}.", self.summary)
    }
}
