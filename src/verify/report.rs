//! What one side's run says of each test.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::run::TestStatus;
use crate::sandbox::JobEnd;

/// The name under which a failure of the whole run is reported.
pub const WHOLE: &str = "(the whole run)";
const DETAIL_LINES: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Case {
    pub status: TestStatus,
    pub detail: String,
    /// For a broken one: it began to run and then died, rather than failing to build or load.
    pub crashed: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    /// By `file::test`. A broken file or package stands here for the tests in it.
    pub cases: BTreeMap<String, Case>,
    /// Why nothing could be run, through no fault of the code.
    pub unready: Option<String>,
    pub lacks_dependencies: bool,
    pub wants_fetch: Option<String>,
    /// It hit a limit, so running it again would only double the wait.
    pub was_stopped: bool,
    /// Units that one failing test ended early, so that their missing tests were not deleted.
    pub was_cut_short: BTreeSet<String>,
    pub command: String,
    pub log: String,
    pub duration_ms: u64,
}

/// Whether the test called `name` is in `unit`, which is a file, a package or a test.
pub fn is_within(name: &str, unit: &str) -> bool {
    unit == WHOLE
        || name
            .strip_prefix(unit)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '[', '/']))
}

impl Report {
    pub fn unready(why: impl Into<String>) -> Self {
        Self {
            unready: Some(why.into()),
            ..Self::default()
        }
    }

    pub fn lacking_dependencies(why: impl Into<String>) -> Self {
        Self {
            lacks_dependencies: true,
            ..Self::unready(why)
        }
    }

    /// Records a test. Of two with one name, the worse counts.
    pub fn add(&mut self, name: String, status: TestStatus, detail: &str) {
        let lines: Vec<&str> = detail.trim_matches(['\n', '\r']).lines().collect();
        let (first, last) = lines.split_at(lines.len().min(DETAIL_LINES / 2));
        let kept = first
            .iter()
            .chain(&last[last.len().saturating_sub(DETAIL_LINES / 2)..]);
        let detail = kept
            .map(|line| {
                crate::sandbox::plain_text(&crate::domain::text::clip(line, 400)).into_owned()
            })
            .collect::<Vec<_>>()
            .join("\n");
        if self
            .cases
            .get(&name)
            .is_none_or(|known| known.status < status)
        {
            self.cases.insert(
                name,
                Case {
                    status,
                    detail,
                    crashed: false,
                },
            );
        }
    }

    pub fn add_crash(&mut self, unit: &str, detail: &str) {
        self.add(unit.into(), TestStatus::Broken, detail);
        self.cases
            .entry(unit.into())
            .and_modify(|case| case.crashed = true);
    }

    /// Makes sure that a runner which ended badly is never taken as having passed. `fine` are its harmless exit codes.
    pub fn account_for(&mut self, end: &JobEnd, fine: &[i32], tail: &str) {
        let is_explained = self
            .cases
            .values()
            .any(|case| case.status >= TestStatus::Fail);
        match end {
            JobEnd::NotStarted(_) => self.unready = Some(format!("the runner {end}")),
            JobEnd::Exit(code) if *code < 128 && (is_explained || fine.contains(code)) => {}
            _ => {
                self.was_stopped = matches!(end, JobEnd::Limit(_));
                self.add_crash(WHOLE, &format!("the runner {end}\n{tail}"));
            }
        }
    }

    pub fn with(&self, status: TestStatus) -> impl Iterator<Item = (&String, &Case)> {
        self.cases
            .iter()
            .filter(move |(_, case)| case.status == status)
    }

    /// Whether at least one test ran to a result.
    pub fn ran(&self) -> bool {
        self.unready.is_none()
            && self.cases.values().any(|case| {
                matches!(
                    case.status,
                    TestStatus::Pass | TestStatus::Fail | TestStatus::Flaky
                )
            })
    }

    /// A test's case, or that of the broken unit which it is in.
    pub fn case(&self, name: &str) -> Option<&Case> {
        let units = name
            .match_indices("::")
            .map(|(at, _)| &name[..at])
            .chain([WHOLE]);
        self.cases.get(name).or_else(|| {
            units
                .filter_map(|unit| self.cases.get(unit))
                .find(|case| case.status == TestStatus::Broken)
        })
    }

    pub fn status(&self, name: &str) -> TestStatus {
        self.case(name)
            .map_or(TestStatus::Absent, |case| case.status)
    }

    pub fn deserves_rerun(&self) -> bool {
        !self.was_stopped
            && self
                .cases
                .values()
                .any(|case| case.status == TestStatus::Fail || case.crashed)
    }

    /// Marks as flaky whatever failed in only one of this run and `second`.
    pub fn allow_for(&mut self, second: Self) {
        let second_broke = second
            .with(TestStatus::Broken)
            .any(|(_, case)| case.crashed)
            || second.unready.is_some();
        for (name, case) in &mut self.cases {
            let recovered = if case.crashed {
                !second_broke && second.ran()
            } else {
                second.status(name) == TestStatus::Pass
            };
            if recovered && (case.status == TestStatus::Fail || case.crashed) {
                case.status = TestStatus::Flaky;
            } else if let Some(later) = second
                .cases
                .get(name)
                .filter(|later| case.status == TestStatus::Pass && later.status == TestStatus::Fail)
            {
                *case = Case {
                    status: TestStatus::Flaky,
                    ..later.clone()
                };
            }
        }
        for (name, case) in second
            .cases
            .into_iter()
            .filter(|(_, case)| case.status != TestStatus::Broken)
        {
            self.cases.entry(name).or_insert(case);
        }
    }

    /// Keeps only the tests in `unit`, and whatever broke around them.
    pub fn narrow_to(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.cases
            .retain(|name, case| is_wanted(name) || case.status == TestStatus::Broken);
    }
}
