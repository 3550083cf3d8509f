//! Listing open pull requests. Gitea's list has no sizes, checks or reviews, so each row takes requests of its own.

use serde_json::Value;

use super::pulls::{GiteaPull, facts, read_pull};
use super::shapes::GiteaApi;
use super::{checks, reviews};
use crate::domain::backlog::{BacklogRow, Mergeable};
use crate::domain::conversation::overall;
use crate::domain::diff::DiffSize;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, query_string};
use crate::forge::rows::{basic_row, read_paths, read_rows};
use crate::forge::types::{OpenPull, PullPaths, Query};

/// `viewer` is empty if nobody is signed in.
pub fn backlog(
    api: &GiteaApi,
    viewer: &str,
    query: &Query,
    on_page: &mut dyn FnMut(Vec<BacklogRow>),
) -> Result<()> {
    let route = match query {
        Query::Repository(repo) => format!("/repos/{repo}/pulls?state=open"),
        Query::Search(words) => format!(
            "/repos/issues/search?type=pulls&state=open&{}",
            query_string(&[("q", words)])
        ),
    };
    let place_of = |listed: &Value| {
        let name = listed
            .pointer("/base/repo/full_name")
            .or(listed.pointer("/repository/full_name"))?;
        Some((RepoName::parse(name.as_str()?)?, listed["number"].as_u64()?))
    };
    let places: Vec<_> = api
        .client
        .list(&route)?
        .iter()
        .filter_map(place_of)
        .collect();
    read_rows(
        &places,
        |(repo, number)| row(api, viewer, read_pull(&api.client, repo, *number)?),
        on_page,
    )
}

fn row(api: &GiteaApi, viewer: &str, pull: GiteaPull) -> Result<BacklogRow> {
    let size = DiffSize {
        added: pull.additions.unwrap_or(0),
        removed: pull.deletions.unwrap_or(0),
    };
    let files = pull.changed_files.unwrap_or(0);
    let mergeable = match (pull.mergeable, pull.draft) {
        (true, _) => Mergeable::Clean,
        // Gitea calls no draft mergeable.
        (false, true) => Mergeable::Unknown,
        (false, false) => Mergeable::Conflicts,
    };
    let mut requested = pull.requested_reviewers.iter().flatten().flatten();
    let was_requested = requested.any(|user| user.login.eq_ignore_ascii_case(viewer));

    let facts = facts(&api.client, pull)?;
    let mut reviews = if viewer.is_empty() {
        Vec::new()
    } else {
        reviews::reviews(api, &facts.pull)?
    };
    reviews.retain(|review| review.is_by(viewer) && !review.is_pending());
    Ok(BacklogRow {
        size,
        files,
        mergeable,
        checks: overall(&checks::checks(&api.client, &facts.pull.repo, &facts.head)),
        // Gitea goes on listing a reviewer who has answered.
        review_requested: was_requested && reviews.is_empty(),
        reviewed: reviews.pop().and_then(|review| review.commit),
        ..basic_row(&facts, viewer)
    })
}

pub fn open_pulls(client: &Client, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
    let pulls: Vec<GiteaPull> = client.list(&format!("/repos/{repo}/pulls?state=open"))?;
    let to_base = pulls.into_iter().filter(|pull| pull.base.name == base);
    Ok(to_base
        .map(|pull| OpenPull {
            number: pull.number,
            title: pull.title,
            head: pull.head.sha,
        })
        .collect())
}

pub fn paths_of(client: &Client, repo: &RepoName, pulls: &[&OpenPull]) -> Result<Vec<PullPaths>> {
    read_paths(pulls, |number| {
        let files: Vec<Value> = client.list(&format!("/repos/{repo}/pulls/{number}/files"))?;
        Ok(files
            .iter()
            .filter_map(|file| Some(file["filename"].as_str()?.into()))
            .collect())
    })
}
