//! Two runs of the same side. What fails in only one of them is flaky.

use super::cases::by_function;
use crate::domain::run::TestStatus;
use crate::verify::report::{Report, TestCase};

/// `first`, with whatever `second` did not repeat marked as flaky.
pub fn merge_attempts(first: &Report, second: &Report) -> Report {
    let mut merged = first.clone();
    if second.not_ready.is_some() {
        return merged;
    }
    let flaky = |case: &TestCase| TestCase {
        status: TestStatus::Flaky,
        ..case.clone()
    };
    let (first_functions, second_functions) = (by_function(first), by_function(second));
    for (key, cases) in &first_functions {
        match second_functions.get(key) {
            // The ids of the cases differ between the runs, so only their counts of failures can be compared.
            // Fewer cases mean that the second run stopped partway, which shows nothing about the rest.
            Some(repeated)
                if !cases.has_same_ids_as(repeated) && repeated.0.len() >= cases.0.len() =>
            {
                let failures = cases
                    .0
                    .iter()
                    .filter(|(_, case)| case.status == TestStatus::Fail);
                for (id, case) in failures.skip(repeated.count(TestStatus::Fail)) {
                    merged.cases.insert((*id).clone(), flaky(case));
                }
            }
            _ => {
                for (id, case) in &cases.0 {
                    if let Some(failure) = failure_if_flipped(case, second.case(id), second) {
                        merged.cases.insert((*id).clone(), flaky(failure));
                    }
                }
            }
        }
    }
    // A crash in the first run hides tests that the second one reached.
    for (_, cases) in second_functions
        .iter()
        .filter(|(key, _)| !first_functions.contains_key(*key))
    {
        for (id, case) in cases
            .0
            .iter()
            .filter(|(_, case)| case.status != TestStatus::Broken)
        {
            merged.cases.insert((*id).clone(), (*case).clone());
        }
    }
    merged.exercised.extend(second.exercised.iter().cloned());
    merged
}

/// The failure of a test that failed in exactly one of two runs.
fn failure_if_flipped<'a>(
    first: &'a TestCase,
    second: Option<&'a TestCase>,
    second_report: &Report,
) -> Option<&'a TestCase> {
    match (first.status, second.map(|case| case.status)) {
        (TestStatus::Fail | TestStatus::Broken, Some(TestStatus::Pass)) => Some(first),
        (TestStatus::Pass, Some(TestStatus::Fail)) => second,
        (TestStatus::Broken, None) if second_report.ran() => Some(first),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_fails_twice_stays_a_failure() {
        let cases = [
            ("a::t=fail", "a::t=fail", "a::t=fail"),
            ("a::t=fail", "a::t=pass", "a::t=flaky"),
            (
                "a::t=pass a::u=fail",
                "a::t=fail a::u=fail",
                "a::t=flaky a::u=fail",
            ),
            ("a::t=fail", "a=crash", "a::t=fail"),
            ("a=crash", "a::t=pass", "a=flaky a::t=pass"),
            (
                "a::t[x]=fail a::t[y]=pass",
                "a::t[p]=pass a::t[q]=fail",
                "a::t[x]=fail a::t[y]=pass",
            ),
            ("a::t[x]=fail", "a::t[p]=pass", "a::t[x]=flaky"),
        ];
        for (first, second, expected) in cases {
            let merged = merge_attempts(&Report::of(first), &Report::of(second));
            assert_eq!(
                merged.statuses().join(" "),
                expected,
                "{first}, then {second}"
            );
        }
    }
}
