//! Reading and merging one merge request.

use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::file::MergeMethod;
use crate::domain::change::{Pull, PullState};
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::RepoName;
use crate::error::{Error, ErrorContext, ErrorKind, Result};
use crate::forge::http::{Client, escape};
use crate::forge::types::{PullFacts, WriteError, WriteResult};

const MERGE_WAITS: usize = 15;
const MERGE_PAUSE: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub struct GitlabUser {
    pub id: u64,
    pub username: String,
}

#[derive(Deserialize)]
pub struct MergeRequest {
    pub iid: u64,
    pub title: String,
    description: Option<String>,
    state: String,
    #[serde(default)]
    draft: bool,
    author: Option<GitlabUser>,
    #[serde(default)]
    pub reviewers: Vec<GitlabUser>,
    web_url: String,
    created_at: Timestamp,
    target_branch: String,
    source_branch: String,
    pub target_project_id: u64,
    /// Null if that fork has been deleted.
    source_project_id: Option<u64>,
    /// Null until GitLab has prepared a new merge request.
    pub sha: Option<CommitId>,
    pub diff_refs: Option<DiffRefs>,
    #[serde(default)]
    labels: Vec<String>,
    #[serde(default)]
    pub has_conflicts: bool,
    #[serde(default)]
    detailed_merge_status: String,
}

/// The commits of a merge request's newest diff.
#[derive(Deserialize)]
pub struct DiffRefs {
    /// The merge base.
    pub base_sha: Option<CommitId>,
    /// The target branch's tip, when the diff was made.
    pub start_sha: Option<CommitId>,
    pub head_sha: Option<CommitId>,
}

#[derive(Deserialize)]
pub struct GitlabProject {
    path_with_namespace: String,
    http_url_to_repo: String,
    pub default_branch: String,
    visibility: Option<String>,
    #[serde(default)]
    merge_trains_enabled: Option<bool>,
    pub builds_access_level: Option<String>,
    pub allow_merge_on_skipped_pipeline: Option<bool>,
}

#[derive(Deserialize)]
pub struct GitlabFileDiff {
    pub old_path: RepoPath,
    pub new_path: RepoPath,
    /// Its hunks. Empty for a binary or very large file.
    pub diff: String,
}

impl MergeRequest {
    pub fn is_being_checked(&self) -> bool {
        matches!(
            &*self.detailed_merge_status,
            "checking" | "unchecked" | "preparing" | "approvals_syncing"
        )
    }
}

pub fn project_route(repo: &RepoName) -> String {
    format!("/projects/{}", escape(&repo.to_string()))
}

/// The route of something under a merge request. `rest` is empty, or starts with a slash.
pub fn request_route(pull: &Pull, rest: &str) -> String {
    format!(
        "{}/merge_requests/{}{rest}",
        project_route(&pull.repo),
        pull.number
    )
}

pub fn diffs(client: &Client, repo: &RepoName, number: u64) -> Result<Vec<GitlabFileDiff>> {
    Ok(client.list(&format!(
        "{}/merge_requests/{number}/diffs",
        project_route(repo)
    ))?)
}

pub fn pull(client: &Client, repo: &RepoName, number: u64) -> Result<PullFacts> {
    let route = project_route(repo);
    let request: MergeRequest = client
        .get(&format!("{route}/merge_requests/{number}"))
        .context(format!("{repo}!{number}"))?;
    let mut facts = facts(client, &request, &client.get(&route)?)?;
    if let Some(fork) = request
        .source_project_id
        .filter(|id| *id != request.target_project_id)
    {
        // A private fork is hidden, although its merge request is not.
        let fork = client
            .get::<Value>(&format!("/projects/{fork}"))
            .unwrap_or_default();
        facts.head_clone_url = fork["http_url_to_repo"].as_str().map(String::from);
    }
    Ok(facts)
}

/// The facts, less the URL of a fork.
pub fn facts(
    client: &Client,
    request: &MergeRequest,
    project: &GitlabProject,
) -> Result<PullFacts> {
    let not_prepared = || {
        let problem = format!("GitLab has not prepared merge request !{} yet", request.iid);
        Error::new(ErrorKind::Offline, problem).hint("Try again shortly.")
    };
    let base = request
        .diff_refs
        .as_ref()
        .and_then(|refs| refs.start_sha.clone());
    let repo = RepoName::parse(&project.path_with_namespace).ok_or_else(|| {
        Error::unfinished("GitLab did not say which project this merge request is in")
    })?;
    let is_from_fork = request.source_project_id != Some(request.target_project_id);
    Ok(PullFacts {
        pull: Pull {
            host: client.host().into(),
            repo,
            number: request.iid,
            url: request.web_url.clone(),
            state: match request.state.as_str() {
                "merged" => PullState::Merged,
                "closed" => PullState::Closed,
                _ if request.draft => PullState::Draft,
                _ => PullState::Open,
            },
            // Anyone with an account can read an internal project.
            is_public: project.visibility.as_deref() != Some("private"),
            created_at: request.created_at.to_string(),
        },
        title: request.title.clone(),
        description: request.description.clone().unwrap_or_default(),
        author: request
            .author
            .as_ref()
            .map_or("ghost", |author| &author.username)
            .into(),
        base_name: request.target_branch.clone(),
        base: base.ok_or_else(not_prepared)?,
        head_name: request.source_branch.clone(),
        head: request.sha.clone().ok_or_else(not_prepared)?,
        default_branch: project.default_branch.clone(),
        clone_url: project.http_url_to_repo.clone(),
        head_clone_url: (!is_from_fork).then(|| project.http_url_to_repo.clone()),
        labels: request.labels.clone(),
    })
}

/// The project's own settings choose between a merge commit and a fast-forward, so `method` only asks for a squash.
pub fn merge(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    method: MergeMethod,
) -> WriteResult<()> {
    wait_until_ready(client, pull).map_err(WriteError::Refused)?;
    let mut request = json!({ "sha": head });
    if matches!(method, MergeMethod::Squash) {
        request["squash"] = true.into();
    }
    match client.write(&Method::PUT, &request_route(pull, "/merge"), &request) {
        Ok(merged) if merged["state"] == "merged" => Ok(()),
        Ok(_) => Err(WriteError::Unknown(Error::unfinished(
            "GitLab has not merged it yet",
        ))),
        Err(failure) if failure.has_status(StatusCode::UNAUTHORIZED) => Err(WriteError::Refused(
            Error::unfinished("GitLab does not let you merge into this branch"),
        )),
        Err(failure) => Err(failure.into()),
    }
}

/// After a push to either branch, GitLab refuses to merge until it has checked the merge request again.
fn wait_until_ready(client: &Client, pull: &Pull) -> Result<()> {
    let project: GitlabProject = client.get(&project_route(&pull.repo))?;
    if project.merge_trains_enabled == Some(true) {
        return Err(Error::unfinished(
            "the project uses merge trains, which Tribunal cannot add to; merge it on GitLab",
        ));
    }
    for _ in 0..MERGE_WAITS {
        if !client
            .get::<MergeRequest>(&request_route(pull, ""))?
            .is_being_checked()
        {
            break;
        }
        std::thread::sleep(MERGE_PAUSE);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_whole_path_is_one_part_of_a_route() {
        let repo = RepoName::parse("group/team/my.app").unwrap();
        assert_eq!(project_route(&repo), "/projects/group%2Fteam%2Fmy%2Eapp");
    }
}
