//! Verifying a whole change: every suite that it can reach, and then its tests with the fix reverted.

use super::reverted::best_reverted_run;
use super::suite::SuiteComparison;
use super::suite_runs::SuiteRuns;
use crate::domain::run::{Run, RunKind, TestStatus};
use crate::error::Result;
use crate::verify::ecosystems::command;
use crate::verify::evidence::{TestedChange, TestedSuite};
use crate::verify::options::KindSet;
use crate::verify::plan::projects_to_test;
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::Verifier;
use std::sync::Arc;

/// Runs the tests, the checks and the reverted fix.
///
/// `publish` gets each run as soon as it is known. A later run on the same subject replaces an earlier one.
pub fn verify_change(
    verifier: &Verifier<'_>,
    publish: &mut dyn FnMut(&Run) -> Result<()>,
) -> Result<TestedChange> {
    let options = verifier.options;
    let changed = verifier.changed_paths();
    let reach = (!options.every_project).then_some(&changed[..]);
    let has_own_gate = options.is_gate_run && !verifier.rules.pre_push.is_empty();
    let projects = if has_own_gate {
        vec![command::pre_push_project(
            &verifier.rules.pre_push,
            &verifier.projects,
        )]
    } else {
        projects_to_test(&verifier.projects, &verifier.head, verifier.rules, reach)?
    };
    let mut results = SuiteRuns::new(verifier, publish);
    let is_about_the_change = !options.is_gate_run && !options.every_project;
    let wants_evidence = is_about_the_change
        && !results.evidence_time.is_zero()
        && KindSet::EVIDENCE
            .iter()
            .any(|kind| options.kinds.contains(*kind));
    let mut tested = Vec::new();
    for project in &projects {
        for suite in project.suites(&verifier.head, reach)? {
            let feeds_later_run = suite.kind == RunKind::Tests
                && (options.kinds.contains(RunKind::RevertedFix) || wants_evidence);
            if !options.kinds.contains(suite.kind) && !feeds_later_run {
                continue;
            }
            if let Some((suite, comparison)) = results.run_suite(project.as_ref(), suite)? {
                tested.push((project.clone(), suite, comparison));
            }
        }
    }
    if !has_own_gate && !results.runs.iter().any(|run| run.kind == RunKind::Tests) {
        results.add_no_tests_run();
    }
    let mut runs = results.publish_changes()?;
    if options.kinds.contains(RunKind::RevertedFix) && is_about_the_change {
        let split = TestSplit::of_change(verifier)?;
        for project in &projects {
            let own = tested
                .iter()
                .filter(|(tested_project, ..)| Arc::ptr_eq(tested_project, project));
            let candidates: Vec<_> = own
                .map(|(_, suite, comparison)| (suite, comparison))
                .collect();
            if let Some(run) = best_reverted_run(verifier, project.as_ref(), &split, &candidates)? {
                (results.publish)(&run)?;
                runs.push(run);
            }
        }
    }
    let mut suites = Vec::new();
    for (project, suite, SuiteComparison { head, .. }) in tested {
        if wants_evidence
            && suite.kind == RunKind::Tests
            && head.has_status(TestStatus::Pass)
            && !head.hit_limit
        {
            suites.push(TestedSuite {
                project,
                suite,
                head,
            });
        }
    }
    Ok(TestedChange {
        runs,
        suites,
        evidence_time: results.evidence_time,
    })
}
