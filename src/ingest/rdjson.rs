//! Reads reviewdog's formats: rdjson, which is a list of diagnostics, and rdjsonl, which has one on each line.

use serde::Deserialize;
use serde_json::Value;

use super::batch::{ImportBatch, IncomingFinding};
use super::document::JsonDocument;
use super::fields::RequiredTitle;
use super::message::title_and_body;
use super::replacement::{Replacement, TextPosition, last_line};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::error::Result;

/// Its source and severity apply to each diagnostic that has none of its own.
#[derive(Default, Deserialize)]
struct RdReport {
    diagnostics: Option<Vec<RdDiagnostic>>,
    source: Option<RdSource>,
    severity: Option<Value>,
}

#[derive(Deserialize)]
struct RdDiagnostic {
    message: RequiredTitle,
    location: Option<RdLocation>,
    severity: Option<Value>,
    source: Option<RdSource>,
    code: Option<RdRule>,
    suggestions: Option<Vec<RdSuggestion>>,
    #[serde(alias = "relatedLocations")]
    related_locations: Option<Vec<RdRelated>>,
}

#[derive(Deserialize)]
struct RdSource {
    name: Option<String>,
}

#[derive(Default, Deserialize)]
struct RdRule {
    value: Option<String>,
    url: Option<String>,
}

#[derive(Default, Deserialize)]
struct RdLocation {
    path: Option<String>,
    range: Option<RdRange>,
}

#[derive(Deserialize)]
struct RdRelated {
    location: RdLocation,
}

#[derive(Deserialize)]
struct RdSuggestion {
    range: RdRange,
    #[serde(default)]
    text: String,
}

#[derive(Default, Deserialize)]
struct RdRange {
    #[serde(default)]
    start: RdPosition,
    end: Option<RdPosition>,
}

/// 0 means that the line or the column is not given.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct RdPosition {
    line: u32,
    column: u32,
}

impl From<RdPosition> for TextPosition {
    fn from(RdPosition { line, column }: RdPosition) -> Self {
        Self {
            line,
            column: (column > 0).then_some(column),
        }
    }
}

pub(super) fn read(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    let mut report: RdReport = document.parse()?;
    for diagnostic in report.diagnostics.take().unwrap_or_default() {
        batch.incoming.push(incoming(diagnostic, &report));
    }
    Ok(())
}

pub(super) fn read_line(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    batch
        .incoming
        .push(incoming(document.parse()?, &RdReport::default()));
    Ok(())
}

fn incoming(diagnostic: RdDiagnostic, report: &RdReport) -> IncomingFinding {
    let (title, body) = title_and_body(&diagnostic.message.0);
    let source = diagnostic.source.as_ref().or(report.source.as_ref());
    let source_name = source.and_then(|source| source.name.as_deref());
    let own_severity = diagnostic.severity.as_ref().and_then(severity);
    let report_severity = report.severity.as_ref().and_then(severity);
    let rule = diagnostic.code.unwrap_or_default();
    let related = diagnostic.related_locations.unwrap_or_default();
    let suggestions = diagnostic.suggestions.unwrap_or_default();
    let range = diagnostic
        .location
        .as_ref()
        .and_then(|location| location.range.as_ref());
    IncomingFinding {
        column: range.map(|range| range.start.column),
        raw_finding: RawFinding {
            source: source_name.unwrap_or("reviewdog").into(),
            anchor: anchor(diagnostic.location.unwrap_or_default()),
            severity: own_severity.or(report_severity).unwrap_or_default(),
            title,
            body,
            rule: rule.value,
            url: rule.url,
            related: related
                .into_iter()
                .map(|related| anchor(related.location))
                .collect(),
            ..RawFinding::default()
        },
        replacements: suggestions.into_iter().map(replacement).collect(),
        ..IncomingFinding::default()
    }
}

fn replacement(RdSuggestion { range, text }: RdSuggestion) -> Replacement {
    Replacement {
        start: range.start.into(),
        end: range.end.unwrap_or(range.start).into(),
        text,
    }
}

fn anchor(location: RdLocation) -> Anchor {
    let RdRange { start, end } = location.range.unwrap_or_default();
    let end_line = end.map(|end| last_line(start.line, end.line, Some(end.column)));
    Anchor::new(location.path, Some(start.line), end_line)
}

/// The format is defined by protocol buffers, which write an enum as its name or as its number.
fn severity(value: &Value) -> Option<Severity> {
    if let Some(word) = value.as_str() {
        return Severity::from_word(word);
    }
    match value.as_u64()? {
        1 => Some(Severity::Error),
        2 => Some(Severity::Warning),
        3 => Some(Severity::Note),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_severity_is_a_name_or_a_number() {
        let cases = [
            (json!("ERROR"), Some(Severity::Error)),
            (json!(3), Some(Severity::Note)),
            (json!(0), None),
        ];
        for (value, expected) in cases {
            assert_eq!(severity(&value), expected, "{value}");
        }
    }
}
