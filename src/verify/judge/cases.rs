//! Grouping the cases of one test function, whose ids can shift when a row is added, or be random.

use std::collections::{BTreeMap, HashMap};

use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::verify::report::{REPEAT_MARK, Report, TestCase, TestId};

/// A test's unit, and its name with any numbers left out. The subtests of one test share a key, and it has another.
pub type FunctionKey<'a> = (&'a str, String);

pub fn function_key(id: &TestId) -> FunctionKey<'_> {
    // Some runners write a case's index or values into the name itself, as in `adds row 3`.
    let number = pattern!(r"\b[0-9a-f]*[0-9][0-9a-f]*\b");
    let name = format!("{}{}", id.function, id.parents_in_case());
    (&id.unit, number.replace_all(&name, "#").into_owned())
}

/// The cases of one function in one report.
#[derive(Default)]
pub struct FunctionCases<'a>(pub Vec<(&'a TestId, &'a TestCase)>);

pub type Functions<'a> = BTreeMap<FunctionKey<'a>, FunctionCases<'a>>;

pub fn by_function(report: &Report) -> Functions<'_> {
    let mut functions = Functions::new();
    for (id, case) in &report.cases {
        functions
            .entry(function_key(id))
            .or_default()
            .0
            .push((id, case));
    }
    functions
}

impl FunctionCases<'_> {
    pub fn count(&self, status: TestStatus) -> usize {
        self.0
            .iter()
            .filter(|(_, case)| case.status == status)
            .count()
    }

    pub fn has_repeated_names(&self) -> bool {
        self.0.iter().any(|(id, _)| id.case.contains(REPEAT_MARK))
    }

    /// Whether an id means the same case in both, so that they can be compared one by one.
    pub fn has_same_ids_as(&self, other: &Self) -> bool {
        !self.has_repeated_names()
            && self
                .0
                .iter()
                .map(|(id, _)| id)
                .eq(other.0.iter().map(|(id, _)| id))
    }
}

/// How many cases of each function fail in one report.
pub struct FailureCounts<'a>(HashMap<FunctionKey<'a>, usize>);

impl<'a> FailureCounts<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut counts = HashMap::new();
        for (id, case) in &report.cases {
            if case.status >= TestStatus::Flaky {
                *counts.entry(function_key(id)).or_default() += 1;
            }
        }
        Self(counts)
    }

    pub fn in_function_of(&self, id: &TestId) -> usize {
        self.0.get(&function_key(id)).copied().unwrap_or(0)
    }
}
