//! Findings that have been parsed, but not yet checked against the repository.

use super::replacement::{Replacement, apply};
use crate::domain::claim::RawFinding;
use crate::domain::diff::Text;
use crate::domain::path::RepoPath;

/// A finding whose path and lines have not been checked yet.
#[derive(Clone, Debug, Default)]
pub struct IncomingFinding {
    pub raw_finding: RawFinding,
    /// A fix given by columns. It becomes a suggestion once the file's text is known.
    pub replacements: Vec<Replacement>,
    /// Its line numbers are known to be for an older commit.
    pub is_outdated: bool,
    /// Tells two hits of one rule on one line apart.
    pub column: Option<u32>,
    /// The notebook cell that its lines count in.
    pub cell: Option<u32>,
    /// The code that the tool saw on its first line, or a part of that.
    pub quoted_code: Option<String>,
    /// The folder of the report that it is from, from the repository's root. Its path may be relative to that.
    pub report_folder: Option<RepoPath>,
}

impl IncomingFinding {
    /// Its fix, as new text for its lines of `text`.
    pub fn suggestion_in(&self, text: &Text) -> Option<String> {
        apply(&self.replacements, text, self.raw_finding.anchor.lines()?)
    }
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
    /// A linter wrote it, so its line numbers are those of whatever was checked out.
    pub is_from_linter: bool,
    /// What could not be read as the tool meant it.
    pub warnings: Vec<String>,
}
