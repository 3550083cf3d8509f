//! A merge request's pipeline and its jobs, as checks.

use std::cmp::Reverse;

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::merge_requests::{GitlabProject, project_route, request_route};
use crate::domain::change::Pull;
use crate::domain::conversation::{Check, CheckState};
use crate::domain::ids::CommitId;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::forge::http::{Client, decode, items_of, query_string};
use crate::forge::types::{CommitStatus, StatusState, WriteError, WriteResult};

const PIPELINE: &str = "pipeline";
/// GitLab refuses more than 255 characters.
const DESCRIPTION_LIMIT: usize = 250;

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    /// A fork's pipeline runs in the fork.
    project_id: u64,
    sha: CommitId,
    #[serde(rename = "ref")]
    git_ref: String,
    status: String,
}

#[derive(Deserialize)]
struct PipelineJob {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
}

pub fn check_state(status: &str) -> CheckState {
    match status {
        "success" => CheckState::Passing,
        "skipped" => CheckState::Skipped,
        "failed" | "canceled" | "canceling" => CheckState::Failing,
        "created"
        | "waiting_for_resource"
        | "waiting_for_callback"
        | "preparing"
        | "pending"
        | "running"
        | "scheduled"
        | "manual" => CheckState::Pending,
        _ => CheckState::Unknown,
    }
}

pub fn checks(client: &Client, pull: &Pull, head: &CommitId) -> Vec<Check> {
    let mut checks = read_checks(client, pull, head)
        .unwrap_or_else(|error| vec![Check::unreadable(PIPELINE, &error)]);
    checks.sort_by_key(|check| Reverse(check.state));
    checks
}

fn read_checks(client: &Client, pull: &Pull, head: &CommitId) -> Result<Vec<Check>> {
    let request: Value = client.get(&request_route(pull, ""))?;
    // The field is null if there is no pipeline, and absent if pipelines are off or hidden.
    let Some(pipeline) = request.get("head_pipeline") else {
        let project: GitlabProject = client.get(&project_route(&pull.repo))?;
        if project.builds_access_level.as_deref() == Some("disabled") {
            return Ok(Vec::new());
        }
        return Err(Error::unfinished(
            "the token may not read this project's pipelines",
        ));
    };
    let Some(pipeline) = decode::<Option<Pipeline>>(pipeline.clone())? else {
        return Ok(Vec::new());
    };
    let whole = |state, summary: &str| Check {
        name: PIPELINE.into(),
        state,
        job: None,
        summary: summary.into(),
    };
    if !is_for(client, &pipeline, head)? {
        return Ok(vec![whole(
            CheckState::Pending,
            "the newest pipeline is for another commit",
        )]);
    }

    if pipeline.status == "skipped" {
        let project: GitlabProject = client.get(&project_route(&pull.repo))?;
        let is_allowed = project.allow_merge_on_skipped_pipeline == Some(true);
        return Ok(vec![whole(
            if is_allowed {
                CheckState::Skipped
            } else {
                CheckState::Unknown
            },
            "it was skipped",
        )]);
    }

    // The pipeline's own state also covers its child pipelines and the statuses of other CI systems.
    let mut checks = vec![whole(check_state(&pipeline.status), &pipeline.status)];
    let route = format!(
        "/projects/{}/pipelines/{}/jobs",
        pipeline.project_id, pipeline.id
    );
    let jobs: Vec<PipelineJob> = client.list(&route).unwrap_or_else(|failure| {
        tracing::debug!(error = %failure.error, "only the pipeline's own state is known");
        Vec::new()
    });
    for job in jobs {
        let is_excused = job.allow_failure && job.status != "success";
        checks.push(Check {
            state: if is_excused {
                CheckState::Skipped
            } else {
                check_state(&job.status)
            },
            job: (request["target_project_id"] == pipeline.project_id).then_some(job.id),
            summary: if is_excused {
                format!("{}, and allowed to fail", job.status)
            } else {
                job.status
            },
            name: job.name,
        });
    }
    Ok(checks)
}

/// Whether the pipeline ran on `head`, or on its merge with the target branch.
fn is_for(client: &Client, pipeline: &Pipeline, head: &CommitId) -> Result<bool> {
    if pipeline.sha == *head {
        return Ok(true);
    }
    let commit: Value = client.get(&format!(
        "/projects/{}/repository/commits/{}",
        pipeline.project_id, pipeline.sha
    ))?;
    Ok(items_of(&commit["parent_ids"])
        .get(1)
        .is_some_and(|parent| parent == head.as_str()))
}

/// A status blocks a merge only as a part of the merge request's own pipeline. Returns the route that puts it there.
fn status_route(client: &Client, pull: &Pull, head: &CommitId) -> Result<String> {
    let request: Value = client.get(&request_route(pull, ""))?;
    if let Some(pipeline) = decode::<Option<Pipeline>>(request["head_pipeline"].clone())?
        && is_for(client, &pipeline, head)?
    {
        let Pipeline {
            id,
            project_id,
            sha,
            git_ref,
            ..
        } = pipeline;
        return Ok(format!(
            "/projects/{project_id}/statuses/{sha}?pipeline_id={id}&{}",
            query_string(&[("ref", &git_ref)])
        ));
    }
    let branch = query_string(&[("ref", request["source_branch"].as_str().unwrap_or_default())]);
    Ok(format!(
        "/projects/{}/statuses/{head}?{branch}",
        request["source_project_id"]
    ))
}

pub fn set_status(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    status: &CommitStatus,
) -> WriteResult<()> {
    let state = match status.state {
        StatusState::Pending => "pending",
        StatusState::Success => "success",
        StatusState::Failure | StatusState::Error => "failed",
    };
    let description = one_line(&status.description);
    let request = json!({ "name": status.name, "state": state, "description": clip(&description, DESCRIPTION_LIMIT) });
    match client.write(
        &Method::POST,
        &status_route(client, pull, head).map_err(WriteError::Refused)?,
        &request,
    ) {
        // GitLab refuses to make a pending status pending again, and only its words say so.
        Err(failure)
            if status.state == StatusState::Pending
                && failure.error.message.contains("Cannot transition") =>
        {
            Ok(())
        }
        result => Ok(result.map(drop)?),
    }
}
