//! Which findings a run raised or is about, and what it shows of them.

use super::anchor::Anchor;
use super::claim::Claim;
use super::evidence::Evidence;
use super::failure_groups::failure_groups;
use super::ids::digest;
use super::observations::FileCoverage;
use super::origin::{Origin, RunOrigin, RunPart};
use super::run::{NotRun, Outcome, Run, RunKind, TestClass};

impl Run {
    /// Whether its tests ran to their end, and none of them fails because of the change.
    fn found_no_regression(&self) -> bool {
        match self.outcome {
            Outcome::Pass | Outcome::PreExisting | Outcome::Flaky => true,
            Outcome::Inconclusive => {
                self.untested.is_some()
                    && (!self.tests.is_empty() || self.count(TestClass::Pass) > 0)
            }
            _ => false,
        }
    }

    pub fn is_about(&self, claim: &Claim) -> bool {
        self.finding.as_ref() == Some(&claim.id) || self.raised(&claim.raw_finding.origin)
    }

    /// What this run shows of a claim that it [is about](Self::is_about). `None` if it settles nothing.
    pub fn evidence_for(&self, claim: &Claim) -> Option<Evidence> {
        let (is_there, is_gone) = match self.part_that_raised(&claim.raw_finding.origin) {
            _ if self.finding.as_ref() == Some(&claim.id) => (
                self.outcome == Outcome::Reproduces,
                self.outcome == Outcome::DoesNotReproduce,
            ),
            Some(RunPart::Test(name)) => self.state_of_tests(&[name]),
            Some(RunPart::Tests(names)) => self.state_of_tests(&names),
            // An observation is a question for the maintainer, and so is never marked as reproduced.
            Some(RunPart::Observation(key)) => {
                (false, self.is_conclusive() && !self.observes(&key))
            }
            // Failures that have findings of their own are not this finding's.
            Some(RunPart::Failures { .. }) if failure_groups(self).is_some() => (false, false),
            Some(RunPart::Whole | RunPart::Failures { .. }) => (
                matches!(self.outcome, Outcome::Regression | Outcome::NotCaught),
                self.outcome == Outcome::Caught || self.found_no_regression(),
            ),
            None => (false, false),
        };
        is_there
            .then_some(Evidence::Reproduced)
            .or(is_gone.then_some(Evidence::NotReproduced))
    }

    fn ran_tests_in(&self, unit: &str) -> bool {
        let start = format!("{unit}::");
        self.tests
            .iter()
            .any(|test| test.class != TestClass::NotRun && test.name.starts_with(&start))
    }

    /// Whether any of these tests regresses, and whether all are fixed.
    fn state_of_tests(&self, names: &[String]) -> (bool, bool) {
        let result_of = |name: &String| self.tests.iter().find(|test| test.name == *name);
        let is_fixed = |name: &String| match result_of(name) {
            // A file or a package is listed only while it does not load.
            None => self.ran_tests_in(name) || self.found_no_regression(),
            // The base has no version of it that could run instead.
            Some(test) if test.not_run == Some(NotRun::Skipped) => false,
            Some(test) if test.class == TestClass::NotRun => self.found_no_regression(),
            Some(test) => matches!(test.class, TestClass::Pass | TestClass::Fixed),
        };
        let regresses =
            |name: &String| result_of(name).is_some_and(|test| test.class == TestClass::Regression);
        (names.iter().any(regresses), names.iter().all(is_fixed))
    }

    /// Whether a test that `claim` names has been deleted, so that this run cannot show it passing.
    pub fn lacks_a_test_of(&self, claim: &Claim) -> bool {
        let names = self
            .part_that_raised(&claim.raw_finding.origin)
            .map_or_else(Vec::new, RunPart::into_tests);
        let has_result = |name: &String| {
            self.tests.iter().any(|test| {
                // A test with subtests is listed itself only while it fails.
                let is_it_or_inside = test
                    .name
                    .strip_prefix(name.as_str())
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ' ', '[']));
                is_it_or_inside && test.not_run != Some(NotRun::Deleted)
            })
        };
        // A file or a script is listed only while it fails.
        names
            .iter()
            .any(|name| name.contains("::") && !has_result(name))
    }

    pub fn is_conclusive(&self) -> bool {
        self.outcome != Outcome::Inconclusive && !self.has_more_to_do
    }

    /// Whether it has missed lines, a surviving mutant, a difference or a diagnostic that goes by `key`.
    pub fn observes(&self, key: &str) -> bool {
        self.coverage.iter().any(|file| file.key() == key)
            || self
                .mutants
                .iter()
                .any(|mutant| mutant.survives() && mutant.key() == key)
            || self
                .differences
                .iter()
                .any(|difference| difference.key == key)
            || self
                .diagnostics
                .binary_search_by(|diagnostic| diagnostic.key.as_str().cmp(key))
                .is_ok()
    }

    /// For a `coverage` run, the file of `anchor` if it has missed lines.
    pub fn missed_lines_at(&self, anchor: &Anchor) -> Option<&FileCoverage> {
        let mut files = self
            .coverage
            .iter()
            .filter(|_| self.kind == RunKind::Coverage);
        files.find(|file| anchor.path() == Some(&file.path) && !file.missed.is_empty())
    }

    pub fn origin_of(&self, part: RunPart) -> Origin {
        Origin::Run(RunOrigin::new(&self.subject, part))
    }

    /// The origin of a finding about this run as a whole, or about one of its tests.
    pub fn origin(&self, test: Option<&str>) -> Origin {
        let part = match test {
            Some(name) => RunPart::Test(name.into()),
            None if self.outcome == Outcome::Regression => RunPart::Failures {
                digest: self.failure_digest(),
            },
            None => RunPart::Whole,
        };
        self.origin_of(part)
    }

    /// Tells one regression from another, so that dropping the first does not drop the second.
    fn failure_digest(&self) -> String {
        let names = self
            .tests
            .iter()
            .filter(|test| test.class == TestClass::Regression)
            .map(|test| test.name.as_str());
        // A crash or a failed build names no test, so its excerpt is used. Words with digits vary between runs.
        let is_unnamed = names.clone().any(|name| !name.contains("::"));
        let words = self
            .excerpt
            .split_whitespace()
            .filter(|word| is_unnamed && !word.contains(char::is_numeric));
        digest(names.chain(words))
    }

    /// The part of this run that a finding is about. `None` if the finding did not come from this run.
    pub fn part_that_raised(&self, origin: &Origin) -> Option<RunPart> {
        match origin {
            Origin::Run(origin) => origin.part_of(&self.subject),
            _ => None,
        }
    }

    pub fn raised(&self, origin: &Origin) -> bool {
        self.part_that_raised(origin).is_some()
    }
}
