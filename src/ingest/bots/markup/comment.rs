//! Makes a finding from a comment's text, in the ways that all bots share.

use super::cleaning::{plain_title, readable, without_suggestion};
use super::labels::stated_labels;
use super::structure::remove_outside_code;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;
use crate::ingest::message::title_and_body;

const UNTITLED: &str = "Suggested change";

/// The finding in a comment that has no markup of a particular bot. It has a source only if it names a linter.
/// `None` if the comment says nothing.
pub fn plain_finding(text: &str) -> Option<RawFinding> {
    let (prose, suggestion) = without_suggestion(text);
    let prose = readable(&prose);
    if suggestion.is_none() && prose.is_empty() {
        return None;
    }
    let (labels, unlabelled) = stated_labels(text, &prose);
    let (title, body) = split_title(if unlabelled.is_empty() {
        &prose
    } else {
        unlabelled
    });
    Some(RawFinding {
        source: labels.tool.unwrap_or_default(),
        severity: badge_severity(text).or(labels.severity).unwrap_or_default(),
        confidence: labels.confidence,
        risk: labels.risk,
        title: if title.is_empty() {
            UNTITLED.into()
        } else {
            title
        },
        body,
        suggestion,
        ..RawFinding::default()
    })
}

/// A finding from a heading and the text under it. If the heading is empty, the title is taken from the text.
pub fn titled(heading: &str, text: &str, severity: Severity) -> RawFinding {
    let (text, suggestion) = without_suggestion(text);
    let mut title = plain_title(heading);
    let mut body = readable(&text);
    if title.is_empty() {
        (title, body) = split_title(&body);
    }
    if title.is_empty() {
        title = UNTITLED.into();
    }
    RawFinding {
        title,
        body,
        severity,
        suggestion,
        ..RawFinding::default()
    }
}

/// Splits off the heading, the bold line or the sentence that `text` starts with.
fn split_title(text: &str) -> (String, String) {
    if let Some(heading) = pattern!(r"\A(?:#{1,6} +.+|\*\*.+?\*\*[ \t]*)(?:\n|\z)").find(text) {
        return (
            plain_title(heading.as_str()),
            text[heading.end()..].trim().into(),
        );
    }
    if text.starts_with("```") {
        return (String::new(), text.into());
    }
    let (title, body) = title_and_body(text);
    (remove_outside_code(&title, pattern!(r"\*\*")), body)
}

/// The severity in the alt text of an image on the first line.
pub fn badge_severity(text: &str) -> Option<Severity> {
    let first_line = text.trim_start().lines().next()?;
    for image in pattern!(r#"!\[([^\]]+)\]\(|<img [^>]*?alt="([^"]+)""#).captures_iter(first_line) {
        let (_, [alt_text]) = image.extract();
        if let Some(severity) = alt_text.split([' ', '-']).find_map(Severity::from_word) {
            return Some(severity);
        }
    }
    None
}

/// The reason that a bot gives for not reviewing, if its comment gives one.
pub fn reason_for_no_review(text: &str) -> Option<&'static str> {
    let skipped =
        pattern!(r"(?i)skip review by|## review skipped|wasn't able to review|unable to review");
    let rate_limited = pattern!(
        r"(?i)rate limited by|rate limit exceeded|reached (your|their|the) .{0,60}(limit|quota)"
    );
    if skipped.is_match(text) {
        Some("it skipped this change")
    } else if rate_limited.is_match(text) {
        Some("it was rate limited")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_title_is_a_heading_a_bold_line_or_the_first_line() {
        let cases = [
            ("### A &amp; B\nBody", Some(("A & B", "Body"))),
            ("**Bold**\n\nBody", Some(("Bold", "Body"))),
            (
                "Some **bold** `**kw`\nBody",
                Some(("Some bold `**kw`", "Body")),
            ),
            ("```suggestion\nx\n```", Some(("Suggested change", ""))),
            ("<!-- nothing -->", None),
        ];
        for (text, expected) in cases {
            let found = plain_finding(text);
            let found = found
                .as_ref()
                .map(|finding| (finding.title.as_str(), finding.body.as_str()));
            assert_eq!(found, expected, "{text}");
        }
    }
}
