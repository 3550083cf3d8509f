//! CodeRabbit: an italic line of labels and a bold title, inline or folded by file in a review's body.

use super::Bot;
use super::markup::{entries, folds, pattern, place, readable, titled, unquoted};
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "CodeRabbit",
    logins: &["coderabbit"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    // Some findings carry the marker of a reply too, but no reply has labels.
    let is_reply =
        labels(text).is_none() && (text.contains("auto-generated reply") || text.starts_with('@'));
    let is_praise = labels(text).is_some_and(|labels| labels.contains("Verification successful"));
    (!is_reply && !is_praise).then(|| finding(text, Severity::Warning))
}

/// The leading `_kind_ | _severity_` line.
fn labels(text: &str) -> Option<&str> {
    pattern!(r"\A\s*_[^_\n]+_( *\| *_[^_\n]+_)*")
        .find(text)
        .map(|labels| labels.as_str())
}

fn finding(text: &str, unlabelled: Severity) -> RawFinding {
    let labels = labels(text).unwrap_or_default();
    let mut words = labels.split(|c: char| !c.is_alphabetic()).rev();
    let severity = words.find_map(Severity::from_word).unwrap_or(unlabelled);
    let rest = &text[labels.len()..];
    let mut raw_finding = titled("", rest, severity);
    // A folded entry's body can go on from its bold title without a break.
    if let Some(bold) = pattern!(r"\A\*\*(.+?)\*\*").captures(&readable(rest)) {
        raw_finding = titled(&bold[1], &rest.replacen(&bold[0], "", 1), severity);
    }
    let kind = labels.split(['|', '(']).next().map(|kind| {
        kind.trim_matches(|c: char| !c.is_alphabetic())
            .to_lowercase()
    });
    RawFinding {
        rule: kind.filter(|kind| !kind.is_empty()),
        ..raw_finding
    }
}

fn folded(text: &str) -> Vec<RawFinding> {
    let mut raw_findings = Vec::new();
    for section in folds(text) {
        let name = section.summary.to_lowercase();
        if !pattern!(r"(comments?|findings?)\b.*\(\d+\)").is_match(&name) {
            continue;
        }
        // "Additional comments" is mostly praise: only its entries with labels are findings.
        let needs_labels = name.contains("additional");
        let by_section = name
            .split(|c: char| !c.is_alphabetic())
            .find_map(Severity::from_word)
            .unwrap_or_default();
        for file in folds(&unquoted(section.body)) {
            let path = pattern!(r"(-\d+-\d+)? \(\d+\)\s*\z").replace(file.summary.trim(), "");
            let start = pattern!(r"(?m)^(?:Line range hint )?`L?(\d+)(?:-L?(\d+))?`: *");
            for (lines, entry) in entries(file.body, start)
                .into_iter()
                .filter(|(_, entry)| !needs_labels || labels(entry).is_some())
            {
                let also = pattern!(r"Also applies to: (.+)")
                    .captures(entry)
                    .map(|also| also[1].to_owned())
                    .unwrap_or_default();
                let raw_finding = finding(entry, by_section);
                raw_findings.push(RawFinding {
                    anchor: place(&path, &lines, 1),
                    related: pattern!(r"(\d+)(?:-(\d+))?")
                        .captures_iter(&also)
                        .map(|lines| place(&path, &lines, 1))
                        .collect(),
                    rule: raw_finding
                        .rule
                        .clone()
                        .or(name.contains("nitpick").then(|| "nitpick".into())),
                    set_aside: name
                        .contains("unverified")
                        .then(|| "CodeRabbit could not verify it".into()),
                    raw: Some(format!("{}{entry}", &lines[0])),
                    ..raw_finding
                });
            }
        }
    }
    raw_findings
}
