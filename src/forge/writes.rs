//! Writes, each sent once. Whoever calls these looks for the result before trying again.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Github, Unsent, decode};
use crate::config::file::MergeMethod;
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, User};
use crate::domain::ids::CommitId;
use crate::domain::issue::NewIssue;
use crate::domain::review::InlineComment;
use crate::domain::target::RepoName;
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewReview {
    pub commit_id: CommitId,
    pub event: &'static str,
    pub body: String,
    pub comments: Vec<InlineComment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub html_url: String,
    pub state: String,
    pub body: Option<String>,
    pub user: Option<User>,
}

/// A write that succeeded with an unreadable reply has still landed, so it is looked for like any doubtful one.
fn created<T: serde::de::DeserializeOwned>(reply: Value) -> Result<T, Unsent> {
    decode(reply).map_err(Unsent::Unknown)
}

impl Github {
    pub fn create_review(&self, pull: &Pull, review: &NewReview) -> Result<Comment, Unsent> {
        created(self.write(&Method::POST, &pull.route("/reviews"), review)?)
    }

    pub fn add_to_pending_review(
        &self,
        review_node: &str,
        comment: &InlineComment,
    ) -> Result<(), Unsent> {
        let mut input = json!({ "pullRequestReviewId": review_node, "path": comment.path, "body": comment.body, "line": comment.line, "side": comment.side });
        if let Some(start) = comment.start_line {
            (input["startLine"], input["startSide"]) = (start.into(), comment.side.into());
        }
        self.mutate(
            include_str!("queries/add-thread.graphql"),
            &input,
            "/addPullRequestReviewThread/thread",
        )
        .map(drop)
    }

    pub fn submit_pending_review(
        &self,
        pull: &Pull,
        pending: u64,
        review: &NewReview,
    ) -> Result<Comment, Unsent> {
        let submission = json!({ "event": review.event, "body": review.body });
        created(self.write(
            &Method::POST,
            &pull.route(&format!("/reviews/{pending}/events")),
            &submission,
        )?)
    }

    pub fn reply(&self, pull: &Pull, thread: u64, body: &str) -> Result<Comment, Unsent> {
        created(self.write(
            &Method::POST,
            &pull.route(&format!("/comments/{thread}/replies")),
            &json!({ "body": body }),
        )?)
    }

    pub fn resolve(&self, thread_node: &str) -> Result<(), Unsent> {
        self.mutate(
            include_str!("queries/resolve.graphql"),
            &json!({ "threadId": thread_node }),
            "/resolveReviewThread/thread",
        )
        .map(drop)
    }

    pub fn create_issue(&self, repo: &RepoName, issue: &NewIssue) -> Result<Issue, Unsent> {
        let route = format!("/repos/{repo}/issues");
        match self.write(&Method::POST, &route, issue) {
            // An owner who cannot be assigned is still named in the body.
            Err(Unsent::Refused(status, _)) if status == 422 && !issue.assignees.is_empty() => self
                .create_issue(
                    repo,
                    &NewIssue {
                        assignees: Vec::new(),
                        ..issue.clone()
                    },
                ),
            reply => created(reply?),
        }
    }

    /// The viewer's issues, open or closed, that changed since `since`.
    pub fn own_issues(&self, repo: &RepoName, since: &str) -> Result<Vec<Issue>> {
        let viewer = self.viewer()?;
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("state", "all"), ("creator", viewer), ("since", since)])
            .finish();
        let mut issues: Vec<Issue> = self.list(&format!("/repos/{repo}/issues?{query}"), None)?;
        issues.retain(|issue| {
            issue
                .user
                .as_ref()
                .is_some_and(|user| user.login.eq_ignore_ascii_case(viewer))
        });
        Ok(issues)
    }

    pub fn issue(&self, repo: &RepoName, number: u64) -> Result<Issue> {
        self.get(&format!("/repos/{repo}/issues/{number}"))
    }

    pub fn comment(&self, repo: &RepoName, number: u64, body: &str) -> Result<Comment, Unsent> {
        created(self.write(
            &Method::POST,
            &format!("/repos/{repo}/issues/{number}/comments"),
            &json!({ "body": body }),
        )?)
    }

    pub fn edit_comment(&self, repo: &RepoName, id: u64, body: &str) -> Result<Comment, Unsent> {
        created(self.write(
            &Method::PATCH,
            &format!("/repos/{repo}/issues/comments/{id}"),
            &json!({ "body": body }),
        )?)
    }

    /// Merges only if the head is still `head`.
    pub fn merge(&self, pull: &Pull, head: &CommitId, method: MergeMethod) -> Result<(), Unsent> {
        self.write(
            &Method::PUT,
            &pull.route("/merge"),
            &json!({ "sha": head, "merge_method": method.to_string() }),
        )
        .map(drop)
    }

    /// Where the base branch has GitHub's merge queue: the pull request's node id, and whether it is in the queue.
    pub fn merge_queue(&self, pull: &Pull) -> Result<Option<(String, bool)>> {
        let variables =
            json!({ "owner": pull.repo.owner, "name": pull.repo.name, "number": pull.number });
        let answer = self.query(
            &mut include_str!("queries/merge-queue.graphql").into(),
            &variables,
        )?;
        let node = &answer.data["repository"]["pullRequest"];
        let id: String = decode(node["id"].clone())?;
        Ok((node["isMergeQueueEnabled"] == true).then(|| (id, node["isInMergeQueue"] == true)))
    }

    pub fn enqueue(&self, pull_node: &str, head: &CommitId) -> Result<(), Unsent> {
        let input = json!({ "pullRequestId": pull_node, "expectedHeadOid": head });
        self.mutate(
            include_str!("queries/enqueue.graphql"),
            &input,
            "/enqueuePullRequest/mergeQueueEntry",
        )
        .map(drop)
    }
}
