//! Listing open pull requests, a page at a time.

use serde_json::{Value, json};
use std::collections::HashSet;
use std::ops::ControlFlow;

use super::checks::check_state;
use super::comments::DELETED_ACCOUNT;
use super::graphql;
use crate::domain::backlog::{BacklogRow, Mergeable, PREVIEW_LENGTH};
use crate::domain::change::pull_key;
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::{RepoName, Target};
use crate::domain::text::clip;
use crate::error::{Error, Result};
use crate::forge::http::Client;
use crate::forge::http::items_of;
use crate::forge::types::{OpenPull, PullPaths, Query};

const PAGE_SIZE: u64 = 50;
const LARGEST_PAGE_SIZE: u64 = 100;
const ROW_FRAGMENT: &str = include_str!("queries/row.fragment.graphql");

/// A string field. A null one is empty.
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count. A null one is zero.
fn size(value: &Value) -> usize {
    value.as_u64().unwrap_or_default() as usize
}

pub fn backlog(
    client: &Client,
    query: &Query,
    on_page: &mut dyn FnMut(Vec<BacklogRow>),
) -> Result<Vec<String>> {
    if !client.has_token() {
        let hint = format!(
            "{} `tribunal list --local` needs none.",
            client.settings.sign_in_hint
        );
        return Err(Error::input("listing pull requests needs a GitHub token").hint(hint));
    }
    let (document, variables, list_pointer) = match query {
        Query::Repository(repo) => (
            include_str!("queries/backlog.graphql"),
            json!({ "owner": repo.owner, "name": repo.name, "first": PAGE_SIZE }),
            "/repository/pullRequests",
        ),
        Query::Search(search) => (
            include_str!("queries/search.graphql"),
            json!({ "search": format!("is:pr is:open {search}"), "first": PAGE_SIZE }),
            "/search",
        ),
    };
    let document = format!("{document}{ROW_FRAGMENT}");
    let mut gaps = Vec::new();
    graphql::for_each_page(
        client,
        &document,
        variables,
        list_pointer,
        |reply, nodes| {
            if let Some(error) = reply.errors.first() {
                gaps.push(error.message.clone());
            }
            let is_whole_reply = reply.errors.is_empty();
            let rows = nodes
                .iter()
                .filter_map(|node| row(client.host(), node, is_whole_reply));
            on_page(rows.collect());
            ControlFlow::Continue(())
        },
    )?;
    gaps.dedup();
    Ok(gaps)
}

/// `None` for a node that GitHub left null.
fn row(host: &str, node: &Value, is_whole_reply: bool) -> Option<BacklogRow> {
    let repo = RepoName::parse(node["repository"]["nameWithOwner"].as_str()?)?;
    let number = node["number"].as_u64()?;
    let author = node["author"]["login"].as_str();
    let created_at = text(&node["createdAt"]).parse();
    Some(BacklogRow {
        key: pull_key(host, &repo, number),
        target: Target::Pull {
            host: Some(host.into()),
            repo: Some(repo),
            number,
        },
        title: text(&node["title"]).into(),
        preview: clip(text(&node["body"]), PREVIEW_LENGTH).into(),
        author: author.unwrap_or(DELETED_ACCOUNT).into(),
        url: node["url"].as_str().map(String::from),
        base_name: text(&node["baseRefName"]).into(),
        head: CommitId::new(node["headRefOid"].as_str()?),
        created_at: created_at.map_or(0, jiff::Timestamp::as_second),
        size: DiffSize {
            added: size(&node["additions"]),
            removed: size(&node["deletions"]),
        },
        files: size(&node["changedFiles"]),
        checks: overall_checks(node, is_whole_reply),
        mergeable: match node["mergeable"].as_str() {
            Some("MERGEABLE") => Mergeable::Clean,
            Some("CONFLICTING") => Mergeable::Conflicts,
            _ => Mergeable::Unknown,
        },
        is_draft: node["isDraft"] == true,
        is_mine: node["viewerDidAuthor"] == true,
        review_requested: node["viewerLatestReviewRequest"].is_object(),
        reviewed: reviewed_commit(&node["viewerLatestReview"]),
        undecided: None,
    })
}

fn overall_checks(node: &Value, is_whole_reply: bool) -> CheckState {
    match node.pointer("/commits/nodes/0/commit/statusCheckRollup") {
        // In a reply with errors, null can also mean that the token may not read the checks.
        Some(Value::Null) if is_whole_reply => CheckState::None,
        Some(rollup) => check_state(text(&rollup["state"])),
        None => CheckState::Unknown,
    }
}

fn reviewed_commit(review: &Value) -> Option<CommitId> {
    if review["state"] == "PENDING" {
        return None;
    }
    review["commit"]["oid"].as_str().map(CommitId::new)
}

pub fn open_pulls(client: &Client, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
    let open_pull = |node: &Value| {
        Some(OpenPull {
            number: node["number"].as_u64()?,
            title: text(&node["title"]).into(),
            head: CommitId::new(node["headRefOid"].as_str()?),
        })
    };
    let mut pulls = Vec::new();
    graphql::for_each_page(
        client,
        include_str!("queries/open-heads.graphql"),
        json!({ "owner": repo.owner, "name": repo.name, "base": base, "first": LARGEST_PAGE_SIZE }),
        "/repository/pullRequests",
        |_, nodes| {
            pulls.extend(nodes.iter().filter_map(open_pull));
            ControlFlow::Continue(())
        },
    )?;
    Ok(pulls)
}

/// The list starts with the pull requests that changed last, so those that were pushed to are soon found.
pub fn paths_of(
    client: &Client,
    repo: &RepoName,
    base: &str,
    pulls: &[&OpenPull],
) -> Result<Vec<PullPaths>> {
    let mut missing: HashSet<u64> = pulls.iter().map(|pull| pull.number).collect();
    let mut found = Vec::new();
    graphql::for_each_page(
        client,
        include_str!("queries/open-files.graphql"),
        json!({ "owner": repo.owner, "name": repo.name, "base": base, "first": PAGE_SIZE }),
        "/repository/pullRequests",
        |_, nodes| {
            found.extend(
                nodes
                    .iter()
                    .filter_map(pull_paths)
                    .filter(|pull| missing.remove(&pull.number)),
            );
            if missing.is_empty() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        },
    )?;
    Ok(found)
}

fn pull_paths(node: &Value) -> Option<PullPaths> {
    let files = &node["files"];
    let paths = items_of(&files["nodes"])
        .iter()
        .map(|file| RepoPath::from(text(&file["path"])));
    Some(PullPaths {
        number: node["number"].as_u64()?,
        head: CommitId::new(node["headRefOid"].as_str()?),
        paths: paths.collect(),
        has_more_paths: files["pageInfo"]["hasNextPage"] != false,
    })
}
