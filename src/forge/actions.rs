//! What the unattended review needs: statuses, permissions and workflow runs.

use http::Method;
use serde::Serialize;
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

impl Github {
    pub fn set_status(
        &self,
        repo: &RepoName,
        head: &CommitId,
        status: &CommitStatus,
    ) -> Result<(), Unsent> {
        self.write(
            &Method::POST,
            &format!("/repos/{repo}/statuses/{head}"),
            status,
        )
        .map(drop)
    }

    pub fn can_write(&self, repo: &RepoName, login: &str) -> Result<bool> {
        let login =
            percent_encoding::utf8_percent_encode(login, percent_encoding::NON_ALPHANUMERIC)
                .to_string()
                .replace("%2D", "-");
        match self.get::<Value>(&format!("/repos/{repo}/collaborators/{login}/permission")) {
            Ok(reply) => Ok(reply["permission"] == "admin" || reply["permission"] == "write"),
            Err(error) if error.kind == ErrorKind::Input => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn dispatch(&self, repo: &RepoName, workflow: &str, inputs: &Value) -> Result<()> {
        let request = json!({ "ref": self.default_branch(repo)?, "inputs": inputs });
        Ok(self
            .write(
                &Method::POST,
                &format!("/repos/{repo}/actions/workflows/{workflow}/dispatches"),
                &request,
            )
            .map(drop)?)
    }
}
