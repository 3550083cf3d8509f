//! Check runs, commit statuses and code scanning, and the findings that they carry.

use super::pulls::pull_route;
use std::cmp::Reverse;

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::anchor::Anchor;
use crate::domain::change::Pull;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::conversation::{Check, CheckState};
use crate::domain::ids::CommitId;
use crate::domain::risk::Risk;
use crate::domain::target::RepoName;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::forge::http::Client;
use crate::forge::http::{FailureCause, RequestResult};
use crate::forge::interface::CodeScanning;
use crate::forge::types::{CheckReport, CommitStatus, WriteResult};
use crate::runtime::concurrently;

const REQUESTS_AT_ONCE: usize = 4;
const CHECK_RUNS: &str = "check runs";
/// GitHub refuses more than 140 characters.
const DESCRIPTION_LIMIT: usize = 130;
/// Actions attaches a step's exit code and its own notices to this path. They are not about the code.
const ACTIONS_NOTICE_PATH: &str = ".github";

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    #[serde(default)]
    output: CheckRunOutput,
    app: Option<CheckRunApp>,
    #[serde(default)]
    check_suite: Value,
}

#[derive(Default, Deserialize)]
struct CheckRunOutput {
    title: Option<String>,
    annotations_count: Option<usize>,
}

#[derive(Deserialize)]
struct CheckRunApp {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct CheckAnnotation {
    path: String,
    start_line: Option<u32>,
    end_line: Option<u32>,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct RestStatus {
    context: String,
    state: String,
    description: Option<String>,
}

/// Reads a check run's conclusion or a status's state. GitHub may add words, and those are unknown.
pub fn check_state(word: &str) -> CheckState {
    match word.to_lowercase().as_str() {
        "success" => CheckState::Passing,
        "skipped" | "neutral" => CheckState::Skipped,
        "failure" | "error" | "timed_out" | "cancelled" | "action_required" | "startup_failure" => {
            CheckState::Failing
        }
        "pending" | "expected" | "queued" | "in_progress" | "waiting" | "requested" => {
            CheckState::Pending
        }
        _ => CheckState::Unknown,
    }
}

impl From<&CheckRun> for Check {
    fn from(run: &CheckRun) -> Self {
        let app = run.app.as_ref().and_then(|app| app.slug.as_deref());
        Self {
            name: run.name.clone(),
            state: check_state(run.conclusion.as_ref().unwrap_or(&run.status)),
            job: (app == Some("github-actions")).then_some(run.id),
            summary: run.output.title.clone().unwrap_or_default(),
        }
    }
}

impl From<RestStatus> for Check {
    fn from(status: RestStatus) -> Self {
        Self {
            name: status.context,
            state: check_state(&status.state),
            job: None,
            summary: status.description.unwrap_or_default(),
        }
    }
}

pub fn checks(client: &Client, pull: &Pull, head: &CommitId) -> Vec<Check> {
    with_statuses(client, pull, head, &check_runs(client, &pull.repo, head))
}

pub fn check_report(client: &Client, pull: &Pull, head: &CommitId) -> CheckReport {
    let runs = check_runs(client, &pull.repo, head);
    let annotations = match &runs {
        Ok(runs) => annotations(client, &pull.repo, head, runs),
        // The failure is reported once, as an unknown check.
        Err(_) => Ok(Vec::new()),
    };
    CheckReport {
        checks: with_statuses(client, pull, head, &runs),
        annotations,
    }
}

fn check_runs(client: &Client, repo: &RepoName, head: &CommitId) -> RequestResult<Vec<CheckRun>> {
    let route = format!("/repos/{repo}/commits/{head}/check-runs");
    let mut runs: Vec<CheckRun> = client.list_under(&route, "check_runs")?;
    let superseded = superseded_runs(client, repo, head, &runs);
    runs.retain(|run| !superseded.contains(&run.id));
    Ok(runs)
}

/// The ids of the jobs that a later run of the same workflow has repeated.
///
/// GitHub lists the newest job of a name only within one run. Two workflows may also have jobs of one name.
fn superseded_runs(
    client: &Client,
    repo: &RepoName,
    head: &CommitId,
    runs: &[CheckRun],
) -> Vec<u64> {
    let repeats = |earlier: &CheckRun, later: &CheckRun| {
        later.id > earlier.id
            && later.name == earlier.name
            && later.conclusion.as_deref() != Some("skipped")
    };
    if !runs
        .iter()
        .any(|earlier| runs.iter().any(|later| repeats(earlier, later)))
    {
        return Vec::new();
    }
    let route = format!("/repos/{repo}/actions/runs?head_sha={head}");
    let workflow_runs: Vec<Value> = client.list_under(&route, "workflow_runs").unwrap_or_else(|failure| {
        tracing::debug!(error = %failure.error, "every check run counts, since their workflows are unknown");
        Vec::new()
    });
    let workflow_of = |run: &CheckRun| {
        let suite = run.check_suite["id"].as_u64()?;
        let found = workflow_runs
            .iter()
            .find(|found| found["check_suite_id"] == suite)?;
        // A push and a pull request test different commits, under one head.
        Some((&found["workflow_id"], found["event"] == "push"))
    };
    let is_superseded = |earlier: &&CheckRun| {
        let workflow = workflow_of(earlier);
        workflow.is_some()
            && runs
                .iter()
                .any(|later| repeats(earlier, later) && workflow_of(later) == workflow)
    };
    runs.iter()
        .filter(is_superseded)
        .map(|run| run.id)
        .collect()
}

/// A fine-grained token cannot read check runs. GitHub still tells it whether they all pass.
fn summary_of_hidden_runs(client: &Client, pull: &Pull, head: &CommitId, refusal: &Error) -> Check {
    let facts: Value = client.get(&pull_route(pull, "")).unwrap_or_default();
    let all_pass = facts["head"]["sha"] == head.as_str()
        && matches!(
            facts["mergeable_state"].as_str(),
            Some("clean" | "has_hooks")
        );
    if all_pass {
        return Check {
            name: CHECK_RUNS.into(),
            state: CheckState::Passing,
            job: None,
            summary: "GitHub says that none fails or is pending; this token cannot list them"
                .into(),
        };
    }
    Check::unreadable(CHECK_RUNS, refusal)
}

/// The check runs and the commit's statuses as one list, the worst first.
fn with_statuses(
    client: &Client,
    pull: &Pull,
    head: &CommitId,
    runs: &RequestResult<Vec<CheckRun>>,
) -> Vec<Check> {
    let mut checks = match runs {
        Ok(runs) => runs.iter().map(Check::from).collect(),
        Err(failure) if failure.has_status(StatusCode::FORBIDDEN) => {
            vec![summary_of_hidden_runs(client, pull, head, &failure.error)]
        }
        Err(failure) => vec![Check::unreadable(CHECK_RUNS, &failure.error)],
    };
    let route = format!("/repos/{}/commits/{head}/status", pull.repo);
    match client.list_under::<RestStatus>(&route, "statuses") {
        Ok(statuses) => checks.extend(statuses.into_iter().map(Check::from)),
        Err(failure) => checks.push(Check::unreadable("statuses", &failure.error)),
    }
    checks.sort_by_key(|check| Reverse(check.state));
    checks
}

fn annotations(
    client: &Client,
    repo: &RepoName,
    head: &CommitId,
    runs: &[CheckRun],
) -> Result<Vec<RawFinding>> {
    let annotated: Vec<&CheckRun> = runs
        .iter()
        .filter(|run| run.output.annotations_count.unwrap_or(0) > 0)
        .collect();
    let lists = concurrently(REQUESTS_AT_ONCE, &annotated, |run| {
        let route = format!("/repos/{repo}/check-runs/{}/annotations", run.id);
        client.list::<CheckAnnotation>(&route)
    });
    let mut findings = Vec::new();
    for (run, list) in annotated.into_iter().zip(lists) {
        for annotation in list? {
            findings.extend(annotation_finding(annotation, &run.name, head));
        }
    }
    Ok(findings)
}

fn annotation_finding(
    annotation: CheckAnnotation,
    check_name: &str,
    head: &CommitId,
) -> Option<RawFinding> {
    if annotation.path == ACTIONS_NOTICE_PATH {
        return None;
    }
    let rule = annotation.title.filter(|title| !title.is_empty());
    let message = annotation.message.filter(|text| !text.trim().is_empty());
    Some(RawFinding {
        source: check_name.into(),
        anchor: Anchor::new(
            Some(annotation.path),
            annotation.start_line,
            annotation.end_line,
        ),
        severity: severity_or_default(annotation.annotation_level),
        title: message.or_else(|| rule.clone())?,
        rule,
        commit: Some(head.to_string()),
        ..RawFinding::default()
    })
}

fn severity_or_default(word: Option<String>) -> Severity {
    let severity = word.as_deref().and_then(Severity::from_word);
    severity.unwrap_or_default()
}

pub fn set_status(
    client: &Client,
    repo: &RepoName,
    head: &CommitId,
    status: &CommitStatus,
) -> WriteResult<()> {
    // GitHub refuses some characters outside ASCII here.
    let description = one_line(&status.description).replace(|c: char| !c.is_ascii(), "?");
    let request = json!({
        "context": status.name,
        "state": status.state,
        "description": clip(&description, DESCRIPTION_LIMIT),
    });
    let route = format!("/repos/{repo}/statuses/{head}");
    client.write(&Method::POST, &route, &request)?;
    Ok(())
}

impl CodeScanning for Client {
    fn alerts(&self, pull: &Pull) -> Result<Vec<RawFinding>> {
        let route = format!(
            "/repos/{}/code-scanning/alerts?ref=refs/pull/{}/merge&state=open",
            pull.repo, pull.number
        );
        match self.list::<Value>(&route) {
            Ok(alerts) => Ok(alerts.iter().filter_map(alert_finding).collect()),
            Err(failure) => match failure.cause {
                FailureCause::Status(
                    StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND,
                ) => Ok(Vec::new()),
                _ => Err(failure.into()),
            },
        }
    }
}

fn alert_finding(alert: &Value) -> Option<RawFinding> {
    let text = |pointer: &str| alert.pointer(pointer)?.as_str().map(String::from);
    let location = &alert["most_recent_instance"]["location"];
    let line = |field: &str| u32::try_from(location[field].as_u64()?).ok();
    let security_level = text("/rule/security_severity_level");
    Some(RawFinding {
        source: text("/tool/name").unwrap_or_else(|| "code scanning".into()),
        anchor: Anchor::new(
            text("/most_recent_instance/location/path"),
            line("start_line"),
            line("end_line"),
        ),
        risk: security_level.is_some().then_some(Risk::Security),
        severity: severity_or_default(security_level.or(text("/rule/severity"))),
        title: text("/rule/description").or(text("/rule/id"))?,
        body: text("/most_recent_instance/message/text").unwrap_or_default(),
        rule: text("/rule/id"),
        url: text("/html_url"),
        external_id: Some(format!("alert {}", alert["number"])),
        ..RawFinding::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_word_is_unknown_and_never_passing() {
        let cases = [
            ("SUCCESS", CheckState::Passing),
            ("neutral", CheckState::Skipped),
            ("timed_out", CheckState::Failing),
            ("queued", CheckState::Pending),
            ("stale", CheckState::Unknown),
        ];
        for (word, expected) in cases {
            assert_eq!(check_state(word), expected, "{word}");
        }
    }
}
