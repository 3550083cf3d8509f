//! What is passed to a forge and what comes back, in terms that fit any forge.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::domain::change::Pull;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::{Check, ForgeHandle, LinkedIssue};
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::RepoName;
use crate::error::{Error, Result};

pub type WriteResult<T> = Result<T, WriteError>;

/// Why a write is not known to have been made.
#[derive(Debug)]
pub enum WriteError {
    /// The forge said no, so nothing was written.
    Refused(Error),
    /// Nothing was written, because the pull request is no longer as the caller saw it.
    Stale(Error),
    /// The write may have been made. Look for it before sending it again.
    Unknown(Error),
}

impl WriteError {
    /// The same kind of failure, with its error changed by `change`.
    pub fn map(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Refused(error) => Self::Refused(change(error)),
            Self::Stale(error) => Self::Stale(change(error)),
            Self::Unknown(error) => Self::Unknown(change(error)),
        }
    }
}

impl From<WriteError> for Error {
    fn from(failure: WriteError) -> Self {
        match failure {
            WriteError::Refused(error) | WriteError::Stale(error) | WriteError::Unknown(error) => {
                error
            }
        }
    }
}

/// Which open pull requests to list.
#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Repository(RepoName),
    /// In the forge's own search syntax.
    Search(String),
}

/// A pull request as the forge has it now.
#[derive(Clone, Debug)]
pub struct PullFacts {
    pub pull: Pull,
    pub title: String,
    pub description: String,
    pub author: String,
    pub base_name: String,
    /// The commit of the base branch that the forge recorded. The branch may have moved since.
    pub base: CommitId,
    pub head_name: String,
    pub head: CommitId,
    /// The name of the repository's default branch.
    pub default_branch: String,
    pub clone_url: String,
    /// The repository of the head branch. `None` if that fork has been deleted.
    pub head_clone_url: Option<String>,
    pub labels: Vec<String>,
}

pub struct OpenPull {
    pub number: u64,
    pub title: String,
    pub head: CommitId,
}

/// The files that a pull request changes at one head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullPaths {
    pub number: u64,
    pub head: CommitId,
    pub paths: Vec<RepoPath>,
    /// Whether it changes more files than `paths` names.
    pub has_more_paths: bool,
}

#[derive(Clone, Debug)]
pub struct ThreadState {
    /// `None` if the thread cannot be resolved.
    pub handle: Option<ForgeHandle>,
    pub is_resolved: bool,
}

/// What a pull request's lists of comments do not say.
#[derive(Default)]
pub struct PullLinks {
    /// By the handle of each thread's first comment.
    pub threads: HashMap<ForgeHandle, ThreadState>,
    /// The issues that merging the pull request would close.
    pub issues: Vec<LinkedIssue>,
}

/// A commit's checks, and the findings that they attached to its code.
pub struct CheckReport {
    pub checks: Vec<Check>,
    pub annotations: Result<Vec<RawFinding>>,
}

/// A review that the maintainer began in the browser and has not submitted.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingReview {
    pub id: u64,
    pub handle: ForgeHandle,
    pub body: String,
    /// The commit that it was begun on, and would be submitted for.
    pub commit: Option<CommitId>,
    pub comment_count: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub body: String,
    pub is_closed: bool,
    /// `None` if the account was deleted.
    pub author: Option<String>,
    pub assignees: Vec<String>,
}

impl Issue {
    /// Those of `listed` that `login` opened. A server's own filter is not relied on for that.
    pub(super) fn opened_by(listed: Vec<impl Into<Self>>, login: &str) -> Vec<Self> {
        let is_theirs = |issue: &Self| {
            let author = issue.author.as_ref();
            author.is_some_and(|author| author.eq_ignore_ascii_case(login))
        };
        listed
            .into_iter()
            .map(Into::into)
            .filter(is_theirs)
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StatusState {
    Pending,
    Success,
    Failure,
    /// The work behind the status could not finish.
    Error,
}

/// A result that is shown beside a commit, and that a branch rule can require.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitStatus {
    pub name: &'static str,
    pub state: StatusState,
    pub description: String,
}

/// Where a pull request stands with the forge's own merge queue.
#[derive(Clone, Debug, PartialEq)]
pub enum MergeQueueState {
    /// Its base branch has no merge queue.
    NoQueue,
    /// It can be added with this handle.
    NotQueued(ForgeHandle),
    Queued,
}

/// The inputs of a manual run of the verify workflow.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VerifyInputs {
    /// The pull request's number.
    pub pull: String,
    /// A finding and its proof as JSON, or empty to verify only the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

/// Shows the inputs as the JSON that is sent.
impl std::fmt::Display for VerifyInputs {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::json!(self).fmt(formatter)
    }
}

/// A finished run of a workflow, which has started the job that Tribunal runs in.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkflowRun {
    /// The file that defined it.
    pub workflow: Option<String>,
    /// The pull request's commit that it was for. `None` for a manual run, which may be about any pull request.
    pub head: Option<CommitId>,
    pub branch: Option<String>,
}

/// What started the CI job that Tribunal runs in.
#[derive(Clone, Debug, PartialEq)]
pub enum CiEvent {
    /// Someone commented on a pull request.
    Commented {
        repo: Option<RepoName>,
        number: u64,
        by: String,
        comment_id: u64,
        body: String,
    },
    /// Someone put a label on a pull request whose head was `head`.
    Labelled {
        repo: Option<RepoName>,
        number: u64,
        by: String,
        label: String,
        head: CommitId,
        /// Tells one use of a label from the next.
        run_id: Option<u64>,
    },
    Other,
}
