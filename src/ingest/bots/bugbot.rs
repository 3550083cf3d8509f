//! Reads Cursor's Bugbot. A finding has a heading, a bold severity, and its places in a hidden comment.

use super::bot::Bot;
use super::markup::{anchor_from, details_in, permalinks, plain_finding, plain_title};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "Bugbot",
    logins: &["cursor"],
    inline,
    findings_in_body,
};

const TITLE_PREFIX: &str = "Bug: ";

fn inline(text: &str) -> Option<RawFinding> {
    let severity_label = pattern!(r"\*\*(\w+) Severity\*\*");
    let severity = severity_label
        .captures(text)
        .and_then(|label| Severity::from_word(&label[1]));
    let raw_finding = plain_finding(&severity_label.replace(text, ""))?;
    let places = hidden_places(text);
    Some(RawFinding {
        title: raw_finding.title.trim_start_matches(TITLE_PREFIX).into(),
        severity: severity.unwrap_or_default(),
        anchor: places.first().cloned().unwrap_or(Anchor::Change),
        related: places,
        ..raw_finding
    })
}

fn hidden_places(text: &str) -> Vec<Anchor> {
    let Some(list) = pattern!(r"(?s)LOCATIONS START(.*?)LOCATIONS END").captures(text) else {
        return Vec::new();
    };
    pattern!(r"(?m)^(?<path>.+?)#L(?<start>\d+)(?:-L(?<end>\d+))?$")
        .captures_iter(&list[1])
        .map(|place| anchor_from(&place["path"], &place))
        .collect()
}

/// Each bug that Bugbot cannot comment on inline is a `<details>` in the review's body.
fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    for bug in details_in(text) {
        if !bug.summary.contains(TITLE_PREFIX) {
            continue;
        }
        let as_inline = format!("### {}\n{}", plain_title(bug.summary), bug.body);
        let Some(mut raw_finding) = inline(&as_inline) else {
            continue;
        };
        if let Some(link) = permalinks(bug.body).into_iter().next() {
            raw_finding.anchor = link.anchor;
            raw_finding.commit = Some(link.commit);
        }
        raw_finding.raw = Some(text[bug.range].into());
        raw_findings.push(raw_finding);
    }
    raw_findings
}
