//! Grouping a run's regressions by their cause. Each group becomes one finding.

use std::collections::{BTreeMap, HashMap};

use super::anchor::Anchor;
use super::run::{Run, RunKind, TestClass, TestResult};

/// With more causes or more regressed tests than these, a run raises one finding for all of them.
const FINDINGS_FOR_A_RUN: usize = 5;
const TESTS_NAMED_IN_FINDINGS: usize = 200;

/// Regressed tests that fail for one cause.
pub struct FailureGroup<'a> {
    /// `None` if no one hunk was found to explain them. They are then the cases of one test function.
    pub hunk: Option<&'a Anchor>,
    pub tests: Vec<&'a TestResult>,
}

fn by_cause(run: &Run) -> Vec<FailureGroup<'_>> {
    let hunk_of: HashMap<&String, &Anchor> = run
        .causes
        .iter()
        .flat_map(|cause| cause.tests.iter().map(|name| (name, &cause.hunk)))
        .collect();
    let mut groups: BTreeMap<_, Vec<&TestResult>> = BTreeMap::new();
    for test in run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Regression)
    {
        let hunk = hunk_of.get(&test.name).copied();
        let function = if hunk.is_some() {
            None
        } else {
            test.name.split('[').next()
        };
        groups.entry((hunk, function)).or_default().push(test);
    }
    groups
        .into_iter()
        .map(|((hunk, _), tests)| FailureGroup { hunk, tests })
        .collect()
}

/// `None` if the run names no test, or too many, so that its regressions are one finding.
pub fn failure_groups(run: &Run) -> Option<Vec<FailureGroup<'_>>> {
    if run.kind != RunKind::Tests || run.count(TestClass::Regression) > TESTS_NAMED_IN_FINDINGS {
        return None;
    }
    let groups = by_cause(run);
    let names_each_test = groups.iter().all(|group| !group.tests[0].is_whole_run());
    (names_each_test && (1..=FINDINGS_FOR_A_RUN).contains(&groups.len())).then_some(groups)
}
