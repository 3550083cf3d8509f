//! Tribunal's own JSON, as `tribunal findings` prints it.

use serde::Deserialize;

use super::{Document, Fraction, ImportBatch, SeverityWord, Title, filled};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::{ProofFile, RawFinding};
use crate::domain::risk::Risk;
use crate::error::{Error, Result};

#[derive(Deserialize)]
struct Envelope {
    schema: Option<u32>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    title: Title,
    id: Option<serde_json::Value>,
    path: Option<String>,
    line: Option<u32>,
    end_line: Option<u32>,
    side: Option<Side>,
    severity: Option<SeverityWord>,
    confidence: Option<Fraction>,
    estimated: Option<bool>,
    state: Option<String>,
    evidence: Option<String>,
    below_floor_reason: Option<String>,
    body: Option<String>,
    scenario: Option<String>,
    suggestion: Option<String>,
    question: Option<String>,
    risk: Option<Risk>,
    related: Option<Vec<Place>>,
    proof: Option<ProofFile>,
    sources: Option<Vec<Source>>,
}

#[derive(Deserialize)]
struct Place {
    path: String,
    line: Option<u32>,
    end_line: Option<u32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a source is a name, or an object with a `name`")]
enum Source {
    Name(String),
    Described {
        name: String,
        rule: Option<String>,
        url: Option<String>,
    },
}

pub(super) fn read(document: &Document<'_>, reading: &mut ImportBatch) -> Result<()> {
    #[derive(Deserialize)]
    struct Shape {
        title: Option<serde::de::IgnoredAny>,
        findings: Option<serde::de::IgnoredAny>,
    }
    let is_bare = document.part.starts_with('[')
        || matches!(
            document.parse()?,
            Shape {
                title: Some(_),
                findings: None
            }
        );
    let Envelope { schema, findings } = if is_bare {
        Envelope {
            schema: None,
            findings: document.list()?,
        }
    } else {
        document.parse()?
    };
    if let Some(schema) = schema.filter(|schema| *schema != 1) {
        return Err(Error::input(format!(
            "this has schema {schema}, and this version reads schema 1"
        ))
        .hint("Upgrade Tribunal."));
    }
    for finding in findings {
        reading
            .incoming
            .extend(raw_findings(finding).into_iter().map(Into::into));
    }
    Ok(())
}

fn raw_findings(finding: Finding) -> Vec<RawFinding> {
    let asserted = [
        finding.state.filter(|state| state != "open"),
        finding.evidence.filter(|evidence| evidence != "none"),
    ];
    let raw_finding = RawFinding {
        source: "import".into(),
        anchor: Anchor::new(finding.path, finding.line, finding.end_line)
            .on_side(finding.side.unwrap_or_default()),
        severity: finding.severity.map(|word| word.0).unwrap_or_default(),
        title: finding.title.0,
        body: finding.body.unwrap_or_default(),
        confidence: finding
            .confidence
            .filter(|_| finding.estimated != Some(true))
            .map(|fraction| fraction.0),
        scenario: filled(finding.scenario),
        suggestion: finding.suggestion,
        question: filled(finding.question),
        risk: finding.risk,
        related: finding
            .related
            .into_iter()
            .flatten()
            .map(|at| Anchor::new(Some(at.path), at.line, at.end_line))
            .collect(),
        proof: finding.proof,
        set_aside: filled(finding.below_floor_reason)
            .filter(|reason| !reason.contains(" under floor ")),
        asserts: filled(Some(
            asserted
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(", ")
                .replace('_', " "),
        )),
        exported_as: finding.id.and_then(|id| id.as_str().map(String::from)),
        ..RawFinding::default()
    };
    let Some(sources) = finding.sources.filter(|sources| !sources.is_empty()) else {
        return vec![raw_finding];
    };
    let of = |source| match source {
        Source::Name(name) => RawFinding {
            source: name,
            ..raw_finding.clone()
        },
        Source::Described { name, rule, url } => RawFinding {
            source: name,
            rule,
            url,
            ..raw_finding.clone()
        },
    };
    let mut raw_findings: Vec<RawFinding> = sources.into_iter().map(of).collect();
    raw_findings.dedup_by(|a, b| a.source == b.source);
    raw_findings
}
