//! The one issue that an escalated finding files, and the evidence added to it later.

use serde::Serialize;

use super::change::Change;
use super::defuse;
use super::finding::Finding;
use super::ids::digest;
use super::review::{full_text, marker, run_item};
use super::text::{clip, one_line};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewIssue {
    pub title: String,
    pub body: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assignees: Vec<String>,
}

/// The key of the marker that ends a finding's issue.
pub fn key(change: &Change, finding: &Finding) -> String {
    digest([change.key.as_str(), finding.id.as_str()])
}

/// The key of the marker beside a finding's current evidence, if it has any.
pub fn evidence_key(finding: &Finding) -> Option<String> {
    finding.current_run().map(|run| {
        digest([
            &run.fingerprint,
            run.head.as_str(),
            &run.outcome.to_string(),
        ])
    })
}

fn evidence(finding: &Finding) -> Option<String> {
    Some(format!(
        "{}\n\n{}",
        run_item(finding.current_run()?, true),
        marker("evidence", &evidence_key(finding)?)
    ))
}

pub fn write(change: &Change, finding: &Finding, risk: &str) -> NewIssue {
    let origin = change
        .pull
        .as_ref()
        .map_or_else(String::new, |pull| format!("#{}", pull.number));
    let owner = finding
        .owner()
        .map(|owner| owner.trim_start_matches('@').to_owned());
    let facts = [
        format!("Place: {} at {}", finding.anchor, change.head.short()),
        format!("Risk class: {risk}"),
        format!("Sources: {}", finding.source_names().join(", ")),
        format!("Evidence: {}", finding.evidence),
    ];
    let mut facts: Vec<String> = facts
        .iter()
        .map(|fact| format!("- {}", defuse::foreign(&one_line(fact))))
        .collect();
    // GitHub drops assignees silently without push access, so the body names the owner too.
    facts.extend(
        owner
            .iter()
            .map(|owner| format!("- Owner: {}", defuse::own(&format!("@{owner}")))),
    );
    let parts = [
        format!("Escalated in the review of {origin}."),
        full_text(finding),
        facts.join("\n"),
        evidence(finding).unwrap_or_else(|| "No run has tested this finding yet.".into()),
        marker("issue", &key(change, finding)),
    ];
    let title = defuse::plain(&clip(&one_line(finding.title()), 200));
    NewIssue {
        title,
        body: parts.join("\n\n"),
        assignees: owner.into_iter().collect(),
    }
}

pub fn evidence_comment(finding: &Finding) -> Option<String> {
    Some(format!("New evidence: {}", evidence(finding)?))
}
