//! Matching the base's tests with the head's where their ids differ, as after a move, a rename or an added row.

use std::collections::{HashMap, HashSet};

use super::cases::{FunctionCases, Functions, function_key};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::verify::report::{Report, TestCase, TestId};

/// The cases of one function that the head lacks. Those that only have another id now are not among them.
pub fn missing_cases<'a>(
    on_base: &FunctionCases<'a>,
    on_head: Option<&FunctionCases<'_>>,
    base: &Report,
    head: &Report,
) -> Vec<Listed<'a>> {
    let on_head = on_head.map_or(&[][..], |cases| &cases.0);
    let mut missing: Vec<_> = on_base
        .0
        .iter()
        .copied()
        .filter(|(id, case)| {
            case.status != TestStatus::Broken
                && !head.cases.contains_key(id)
                && !case.may_be_unlisted
                && !head.failing_parents.contains(id)
        })
        .collect();
    if missing.is_empty() {
        return missing;
    }
    let new_ids: Vec<&TestId> = on_head
        .iter()
        .filter(|(id, case)| case.status != TestStatus::Skip && !base.cases.contains_key(id))
        .map(|(id, _)| *id)
        .collect();
    // pytest numbers a value that it cannot print, as in `expected7`, and that number shifts with the rows above it.
    let without_row_numbers = |id: &TestId| {
        pattern!(r"([a-z_])\d+\b")
            .replace_all(&id.case, "$1")
            .into_owned()
    };
    let new_cases: HashSet<String> = new_ids.iter().map(|id| without_row_numbers(id)).collect();
    missing.sort_by_cached_key(|(id, _)| new_cases.contains(&without_row_numbers(id)));
    missing.truncate(missing.len().saturating_sub(new_ids.len()));
    missing
}

/// Whether a failing case, which only the count of failures makes an old one, could as well be a new failure.
pub fn may_be_another_case(
    id: &TestId,
    on_base: &FunctionCases<'_>,
    base: &Report,
    head: &Report,
) -> bool {
    let is_numbered = id.case.contains(char::is_numeric) || id.function.contains(char::is_numeric);
    match base.status(id) {
        _ if on_base.has_repeated_names() => false,
        TestStatus::Pass => true,
        // Names do not shift as numbers do, so this is a new case unless an old one has gone.
        TestStatus::Absent => {
            !is_numbered
                && on_base
                    .0
                    .iter()
                    .all(|(old_id, _)| head.cases.contains_key(old_id))
        }
        _ => false,
    }
}

/// By unit, the base's failing tests that the head has neither there nor in another unit.
pub fn failures_that_lost_their_name<'a>(
    base: &'a Report,
    head: &Report,
    head_functions: &Functions<'_>,
) -> HashMap<&'a str, Vec<&'a TestId>> {
    let still_failing: HashSet<&str> = head
        .cases
        .iter()
        .filter(|(_, case)| case.status == TestStatus::Fail)
        .map(|(id, _)| id.function.as_str())
        .collect();
    let mut lost: HashMap<&str, Vec<&TestId>> = HashMap::new();
    for (id, case) in &base.cases {
        if case.status == TestStatus::Fail
            && !case.may_be_unlisted
            && !still_failing.contains(id.function.as_str())
            && !head_functions.contains_key(&function_key(id))
        {
            lost.entry(&id.unit).or_default().push(id);
        }
    }
    lost
}

/// The base's status for each of a function's cases on the head, when their ids cannot be relied on.
/// As many of the head's failures count as old as the base had.
pub fn statuses_by_count(
    base: &Report,
    on_base: &FunctionCases<'_>,
    on_head: &FunctionCases<'_>,
) -> Vec<TestStatus> {
    let old_failures = on_base.count(TestStatus::Fail);
    let fails_on_both = |(id, case): &&(&TestId, &TestCase)| {
        case.status == TestStatus::Fail && base.status(id) == TestStatus::Fail
    };
    let mut unmatched = old_failures - on_head.0.iter().filter(fails_on_both).count();
    let has_fewer_failures = on_head.count(TestStatus::Fail) < old_failures;
    let mut statuses = Vec::new();
    for (id, case) in &on_head.0 {
        statuses.push(match (base.status(id), case.status) {
            (TestStatus::Fail, TestStatus::Fail) => TestStatus::Fail,
            (_, TestStatus::Fail) if unmatched > 0 => {
                unmatched -= 1;
                TestStatus::Fail
            }
            (TestStatus::Fail, TestStatus::Pass) if !has_fewer_failures => TestStatus::Pass,
            (same_id, _) => same_id,
        });
    }
    statuses
}

/// A test or a unit in one report.
pub type Listed<'a> = (&'a TestId, &'a TestCase);

/// For each of `arrivals` that came from another unit, the test of the same name that it was on the base.
/// `deleted` are the tests that would otherwise be called so.
pub fn moved_tests<'a>(
    arrivals: &[Listed<'a>],
    deleted: &[Listed<'a>],
    base: &'a Report,
    head: &Report,
) -> HashMap<&'a TestId, Listed<'a>> {
    let fails =
        |(_, case): &Listed<'_>| matches!(case.status, TestStatus::Fail | TestStatus::Flaky);
    let mut moves = HashMap::new();
    let failures_that_left = base
        .cases
        .iter()
        .filter(|test| fails(test) && head.status(test.0) == TestStatus::Absent);
    pair_by_name(
        &mut moves,
        arrivals.iter().copied().filter(fails),
        failures_that_left.collect(),
        head,
    );
    pair_by_name(&mut moves, arrivals.iter().copied(), deleted.to_vec(), head);
    moves
}

fn pair_by_name<'a>(
    moves: &mut HashMap<&'a TestId, Listed<'a>>,
    arrivals: impl Iterator<Item = Listed<'a>>,
    mut departures: Vec<Listed<'a>>,
    head: &Report,
) {
    let taken: HashSet<&TestId> = moves.values().map(|(id, _)| *id).collect();
    departures.retain(|(id, _)| !id.function.is_empty() && !taken.contains(id));
    if departures.is_empty() {
        return;
    }
    // A test whose whole unit is gone is the likelier one to have moved, so it is last, and taken first.
    let units: HashSet<&str> = head.cases.keys().map(|id| id.unit.as_str()).collect();
    departures.sort_by_key(|(id, _)| !units.contains(id.unit.as_str()));
    let mut by_name: HashMap<(&str, &str), Vec<Listed<'a>>> = HashMap::new();
    for (id, case) in departures {
        by_name
            .entry((&id.function, &id.case))
            .or_default()
            .push((id, case));
    }
    for (id, _) in arrivals {
        if !moves.contains_key(id)
            && let Some(departure) = by_name
                .get_mut(&(id.function.as_str(), id.case.as_str()))
                .and_then(Vec::pop)
        {
            moves.insert(id, departure);
        }
    }
}

/// The units that do not load on the base, and of which the head has nothing.
pub fn broken_units_that_left<'a>(base: &'a Report, head: &Report) -> Vec<&'a TestId> {
    let units: HashSet<&str> = head.cases.keys().map(|id| id.unit.as_str()).collect();
    let broken = base.cases.iter().filter(|(id, case)| {
        case.status == TestStatus::Broken && !id.is_whole_run() && !units.contains(id.unit.as_str())
    });
    broken.map(|(id, _)| id).collect()
}
