//! Findings that have been parsed, but not yet checked against the repository.

use super::replacement::Replacement;
use crate::domain::claim::RawFinding;

/// A finding whose path and lines have not been checked yet.
#[derive(Clone, Debug, Default)]
pub struct IncomingFinding {
    pub raw_finding: RawFinding,
    /// A fix given by columns. It becomes a suggestion once the file's text is known.
    pub replacements: Vec<Replacement>,
    /// Its line numbers are known to be for an older commit.
    pub is_outdated: bool,
}

impl From<RawFinding> for IncomingFinding {
    fn from(raw_finding: RawFinding) -> Self {
        Self {
            raw_finding,
            ..Self::default()
        }
    }
}

/// The findings of one file, or of one pull request's comments.
#[derive(Debug, Default)]
pub struct ImportBatch {
    /// The name of the format, for the user.
    pub format: &'static str,
    pub incoming: Vec<IncomingFinding>,
    /// Each source that reported, and the reason if its review is incomplete.
    pub reviewers: Vec<(String, Option<String>)>,
}
