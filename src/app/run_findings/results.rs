//! The findings from the results of tests, checks and linters.

use super::observations::observation_findings;
use crate::domain::agreement::places_agree;
use crate::domain::anchor::Anchor;
use crate::domain::change::Change;
use crate::domain::claim::{RawFinding, Severity, VERIFY_SOURCE};
use crate::domain::diagnostic::Diagnostic;
use crate::domain::evidence::Evidence;
use crate::domain::failure_groups::{FailureGroup, failure_groups};
use crate::domain::finding::Finding;
use crate::domain::origin::Origin;
use crate::domain::origin::RunPart;
use crate::domain::risk::Risk;
use crate::domain::run::TestStatus;
use crate::domain::run::{Outcome, Run, RunKind, TestClass, TestResult};
use crate::domain::text::count;
use crate::domain::text::some_of;
use crate::render::defuse::fenced;
use crate::verify::deciding_lines;
use std::collections::HashSet;
use std::sync::Arc;

/// What is left of a new regression's finding once the `known` findings are counted. Each test is named by some
/// finding, so that no decision covers a test that it did not see.
pub fn without_known_failures(run: &Run, new: RawFinding, known: &[Finding]) -> Option<RawFinding> {
    let mut tests: HashSet<String> = run
        .part_that_raised(&new.origin)?
        .into_tests()
        .into_iter()
        .collect();
    let test_count = tests.len();
    for finding in known {
        match run.part_that_raised(&finding.lead().origin) {
            // A finding about all of a run's failures stands for later ones too, until it is dropped or lowered.
            Some(RunPart::Failures { .. })
                if test_count == 0 && !finding.is_dropped_or_lowered() =>
            {
                return None;
            }
            Some(part) => {
                for name in part.into_tests() {
                    tests.remove(&name);
                }
            }
            None => {}
        }
    }
    if tests.len() == test_count {
        Some(new)
    } else {
        remaining_failures(run, &tests, &new.anchor)
    }
}

pub fn findings_of(run: &Run) -> Vec<RawFinding> {
    match (run.kind, run.outcome) {
        (RunKind::RevertedFix, Outcome::NotCaught) => vec![RawFinding {
            body: format!(
                "With {}, they still pass, so they prove nothing about it.",
                run.selection
            ),
            severity: Severity::Warning,
            risk: Some(Risk::UntestedBehaviour),
            ..whole_run_finding(
                run,
                format!(
                    "The change's tests pass without the change ({})",
                    run.runner
                ),
            )
        }],
        (RunKind::Lint, _) => run
            .diagnostics
            .iter()
            .map(|diagnostic| lint_finding(run, diagnostic))
            .collect(),
        (_, Outcome::Regression) if !run.awaits_blame => regression_findings(run),
        _ => observation_findings(run),
    }
}

pub fn source_and_key(finding: &RawFinding) -> Option<(&str, &str)> {
    match &finding.origin {
        Origin::Run(origin) => Some((&finding.source, origin.observation_key()?)),
        _ => None,
    }
}

fn lint_finding(run: &Run, diagnostic: &Diagnostic) -> RawFinding {
    let Diagnostic {
        anchor,
        rule,
        severity,
        title,
        body,
        url,
        suggestion,
        key,
    } = diagnostic.clone();
    RawFinding {
        source: run.runner.clone(),
        origin: run.origin_of(RunPart::Observation(key)),
        anchor,
        rule,
        severity,
        title,
        body,
        url,
        suggestion,
        ..RawFinding::default()
    }
}

fn whole_run_finding(run: &Run, title: String) -> RawFinding {
    RawFinding {
        source: VERIFY_SOURCE.into(),
        origin: run.origin(None),
        confidence: Some(1.0),
        body: fenced("text", &run.excerpt),
        severity: Severity::Error,
        title,
        ..RawFinding::default()
    }
}

fn regression_findings(run: &Run) -> Vec<RawFinding> {
    match failure_groups(run) {
        Some(groups) => groups
            .iter()
            .map(|group| group_finding(run, group))
            .collect(),
        None => vec![all_failures_finding(run)],
    }
}

fn all_failures_finding(run: &Run) -> RawFinding {
    let regressions = run.count(TestClass::Regression);
    let title = if regressions > 1 {
        format!(
            "Regression: {} fail in {}",
            count(regressions, "test"),
            run.runner
        )
    } else if run
        .tests
        .first()
        .is_some_and(|test| test.base == TestStatus::Fail)
    {
        format!("Regression: {} has new complaints", run.runner)
    } else {
        format!("Regression: {} fails on the head alone", run.runner)
    };
    let mut hunks = run.causes.iter().map(|cause| cause.hunk.clone());
    RawFinding {
        anchor: hunks.next().unwrap_or_default(),
        related: hunks.collect(),
        ..whole_run_finding(run, title)
    }
}

/// A regression's finding lasts through pushes. This gives it the words of the newest run that shows it, and names that
/// run's head unless it is the current one. `runs` are oldest first.
pub fn restate_from_newest_run(finding: &mut Finding, runs: &[Arc<Run>], change: &Change) {
    let lead = &finding.claims[0];
    let shows_it = |run: &&Arc<Run>| {
        run.outcome == Outcome::Regression
            && run.raised(&lead.raw_finding.origin)
            && run.evidence_for(lead) == Some(Evidence::Reproduced)
    };
    let Some(run) = runs
        .iter()
        .filter(shows_it)
        .max_by_key(|run| run.is_for(change))
    else {
        return;
    };
    let when_decided = runs
        .iter()
        .filter(shows_it)
        .rfind(|run| *finding.decided_at.as_ref().unwrap_or(&finding.pin().commit) == run.head);
    let part = run.part_that_raised(&lead.raw_finding.origin);
    let names: HashSet<String> = part
        .clone()
        .into_iter()
        .flat_map(RunPart::into_tests)
        .collect();
    // A file or a script keeps its name whatever makes it fail, so a drop holds only while it fails in the same words.
    finding.code_changed |= finding.is_dropped_or_lowered()
        && when_decided.is_some_and(|earlier| {
            words_of_failing_groups(earlier, &names) != words_of_failing_groups(run, &names)
        });
    let restated = match part {
        Some(RunPart::Failures { .. }) => Some(all_failures_finding(run)),
        Some(_) => remaining_failures(run, &names, &finding.anchor),
        None => None,
    };
    if let Some(RawFinding {
        mut title, body, ..
    }) = restated
    {
        if run.head != change.head {
            title += &format!(" (at {})", run.head.short());
        }
        let lead = &mut Arc::make_mut(&mut finding.claims[0]).raw_finding;
        lead.title = title;
        lead.body = body;
    }
}

/// Words with digits are left out, since they vary between runs.
fn words_of_failing_groups<'a>(run: &'a Run, names: &HashSet<String>) -> HashSet<&'a str> {
    let regressions = run
        .tests
        .iter()
        .take_while(|test| test.class == TestClass::Regression);
    let groups = regressions.filter(|test| test.is_group && names.contains(&test.name));
    groups
        .flat_map(|test| test.detail.split_whitespace())
        .filter(|word| !word.contains(char::is_numeric))
        .collect()
}

/// A finding for those of `names` that still regress, if any does.
fn remaining_failures(run: &Run, names: &HashSet<String>, anchor: &Anchor) -> Option<RawFinding> {
    let regressions = run
        .tests
        .iter()
        .take_while(|test| test.class == TestClass::Regression);
    let tests: Vec<&TestResult> = regressions
        .filter(|test| names.contains(&test.name))
        .collect();
    if tests.is_empty() {
        return None;
    }
    let cause = run
        .causes
        .iter()
        .find(|cause| tests.iter().all(|test| cause.tests.contains(&test.name)));
    let hunk = cause
        .map(|cause| &cause.hunk)
        .filter(|hunk| places_agree(hunk, anchor));
    Some(group_finding(run, &FailureGroup { hunk, tests }))
}

/// Markdown would take the underscores of `__init__.py` for emphasis.
fn as_markdown(name: &str) -> String {
    if (name.contains("__") || name.contains('*')) && !name.contains('`') {
        format!("`{name}`")
    } else {
        name.into()
    }
}

fn group_finding(run: &Run, FailureGroup { hunk, tests }: &FailureGroup<'_>) -> RawFinding {
    let first = tests[0];
    let names: Vec<String> = tests.iter().map(|test| test.name.clone()).collect();
    let shown: Vec<String> = names.iter().map(|name| as_markdown(name)).collect();
    let mut body = fenced("text", &deciding_lines(&first.detail));
    if hunk.is_some() {
        let they_pass = if tests.len() == 1 {
            "It passes"
        } else {
            "They pass"
        };
        body = format!("{they_pass} again with this hunk reverted.\n\n{body}");
    }
    let (title, part) = match &names[..] {
        [name] => (
            format!("Regression: {} fails", shown[0]),
            RunPart::Test(name.clone()),
        ),
        _ => {
            body += &format!("\n\nThe tests: {}.", some_of(&shown));
            (
                format!("Regression: {} and {} more fail", shown[0], names.len() - 1),
                RunPart::Tests(names),
            )
        }
    };
    let place_of_test = place_of(first);
    RawFinding {
        origin: run.origin_of(part),
        related: Vec::from_iter(
            (hunk.is_some() && place_of_test != Anchor::Change).then(|| place_of_test.clone()),
        ),
        anchor: hunk.cloned().unwrap_or(place_of_test),
        body,
        ..whole_run_finding(run, title)
    }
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
