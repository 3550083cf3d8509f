//! reviewdog's diagnostics: rdjson, and rdjsonl with one on each line.

use serde::Deserialize;
use serde_json::Value;

use super::replacement::last_line;
use super::{Document, ImportBatch, Incoming, Replacement, Title, title_and_body};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::error::Result;

#[derive(Default, Deserialize)]
struct Results {
    diagnostics: Option<Vec<Diagnostic>>,
    source: Option<Source>,
    severity: Option<Value>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: Title,
    location: Option<Location>,
    severity: Option<Value>,
    source: Option<Source>,
    code: Option<Code>,
    suggestions: Option<Vec<Suggestion>>,
    #[serde(alias = "relatedLocations")]
    related_locations: Option<Vec<Related>>,
}

#[derive(Deserialize)]
struct Source {
    name: Option<String>,
}

#[derive(Default, Deserialize)]
struct Code {
    value: Option<String>,
    url: Option<String>,
}

#[derive(Default, Deserialize)]
struct Location {
    path: Option<String>,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Related {
    location: Location,
}

#[derive(Deserialize)]
struct Suggestion {
    range: Range,
    #[serde(default)]
    text: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Range {
    #[serde(default)]
    start: Position,
    end: Option<Position>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Position {
    line: u32,
    column: u32,
}

pub(super) fn read(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    let mut results: Results = document.parse()?;
    let diagnostics = results.diagnostics.take().into_iter().flatten();
    reading
        .incoming
        .extend(diagnostics.map(|diagnostic| incoming(diagnostic, &results)));
    Ok(())
}

pub(super) fn read_line(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    reading
        .incoming
        .push(incoming(document.parse()?, &Results::default()));
    Ok(())
}

fn incoming(diagnostic: Diagnostic, defaults: &Results) -> Incoming {
    let (title, body) = title_and_body(&diagnostic.message.0);
    let source = diagnostic
        .source
        .as_ref()
        .or(defaults.source.as_ref())
        .and_then(|source| source.name.clone());
    let code = diagnostic.code.unwrap_or_default();
    let replacement = |Suggestion { range, text }| {
        let end = range.end.unwrap_or(range.start);
        let column = |position: Position| (position.column > 0).then_some(position.column);
        Replacement {
            start: (range.start.line, column(range.start)),
            end: (end.line, column(end)),
            text,
        }
    };
    let raw_finding = RawFinding {
        source: source.unwrap_or_else(|| "reviewdog".into()),
        anchor: anchor(diagnostic.location.unwrap_or_default()),
        severity: [&diagnostic.severity, &defaults.severity]
            .into_iter()
            .flatten()
            .find_map(severity)
            .unwrap_or_default(),
        title,
        body,
        rule: code.value,
        url: code.url,
        related: diagnostic
            .related_locations
            .into_iter()
            .flatten()
            .map(|related| anchor(related.location))
            .collect(),
        ..RawFinding::default()
    };
    Incoming {
        replacements: diagnostic
            .suggestions
            .into_iter()
            .flatten()
            .map(replacement)
            .collect(),
        ..raw_finding.into()
    }
}

fn anchor(location: Location) -> Anchor {
    let Range { start, end } = location.range.unwrap_or_default();
    Anchor::new(
        location.path,
        Some(start.line),
        end.map(|end| last_line(start.line, end.line, Some(end.column))),
    )
}

/// Protocol buffers write an enum as its name or its number.
fn severity(value: &Value) -> Option<Severity> {
    match value {
        Value::String(word) => Severity::from_word(word),
        number => [Severity::Error, Severity::Warning, Severity::Note]
            .get(number.as_u64()?.checked_sub(1)? as usize)
            .copied(),
    }
}
