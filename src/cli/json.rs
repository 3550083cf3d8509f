//! The JSON that scripts read. Fields are added to it, and never changed or removed.

use crate::domain::diagnostic::Diagnostic;
use crate::domain::progress::{FindingProgress, FindingReply};
use crate::domain::suggestion::FixTrial;
use serde::Serialize;
use serde_json::{Value, json};

use crate::domain::anchor::{Anchor, Side};
use crate::domain::change::Change;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::finding::{Evidence, Finding, FindingState};
use crate::domain::floor::FloorReason;
use crate::domain::ids::FindingId;
use crate::domain::observations::{Cause, Difference};
use crate::domain::risk::Risk;
use crate::domain::run::Run;

#[derive(Serialize)]
pub struct PlaceJson<'a> {
    path: Option<&'a str>,
    line: Option<u32>,
    end_line: Option<u32>,
}

impl<'a> From<&'a Anchor> for PlaceJson<'a> {
    fn from(anchor: &'a Anchor) -> Self {
        Self {
            path: anchor.path(),
            line: anchor.lines().map(|lines| lines.start),
            end_line: anchor.lines().map(|lines| lines.end),
        }
    }
}

#[derive(Serialize)]
struct SourceJson<'a> {
    name: &'a str,
    rule: Option<&'a str>,
    url: Option<&'a str>,
    confidence: Option<f64>,
    claims: Option<&'a str>,
    text: String,
}

impl<'a> From<&'a RawFinding> for SourceJson<'a> {
    fn from(raw_finding: &'a RawFinding) -> Self {
        Self {
            name: &raw_finding.source,
            rule: raw_finding.rule.as_deref(),
            url: raw_finding.url.as_deref(),
            confidence: raw_finding.confidence,
            claims: raw_finding.asserts.as_deref(),
            text: raw_finding.original_text(),
        }
    }
}

#[derive(Serialize)]
pub struct FindingJson<'a> {
    id: &'a FindingId,
    #[serde(flatten)]
    place: PlaceJson<'a>,
    side: Side,
    severity: Severity,
    confidence: f64,
    estimated: bool,
    confidence_basis: String,
    state: FindingState,
    below_floor_reason: Option<&'a FloorReason>,
    evidence: Evidence,
    evidence_stale: bool,
    untested: bool,
    known_of_lines: &'a [String],
    code_changed: bool,
    posted: bool,
    progress: Option<&'a FindingProgress>,
    replies: &'a [FindingReply],
    title: &'a str,
    body: &'a str,
    scenario: Option<&'a str>,
    suggestion: Option<&'a str>,
    suggestion_tested: bool,
    tested_fix: Option<Value>,
    question: Option<&'a str>,
    answer: Option<&'a str>,
    risk: Option<Risk>,
    owner: Option<&'a str>,
    drop_reason: Option<&'a str>,
    related: Vec<PlaceJson<'a>>,
    sources: Vec<SourceJson<'a>>,
}

impl<'a> FindingJson<'a> {
    pub fn new(finding: &'a Finding, risk: Option<Risk>) -> Self {
        // `suggestion` always replaces the finding's own lines.
        let tested_in_place = finding
            .tested_fix()
            .filter(|trial| trial.edit.anchor() == finding.anchor);
        Self {
            id: &finding.id,
            place: PlaceJson::from(&finding.anchor),
            side: finding.anchor.side(),
            severity: finding.severity,
            confidence: finding.confidence.value(),
            estimated: finding.confidence.is_estimate(),
            confidence_basis: finding.confidence.basis(),
            state: finding.state,
            below_floor_reason: finding.floor_reason.as_ref(),
            evidence: finding.evidence,
            evidence_stale: finding.run_is_stale,
            untested: finding.is_untested,
            known_of_lines: &finding.line_facts,
            code_changed: finding.code_changed,
            posted: finding.is_posted,
            progress: finding.progress.as_deref(),
            replies: &finding.replies,
            title: finding.title(),
            body: finding.body(),
            scenario: finding.scenario(),
            suggestion: tested_in_place
                .map(|trial| trial.edit.code.as_str())
                .or(finding.suggestion()),
            suggestion_tested: tested_in_place.is_some(),
            tested_fix: finding.tested_fix().map(fix_trial),
            question: finding.question(),
            answer: finding.answer(),
            risk,
            owner: finding.owner(),
            drop_reason: finding.drop_reason(),
            related: finding.related.iter().map(PlaceJson::from).collect(),
            sources: finding.raw_findings().map(SourceJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
pub struct FindingsJson<'a, T: Serialize> {
    pub change: Value,
    /// The command's own fields.
    #[serde(flatten)]
    pub more: T,
    pub findings: Vec<FindingJson<'a>>,
}

pub fn change(change: &Change) -> Value {
    json!({
        "target": change.target().to_string(),
        "title": change.title,
        "base": change.base,
        "head": change.head,
        "url": change.pull.as_ref().map(|pull| &pull.url),
    })
}

fn cause(cause: &Cause) -> Value {
    let PlaceJson {
        path,
        line,
        end_line,
    } = PlaceJson::from(&cause.hunk);
    json!({ "path": path, "line": line, "end_line": end_line, "tests": cause.tests })
}

fn difference(difference: &Difference) -> Value {
    json!({
        "call": difference.example.call,
        "base": difference.example.base,
        "head": difference.example.head,
        "path": difference.path,
        "line": difference.line,
        "class": difference.class,
        "expected": difference.expected,
        "test": difference.test,
    "further_examples": difference.further_examples,
    })
}

fn diagnostic(diagnostic: &Diagnostic) -> Value {
    json!({
        "path": diagnostic.anchor.path(),
        "line": diagnostic.line(),
        "rule": diagnostic.rule,
        "severity": diagnostic.severity,
        "title": diagnostic.title,
    })
}

fn fix_trial(trial: &FixTrial) -> Value {
    json!({
        "path": trial.edit.path,
        "line": trial.edit.lines.start,
        "end_line": trial.edit.lines.end,
        "code": trial.edit.code,
        "outcome": trial.outcome,
        "summary": trial.summary,
    })
}

pub fn run(run: &Run) -> Value {
    json!({
        "kind": run.kind,
        "outcome": run.outcome,
        "summary": run.summary,
        "notes": run.notes,
        "finding": run.finding,
        "fixes": run.fixes.iter().map(fix_trial).collect::<Vec<_>>(),
        "runner": run.runner,
        "command": run.command,
        "selection": run.selection,
        "base": run.base,
        "head": run.head,
        "merged_onto": run.merged_onto,
        "untested": run.untested_files(),
        "sandbox": run.sandbox,
        "duration_ms": run.duration_ms,
        "excerpt": run.excerpt,
        "dependency_changes": run.wants_fetch,
        "ci": run.ci,
        "tests": run.tests,
        "causes": run.causes.iter().map(cause).collect::<Vec<_>>(),
        "coverage": run.coverage,
        "mutants": run.mutants,
        "differences": run.differences.iter().map(difference).collect::<Vec<_>>(),
        "diagnostics": run.diagnostics_by_place().map(diagnostic).collect::<Vec<_>>(),
        "has_more_to_do": run.has_more_to_do,
    })
}
