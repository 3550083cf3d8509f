//! Reading and merging one pull request.

use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shapes::{GiteaUser, login_of};
use crate::config::file::MergeMethod;
use crate::domain::change::{Pull, PullState};
use crate::domain::ids::CommitId;
use crate::domain::review::Commentable;
use crate::domain::target::RepoName;
use crate::error::{Error, ErrorContext, Result};
use crate::forge::http::Client;
use crate::forge::types::{PullFacts, WriteResult};
use crate::git::hunk_headers;

const MERGE_TRIES: usize = 15;
const MERGE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub struct GiteaPull {
    pub number: u64,
    pub title: String,
    #[serde(default)]
    pub body: String,
    pub user: Option<GiteaUser>,
    pub html_url: String,
    state: String,
    #[serde(default)]
    pub draft: bool,
    merged: bool,
    pub mergeable: bool,
    merge_base: Option<String>,
    pub created_at: Timestamp,
    pub base: GiteaBranch,
    pub head: GiteaBranch,
    labels: Option<Vec<GiteaLabel>>,
    pub requested_reviewers: Option<Vec<Option<GiteaUser>>>,
    /// A list of pull requests leaves these three out.
    pub additions: Option<usize>,
    pub deletions: Option<usize>,
    pub changed_files: Option<usize>,
}

#[derive(Deserialize)]
struct GiteaLabel {
    name: String,
}

#[derive(Deserialize)]
pub struct GiteaBranch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: CommitId,
    repo: Option<GiteaRepository>,
}

#[derive(Deserialize)]
pub struct GiteaRepository {
    full_name: String,
    clone_url: String,
    pub default_branch: String,
    private: bool,
}

/// The route of something under a pull request. `rest` is empty, or starts with a slash or a dot.
pub fn pull_route(pull: &Pull, rest: &str) -> String {
    format!("/repos/{}/pulls/{}{rest}", pull.repo, pull.number)
}

pub fn read_pull(client: &Client, repo: &RepoName, number: u64) -> Result<GiteaPull> {
    client
        .get(&format!("/repos/{repo}/pulls/{number}"))
        .context(format!("{repo}#{number}"))
}

pub fn facts(client: &Client, pull: GiteaPull) -> Result<PullFacts> {
    let state = match pull.state.as_str() {
        _ if pull.merged => PullState::Merged,
        "closed" => PullState::Closed,
        _ if pull.draft => PullState::Draft,
        _ => PullState::Open,
    };
    let no_repository =
        || Error::unfinished("Gitea did not say which repository this pull request is in");
    let repository = pull.base.repo.ok_or_else(no_repository)?;
    // Gitea gives the branch's tip of today, which has the whole change once that is merged.
    let base = match pull.merge_base {
        Some(merge_base) if pull.merged || pull.base.sha.as_str().is_empty() => {
            CommitId::new(merge_base)
        }
        _ => pull.base.sha,
    };
    // A head that was pushed for review only, or whose branch is gone, is named by its ref.
    let has_branch = !pull.head.name.starts_with("refs/");
    Ok(PullFacts {
        pull: Pull {
            host: client.host().into(),
            repo: RepoName::parse(&repository.full_name).ok_or_else(no_repository)?,
            number: pull.number,
            url: pull.html_url,
            state,
            is_public: !repository.private,
            created_at: pull.created_at.to_string(),
        },
        title: pull.title,
        description: pull.body,
        author: login_of(pull.user.as_ref()),
        base_name: pull.base.name,
        base,
        head_name: pull.head.name,
        head: pull.head.sha,
        default_branch: repository.default_branch,
        clone_url: repository.clone_url,
        head_clone_url: pull
            .head
            .repo
            .filter(|_| has_branch)
            .map(|fork| fork.clone_url),
        labels: pull
            .labels
            .into_iter()
            .flatten()
            .map(|label| label.name)
            .collect(),
    })
}

/// Gitea accepts a comment on any line, even of no file, but shows only those on its own diff beside the code.
pub fn commentable(client: &Client, pull: &Pull) -> Result<Commentable> {
    let mut commentable = Commentable::with_plain_comments();
    for (path, headers) in hunk_headers(&client.download(&pull_route(pull, ".diff"))?)? {
        commentable.add_patch(path, &headers);
    }
    Ok(commentable)
}

pub fn commit_authors(client: &Client, pull: &Pull) -> Result<Vec<String>> {
    let commits: Vec<Value> =
        client.list(&pull_route(pull, "/commits?verification=false&files=false"))?;
    let author_of = |commit: &Value| {
        let login = commit["author"]["login"].as_str();
        login
            .or(commit["commit"]["author"]["email"].as_str())
            .map(String::from)
    };
    Ok(commits.iter().filter_map(author_of).collect())
}

pub fn merge(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    method: MergeMethod,
) -> WriteResult<()> {
    let request = json!({ "Do": method.to_string(), "head_commit_id": head });
    let mut tries = 0;
    loop {
        tries += 1;
        match client.write(&Method::POST, &pull_route(pull, "/merge"), &request) {
            Ok(_) => return Ok(()),
            // After a push to either branch, Gitea refuses until it has looked for conflicts. Only its words say so.
            Err(failure)
                if failure.has_status(StatusCode::METHOD_NOT_ALLOWED)
                    && failure.error.message.contains("try again later")
                    && tries < MERGE_TRIES =>
            {
                std::thread::sleep(MERGE_PAUSE)
            }
            Err(failure) => return Err(failure.into()),
        }
    }
}
