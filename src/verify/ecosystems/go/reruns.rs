//! Running part of a package again, where one failure keeps `go test` from showing others.

use std::collections::{BTreeMap, BTreeSet};

use super::go_test::{GoTest, unit_of};
use super::run::own_files;
use crate::domain::path::{below, folder_of};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::report::{FailureKind, Report, TestCase, TestId};

const MAX_RERUNS_AFTER_PANIC: usize = 10;

fn package_argument(root: &str, unit: &str) -> String {
    format!("./{}", below(root, unit).unwrap_or(""))
}

/// A panic ends its whole package. This runs such packages again, without the tests that have a result.
pub fn run_tests_after_panics(
    context: &mut RunContext<'_>,
    go_test: &GoTest<'_>,
    report: &mut Report,
) -> Result<()> {
    for _ in 0..MAX_RERUNS_AFTER_PANIC {
        let can_go_on = |unit: &&String| !report.cases.contains_key(&TestId::of_unit(*unit));
        let Some(unit) = report.cut_short.iter().find(can_go_on).cloned() else {
            break;
        };
        let finished = report.cases.keys().filter(|id| id.unit == unit);
        let names: BTreeSet<&str> = finished.map(|id| id.function.as_str()).collect();
        let rest = [
            format!("-skip=^({})$", Vec::from_iter(names).join("|")),
            package_argument(go_test.root, &unit),
        ];
        report.cut_short.remove(&unit);
        report.absorb(go_test.run(context, &rest)?);
    }
    // A test that ended the process within a subtest was left out whole, with its later subtests.
    let ended_in_subtest = report
        .failing_parents
        .iter()
        .filter(|id| report.cases.contains_key(id));
    report
        .cut_short
        .extend(ended_in_subtest.map(|id| id.unit.clone()));
    Ok(())
}

/// A test fails with its subtests, and `TestMain` with its package's tests, so a failure of their own does not show.
/// This runs them again without the tests that fail.
pub fn add_hidden_failures(
    context: &mut RunContext<'_>,
    go_test: &GoTest<'_>,
    report: &mut Report,
) -> Result<()> {
    let mut failures_by_unit: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (id, case) in &report.cases {
        if case.status == TestStatus::Fail && !report.cut_short.contains(&id.unit) {
            failures_by_unit
                .entry(id.unit.clone())
                .or_default()
                .push(id.name_in_unit());
        }
    }
    for (unit, failures) in failures_by_unit {
        let skipped: Vec<String> = failures.iter().map(|name| exact_pattern(name)).collect();
        let mut targets = vec![format!("-skip={}", skipped.join("|"))];
        if !has_test_main(context.files(), go_test.root, &unit)? {
            let parents: BTreeSet<&str> = failures
                .iter()
                .filter_map(|name| Some(name.split_once('/')?.0))
                .collect();
            if parents.is_empty() {
                continue;
            }
            targets.push(format!("-run=^({})$", Vec::from_iter(parents).join("|")));
        }
        targets.push(package_argument(go_test.root, &unit));
        for (id, case) in go_test.run_step(context, go_test.step(&targets))?.cases {
            if case.has_failed() && report.failing_parents.contains(&id) {
                let detail = format!(
                    "{}\nIt fails even with the failing tests left out.",
                    case.detail
                );
                let own_failure = TestCase::new(TestStatus::Fail, &detail)
                    .failing_by(FailureKind::WithoutFailingTests);
                report
                    .cases
                    .entry(id)
                    .or_insert(own_failure.sometimes_unlisted(true));
            }
        }
    }
    Ok(())
}

/// Go matches each level of a test's name with a pattern of its own.
fn exact_pattern(name: &str) -> String {
    let levels: Vec<String> = name
        .split('/')
        .map(|level| format!("^{}$", regex::escape(level)))
        .collect();
    levels.join("/")
}

fn has_test_main(files: &FileTree, root: &str, unit: &str) -> Result<bool> {
    for path in own_files(files, root)
        .filter(|path| path.ends_with("_test.go") && unit_of(folder_of(path)) == unit)
    {
        if pattern!(r"(?m)^func TestMain\(").is_match(&files.text(path)?) {
            return Ok(true);
        }
    }
    Ok(false)
}
