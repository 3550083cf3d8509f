//! A run that Tribunal made.

use std::collections::HashSet;
use std::sync::Arc;

use super::diagnostic::Diagnostic;
use super::suggestion::FixTrial;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::ids::{CommitId, FindingId};
use super::observations::{Cause, Difference, FileCoverage, Mutant};
pub use super::origin::RunPart;
use super::path::RepoPath;
pub use super::test_result::{NotRun, TestClass, TestResult, TestStatus, WHOLE_RUN};
use super::text::seconds;

const MOST_PASSES_IN_A_REPLACED_RUN: usize = 2_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum RunKind {
    #[default]
    Tests,
    #[strum(to_string = "reverted")]
    RevertedFix,
    Proof,
    /// A configured build, lint or type check.
    Check,
    /// Which changed lines the tests run.
    Coverage,
    /// Which small edits of the changed lines the tests notice.
    Mutants,
    /// Which calls give another result than on the base.
    Behaviour,
    /// What a linter or a type checker says of the head, and not of the base.
    Lint,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Pass,
    Regression,
    #[strum(to_string = "pre-existing")]
    PreExisting,
    Flaky,
    #[default]
    Inconclusive,
    /// A test fails when the fix is reverted, or with each mutant.
    Caught,
    #[strum(to_string = "not caught")]
    NotCaught,
    Reproduces,
    #[strum(to_string = "does not reproduce")]
    DoesNotReproduce,
    Covered,
    #[strum(to_string = "not covered")]
    NotCovered,
    Same,
    Differs,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub kind: RunKind,
    pub outcome: Outcome,
    /// Names what was run, as in `tests: pytest`. A newer run on the same subject replaces an older one.
    pub subject: String,
    pub finding: Option<FindingId>,
    /// For a proof, a digest of the test that was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
    /// For a proof that reproduces, each suggested fix that was tried with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<FixTrial>,
    pub runner: String,
    /// For a build with other features, tags or platform than the default, words such as `for windows`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    pub command: String,
    /// Why these tests were chosen.
    pub selection: String,
    pub base: CommitId,
    pub head: CommitId,
    /// The base branch's tip, if it has moved since the change began. The head was then tested as merged onto it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_onto: Option<CommitId>,
    /// The changed code that no run built or loaded. It is `Some` and empty if no test was found at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untested: Option<Vec<RepoPath>>,
    pub sandbox: String,
    pub duration_ms: u64,
    /// One sentence on the outcome.
    pub summary: String,
    /// For a regression, why the run would be inconclusive without it. That matters once the maintainer drops it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    /// What else bears on how far to trust it.
    pub notes: Vec<String>,
    /// The gravest first.
    pub tests: Vec<TestResult>,
    /// How many passing tests were taken out of `tests` once a newer run replaced this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlisted_passes: Option<usize>,
    /// The lines of the log that decided it.
    pub excerpt: String,
    /// The change's edits to its dependencies, where they must be fetched first and nobody has agreed to that.
    pub wants_fetch: Option<String>,
    /// The CI job that made it, if it was not made here.
    pub ci: Option<String>,
    /// The hunks that explain its regressions, as far as any one does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// Those are still being looked for, so its regressions have no findings yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_blame: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<FileCoverage>,
    /// Those that survive come first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutants: Vec<Mutant>,
    /// The most telling first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Difference>,
    /// Those that the change causes, in the order of their keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    /// Its time ran out, and asking again goes on from there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_more_to_do: bool,
    /// The end of the log.
    pub log: String,
}

impl Run {
    pub fn is_for(&self, change: &Change) -> bool {
        self.head == change.head && self.base == change.base
    }

    pub fn count(&self, class: TestClass) -> usize {
        let unlisted = self.unlisted_passes.filter(|_| class == TestClass::Pass);
        self.tests.iter().filter(|test| test.class == class).count() + unlisted.unwrap_or(0)
    }

    /// This run with only the number of its passing tests, for when a newer one replaces it. `None` if it is small.
    /// A large suite would otherwise add megabytes to the store, and to each console's memory, with every push.
    pub fn shortened(&self, all_runs: &[Arc<Self>]) -> Option<Self> {
        if self.unlisted_passes.is_some()
            || self.count(TestClass::Pass) <= MOST_PASSES_IN_A_REPLACED_RUN
        {
            return None;
        }
        // A finding about one of these tests needs the pass that shows it fixed.
        let ever_notable: HashSet<&str> = all_runs
            .iter()
            .flat_map(|run| &run.tests)
            .filter(|test| test.class != TestClass::Pass)
            .map(|test| test.name.as_str())
            .collect();
        let mut shortened = self.clone();
        shortened.tests.retain(|test| {
            test.class != TestClass::Pass || ever_notable.contains(test.name.as_str())
        });
        shortened.tests.shrink_to_fit();
        shortened.unlisted_passes = Some(self.tests.len() - shortened.tests.len());
        Some(shortened)
    }

    /// The tests that ran on the base, and that the change deletes or skips.
    pub fn silenced_tests(&self) -> Vec<&str> {
        let is_silenced = |test: &&TestResult| {
            matches!(
                test.not_run,
                Some(NotRun::SkippedByChange | NotRun::Deleted)
            )
        };
        self.tests
            .iter()
            .filter(is_silenced)
            .map(|test| test.name.as_str())
            .collect()
    }

    /// Why it settles nothing, for a run that makes the gate incomplete.
    pub fn why_unsettled(&self) -> &str {
        self.doubt.as_deref().unwrap_or(&self.summary)
    }

    pub fn untested_files(&self) -> Option<&[RepoPath]> {
        // A run in store format 1 shows that no test was found by having no runner.
        let found_no_test = self.kind == RunKind::Tests
            && self.outcome == Outcome::Inconclusive
            && self.runner.is_empty()
            && self.wants_fetch.is_none();
        self.untested.as_deref().or(found_no_test.then_some(&[]))
    }

    pub fn diagnostics_by_place(&self) -> impl Iterator<Item = &Diagnostic> {
        let mut diagnostics: Vec<&Diagnostic> = self.diagnostics.iter().collect();
        diagnostics.sort_by_key(|diagnostic| &diagnostic.anchor);
        diagnostics.into_iter()
    }

    /// Commits, sandbox and duration.
    pub fn circumstances(&self) -> String {
        let mut commits = format!("base {}, head {}", self.base.short(), self.head.short());
        if let Some(tip) = &self.merged_onto {
            commits += &format!(" merged onto {}", tip.short());
        }
        if self.ci.is_some() {
            commits.insert_str(0, "run in CI, ");
        }
        match self.sandbox.as_str() {
            "" => commits,
            sandbox => format!("{commits}, {sandbox}, {}", seconds(self.duration_ms)),
        }
    }
}
