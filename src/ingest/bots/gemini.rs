//! Reads Gemini Code Assist. A finding's severity is the alt text of its badge.

use regex::Captures;

use super::bot::Bot;
use super::markup::{anchor_from, details_in, entries, plain_finding, plain_title};
use crate::domain::claim::RawFinding;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;

pub(super) const BOT: Bot = Bot {
    name: "Gemini",
    logins: &["gemini-code-assist"],
    inline,
    findings_in_body,
};

fn inline(text: &str) -> Option<RawFinding> {
    let mut raw_finding = plain_finding(text)?;
    if text.trim_start().starts_with("![security") {
        raw_finding.risk = Some(Risk::Security);
    }
    Some(raw_finding)
}

/// The comments that Gemini could not place inline follow its summary, under a heading or in a `<details>`.
fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let place_heading = pattern!(
        r"(?m)^\*{0,2}`?(?<path>[\w./-]+\.\w+)`? \((?<start>\d+)(?:-(?<end>\d+))?\)\*{0,2}\s*$"
    );
    let mut raw_findings = Vec::new();
    for (heading, entry) in entries(text, place_heading) {
        raw_findings.extend(finding_under(&heading, entry));
    }
    for details in details_in(text) {
        if let Some(heading) = place_heading.captures(&plain_title(details.summary)) {
            raw_findings.extend(finding_under(&heading, details.body));
        }
    }
    raw_findings
}

fn finding_under(heading: &Captures<'_>, entry: &str) -> Option<RawFinding> {
    Some(RawFinding {
        anchor: anchor_from(&heading["path"], heading),
        raw: Some(entry.trim().into()),
        ..inline(entry)?
    })
}
