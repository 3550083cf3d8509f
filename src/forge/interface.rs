//! The calls that every forge answers, and the optional ones that only some do. Every call blocks.

use super::http::Client;
use super::types::{
    CheckReport, CommitStatus, Issue, MergeQueueState, OpenPull, PendingReview, PullFacts,
    PullLinks, PullPaths, Query, VerifyInputs, WorkflowRun, WriteResult,
};
use crate::config::file::MergeMethod;
use crate::domain::backlog::BacklogRow;
use crate::domain::change::Pull;
use crate::domain::claim::RawFinding;
use crate::domain::conversation::{Check, Comment, ForgeHandle};
use crate::domain::ids::CommitId;
use crate::domain::issue::NewIssue;
use crate::domain::review::{Commentable, NewReview};
use crate::domain::target::RepoName;
use crate::error::{Error, Result};
use crate::git::Credential;

/// A connection to one forge, as one user.
///
/// A write is sent at most once. After [`WriteError::Unknown`](super::WriteError::Unknown), the caller looks for the
/// write before it tries again. Lists of comments are oldest first.
pub trait Forge: Send + Sync {
    /// The connection that the calls below use. Nothing outside `forge` needs it.
    fn client(&self) -> &Client;

    /// The product's name, for messages.
    fn name(&self) -> &'static str {
        self.client().settings.product
    }

    // Signing in.

    fn has_token(&self) -> bool {
        self.client().has_token()
    }

    /// A sentence on how to give Tribunal a token for this forge.
    fn sign_in_hint(&self) -> String {
        self.client().settings.sign_in_hint.clone()
    }

    /// The kinds of token that work, and the permissions that each command needs.
    fn token_needs(&self) -> &'static str;

    /// The login that writes are made under.
    fn viewer(&self) -> Result<&str>;

    /// The token for git, if `clone_url` is on this forge.
    fn credential(&self, clone_url: &str) -> Option<Credential<'_>> {
        self.client().credential(clone_url)
    }

    // Reading a repository.

    fn default_branch(&self, repo: &RepoName) -> Result<String>;

    /// Whether the repository has rules that limit what may be pushed to `branch`.
    fn is_protected(&self, repo: &RepoName, branch: &str) -> Result<bool>;

    fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool>;

    /// Passes each page of open pull requests to `on_page`. Returns the forge's reasons for any rows that it left out.
    fn backlog(
        &self,
        query: &Query,
        on_page: &mut dyn FnMut(Vec<BacklogRow>),
    ) -> Result<Vec<String>>;

    /// The open pull requests that target the branch `base`.
    fn open_pulls(&self, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>>;

    /// The files that each of `pulls` changes. They are open pull requests to `base`.
    fn paths_of(&self, repo: &RepoName, base: &str, pulls: &[&OpenPull]) -> Result<Vec<PullPaths>>;

    fn issue(&self, repo: &RepoName, number: u64) -> Result<Issue>;

    /// The viewer's issues, open or closed, that changed since `pull` was opened.
    fn own_issues_since(&self, pull: &Pull) -> Result<Vec<Issue>>;

    // Reading a pull request.

    fn pull(&self, repo: &RepoName, number: u64) -> Result<PullFacts>;

    /// The git ref from which a pull request's head can be fetched.
    fn head_ref(&self, number: u64) -> String;

    /// How text on this forge refers to a pull request.
    fn reference(&self, number: u64) -> String {
        format!("#{number}")
    }

    fn commentable(&self, pull: &Pull) -> Result<Commentable>;

    /// For each commit, the login that the forge credits, or else its author's email address.
    fn commit_authors(&self, pull: &Pull) -> Result<Vec<String>>;

    /// The submitted reviews, and the viewer's pending one.
    fn reviews(&self, pull: &Pull) -> Result<Vec<Comment>>;

    /// The comments on code, except those of a pending review.
    fn inline_comments(&self, pull: &Pull) -> Result<Vec<Comment>>;

    /// The comments of the viewer's pending review, which has the id `review`.
    fn pending_comments(&self, pull: &Pull, review: u64) -> Result<Vec<Comment>>;

    /// The comments on the pull request as a whole.
    fn pull_comments(&self, pull: &Pull) -> Result<Vec<Comment>>;

    fn issue_comments(&self, repo: &RepoName, issue: u64) -> Result<Vec<Comment>>;

    fn links(&self, pull: &Pull) -> Result<PullLinks>;

    /// The checks of `head`, the worst first. What cannot be read is an unknown check, never a missing one.
    fn checks(&self, pull: &Pull, head: &CommitId) -> Vec<Check>;

    /// As [`Forge::checks`], with the findings that the checks attached to the code.
    fn check_report(&self, pull: &Pull, head: &CommitId) -> CheckReport {
        CheckReport {
            checks: self.checks(pull, head),
            annotations: Ok(Vec::new()),
        }
    }

    /// The log of a check that names a job, without the time that the CI system puts before each line.
    fn job_log(&self, _repo: &RepoName, _job: u64) -> Result<String> {
        Err(Error::input(format!(
            "Tribunal cannot read the logs of {}",
            self.name()
        )))
    }

    // Writing.

    /// Some forges take a review in several steps. If that stops halfway, it leaves a pending review.
    fn create_review(&self, pull: &Pull, review: &NewReview) -> WriteResult<Comment>;

    /// Adds the comments of `review` to `pending`, and submits both as one review.
    fn submit_with_pending(
        &self,
        pull: &Pull,
        review: &NewReview,
        pending: &PendingReview,
    ) -> WriteResult<Comment>;

    fn discard_pending(&self, pull: &Pull, pending: &PendingReview) -> WriteResult<()>;

    /// Whether a reply is a review of its own, and so would publish the viewer's pending one.
    fn replies_by_review(&self) -> bool {
        false
    }

    /// Replies in the thread whose first comment has the id `thread`.
    fn reply(&self, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment>;

    fn comment_on_pull(&self, pull: &Pull, body: &str) -> WriteResult<Comment>;

    fn edit_pull_comment(&self, pull: &Pull, comment: u64, body: &str) -> WriteResult<Comment>;

    fn create_issue(&self, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue>;

    fn comment_on_issue(&self, repo: &RepoName, issue: u64, body: &str) -> WriteResult<Comment>;

    fn set_status(&self, pull: &Pull, head: &CommitId, status: &CommitStatus) -> WriteResult<()>;

    /// Merges only if the head is still `head`.
    fn merge(&self, pull: &Pull, head: &CommitId, method: MergeMethod) -> WriteResult<()>;

    // What only some forges have.

    fn ci(&self) -> Option<&dyn HostedCi> {
        None
    }

    fn thread_resolver(&self) -> Option<&dyn ThreadResolver> {
        None
    }

    fn merge_queue(&self) -> Option<&dyn MergeQueue> {
        None
    }

    fn code_scanning(&self) -> Option<&dyn CodeScanning> {
        None
    }
}

/// A CI system that is part of the forge and can run Tribunal's workflows.
pub trait HostedCi {
    /// The login that workflows write under.
    fn account(&self) -> &'static str;

    /// The most bytes that [`VerifyInputs::request`] may have.
    fn input_limit(&self) -> usize;

    /// Starts the default branch's verify workflow.
    fn start_verify(&self, repo: &RepoName, inputs: &VerifyInputs) -> Result<()>;

    /// Why a run cannot be believed, if a pull request may have chosen what it did.
    fn reason_to_distrust(&self, repo: &RepoName, run: &WorkflowRun) -> Result<Option<String>>;
}

/// Marks threads as resolved. Doing that twice is the same as doing it once.
pub trait ThreadResolver {
    fn resolve(&self, thread: &ForgeHandle) -> WriteResult<()>;
}

/// A queue in which the forge itself tests and merges pull requests.
pub trait MergeQueue {
    fn state(&self, pull: &Pull) -> Result<MergeQueueState>;

    /// Adds a pull request only if its head is still `head`.
    fn enqueue(&self, pull: &ForgeHandle, head: &CommitId) -> WriteResult<()>;
}

/// Findings that scanners have reported to the forge.
pub trait CodeScanning {
    /// The open alerts. There are none where scanning is off or the token may not read them.
    fn alerts(&self, pull: &Pull) -> Result<Vec<RawFinding>>;
}
