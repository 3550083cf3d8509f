//! The findings that coverage, mutants and behaviour differences raise.
//!
//! Each is a question for the maintainer. Only the most telling of each kind is open, and the rest are below the floor.

use crate::domain::evidence::Evidence;
use crate::domain::role::{is_outside_product, may_be_benchmark};
use std::collections::HashSet;
use std::sync::Arc;

use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity, VERIFY_SOURCE};
use crate::domain::finding::Finding;
use crate::domain::lines::Side;
use crate::domain::observations::{Difference, FileCoverage};
use crate::domain::run::{Run, RunKind, RunPart};
use crate::domain::text::count;
use crate::render::defuse::fenced;

const OPEN_DIFFERENCES: usize = 2;
const MOST_OF_A_KIND: usize = 12;

pub fn observation_findings(run: &Run) -> Vec<RawFinding> {
    let (mut findings, most_open, reason) = match run.kind {
        RunKind::Coverage => (
            missed_lines(run),
            1,
            "another file has more lines that no test runs",
        ),
        RunKind::Mutants => (survivors(run), 1, "another surviving mutant ranks higher"),
        RunKind::Behaviour => (
            differences(run),
            OPEN_DIFFERENCES,
            "another difference ranks higher",
        ),
        _ => return Vec::new(),
    };
    findings.truncate(MOST_OF_A_KIND);
    let mut open_places = HashSet::new();
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.set_aside.is_none())
    {
        if open_places.len() == most_open || !open_places.insert(finding.anchor.clone()) {
            finding.set_aside = Some(reason.into());
        }
    }
    findings
}

/// The difference that a finding was raised for, if the run at this head still has it.
pub fn difference_of(finding: &Finding) -> Option<&Difference> {
    let run = finding.current_run()?;
    finding
        .raw_findings()
        .find_map(|raw| match run.part_that_raised(&raw.origin)? {
            RunPart::Observation(key) => run
                .differences
                .iter()
                .find(|difference| difference.key == key),
            _ => None,
        })
}

fn note(run: &Run, rule: &str, key: String, anchor: Anchor, title: String) -> RawFinding {
    RawFinding {
        source: VERIFY_SOURCE.into(),
        origin: run.origin_of(RunPart::Observation(key)),
        rule: Some(rule.into()),
        severity: Severity::Note,
        confidence: Some(1.0),
        anchor,
        title,
        ..RawFinding::default()
    }
}

fn missed_lines(run: &Run) -> Vec<RawFinding> {
    let mut files: Vec<&FileCoverage> = run
        .coverage
        .iter()
        .filter(|file| !file.missed.is_empty())
        .collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.missed.len()));
    files
        .into_iter()
        .map(|file| missed_lines_finding(run, file))
        .collect()
}

fn missed_lines_finding(run: &Run, file: &FileCoverage) -> RawFinding {
    let mut stretches = file.missed_stretches();
    let mut paragraphs = run.notes.clone();
    if stretches.len() > 1 {
        let listed: Vec<String> = stretches.iter().map(ToString::to_string).collect();
        paragraphs.insert(
            0,
            format!(
                "At {}, these are lines {}.",
                run.head.short(),
                listed.join(", ")
            ),
        );
    }
    stretches.sort_by_key(|lines| std::cmp::Reverse(lines.end - lines.start));
    let mut places = stretches
        .into_iter()
        .map(|lines| Anchor::Lines(file.path.clone(), Side::New, lines));
    let title = format!(
        "No test runs {} of this file",
        count(file.missed.len(), "changed line")
    );
    let finding = note(
        run,
        "not-run",
        file.key(),
        places.next().unwrap_or_default(),
        title,
    );
    let is_outside = is_outside_product(&file.path) || may_be_benchmark(&file.path);
    RawFinding {
        related: places.collect(),
        body: paragraphs.join("\n\n"),
        set_aside: is_outside
            .then(|| "it is an example, a benchmark or other code outside the product".into()),
        ..finding
    }
}

/// An upheld finding of missed lines stands while its file has any. This gives it the place and words of those that are left.
pub fn restate_missed_lines(finding: &mut Finding) {
    if !finding.state.is_upheld() || finding.evidence != Evidence::NotReproduced {
        return;
    }
    let Some(run) = finding.current_run() else {
        return;
    };
    let Some(file) = run.missed_lines_at(&finding.anchor) else {
        return;
    };
    let restated = missed_lines_finding(run, file);
    let lead = &mut Arc::make_mut(&mut finding.claims[0]).raw_finding;
    lead.title = restated.title;
    lead.body = restated.body;
    finding.anchor = restated.anchor;
    finding.related = restated.related;
    finding.evidence = Evidence::Pattern;
    finding.floor_reason = None;
}

fn survivors(run: &Run) -> Vec<RawFinding> {
    let mut lines = HashSet::new();
    let first_on_each_line = run
        .mutants
        .iter()
        .filter(|mutant| mutant.survives() && lines.insert(mutant.anchor()));
    first_on_each_line
        .map(|mutant| RawFinding {
            body: format!(
                "No further test fails with this edit:\n\n{}",
                fenced("diff", &mutant.as_diff())
            ),
            ..note(
                run,
                "mutant",
                mutant.key(),
                mutant.anchor(),
                mutant.sentence(),
            )
        })
        .collect()
}

fn differences(run: &Run) -> Vec<RawFinding> {
    let mut keys = HashSet::new();
    let unexpected = run
        .differences
        .iter()
        .filter(|difference| !difference.expected && keys.insert(&difference.key));
    let finding_of = |difference: &Difference| {
        let mut finding = note(
            run,
            "behaviour",
            difference.key.clone(),
            difference.anchor(),
            difference.sentence(),
        );
        finding.body = format!(
            "{}\n\nIs this intended?",
            fenced("text", &difference.as_text())
        );
        if difference.is_surprising() {
            finding.severity = Severity::Warning;
        } else {
            finding.set_aside = Some("only an error or an unusual input is affected".into());
        }
        finding
    };
    unexpected.map(finding_of).collect()
}
