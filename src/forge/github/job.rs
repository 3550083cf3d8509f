//! The GitHub Actions job that Tribunal runs in, as its environment describes it.

use crate::forge::types::WorkflowRun;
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

/// The run whose end started this job, if one did.
pub fn triggering_run() -> Result<Option<WorkflowRun>> {
    let payload = payload()?;
    let run = &payload["workflow_run"];
    if run.is_null() {
        return Ok(None);
    }
    let text = |field: &str| run[field].as_str().map(String::from);
    let head = match text("head_sha") {
        _ if run["event"] == "workflow_dispatch" => None,
        Some(head) => Some(CommitId::new(head)),
        None => {
            return Err(Error::input(
                "the event names no commit for its workflow run",
            ));
        }
    };
    Ok(Some(WorkflowRun {
        workflow: text("path"),
        head,
        branch: text("head_branch"),
    }))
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
    // The verify workflow passes a label on in the title of its run.
    let title = text("/workflow_run/display_title");
    if let Some((number, label)) = title
        .strip_prefix("Tribunal label ")
        .and_then(|rest| rest.split_once(' '))
        && text("/workflow_run/event") == "pull_request"
    {
        return Some(CiEvent::Labelled {
            repo,
            number: number.parse().ok()?,
            by: text("/workflow_run/actor/login"),
            label: label.into(),
            head: CommitId::new(text("/workflow_run/head_sha")),
            run_id: payload["workflow_run"]["id"].as_u64(),
        });
    }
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
            run_id: None,
        }),
        _ => None,
    }
}
