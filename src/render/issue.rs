//! The one issue that an escalated finding files, and the evidence that is added to it later.

use super::defuse;
use super::finding::{full_text, run_with_excerpt};
use crate::domain::change::Change;
use crate::domain::finding::Finding;
use crate::domain::ids::digest;
use crate::domain::issue::NewIssue;
use crate::domain::marker::Marker;
use crate::domain::text::{clip, one_line};

const TITLE_LIMIT: usize = 200;

/// The marker that ends a finding's issue.
pub fn issue_marker(change: &Change, finding: &Finding) -> String {
    Marker::Issue.line(&digest([change.key.as_str(), finding.id.as_str()]))
}

/// The marker that follows a finding's current evidence, if it has any.
pub fn evidence_marker(finding: &Finding) -> Option<String> {
    let run = finding
        .current_run()
        .filter(|_| !finding.is_unchecked_observation())?;
    let outcome = run.outcome.to_string();
    let key = digest([&run.subject, run.base.as_str(), run.head.as_str(), &outcome]);
    Some(Marker::Evidence.line(&key))
}

fn evidence(finding: &Finding) -> Option<String> {
    let run = run_with_excerpt(finding.current_run()?);
    Some(format!("{run}\n\n{}", evidence_marker(finding)?))
}

/// The issue for a finding that was escalated in the pull request at `pull_url`.
pub fn escalation(change: &Change, pull_url: &str, finding: &Finding, risk: &str) -> NewIssue {
    let facts = [
        format!("Place: {} at {}", finding.anchor, change.head.short()),
        format!("Risk class: {risk}"),
        format!("Sources: {}", finding.source_names().join(", ")),
        format!(
            "Evidence: {}",
            if finding.is_standing_observation() {
                "a run".into()
            } else {
                finding.evidence.to_string()
            }
        ),
    ];
    let mut fact_lines: Vec<String> = facts
        .iter()
        .map(|fact| format!("- {}", defuse::foreign(&one_line(fact))))
        .collect();
    let mut assignees = Vec::new();
    if let Some(owner) = finding.owner() {
        let login = owner.trim_start_matches('@');
        // A forge can ignore assignees without saying so, so the body names the owner too.
        fact_lines.push(format!("- Owner: {}", defuse::own(&format!("@{login}"))));
        assignees.push(login.to_owned());
    }
    let paragraphs = [
        format!("Escalated in the review of {pull_url}."),
        full_text(finding),
        fact_lines.join("\n"),
        evidence(finding).unwrap_or_else(|| "No run has tested this finding yet.".into()),
        issue_marker(change, finding),
    ];
    NewIssue {
        title: defuse::plain(&clip(&one_line(finding.title()), TITLE_LIMIT)),
        body: paragraphs.join("\n\n"),
        assignees,
    }
}

/// A comment that adds a finding's current evidence to its issue.
pub fn evidence_comment(finding: &Finding) -> Option<String> {
    Some(format!("New evidence: {}", evidence(finding)?))
}
