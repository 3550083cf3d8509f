//! The API of GitHub Actions: starting the verify workflow, and reading a job's log.

use http::Method;
use serde_json::json;

use super::client::Client;
use super::workflows::VERIFY_WORKFLOW;
use super::{job, repository};
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::forge::interface::HostedCi;
use crate::forge::types::{VerifyInputs, WriteError};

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

    fn job_log(&self, repo: &RepoName, job: u64) -> Result<String> {
        let bytes = self.download(&format!("/repos/{repo}/actions/jobs/{job}/logs"))?;
        let log = String::from_utf8_lossy(&bytes);
        let lines = log.trim_start_matches('\u{feff}').lines();
        Ok(lines.map(without_timestamp).collect::<Vec<_>>().join("\n"))
    }
}

fn without_timestamp(line: &str) -> &str {
    match line.split_once("Z ") {
        Some((time, text)) if time.len() == TIMESTAMP_LENGTH => text,
        _ => line,
    }
}
