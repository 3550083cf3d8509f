//! The API of GitHub Actions: starting the verify workflow, judging its runs, and reading a job's log.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::workflows::{VERIFY_WORKFLOW, workflow_path};
use super::{job, repository};
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::http::{Client, query_string};
use crate::forge::interface::HostedCi;
use crate::forge::types::{VerifyInputs, WorkflowRun, WriteError};

/// A little under GitHub's limit on the inputs of a manual run.
const INPUT_LIMIT: usize = 60_000;
const TIMESTAMP_LENGTH: usize = "2024-01-01T00:00:00.0000000".len();

impl HostedCi for Client {
    fn account(&self) -> &'static str {
        job::ACCOUNT
    }

    fn input_limit(&self) -> usize {
        INPUT_LIMIT
    }

    fn start_verify(&self, repo: &RepoName, inputs: &VerifyInputs) -> Result<()> {
        let route = format!("/repos/{repo}/actions/workflows/{VERIFY_WORKFLOW}/dispatches");
        let request = json!({ "ref": repository::default_branch(self, repo)?, "inputs": inputs });
        self.write(&Method::POST, &route, &request)
            .map_err(WriteError::from)?;
        Ok(())
    }

    fn reason_to_distrust(&self, repo: &RepoName, run: &WorkflowRun) -> Result<Option<String>> {
        let path = workflow_path(VERIFY_WORKFLOW);
        // Another file can give its workflow the same name.
        if run.workflow.as_ref().is_some_and(|own| *own != path) {
            return Ok(Some(format!("it was not made by {path}")));
        }
        let default_branch = repository::default_branch(self, repo)?;
        let Some(head) = &run.head else {
            let is_elsewhere = run
                .branch
                .as_ref()
                .is_some_and(|branch| *branch != default_branch);
            return Ok(
                is_elsewhere.then(|| format!("its workflow is not that of {default_branch}"))
            );
        };
        // A head without the file has run its base's copy, or nothing.
        let own_copy = blob_at(self, repo, &path, head.as_str())?;
        let is_edited =
            own_copy.is_some() && own_copy != blob_at(self, repo, &path, &default_branch)?;
        Ok(is_edited
            .then(|| format!("the pull request's {path} differs from that of {default_branch}")))
    }
}

/// The id of a file's content, if `revision` has that file.
fn blob_at(client: &Client, repo: &RepoName, path: &str, revision: &str) -> Result<Option<String>> {
    match client.get::<Value>(&format!(
        "/repos/{repo}/contents/{path}?{}",
        query_string(&[("ref", revision)])
    )) {
        Ok(file) => Ok(Some(file["sha"].to_string())),
        Err(failure) if failure.has_status(StatusCode::NOT_FOUND) => Ok(None),
        Err(failure) => Err(failure.into()),
    }
}

pub fn job_log(client: &Client, repo: &RepoName, job: u64) -> Result<String> {
    let bytes = client.download(&format!("/repos/{repo}/actions/jobs/{job}/logs"))?;
    let log = String::from_utf8_lossy(&bytes);
    let lines = log.trim_start_matches('\u{feff}').lines();
    Ok(lines.map(without_timestamp).collect::<Vec<_>>().join("\n"))
}

fn without_timestamp(line: &str) -> &str {
    match line.split_once("Z ") {
        Some((time, text)) if time.len() == TIMESTAMP_LENGTH => text,
        _ => line,
    }
}
