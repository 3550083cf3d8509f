//! From two reports to a verdict, by test name. Unknown, failed or skipped never reads as passed.

use std::collections::BTreeSet;

use super::report::{Report, WHOLE, is_within};
use crate::domain::pattern::pattern;
use crate::domain::run::{Outcome, Run, TestClass, TestResult, TestStatus};
use crate::domain::text::{clip, count, some_of};

const EXCERPT_LINES: usize = 8;

pub fn class(base: TestStatus, head: TestStatus, base_ran: bool) -> TestClass {
    use TestStatus::{Absent, Broken, Fail, Flaky, Pass, Skip};
    match (base, head) {
        (_, Absent | Skip) => TestClass::NotRun,
        (_, Flaky) | (Flaky, Fail) => TestClass::Flaky,
        (Fail, Pass) => TestClass::Fixed,
        (_, Pass) => TestClass::Pass,
        (Fail, Fail) => TestClass::PreExisting,
        (Broken, Fail | Broken) => TestClass::Inconclusive,
        (_, Fail) => TestClass::Regression,
        // With nothing run on the base, the fault may as well be this machine's.
        (_, Broken) if base_ran => TestClass::Regression,
        (_, Broken) => TestClass::Inconclusive,
    }
}

/// Whether a failure is the sandbox's refusal of a socket, the network or a path, which says nothing of the code.
pub fn was_refused(detail: &str) -> bool {
    let refusal = pattern!(
        r"(?x)
            (?m)^(?:E\ .*|\S*Error.*|.*(?:dial|listen)\ (?:tcp|udp).*|.*Os\ \{.*)
            (?:[Nn]etwork\ is\ unreachable|Temporary\ failure\ in\ name\ resolution|EAI_AGAIN|ENETUNREACH
            |(?:listen|connect)\ EPERM|socket:\ operation\ not\ permitted|Permission\ denied:\ '/(?:tmp|dev)/)"
    );
    let is_python_refusal = pattern!(
        r"(?s)E +PermissionError.*(?:socket|multiprocessing/synchronize)\.py:\d+: PermissionError"
    );
    refusal.is_match(detail) || is_python_refusal.is_match(detail)
}

/// Whether a test fails with the base's set-up only because that no longer fits the code, as after a rename.
pub fn is_outdated_set_up(detail: &str) -> bool {
    let misfit = pattern!(
        r"(?x)
            (?m)^E\ +fixture\ '.*'\ not\ found|conftest\.py:\d+:\ (?:AttributeError|ImportError|ModuleNotFoundError|TypeError)\s*\z
            |^E\ +(?:AttributeError:\ <?module\ |AttributeError:\ .*\ does\ not\ have\ the\ attribute|ImportError|ModuleNotFoundError)"
    );
    misfit.is_match(detail)
}

/// Every test that either side names, the gravest first.
pub fn compare(base: &Report, head: &Report) -> Vec<TestResult> {
    let is_gone =
        |name: &&String| base.status(name) != TestStatus::Broken && !head.cases.contains_key(*name);
    let names: BTreeSet<&String> = head
        .cases
        .keys()
        .chain(base.cases.keys().filter(is_gone))
        .collect();
    let base_ran = base.ran();
    let was_cut_off = |report: &Report, name: &str| {
        !report.cases.contains_key(name)
            && report
                .was_cut_short
                .iter()
                .any(|unit| is_within(name, unit))
    };
    // A case added to a parametrised test renumbers the later ones, which have not gone.
    let is_relabelled = |name: &str| {
        let Some((test, _)) = name.split_once('[') else {
            return false;
        };
        let cases = |report: &Report| {
            report
                .cases
                .range(format!("{test}[")..format!("{test}\\"))
                .count()
        };
        cases(head) >= cases(base)
    };
    // A failing test that only moved to another file is no new failure.
    let failed_elsewhere = |name: &str| {
        let Some((_, test)) = name.split_once("::") else {
            return false;
        };
        base.with(TestStatus::Fail).any(|(old, _)| {
            old.split_once("::").is_some_and(|(_, old)| old == test)
                && head.status(old) == TestStatus::Absent
        })
    };
    let result = |name: &String| {
        let own = head.cases.get(name);
        let was = if base.unready.is_some() || was_cut_off(base, name) {
            TestStatus::Broken
        } else {
            base.status(name)
        };
        let is = own.map_or(TestStatus::Absent, |case| case.status);
        let was = if (was, is) == (TestStatus::Absent, TestStatus::Fail) && failed_elsewhere(name) {
            TestStatus::Fail
        } else {
            was
        };
        let detail = match (was, is) {
            (_, TestStatus::Absent)
                if head.unready.is_some()
                    || head.status(name) == TestStatus::Broken
                    || was_cut_off(head, name) =>
            {
                "the head broke before it ran"
            }
            (_, TestStatus::Absent) if is_relabelled(name) => "its cases have other names now",
            (_, TestStatus::Absent) => "deleted or renamed by the change",
            (TestStatus::Pass | TestStatus::Fail, TestStatus::Skip) => "skipped by the change",
            (_, TestStatus::Skip) => "skipped",
            _ => own.map_or("", |case| &case.detail),
        };
        let class = match class(was, is, base_ran) {
            TestClass::Regression if was_refused(detail) => TestClass::Inconclusive,
            class => class,
        };
        TestResult {
            name: name.clone(),
            class,
            base: was,
            head: is,
            detail: detail.into(),
        }
    };
    let mut results: Vec<TestResult> = names.into_iter().map(result).collect();
    results.sort_by_key(|result| result.class);
    results
}

/// Tests that ran on the base, and that the change deleted or skipped.
pub fn silenced(tests: &[TestResult]) -> Vec<&str> {
    let is_silenced = |test: &&TestResult| {
        test.class == TestClass::NotRun
            && test.detail.ends_with("by the change")
            && test.base != TestStatus::Skip
    };
    tests
        .iter()
        .filter(is_silenced)
        .map(|test| test.name.as_str())
        .collect()
}

/// Sets the outcome, summary and excerpt of a run of tests from its results. `doubt` is why they make no pass.
pub fn conclude(run: &mut Run, doubt: Option<&str>) {
    run.tests.sort_by_key(|result| result.class);
    let gravest = run.tests.first().map(|test| test.class);
    let has_passes = run.count(TestClass::Pass) + run.count(TestClass::Fixed) > 0;
    run.outcome = match gravest {
        Some(TestClass::Regression) => Outcome::Regression,
        Some(TestClass::Inconclusive) => Outcome::Inconclusive,
        _ if doubt.is_some() => Outcome::Inconclusive,
        Some(TestClass::Flaky) => Outcome::Flaky,
        Some(TestClass::PreExisting) => Outcome::PreExisting,
        _ if has_passes => Outcome::Pass,
        _ => Outcome::Inconclusive,
    };
    let classes = [
        TestClass::Regression,
        TestClass::Inconclusive,
        TestClass::Flaky,
        TestClass::PreExisting,
        TestClass::Fixed,
        TestClass::Pass,
        TestClass::NotRun,
    ];
    let counts = classes
        .into_iter()
        .filter(|class| run.count(*class) > 0)
        .map(|class| match class {
            TestClass::Regression => count(run.count(class), "regression"),
            _ => format!("{} {class}", run.count(class)),
        });
    run.summary = match (doubt, run.tests.first()) {
        (Some(why), _) if run.outcome == Outcome::Inconclusive => why.into(),
        (_, None) => "no test ran".into(),
        (_, Some(test)) if test.name == WHOLE && test.class == TestClass::Regression => {
            "it runs on the base, and breaks on the head".into()
        }
        (_, Some(test)) if test.name == WHOLE && test.class == TestClass::Inconclusive => {
            "it could not finish on either side".into()
        }
        _ => counts.collect::<Vec<_>>().join(", "),
    };
    if run
        .tests
        .iter()
        .any(|test| test.class < TestClass::NotRun && was_refused(&test.detail))
    {
        run.notes.push(
            "Some tests need a socket, the network or a path that the sandbox refuses.".into(),
        );
    }
    let silenced = silenced(&run.tests);
    if !silenced.is_empty() {
        run.notes.push(format!(
            "The change deleted or skipped {}: {}.",
            count(silenced.len(), "test"),
            some_of(&silenced)
        ));
    }
    run.excerpt = excerpt(
        run.tests
            .iter()
            .filter(|test| test.class < TestClass::NotRun)
            .map(|test| (test.name.as_str(), test.detail.as_str())),
    );
}

/// The first few failures, each with the lines that say what went wrong.
pub fn excerpt<'a>(failures: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    failures
        .take(3)
        .map(|(name, detail)| {
            format!("{name}\n{}", deciding_lines(detail))
                .trim_end()
                .to_owned()
        })
        .collect::<Vec<_>>()
        .join("\n\n")
}

pub fn deciding_lines(detail: &str) -> String {
    let is_noise = |line: &str| {
        line.trim().is_empty()
            || line.trim_start().starts_with("at ")
            || line.contains("RUST_BACKTRACE")
    };
    let lines: Vec<&str> = detail.lines().filter(|line| !is_noise(line)).collect();
    let telling = pattern!(r"^[>E] |panicked at|^error|Error\b|^the runner|^panic:");
    let from = lines
        .iter()
        .position(|line| telling.is_match(line))
        .unwrap_or(0);
    let is_only_a_heading = lines
        .get(from)
        .is_some_and(|line| line.starts_with("the runner"));
    let shown = lines
        .iter()
        .skip(from)
        .enumerate()
        .filter(|(at, _)| *at == 0 || !is_only_a_heading || at + EXCERPT_LINES > lines.len());
    shown
        .take(EXCERPT_LINES)
        .map(|(_, line)| clip(line, 200))
        .collect::<Vec<_>>()
        .join("\n")
}
