//! The changes that wait for review, and which of them needs the maintainer most.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::claim::Severity;
use super::conversation::CheckState;
use super::diff::DiffSize;
use super::finding::FindingState;
use super::finding_set::FindingSet;
use super::ids::{ChangeKey, CommitId};
use super::target::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mergeable {
    Clean,
    Conflicts,
    #[default]
    Unknown,
}

/// Undecided findings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undecided {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    pub below_floor: usize,
}

impl Undecided {
    pub fn of(finding_set: &FindingSet) -> Self {
        let open = |severity| {
            finding_set
                .findings
                .iter()
                .filter(|f| f.state == FindingState::Open && f.severity == severity)
                .count()
        };
        Self {
            errors: open(Severity::Error),
            warnings: open(Severity::Warning),
            notes: open(Severity::Note),
            below_floor: finding_set.count(FindingState::BelowFloor),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BacklogRow {
    pub key: ChangeKey,
    pub target: Target,
    pub title: String,
    /// The start of the description.
    pub preview: String,
    pub author: String,
    pub url: Option<String>,
    pub base_name: String,
    pub head: CommitId,
    pub created_at: i64,
    pub size: DiffSize,
    pub files: usize,
    pub checks: CheckState,
    pub mergeable: Mergeable,
    pub is_draft: bool,
    pub is_mine: bool,
    pub review_requested: bool,
    /// The head of the maintainer's last review.
    pub reviewed: Option<CommitId>,
    /// Unknown until the change has been opened or fetched ahead.
    pub undecided: Option<Undecided>,
}

/// Why a row stands where it does, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Need {
    /// It was pushed to since the maintainer's review.
    Moved,
    Requested,
    New,
    /// Its author has failing checks or a conflict to mend first.
    Blocked,
    Mine,
    Draft,
    Reviewed,
}

impl BacklogRow {
    pub fn has_moved(&self) -> bool {
        self.reviewed
            .as_ref()
            .is_some_and(|reviewed| *reviewed != self.head)
    }

    pub fn need(&self) -> Need {
        match () {
            () if self.reviewed.as_ref() == Some(&self.head) && !self.review_requested => {
                Need::Reviewed
            }
            () if self.is_draft => Need::Draft,
            () if self.has_moved() => Need::Moved,
            () if self.review_requested => Need::Requested,
            () if self.is_mine => Need::Mine,
            () if self.checks == CheckState::Failing || self.mergeable == Mergeable::Conflicts => {
                Need::Blocked
            }
            () => Need::New,
        }
    }

    /// Whether it matches every word of `query`: `is:WORD`, `author:NAME` or text, each negated by a leading `-`.
    pub fn matches(&self, query: &str) -> bool {
        query.to_lowercase().split_whitespace().all(|word| {
            let (word, wanted) = word
                .strip_prefix('-')
                .map_or((word, true), |word| (word, false));
            let found = match word.split_once(':') {
                Some(("author", name)) => self.author.to_lowercase().contains(name),
                Some(("is", kind)) => {
                    let flags = [
                        (self.is_draft, "draft"),
                        (self.is_mine, "mine"),
                        (self.has_moved(), "moved"),
                    ];
                    flags.contains(&(true, kind))
                        || [
                            self.need().to_string(),
                            self.checks.to_string(),
                            self.mergeable.to_string(),
                        ]
                        .iter()
                        .any(|is| is == kind)
                }
                _ => format!("{} {} {}", self.target, self.title, self.author)
                    .to_lowercase()
                    .contains(word),
            };
            found == wanted
        })
    }
}

/// By need, then those with undecided errors, then the longest waiting.
pub fn sort(rows: &mut [BacklogRow]) {
    rows.sort_by_key(|row| {
        (
            row.need(),
            Reverse(row.undecided.is_some_and(|open| open.errors > 0)),
            row.created_at,
        )
    });
}
