//! Reads Codex. A finding has a priority badge in its bold title. In a review's body, each follows a permalink.

use super::bot::Bot;
use super::markup::{badge_severity, entries, permalinks, plain_finding};
use crate::domain::claim::RawFinding;
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "Codex",
    logins: &["chatgpt-codex"],
    inline: plain_finding,
    findings_in_body,
};

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let link_line = pattern!(r"(?m)^https?://\S+/blob/\S+#L\d+\S*\s*$");
    entries(text, link_line)
        .into_iter()
        .filter_map(|(url, entry)| linked_finding(&url[0], entry))
        .collect()
}

/// Text with no badge is not a finding.
fn linked_finding(url: &str, entry: &str) -> Option<RawFinding> {
    let severity = badge_severity(entry)?;
    let link = permalinks(url).pop()?;
    Some(RawFinding {
        severity,
        anchor: link.anchor,
        commit: Some(link.commit),
        raw: Some(entry.trim().into()),
        ..plain_finding(entry)?
    })
}
