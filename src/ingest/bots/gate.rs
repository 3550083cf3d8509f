//! Reads Gate. Its findings are bullets under the headings Errors, Warnings and Notes.

use regex::Captures;

use super::bot::Bot;
use super::markup::{entries, plain_finding};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;

/// Gate has no account of its own, so it is recognised by [`wrote`].
pub(super) const BOT: Bot = Bot {
    name: "Gate",
    logins: &[],
    inline: plain_finding,
    findings_in_body,
};

pub(super) fn wrote(text: &str) -> bool {
    pattern!(r"\A(<!--.*-->\s*)*#+ Gate Review").is_match(text)
}

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let heading_or_rule = pattern!(r"(?m)^(?:#+ +(?<word>\w+).*|---\s*)$");
    let bullet_start = pattern!(r"(?m)^- \*\*(?<place>.+?)\*\*(?: \((?<evidence>.+?)\))? +[—–-] +");
    let mut raw_findings = Vec::new();
    for (heading, section) in entries(text, heading_or_rule) {
        let Some(severity) = heading
            .name("word")
            .and_then(|word| Severity::from_word(word.as_str()))
        else {
            continue;
        };
        for (start, entry) in entries(section, bullet_start) {
            raw_findings.extend(bullet_finding(&start, entry, severity));
        }
    }
    raw_findings
}

fn bullet_finding(start: &Captures<'_>, entry: &str, severity: Severity) -> Option<RawFinding> {
    let anchor = match &start["place"] {
        "?" => Anchor::Change,
        place => Anchor::parse(place.trim_matches('`')),
    };
    Some(RawFinding {
        severity,
        anchor,
        related: other_places(entry),
        asserts: start
            .name("evidence")
            .map(|evidence| evidence.as_str().into()),
        raw: Some(format!("{}{}", &start[0], entry.trim_end())),
        ..plain_finding(&entry.replace("\n  > ", "\n\n"))?
    })
}

/// The places in backticks after "Also at:".
fn other_places(entry: &str) -> Vec<Anchor> {
    let Some(list) = pattern!(r"Also at: (.+)").captures(entry) else {
        return Vec::new();
    };
    list[1]
        .split('`')
        .skip(1)
        .step_by(2)
        .map(Anchor::parse)
        .collect()
}
