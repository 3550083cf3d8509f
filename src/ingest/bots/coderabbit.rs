//! Reads CodeRabbit. A finding is a line of italic labels, a bold title and a body.
//!
//! A review's body has a `<details>` for each section, such as "Nitpick comments (2)", and inside it one for each file.

use super::bot::Bot;
use super::markup::{Details, anchor_from, details_in, entries, readable, titled, unquoted};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;

pub(super) const BOT: Bot = Bot {
    name: "CodeRabbit",
    logins: &["coderabbit"],
    inline,
    findings_in_body,
};

fn inline(text: &str) -> Option<RawFinding> {
    let labels = labels(text);
    // Some findings have the marker of a reply too, but no reply has labels.
    let is_reply =
        labels.is_empty() && (text.contains("auto-generated reply") || text.starts_with('@'));
    let is_praise = labels.contains("Verification successful");
    if is_reply || is_praise {
        return None;
    }
    Some(finding(text, Severity::Warning))
}

/// The `_kind_ | _severity_` at the start of `text`. It is empty if there is none.
fn labels(text: &str) -> &str {
    pattern!(r"\A\s*_[^_\n]+_( *\| *_[^_\n]+_)*")
        .find(text)
        .map_or("", |labels| labels.as_str())
}

fn finding(text: &str, default_severity: Severity) -> RawFinding {
    let labels = labels(text);
    let severity = labels
        .rsplit(is_not_a_letter)
        .find_map(Severity::from_word)
        .unwrap_or(default_severity);
    let rest = &text[labels.len()..];
    // In a review's body, the text may follow the bold title on the same line.
    let mut raw_finding = match pattern!(r"\A\*\*(.+?)\*\*").captures(&readable(rest)) {
        Some(bold) => titled(&bold[1], &rest.replacen(&bold[0], "", 1), severity),
        None => titled("", rest, severity),
    };
    let first_label = labels
        .split_once(['|', '('])
        .map_or(labels, |(first, _)| first);
    let kind = first_label.trim_matches(is_not_a_letter);
    if !kind.is_empty() {
        raw_finding.rule = Some(kind.to_lowercase());
    }
    raw_finding
}

fn is_not_a_letter(character: char) -> bool {
    !character.is_alphabetic()
}

fn findings_in_body(text: &str) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    for section in details_in(text) {
        let section_name = section.summary.to_lowercase();
        if !pattern!(r"(comments?|findings?)\b.*\(\d+\)").is_match(&section_name) {
            continue;
        }
        for file in details_in(&unquoted(section.body)) {
            raw_findings.extend(findings_for_file(&file, &section_name));
        }
    }
    raw_findings
}

/// `section_name` is in lower case.
fn findings_for_file(file: &Details<'_>, section_name: &str) -> Vec<RawFinding> {
    let lines_and_count = pattern!(r"(-\d+-\d+)? \(\d+\)\s*\z");
    let path = lines_and_count.replace(file.summary.trim(), "");
    let section_severity = section_name
        .split(is_not_a_letter)
        .find_map(Severity::from_word)
        .unwrap_or_default();
    let lines_heading =
        pattern!(r"(?m)^(?:Line range hint )?`L?(?<start>\d+)(?:-L?(?<end>\d+))?`: *");

    let mut raw_findings = Vec::new();
    for (heading, entry) in entries(file.body, lines_heading) {
        // "Additional comments" is mostly praise. Only its entries with labels are findings.
        if section_name.contains("additional") && labels(entry).is_empty() {
            continue;
        }
        let mut raw_finding = finding(entry, section_severity);
        raw_finding.anchor = anchor_from(&path, &heading);
        raw_finding.related = other_places(entry, &path);
        raw_finding.raw = Some(format!("{}{entry}", &heading[0]));
        if raw_finding.rule.is_none() && section_name.contains("nitpick") {
            raw_finding.rule = Some("nitpick".into());
        }
        if section_name.contains("unverified") {
            raw_finding.set_aside = Some("CodeRabbit could not verify it".into());
        }
        raw_findings.push(raw_finding);
    }
    raw_findings
}

fn other_places(entry: &str, path: &str) -> Vec<Anchor> {
    let Some(list) = pattern!(r"Also applies to: (.+)").captures(entry) else {
        return Vec::new();
    };
    pattern!(r"(?<start>\d+)(?:-(?<end>\d+))?")
        .captures_iter(&list[1])
        .map(|lines| anchor_from(path, &lines))
        .collect()
}
