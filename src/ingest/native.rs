//! Reads Tribunal's own JSON, as `tribunal findings` prints it.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::batch::ImportBatch;
use super::document::JsonDocument;
use super::fields::{RequiredTitle, SeverityWord, StatedConfidence, non_blank};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::{ProofFile, RawFinding};
use crate::domain::floor::FloorReason;
use crate::domain::risk::Risk;
use crate::error::{Error, Result};

const SCHEMA: u32 = 1;
pub(super) const DEFAULT_SOURCE: &str = "import";

#[derive(Deserialize)]
struct NativeFile {
    schema: Option<u32>,
    findings: Vec<NativeFinding>,
}

#[derive(Deserialize)]
struct NativeFinding {
    title: RequiredTitle,
    /// Any JSON value, because another tool's ids may be numbers.
    id: Option<Value>,
    path: Option<String>,
    line: Option<u32>,
    end_line: Option<u32>,
    side: Option<Side>,
    severity: Option<SeverityWord>,
    confidence: Option<StatedConfidence>,
    estimated: Option<bool>,
    state: Option<String>,
    evidence: Option<String>,
    below_floor_reason: Option<String>,
    body: Option<String>,
    scenario: Option<String>,
    suggestion: Option<String>,
    question: Option<String>,
    risk: Option<Risk>,
    related: Option<Vec<NativePlace>>,
    proof: Option<ProofFile>,
    sources: Option<Vec<NativeSource>>,
}

#[derive(Deserialize)]
struct NativePlace {
    path: String,
    line: Option<u32>,
    end_line: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a source is a name, or an object with a `name`")]
enum NativeSource {
    Name(String),
    Described {
        name: String,
        rule: Option<String>,
        url: Option<String>,
    },
}

/// The fields that tell a single finding from a whole file.
#[derive(Deserialize)]
struct TellingFields {
    title: Option<IgnoredAny>,
    findings: Option<IgnoredAny>,
}

pub(super) fn read(document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
    for mut finding in parse_findings(document)? {
        let sources = finding.sources.take().unwrap_or_default();
        let raw_findings = one_for_each_source(raw_finding(finding), sources);
        batch
            .incoming
            .extend(raw_findings.into_iter().map(Into::into));
    }
    Ok(())
}

/// A document is a list of findings, a single finding, or a whole file.
fn parse_findings(document: &JsonDocument<'_>) -> Result<Vec<NativeFinding>> {
    if document.is_list() {
        return document.parse();
    }
    let fields: TellingFields = document.parse()?;
    if fields.title.is_some() && fields.findings.is_none() {
        return Ok(vec![document.parse()?]);
    }
    let file: NativeFile = document.parse()?;
    if let Some(schema) = file.schema
        && schema != SCHEMA
    {
        let message = format!("this has schema {schema}, and this version reads schema {SCHEMA}");
        return Err(Error::input(message).hint("Upgrade Tribunal."));
    }
    Ok(file.findings)
}

fn raw_finding(finding: NativeFinding) -> RawFinding {
    let confidence = match finding.confidence {
        Some(StatedConfidence(confidence)) if finding.estimated != Some(true) => Some(confidence),
        _ => None,
    };
    let floor_reason = finding
        .below_floor_reason
        .and_then(non_blank)
        .map(FloorReason::from);
    let related = finding.related.unwrap_or_default();
    RawFinding {
        source: DEFAULT_SOURCE.into(),
        anchor: Anchor::new(finding.path, finding.line, finding.end_line)
            .on_side(finding.side.unwrap_or_default()),
        severity: finding.severity.map(|word| word.0).unwrap_or_default(),
        title: finding.title.0,
        body: finding.body.unwrap_or_default(),
        confidence,
        scenario: finding.scenario.and_then(non_blank),
        suggestion: finding.suggestion,
        question: finding.question.and_then(non_blank),
        risk: finding.risk,
        related: related
            .into_iter()
            .map(|place| Anchor::new(Some(place.path), place.line, place.end_line))
            .collect(),
        proof: finding.proof,
        // The importer's own floor decides whether a confidence is too low.
        set_aside: floor_reason
            .filter(|reason| !reason.is_low_confidence())
            .map(Into::into),
        asserts: asserted(finding.state, finding.evidence),
        exported_as: finding.id.and_then(|id| id.as_str().map(String::from)),
        ..RawFinding::default()
    }
}

/// A file's own word on state and evidence is shown, and has no effect. The default values are left out.
fn asserted(state: Option<String>, evidence: Option<String>) -> Option<String> {
    let mut words = Vec::new();
    words.extend(state.filter(|state| state != "open"));
    words.extend(evidence.filter(|evidence| evidence != "none"));
    non_blank(words.join(", ").replace('_', " "))
}

fn one_for_each_source(raw_finding: RawFinding, sources: Vec<NativeSource>) -> Vec<RawFinding> {
    if sources.is_empty() {
        return vec![raw_finding];
    }
    let mut copies = Vec::new();
    for source in sources {
        let mut copy = raw_finding.clone();
        match source {
            NativeSource::Name(name) => copy.source = name,
            NativeSource::Described { name, rule, url } => {
                copy.source = name;
                copy.rule = rule;
                copy.url = url;
            }
        }
        copies.push(copy);
    }
    copies.dedup_by(|a, b| a.source == b.source);
    copies
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_reason_other_than_the_floor_is_carried_over() {
        let cases = [
            (".40 under floor .60", false),
            (" ", false),
            ("refuted: `x`", true),
            ("pipes under floor two", true),
        ];
        for (reason, is_set_aside) in cases {
            let finding =
                serde_json::from_value(json!({ "title": "t", "below_floor_reason": reason }))
                    .unwrap();
            assert_eq!(
                raw_finding(finding).set_aside.is_some(),
                is_set_aside,
                "{reason}"
            );
        }
    }
}
