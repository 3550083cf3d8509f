//! Commit statuses, which are all the checks that Gitea has.

use std::cmp::Reverse;

use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::domain::conversation::{Check, CheckState};
use crate::domain::ids::CommitId;
use crate::domain::target::RepoName;
use crate::forge::http::Client;
use crate::forge::types::{CommitStatus, WriteResult};

#[derive(Deserialize)]
struct GiteaStatus {
    context: String,
    status: String,
    #[serde(default)]
    description: String,
}

/// The newest status of each name.
pub fn checks(client: &Client, repo: &RepoName, head: &CommitId) -> Vec<Check> {
    let statuses: Vec<GiteaStatus> =
        match client.list_under(&format!("/repos/{repo}/commits/{head}/status"), "statuses") {
            Ok(statuses) => statuses,
            Err(failure) => return vec![Check::unreadable("statuses", &failure.error)],
        };
    let check_of = |status: GiteaStatus| Check {
        state: match status.status.as_str() {
            "success" => CheckState::Passing,
            "skipped" => CheckState::Skipped,
            "pending" => CheckState::Pending,
            // Gitea's own rules for merging count a warning as a failure.
            "failure" | "error" | "warning" => CheckState::Failing,
            _ => CheckState::Unknown,
        },
        name: status.context,
        job: None,
        summary: status.description,
    };
    let mut checks: Vec<Check> = statuses.into_iter().map(check_of).collect();
    checks.sort_by_key(|check| Reverse(check.state));
    checks
}

pub fn set_status(
    client: &Client,
    repo: &RepoName,
    head: &CommitId,
    status: &CommitStatus,
) -> WriteResult<()> {
    let request =
        json!({ "context": status.name, "state": status.state, "description": status.description });
    client.write(
        &Method::POST,
        &format!("/repos/{repo}/statuses/{head}"),
        &request,
    )?;
    Ok(())
}
