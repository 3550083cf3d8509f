//! Running `go test -json`, and reading its events.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::path::join;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::{JobEnd, plain_text};
use crate::verify::context::RunContext;
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::step::Step;

const OUTPUT_LIMIT: usize = 20_000;
/// Stands in for the action of a test that ended its process.
const CRASH: &str = "crash";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct GoEvent {
    action: String,
    package: String,
    test: String,
    output: Option<String>,
}

/// The last thing that a package or a test did, and what it printed.
#[derive(Default)]
struct GoResult {
    action: String,
    output: String,
    has_crashed_in_subtest: bool,
}

/// By package and test. A package's own result has no test, and a build's errors have neither.
type GoResults = BTreeMap<(String, String), GoResult>;

pub struct GoTest<'a> {
    pub root: &'a str,
    pub module: &'a str,
    /// Those that turn the suite's tags on.
    pub options: &'a [String],
}

impl GoTest<'_> {
    /// `targets` choose the packages and the tests.
    pub fn run(&self, context: &mut RunContext<'_>, targets: &[String]) -> Result<Report> {
        let step = self
            .step(targets)
            .reported_as("go test", &[self.options, targets].concat());
        self.run_step(context, step)
    }

    pub fn step(&self, targets: &[String]) -> Step {
        Step::new(self.root, ["go", "test", "-json", "-count=1"])
            .args(self.options)
            .args(targets)
    }

    pub fn run_step(&self, context: &mut RunContext<'_>, step: Step) -> Result<Report> {
        let Self { root, module, .. } = *self;
        let mut results = GoResults::new();
        let end = context.run_reading(step, |line| {
            let event = serde_json::from_str(line).unwrap_or_else(|_| GoEvent {
                output: Some(format!("{line}\n")),
                ..GoEvent::default()
            });
            let result = results.entry((event.package, event.test)).or_default();
            match &event.output {
                Some(output)
                    if result.output.len() < OUTPUT_LIMIT && !output.starts_with("=== ") =>
                {
                    result.output += output
                }
                Some(_) => {}
                None => result.action = event.action,
            }
            event
                .output
                .map(|output| plain_text(output.trim_end()).into_owned())
        })?;
        let build_errors = results
            .remove(&Default::default())
            .unwrap_or_default()
            .output;

        blame_crashes(&mut results);

        let mut report = Report::default();
        for (
            (package, test),
            GoResult {
                action,
                output,
                has_crashed_in_subtest,
            },
        ) in &results
        {
            let unit = unit_of(&join(
                root,
                package
                    .strip_prefix(module)
                    .unwrap_or(package)
                    .trim_start_matches('/'),
            ));
            let prefix = if test.is_empty() {
                String::new()
            } else {
                format!("{test}/")
            };
            let mut inner = results
                .range((package.clone(), prefix.clone())..)
                .take_while(|((other, name), _)| other == package && name.starts_with(&prefix));
            let has_inner_failure = inner.any(|((_, name), result)| {
                name != test && result.action != "pass" && result.action != "skip"
            });
            let (function, case) = test.split_at(test.find('/').unwrap_or(test.len()));
            let id = TestId::new(&unit, function).with_case(case);
            let has_panicked =
                action == CRASH || (action == "fail" && output.contains("\npanic: "));
            if has_panicked {
                // A panic ends the whole package, so its later tests never ran.
                report.cut_short.insert(unit.clone());
            }
            match action.as_str() {
                // A panic is printed under the outermost test, whichever part of it panicked.
                _ if has_panicked && !test.is_empty() => {
                    if has_inner_failure || *has_crashed_in_subtest {
                        report.failing_parents.insert(id.clone());
                    }
                    report.add(id, TestCase::new(TestStatus::Fail, output))
                }
                // A test fails with each of its subtests, and a package with each of its tests.
                "fail" if has_inner_failure => {
                    report.failing_parents.insert(id);
                }
                "fail"
                    if test.is_empty()
                        && (output.contains("[build failed]")
                            || output.contains("[setup failed]")) =>
                {
                    report.add(id, TestCase::new(TestStatus::Broken, &build_errors));
                }
                "fail" if test.is_empty() => report.add(id, TestCase::crash(output)),
                _ if test.is_empty() => {}
                "pass" => report.add(id, TestCase::new(TestStatus::Pass, "")),
                "skip" => report.add(id, TestCase::new(TestStatus::Skip, output)),
                "fail" => report.add(id, TestCase::new(TestStatus::Fail, output)),
                _ => {
                    report.cases.insert(
                        TestId::of_unit(unit),
                        TestCase::crash(&format!("the runner ended during {test}\n{output}")),
                    );
                }
            }
        }
        if results.is_empty() && matches!(end, JobEnd::Exit(1..)) {
            report.add(
                TestId::whole_run(),
                TestCase::new(TestStatus::Broken, &build_errors),
            );
        }
        report.record_unexplained_end(&end, &[], &context.tail());
        Ok(report)
    }
}

/// A stack overflow or an exit ends a package with no result for the running test. If only one was running, it is the cause.
fn blame_crashes(results: &mut GoResults) {
    let mut running: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for ((package, test), result) in results.iter() {
        let has_package_failed = || {
            results
                .get(&(package.clone(), String::new()))
                .is_some_and(|own| own.action == "fail")
        };
        if matches!(result.action.as_str(), "run" | "cont")
            && !test.contains('/')
            && has_package_failed()
        {
            running
                .entry(package.clone())
                .or_default()
                .push(test.clone());
        }
    }
    for (package, tests) in running {
        let [test] = tests.as_slice() else { continue };
        let unfinished = results.extract_if(.., |(other, _), result| {
            *other == package && !matches!(result.action.as_str(), "pass" | "fail" | "skip")
        });
        let mut crash = GoResult {
            action: CRASH.into(),
            output: "the runner ended during this test\n".into(),
            has_crashed_in_subtest: false,
        };
        for ((_, name), result) in unfinished {
            crash.output += &result.output;
            crash.has_crashed_in_subtest |= name.starts_with(&format!("{test}/"));
        }
        results.insert((package, test.clone()), crash);
    }
}

/// A test is named by its package's folder, which is `.` at the repository's root.
pub fn unit_of(folder: &str) -> String {
    if folder.is_empty() {
        ".".into()
    } else {
        folder.into()
    }
}
