//! GitLab as a [`Forge`]. Most calls are passed to the module for their area of the API.

use crate::domain::marker::contains_marker;
use std::path::Path;

use http::Method;
use serde_json::Value;

use super::discussions::sorted_notes;
use super::merge_requests::{GitlabProject, GitlabUser, project_route, request_route};
use super::notes::GitlabApi;
use super::{backlog, discussions, issues, logins, merge_requests, pipelines, reviews};
use crate::config::file::{ForgeSettings, MergeMethod};
use crate::domain::backlog::BacklogRow;
use crate::domain::change::Pull;
use crate::domain::conversation::{Check, Comment, ForgeHandle};
use crate::domain::ids::CommitId;
use crate::domain::issue::NewIssue;
use crate::domain::review::{Commentable, NewReview};
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, escape, query_string};
use crate::forge::interface::{Forge, ThreadResolver};
use crate::forge::server::{Server, ServerApi};
use crate::forge::types::{
    CommitStatus, Issue, OpenPull, PendingReview, PullFacts, PullLinks, PullPaths, Query,
    WriteError, WriteResult,
};

/// The lowest role that may push.
const DEVELOPER_LEVEL: u64 = 30;

pub struct Gitlab {
    api: GitlabApi,
}

impl Gitlab {
    pub fn connect(
        host: &str,
        mut server: Server,
        settings: &ForgeSettings,
        cache: &Path,
    ) -> Result<Self> {
        if server.token.is_none() {
            server.token = logins::token_in_keyring(&server);
        }
        let url = server.url.as_str().trim_end_matches('/');
        let api = ServerApi {
            product: "GitLab",
            path: "/api/v4",
            page_size_parameter: "per_page",
            sign_in_hint: format!(
                "Set GITLAB_TOKEN and GITLAB_HOST={url}, or sign in with `glab auth login`."
            ),
        };
        let api = GitlabApi {
            client: server.client(host, api, cache)?,
            bots: settings.bots.clone(),
        };
        Ok(Self { api })
    }
}

impl Forge for Gitlab {
    fn client(&self) -> &Client {
        &self.api.client
    }

    fn token_needs(&self) -> &'static str {
        "a personal, group or project token with read_api and read_repository to read; api to post and to land"
    }

    fn viewer(&self) -> Result<&str> {
        self.client()
            .viewer(|| Ok(self.client().get::<GitlabUser>("/user")?.username))
    }

    fn default_branch(&self, repo: &RepoName) -> Result<String> {
        Ok(self
            .client()
            .get::<GitlabProject>(&project_route(repo))?
            .default_branch)
    }

    fn is_protected(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        let found: Value = self.client().get(&format!(
            "{}/repository/branches/{}",
            project_route(repo),
            escape(branch)
        ))?;
        Ok(found["protected"] == true)
    }

    fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        let route = format!(
            "{}/members/all?{}",
            project_route(repo),
            query_string(&[("query", login)])
        );
        let members: Vec<Value> = self.client().list(&route)?;
        Ok(members.iter().any(|member| {
            member["username"] == login && member["access_level"].as_u64() >= Some(DEVELOPER_LEVEL)
        }))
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
        merge_requests::pull(self.client(), repo, number)
    }

    fn head_ref(&self, number: u64) -> String {
        format!("refs/merge-requests/{number}/head")
    }

    fn reference(&self, number: u64) -> String {
        format!("!{number}")
    }

    fn commentable(&self, pull: &Pull) -> Result<Commentable> {
        let mut commentable = Commentable::default();
        for file in merge_requests::diffs(self.client(), &pull.repo, pull.number)? {
            commentable.add_patch(file.new_path, &file.diff);
        }
        Ok(commentable)
    }

    fn commit_authors(&self, pull: &Pull) -> Result<Vec<String>> {
        let commits: Vec<Value> = self.client().list(&request_route(pull, "/commits"))?;
        Ok(commits
            .iter()
            .filter_map(|commit| Some(commit["author_email"].as_str()?.into()))
            .collect())
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Comment>> {
        let mut reviews = discussions::submitted_reviews(&self.api, pull)?;
        if self.has_token() {
            reviews.extend(reviews::pending_review(
                self.client(),
                pull,
                self.viewer()?,
            )?);
        }
        Ok(reviews)
    }

    fn inline_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        Ok(sorted_notes(&self.api, pull)?.inline)
    }

    fn pending_comments(&self, pull: &Pull, _review: u64) -> Result<Vec<Comment>> {
        reviews::pending_comments(self.client(), pull, self.viewer()?)
    }

    fn pull_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        Ok(sorted_notes(&self.api, pull)?.general)
    }

    fn issue_comments(&self, repo: &RepoName, issue: u64) -> Result<Vec<Comment>> {
        issues::comments(&self.api, repo, issue)
    }

    fn links(&self, pull: &Pull) -> Result<PullLinks> {
        Ok(PullLinks {
            issues: issues::closed_by(self.client(), pull)?,
            ..discussions::thread_states(&self.api, pull)?
        })
    }

    fn checks(&self, pull: &Pull, head: &CommitId) -> Vec<Check> {
        pipelines::checks(self.client(), pull, head)
    }

    fn job_log(&self, repo: &RepoName, job: u64) -> Result<String> {
        let log = self
            .client()
            .download(&format!("{}/jobs/{job}/trace", project_route(repo)))?;
        Ok(String::from_utf8_lossy(&log).into())
    }

    fn create_review(&self, pull: &Pull, review: &NewReview) -> WriteResult<Comment> {
        reviews::create(
            &self.api,
            pull,
            review,
            self.viewer().map_err(WriteError::Refused)?,
        )
    }

    fn submit_with_pending(
        &self,
        pull: &Pull,
        review: &NewReview,
        _pending: &PendingReview,
    ) -> WriteResult<Comment> {
        self.create_review(pull, review)
    }

    fn discard_pending(&self, pull: &Pull, _pending: &PendingReview) -> WriteResult<()> {
        reviews::delete_drafts(self.client(), pull, contains_marker)
    }

    fn reply(&self, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
        discussions::reply(&self.api, pull, thread, body)
    }

    fn comment_on_pull(&self, pull: &Pull, body: &str) -> WriteResult<Comment> {
        self.api.write_note(
            &Method::POST,
            &request_route(pull, "/notes"),
            body,
            &pull.url,
        )
    }

    fn edit_pull_comment(&self, pull: &Pull, comment: u64, body: &str) -> WriteResult<Comment> {
        self.api.write_note(
            &Method::PUT,
            &request_route(pull, &format!("/notes/{comment}")),
            body,
            &pull.url,
        )
    }

    fn create_issue(&self, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
        issues::create(self.client(), repo, issue)
    }

    fn comment_on_issue(&self, repo: &RepoName, issue: u64, body: &str) -> WriteResult<Comment> {
        issues::comment(&self.api, repo, issue, body)
    }

    fn set_status(&self, pull: &Pull, head: &CommitId, status: &CommitStatus) -> WriteResult<()> {
        pipelines::set_status(self.client(), pull, head, status)
    }

    fn merge(&self, pull: &Pull, head: &CommitId, method: MergeMethod) -> WriteResult<()> {
        merge_requests::merge(self.client(), pull, head, method)
    }

    fn thread_resolver(&self) -> Option<&dyn ThreadResolver> {
        Some(self)
    }
}

impl ThreadResolver for Gitlab {
    fn resolve(&self, thread: &ForgeHandle) -> WriteResult<()> {
        discussions::resolve(&self.api, thread)
    }
}
