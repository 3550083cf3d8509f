//! The results of a search for related code.

use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::path::RepoPath;

/// Some lines of a file at the head.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub path: RepoPath,
    pub lines: Lines,
    /// Why it was chosen, as in "reads `scratch`".
    pub reason: String,
    pub text: String,
}

impl Excerpt {
    pub fn anchor(&self) -> Anchor {
        Anchor::Lines(self.path.clone(), Side::New, self.lines)
    }
}

#[derive(Debug, Default)]
pub struct RelatedCode {
    /// Definitions, whole or in part.
    pub excerpts: Vec<Excerpt>,
    /// Single lines that use the same names as the change.
    pub mentions: Vec<Excerpt>,
    /// The `path:line` of each mention that did not fit, the best first.
    pub left_out: Vec<String>,
}
