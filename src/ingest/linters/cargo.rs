//! Reads the JSON that cargo prints for rustc and clippy, one message on each line.

use std::collections::HashSet;

use cargo_metadata::diagnostic::{Applicability, Diagnostic, DiagnosticLevel, DiagnosticSpan};
use serde::Deserialize;

use super::complaint::Complaint;
use crate::domain::claim::Severity;
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::ingest::batch::ImportBatch;
use crate::ingest::document::JsonDocument;
use crate::ingest::replacement::{Replacement, TextPosition};

/// Most of cargo's lines are about what it built, and have no message.
#[derive(Deserialize)]
struct CargoLine {
    message: Option<Diagnostic>,
}

pub(in crate::ingest) fn read(lines: &[JsonDocument<'_>], batch: &mut ImportBatch) -> Result<()> {
    // Only the first message of each lint says that the build turned it into an error.
    let denies_warnings = lines
        .iter()
        .any(|line| pattern!(r"-D warnings|deny\(warnings\)").is_match(line.text));
    // A file that is part of several targets is reported once for each.
    let mut seen = HashSet::new();
    for line in lines {
        let Some(diagnostic) = line.parse::<CargoLine>()?.message else {
            continue;
        };
        if let Some(complaint) = complaint(&diagnostic, denies_warnings)
            && seen.insert((
                complaint.path.clone(),
                complaint.line,
                complaint.column,
                diagnostic.message,
            ))
        {
            batch.incoming.push(complaint.into());
        }
    }
    Ok(())
}

/// `None` for a message with no place, which only sums the others up.
fn complaint(diagnostic: &Diagnostic, denies_warnings: bool) -> Option<Complaint> {
    let primary = diagnostic.spans.iter().find(|span| span.is_primary)?;
    let span = in_own_code(primary);
    let rule = diagnostic.code.as_ref().map(|code| code.code.clone());
    let is_lint = rule
        .as_ref()
        .is_some_and(|rule| !pattern!(r"^E\d{4}$").is_match(rule));
    let severity = match diagnostic.level {
        DiagnosticLevel::Error if is_lint && denies_warnings => Severity::Warning,
        DiagnosticLevel::Error | DiagnosticLevel::Ice => Severity::Error,
        DiagnosticLevel::Warning => Severity::Warning,
        _ => Severity::Note,
    };
    let mut paragraphs = vec![diagnostic.message.as_str()];
    paragraphs.extend(primary.label.as_deref());
    let mut url = None;
    for child in &diagnostic.children {
        if let Some(address) = child.message.strip_prefix("for further information visit ") {
            url = Some(address.to_owned());
        } else if child.level == DiagnosticLevel::Help && !child.message.starts_with("to override")
        {
            paragraphs.push(&child.message);
        }
    }
    Some(Complaint {
        tool: Some(
            if rule
                .as_ref()
                .is_some_and(|rule| rule.starts_with("clippy::"))
            {
                "clippy"
            } else {
                "rustc"
            },
        ),
        path: Some(span.file_name.clone()),
        line: Some(span.line_start as u32),
        column: Some(span.column_start as u32),
        end_line: Some(span.line_end as u32),
        end_column: Some(span.column_end as u32),
        severity: Some(severity),
        message: paragraphs.join("\n\n"),
        quoted_code: span.text.first().map(|line| line.text.clone()),
        replacements: fix(diagnostic, span).unwrap_or_default(),
        cell: None,
        rule,
        url,
    })
}

/// For a place inside another crate's macro, the place where that macro is used.
fn in_own_code(mut span: &DiagnosticSpan) -> &DiagnosticSpan {
    while span.file_name.starts_with(['/', '<'])
        && let Some(expansion) = &span.expansion
    {
        span = &expansion.span;
    }
    span
}

/// The first suggestion, if the compiler is sure of it and it stays in the complaint's file.
fn fix(diagnostic: &Diagnostic, place: &DiagnosticSpan) -> Option<Vec<Replacement>> {
    let suggests = |child: &&Diagnostic| {
        child
            .spans
            .iter()
            .any(|span| span.suggested_replacement.is_some())
    };
    let position = |line: usize, column: usize| TextPosition {
        line: line as u32,
        column: Some(column as u32),
    };
    let replacement = |span: &DiagnosticSpan| {
        let is_sure = span.suggestion_applicability == Some(Applicability::MachineApplicable);
        (is_sure && span.file_name == place.file_name).then_some(Replacement {
            start: position(span.line_start, span.column_start),
            end: position(span.line_end, span.column_end),
            text: span.suggested_replacement.clone()?,
        })
    };
    diagnostic
        .children
        .iter()
        .find(suggests)?
        .spans
        .iter()
        .map(replacement)
        .collect()
}
