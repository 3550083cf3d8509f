//! The change under review: a pull request, or a range of local commits.

use super::target::WorkScope;
use super::target::without_scheme;
use serde::{Deserialize, Serialize};

use super::anchor::Side;
use super::ids::{ChangeKey, CommitId};
use super::target::{RepoName, Target};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub key: ChangeKey,
    pub title: String,
    pub description: String,
    pub author: String,
    pub base_name: String,
    pub head_name: String,
    /// The newest known commit of the base branch.
    pub base_tip: CommitId,
    /// Whether the forge limits what may be pushed to the base. It is asked only about a base that is not the default.
    #[serde(default)]
    pub base_is_protected: bool,
    /// The newest known commit of the repository's default branch. `None` if a clone has no such branch.
    #[serde(default)]
    pub default_branch_tip: Option<CommitId>,
    /// The merge base, where the diff starts.
    pub base: CommitId,
    pub head: CommitId,
    /// `None` for a local change.
    pub pull: Option<Pull>,
    /// Set if `head` is a snapshot of the work tree, which no branch points to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncommitted: Option<WorkScope>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub host: String,
    pub repo: RepoName,
    pub number: u64,
    pub url: String,
    pub state: PullState,
    pub is_public: bool,
    /// In RFC 3339.
    pub created_at: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PullState {
    Open,
    Draft,
    Closed,
    Merged,
}

impl PullState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Closed | Self::Merged)
    }
}

/// jj's name for the parent of a revision.
pub fn jj_parent_of(revision: &str) -> String {
    format!("{revision}-")
}

pub fn pull_key(host: &str, repo: &RepoName, number: u64) -> ChangeKey {
    ChangeKey::new(format!("{}/{repo}#{number}", without_scheme(host)).to_lowercase())
}

impl Change {
    /// The base's name as a branch on `origin`.
    pub fn base_branch(&self) -> &str {
        branch_name(&self.base_name)
    }

    /// The head's name as a branch on `origin`.
    pub fn head_branch(&self) -> &str {
        branch_name(&self.head_name)
    }

    pub fn target(&self) -> Target {
        if let Some(scope) = self.uncommitted {
            return Target::Uncommitted(scope);
        }
        match &self.pull {
            Some(pull) => Target::Pull {
                host: Some(pull.host.clone()),
                repo: Some(pull.repo.clone()),
                number: pull.number,
            },
            None => Target::Range {
                // A jj revision is compared with its parent unless another base is named.
                base: Some(self.base_name.clone())
                    .filter(|base| *base != jj_parent_of(&self.head_name)),
                head: self.head_name.clone(),
            },
        }
    }

    pub fn commit_of(&self, side: Side) -> &CommitId {
        match side {
            Side::Old => &self.base,
            Side::New => &self.head,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    /// The first parent.
    pub parent: Option<CommitId>,
    pub subject: String,
    pub body: String,
    pub author: String,
    pub email: String,
    /// In Unix seconds.
    pub time: i64,
}

/// `main`, for `main` and for `origin/main`.
pub fn branch_name(revision: &str) -> &str {
    revision.strip_prefix("origin/").unwrap_or(revision)
}
