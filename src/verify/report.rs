//! What one run of a suite on one side showed, as typed facts.

use crate::domain::diagnostic::Diagnostic;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::formats::line_coverage::LineHits;
use crate::domain::path::RepoPath;
use crate::domain::run::{TestStatus, WHOLE_RUN};
use crate::domain::text::clip;
use crate::sandbox::{JobEnd, Refusal, plain_text};

/// Of a longer failure, the first and last halves of this many lines are kept.
const DETAIL_LINES: usize = 40;
const DETAIL_LINE_LENGTH: usize = 400;
const OUTPUT_LIMIT: usize = 32_000_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    /// The file, package, suite or command that holds the test. Empty for the whole run.
    pub unit: String,
    /// The test's name in its unit. Empty for the unit itself.
    pub function: String,
    /// What tells the cases of one function apart, such as `[2-4]`.
    pub case: String,
}

impl TestId {
    pub fn new(unit: impl Into<String>, function: impl Into<String>) -> Self {
        Self {
            unit: unit.into(),
            function: function.into(),
            case: String::new(),
        }
    }

    pub fn of_unit(unit: impl Into<String>) -> Self {
        Self::new(unit, "")
    }

    pub fn whole_run() -> Self {
        Self::default()
    }

    pub fn with_case(self, case: impl Into<String>) -> Self {
        Self {
            case: case.into(),
            ..self
        }
    }

    /// For a subtest, whose case starts with `/`, that case up to its own name.
    pub fn parents_in_case(&self) -> &str {
        match self.case.rfind('/') {
            Some(last) if self.case.starts_with('/') => &self.case[..=last],
            _ => "",
        }
    }

    /// Its name within its unit.
    pub fn name_in_unit(&self) -> String {
        format!("{}{}", self.function, self.case)
    }

    /// The titles of the groups around it, and then its own.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        self.function.split(TITLE_SEPARATOR)
    }

    /// The tests or groups around it. Go names them in the case, and JavaScript's runners in the function.
    pub fn parents(&self) -> impl Iterator<Item = Self> {
        let in_function = self
            .function
            .match_indices(TITLE_SEPARATOR)
            .map(|(end, _)| Self::new(&self.unit, &self.function[..end]));
        let in_case = self
            .parents_in_case()
            .match_indices('/')
            .map(|(end, _)| Self::new(&self.unit, &self.function).with_case(&self.case[..end]));
        in_function.chain(in_case)
    }

    pub fn is_whole_run(&self) -> bool {
        self.unit.is_empty() && self.function.is_empty()
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            unit,
            function,
            case,
        } = self;
        if self.is_whole_run() {
            f.write_str(WHOLE_RUN)
        } else if unit.is_empty() || function.is_empty() {
            write!(f, "{unit}{function}{case}")
        } else {
            write!(f, "{unit}::{function}{case}")
        }
    }
}

/// Why a test failed, as far as its runner can tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// An assertion, an exception in the code under test, or anything that the runner does not tell apart.
    #[default]
    Ordinary,
    /// The test imports or uses a module or a name that does not exist.
    MissingName,
    /// The test's own code uses an object in a way that it does not support, as after a change of signature.
    BadCall,
    /// The test needs something that the sandbox refuses.
    Sandbox,
    /// The test is behind a build tag that the change adds. Such a tag often marks tests that need a service.
    NewlyOptional,
    /// It is a step of a script that is reached only once the tests pass.
    AfterTests,
    /// It is a build that is tried only where the tests fail without it.
    BuildForTests,
    /// It was seen with the failing tests left out, which may be its very cause.
    WithoutFailingTests,
    /// The runner died or was stopped while the test's unit was running.
    Crash,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestCase {
    pub status: TestStatus,
    pub failure: FailureKind,
    pub detail: String,
    /// The file that defines the test, where the runner says.
    pub file: Option<RepoPath>,
    /// It is listed only when it fails, so a side that lacks it has not deleted it.
    #[serde(default)]
    pub may_be_unlisted: bool,
}

impl TestCase {
    pub fn new(status: TestStatus, detail: &str) -> Self {
        Self {
            status,
            failure: FailureKind::Ordinary,
            detail: shortened(detail),
            file: None,
            may_be_unlisted: false,
        }
    }

    pub fn crash(detail: &str) -> Self {
        Self::new(TestStatus::Broken, detail).failing_by(FailureKind::Crash)
    }

    pub fn failing_by(self, failure: FailureKind) -> Self {
        Self { failure, ..self }
    }

    pub fn in_file(self, file: Option<RepoPath>) -> Self {
        Self { file, ..self }
    }

    pub fn sometimes_unlisted(self, may_be_unlisted: bool) -> Self {
        Self {
            may_be_unlisted,
            ..self
        }
    }

    pub fn has_crashed(&self) -> bool {
        self.status == TestStatus::Broken && self.failure == FailureKind::Crash
    }

    /// Whether it ran and failed. A unit that does not build or load did not run.
    pub fn has_failed(&self) -> bool {
        self.status == TestStatus::Fail || self.has_crashed()
    }
}

fn shortened(detail: &str) -> String {
    let mut lines: Vec<&str> = detail.trim_matches(['\n', '\r']).lines().collect();
    if lines.len() > DETAIL_LINES {
        lines.drain(DETAIL_LINES / 2..lines.len() - DETAIL_LINES / 2);
    }
    let plain = lines
        .into_iter()
        .map(|line| plain_text(&clip(line, DETAIL_LINE_LENGTH)).into_owned());
    plain.collect::<Vec<_>>().join("\n")
}

/// Adds a line to what may become a [`Report::output`], unless that is full.
pub fn keep_output(output: &mut String, line: &str) {
    if output.len() < OUTPUT_LIMIT {
        output.extend([line, "\n"]);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// A unit that is broken stands here for all the tests in it.
    #[serde(with = "as_pairs")]
    pub cases: BTreeMap<TestId, TestCase>,
    /// The files that were built or loaded.
    pub exercised: BTreeSet<RepoPath>,
    /// The coverage that a command from the settings wrote, for the files that differ from the base.
    #[serde(default)]
    pub line_hits: LineHits<RepoPath>,
    /// What a linter said, or a check that failed.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    /// The linter stopped at an error, and left some files unchecked.
    #[serde(default)]
    pub has_stopped_early: bool,
    /// All that a check or a test script printed, if it failed.
    #[serde(default)]
    pub output: String,
    /// Units that one failing test ended early, so that their missing tests were not deleted.
    pub cut_short: BTreeSet<String>,
    /// Tests that fail because a subtest does. They were not deleted, though only the subtest is among the cases.
    #[serde(default)]
    pub failing_parents: BTreeSet<TestId>,
    /// A test command of several steps that failed, and so may have left some out.
    #[serde(default)]
    pub stopped_script: Option<String>,
    /// The tests failed until the project was built, so that was tried.
    #[serde(default)]
    pub has_tried_build: bool,
    /// Why nothing could be run, through no fault of the code.
    pub not_ready: Option<String>,
    /// The side's own dependencies, as a diff, if they need the maintainer's consent.
    pub wants_fetch: Option<String>,
    /// It was stopped at a limit, so running it again would only double the wait.
    pub hit_limit: bool,
    pub refusals: BTreeSet<Refusal>,
    pub notes: Vec<String>,
    pub command: String,
    pub sandbox: String,
    pub log: String,
    pub duration_ms: u64,
}

/// JSON's keys are strings, so the map of cases is written as a list.
mod as_pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BTreeMap, TestCase, TestId};

    pub fn serialize<S: Serializer>(
        cases: &BTreeMap<TestId, TestCase>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(cases)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<BTreeMap<TestId, TestCase>, D::Error> {
        Ok(Vec::<(TestId, TestCase)>::deserialize(from)?
            .into_iter()
            .collect())
    }
}

/// Starts the case of a test that has the same name as an earlier one.
pub const REPEAT_MARK: &str = " #";
/// Stands between the title of a group and the titles inside it.
pub const TITLE_SEPARATOR: &str = " > ";

impl Report {
    pub fn not_ready(reason: impl Into<String>) -> Self {
        Self {
            not_ready: Some(reason.into()),
            ..Self::default()
        }
    }

    /// Records a test. Two tests with one name stay two, and the later ones are numbered.
    pub fn add(&mut self, mut id: TestId, case: TestCase) {
        if self.cases.contains_key(&id) {
            let first = format!("{}{REPEAT_MARK}", id.case);
            let numbered = |number: usize| id.clone().with_case(format!("{first}{number}"));
            // The numbers in use run from 2 with no gap, so the first free one can be found by halving.
            let (mut taken, mut free) = (1, self.cases.len() + 2);
            while free - taken > 1 {
                let middle = taken.midpoint(free);
                if self.cases.contains_key(&numbered(middle)) {
                    taken = middle
                } else {
                    free = middle
                }
            }
            id = numbered(free);
        }
        self.cases.insert(id, case);
    }

    /// Records a command that is judged by its exit code alone.
    pub fn add_command(&mut self, name: &str, end: &JobEnd, output: &str) {
        let case = match end {
            JobEnd::Exit(0) => TestCase::new(TestStatus::Pass, ""),
            // The shell's own codes for a program that it cannot start or find.
            JobEnd::Exit(126 | 127) => TestCase::new(TestStatus::Broken, output),
            JobEnd::Exit(..128) => TestCase::new(TestStatus::Fail, output),
            _ => return self.record_unexplained_end(end, &[], output),
        };
        self.add(TestId::of_unit(name), case);
    }

    /// Records a script whose failure its tests do not explain. `printed` is compared if the other side fails too.
    pub fn add_script(
        &mut self,
        name: &str,
        end: &JobEnd,
        detail: &str,
        printed: &str,
        kind: FailureKind,
    ) {
        self.add_command(name, end, detail);
        if let Some(case) = self.cases.get_mut(&TestId::of_unit(name)) {
            case.may_be_unlisted = true;
            case.failure = kind;
        }
        self.output += printed;
    }

    /// Makes sure that a runner which ended badly is never taken as having passed.
    /// `harmless` are its exit codes that mean no failure, besides 0.
    pub fn record_unexplained_end(&mut self, end: &JobEnd, harmless: &[i32], output: &str) {
        match end {
            JobEnd::NotStarted(_) => self.not_ready = Some(format!("the runner {end}")),
            JobEnd::Exit(0) => {}
            JobEnd::Exit(code) if harmless.contains(code) => {}
            JobEnd::Exit(..128) if self.has_failures() => {}
            _ => {
                self.hit_limit |= matches!(end, JobEnd::Limit(_));
                self.add_crash(&format!("the runner {end}\n{output}"));
            }
        }
    }

    /// Records that the whole run ended before its tests did.
    pub fn add_crash(&mut self, detail: &str) {
        self.cases
            .insert(TestId::whole_run(), TestCase::crash(detail));
    }

    /// Adds the results of another command of the same run.
    pub fn absorb(&mut self, other: Self) {
        for (id, case) in other.cases {
            if id.is_whole_run() {
                self.cases.insert(id, case);
            } else {
                self.add(id, case);
            }
        }
        self.exercised.extend(other.exercised);
        self.cut_short.extend(other.cut_short);
        self.failing_parents.extend(other.failing_parents);
        self.output += &other.output;
        self.stopped_script = self.stopped_script.take().or(other.stopped_script);
        self.notes.extend(other.notes);
        self.hit_limit |= other.hit_limit;
        self.has_tried_build |= other.has_tried_build;
        self.not_ready = self.not_ready.take().or(other.not_ready);
    }

    pub fn has_status(&self, status: TestStatus) -> bool {
        self.cases.values().any(|case| case.status == status)
    }

    pub fn has_failures(&self) -> bool {
        self.has_status(TestStatus::Fail) || self.has_status(TestStatus::Broken)
    }

    /// Whether it has a failure that a second run could show to be flaky.
    pub fn deserves_rerun(&self) -> bool {
        !self.hit_limit && self.cases.values().any(TestCase::has_failed)
    }

    /// Whether at least one test ran to a result.
    pub fn ran(&self) -> bool {
        let has_result = |case: &TestCase| {
            matches!(
                case.status,
                TestStatus::Pass | TestStatus::Fail | TestStatus::Flaky
            )
        };
        self.not_ready.is_none() && self.cases.values().any(has_result)
    }

    /// A test's own case, or else that of the broken unit or run that kept it from running.
    pub fn case(&self, id: &TestId) -> Option<&TestCase> {
        let broken = |id: TestId| {
            self.cases
                .get(&id)
                .filter(|case| case.status == TestStatus::Broken)
        };
        self.cases
            .get(id)
            .or_else(|| broken(TestId::of_unit(&id.unit)))
            .or_else(|| broken(TestId::whole_run()))
    }

    pub fn status(&self, id: &TestId) -> TestStatus {
        match self.case(id) {
            Some(case) => case.status,
            None if self.not_ready.is_some() || self.cut_short.contains(&id.unit) => {
                TestStatus::Broken
            }
            None => TestStatus::Absent,
        }
    }
}

#[cfg(test)]
impl Report {
    /// From words such as `a.py::test[1]=fail`.
    pub fn of(words: &str) -> Self {
        let mut report = Self::default();
        for word in words.split_whitespace() {
            let (name, status) = word.split_once('=').unwrap();
            let (name, case) = name.split_at(name.find('[').unwrap_or(name.len()));
            let (unit, function) = name.split_once("::").unwrap_or((name, ""));
            let failing = |kind| TestCase::new(TestStatus::Fail, "").failing_by(kind);
            let result = match status {
                "crash" => TestCase::crash(""),
                "refused" => failing(FailureKind::Sandbox),
                "missing" => failing(FailureKind::MissingName),
                "bad_call" => failing(FailureKind::BadCall),
                other => TestCase::new(serde_json::from_value(other.into()).unwrap(), ""),
            };
            report.add(
                TestId::new(unit, function).with_case(case),
                result.in_file(Some(unit.into())),
            );
        }
        report
    }

    /// The same form that `of` reads, with each name whole.
    pub fn statuses(&self) -> Vec<String> {
        self.cases
            .iter()
            .map(|(id, case)| format!("{id}={}", case.status))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::Limit;

    #[test]
    fn tests_with_one_name_stay_apart() {
        let report = Report::of("a::t=pass a::t=fail b::t=pass a::t=skip");
        assert_eq!(
            report.statuses(),
            ["a::t=pass", "a::t #2=fail", "a::t #3=skip", "b::t=pass"]
        );
    }

    #[test]
    fn a_bad_ending_needs_a_failure_to_explain_it() {
        let cases = [
            ("a::t=pass", JobEnd::Exit(0), false),
            ("a::t=pass", JobEnd::Exit(5), false),
            ("a::t=pass", JobEnd::Exit(1), true),
            ("a::t=fail", JobEnd::Exit(1), false),
            ("a::t=fail", JobEnd::Exit(139), true),
            ("a::t=fail", JobEnd::Signal(9), true),
            ("a::t=pass", JobEnd::Limit(Limit::Time(1)), true),
        ];
        for (words, end, is_a_crash) in cases {
            let mut report = Report::of(words);
            report.record_unexplained_end(&end, &[5], "");
            assert_eq!(
                report.cases.contains_key(&TestId::whole_run()),
                is_a_crash,
                "{words}, {end}"
            );
        }
    }
}
