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

fn inline(text: &str) -> Option<RawFinding> {
    // Every part is optional, so this matches any text.
    let label = pattern!(
        r"(?x) \A\s* (?<colour>🔴|🟡|🟣)? \x20*
        (?: \*\* (?<bold>Important|Nit|Pre-existing) :?\*\*:? | (?<plain>Important|Nit|Pre-existing): )?
        [\x20—–-]*"
    )
    .captures(text)?;
    let word = label.name("bold").or(label.name("plain"));
    let severity_of_word = word.and_then(|word| Severity::from_word(word.as_str()));
    let severity_of_colour = match label.name("colour").map(|colour| colour.as_str()) {
        Some("🔴") => Severity::Error,
        Some(_) => Severity::Note,
        None => Severity::Warning,
    };
    Some(RawFinding {
        severity: severity_of_word.unwrap_or(severity_of_colour),
        ..plain_finding(&text[label[0].len()..])?
    })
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
