//! Open pull requests, a page at a time.

use serde_json::{Value, json};

use super::client::Github;
use crate::domain::backlog::{BacklogRow, Mergeable};
use crate::domain::change::pull_key;
use crate::domain::conversation::CheckState;
use crate::domain::diff::DiffSize;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::{RepoName, Target};
use crate::domain::text::clip;
use crate::error::Result;

const PAGE: u64 = 50;
const PREVIEW: usize = 600;

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    Repository(RepoName),
    Search(String),
}

/// Another open pull request, and what it touches.
pub struct OpenPull {
    pub number: u64,
    pub title: String,
    pub head: CommitId,
    pub paths: Vec<RepoPath>,
    /// Whether it has more files than `paths` names.
    pub has_more: bool,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Github {
    /// Hands over each page as it arrives. Returns what GitHub said of any rows that it left out.
    pub fn backlog(
        &self,
        query: &Query,
        mut each: impl FnMut(Vec<BacklogRow>),
    ) -> Result<Vec<String>> {
        let (document, variables, pointer) = match query {
            Query::Repository(RepoName { owner, name }) => (
                include_str!("queries/backlog.graphql"),
                json!({ "owner": owner, "name": name, "first": PAGE }),
                "/repository/pullRequests",
            ),
            Query::Search(search) => (
                include_str!("queries/search.graphql"),
                json!({ "search": format!("is:pr is:open {search}"), "first": PAGE }),
                "/search",
            ),
        };
        let mut gaps = Vec::new();
        self.pages(
            &format!("{document}{}", include_str!("queries/row.fragment.graphql")),
            variables,
            pointer,
            |answer, nodes| {
                gaps.extend(answer.errors.first().cloned());
                each(
                    nodes
                        .iter()
                        .filter_map(|node| self.row(node, answer.errors.is_empty()))
                        .collect(),
                );
                Ok(true)
            },
        )?;
        gaps.dedup();
        Ok(gaps)
    }

    fn row(&self, node: &Value, is_whole: bool) -> Option<BacklogRow> {
        let (repo, number) = (
            RepoName::parse(node["repository"]["nameWithOwner"].as_str()?)?,
            node["number"].as_u64()?,
        );
        let count = |field: &str| node[field].as_u64().unwrap_or_default() as usize;
        let review =
            Some(&node["viewerLatestReview"]).filter(|review| review["state"] != "PENDING");
        Some(BacklogRow {
            key: pull_key(&self.host, &repo, number),
            target: Target::Pull {
                host: Some(self.host.clone()),
                repo: Some(repo),
                number,
            },
            title: text(&node["title"]),
            preview: clip(node["body"].as_str().unwrap_or_default(), PREVIEW).into(),
            author: node["author"]["login"].as_str().unwrap_or("ghost").into(),
            url: node["url"].as_str().map(String::from),
            base_name: text(&node["baseRefName"]),
            head: CommitId::new(node["headRefOid"].as_str()?),
            created_at: text(&node["createdAt"])
                .parse()
                .map_or(0, jiff::Timestamp::as_second),
            size: DiffSize {
                added: count("additions"),
                removed: count("deletions"),
            },
            files: count("changedFiles"),
            checks: match node.pointer("/commits/nodes/0/commit/statusCheckRollup") {
                Some(Value::Null) if is_whole => CheckState::None,
                rollup => rollup
                    .and_then(|rollup| rollup["state"].as_str())
                    .map(CheckState::from_word)
                    .unwrap_or_default(),
            },
            mergeable: match node["mergeable"].as_str() {
                Some("MERGEABLE") => Mergeable::Clean,
                Some("CONFLICTING") => Mergeable::Conflicts,
                _ => Mergeable::Unknown,
            },
            is_draft: node["isDraft"] == true,
            is_mine: node["viewerDidAuthor"] == true,
            review_requested: node["viewerLatestReviewRequest"].is_object(),
            reviewed: review
                .and_then(|review| review["commit"]["oid"].as_str())
                .map(CommitId::new),
            undecided: None,
        })
    }

    pub fn open_changes(&self, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
        let variables =
            json!({ "owner": repo.owner, "name": repo.name, "base": base, "first": PAGE });
        let mut changes = Vec::new();
        self.pages(
            include_str!("queries/open-files.graphql"),
            variables,
            "/repository/pullRequests",
            |_, nodes| {
                changes.extend(nodes.iter().filter_map(|node| {
                    Some(OpenPull {
                        number: node["number"].as_u64()?,
                        title: text(&node["title"]),
                        head: CommitId::new(node["headRefOid"].as_str()?),
                        paths: node["files"]["nodes"]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .map(|file| text(&file["path"]))
                            .map(RepoPath::from)
                            .collect(),
                        has_more: node["files"]["pageInfo"]["hasNextPage"] != false,
                    })
                }));
                Ok(true)
            },
        )?;
        Ok(changes)
    }
}
