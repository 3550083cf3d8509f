//! The REST routes for checks, statuses, code scanning and Actions.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::message::{Reply, Request};
use super::paging::{page_of, wrapped_page_of};
use super::shapes::now;
use super::state::State;

const DESCRIPTION_LIMIT: usize = 140;
const STATES_WORST_FIRST: [&str; 4] = ["failure", "error", "pending", "success"];

pub fn answer(state: &mut State, request: &Request, route: &[&str]) -> Option<Reply> {
    Some(match (request.method.as_str(), route) {
        ("GET", ["commits", _, "check-runs"]) if request.has_fine_grained_token() => {
            Reply::error(403, "Resource not accessible by personal access token")
        }
        ("GET", ["actions", "runs"]) => workflow_runs(state, request),
        ("GET", ["commits", head, "check-runs"]) => check_runs(state, request, head),
        ("GET", ["check-runs", id, "annotations"]) => {
            let index = id.parse::<usize>().ok()?.checked_sub(1)?;
            let (_, _, _, annotations) = state.check_runs.get(index)?;
            page_of(state, request, annotations.clone())
        }
        ("GET", ["commits", head, "status"]) => combined_status(state, request, head),
        ("POST", ["statuses", head]) => create_status(state, request, head),
        ("GET", ["code-scanning", "alerts"]) => match &state.alerts {
            Some(alerts) => page_of(state, request, alerts.clone()),
            None => Reply::error(404, "no analysis found"),
        },
        ("GET", ["actions", "jobs", job, "logs"]) => {
            // Downloads are on another origin, which must not be sent the token.
            let other_origin = state.url.replace("127.0.0.1", "localhost");
            Reply::empty(302).with("location", &format!("{other_origin}/download/log/{job}"))
        }
        ("POST", ["actions", "workflows", workflow, "dispatches"]) => {
            let mut dispatch = request.body.clone();
            dispatch["workflow"] = json!(workflow);
            state.dispatches.push(dispatch);
            Reply::empty(204)
        }
        _ => return None,
    })
}

fn check_runs(state: &State, request: &Request, head: &str) -> Reply {
    let mut runs = Vec::new();
    for (index, (commit, ..)) in state.check_runs.iter().enumerate() {
        if commit == head {
            runs.push(state.check_run(index));
        }
    }
    wrapped_page_of(
        state,
        request,
        runs,
        |page, total| json!({ "total_count": total, "check_runs": page }),
    )
}

/// Only the fields that tell which workflow a check run belongs to.
fn workflow_runs(state: &State, request: &Request) -> Reply {
    let at_head = state
        .workflows
        .iter()
        .filter(|(index, _)| request.parameter("head_sha") == Some(&state.check_runs[**index].0));
    let runs = at_head.map(|(index, workflow)| json!({ "check_suite_id": index + 1, "workflow_id": workflow, "event": "pull_request" }));
    wrapped_page_of(
        state,
        request,
        runs.collect(),
        |page, total| json!({ "total_count": total, "workflow_runs": page }),
    )
}

/// The newest status of each context.
fn combined_status(state: &State, request: &Request, head: &str) -> Reply {
    let mut statuses = Vec::new();
    let mut contexts = HashSet::new();
    for (commit, status) in state.statuses.iter().rev() {
        if commit == head && contexts.insert(status["context"].to_string()) {
            statuses.push(status.clone());
        }
    }
    // With no status at all, GitHub's combined one is pending.
    let overall = STATES_WORST_FIRST
        .into_iter()
        .find(|word| statuses.iter().any(|status| status["state"] == *word))
        .unwrap_or("pending");
    wrapped_page_of(state, request, statuses, |page, total| {
        json!({
            "state": overall, "statuses": page, "total_count": total, "sha": head,
            "repository": state.repository(), "commit_url": state.url, "url": state.url,
        })
    })
}

fn create_status(state: &mut State, request: &Request, head: &str) -> Reply {
    if request.text("description").chars().count() > DESCRIPTION_LIMIT {
        return Reply::refusal("description is too long (maximum is 140 characters)");
    }
    let status: Value = json!({
        "id": state.next_id(), "node_id": "S_1", "url": state.url,
        "state": request.body["state"], "context": request.body["context"],
        "description": request.body["description"], "creator": state.user(request.login()),
        "avatar_url": null, "target_url": null, "created_at": now(), "updated_at": now(),
    });
    state.statuses.push((head.into(), status.clone()));
    Reply::json(201, &status)
}
