//! GitHub as a [`Forge`]. Each call is passed to the module for its area of the API.

use std::path::Path;

use super::comments::list_comments;
use super::pulls::pull_route;
use super::{
    actions, backlog, checks, hosts, issues, merging, pulls, repository, reviews, transport,
};
use crate::config::file::{ForgeSettings, MergeMethod};
use crate::domain::backlog::BacklogRow;
use crate::domain::change::Pull;
use crate::domain::conversation::{Check, Comment, ForgeHandle};
use crate::domain::ids::CommitId;
use crate::domain::issue::NewIssue;
use crate::domain::review::{Commentable, NewReview};
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, ClientSettings, Paging};
use crate::forge::interface::{CodeScanning, Forge, HostedCi, MergeQueue, ThreadResolver};
use crate::forge::types::{
    CheckReport, CommitStatus, Issue, OpenPull, PendingReview, PullFacts, PullLinks, PullPaths,
    Query, WriteResult,
};
use http::Method;
use serde_json::Value;
use std::time::Duration;

/// GitHub asks that writes be sent one at a time, a second apart.
const WRITE_GAP: Duration = Duration::from_secs(1);

pub struct Github {
    client: Client,
}

impl Github {
    pub fn connect(host: &str, settings: &ForgeSettings, cache: &Path) -> Result<Self> {
        let endpoints = hosts::endpoints(host)?;
        let settings = ClientSettings {
            product: "GitHub",
            host: host.into(),
            api_urls: vec![endpoints.rest.clone(), endpoints.graphql.clone()],
            token: hosts::token(host, settings),
            git_user: "x-access-token",
            sign_in_hint: hosts::sign_in_hint(host),
            paging: Paging::Linked,
            write_gap: WRITE_GAP,
            cache_folder: cache.join("github"),
        };
        Ok(Self {
            client: Client::new(settings, |settings| {
                transport::octocrab(&endpoints, settings.token.as_deref())
            })?,
        })
    }
}

impl Forge for Github {
    fn client(&self) -> &Client {
        &self.client
    }

    fn token_needs(&self) -> &'static str {
        "a classic token or gh's, with the scope repo; or a fine-grained one that can read Contents, Pull requests, Issues, \
         Commit statuses and Actions, write Pull requests and Issues to post, and write Contents to fix and to land"
    }

    fn viewer(&self) -> Result<&str> {
        self.client().viewer(|| repository::viewer(&self.client))
    }

    fn default_branch(&self, repo: &RepoName) -> Result<String> {
        repository::default_branch(&self.client, repo)
    }

    fn is_protected(&self, repo: &RepoName, branch: &str) -> Result<bool> {
        repository::is_protected(&self.client, repo, branch)
    }

    fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        repository::can_write(&self.client, repo, login)
    }

    fn backlog(
        &self,
        query: &Query,
        on_page: &mut dyn FnMut(Vec<BacklogRow>),
    ) -> Result<Vec<String>> {
        backlog::backlog(&self.client, query, on_page)
    }

    fn open_pulls(&self, repo: &RepoName, base: &str) -> Result<Vec<OpenPull>> {
        backlog::open_pulls(&self.client, repo, base)
    }

    fn paths_of(&self, repo: &RepoName, base: &str, pulls: &[&OpenPull]) -> Result<Vec<PullPaths>> {
        backlog::paths_of(&self.client, repo, base, pulls)
    }

    fn issue(&self, repo: &RepoName, number: u64) -> Result<Issue> {
        issues::issue(&self.client, repo, number)
    }

    fn own_issues_since(&self, pull: &Pull) -> Result<Vec<Issue>> {
        issues::opened_by(&self.client, &pull.repo, self.viewer()?, &pull.created_at)
    }

    fn pull(&self, repo: &RepoName, number: u64) -> Result<PullFacts> {
        pulls::pull(&self.client, repo, number)
    }

    fn head_ref(&self, number: u64) -> String {
        format!("refs/pull/{number}/head")
    }

    fn commentable(&self, pull: &Pull) -> Result<Commentable> {
        pulls::commentable(&self.client, pull)
    }

    fn commit_authors(&self, pull: &Pull) -> Result<Vec<String>> {
        pulls::commit_authors(&self.client, pull)
    }

    fn reviews(&self, pull: &Pull) -> Result<Vec<Comment>> {
        list_comments(&self.client, &pull_route(pull, "/reviews"))
    }

    fn inline_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        list_comments(&self.client, &pull_route(pull, "/comments"))
    }

    fn pending_comments(&self, pull: &Pull, review: u64) -> Result<Vec<Comment>> {
        let route = pull_route(pull, &format!("/reviews/{review}/comments"));
        list_comments(&self.client, &route)
    }

    fn pull_comments(&self, pull: &Pull) -> Result<Vec<Comment>> {
        issues::comments(&self.client, &pull.repo, pull.number)
    }

    fn issue_comments(&self, repo: &RepoName, issue: u64) -> Result<Vec<Comment>> {
        issues::comments(&self.client, repo, issue)
    }

    fn links(&self, pull: &Pull) -> Result<PullLinks> {
        pulls::links(&self.client, pull)
    }

    fn checks(&self, pull: &Pull, head: &CommitId) -> Vec<Check> {
        checks::checks(&self.client, pull, head)
    }

    fn check_report(&self, pull: &Pull, head: &CommitId) -> CheckReport {
        checks::check_report(&self.client, pull, head)
    }

    fn job_log(&self, repo: &RepoName, job: u64) -> Result<String> {
        actions::job_log(&self.client, repo, job)
    }

    fn create_review(&self, pull: &Pull, review: &NewReview) -> WriteResult<Comment> {
        reviews::create(&self.client, pull, review)
    }

    fn submit_with_pending(
        &self,
        pull: &Pull,
        review: &NewReview,
        pending: &PendingReview,
    ) -> WriteResult<Comment> {
        reviews::submit_with_pending(&self.client, pull, review, pending)
    }

    fn reply(&self, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
        reviews::reply(&self.client, pull, thread, body)
    }

    fn discard_pending(&self, pull: &Pull, pending: &PendingReview) -> WriteResult<()> {
        let route = pull_route(pull, &format!("/reviews/{}", pending.id));
        self.client.write(&Method::DELETE, &route, &Value::Null)?;
        Ok(())
    }

    fn comment_on_pull(&self, pull: &Pull, body: &str) -> WriteResult<Comment> {
        issues::comment(&self.client, &pull.repo, pull.number, body)
    }

    fn edit_pull_comment(&self, pull: &Pull, comment: u64, body: &str) -> WriteResult<Comment> {
        issues::edit_comment(&self.client, &pull.repo, comment, body)
    }

    fn create_issue(&self, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
        issues::create(&self.client, repo, issue)
    }

    fn comment_on_issue(&self, repo: &RepoName, issue: u64, body: &str) -> WriteResult<Comment> {
        issues::comment(&self.client, repo, issue, body)
    }

    fn set_status(&self, pull: &Pull, head: &CommitId, status: &CommitStatus) -> WriteResult<()> {
        checks::set_status(&self.client, &pull.repo, head, status)
    }

    fn merge(&self, pull: &Pull, head: &CommitId, method: MergeMethod) -> WriteResult<()> {
        merging::merge(&self.client, pull, head, method)
    }

    fn ci(&self) -> Option<&dyn HostedCi> {
        Some(&self.client)
    }

    fn thread_resolver(&self) -> Option<&dyn ThreadResolver> {
        Some(self)
    }

    fn merge_queue(&self) -> Option<&dyn MergeQueue> {
        Some(&self.client)
    }

    fn code_scanning(&self) -> Option<&dyn CodeScanning> {
        Some(&self.client)
    }
}

impl ThreadResolver for Github {
    fn resolve(&self, thread: &ForgeHandle) -> WriteResult<()> {
        reviews::resolve(&self.client, thread)
    }
}
