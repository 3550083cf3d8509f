//! Whether a change's tests fail without its product code. If they still pass, they prove nothing about it.

use super::cases::by_function;
use super::excerpt::excerpt;
use crate::domain::run::{Outcome, Run, TestClass, TestResult, TestStatus};
use crate::domain::text::{count, some_of};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};

/// Fills in a reverted-fix run. `is_edited` says whether the change adds or edits a test's file.
pub fn judge_reverted(
    run: &mut Run,
    head: &Report,
    reverted: &Report,
    is_edited: impl Fn(&TestCase) -> bool,
) {
    let reverted_functions = by_function(reverted);
    for (key, on_head) in by_function(head) {
        // A case with a random id has another one in the reverted run.
        let renamed = reverted_functions
            .get(&key)
            .filter(|cases| !cases.has_same_ids_as(&on_head));
        for (index, (id, case)) in on_head
            .0
            .iter()
            .enumerate()
            .filter(|(_, (_, case))| is_edited(case))
        {
            let same_place = renamed
                .and_then(|cases| cases.0.get(index))
                .map(|(_, case)| *case);
            run.tests
                .push(result(id, case, reverted.case(id).or(same_place), reverted));
        }
    }
    run.tests
        .sort_by_key(|test| (test.class != TestClass::Fixed, test.class));
    let caught: Vec<&str> = run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Fixed)
        .map(|test| test.name.as_str())
        .collect();
    let has = |status| {
        run.tests
            .iter()
            .any(|test| test.base == status && test.head == TestStatus::Pass)
    };
    let inconclusive = |reason: &str| (Outcome::Inconclusive, reason.to_owned());
    let (outcome, summary) = if !caught.is_empty() {
        let mut summary = format!(
            "without the fix, {} failed: {}",
            count(caught.len(), "test"),
            some_of(&caught)
        );
        let unusable = run
            .tests
            .iter()
            .filter(|test| test.base == TestStatus::Broken && test.head == TestStatus::Pass)
            .count();
        if unusable > 0 {
            summary += &format!("; {unusable} more cannot run without it");
        }
        (Outcome::Caught, summary)
    } else if let Some(reason) = &reverted.not_ready {
        inconclusive(reason)
    } else if has(TestStatus::Broken) {
        inconclusive("without the change its tests do not compile or import, which proves little")
    } else if run.count(TestClass::Pass) == 0 || run.count(TestClass::Inconclusive) > 0 {
        inconclusive(
            "some of its tests did not run on both sides, or were flaky or failing on the head",
        )
    } else {
        (
            Outcome::NotCaught,
            "its tests still pass with the product code reverted".into(),
        )
    };
    let failures = run
        .tests
        .iter()
        .filter(|test| test.base >= TestStatus::Fail)
        .take(caught.len().max(1));
    run.excerpt = excerpt(failures.map(|test| (test.name.as_str(), test.detail.as_str())));
    run.outcome = outcome;
    run.summary = summary;
}

fn result(
    id: &TestId,
    on_head: &TestCase,
    reverted_case: Option<&TestCase>,
    reverted: &Report,
) -> TestResult {
    let without_fix = match reverted_case {
        // A test that only misses a new name has not shown anything about behaviour.
        Some(case) if case.failure == FailureKind::MissingName => TestStatus::Broken,
        // A hang or a crash can be the very bug that was fixed.
        Some(case) if case.has_crashed() => TestStatus::Fail,
        Some(case) => case.status,
        None => reverted.status(id),
    };
    let class = match (without_fix, on_head.status) {
        (_, TestStatus::Skip) => TestClass::NotRun,
        (TestStatus::Fail, TestStatus::Pass) => TestClass::Fixed,
        (TestStatus::Pass, TestStatus::Pass) => TestClass::Pass,
        (TestStatus::Fail, TestStatus::Fail) => TestClass::PreExisting,
        _ => TestClass::Inconclusive,
    };
    TestResult {
        name: id.to_string(),
        class,
        base: without_fix,
        head: on_head.status,
        detail: reverted_case
            .map(|case| case.detail.clone())
            .unwrap_or_default(),
        not_run: None,
        is_group: id.function.is_empty(),
        file: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failure_of_behaviour_catches_a_fix() {
        let cases = [
            ("a::t=pass", "a::t=fail", Outcome::Caught),
            ("a::t=pass", "a::t=bad_call", Outcome::Caught),
            ("a::t=pass", "a=crash", Outcome::Caught),
            ("a::t[x]=pass", "a::t[y]=fail", Outcome::Caught),
            ("a::t=pass", "a::t=pass", Outcome::NotCaught),
            ("a::t=pass", "a::t=missing", Outcome::Inconclusive),
            ("a::t=pass", "a=broken", Outcome::Inconclusive),
            (
                "a::t=pass a::u=pass",
                "a::t=pass a::u=flaky",
                Outcome::Inconclusive,
            ),
            ("a::t=fail", "a::t=fail", Outcome::Inconclusive),
        ];
        for (head, reverted, expected) in cases {
            let mut run = Run::default();
            judge_reverted(&mut run, &Report::of(head), &Report::of(reverted), |_| true);
            assert_eq!(run.outcome, expected, "{head} against {reverted}");
        }
    }
}
