//! Issues and their comments. To GitHub, a comment on a whole pull request is an issue comment too.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::comments::{RestUser, created_comment, list_comments};
use crate::domain::conversation::Comment;
use crate::domain::issue::NewIssue;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::decode_created;
use crate::forge::http::{Client, query_string};
use crate::forge::types::{Issue, WriteResult};

#[derive(Deserialize)]
pub struct RestIssue {
    number: u64,
    html_url: String,
    state: String,
    body: Option<String>,
    user: Option<RestUser>,
    assignees: Option<Vec<RestUser>>,
}

impl From<RestIssue> for Issue {
    fn from(rest: RestIssue) -> Self {
        Self {
            number: rest.number,
            url: rest.html_url,
            body: rest.body.unwrap_or_default(),
            is_closed: rest.state == "closed",
            author: rest.user.map(|user| user.login),
            assignees: rest
                .assignees
                .into_iter()
                .flatten()
                .map(|user| user.login)
                .collect(),
        }
    }
}

pub fn issue(client: &Client, repo: &RepoName, number: u64) -> Result<Issue> {
    let issue: RestIssue = client.get(&format!("/repos/{repo}/issues/{number}"))?;
    Ok(issue.into())
}

/// The issues that `author` opened and that changed after the time `since`.
pub fn opened_by(
    client: &Client,
    repo: &RepoName,
    author: &str,
    since: &str,
) -> Result<Vec<Issue>> {
    let query = query_string(&[("state", "all"), ("creator", author), ("since", since)]);
    let issues: Vec<RestIssue> = client.list(&format!("/repos/{repo}/issues?{query}"))?;
    Ok(Issue::opened_by(issues, author))
}

pub fn create(client: &Client, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
    let route = format!("/repos/{repo}/issues");
    let unassigned = json!({ "title": issue.title, "body": issue.body });
    let reply = if issue.assignees.is_empty() {
        client.write(&Method::POST, &route, &unassigned)?
    } else {
        let mut assigned = unassigned.clone();
        assigned["assignees"] = json!(issue.assignees);
        match client.write(&Method::POST, &route, &assigned) {
            // An owner who cannot be assigned is still named in the body.
            Err(failure) if failure.has_status(StatusCode::UNPROCESSABLE_ENTITY) => {
                client.write(&Method::POST, &route, &unassigned)?
            }
            result => result?,
        }
    };
    decode_created::<RestIssue>(reply).map(Issue::from)
}

pub fn comments(client: &Client, repo: &RepoName, number: u64) -> Result<Vec<Comment>> {
    list_comments(client, &format!("/repos/{repo}/issues/{number}/comments"))
}

pub fn comment(client: &Client, repo: &RepoName, number: u64, body: &str) -> WriteResult<Comment> {
    let route = format!("/repos/{repo}/issues/{number}/comments");
    created_comment(client.write(&Method::POST, &route, &json!({ "body": body }))?)
}

pub fn edit_comment(client: &Client, repo: &RepoName, id: u64, body: &str) -> WriteResult<Comment> {
    let route = format!("/repos/{repo}/issues/comments/{id}");
    created_comment(client.write(&Method::PATCH, &route, &json!({ "body": body }))?)
}
