//! Running a change's suites in turn, and publishing each result as soon as it is known.

use super::suite::SLOW_SUITE_MS;
use super::suite::{SuiteComparison, compare_suite};
use crate::config::file::TestScope;
use crate::domain::diff::FileMode;
use crate::domain::path::RepoPath;
use crate::domain::path::below;
use crate::domain::role::{FileRole, is_code, is_sample};
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::ErrorKind;
use crate::error::Result;
use crate::verify::evidence::blame_regressions;
use crate::verify::file_tree::FileTree;
use crate::verify::plan::related_tests;
use crate::verify::project::{Project, Suite};
use crate::verify::verifier::Verifier;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// Until a suite has been timed, it counts as slow with this many test files.
const MANY_TEST_FILES: usize = 20;
/// Optional code can be for debugging, or wait for a server. Its suite gets this many times as long as the main one
/// took, and these seconds more.
const VARIANT_TIME_FACTOR: u64 = 5;
const VARIANT_EXTRA_SECONDS: u64 = 60;
/// Blame may take this much of the time for evidence.
const BLAME_SHARE: f64 = 0.4;

fn count_test_files(project: &dyn Project, files: &FileTree) -> usize {
    files
        .paths_in(project.root())
        .filter(|path| project.is_test_file(path))
        .count()
}

/// The added and edited files of code, each of which some run must build or load.
fn code_to_exercise(verifier: &Verifier<'_>) -> BTreeSet<RepoPath> {
    let mut paths = BTreeSet::new();
    for file in &verifier.changed {
        let Some(new) = file
            .new
            .filter(|entry| matches!(entry.mode, FileMode::File | FileMode::Executable))
        else {
            continue;
        };
        let has_new_content = file.old.is_none_or(|old| old.blob != new.blob);
        if has_new_content && is_code(&file.path) && !is_sample(&file.path) {
            paths.insert(file.path.clone());
        }
    }
    paths
}

/// Whether a project has no test and no changed file, and so is built only to see that it still can be.
fn is_only_a_dependent(verifier: &Verifier<'_>, project: &dyn Project) -> Result<bool> {
    let is_changed = verifier
        .changed
        .iter()
        .any(|file| below(project.root(), &file.path).is_some());
    Ok(!is_changed && !project.may_have_tests(&verifier.head)?)
}

enum TestChoice {
    /// Says which of the suite's tests are to run.
    Selection(String),
    /// The related tests have given the suite's result.
    Finished(Box<Run>),
}

/// The runs so far, and the changed code that none of them has built or loaded yet.
pub(super) struct SuiteRuns<'a, 'v> {
    verifier: &'a Verifier<'v>,
    pub publish: &'a mut dyn FnMut(&Run) -> Result<()>,
    pub runs: Vec<Run>,
    unexercised: BTreeSet<RepoPath>,
    published: Vec<Run>,
    /// What is left of the time for blame and the other evidence.
    pub evidence_time: Duration,
}

impl<'a, 'v> SuiteRuns<'a, 'v> {
    pub fn new(verifier: &'a Verifier<'v>, publish: &'a mut dyn FnMut(&Run) -> Result<()>) -> Self {
        Self {
            verifier,
            publish,
            runs: Vec::new(),
            unexercised: code_to_exercise(verifier),
            published: Vec::new(),
            evidence_time: Duration::from_secs(verifier.rules.evidence_seconds.into()),
        }
    }

    /// Runs a suite and publishes its result. Returns `None` if the suite is left out, or did not run to its end.
    pub fn run_suite(
        &mut self,
        project: &dyn Project,
        mut suite: Suite,
    ) -> Result<Option<(Suite, SuiteComparison)>> {
        if let Some(variant) = &suite.variant {
            if self.runs.iter().any(|run| run.wants_fetch.is_some()) {
                return Ok(None);
            }
            // After a regression, another build of the same code would mostly report it again.
            if let Some(run) = self
                .runs
                .iter_mut()
                .find(|run| run.outcome == Outcome::Regression)
            {
                run.doubt
                    .get_or_insert_with(|| format!("it was not tested {}", variant.label));
                return Ok(None);
            }
        }
        let selection = match self.choose_tests(project, &mut suite)? {
            TestChoice::Selection(selection) => selection,
            TestChoice::Finished(run) => {
                self.unexercised.clear();
                self.runs.push(*run);
                return Ok(None);
            }
        };
        let main_suite = self
            .runs
            .iter()
            .rfind(|run| run.kind == RunKind::Tests)
            .filter(|_| suite.variant.is_some());
        let first_limit = main_suite.map(|run| {
            run.duration_ms.div_ceil(1_000) * VARIANT_TIME_FACTOR + VARIANT_EXTRA_SECONDS
        });
        let mut comparison = compare_suite(self.verifier, project, &suite, first_limit)?;
        comparison.run.selection = selection;
        self.blame(project, &suite, &mut comparison)?;
        let SuiteComparison { run, base, head } = &comparison;
        if let Some(variant) = &suite.variant
            && base.hit_limit
            && head.hit_limit
        {
            self.note(format!(
                "The tests {} do not finish on either side, so that was not tested.",
                variant.label
            ));
            return Ok(None);
        }
        let builds_on_neither_side = run.outcome != Outcome::Regression
            && !head.ran()
            && (head.has_failures() || head.not_ready.is_some())
            && (base.has_failures() || base.not_ready.is_some());
        if builds_on_neither_side {
            let left_out = match &suite.variant {
                Some(variant) => Some(variant.label.as_str()),
                None => is_only_a_dependent(self.verifier, project)?.then_some(project.root()),
            };
            if let Some(left_out) = left_out {
                self.note(format!(
                    "Neither side builds {left_out} here, so that was not tested."
                ));
                return Ok(None);
            }
        }
        if suite.kind == RunKind::Tests {
            let broken_files: BTreeSet<_> = head
                .cases
                .values()
                .filter(|case| case.status == TestStatus::Broken)
                .map(|case| &case.file)
                .collect();
            self.unexercised.retain(|path| {
                !head.exercised.contains(path) || broken_files.contains(&Some(path.clone()))
            });
        }
        let has_nothing_to_say = run.tests.is_empty() && head.not_ready.is_none();
        if has_nothing_to_say {
            for note in &run.notes {
                self.note(note.clone());
            }
        } else {
            self.runs.push(run.clone());
            self.publish_changes()?;
        }
        Ok(Some((suite, comparison)))
    }

    /// Says which tests a suite runs. A slow one first publishes the result of its related tests.
    fn choose_tests(&mut self, project: &dyn Project, suite: &mut Suite) -> Result<TestChoice> {
        let verifier = self.verifier;
        let whole = match suite.members.as_slice() {
            [] => "the whole suite".to_owned(),
            members => format!("the packages that it can reach ({})", some_of(members)),
        };
        if suite.kind != RunKind::Tests {
            return Ok(TestChoice::Selection(whole));
        }
        let stops_at_related =
            verifier.rules.test_scope == TestScope::Related && !verifier.options.every_project;
        let wants_early_result = suite.variant.is_none()
            && !verifier.options.is_gate_run
            && self.will_be_slow(project, suite)?;
        if !stops_at_related && !wants_early_result {
            return Ok(TestChoice::Selection(whole));
        }
        let related = related_tests(project, &verifier.head, &verifier.changed_paths())?;
        let subset = format!(
            "only the {} related to the change",
            count(related.len(), "test file")
        );
        if related.is_empty() {
            return Ok(TestChoice::Selection(whole));
        }
        if stops_at_related {
            suite.only = related;
            return Ok(TestChoice::Selection(format!(
                "{subset}, as the settings choose"
            )));
        }
        if related.len() * 2 <= count_test_files(project, &verifier.head) {
            let related_suite = suite.restricted_to(related);
            let mut comparison = compare_suite(verifier, project, &related_suite, None)?;
            comparison.run.selection.clone_from(&subset);
            self.blame(project, &related_suite, &mut comparison)?;
            let SuiteComparison {
                run: mut early,
                head,
                ..
            } = comparison;
            if early.outcome == Outcome::Regression {
                early.doubt = Some("only the related tests have run".into());
            }
            if early.outcome == Outcome::Regression && head.hit_limit {
                // The whole suite would only wait for the same limit again.
                return Ok(TestChoice::Finished(Box::new(early)));
            }
            early.summary = format!(
                "{} in the related tests; the whole suite has not run yet",
                early.summary
            );

            if early.outcome != Outcome::Regression {
                early.outcome = Outcome::Inconclusive;
            }
            if early.wants_fetch.is_none() && !early.tests.is_empty() {
                (self.publish)(&early)?;
            }
        }
        Ok(TestChoice::Selection(whole))
    }

    /// Finds the hunks that cause a suite's regressions. The regressions are published first, since that takes a while.
    fn blame(
        &mut self,
        project: &dyn Project,
        suite: &Suite,
        comparison: &mut SuiteComparison,
    ) -> Result<()> {
        let options = self.verifier.options;
        let is_shown = suite.kind == RunKind::Tests
            && options.kinds.contains(RunKind::Tests)
            && !options.is_gate_run;
        if comparison.run.outcome != Outcome::Regression || !is_shown {
            return Ok(());
        }
        let started = Instant::now();
        let deadline = started + self.evidence_time.mul_f64(BLAME_SHARE);
        let announce = &mut || {
            (self.publish)(&Run {
                awaits_blame: true,
                ..comparison.run.clone()
            })
        };
        let causes = blame_regressions(
            self.verifier,
            project,
            suite,
            (&comparison.run, &comparison.head),
            deadline,
            announce,
        );
        self.evidence_time = self.evidence_time.saturating_sub(started.elapsed());
        match causes {
            Ok(causes) => comparison.run.causes = causes,
            Err(error) if error.kind == ErrorKind::Cancelled => {
                return (self.publish)(&comparison.run).and(Err(error));
            }
            Err(error) => comparison
                .run
                .notes
                .push(format!("No hunk was blamed: {error}.")),
        }
        Ok(())
    }

    fn will_be_slow(&self, project: &dyn Project, suite: &Suite) -> Result<bool> {
        let Verifier { executor, head, .. } = self.verifier;
        let is_slow = match executor.last_duration_ms(project, suite) {
            Some(duration_ms) => duration_ms > SLOW_SUITE_MS,
            None => count_test_files(project, head) >= MANY_TEST_FILES,
        };
        Ok(is_slow
            && executor
                .cached(project, suite, self.verifier.head_side())?
                .is_none())
    }

    fn note(&mut self, note: String) {
        if let Some(run) = self.runs.last_mut()
            && !run.notes.contains(&note)
        {
            run.notes.push(note);
        }
    }

    pub fn add_no_tests_run(&mut self) {
        let mut run = self
            .verifier
            .new_run(RunKind::Tests, "tests".into(), String::new());
        run.summary = "no tests were found for the files that it changes; a command for them can be set under [[verify.tests]]".into();
        let deleted = self.verifier.changed.iter().filter(|file| {
            file.new.is_none()
                && FileRole::of(&file.path) == FileRole::Source
                && !is_sample(&file.path)
        });
        let mut untested = code_to_exercise(self.verifier);
        untested.extend(deleted.map(|file| file.path.clone()));
        run.untested = Some(untested.into_iter().collect());
        self.runs.insert(0, run);
    }

    /// Publishes each run that is new or now reads differently, and returns them all.
    pub fn publish_changes(&mut self) -> Result<Vec<Run>> {
        let mut runs = self.runs.clone();
        runs.retain(|run| self.verifier.options.kinds.contains(run.kind));
        runs.sort_by_key(|run| run.kind != RunKind::Tests);
        let has_regression = runs
            .iter()
            .any(|run| run.kind == RunKind::Tests && run.outcome == Outcome::Regression);
        let first_green = runs
            .iter_mut()
            .find(|run| run.kind == RunKind::Tests && run.outcome != Outcome::Inconclusive);
        if let Some(run) = first_green
            && !self.unexercised.is_empty()
        {
            let files: Vec<RepoPath> = self.unexercised.iter().cloned().collect();
            // Beside a regression the files matter only once the maintainer has dropped it.
            if !has_regression {
                run.outcome = Outcome::Inconclusive;
                run.summary = format!(
                    "{}, but no run built or loaded {}",
                    run.summary,
                    some_of(&files)
                );
            }
            run.untested = Some(files);
        }
        for run in runs.iter().filter(|run| !self.published.contains(run)) {
            (self.publish)(run)?;
        }
        self.published.clone_from(&runs);
        Ok(runs)
    }
}
