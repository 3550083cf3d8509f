//! The JSON that scripts read. Fields are added to it, and never changed or removed.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::anchor::{Anchor, Side};
use crate::domain::change::Change;
use crate::domain::claim::Severity;
use crate::domain::finding::{self, Evidence, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::risk::Risk;
use crate::domain::run::Run;

#[derive(Serialize)]
pub struct Place<'a> {
    path: Option<&'a str>,
    line: Option<u32>,
    end_line: Option<u32>,
}

impl<'a> From<&'a Anchor> for Place<'a> {
    fn from(anchor: &'a Anchor) -> Self {
        Self {
            path: anchor.path(),
            line: anchor.lines().map(|lines| lines.start),
            end_line: anchor.lines().map(|lines| lines.end),
        }
    }
}

#[derive(Serialize)]
struct Source<'a> {
    name: &'a str,
    rule: Option<&'a str>,
    url: Option<&'a str>,
    confidence: Option<f64>,
    claims: Option<&'a str>,
    text: Cow<'a, str>,
}

#[derive(Serialize)]
pub struct Finding<'a> {
    id: &'a FindingId,
    path: Option<&'a str>,
    line: Option<u32>,
    end_line: Option<u32>,
    side: Side,
    severity: Severity,
    confidence: f64,
    estimated: bool,
    confidence_basis: String,
    state: FindingState,
    below_floor_reason: Option<&'a str>,
    evidence: Evidence,
    evidence_stale: bool,
    code_changed: bool,
    title: &'a str,
    body: &'a str,
    scenario: Option<&'a str>,
    suggestion: Option<&'a str>,
    question: Option<&'a str>,
    answer: Option<&'a str>,
    risk: Option<Risk>,
    owner: Option<&'a str>,
    drop_reason: Option<&'a str>,
    related: Vec<Place<'a>>,
    sources: Vec<Source<'a>>,
}

impl<'a> Finding<'a> {
    pub fn new(finding: &'a finding::Finding, risk: Option<Risk>) -> Self {
        let Place {
            path,
            line,
            end_line,
        } = (&finding.anchor).into();
        let source = |raw_finding: &'a crate::domain::claim::RawFinding| Source {
            name: &raw_finding.source,
            rule: raw_finding.rule.as_deref(),
            url: raw_finding.url.as_deref(),
            confidence: raw_finding.confidence,
            claims: raw_finding.asserts.as_deref(),
            text: raw_finding.original_text().into(),
        };
        Self {
            id: &finding.id,
            path,
            line,
            end_line,
            side: finding.anchor.side(),
            severity: finding.severity,
            confidence: finding.confidence.value(),
            estimated: finding.confidence.is_estimate(),
            confidence_basis: finding.confidence.basis(),
            state: finding.state,
            below_floor_reason: finding.below_floor.as_deref(),
            evidence: finding.evidence,
            evidence_stale: finding.run_is_stale,
            code_changed: finding.code_changed,
            title: finding.title(),
            body: finding.body(),
            scenario: finding.scenario(),
            suggestion: finding.suggestion(),
            question: finding.question(),
            answer: finding.answer(),
            risk,
            owner: finding.owner(),
            drop_reason: finding.drop_reason(),
            related: finding.related.iter().map(Place::from).collect(),
            sources: finding.raw_findings().map(source).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct Findings<'a, T: Serialize> {
    pub change: Value,
    #[serde(flatten)]
    pub more: T,
    pub findings: Vec<Finding<'a>>,
}

pub fn change(change: &Change) -> Value {
    json!({ "target": change.target().to_string(), "title": change.title, "base": change.base, "head": change.head, "url": change.pull.as_ref().map(|pull| &pull.url) })
}

pub fn run(run: &Run) -> Value {
    let Run {
        kind,
        outcome,
        finding,
        runner,
        command,
        selection,
        base,
        head,
        sandbox,
        duration_ms,
        summary,
        notes,
        tests,
        excerpt,
        wants_fetch,
        ci,
        ..
    } = run;
    json!({
        "kind": kind, "outcome": outcome, "summary": summary, "notes": notes, "finding": finding, "runner": runner, "command": command,
        "selection": selection, "base": base, "head": head, "sandbox": sandbox, "duration_ms": duration_ms, "excerpt": excerpt,
        "dependency_changes": wants_fetch, "ci": ci, "tests": tests,
    })
}
