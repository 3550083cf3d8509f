//! Reads the record of a run of prxref, a review tool. The findings that prxref dropped arrive below the floor.

use serde::Deserialize;

use super::batch::ImportBatch;
use super::document::JsonDocument;
use super::fields::{RequiredTitle, StatedConfidence, non_blank};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::floor::FloorReason;
use crate::domain::text::count;
use crate::error::Result;

const SOURCE: &str = "prxref";

#[derive(Deserialize)]
struct PrxrefRecord {
    findings: Vec<PrxrefFinding>,
    chunks_failed: Option<usize>,
}

#[derive(Deserialize)]
struct PrxrefFinding {
    title: RequiredTitle,
    file: Option<String>,
    line: Option<u32>,
    /// Any word, because the record also has the findings that were dropped for an unknown severity.
    severity: Option<String>,
    confidence: Option<StatedConfidence>,
    body: Option<String>,
    rule: Option<String>,
    suggestion: Option<String>,
    suggestion_end_line: Option<u32>,
    locations: Option<Vec<PrxrefLocation>>,
    drop_reason: Option<String>,
}

#[derive(Deserialize)]
struct PrxrefLocation {
    file: String,
    line: Option<u32>,
}

pub(super) fn read(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    let record: PrxrefRecord = document.parse()?;
    let failure = match record.chunks_failed {
        None | Some(0) => None,
        Some(failed) => Some(format!("{} failed", count(failed, "chunk"))),
    };
    batch.reviewers.push((SOURCE.into(), failure));
    for finding in record.findings {
        batch.incoming.push(raw_finding(finding).into());
    }
    Ok(())
}

fn raw_finding(finding: PrxrefFinding) -> RawFinding {
    let locations = finding.locations.unwrap_or_default();
    let drop_reason = finding.drop_reason.and_then(non_blank);
    RawFinding {
        source: SOURCE.into(),
        anchor: Anchor::new(finding.file, finding.line, finding.suggestion_end_line),
        severity: finding
            .severity
            .as_deref()
            .and_then(Severity::from_word)
            .unwrap_or_default(),
        title: finding.title.0,
        body: finding.body.unwrap_or_default(),
        rule: finding.rule,
        confidence: finding.confidence.map(|confidence| confidence.0),
        suggestion: finding.suggestion,
        related: locations
            .into_iter()
            .map(|location| Anchor::new(Some(location.file), location.line, None))
            .collect(),
        set_aside: drop_reason
            .map(|reason| FloorReason::Stated(format!("dropped by prxref: {reason}")).into()),
        ..RawFinding::default()
    }
}
