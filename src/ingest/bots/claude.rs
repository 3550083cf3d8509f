//! Reads Claude. An inline finding is labelled Important, Nit or Pre-existing. A general comment has a numbered list.

use super::bot::Bot;
use super::markup::{entries, permalinks, plain_finding};
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "Claude",
    logins: &["claude"],
    inline,
    findings_in_body,
};

/// Recognises Claude's review when it is posted through a workflow's account.
pub(super) fn wrote(text: &str) -> bool {
    text.contains("Generated with [Claude Code]") && text.starts_with("### Code review")
}

/// Claude's yellow marks a nit, where other bots' marks a warning.
fn inline(text: &str) -> Option<RawFinding> {
    let mut raw_finding = plain_finding(text)?;
    if text.trim_start().starts_with('🟡') {
        raw_finding.severity = Severity::Note;
    }
    Some(raw_finding)
}

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let list = text
        .split_once("🤖 Generated with")
        .map_or(text, |(list, _footer)| list);
    entries(list, pattern!(r"(?m)^\d+\. +"))
        .into_iter()
        .filter_map(|(_, entry)| listed_finding(entry))
        .collect()
}

/// An entry with no permalink is not a finding.
fn listed_finding(entry: &str) -> Option<RawFinding> {
    let mut links = permalinks(entry).into_iter();
    let first = links.next()?;
    let without_links = pattern!(r"(?m)^\s*https?://\S+/blob/\S+\s*$").replace_all(entry, "");
    Some(RawFinding {
        anchor: first.anchor,
        related: links.map(|link| link.anchor).collect(),
        commit: Some(first.commit),
        raw: Some(entry.trim().into()),
        ..inline(&without_links)?
    })
}
