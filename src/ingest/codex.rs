//! Reads the JSON that Codex's review prints.

use serde::Deserialize;

use super::batch::ImportBatch;
use super::document::JsonDocument;
use super::fields::{RequiredTitle, StatedConfidence};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::error::Result;

#[derive(Deserialize)]
struct CodexReview {
    findings: Vec<CodexFinding>,
}

#[derive(Deserialize)]
struct CodexFinding {
    title: RequiredTitle,
    body: Option<String>,
    confidence_score: Option<StatedConfidence>,
    priority: Option<u8>,
    code_location: Option<CodexLocation>,
}

#[derive(Default, Deserialize)]
struct CodexLocation {
    #[serde(alias = "relative_file_path", alias = "path")]
    absolute_file_path: Option<String>,
    line_range: Option<CodexLines>,
}

#[derive(Default, Deserialize)]
struct CodexLines {
    start: Option<u32>,
    end: Option<u32>,
}

pub(super) fn read(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    let review: CodexReview = document.parse()?;
    for finding in review.findings {
        batch.incoming.push(raw_finding(finding).into());
    }
    Ok(())
}

fn raw_finding(finding: CodexFinding) -> RawFinding {
    let (tagged_severity, title) = split_tag(&finding.title.0);
    let severity = match finding.priority {
        Some(0 | 1) => Severity::Error,
        Some(2) => Severity::Warning,
        Some(_) => Severity::Note,
        None => tagged_severity.unwrap_or_default(),
    };
    let location = finding.code_location.unwrap_or_default();
    let lines = location.line_range.unwrap_or_default();
    RawFinding {
        source: "codex".into(),
        anchor: Anchor::new(location.absolute_file_path, lines.start, lines.end),
        severity,
        title: title.into(),
        body: finding.body.unwrap_or_default(),
        confidence: finding.confidence_score.map(|confidence| confidence.0),
        ..RawFinding::default()
    }
}

/// Splits a leading tag such as `[P1]` from a title.
fn split_tag(title: &str) -> (Option<Severity>, &str) {
    if let Some(tagged) = title.strip_prefix('[')
        && let Some((tag, rest)) = tagged.split_once("] ")
        && let Some(severity) = Severity::from_word(tag)
    {
        return (Some(severity), rest);
    }
    (None, title)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_tag_of_severity_is_split_off() {
        assert_eq!(split_tag("[P1] Leak"), (Some(Severity::Error), "Leak"));
        assert_eq!(split_tag("[api] Leak"), (None, "[api] Leak"));
    }
}
