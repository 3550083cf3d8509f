//! A run's outcome and summary, from its tests' classes. A run passes only if a test did.

use super::excerpt::excerpt;
use crate::domain::run::{Outcome, Run, RunKind, TestClass, WHOLE_RUN};
use crate::domain::text::{count, some_of};

const CLASSES_IN_SUMMARY: [TestClass; 7] = [
    TestClass::Regression,
    TestClass::Inconclusive,
    TestClass::Flaky,
    TestClass::PreExisting,
    TestClass::Fixed,
    TestClass::Pass,
    TestClass::NotRun,
];

/// Sets the outcome, summary and excerpt. `doubt` is a reason, apart from the tests' classes, why this is no pass.
pub fn conclude(run: &mut Run, doubt: Option<&str>) {
    run.tests.sort_by_key(|test| test.class);
    let has_passes = run.count(TestClass::Pass) + run.count(TestClass::Fixed) > 0;
    run.outcome = match run.tests.first().map(|test| test.class) {
        Some(TestClass::Regression) => Outcome::Regression,
        Some(TestClass::Inconclusive) => Outcome::Inconclusive,
        _ if doubt.is_some() => Outcome::Inconclusive,
        // A check is one command, so no other test of its run can pass.
        _ if !has_passes && run.kind == RunKind::Tests => Outcome::Inconclusive,
        Some(TestClass::Flaky) => Outcome::Flaky,
        Some(TestClass::PreExisting) => Outcome::PreExisting,
        _ if has_passes => Outcome::Pass,
        _ => Outcome::Inconclusive,
    };
    run.summary = match doubt {
        Some(doubt) if run.outcome == Outcome::Inconclusive => doubt.into(),
        _ => summary(run, has_passes),
    };
    if run.outcome == Outcome::Regression {
        run.doubt = doubt.map(String::from).or_else(|| inconclusive_tests(run));
    }
    let silenced = run.silenced_tests();
    if !silenced.is_empty() {
        let note = format!(
            "The change deleted or skipped {}: {}.",
            count(silenced.len(), "test"),
            some_of(&silenced)
        );
        run.notes.push(note);
    }
    let failures = run
        .tests
        .iter()
        .filter(|test| test.class < TestClass::NotRun);
    run.excerpt = excerpt(failures.map(|test| (test.name.as_str(), test.detail.as_str())));
}

/// Tests that a crash kept from running are not among these. They are part of the regression that is dropped.
fn inconclusive_tests(run: &Run) -> Option<String> {
    let inconclusive = run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Inconclusive);
    let names: Vec<&str> = inconclusive.map(|test| test.name.as_str()).collect();
    (!names.is_empty()).then(|| format!("there is no result for {}", some_of(&names)))
}

fn summary(run: &Run, has_passes: bool) -> String {
    let Some(gravest) = run.tests.first() else {
        return "no test ran".into();
    };
    match gravest.class {
        TestClass::Regression if gravest.name == WHOLE_RUN => {
            return "it runs on the base, and breaks on the head".into();
        }
        TestClass::Inconclusive if gravest.name == WHOLE_RUN => {
            return "it could not finish on either side".into();
        }
        _ => {}
    }
    let mut counts = Vec::new();
    for class in CLASSES_IN_SUMMARY {
        match run.count(class) {
            0 => {}
            number if class == TestClass::Regression => counts.push(count(number, "regression")),
            number => counts.push(format!("{number} {class}")),
        }
    }
    let counts = counts.join(", ");
    if run.outcome == Outcome::Inconclusive && !has_passes {
        format!("no test passed: {counts}")
    } else {
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify::judge::compare::compare;
    use crate::verify::report::Report;

    #[test]
    fn a_pass_needs_a_test_that_passed_and_no_doubt() {
        let cases = [
            ("a::t=pass", "a::t=pass", None, Outcome::Pass),
            (
                "a::t=pass",
                "a::t=pass",
                Some("a doubt"),
                Outcome::Inconclusive,
            ),
            (
                "a::t=pass",
                "a::t=fail",
                Some("a doubt"),
                Outcome::Regression,
            ),
            ("a::t=fail", "a::t=fail", None, Outcome::Inconclusive),
            (
                "a::t=fail a::u=pass",
                "a::t=fail a::u=pass",
                None,
                Outcome::PreExisting,
            ),
            ("a::t=skip", "a::t=skip", None, Outcome::Inconclusive),
            ("", "", None, Outcome::Inconclusive),
        ];
        for (base, head, doubt, expected) in cases {
            let tests = compare(&Report::of(base), &Report::of(head))
                .into_iter()
                .map(|test| test.result);
            let mut run = Run {
                tests: tests.collect(),
                ..Run::default()
            };
            conclude(&mut run, doubt);
            assert_eq!(run.outcome, expected, "{base} against {head}");
        }
    }
}
