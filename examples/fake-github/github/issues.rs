//! The REST routes under `issues`.

use serde_json::Value;

use super::message::{BODY_LIMIT, Reply, Request};
use super::paging::page_of;
use super::shapes::{copy_fields, now};
use super::state::{State, belonging_to};

const TITLE_LIMIT: usize = 256;

pub fn answer(state: &mut State, request: &Request, route: &[&str]) -> Option<Reply> {
    let body = request.text("body");
    if body.chars().count() > BODY_LIMIT {
        return Some(Reply::refusal(
            "body is too long (maximum is 65536 characters)",
        ));
    }
    match (request.method.as_str(), route) {
        ("GET", []) => Some(page_of(state, request, matching_issues(state, request))),
        ("POST", []) => Some(create(state, request)),
        ("PATCH", ["comments", id]) => {
            let id: u64 = id.parse().ok()?;
            let (_, comment) = state
                .comments
                .iter_mut()
                .find(|(_, comment)| comment["id"] == id)?;
            comment["body"] = body.into();
            comment["updated_at"] = now().into();
            Some(Reply::json(200, comment))
        }
        ("GET" | "PATCH", [number]) => {
            let number: u64 = number.parse().ok()?;
            let issue = state
                .issues
                .iter_mut()
                .find(|issue| issue["number"] == number)?;
            copy_fields(issue, &request.body);
            Some(Reply::json(200, issue))
        }
        ("GET", [number, "comments"]) => {
            let comments = belonging_to(&state.comments, number.parse().ok()?);
            Some(page_of(state, request, comments.collect()))
        }
        ("POST", [number, "comments"]) => {
            let number = number.parse().ok()?;
            if number >= state.next_number() {
                return None;
            }
            let page = format!("issues/{number}");
            let comment = state.authored("issuecomment", request.login(), body, &page);
            state.comments.push((number, comment.clone()));
            Some(Reply::json(201, &comment))
        }
        _ => None,
    }
}

/// Newest first.
fn matching_issues(state: &State, request: &Request) -> Vec<Value> {
    let creator = request.parameter("creator");
    let wanted_state = request.parameter("state").unwrap_or("open");
    let is_wanted = |issue: &&Value| {
        creator.is_none_or(|creator| issue["user"]["login"] == creator)
            && (wanted_state == "all" || issue["state"] == wanted_state)
    };
    state
        .issues
        .iter()
        .rev()
        .filter(is_wanted)
        .cloned()
        .collect()
}

fn create(state: &mut State, request: &Request) -> Reply {
    if state.has_issues_off {
        return Reply::error(410, "Issues are disabled for this repo");
    }
    let title = request.text("title");
    if title.is_empty() || title.chars().count() > TITLE_LIMIT {
        return Reply::refusal("title is blank or too long");
    }
    let issue = state.issue(request.login(), &request.body);
    state.issues.push(issue.clone());
    Reply::json(201, &issue)
}
