//! Reading one pull request.

use serde::Deserialize;
use serde_json::{Value, json};
use std::ops::ControlFlow;

use super::comments::{RestUser, login_of};
use super::{graphql, repository};
use crate::domain::change::{Pull, PullState};
use crate::domain::conversation::{ForgeHandle, LinkedIssue};
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::review::Commentable;
use crate::domain::target::RepoName;
use crate::error::{Error, ErrorContext, Result};
use crate::forge::http::Client;
use crate::forge::http::{decode, items_of};
use crate::forge::types::{PullFacts, PullLinks, ThreadState};

const THREADS_PER_PAGE: u64 = 100;

#[derive(Deserialize)]
struct RestPull {
    title: String,
    body: Option<String>,
    user: Option<RestUser>,
    html_url: String,
    state: String,
    draft: Option<bool>,
    merged_at: Option<String>,
    created_at: String,
    base: RestBranch,
    head: RestBranch,
    #[serde(default)]
    labels: Vec<RestLabel>,
}

#[derive(Deserialize)]
struct RestLabel {
    name: String,
}

#[derive(Deserialize)]
struct RestBranch {
    #[serde(rename = "ref")]
    name: String,
    sha: CommitId,
    repo: Option<RestRepository>,
}

#[derive(Deserialize)]
struct RestRepository {
    full_name: String,
    clone_url: String,
    default_branch: Option<String>,
    private: Option<bool>,
}

#[derive(Deserialize)]
struct RestFile {
    filename: RepoPath,
    /// Absent for a binary or very large file.
    patch: Option<String>,
}

#[derive(Deserialize)]
struct RestCommit {
    author: Option<RestUser>,
    #[serde(default)]
    commit: Value,
}

impl RestPull {
    fn state(&self) -> PullState {
        if self.merged_at.is_some() {
            PullState::Merged
        } else if self.state == "closed" {
            PullState::Closed
        } else if self.draft == Some(true) {
            PullState::Draft
        } else {
            PullState::Open
        }
    }
}

/// The route of something under a pull request. `rest` starts with a slash.
pub fn pull_route(pull: &Pull, rest: &str) -> String {
    format!("/repos/{}/pulls/{}{rest}", pull.repo, pull.number)
}

pub fn pull(client: &Client, repo: &RepoName, number: u64) -> Result<PullFacts> {
    let rest: RestPull = client
        .get(&format!("/repos/{repo}/pulls/{number}"))
        .context(format!("{repo}#{number}"))?;
    let state = rest.state();
    let base_repository = rest.base.repo.ok_or_else(|| {
        Error::unfinished("GitHub did not say which repository this pull request is in")
    })?;
    // A renamed repository answers reads under its old name, but writes must use the new one.
    let repo = RepoName::parse(&base_repository.full_name).unwrap_or_else(|| repo.clone());
    let default_branch = match base_repository.default_branch {
        Some(name) => name,
        None => repository::default_branch(client, &repo)?,
    };
    Ok(PullFacts {
        pull: Pull {
            host: client.host().into(),
            repo,
            number,
            url: rest.html_url,
            state,
            is_public: base_repository.private != Some(true),
            created_at: rest.created_at,
        },
        title: rest.title,
        description: rest.body.unwrap_or_default(),
        author: login_of(rest.user),
        base_name: rest.base.name,
        base: rest.base.sha,
        head_name: rest.head.name,
        head: rest.head.sha,
        default_branch,
        clone_url: base_repository.clone_url,
        head_clone_url: rest.head.repo.map(|fork| fork.clone_url),
        labels: rest.labels.into_iter().map(|label| label.name).collect(),
    })
}

pub fn commentable(client: &Client, pull: &Pull) -> Result<Commentable> {
    let mut commentable = Commentable::default();
    for file in client.list::<RestFile>(&pull_route(pull, "/files"))? {
        if let Some(patch) = file.patch {
            commentable.add_patch(file.filename, &patch);
        }
    }
    Ok(commentable)
}

pub fn commit_authors(client: &Client, pull: &Pull) -> Result<Vec<String>> {
    let mut authors = Vec::new();
    for listed in client.list::<RestCommit>(&pull_route(pull, "/commits"))? {
        if let Some(account) = listed.author {
            authors.push(account.login);
        } else if let Some(email) = listed.commit["author"]["email"].as_str() {
            authors.push(email.into());
        }
    }
    Ok(authors)
}

pub fn links(client: &Client, pull: &Pull) -> Result<PullLinks> {
    let variables = json!({
        "owner": pull.repo.owner,
        "name": pull.repo.name,
        "number": pull.number,
        "first": THREADS_PER_PAGE,
    });
    let mut links = PullLinks::default();
    graphql::for_each_page(
        client,
        include_str!("queries/threads.graphql"),
        variables,
        "/repository/pullRequest/reviewThreads",
        |reply, nodes| {
            links.issues = linked_issues(&reply.data["repository"]["pullRequest"]);
            links.threads.extend(nodes.iter().filter_map(thread_state));
            ControlFlow::Continue(())
        },
    )?;
    Ok(links)
}

fn linked_issues(pull_node: &Value) -> Vec<LinkedIssue> {
    let mut issues = Vec::new();
    for node in items_of(&pull_node["closingIssuesReferences"]["nodes"]) {
        match decode(node.clone()) {
            Ok(issue) => issues.push(issue),
            // An issue that the token may not see is null.
            Err(error) => tracing::debug!(%error, "skipped a linked issue"),
        }
    }
    issues
}

/// The handle of a thread's first comment, and the thread's state.
fn thread_state(node: &Value) -> Option<(ForgeHandle, ThreadState)> {
    let first_comment = node["comments"]["nodes"][0]["id"].as_str()?;
    let state = ThreadState {
        handle: Some(ForgeHandle(node["id"].as_str()?.into())),
        is_resolved: node["isResolved"] == true,
    };
    Some((ForgeHandle(first_comment.into()), state))
}
