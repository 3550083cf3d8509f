//! Which of the tests that no longer run must be tried as the base has them.

use std::collections::{HashMap, HashSet};

use crate::domain::run::{NotRun, TestStatus};
use crate::error::Result;
use crate::verify::judge::{Compared, function_key};
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::Verifier;

/// The tests that passed on the base, and that the change keeps from running while their code is still there.
pub fn silenced_tests<'a>(
    verifier: &Verifier<'_>,
    tests: &'a [Compared],
) -> Result<Vec<&'a Compared>> {
    let stopped = |reason| {
        tests.iter().filter(move |test| {
            test.result.base == TestStatus::Pass && test.result.not_run == Some(reason)
        })
    };
    // A function that has lost cases has gained none, whatever their ids are now.
    let shortened: HashSet<_> = stopped(NotRun::Deleted)
        .map(|test| function_key(&test.id))
        .collect();
    let added: Vec<&Compared> = tests
        .iter()
        .filter(|test| test.is_added && !shortened.contains(&function_key(&test.id)))
        .collect();
    let gone: Vec<&Compared> = stopped(NotRun::Deleted).collect();
    let is_replaced = replacement_test(tests, &added, &gone);
    let were_deleted_with_code = gone.is_empty() || !adds_product_code(verifier)?;

    let mut silenced: Vec<&Compared> = stopped(NotRun::SkippedByChange).collect();
    let added_in_unit: HashSet<(&str, &str)> = added
        .iter()
        .map(|test| (test.id.unit.as_str(), own_name(test)))
        .collect();
    for test in gone {
        let is_deselected = match &test.result.file {
            // Only its class or group was renamed.
            _ if added_in_unit.contains(&(test.id.unit.as_str(), own_name(test))) => false,
            Some(file) => is_still_written(verifier, test, file, &added)?,
            None => false,
        };
        if is_deselected || !(is_replaced(test) || were_deleted_with_code) {
            silenced.push(test);
        }
    }
    Ok(silenced)
}

/// Tests that give way to as many new ones in their unit were renamed or rewritten, and the new ones speak for them.
/// The units that only one side has count as one, since they may have been renamed.
fn replacement_test<'a>(
    tests: &'a [Compared],
    added: &[&'a Compared],
    gone: &[&'a Compared],
) -> impl Fn(&'a Compared) -> bool + use<'a> {
    let is_on_both = |test: &&Compared| {
        test.result.base != TestStatus::Absent && test.result.head != TestStatus::Absent
    };
    let lasting_units: HashSet<&str> = tests
        .iter()
        .filter(is_on_both)
        .map(|test| test.id.unit.as_str())
        .collect();
    let unit_of = move |test: &'a Compared| lasting_units.get(test.id.unit.as_str()).copied();
    let mut growth: HashMap<Option<&str>, isize> = HashMap::new();
    for test in added {
        *growth.entry(unit_of(test)).or_default() += 1;
    }
    for test in gone {
        *growth.entry(unit_of(test)).or_default() -= 1;
    }
    move |test| growth[&unit_of(test)] >= 0
}

/// A test's name without the classes or groups around it.
pub fn own_name(test: &Compared) -> &str {
    test.id
        .function
        .rsplit([':', '>'])
        .next()
        .unwrap_or("")
        .trim()
}

/// Whether a test that no longer runs is still in its file, and not just as part of a new test's longer name.
pub fn is_still_written(
    verifier: &Verifier<'_>,
    test: &Compared,
    file: &str,
    added: &[&Compared],
) -> Result<bool> {
    let own_name = own_name(test);
    if !test.id.case.is_empty() && verifier.changes_file(file) {
        return Ok(false);
    }
    let is_renamed = added
        .iter()
        .any(|other| other.id.unit == test.id.unit && other.id.function.contains(own_name));
    Ok(!is_renamed && !own_name.is_empty() && verifier.head.text(file)?.contains(own_name))
}

fn adds_product_code(verifier: &Verifier<'_>) -> Result<bool> {
    let split = TestSplit::of_change(verifier)?;
    for file in verifier
        .changed
        .iter()
        .filter(|file| split.product.contains(&file.path))
    {
        if verifier.repo.diff(file)?.size().added > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}
