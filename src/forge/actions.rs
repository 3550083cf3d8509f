//! What the unattended review needs: statuses, permissions, artifacts and workflow runs.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Github, Unsent};
use crate::domain::ids::CommitId;
use crate::domain::target::RepoName;
use crate::error::{ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CommitStatus {
    pub context: &'static str,
    pub state: &'static str,
    pub description: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Artifact {
    pub id: u64,
    pub expired: bool,
    pub workflow_run: Option<ArtifactRun>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ArtifactRun {
    pub id: u64,
}

impl Github {
    pub fn set_status(&self, repo: &RepoName, head: &CommitId, status: &CommitStatus) -> Result<(), Unsent> {
        self.write(&Method::POST, &format!("/repos/{repo}/statuses/{head}"), status).map(drop)
    }

    pub fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        let login = percent_encoding::utf8_percent_encode(login, percent_encoding::NON_ALPHANUMERIC)
            .to_string()
            .replace("%2D", "-");
        match self.get::<Value>(&format!("/repos/{repo}/collaborators/{login}/permission")) {
            Ok(reply) => Ok(reply["permission"] == "admin" || reply["permission"] == "write"),
            Err(error) if error.kind == ErrorKind::Input => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Newest first.
    pub fn artifacts_named(&self, repo: &RepoName, name: &str) -> Result<Vec<Artifact>> {
        let mut artifacts: Vec<Artifact> =
            self.list(&format!("/repos/{repo}/actions/artifacts?name={name}"), Some("artifacts"))?;
        artifacts.retain(|artifact| !artifact.expired);
        artifacts.sort_by_key(|artifact| std::cmp::Reverse(artifact.id));
        Ok(artifacts)
    }

    /// The event that started a workflow run, and the path of its workflow.
    pub fn run_origin(&self, repo: &RepoName, run: u64) -> Result<(String, String)> {
        let run: Value = self.get(&format!("/repos/{repo}/actions/runs/{run}"))?;
        let text = |field: &str| run[field].as_str().unwrap_or_default().to_owned();
        Ok((text("event"), text("path")))
    }

    pub fn artifact_zip(&self, repo: &RepoName, artifact: u64) -> Result<Vec<u8>> {
        self.download(&format!("/repos/{repo}/actions/artifacts/{artifact}/zip"))
    }

    pub fn dispatch(&self, repo: &RepoName, workflow: &str, inputs: &Value) -> Result<()> {
        let request = json!({ "ref": self.default_branch(repo)?, "inputs": inputs });
        Ok(self
            .write(&Method::POST, &format!("/repos/{repo}/actions/workflows/{workflow}/dispatches"), &request)
            .map(drop)?)
    }
}
