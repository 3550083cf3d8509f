//! Issues and their comments. To Gitea, a comment on a whole pull request is an issue's comment too.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::shapes::{GiteaApi, GiteaComment, GiteaUser};
use crate::domain::conversation::{Comment, LinkedIssue};
use crate::domain::issue::NewIssue;
use crate::domain::pattern::pattern;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, decode_created, query_string};
use crate::forge::types::{Issue, WriteResult};

const MOST_LINKED_ISSUES: usize = 10;

#[derive(Deserialize)]
struct GiteaIssue {
    number: u64,
    title: String,
    html_url: String,
    state: String,
    #[serde(default)]
    body: String,
    user: Option<GiteaUser>,
    assignees: Option<Vec<GiteaUser>>,
}

impl From<GiteaIssue> for Issue {
    fn from(issue: GiteaIssue) -> Self {
        Self {
            number: issue.number,
            url: issue.html_url,
            body: issue.body,
            is_closed: issue.state == "closed",
            author: issue.user.map(|user| user.login),
            assignees: issue
                .assignees
                .into_iter()
                .flatten()
                .map(|user| user.login)
                .collect(),
        }
    }
}

pub fn issue(client: &Client, repo: &RepoName, number: u64) -> Result<Issue> {
    Ok(client
        .get::<GiteaIssue>(&format!("/repos/{repo}/issues/{number}"))?
        .into())
}

/// The issues that `author` opened and that changed after the time `since`.
pub fn opened_by(
    client: &Client,
    repo: &RepoName,
    author: &str,
    since: &str,
) -> Result<Vec<Issue>> {
    let query = query_string(&[
        ("state", "all"),
        ("type", "issues"),
        ("created_by", author),
        ("since", since),
    ]);
    let issues: Vec<GiteaIssue> = client.list(&format!("/repos/{repo}/issues?{query}"))?;
    Ok(Issue::opened_by(issues, author))
}

/// The issues that a pull request's description says it closes, in Gitea's usual words.
pub fn closed_by(client: &Client, repo: &RepoName, description: &str) -> Result<Vec<LinkedIssue>> {
    let closing = pattern!(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d{1,9})\b");
    let mut linked = Vec::new();
    for found in closing.captures_iter(description).take(MOST_LINKED_ISSUES) {
        match client.get(&format!("/repos/{repo}/issues/{}", &found[1])) {
            Ok(GiteaIssue {
                number,
                title,
                body,
                state,
                ..
            }) => linked.push(LinkedIssue {
                number,
                title,
                body,
                state,
            }),
            Err(failure) if failure.has_status(StatusCode::NOT_FOUND) => {}
            Err(failure) => return Err(failure.into()),
        }
    }
    Ok(linked)
}

pub fn create(client: &Client, repo: &RepoName, issue: &NewIssue) -> WriteResult<Issue> {
    // Gitea refuses the whole issue for one owner who cannot be assigned. The body names that owner anyway.
    let assignable: Vec<GiteaUser> = match issue.assignees.as_slice() {
        [] => Vec::new(),
        _ => client
            .get(&format!("/repos/{repo}/assignees"))
            .unwrap_or_default(),
    };
    let is_assignable = |login: &&String| {
        assignable
            .iter()
            .any(|user| user.login.eq_ignore_ascii_case(login))
    };
    let assignees: Vec<&String> = issue.assignees.iter().filter(is_assignable).collect();
    let request = json!({ "title": issue.title, "body": issue.body, "assignees": assignees });
    let reply = client.write(&Method::POST, &format!("/repos/{repo}/issues"), &request)?;
    decode_created::<GiteaIssue>(reply).map(Issue::from)
}

pub fn comments(api: &GiteaApi, repo: &RepoName, number: u64) -> Result<Vec<Comment>> {
    let comments: Vec<GiteaComment> = api
        .client
        .list(&format!("/repos/{repo}/issues/{number}/comments"))?;
    Ok(comments
        .into_iter()
        .map(|comment| api.comment(comment))
        .collect())
}

/// Creates or edits the comment at `route`.
pub fn write_comment(
    api: &GiteaApi,
    method: &Method,
    route: &str,
    body: &str,
) -> WriteResult<Comment> {
    let reply = api.client.write(method, route, &json!({ "body": body }))?;
    Ok(api.comment(decode_created(reply)?))
}
