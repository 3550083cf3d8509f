//! Issues and their notes.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::merge_requests::{GitlabUser, project_route, request_route};
use super::notes::{GitlabApi, Note, without_quick_actions};
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, LinkedIssue};
use crate::domain::issue::NewIssue;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, decode, decode_created, query_string};
use crate::forge::types::{Issue, WriteError, WriteResult};

#[derive(Deserialize)]
struct GitlabIssue {
    iid: u64,
    title: String,
    description: Option<String>,
    state: String,
    web_url: String,
    author: Option<GitlabUser>,
    assignees: Option<Vec<GitlabUser>>,
}

impl From<GitlabIssue> for Issue {
    fn from(issue: GitlabIssue) -> Self {
        Self {
            number: issue.iid,
            url: issue.web_url,
            body: issue.description.unwrap_or_default(),
            is_closed: issue.state == "closed",
            author: issue.author.map(|user| user.username),
            assignees: issue
                .assignees
                .into_iter()
                .flatten()
                .map(|user| user.username)
                .collect(),
        }
    }
}

fn issue_route(repo: &RepoName, number: u64, rest: &str) -> String {
    format!("{}/issues/{number}{rest}", project_route(repo))
}

pub fn issue(client: &Client, repo: &RepoName, number: u64) -> Result<Issue> {
    Ok(client
        .get::<GitlabIssue>(&issue_route(repo, number, ""))?
        .into())
}

/// The issues that `author` opened and that changed after the time `since`.
pub fn opened_by(
    client: &Client,
    repo: &RepoName,
    author: &str,
    since: &str,
) -> Result<Vec<Issue>> {
    let query = query_string(&[("author_username", author), ("updated_after", since)]);
    let issues: Vec<GitlabIssue> =
        client.list(&format!("{}/issues?{query}", project_route(repo)))?;
    Ok(Issue::opened_by(issues, author))
}

pub fn closed_by(client: &Client, pull: &Pull) -> Result<Vec<LinkedIssue>> {
    let listed: Vec<Value> = client.list(&request_route(pull, "/closes_issues"))?;
    // An issue in another tracker has only an id and a title.
    let issues = listed
        .into_iter()
        .filter_map(|issue| decode::<GitlabIssue>(issue).ok());
    let link = |issue: GitlabIssue| LinkedIssue {
        number: issue.iid,
        title: issue.title,
        body: issue.description.unwrap_or_default(),
        state: issue.state,
    };
    Ok(issues.map(link).collect())
}

pub fn create(client: &Client, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
    let mut request =
        json!({ "title": issue.title, "description": without_quick_actions(&issue.body) });
    if let Some(login) = issue.assignees.first() {
        // An owner who cannot be found is still named in the description.
        let users: Vec<GitlabUser> = client
            .get(&format!("/users?{}", query_string(&[("username", login)])))
            .unwrap_or_default();
        request["assignee_ids"] = users.iter().map(|user| user.id).collect();
    }
    let reply = client.write(
        &Method::POST,
        &format!("{}/issues", project_route(repo)),
        &request,
    )?;
    decode_created::<GitlabIssue>(reply).map(Issue::from)
}

pub fn comments(api: &GitlabApi, repo: &RepoName, number: u64) -> Result<Vec<Comment>> {
    let page = issue(&api.client, repo, number)?.url;
    let notes: Vec<Note> = api
        .client
        .list(&issue_route(repo, number, "/notes?sort=asc"))?;
    Ok(notes
        .iter()
        .filter(|note| !note.system)
        .map(|note| api.comment(note, &page))
        .collect())
}

pub fn comment(api: &GitlabApi, repo: &RepoName, number: u64, body: &str) -> WriteResult<Comment> {
    let page = issue(&api.client, repo, number)
        .map_err(WriteError::Refused)?
        .url;
    api.write_note(
        &Method::POST,
        &issue_route(repo, number, "/notes"),
        body,
        &page,
    )
}
