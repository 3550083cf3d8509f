//! The GitHub Actions job that Tribunal runs in, as its environment describes it.

use std::io::Write;

use serde_json::Value;

use crate::config::variable;
use crate::domain::ids::CommitId;
use crate::domain::target::RepoName;
use crate::domain::text::decode;
use crate::error::{Error, ErrorContext, Result};
use crate::forge::types::CiEvent;

/// The login that workflows write under.
pub const ACCOUNT: &str = "github-actions[bot]";

pub fn is_running() -> bool {
    variable("GITHUB_ACTIONS").is_some()
}

/// The repository whose workflow this job belongs to.
pub fn repository() -> Option<RepoName> {
    RepoName::parse(&variable("GITHUB_REPOSITORY")?)
}

/// Adds Markdown to the job's summary page. Outside a job this does nothing.
pub fn append_to_summary(markdown: &str) -> Result<()> {
    let Some(path) = variable("GITHUB_STEP_SUMMARY") else {
        return Ok(());
    };
    let mut options = std::fs::File::options();
    let mut file = options
        .create(true)
        .append(true)
        .open(&path)
        .context(&path)?;
    file.write_all(markdown.as_bytes()).context(&path)
}

/// Breaks the runner's `##[command]` form. The caller must not start a line with `::`, which is its other form.
pub fn escape_for_log(text: &str) -> String {
    text.replace("##[", "## [")
}

/// The payload of the event that started this job. It is null outside a job.
fn payload() -> Result<Value> {
    let Some(path) = variable("GITHUB_EVENT_PATH") else {
        return Ok(Value::Null);
    };
    let bytes = std::fs::read(&path).context(&path)?;
    serde_json::from_str(&decode(&bytes)?)
        .map_err(|error| Error::input(format!("{path} is not an event: {error}")).caused_by(error))
}

/// If a pull request's own workflow run started this job, the commit that the run was for.
///
/// A manual run gives `None`: it uses the default branch's workflow, and may be about any pull request.
pub fn triggering_head() -> Result<Option<CommitId>> {
    let payload = payload()?;
    let run = &payload["workflow_run"];
    if run.is_null() || run["event"] == "workflow_dispatch" {
        return Ok(None);
    }
    match run["head_sha"].as_str() {
        Some(head) => Ok(Some(CommitId::new(head))),
        None => Err(Error::input(
            "the event names no commit for its workflow run",
        )),
    }
}

pub fn event() -> Result<CiEvent> {
    let payload = payload()?;
    if payload["action"].as_str().is_none_or(str::is_empty) {
        return Err(Error::input("there is no event to act on")
            .hint("This runs in a workflow, which sets GITHUB_EVENT_PATH."));
    }
    Ok(read_event(&payload).unwrap_or(CiEvent::Other))
}

fn read_event(payload: &Value) -> Option<CiEvent> {
    let text = |pointer: &str| {
        let value = payload.pointer(pointer).and_then(Value::as_str);
        value.unwrap_or_default().to_owned()
    };
    let repo = RepoName::parse(&text("/repository/full_name"));
    let issue = &payload["issue"];
    let number = issue["number"]
        .as_u64()
        .or(payload["pull_request"]["number"].as_u64())?;
    match payload["action"].as_str()? {
        "created" if issue["pull_request"].is_object() => Some(CiEvent::Commented {
            repo,
            number,
            by: text("/comment/user/login"),
            comment_id: payload["comment"]["id"].as_u64()?,
            body: text("/comment/body"),
        }),
        "labeled" => Some(CiEvent::Labelled {
            repo,
            number,
            by: text("/sender/login"),
            label: text("/label/name"),
            head: CommitId::new(text("/pull_request/head/sha")),
        }),
        _ => None,
    }
}
