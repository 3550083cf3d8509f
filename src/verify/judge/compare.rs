//! Comparing the base's report with the head's, test by test. The base is the control.

use std::collections::{HashMap, HashSet};

use super::cases::{Functions, by_function};
use super::renamed::{
    Listed, broken_units_that_left, failures_that_lost_their_name, may_be_another_case,
    missing_cases, moved_tests, statuses_by_count,
};
use crate::domain::run::{NotRun, TestClass, TestResult, TestStatus};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};

#[derive(Clone, Debug)]
pub struct Compared {
    pub id: TestId,
    pub result: TestResult,
    /// It runs on the head, and the base has it in no unit.
    pub is_added: bool,
    /// Its id on the base, where that has it in another unit.
    pub moved_from: Option<TestId>,
}

/// Whether the head has a failure that the base does not, which a second run must then confirm.
pub fn has_new_failure(base: &Report, head: &Report) -> bool {
    let is_new = |test: &Compared| {
        test.result.class == TestClass::Regression && head.cases[&test.id].has_failed()
    };
    !head.hit_limit && compare(base, head).iter().any(is_new)
}

/// Every test that either side names, the gravest first.
pub fn compare(base: &Report, head: &Report) -> Vec<Compared> {
    compare_with_deleted_files(base, head, &HashSet::new())
}

/// As [`compare`]. The tests of `deleted_files` are gone even if the head stops before it would reach them.
pub fn compare_with_deleted_files(
    base: &Report,
    head: &Report,
    deleted_files: &HashSet<&str>,
) -> Vec<Compared> {
    let (base_functions, head_functions) = (by_function(base), by_function(head));
    let judge = Judge::new(base, head, deleted_files);
    let on_head = tests_on_head(base, head, &base_functions, &head_functions);
    let mut missing = Vec::new();
    for (key, on_base) in &base_functions {
        missing.extend(missing_cases(on_base, head_functions.get(key), base, head));
    }

    let new_tests = on_head
        .iter()
        .filter(|test| test.on_base == TestStatus::Absent);
    let arrivals: Vec<Listed<'_>> = new_tests.map(|test| (test.id, test.case)).collect();
    let mut deleted = missing.clone();
    deleted.retain(|(id, case)| judge.why_missing(id, case) == NotRun::Deleted);
    let moves = moved_tests(&arrivals, &deleted, base, head);

    let mut lost_failures = failures_that_lost_their_name(base, head, &head_functions);
    let mut lost_units = broken_units_that_left(base, head);
    let mut tests = Vec::new();
    for test in &on_head {
        let mut compared = judge.test_on_head(test, moves.get(test.id).copied());
        let result = &mut compared.result;
        if result.class == TestClass::PreExisting && test.may_be_another_case {
            mark_as_ambiguous(result, base.status(test.id));
        }
        let old_name = match (result.class, result.base, result.head) {
            (TestClass::Regression, TestStatus::Absent, TestStatus::Fail) => lost_failures
                .get_mut(test.id.unit.as_str())
                .and_then(Vec::pop),
            (TestClass::Regression, TestStatus::Absent, TestStatus::Broken)
                if judge.is_new_unit(test.id) =>
            {
                lost_units.pop()
            }
            _ => None,
        };
        if let Some(old_id) = old_name {
            result.class = TestClass::Inconclusive;
            result.detail += &format!(
                "\nThe change removes the failing test {old_id}, which may be this one under another name."
            );
        }
        tests.push(compared);
    }

    let status_after_move: HashMap<&TestId, TestStatus> = moves
        .iter()
        .map(|(to, (from, _))| (*from, head.status(to)))
        .collect();
    for (id, case) in missing {
        let reason = match status_after_move.get(id) {
            Some(TestStatus::Skip) => NotRun::SkippedByChange,
            Some(_) => NotRun::Moved,
            None => judge.why_missing(id, case),
        };
        tests.push(test_only_on_base(id, case, reason));
    }
    tests.sort_by(|one, other| (one.result.class, &one.id).cmp(&(other.result.class, &other.id)));
    tests
}

/// A test on the head, and what the base has for it in the same unit.
struct HeadTest<'a> {
    id: &'a TestId,
    case: &'a TestCase,
    on_base: TestStatus,
    may_be_another_case: bool,
}

fn tests_on_head<'a>(
    base: &Report,
    head: &Report,
    base_functions: &Functions<'a>,
    head_functions: &Functions<'a>,
) -> Vec<HeadTest<'a>> {
    let mut tests = Vec::new();
    for (key, on_head) in head_functions {
        let shifted = base_functions
            .get(key)
            .filter(|on_base| !on_base.has_same_ids_as(on_head));
        let base_statuses = match shifted {
            Some(on_base) => statuses_by_count(base, on_base, on_head),
            None => on_head.0.iter().map(|(id, _)| base.status(id)).collect(),
        };
        for ((id, case), on_base) in on_head.0.iter().zip(base_statuses) {
            // Nobody knows whether it works on the base. The tests that led to it speak for themselves.
            if case.failure == FailureKind::BuildForTests && !base.has_tried_build {
                continue;
            }
            tests.push(HeadTest {
                id,
                case,
                on_base,
                may_be_another_case: on_base == TestStatus::Fail
                    && shifted.is_some_and(|cases| may_be_another_case(id, cases, base, head)),
            });
        }
    }
    tests
}

fn test_only_on_base(id: &TestId, case: &TestCase, reason: NotRun) -> Compared {
    let result = TestResult {
        name: id.to_string(),
        class: TestClass::NotRun,
        base: case.status,
        head: TestStatus::Absent,
        detail: reason.to_string(),
        not_run: Some(reason),
        is_group: id.function.is_empty(),
        file: case.file.clone(),
    };
    Compared {
        id: id.clone(),
        result,
        is_added: false,
        moved_from: None,
    }
}

fn mark_as_ambiguous(test: &mut TestResult, on_base: TestStatus) {
    test.class = TestClass::Inconclusive;
    test.base = on_base;
    test.detail +=
        "\nOn the base another case of this test fails, which may be this one under another name.";
}

struct Judge<'a> {
    base: &'a Report,
    head: &'a Report,
    deleted_files: &'a HashSet<&'a str>,
    /// The base ran or at least built, so a head that does not is not this machine's fault.
    base_works: bool,
    /// The sandbox refused the head something that the base never asked for, and no test's failure accounts for it.
    has_unexplained_refusal: bool,
    /// A test script fails on the head alone, so its later steps may not have run.
    has_script_stopped: bool,
    /// A file of tests loads on the base alone. Tests that name no file of their own may have come from it.
    has_file_stopped_loading: bool,
}

impl<'a> Judge<'a> {
    fn new(base: &'a Report, head: &'a Report, deleted_files: &'a HashSet<&'a str>) -> Self {
        let has_built =
            base.not_ready.is_none() && !base.has_failures() && !base.exercised.is_empty();
        let is_explained = head
            .cases
            .values()
            .any(|case| case.failure == FailureKind::Sandbox);
        let has_new_group_with = |status: TestStatus| {
            head.cases.iter().any(|(id, case)| {
                id.function.is_empty() && case.status == status && base.status(id) != status
            })
        };
        Self {
            base,
            head,
            deleted_files,
            base_works: base.ran() || has_built,
            has_script_stopped: has_new_group_with(TestStatus::Fail),
            has_file_stopped_loading: has_new_group_with(TestStatus::Broken),
            has_unexplained_refusal: !is_explained && !head.refusals.is_subset(&base.refusals),
        }
    }

    fn class(&self, id: &TestId, case: &TestCase, on_base: TestStatus) -> TestClass {
        use TestStatus::{Absent, Broken, Fail, Flaky, Pass, Skip};
        let class = match (on_base, case.status) {
            (_, Absent | Skip) => TestClass::NotRun,
            (_, Flaky) => TestClass::Flaky,
            (Flaky, Fail | Broken) => TestClass::Inconclusive,
            (Fail, Pass) => TestClass::Fixed,
            (_, Pass) => TestClass::Pass,
            (Fail, Fail) if self.is_base_failure_unproven(id, case) => TestClass::Inconclusive,
            (Fail, Fail) => TestClass::PreExisting,
            (Broken, Broken) if self.fails_to_load_on_both(id, case) => TestClass::PreExisting,
            (Broken, Fail | Broken) => TestClass::Inconclusive,
            (_, Broken) if !self.base_works => TestClass::Inconclusive,
            (_, Fail | Broken) => TestClass::Regression,
        };
        if class == TestClass::Regression && self.may_have_another_cause(case) {
            TestClass::Inconclusive
        } else {
            class
        }
    }

    /// Whether a failure that only the head has could be there without the change's being at fault.
    fn may_have_another_cause(&self, case: &TestCase) -> bool {
        self.has_unexplained_refusal
            || match case.failure {
                FailureKind::Sandbox
                | FailureKind::NewlyOptional
                | FailureKind::WithoutFailingTests => true,
                FailureKind::AfterTests => self.base.cases.values().any(|case| {
                    case.status >= TestStatus::Fail && case.failure != FailureKind::AfterTests
                }),
                FailureKind::Ordinary
                | FailureKind::MissingName
                | FailureKind::BadCall
                | FailureKind::BuildForTests
                | FailureKind::Crash => false,
            }
    }

    /// A failure that the base shows only in an altered run excuses no failure of a plain one.
    fn is_base_failure_unproven(&self, id: &TestId, on_head: &TestCase) -> bool {
        let is_from_altered_run =
            |case: &TestCase| case.failure == FailureKind::WithoutFailingTests;
        self.base.cases.get(id).is_some_and(is_from_altered_run) && !is_from_altered_run(on_head)
    }

    /// One file that loads on neither side says nothing of the change. A crash leaves other tests unrun.
    fn fails_to_load_on_both(&self, id: &TestId, case: &TestCase) -> bool {
        !id.is_whole_run()
            && !case.has_crashed()
            && self
                .base
                .cases
                .get(id)
                .is_some_and(|case| !case.has_crashed())
    }

    fn is_new_unit(&self, id: &TestId) -> bool {
        let mut from_there = self.base.cases.range(TestId::of_unit(&id.unit)..);
        !id.is_whole_run()
            && from_there
                .next()
                .is_none_or(|(other, _)| other.unit != id.unit)
    }

    fn test_on_head(&self, test: &HeadTest<'_>, moved_from: Option<Listed<'_>>) -> Compared {
        let HeadTest {
            id,
            case,
            mut on_base,
            ..
        } = *test;
        // Only its name says that it moved, which is too little to call it fixed.
        if let Some((_, old_case)) = moved_from
            && case.status > TestStatus::Pass
        {
            on_base = old_case.status;
        }
        let not_run = match (on_base, case.status) {
            (TestStatus::Pass | TestStatus::Fail, TestStatus::Skip) => {
                Some(NotRun::SkippedByChange)
            }
            (_, TestStatus::Skip) => Some(NotRun::Skipped),
            _ => None,
        };
        let result = TestResult {
            name: id.to_string(),
            class: self.class(id, case, on_base),
            base: on_base,
            head: case.status,
            detail: not_run.map_or_else(|| case.detail.clone(), |reason| reason.to_string()),
            not_run,
            is_group: id.function.is_empty(),
            file: if case.status == TestStatus::Pass {
                None
            } else {
                case.file.clone()
            },
        };
        Compared {
            id: id.clone(),
            moved_from: moved_from.map(|(old_id, _)| old_id.clone()),
            is_added: on_base == TestStatus::Absent
                && moved_from.is_none()
                && result.class != TestClass::NotRun
                && !case.may_be_unlisted
                && !self.base.failing_parents.contains(id),
            result,
        }
    }

    /// A test that fails by itself may never get to its later subtests.
    fn has_parent_stopped(&self, id: &TestId) -> bool {
        id.parents().any(|parent| {
            self.head.cases.get(&parent).is_some_and(|case| {
                case.status == TestStatus::Fail && case.failure != FailureKind::WithoutFailingTests
            })
        })
    }

    fn why_missing(&self, id: &TestId, case: &TestCase) -> NotRun {
        let file = case.file.as_ref();
        let was_loaded = file.is_some_and(|file| self.head.exercised.contains(file));
        let is_file_deleted = file.is_some_and(|file| self.deleted_files.contains(file.as_str()));
        match (self.head.status(id), case.status) {
            (TestStatus::Broken, _) if !is_file_deleted => NotRun::NotReached,
            (_, TestStatus::Skip) => NotRun::Skipped,
            _ if is_file_deleted => NotRun::Deleted,
            _ if (self.has_script_stopped && !was_loaded)
                || self.has_parent_stopped(id)
                || (self.has_file_stopped_loading && file.is_none()) =>
            {
                NotRun::NotReached
            }
            _ => NotRun::Deleted,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::{JobEnd, Refusal};

    fn classes(base: &Report, head: &Report) -> String {
        let tests = compare(base, head)
            .into_iter()
            .map(|test| format!("{}={}", test.id, test.result.class));
        tests.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_base_is_the_control() {
        let cases = [
            ("a::t=pass", "a::t=fail", "a::t=regression"),
            (
                "a::t=pass",
                "a::t=pass a::u=fail",
                "a::u=regression a::t=pass",
            ),
            ("a::t=fail", "a::t=fail", "a::t=pre-existing"),
            ("a::t=fail", "a::t=pass", "a::t=fixed"),
            (
                "a::t[x]=fail",
                "a::t[x]=pass a::t[y]=fail",
                "a::t[y]=inconclusive a::t[x]=pass",
            ),
            (
                "a::t=fail",
                "a::u=fail a::v=fail",
                "a::v=regression a::u=inconclusive a::t=not run",
            ),
            ("a::t=flaky", "a::t=fail", "a::t=inconclusive"),
            ("a::t=pass", "a::t=skip", "a::t=not run"),
            ("a::t=pass", "a=broken", "a=regression a::t=not run"),
            (
                "a=broken b::t=pass",
                "a=broken b::t=pass",
                "a=pre-existing b::t=pass",
            ),
            (
                "a=crash b::t=pass",
                "a=crash b::t=pass",
                "a=inconclusive b::t=pass",
            ),
            ("a=broken", "a::t=fail", "a::t=inconclusive"),
            (
                "a=broken c::t=pass",
                "b=broken c::t=pass",
                "b=inconclusive c::t=pass",
            ),
            (
                "a=broken c::t=pass",
                "c=broken",
                "c=regression c::t=not run",
            ),
            ("a::t=flaky", "b::t=fail", "b::t=inconclusive a::t=not run"),
            ("", "a=broken", "a=inconclusive"),
            ("a::t=pass", "a::t=refused", "a::t=inconclusive"),
            (
                "a::t[x]=fail a::t[y]=pass",
                "a::t=skip",
                "a::t=not run a::t[x]=not run a::t[y]=not run",
            ),
            (
                "a::t=fail",
                "b::t=fail c::t=fail",
                "c::t=regression b::t=pre-existing a::t=not run",
            ),
        ];
        for (base, head, expected) in cases {
            assert_eq!(
                classes(&Report::of(base), &Report::of(head)),
                expected,
                "{base} against {head}"
            );
        }
    }

    #[test]
    fn cases_whose_ids_shift_are_compared_by_their_count_of_failures() {
        let cases = [
            (
                "a::t[0]=pass a::t[1]=fail",
                "a::t[0]=pass a::t[1]=pass a::t[2]=fail",
                0,
            ),
            (
                "a::t[0]=pass a::t[1]=fail",
                "a::t[0]=fail a::t[1]=pass a::t[2]=fail",
                1,
            ),
            ("a::t[0]=pass a::t[1]=fail", "a::t[0]=fail a::t[1]=pass", 1),
            ("a::t[x]=fail", "a::t[y]=fail", 0),
            ("a::row-1=fail", "a::row-1=pass a::row-2=fail", 0),
            ("a::t=pass a::t=fail", "a::t=fail a::t=pass", 0),
            ("a::t=pass a::t=fail", "a::t=fail a::t=fail", 1),
        ];
        for (base, head, regressions) in cases {
            let found = classes(&Report::of(base), &Report::of(head));
            assert_eq!(found.matches("regression").count(), regressions, "{found}");
            assert!(!found.contains("not run"), "{found}");
        }
    }

    #[test]
    fn only_the_tests_that_are_gone_are_called_deleted() {
        let cases = [
            (
                "a::t[a-row0]=pass a::t[b-row1]=pass a::t[0-row2]=pass",
                "a::t[a-row0]=pass a::t[0-row1]=pass",
                "a::t[b-row1]",
            ),
            ("a::t=pass a::u=pass", "b::t=pass", "a::u"),
        ];
        for (base, head, expected) in cases {
            let mut tests = compare(&Report::of(base), &Report::of(head));
            tests.retain(|test| test.result.not_run == Some(NotRun::Deleted));
            assert_eq!(
                Vec::from_iter(tests.iter().map(|test| &test.result.name)),
                [expected]
            );
        }
    }

    #[test]
    fn a_failure_outside_the_tests_is_no_added_test() {
        let mut head = Report::of("a::t=pass a::u=pass");
        head.add_script("npm test", &JobEnd::Exit(1), "", "", FailureKind::Ordinary);
        let mut tests = compare(&Report::of("a::t=pass"), &head);
        tests.retain(|test| test.is_added);
        assert_eq!(
            Vec::from_iter(tests.iter().map(|test| &test.result.name)),
            ["a::u"]
        );
    }

    #[test]
    fn a_case_that_passed_under_its_id_is_never_an_old_failure() {
        let found = classes(
            &Report::of("a::row-1=fail a::row-2=pass"),
            &Report::of("a::row-1=pass a::row-2=fail a::row-3=pass"),
        );
        assert!(found.starts_with("a::row-2=inconclusive"), "{found}");
    }

    #[test]
    fn tests_behind_a_script_or_a_file_that_now_fails_were_not_deleted() {
        for head in ["a::t=pass script=fail", "a::t=pass loader=broken"] {
            let mut base = Report::of("a::t=pass b::t=pass");
            base.cases.values_mut().for_each(|case| case.file = None);
            let tests = compare(&base, &Report::of(head));
            assert_eq!(tests[1].result.not_run, Some(NotRun::NotReached));
        }
    }

    #[test]
    fn a_deleted_files_tests_are_deleted_or_moved_although_the_script_stops() {
        let mut base = Report::of("a::t=pass a::u=pass");
        base.cases
            .values_mut()
            .for_each(|case| case.file = Some("a".into()));
        let tests =
            compare_with_deleted_files(&base, &Report::of("b::t=pass script=fail"), &["a"].into());
        let reasons = Vec::from_iter(tests.iter().filter_map(|test| test.result.not_run));
        assert_eq!(reasons, [NotRun::Moved, NotRun::Deleted]);
    }

    #[test]
    fn a_refusal_that_only_the_head_met_excuses_failures_that_nothing_else_explains() {
        let refused = |words| Report {
            refusals: [Refusal::Network].into(),
            ..Report::of(words)
        };
        assert_eq!(
            classes(&Report::of("a::t=pass"), &refused("a::t=fail")),
            "a::t=inconclusive"
        );
        assert_eq!(
            classes(&refused("a::t=pass"), &refused("a::t=fail")),
            "a::t=regression"
        );
        let both = classes(&Report::of("a::t=pass"), &refused("a::t=fail a::u=refused"));
        assert_eq!(both, "a::t=regression a::u=inconclusive");
    }
}
