//! prxref's record. The findings that it dropped arrive below the floor.

use serde::Deserialize;

use super::{Document, Fraction, ImportBatch, Title, filled};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::text::count;
use crate::error::Result;

#[derive(Deserialize)]
struct Record {
    findings: Vec<Finding>,
    chunks_failed: Option<usize>,
}

#[derive(Deserialize)]
struct Finding {
    title: Title,
    file: Option<String>,
    line: Option<u32>,
    severity: Option<String>,
    confidence: Option<Fraction>,
    body: Option<String>,
    rule: Option<String>,
    suggestion: Option<String>,
    suggestion_end_line: Option<u32>,
    locations: Option<Vec<Location>>,
    drop_reason: Option<String>,
}

#[derive(Deserialize)]
struct Location {
    file: String,
    line: Option<u32>,
}

pub(super) fn read(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    let record: Record = document.parse()?;
    let failed = record.chunks_failed.filter(|failed| *failed > 0);
    reading.reviewers.push((
        "prxref".into(),
        failed.map(|failed| format!("{} failed", count(failed, "chunk"))),
    ));
    reading
        .incoming
        .extend(record.findings.into_iter().map(|finding| {
            RawFinding {
                source: "prxref".into(),
                anchor: Anchor::new(finding.file, finding.line, finding.suggestion_end_line),
                // It also records the findings that it dropped for an unknown severity.
                severity: finding
                    .severity
                    .as_deref()
                    .and_then(Severity::from_word)
                    .unwrap_or_default(),
                title: finding.title.0,
                body: finding.body.unwrap_or_default(),
                rule: finding.rule,
                confidence: finding.confidence.map(|fraction| fraction.0),
                suggestion: finding.suggestion,
                related: finding
                    .locations
                    .into_iter()
                    .flatten()
                    .map(|at| Anchor::new(Some(at.file), at.line, None))
                    .collect(),
                set_aside: filled(finding.drop_reason)
                    .map(|reason| format!("dropped by prxref: {reason}")),
                ..RawFinding::default()
            }
            .into()
        }));
    Ok(())
}
