//! The JSON of Codex's review.

use serde::Deserialize;

use super::{Document, Fraction, ImportBatch, Title};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::error::Result;

#[derive(Deserialize)]
struct Review {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    title: Title,
    body: Option<String>,
    confidence_score: Option<Fraction>,
    priority: Option<u8>,
    code_location: Option<Location>,
}

#[derive(Default, Deserialize)]
struct Location {
    #[serde(alias = "relative_file_path", alias = "path")]
    absolute_file_path: Option<String>,
    line_range: Option<Range>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Range {
    start: Option<u32>,
    end: Option<u32>,
}

pub(super) fn read(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    reading.incoming.extend(
        document
            .parse::<Review>()?
            .findings
            .into_iter()
            .map(|finding| {
                let tagged = finding
                    .title
                    .0
                    .strip_prefix('[')
                    .and_then(|title| title.split_once("] "));
                let tagged =
                    tagged.and_then(|(tag, title)| Some((Severity::from_word(tag)?, title)));
                let by_priority = finding
                    .priority
                    .and_then(|priority| Severity::from_word(&format!("p{}", priority.min(3))));
                let location = finding.code_location.unwrap_or_default();
                let lines = location.line_range.unwrap_or_default();
                RawFinding {
                    source: "codex".into(),
                    anchor: Anchor::new(location.absolute_file_path, lines.start, lines.end),
                    severity: by_priority
                        .or(tagged.map(|(severity, _)| severity))
                        .unwrap_or_default(),
                    title: tagged
                        .map_or(finding.title.0.as_str(), |(_, title)| title)
                        .into(),
                    body: finding.body.unwrap_or_default(),
                    confidence: finding.confidence_score.map(|fraction| fraction.0),
                    ..RawFinding::default()
                }
                .into()
            }),
    );
    Ok(())
}
