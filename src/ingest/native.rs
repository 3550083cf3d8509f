//! Tribunal's own JSON, as `tribunal findings` prints it.

use serde::Deserialize;

use super::{Document, Fraction, Reading, SeverityWord, Title, filled};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::claim::{ProofFile, Remark};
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
    Described { name: String, rule: Option<String>, url: Option<String> },
}

pub(super) fn read(document: &Document<'_>, reading: &mut Reading) -> Result<()> {
    #[derive(Deserialize)]
    struct Shape {
        title: Option<serde::de::IgnoredAny>,
        findings: Option<serde::de::IgnoredAny>,
    }
    let is_bare =
        document.part.starts_with('[') || matches!(document.parse()?, Shape { title: Some(_), findings: None });
    let Envelope { schema, findings } =
        if is_bare { Envelope { schema: None, findings: document.list()? } } else { document.parse()? };
    if let Some(schema) = schema.filter(|schema| *schema != 1) {
        return Err(Error::input(format!("this has schema {schema}, and this version reads schema 1"))
            .hint("Upgrade Tribunal."));
    }
    for finding in findings {
        reading.incoming.extend(remarks(finding).into_iter().map(Into::into));
    }
    Ok(())
}

fn remarks(finding: Finding) -> Vec<Remark> {
    let asserted =
        [finding.state.filter(|state| state != "open"), finding.evidence.filter(|evidence| evidence != "none")];
    let remark = Remark {
        source: "import".into(),
        anchor: Anchor::new(finding.path, finding.line, finding.end_line).on_side(finding.side.unwrap_or_default()),
        severity: finding.severity.map(|word| word.0).unwrap_or_default(),
        title: finding.title.0,
        body: finding.body.unwrap_or_default(),
        confidence: finding.confidence.filter(|_| finding.estimated != Some(true)).map(|fraction| fraction.0),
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
        set_aside: filled(finding.below_floor_reason).filter(|reason| !reason.contains(" under floor ")),
        asserts: filled(Some(asserted.into_iter().flatten().collect::<Vec<_>>().join(", ").replace('_', " "))),
        exported_as: finding.id.and_then(|id| id.as_str().map(String::from)),
        ..Remark::default()
    };
    let Some(sources) = finding.sources.filter(|sources| !sources.is_empty()) else { return vec![remark] };
    let of = |source| match source {
        Source::Name(name) => Remark { source: name, ..remark.clone() },
        Source::Described { name, rule, url } => Remark { source: name, rule, url, ..remark.clone() },
    };
    let mut remarks: Vec<Remark> = sources.into_iter().map(of).collect();
    remarks.dedup_by(|a, b| a.source == b.source);
    remarks
}
