//! Reads Copilot. Its inline comments are plain text, and its review's body lists those that it suppressed.

use super::bot::Bot;
use super::markup::{anchor_from, details_in, entries, plain_finding};
use crate::domain::claim::RawFinding;
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "Copilot",
    logins: &["copilot"],
    inline: plain_finding,
    findings_in_body,
};

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    for section in details_in(text) {
        if section.summary.to_lowercase().contains("suppressed") {
            raw_findings.extend(suppressed_findings(section.body));
        }
    }
    raw_findings
}

fn suppressed_findings(section: &str) -> Vec<RawFinding> {
    let place_heading = pattern!(r"(?m)^\*\*(?<path>.+?):(?<start>\d+)(?:-(?<end>\d+))?\*\*\s*$");
    let mut raw_findings = Vec::new();
    for (heading, entry) in entries(section, place_heading) {
        for comment in comments_in(entry) {
            let Some(raw_finding) = plain_finding(comment) else {
                continue;
            };
            raw_findings.push(RawFinding {
                anchor: anchor_from(&heading["path"], &heading),
                set_aside: Some("suppressed by Copilot for low confidence".into()),
                raw: Some(comment.trim().into()),
                ..raw_finding
            });
        }
    }
    raw_findings
}

/// Several comments on one line share a heading, and each is then a bullet.
fn comments_in(entry: &str) -> Vec<&str> {
    let bullets = entries(entry, pattern!(r"(?m)^\* "));
    if bullets.is_empty() {
        return vec![entry];
    }
    bullets.into_iter().map(|(_, bullet)| bullet).collect()
}
