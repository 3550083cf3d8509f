//! A review as it is sent to a forge, and the lines that its inline comments may be put on.

use std::collections::HashMap;

use serde::Serialize;

use super::anchor::{Anchor, Lines, Side};
use super::change::PullState;
use super::ids::CommitId;
use super::path::RepoPath;
use super::verdict::Verdict;
use crate::error::{Error, Result};

/// What a review does on the forge. Several verdicts share one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ReviewKind {
    Approve,
    RequestChanges,
    Comment,
}

impl From<Verdict> for ReviewKind {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Approve => Self::Approve,
            Verdict::Comment => Self::Comment,
            Verdict::RequestChanges | Verdict::Superseded | Verdict::WrongApproach => {
                Self::RequestChanges
            }
        }
    }
}

impl ReviewKind {
    /// Forges accept any review of a closed or merged pull request, but there only a comment makes sense.
    pub fn require_allowed_in(self, state: PullState) -> Result<()> {
        if self == Self::Comment || !state.has_ended() {
            return Ok(());
        }
        let problem = format!(
            "this pull request is {state}, so a review can neither approve it nor request changes"
        );
        Err(Error::input(problem).hint("Choose the verdict COMMENT."))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewReview {
    /// The head that was reviewed.
    pub commit: CommitId,
    pub kind: ReviewKind,
    pub body: String,
    pub comments: Vec<InlineComment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct InlineComment {
    pub path: RepoPath,
    pub side: Side,
    pub lines: Lines,
    pub body: String,
}

impl InlineComment {
    /// Whether it is on more than one line.
    pub fn is_on_range(&self) -> bool {
        self.lines.start < self.lines.end
    }
}

/// The lines that the forge accepts comments on: the hunks of its own patch, which can differ from a local diff's.
#[derive(Clone, Debug, Default)]
pub struct Commentable {
    hunks: HashMap<RepoPath, Vec<(Side, Lines)>>,
    /// The forge puts a comment on one line only, and has no suggestions to commit with a click.
    is_plain: bool,
}

impl Commentable {
    pub fn with_plain_comments() -> Self {
        Self {
            is_plain: true,
            ..Self::default()
        }
    }

    pub fn takes_suggestions(&self) -> bool {
        !self.is_plain
    }

    /// Adds the hunks of one file's unified diff.
    pub fn add_patch(&mut self, path: RepoPath, patch: &str) {
        let mut hunks = Vec::new();
        for (old, new) in patch.split('\n').filter_map(hunk_header) {
            for (side, range) in [(Side::Old, old), (Side::New, new)] {
                if let Some(lines) = lines_of_range(range) {
                    hunks.push((side, lines));
                }
            }
        }
        self.hunks.insert(path, hunks);
    }

    /// The part of the anchor's lines that lies in the first hunk that they touch.
    pub fn fit(&self, anchor: &Anchor) -> Option<Lines> {
        let lines = anchor.lines()?;
        let hunks = self.hunks.get(anchor.path()?)?;
        let (_, hunk) = hunks
            .iter()
            .find(|(side, hunk)| *side == anchor.side() && hunk.distance(lines) == 0)?;
        let last = lines.end.min(hunk.end);
        let first = if self.is_plain {
            last
        } else {
            lines.start.max(hunk.start)
        };
        Some(Lines::new(first, last))
    }
}

/// The old and the new range of a line such as `@@ -1,3 +1,4 @@`.
fn hunk_header(line: &str) -> Option<(&str, &str)> {
    let (ranges, _) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    ranges.split_once(" +")
}

/// Reads `start,length` or `start`. A length of zero has no lines.
fn lines_of_range(range: &str) -> Option<Lines> {
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    let start: u32 = start.parse().ok()?;
    let length: u32 = length.parse().ok()?;
    let end = start.saturating_add(length.checked_sub(1)?);
    Some(Lines::new(start, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comment_is_allowed_once_a_pull_request_has_ended() {
        let cases = [
            (PullState::Open, Verdict::ALL.len()),
            (PullState::Draft, Verdict::ALL.len()),
            (PullState::Closed, 1),
            (PullState::Merged, 1),
        ];
        for (state, allowed_count) in cases {
            let mut allowed = Verdict::ALL.to_vec();
            allowed.retain(|verdict| ReviewKind::from(*verdict).require_allowed_in(state).is_ok());
            assert_eq!(allowed.len(), allowed_count, "{state}");
            assert!(allowed.contains(&Verdict::Comment));
        }
    }

    #[test]
    fn lines_are_cut_to_the_hunk_that_they_touch() {
        let mut commentable = Commentable::default();
        commentable.add_patch("a".into(), "@@ -0,0 +1,3 @@\n+x\n@@ -20 +23,2 @@ fn\n y");
        let cases = [
            ("a:2", Side::New, Some((2, 2))),
            ("a:2-30", Side::New, Some((2, 3))),
            ("a:10", Side::New, None),
            ("a:1", Side::Old, None),
            ("a:19-21", Side::Old, Some((20, 20))),
            ("a", Side::New, None),
            ("b:2", Side::New, None),
        ];
        for (anchor, side, expected) in cases {
            let found = commentable.fit(&Anchor::parse(anchor).on_side(side));
            assert_eq!(
                found.map(|lines| (lines.start, lines.end)),
                expected,
                "{anchor}"
            );
        }
    }
}
