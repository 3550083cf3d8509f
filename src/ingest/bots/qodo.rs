//! Reads Qodo. It edits one comment in place, with a `<details>` for each finding, and strikes out resolved ones.

use super::bot::Bot;
use super::markup::{
    Details, anchor_from, badge_severity, details_in, plain_finding, plain_title, titled, unquoted,
};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;

pub(super) const BOT: Bot = Bot {
    name: "Qodo",
    logins: &["qodo", "codiumai"],
    inline,
    findings_in_body,
};

fn inline(text: &str) -> Option<RawFinding> {
    let mut raw_finding =
        plain_finding(&pattern!(r"\A\s*\*\*Suggestion:\*\* *").replace(text, ""))?;
    let number_or_tags = pattern!(r"\A\d+\\?\. +|( +`[^`\w][^`]*`)+\z");
    raw_finding.title = number_or_tags
        .replace_all(&raw_finding.title, "")
        .into_owned();
    raw_finding.severity = severity_by_importance(text)
        .or(severity_of_last_group(text))
        .or(badge_severity(text))
        .unwrap_or_default();
    Some(raw_finding)
}

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let heading = text.trim_start().lines().next().unwrap_or_default();
    if !pattern!(r"Code Review by|Code Suggestions|Reviewer Guide|Compliance Guide")
        .is_match(heading)
    {
        return Vec::new();
    }
    let current = text
        .split_once("Previous suggestions")
        .map_or(text, |(current, _)| current);
    let mut raw_findings: Vec<RawFinding> = details_in(current)
        .iter()
        .filter_map(|details| finding_in(details, current))
        .collect();
    raw_findings.extend(security_concern(current));
    raw_findings
}

fn security_concern(text: &str) -> Option<RawFinding> {
    let cell = pattern!(r"(?s)<strong>Security concerns</strong>(.*?)</td>").captures(text)?;
    let (heading, body) = cell[1]
        .split_once(":</strong>")
        .unwrap_or(("Security concern", &cell[1]));
    Some(RawFinding {
        risk: Some(Risk::Security),
        raw: Some(cell[0].into()),
        ..titled(heading, body, Severity::Warning)
    })
}

/// An element of `comment` is a finding if it links to lines of the diff, or is numbered.
fn finding_in(details: &Details<'_>, comment: &str) -> Option<RawFinding> {
    let element = &comment[details.range.clone()];
    let number = pattern!(r"\A\s*\d+\\?\. +");
    let anchor = match linked_lines(element) {
        Some(anchor) => anchor,
        None if number.is_match(details.summary) => Anchor::Change,
        None => return None,
    };
    let (heading, rest_of_summary) = details
        .summary
        .trim()
        .split_once("\n\n")
        .unwrap_or((details.summary, ""));
    let tags_or_tick = pattern!(r"(\s*<code>[^<\w][^<]*</code>)+\s*\z|\A\s*✅");
    let title = plain_title(&tags_or_tick.replace_all(heading, "").replace("~~", ""));
    let text = format!("{rest_of_summary}\n{}", without_quote_marks(details.body));
    let severity = severity_by_importance(element)
        .or_else(|| severity_of_last_group(&comment[..details.range.start]))
        .unwrap_or_default();

    let mut raw_finding = titled(&number.replace(&title, ""), &text, severity);
    raw_finding.anchor = anchor;
    raw_finding.raw = Some(element.into());
    if heading.contains("<s>") || heading.contains("~~") {
        raw_finding.set_aside = Some("Qodo struck it through as resolved or dismissed".into());
    }
    Some(raw_finding)
}

/// Qodo may quote a whole body, and parts of it once more.
fn without_quote_marks(body: &str) -> String {
    pattern!(r"(?m)^> ?")
        .replace_all(&unquoted(body), "")
        .into_owned()
}

fn linked_lines(text: &str) -> Option<Anchor> {
    let by_name = pattern!(r"\[(?<path>[^\[\]\s]+) ?\[R?(?<start>\d+)(?:-(?<end>\d+))?\]\]\(");
    // This kind of link has only a hash of the path, which the import later matches to a file.
    let by_hash = pattern!(r"(?<path>#diff-[0-9a-f]{64})R(?<start>\d+)(?:-R(?<end>\d+))?");
    let link = by_name.captures(text).or_else(|| by_hash.captures(text))?;
    Some(anchor_from(&link["path"], &link))
}

/// Qodo rates importance from 1 to 10.
fn severity_by_importance(text: &str) -> Option<Severity> {
    let rating = pattern!(r"importance(?:\[1-10\])?: *(\d+)").captures(text)?;
    let importance: u8 = rating[1].parse().ok()?;
    Some(match importance {
        0..=5 => Severity::Note,
        6..=8 => Severity::Warning,
        9.. => Severity::Error,
    })
}

/// Qodo groups findings under images, whose alt text says how urgent they are.
fn severity_of_last_group(text: &str) -> Option<Severity> {
    let group_image =
        pattern!(r#"alt="(Action required|Remediation recommended|Advisory[^"]*|Informational)""#);
    let last = group_image.captures_iter(text).last()?;
    Some(match &last[1] {
        "Action required" => Severity::Error,
        "Remediation recommended" => Severity::Warning,
        _ => Severity::Note,
    })
}
