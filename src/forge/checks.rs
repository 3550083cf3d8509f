//! Checks and statuses, their logs, and the findings that they carry.

use serde::Deserialize;

use super::client::Github;
use crate::domain::anchor::Anchor;
use crate::domain::change::Pull;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::conversation::{Check, CheckState};
use crate::domain::ids::CommitId;
use crate::domain::risk::Risk;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::runtime::concurrently;

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    #[serde(default)]
    output: Output,
    app: Option<App>,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    annotations_count: Option<usize>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: Option<u32>,
    end_line: Option<u32>,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
}

impl Github {
    /// The checks of `head`. What cannot be read is an unknown check, never a missing one.
    pub fn checks(&self, repo: &RepoName, head: &CommitId) -> Vec<Check> {
        self.checks_of(repo, head, self.check_runs(repo, head).as_deref())
    }

    /// The checks, and the annotations that they left on the code.
    pub fn checks_and_annotations(
        &self,
        repo: &RepoName,
        head: &CommitId,
    ) -> (Vec<Check>, Result<Vec<RawFinding>>) {
        let runs = self.check_runs(repo, head);
        let annotated: Vec<&CheckRun> = runs
            .iter()
            .flatten()
            .filter(|run| run.output.annotations_count > Some(0))
            .collect();
        let raw_findings = concurrently(4, &annotated, |run| self.annotations(repo, run, head))
            .into_iter()
            .collect::<Result<Vec<_>>>();
        (
            self.checks_of(repo, head, runs.as_deref()),
            raw_findings.map(|raw_findings| raw_findings.concat()),
        )
    }

    fn check_runs(&self, repo: &RepoName, head: &CommitId) -> Result<Vec<CheckRun>> {
        self.list(
            &format!("/repos/{repo}/commits/{head}/check-runs"),
            Some("check_runs"),
        )
    }

    fn checks_of(
        &self,
        repo: &RepoName,
        head: &CommitId,
        runs: Result<&[CheckRun], &crate::error::Error>,
    ) -> Vec<Check> {
        let unreadable = |name: &str, error: &dyn ToString| {
            vec![Check {
                name: name.into(),
                state: CheckState::Unknown,
                job: None,
                summary: error.to_string(),
            }]
        };
        let of_run = |run: &CheckRun| Check {
            name: run.name.clone(),
            state: CheckState::from_word(run.conclusion.as_ref().unwrap_or(&run.status)),
            job: run
                .app
                .as_ref()
                .is_some_and(|app| app.slug.as_deref() == Some("github-actions"))
                .then_some(run.id),
            summary: run.output.title.clone().unwrap_or_default(),
        };
        let of_status = |status: Status| Check {
            name: status.context,
            state: CheckState::from_word(&status.state),
            job: None,
            summary: status.description.unwrap_or_default(),
        };
        let statuses = self.list::<Status>(
            &format!("/repos/{repo}/commits/{head}/status"),
            Some("statuses"),
        );
        let mut checks = runs.map_or_else(
            |error| unreadable("check runs", error),
            |runs| runs.iter().map(of_run).collect(),
        );
        checks.extend(statuses.map_or_else(
            |error| unreadable("statuses", &error),
            |all| all.into_iter().map(of_status).collect(),
        ));
        checks.sort_by_key(|check| std::cmp::Reverse(check.state));
        checks
    }

    fn annotations(
        &self,
        repo: &RepoName,
        run: &CheckRun,
        head: &CommitId,
    ) -> Result<Vec<RawFinding>> {
        let annotations = self.list::<Annotation>(
            &format!("/repos/{repo}/check-runs/{}/annotations", run.id),
            None,
        )?;
        // Actions reports a step's exit code and its own notices against `.github`; those are not about the code.
        let raw_findings = annotations
            .into_iter()
            .filter(|annotation| annotation.path != ".github")
            .filter_map(|annotation| {
                let title = annotation.title.filter(|title| !title.is_empty());
                Some(RawFinding {
                    source: run.name.clone(),
                    anchor: Anchor::new(
                        Some(annotation.path),
                        annotation.start_line,
                        annotation.end_line,
                    ),
                    severity: annotation
                        .annotation_level
                        .as_deref()
                        .and_then(Severity::from_word)
                        .unwrap_or_default(),
                    title: annotation
                        .message
                        .filter(|message| !message.trim().is_empty())
                        .or(title.clone())?,
                    rule: title,
                    commit: Some(head.to_string()),
                    ..RawFinding::default()
                })
            });
        Ok(raw_findings.collect())
    }

    /// Open code-scanning alerts. A repository without code scanning, or a token without access, has none.
    pub fn alerts(&self, pull: &Pull) -> Result<Vec<RawFinding>> {
        let alerts: Vec<serde_json::Value> = match self.list(
            &format!(
                "/repos/{}/code-scanning/alerts?ref=refs/pull/{}/merge&state=open",
                pull.repo, pull.number
            ),
            None,
        ) {
            Err(error)
                if ["401", "403", "404"]
                    .iter()
                    .any(|status| error.message.contains(status)) =>
            {
                return Ok(Vec::new());
            }
            alerts => alerts?,
        };
        let raw_finding = |alert: &serde_json::Value| {
            let text = |pointer: &str| alert.pointer(pointer)?.as_str().map(String::from);
            let line = |name: &str| {
                u32::try_from(alert["most_recent_instance"]["location"][name].as_u64()?).ok()
            };
            let security = text("/rule/security_severity_level");
            Some(RawFinding {
                source: text("/tool/name").unwrap_or_else(|| "code scanning".into()),
                anchor: Anchor::new(
                    text("/most_recent_instance/location/path"),
                    line("start_line"),
                    line("end_line"),
                ),
                severity: security
                    .clone()
                    .or(text("/rule/severity"))
                    .as_deref()
                    .and_then(Severity::from_word)
                    .unwrap_or_default(),
                title: text("/rule/description").or(text("/rule/id"))?,
                body: text("/most_recent_instance/message/text").unwrap_or_default(),
                rule: text("/rule/id"),
                risk: security.map(|_| Risk::Security),
                url: text("/html_url"),
                external_id: Some(format!("alert {}", alert["number"])),
                ..RawFinding::default()
            })
        };
        Ok(alerts.iter().filter_map(raw_finding).collect())
    }

    pub fn job_log(&self, repo: &RepoName, job: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(
            &self.download(&format!("/repos/{repo}/actions/jobs/{job}/logs"))?,
        )
        .into_owned())
    }

    pub(super) fn download(&self, route: &str) -> Result<Vec<u8>> {
        let reply = self.fetch(route, None)?;
        if reply.status.is_success() {
            Ok(reply.body)
        } else {
            Err(self.failure(&reply))
        }
    }
}
