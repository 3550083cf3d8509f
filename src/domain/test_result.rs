//! What one test did on each side of a run, and what that means.

use serde::{Deserialize, Serialize};

use super::path::RepoPath;

/// Stands for a test's name where a runner fails, or passes, without naming any test.
pub const WHOLE_RUN: &str = "(the whole run)";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum TestClass {
    Regression,
    Inconclusive,
    Flaky,
    #[strum(to_string = "pre-existing")]
    PreExisting,
    #[strum(to_string = "not run")]
    NotRun,
    Fixed,
    Pass,
}

/// What one test did on one side.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum TestStatus {
    /// The report does not name it.
    Absent,
    Skip,
    Pass,
    /// It failed, then passed in a new sandbox.
    Flaky,
    Fail,
    /// It could not be built or loaded, or its runner crashed.
    Broken,
}

/// Why a test did not run on the head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum NotRun {
    /// It does not run on the base either.
    #[strum(to_string = "skipped")]
    Skipped,
    #[strum(to_string = "skipped by the change")]
    SkippedByChange,
    #[strum(to_string = "deleted or renamed by the change")]
    Deleted,
    #[strum(to_string = "moved by the change")]
    Moved,
    #[strum(to_string = "the head broke before it ran")]
    NotReached,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    pub name: String,
    pub class: TestClass,
    /// For a reverted fix, the reverted side.
    pub base: TestStatus,
    pub head: TestStatus,
    /// The failure's own words, or why it did not run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_run: Option<NotRun>,
    /// It stands for a whole file, package or command, and not for one test.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_group: bool,
    /// The file that defines it, where the runner says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<RepoPath>,
}

impl TestResult {
    /// Gives a test that did not run another reason for that.
    pub fn set_not_run(&mut self, reason: NotRun) {
        self.not_run = Some(reason);
        self.detail = reason.to_string();
    }

    pub fn is_whole_run(&self) -> bool {
        self.name == WHOLE_RUN
    }
}
