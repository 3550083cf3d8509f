//! The changes that wait for review, and which of them needs the maintainer most.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::result::RowStatus;
use crate::domain::claim::Severity;
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;
use crate::domain::finding::FindingState;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::target::Target;

/// How many characters of a description a row keeps.
pub const PREVIEW_LENGTH: usize = 600;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mergeable {
    Clean,
    Conflicts,
    #[default]
    Unknown,
}

/// How many findings of a change wait for a decision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Undecided {
    pub errors: usize,
    pub warnings: usize,
    pub notes: usize,
    pub below_floor: usize,
}

impl Undecided {
    pub fn of(finding_set: &FindingSet) -> Self {
        let count_open = |severity| {
            finding_set
                .findings
                .iter()
                .filter(|finding| {
                    finding.state == FindingState::Open && finding.severity == severity
                })
                .count()
        };
        Self {
            errors: count_open(Severity::Error),
            warnings: count_open(Severity::Warning),
            notes: count_open(Severity::Note) + count_open(Severity::Question),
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

/// How much a change needs the maintainer, the most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Need {
    /// The maintainer's own work tree.
    Uncommitted,
    /// It was pushed to since the maintainer's review.
    Moved,
    Requested,
    New,
    /// Its author has failing checks or a conflict to fix first.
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
        let is_blocked =
            self.checks == CheckState::Failing || self.mergeable == Mergeable::Conflicts;
        if matches!(self.target, Target::Uncommitted(_)) {
            Need::Uncommitted
        } else if self.reviewed.as_ref() == Some(&self.head) && !self.review_requested {
            Need::Reviewed
        } else if self.is_draft {
            Need::Draft
        } else if self.has_moved() {
            Need::Moved
        } else if self.review_requested {
            Need::Requested
        } else if self.is_mine {
            Need::Mine
        } else if is_blocked {
            Need::Blocked
        } else {
            Need::New
        }
    }

    /// Whether it matches every word of `query`: `is:WORD`, `author:NAME` or text, each negated by a leading `-`.
    pub fn matches(&self, query: &str, status: RowStatus) -> bool {
        let query = query.to_lowercase();
        query
            .split_whitespace()
            .all(|word| match word.strip_prefix('-') {
                Some(negated) => !self.matches_word(negated, status),
                None => self.matches_word(word, status),
            })
    }

    fn matches_word(&self, word: &str, status: RowStatus) -> bool {
        match word.split_once(':') {
            Some(("author", name)) => self.author.to_lowercase().contains(name),
            Some(("is", "draft")) => self.is_draft,
            Some(("is", "mine")) => self.is_mine,
            Some(("is", "moved")) => self.has_moved(),
            Some(("is", state)) => {
                self.need().to_string() == state
                    || self.checks.to_string() == state
                    || self.mergeable.to_string() == state
                    || status.to_string().replace(' ', "-") == state
            }
            _ => {
                let text = format!("{} {} {}", self.target, self.title, self.author);
                text.to_lowercase().contains(word)
            }
        }
    }
}

/// By need, then those with undecided errors, then the longest waiting.
pub fn sort(rows: &mut [BacklogRow]) {
    rows.sort_by_key(|row| {
        let has_errors = row.undecided.is_some_and(|undecided| undecided.errors > 0);
        (row.need(), Reverse(has_errors), row.created_at)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row() -> BacklogRow {
        BacklogRow {
            key: ChangeKey::new("key"),
            target: "acme/project#7".parse().unwrap(),
            title: "Fix the Parser".into(),
            preview: String::new(),
            author: "Ann".into(),
            url: None,
            base_name: "main".into(),
            head: CommitId::new("new"),
            created_at: 0,
            size: DiffSize::default(),
            files: 1,
            checks: CheckState::Passing,
            mergeable: Mergeable::Clean,
            is_draft: false,
            is_mine: false,
            review_requested: false,
            reviewed: None,
            undecided: None,
        }
    }

    #[test]
    fn each_fact_gives_its_need() {
        type Edit = fn(&mut BacklogRow);
        let cases: [(Edit, Need); 7] = [
            (|_| {}, Need::New),
            (
                |row| row.reviewed = Some(CommitId::new("new")),
                Need::Reviewed,
            ),
            (|row| row.reviewed = Some(CommitId::new("old")), Need::Moved),
            (|row| row.review_requested = true, Need::Requested),
            (|row| row.is_draft = true, Need::Draft),
            (|row| row.is_mine = true, Need::Mine),
            (|row| row.mergeable = Mergeable::Conflicts, Need::Blocked),
        ];
        for (edit, expected) in cases {
            let mut row = row();
            edit(&mut row);
            assert_eq!(row.need(), expected);
        }
    }

    #[test]
    fn a_row_must_match_every_word() {
        let cases = [
            ("parser #7", true),
            ("parser lexer", false),
            ("author:an is:new is:passing", true),
            ("is:draft", false),
            ("-is:draft -lexer", true),
            ("-author:ann", false),
            ("is:not-run -is:regression", true),
            ("is:pass", false),
        ];
        for (query, expected) in cases {
            assert_eq!(row().matches(query, RowStatus::NotRun), expected, "{query}");
        }
    }
}
