//! Reads Greptile. A finding starts with a badge, or with its kind, as in `logic:`.

use regex::Captures;

use super::bot::Bot;
use super::markup::{anchor_from, badge_severity, details_in, entries, plain_finding};
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "Greptile",
    logins: &["greptile"],
    inline,
    findings_in_body,
};

fn inline(text: &str) -> Option<RawFinding> {
    let text = text.trim_start();
    let Some(prefix) = pattern!(r"(?i)\A\**(logic|syntax|style)\**:\** *").captures(text) else {
        return plain_finding(text);
    };
    let kind = prefix[1].to_lowercase();
    let severity_of_kind = match kind.as_str() {
        "style" => Severity::Note,
        "syntax" => Severity::Error,
        _ => Severity::Warning,
    };
    Some(RawFinding {
        severity: badge_severity(text).unwrap_or(severity_of_kind),
        rule: Some(kind),
        ..plain_finding(&text[prefix[0].len()..])?
    })
}

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let section_name = pattern!(r"(?i)additional comments|comments outside diff");
    let entry_heading = pattern!(
        r"(?xm) ^ (?:
            \*\*` (?<bare_path>[^`\n]+) `\*\* [\x20\t]* $
            | \d+\.\x20` (?<path>[^`\n]+) `,\x20line\x20 (?<start>\d+) (?:-(?<end>\d+))? .* $
        )"
    );
    let mut raw_findings = Vec::new();
    for section in details_in(text) {
        if !section_name.is_match(section.summary) {
            continue;
        }
        for (heading, entry) in entries(section.body, entry_heading) {
            raw_findings.extend(listed_finding(&heading, entry));
        }
    }
    raw_findings
}

fn listed_finding(heading: &Captures<'_>, entry: &str) -> Option<RawFinding> {
    let anchor = if let Some(path) = heading.name("bare_path") {
        // Under a bare path, only the entry's prompt for agents gives the lines.
        let lines = pattern!(r"(?m)^\s*Line: (?<start>\d+)(?::(?<end>\d+))?").captures(entry);
        anchor_from(path.as_str(), lines.as_ref().unwrap_or(heading))
    } else {
        anchor_from(heading.name("path")?.as_str(), heading)
    };
    Some(RawFinding {
        anchor,
        raw: Some(entry.trim().into()),
        ..inline(&textwrap::dedent(entry))?
    })
}
