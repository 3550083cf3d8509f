//! Gitea as a [`Forge`]. Most calls are passed to the module for their area of the API.

use std::path::Path;

use http::Method;
use serde_json::Value;

use super::pulls::{GiteaRepository, pull_route, read_pull};
use super::shapes::{GiteaApi, GiteaUser};
use super::{backlog, checks, issues, pulls, reviews};
use crate::config::file::{ForgeSettings, MergeMethod};
use crate::domain::backlog::BacklogRow;
use crate::domain::change::Pull;
use crate::domain::conversation::{Check, Comment};
use crate::domain::ids::CommitId;
use crate::domain::issue::NewIssue;
use crate::domain::review::{Commentable, NewReview};
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, escape};
use crate::forge::interface::Forge;
use crate::forge::server::{Server, ServerApi};
use crate::forge::types::{
    CommitStatus, Issue, OpenPull, PendingReview, PullFacts, PullLinks, PullPaths, Query,
    WriteResult,
};

pub struct Gitea {
    api: GiteaApi,
}

impl Gitea {
    pub fn connect(
        host: &str,
        server: &Server,
        settings: &ForgeSettings,
        cache: &Path,
    ) -> Result<Self> {
        let url = server.url.as_str().trim_end_matches('/');
        let api = ServerApi {
            product: "Gitea",
            path: "/api/v1",
            page_size_parameter: "limit",
            sign_in_hint: format!(
                "Set GITEA_TOKEN and GITEA_URL={url}, or sign in with `tea login add`."
            ),
        };
        let api = GiteaApi {
            client: server.client(host, api, cache)?,
            bots: settings.bots.clone(),
        };
        Ok(Self { api })
    }
}

impl Forge for Gitea {
    fn client(&self) -> &Client {
        &self.api.client
    }

    fn token_needs(&self) -> &'static str {
        "an access token with read:user, and with read:repository and read:issue to read; \
         write:repository and write:issue to post and to land"
    }

    fn viewer(&self) -> Result<&str> {
        self.client()
            .viewer(|| Ok(self.client().get::<GiteaUser>("/user")?.login))
    }

    fn default_branch(&self, repo: &RepoName) -> Result<String> {
        Ok(self
            .client()
            .get::<GiteaRepository>(&format!("/repos/{repo}"))?
            .default_branch)
    }

    fn is_protected(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        let found: Value = self
            .client()
            .get(&format!("/repos/{repo}/branches/{}", escape(branch)))?;
        Ok(found["protected"] == true && found["name"] == branch)
    }

    fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        let found: Value = self.client().get(&format!(
            "/repos/{repo}/collaborators/{}/permission",
            escape(login)
        ))?;
        Ok(matches!(
            found["permission"].as_str(),
            Some("owner" | "admin" | "write")
        ))
    }

    fn backlog(
        &self,
        query: &Query,
        on_page: &mut dyn FnMut(Vec<BacklogRow>),
    ) -> Result<Vec<String>> {
        let viewer = if self.has_token() { self.viewer()? } else { "" };
        backlog::backlog(&self.api, viewer, query, on_page)?;
        Ok(Vec::new())
    }

    fn open_pulls(&self, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
        backlog::open_pulls(self.client(), repo, base)
    }

    fn paths_of(
        &self,
        repo: &RepoName,
        _base: &str,
        pulls: &[&OpenPull],
    ) -> Result<Vec<PullPaths>> {
        backlog::paths_of(self.client(), repo, pulls)
    }

    fn issue(&self, repo: &RepoName, number: u64) -> Result<Issue> {
        issues::issue(self.client(), repo, number)
    }

    fn own_issues_since(&self, pull: &Pull) -> Result<Vec<Issue>> {
        issues::opened_by(self.client(), &pull.repo, self.viewer()?, &pull.created_at)
    }

    fn pull(&self, repo: &RepoName, number: u64) -> Result<PullFacts> {
        pulls::facts(self.client(), read_pull(self.client(), repo, number)?)
    }

    fn head_ref(&self, number: u64) -> String {
        format!("refs/pull/{number}/head")
    }

    fn commentable(&self, pull: &Pull) -> Result<Commentable> {
        pulls::commentable(self.client(), pull)
    }

    fn commit_authors(&self, pull: &Pull) -> Result<Vec<String>> {
        pulls::commit_authors(self.client(), pull)
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Comment>> {
        reviews::reviews(&self.api, pull)
    }

    fn inline_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        reviews::inline_comments(&self.api, pull)
    }

    fn pending_comments(&self, pull: &Pull, review: u64) -> Result<Vec<Comment>> {
        reviews::comments_of_review(&self.api, pull, review)
    }

    fn pull_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        issues::comments(&self.api, &pull.repo, pull.number)
    }

    fn issue_comments(&self, repo: &RepoName, issue: u64) -> Result<Vec<Comment>> {
        issues::comments(&self.api, repo, issue)
    }

    fn links(&self, pull: &Pull) -> Result<PullLinks> {
        let description = read_pull(self.client(), &pull.repo, pull.number)?.body;
        Ok(PullLinks {
            threads: reviews::thread_states(&self.api, pull)?,
            issues: issues::closed_by(self.client(), &pull.repo, &description)?,
        })
    }

    fn checks(&self, pull: &Pull, head: &CommitId) -> Vec<Check> {
        checks::checks(self.client(), &pull.repo, head)
    }

    fn create_review(&self, pull: &Pull, review: &NewReview) -> WriteResult<Comment> {
        reviews::create(&self.api, pull, review)
    }

    fn submit_with_pending(
        &self,
        pull: &Pull,
        review: &NewReview,
        _pending: &PendingReview,
    ) -> WriteResult<Comment> {
        reviews::create(&self.api, pull, review)
    }

    fn discard_pending(&self, pull: &Pull, pending: &PendingReview) -> WriteResult<()> {
        let route = pull_route(pull, &format!("/reviews/{}", pending.id));
        self.client().write(&Method::DELETE, &route, &Value::Null)?;
        Ok(())
    }

    fn replies_by_review(&self) -> bool {
        true
    }

    fn reply(&self, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
        reviews::reply(&self.api, pull, thread, body)
    }

    fn comment_on_pull(&self, pull: &Pull, body: &str) -> WriteResult<Comment> {
        self.comment_on_issue(&pull.repo, pull.number, body)
    }

    fn edit_pull_comment(&self, pull: &Pull, comment: u64, body: &str) -> WriteResult<Comment> {
        let route = format!("/repos/{}/issues/comments/{comment}", pull.repo);
        issues::write_comment(&self.api, &Method::PATCH, &route, body)
    }

    fn create_issue(&self, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
        issues::create(self.client(), repo, issue)
    }

    fn comment_on_issue(&self, repo: &RepoName, issue: u64, body: &str) -> WriteResult<Comment> {
        issues::write_comment(
            &self.api,
            &Method::POST,
            &format!("/repos/{repo}/issues/{issue}/comments"),
            body,
        )
    }

    fn set_status(&self, pull: &Pull, head: &CommitId, status: &CommitStatus) -> WriteResult<()> {
        checks::set_status(self.client(), &pull.repo, head, status)
    }

    fn merge(&self, pull: &Pull, head: &CommitId, method: MergeMethod) -> WriteResult<()> {
        pulls::merge(self.client(), pull, head, method)
    }
}
