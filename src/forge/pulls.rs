//! Reading one pull request.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::json;

use super::client::{Github, decode};
use crate::config::variable;
use crate::domain::change::{Pull, PullState};
use crate::domain::conversation::{Comment, LinkedIssue, User};
use crate::domain::ids::CommitId;
use crate::domain::review::Commentable;
use crate::domain::target::RepoName;
use crate::error::{Error, ErrorContext, Result};

/// A pull request as GitHub has it now.
#[derive(Clone, Debug)]
pub struct PullFacts {
    pub pull: Pull,
    pub title: String,
    pub description: String,
    pub author: String,
    pub base_name: String,
    pub base: CommitId,
    pub head_name: String,
    pub head: CommitId,
    pub clone_url: String,
    /// Where the head branch lives, unless that fork has been deleted.
    pub head_clone_url: Option<String>,
    pub labels: Vec<String>,
}

#[derive(Deserialize)]
struct RestPull {
    title: String,
    body: Option<String>,
    user: Option<User>,
    html_url: String,
    state: String,
    draft: Option<bool>,
    merged_at: Option<String>,
    created_at: String,
    base: Branch,
    head: Branch,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    sha: CommitId,
    repo: Option<RestRepo>,
}

#[derive(Deserialize)]
struct RestRepo {
    full_name: String,
    clone_url: String,
    private: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct ThreadState {
    pub node_id: String,
    pub is_resolved: bool,
}

impl Pull {
    pub(super) fn route(&self, rest: &str) -> String {
        format!("/repos/{}/pulls/{}{rest}", self.repo, self.number)
    }
}

impl Github {
    /// The login that writes are made under.
    pub fn viewer(&self) -> Result<&str> {
        if let Some(viewer) = self.viewer.get() {
            return Ok(viewer);
        }
        let login = match self.get::<User>("/user") {
            // A workflow's token may not ask who it is.
            Err(error) if error.message.contains("403") && variable("GITHUB_ACTIONS").is_some() => {
                "github-actions[bot]".into()
            }
            user => user?.login,
        };
        Ok(self.viewer.get_or_init(|| login))
    }

    pub fn pull(&self, repo: &RepoName, number: u64) -> Result<PullFacts> {
        let rest: RestPull = self
            .get(&format!("/repos/{repo}/pulls/{number}"))
            .context(format!("{repo}#{number}"))?;
        let home = rest.base.repo.ok_or_else(|| {
            Error::unfinished("GitHub did not say which repository this pull request is in")
        })?;
        let state = match rest.state.as_str() {
            _ if rest.merged_at.is_some() => PullState::Merged,
            "closed" => PullState::Closed,
            _ if rest.draft == Some(true) => PullState::Draft,
            _ => PullState::Open,
        };
        Ok(PullFacts {
            pull: Pull {
                host: self.host.clone(),
                // A renamed repository answers reads under its old name, but writes must use the new one.
                repo: RepoName::parse(&home.full_name).unwrap_or_else(|| repo.clone()),
                number,
                url: rest.html_url,
                state,
                is_public: home.private != Some(true),
                created_at: rest.created_at,
            },
            title: rest.title,
            description: rest.body.unwrap_or_default(),
            author: rest.user.map_or_else(|| "ghost".into(), |user| user.login),
            base_name: rest.base.name,
            base: rest.base.sha,
            head_name: rest.head.name,
            head: rest.head.sha,
            clone_url: home.clone_url,
            head_clone_url: rest.head.repo.map(|repo| repo.clone_url),
            labels: rest.labels.into_iter().map(|label| label.name).collect(),
        })
    }

    pub fn default_branch(&self, repo: &RepoName) -> Result<String> {
        #[derive(Deserialize)]
        struct Repository {
            default_branch: String,
        }
        Ok(self
            .get::<Repository>(&format!("/repos/{repo}"))?
            .default_branch)
    }

    pub fn commentable(&self, pull: &Pull) -> Result<Commentable> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            patch: Option<String>,
        }
        let mut commentable = Commentable::default();
        for file in self.list::<File>(&pull.route("/files"), None)? {
            commentable.add_patch(&file.filename, &file.patch.unwrap_or_default());
        }
        Ok(commentable)
    }

    pub fn reviews(&self, pull: &Pull) -> Result<Vec<Comment>> {
        self.list(&pull.route("/reviews"), None)
    }

    pub fn inline_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        self.list(&pull.route("/comments"), None)
    }

    /// One review's inline comments, which is the only way to read a pending review's.
    pub fn comments_of_review(&self, pull: &Pull, review: u64) -> Result<Vec<Comment>> {
        self.list(&pull.route(&format!("/reviews/{review}/comments")), None)
    }

    pub fn issue_comments(&self, repo: &RepoName, number: u64) -> Result<Vec<Comment>> {
        self.list(&format!("/repos/{repo}/issues/{number}/comments"), None)
    }

    /// For each of the pull request's commits, the account that GitHub credits, or failing that its author's address.
    pub fn commit_authors(&self, pull: &Pull) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Commit {
            author: Option<User>,
            #[serde(default)]
            commit: serde_json::Value,
        }
        Ok(self
            .list::<Commit>(&pull.route("/commits"), None)?
            .into_iter()
            .filter_map(|Commit { author, commit }| {
                author
                    .map(|author| author.login)
                    .or_else(|| commit["author"]["email"].as_str().map(String::from))
            })
            .collect())
    }

    /// Each thread's state by the node id of its first comment, and the issues that the pull request closes.
    pub fn threads_and_issues(
        &self,
        pull: &Pull,
    ) -> Result<(HashMap<String, ThreadState>, Vec<LinkedIssue>)> {
        let variables = json!({ "owner": pull.repo.owner, "name": pull.repo.name, "number": pull.number, "first": 100 });
        let (mut threads, mut issues) = (HashMap::new(), Vec::new());
        self.pages(
            include_str!("queries/threads.graphql"),
            variables,
            "/repository/pullRequest/reviewThreads",
            |answer, nodes| {
                let linked =
                    answer.data["repository"]["pullRequest"]["closingIssuesReferences"]["nodes"]
                        .as_array();
                issues = linked
                    .into_iter()
                    .flatten()
                    .filter_map(|issue| decode(issue.clone()).ok())
                    .collect();
                threads.extend(nodes.iter().filter_map(|node| {
                    let state = ThreadState {
                        node_id: node["id"].as_str()?.into(),
                        is_resolved: node["isResolved"] == true,
                    };
                    Some((
                        node["comments"]["nodes"][0]["id"].as_str()?.to_owned(),
                        state,
                    ))
                }));
                Ok(true)
            },
        )?;
        Ok((threads, issues))
    }
}
