//! Storing a run, with the findings that it raises.

use crate::app::import::import;
use crate::app::open_change::OpenChange;
use crate::config::variable;
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity, VERIFY_SOURCE};
use crate::domain::finding::FindingState;
use crate::domain::origin::RunPart;
use crate::domain::risk::Risk;
use crate::domain::run::{Outcome, Run, RunKind, TestClass, TestResult};
use crate::domain::text::count;
use crate::error::Result;
use crate::ingest::ImportBatch;
use crate::render::defuse::fenced;
use crate::verify::deciding_lines;

/// With more regressions than this, a run raises one finding and not one for each test.
const FINDINGS_FOR_A_RUN: usize = 5;

/// A run's text gets posted, and the name of a home folder is private.
pub fn without_home_folder(mut run: Run) -> Run {
    if let Some(home) = variable("HOME").filter(|home| home.len() > 1) {
        let details = run.tests.iter_mut().map(|test| &mut test.detail);
        for text in details
            .chain([&mut run.excerpt, &mut run.summary])
            .chain(&mut run.notes)
        {
            *text = text.replace(&format!("{home}/"), "~/");
        }
    }
    run
}

pub fn store_run(open: &mut OpenChange, run: Run) -> Result<()> {
    let run = without_home_folder(run);
    open.write(|open| {
        open.catch_up()?;
        let last = open
            .records
            .runs
            .iter()
            .rfind(|known| known.subject == run.subject);
        if last.is_none_or(|last| **last != run) {
            open.store.append(&open.change.key, [&run])?;
        }
        // A finding about all of a run's failures goes on standing for them as they change, unless it was dropped.
        let is_about_all = |finding: &RawFinding| {
            matches!(
                run.part_that_raised(&finding.origin),
                Some(RunPart::Failures { .. })
            )
        };
        let mut raised = findings_of(&run);
        if raised.iter().any(is_about_all) {
            let known = open.finding_set()?.findings;
            if known.iter().any(|finding| {
                finding.state != FindingState::Dropped && is_about_all(finding.lead())
            }) {
                raised.clear();
            }
        }
        let incoming = raised.into_iter().map(Into::into).collect();
        import(
            open,
            vec![ImportBatch {
                incoming,
                ..ImportBatch::default()
            }],
        )?;
        Ok(())
    })
}

fn findings_of(run: &Run) -> Vec<RawFinding> {
    let finding = |test: Option<&TestResult>, title: String, detail: &str| RawFinding {
        source: VERIFY_SOURCE.into(),
        origin: run.origin(test.map(|test| test.name.as_str())),
        anchor: test.map_or(Anchor::Change, place_of),
        confidence: Some(1.0),
        body: fenced("text", detail),
        severity: Severity::Error,
        title,
        ..RawFinding::default()
    };
    if run.outcome == Outcome::NotCaught {
        return vec![RawFinding {
            body: format!(
                "With {}, they still pass, so they prove nothing about it.",
                run.selection
            ),
            severity: Severity::Warning,
            risk: Some(Risk::UntestedBehaviour),
            ..finding(
                None,
                format!(
                    "The change's tests pass without the change ({})",
                    run.runner
                ),
                "",
            )
        }];
    }
    if run.outcome != Outcome::Regression {
        return Vec::new();
    }
    let regressions: Vec<&TestResult> = run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Regression)
        .collect();
    if regressions.len() > FINDINGS_FOR_A_RUN {
        return vec![finding(
            None,
            format!(
                "Regression: {} fail in {}",
                count(regressions.len(), "test"),
                run.runner
            ),
            &run.excerpt,
        )];
    }
    if run.kind != RunKind::Tests
        || regressions.is_empty()
        || regressions.iter().any(|test| test.is_whole_run())
    {
        return vec![finding(
            None,
            format!("Regression: {} fails on the head alone", run.runner),
            &run.excerpt,
        )];
    }
    let one_test = |test: &TestResult| {
        finding(
            Some(test),
            format!("Regression: {} fails", test.name),
            &deciding_lines(&test.detail),
        )
    };
    regressions.into_iter().map(one_test).collect()
}

/// The test's file, at the last of its lines that the failure names.
fn place_of(test: &TestResult) -> Anchor {
    let Some(path) = &test.file else {
        return Anchor::Change;
    };
    let name = crate::domain::path::file_name(path);
    let mention = test
        .detail
        .rsplit_once(&format!("{name}:"))
        .or_else(|| test.detail.rsplit_once(&format!("{name}\", line ")));
    let line = mention.and_then(|(_, rest)| {
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    });
    Anchor::new(Some(path.to_string()), line, None)
}
