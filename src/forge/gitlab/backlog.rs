//! Listing open merge requests. GitLab's list has no sizes or pipelines, so each row takes requests of its own.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::discussions::submitted_reviews;
use super::merge_requests::{GitlabProject, MergeRequest, diffs, facts, project_route};
use super::notes::GitlabApi;
use super::pipelines::check_state;
use crate::domain::backlog::{BacklogRow, Mergeable};
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, decode, query_string};
use crate::forge::rows::{basic_row, read_paths, read_rows};
use crate::forge::types::{OpenPull, PullPaths, Query};

/// `viewer` is empty if nobody is signed in.
pub fn backlog(
    api: &GitlabApi,
    viewer: &str,
    query: &Query,
    on_page: &mut dyn FnMut(Vec<BacklogRow>),
) -> Result<()> {
    let route = match query {
        Query::Repository(repo) => format!("{}/merge_requests?state=opened", project_route(repo)),
        // A search of everything is too slow on a large server.
        Query::Search(words) => {
            format!(
                "/merge_requests?state=opened&scope=all&{}",
                query_string(&[("reviewer_username", viewer), ("search", words)])
            )
        }
    };
    let mut listed: Vec<MergeRequest> = api.client.list(&route)?;
    listed.retain(|request| request.sha.is_some());
    let mut projects: HashMap<u64, GitlabProject> = HashMap::new();
    for id in listed
        .iter()
        .map(|request| request.target_project_id)
        .collect::<BTreeSet<_>>()
    {
        projects.insert(id, api.client.get(&format!("/projects/{id}"))?);
    }
    read_rows(
        &listed,
        |request| row(api, viewer, request, &projects[&request.target_project_id]),
        on_page,
    )
}

fn row(
    api: &GitlabApi,
    viewer: &str,
    listed: &MergeRequest,
    project: &GitlabProject,
) -> Result<BacklogRow> {
    let reply: Value = api.client.get(&format!(
        "/projects/{}/merge_requests/{}",
        listed.target_project_id, listed.iid
    ))?;
    let checks = match reply.get("head_pipeline") {
        Some(Value::Null) => CheckState::None,
        Some(pipeline) => check_state(pipeline["status"].as_str().unwrap_or_default()),
        None => CheckState::Unknown,
    };
    let request: MergeRequest = decode(reply)?;
    let facts = facts(&api.client, &request, project)?;

    let files = diffs(&api.client, &facts.pull.repo, request.iid)?;
    let lines_with = |sign: char| {
        files
            .iter()
            .flat_map(|file| file.diff.lines())
            .filter(|line| line.starts_with(sign))
            .count()
    };
    let mut reviews = if viewer.is_empty() {
        Vec::new()
    } else {
        submitted_reviews(api, &facts.pull)?
    };
    reviews.retain(|review| review.is_by(viewer));
    Ok(BacklogRow {
        size: DiffSize {
            added: lines_with('+'),
            removed: lines_with('-'),
        },
        files: files.len(),
        checks,
        mergeable: match request.has_conflicts {
            true => Mergeable::Conflicts,
            false if request.is_being_checked() => Mergeable::Unknown,
            false => Mergeable::Clean,
        },
        review_requested: reviews.is_empty()
            && request.reviewers.iter().any(|user| user.username == viewer),
        reviewed: reviews.pop().and_then(|review| review.commit),
        ..basic_row(&facts, viewer)
    })
}

pub fn open_pulls(client: &Client, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
    let query = query_string(&[("state", "opened"), ("target_branch", base)]);
    let listed: Vec<MergeRequest> =
        client.list(&format!("{}/merge_requests?{query}", project_route(repo)))?;
    let open_pull = |request: MergeRequest| {
        Some(OpenPull {
            number: request.iid,
            title: request.title,
            head: request.sha?,
        })
    };
    Ok(listed.into_iter().filter_map(open_pull).collect())
}

pub fn paths_of(client: &Client, repo: &RepoName, pulls: &[&OpenPull]) -> Result<Vec<PullPaths>> {
    read_paths(pulls, |number| {
        let files = diffs(client, repo, number)?;
        Ok(files.into_iter().map(|file| file.new_path).collect())
    })
}
