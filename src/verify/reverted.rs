//! Whether a change's tests fail without its product code. If they still pass, they prove nothing.

use super::layout::{Content, FileTree};
use super::report::{Report, is_within};
use super::{Suite, Trial, Verifier, judge, runners};
use crate::domain::anchor::Side;
use crate::domain::diff::FileChange;
use crate::domain::path::{below, extension};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::{Outcome, Run, RunKind, TestClass, TestResult, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::git::Repo;
use crate::syntax::rust_tests::halves;

/// A change's files, by whether their tests or their product code changed. A Rust file can be in both.
#[derive(Default)]
pub struct TestSplit {
    pub tests: Vec<String>,
    pub product: Vec<String>,
    /// What each product file is without the change, its tests kept.
    reverted: Vec<(String, Option<Content>)>,
}

impl TestSplit {
    pub fn of(repo: &Repo, files: &[FileChange]) -> Self {
        Self::among(repo, files, |_| false)
    }

    /// `has` says which other files there are, which tells a package's resources from its documentation.
    pub(super) fn among(repo: &Repo, files: &[FileChange], has: impl Fn(&str) -> bool) -> Self {
        let mut found = Self::default();
        for file in files {
            let path = file.path.to_string();
            let mut reverted = file.old.map(Content::Stored);
            let is_resource = runners::is_resource(&path, &has);
            match if is_resource {
                FileRole::Other
            } else {
                FileRole::of(&path)
            } {
                FileRole::Test if file.new.is_some() => found.tests.push(path),
                FileRole::Source | FileRole::Other => {
                    if extension(&path) == "rs" {
                        let [old, new] = [file.old, file.new].map(|entry| {
                            entry
                                .and_then(|entry| repo.text(entry).ok())
                                .map(|text| halves(text.content()))
                                .unwrap_or_default()
                        });
                        found.tests.extend(
                            (old.tests != new.tests && !new.tests.is_empty()).then(|| path.clone()),
                        );
                        if old
                            .product
                            .split_whitespace()
                            .eq(new.product.split_whitespace())
                        {
                            continue;
                        }
                        reverted = reverted.map(|_| {
                            Content::Written(format!("{}\n\n{}", old.product, new.tests).into())
                        });
                    }
                    found.product.push(path.clone());
                    found.reverted.push((path, reverted));
                }
                _ => {}
            }
        }
        found
    }

    pub(super) fn revert(&self, head: &FileTree) -> FileTree {
        let mut layout = head.clone();
        for (path, content) in &self.reverted {
            layout.set(path, content.clone());
        }
        layout
    }
}

pub(super) struct Plan {
    suite: Suite,
    layout: FileTree,
    tests: Vec<String>,
}

impl Verifier<'_> {
    pub(super) fn plan_reverted(&self, suite: &Suite, run: &Run) -> Option<Plan> {
        let halves = TestSplit::among(self.setting.repo, &self.files, |path| self.head.has(path));
        let tests: Vec<String> = halves
            .tests
            .iter()
            .filter(|path| {
                below(&suite.root, path).is_some()
                    && (suite.runner.claims(path) || is_expected_output(path))
            })
            .cloned()
            .collect();
        let has_code = halves
            .product
            .iter()
            .any(|path| FileRole::of(path) == FileRole::Source);
        if run.kind != RunKind::Tests || tests.is_empty() || !has_code {
            return None;
        }
        let reason = format!(
            "{} changed, with {} reverted",
            some_of(&tests),
            some_of(&halves.product)
        );
        let mut suite = Suite {
            reason,
            ..suite.clone()
        };
        if tests.iter().all(|test| suite.runner.takes_file(test)) {
            suite.targets = tests.iter().cloned().collect();
        }
        Some(Plan {
            suite,
            layout: halves.revert(&self.head),
            tests,
        })
    }

    /// Cargo and Go say nothing of a test that is compiled out.
    fn adds_unrun_test(&self, plan: &Plan, tested: &Run) -> bool {
        let declaration = pattern!(
            r"(?m)(?:#\[(?:\w+::)?test\]\s*(?:#\[.*\]\s*)*(?:async )?fn (\w+)|^func (Test\w+)\(\w+ \*testing\.T\))"
        );
        plan.tests
            .iter()
            .filter(|path| matches!(extension(path), "rs" | "go"))
            .any(|path| {
                let [old, new] =
                    [&self.base, &self.head].map(|side| side.text(self.setting.repo, path));
                let added = declaration
                    .captures_iter(&new)
                    .filter(|found| !old.contains(&found[0]));
                let mut names = added.filter_map(|found| {
                    Some(format!("::{}", found.get(1).or(found.get(2))?.as_str()))
                });
                names.any(|name| !tested.tests.iter().any(|test| test.name.ends_with(&name)))
            })
    }

    /// `tested` is the run of the same suite on the head.
    pub(super) fn reverted_fix(&self, plan: &Plan, tested: &Run) -> Result<Run> {
        let mut run = self.blank(
            RunKind::RevertedFix,
            format!("reverted: {}", plan.suite.title()),
            Some(&plan.suite),
            &[&plan.layout, &self.head],
        );
        if let Some(earlier) = self.reusable(&run) {
            return Ok(earlier);
        }
        if !tested
            .tests
            .iter()
            .any(|test| test.head == TestStatus::Pass)
        {
            return Ok(Run {
                summary:
                    "none of its tests passes on the head, so there is nothing to revert against"
                        .into(),
                ..run
            });
        }
        self.begin()?;
        let report = self.report(
            &plan.suite,
            Trial {
                label: "reverted",
                side: Side::Old,
                layout: &plan.layout,
            },
        )?;
        let is_selected = |name: &str| {
            plan.suite.targets != plan.tests.iter().cloned().collect()
                || plan.tests.iter().any(|file| is_within(name, file))
        };
        let results = tested
            .tests
            .iter()
            .filter(|test| test.head != TestStatus::Absent && is_selected(&test.name));
        let (is_new, mut results): (Vec<bool>, Vec<TestResult>) = results
            .map(|test| (test.base == TestStatus::Absent, result(test, &report)))
            .unzip();
        let has_doubt = results
            .iter()
            .zip(is_new)
            .any(|(test, is_new)| match test.class {
                TestClass::NotRun | TestClass::PreExisting => is_new,
                class => class != TestClass::Pass,
            });
        results.sort_by_key(|test| (test.class != TestClass::Fixed, test.class));
        run.tests = results;
        let caught: Vec<&str> = run
            .tests
            .iter()
            .filter(|test| test.class == TestClass::Fixed)
            .map(|test| test.name.as_str())
            .collect();
        let loads = report.with(TestStatus::Broken).next().is_none()
            && !run.tests.iter().any(|test| test.base == TestStatus::Broken);
        (run.outcome, run.summary) = match &report.unready {
            _ if !caught.is_empty() => (
                Outcome::Caught,
                format!(
                    "without the fix, {} failed: {}",
                    count(caught.len(), "test"),
                    some_of(&caught)
                ),
            ),
            Some(why) => (Outcome::Inconclusive, why.clone()),
            None if !loads
                && tested
                    .tests
                    .iter()
                    .any(|test| test.head == TestStatus::Broken && is_selected(&test.name)) =>
            {
                (
                    Outcome::Inconclusive,
                    "its tests do not compile or import, even with the change".into(),
                )
            }
            None if !loads => (
                Outcome::Inconclusive,
                "without the change its tests do not compile or import, which proves little".into(),
            ),
            None if has_doubt || run.count(TestClass::Pass) == 0 => (
                Outcome::Inconclusive,
                "some of its tests did not run on both sides, or were flaky or failing on the head"
                    .into(),
            ),
            None if self.adds_unrun_test(plan, tested) => (
                Outcome::Inconclusive,
                "a test that it adds did not run, perhaps for want of a feature or build tag"
                    .into(),
            ),
            None => (
                Outcome::NotCaught,
                "its tests still pass with the product code reverted".into(),
            ),
        };
        let failures = run
            .tests
            .iter()
            .filter(|test| test.base >= TestStatus::Fail)
            .take(if caught.is_empty() { 1 } else { caught.len() });
        run.excerpt =
            judge::excerpt(failures.map(|test| (test.name.as_str(), test.detail.as_str())));
        self.sign(&mut run, &[&report]);
        Ok(run)
    }
}

/// A snapshot or golden file, whose edit is a test's.
fn is_expected_output(path: &str) -> bool {
    matches!(extension(path), "snap" | "golden" | "ambr")
}

fn result(on_head: &TestResult, reverted: &Report) -> TestResult {
    let case = reverted.case(&on_head.name);
    let only_fails_to_import = |detail: &str| {
        // The same error from within the product code is the very bug.
        let raised_in = pattern!(r"(?m)^(\S+\.py):\d+: AttributeError\s*\z").captures(detail);
        let is_the_products = raised_in.is_some_and(|found| {
            FileRole::of(&found[1]) == FileRole::Source
                && !found[1].starts_with(['/', '.', '~', '$'])
        });
        pattern!(r"(?m)^E\s+(ImportError|ModuleNotFoundError|AttributeError: <?module )|Cannot find module")
            .is_match(detail)
            && !is_the_products
    };
    // JavaScript imports a missing name as `undefined`, and fails where the test first calls it.
    let calls_missing_name = |detail: &str| {
        let mut calls =
            pattern!(r"is not a (?:function|constructor)\n\s*at (.*)").captures_iter(detail);
        on_head
            .name
            .split("::")
            .next()
            .is_some_and(|file| calls.any(|call| call[1].contains(file)))
    };
    let base = match case {
        Some(case) if case.status == TestStatus::Fail && calls_missing_name(&case.detail) => {
            TestStatus::Broken
        }
        Some(case)
            if case.crashed
                && case.status == TestStatus::Broken
                && !only_fails_to_import(&case.detail) =>
        {
            TestStatus::Fail
        }
        Some(case) if case.status == TestStatus::Fail && only_fails_to_import(&case.detail) => {
            TestStatus::Broken
        }
        case => case.map_or(TestStatus::Absent, |case| case.status),
    };
    let class = match (base, on_head.head) {
        (
            TestStatus::Broken | TestStatus::Flaky | TestStatus::Absent | TestStatus::Skip,
            TestStatus::Pass,
        ) => TestClass::Inconclusive,
        (base, head) => judge::class(base, head, true),
    };
    TestResult {
        name: on_head.name.clone(),
        class,
        base,
        head: on_head.head,
        detail: case.map(|case| case.detail.clone()).unwrap_or_default(),
    }
}
