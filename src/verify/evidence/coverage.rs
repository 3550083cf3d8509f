//! Which changed lines the tests run. This is a run of its own, so measuring cannot change a test's verdict.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::hits::Hits;
use super::probed_code::ProbedCode;
use super::tested::TestedSuite;
use crate::domain::observations::LineTests;
use crate::domain::path::RepoPath;
use crate::domain::run::{Outcome, Run, TestStatus};
use crate::domain::text::{count, some_of};
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::plan::related_tests;
use crate::verify::probing::{Probing, TestRef};
use crate::verify::project::Suite;
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::verifier::Verifier;

/// A slower suite is measured in parts of about this length, so that asking again can go on from one of them.
const PART_MS: u64 = 12_000;
const BUILD_ATTEMPTS: usize = 5;
const TEST_NAMES_KEPT: usize = 30;

/// What measuring one suite has shown so far.
#[derive(Default, Serialize, Deserialize)]
pub struct Measurement {
    pub hits: Hits,
    /// The probes and mutants that the code does not build with.
    pub left_out: BTreeSet<usize>,
    finished_parts: usize,
    pub is_finished: bool,
    /// Tests that pass on the head, and not with the probes.
    pub disturbed: Vec<TestId>,
    pub does_not_build: bool,
}

impl Measurement {
    /// Whether a probe that was not reached shows that no test runs its lines.
    pub fn is_conclusive(&self) -> bool {
        self.is_finished && self.disturbed.is_empty() && !self.does_not_build
    }

    /// `head` as it is with the probes in.
    pub fn baseline(&self, head: &Report) -> Report {
        let mut baseline = head.clone();
        for id in &self.disturbed {
            baseline
                .cases
                .insert(id.clone(), TestCase::new(TestStatus::Fail, ""));
        }
        baseline
    }

    /// Writes the probed files, and leaves out whatever keeps them from building.
    pub fn install(
        &mut self,
        context: &mut RunContext<'_>,
        probed: &ProbedCode<'_>,
        probing: &dyn Probing,
        suite: &Suite,
    ) -> Result<()> {
        for attempt in 1..=BUILD_ATTEMPTS {
            probed.install(context, probing, &self.left_out)?;
            let Some(errors) = probing.build_errors(context, suite)? else {
                return Ok(());
            };
            if context.is_out_of_time() {
                return Ok(());
            }
            let mut suspects: Vec<usize> = errors
                .iter()
                .flat_map(|error| probed.suspects(error, &self.left_out))
                .collect();
            if suspects.is_empty() || attempt + 1 == BUILD_ATTEMPTS {
                suspects.extend(probed.mutants().map(|(id, _)| id));
            }
            if suspects.iter().all(|id| self.left_out.contains(id)) {
                break;
            }
            self.left_out.extend(suspects);
        }
        self.does_not_build = true;
        self.is_finished = true;
        Ok(())
    }

    /// Runs the parts of the suite that have not run yet, until the context's deadline.
    pub fn go_on(
        &mut self,
        verifier: &Verifier<'_>,
        context: &mut RunContext<'_>,
        tested: &TestedSuite,
    ) -> Result<()> {
        for part in parts(verifier, tested)?.iter().skip(self.finished_parts) {
            if context.is_out_of_time() {
                return Ok(());
            }
            let report = tested.project.run(context, part)?;
            self.hits.collect(context.workspace())?;
            if report.hit_limit {
                return Ok(());
            }
            for (id, case) in tested
                .head
                .cases
                .iter()
                .filter(|(_, case)| case.status == TestStatus::Pass)
            {
                let is_in_part = part.only.is_empty()
                    || case
                        .file
                        .as_ref()
                        .is_some_and(|file| part.only.contains(file));
                // A case that is only absent may have a random id.
                let has_failed = report.status(id) >= TestStatus::Fail || !report.ran();
                if is_in_part && has_failed {
                    self.disturbed.push(id.clone());
                }
            }
            self.finished_parts += 1;
        }
        self.is_finished = true;
        Ok(())
    }
}

/// The whole suite, or for a slow one, its related tests and then the rest.
fn parts(verifier: &Verifier<'_>, tested: &TestedSuite) -> Result<Vec<Suite>> {
    let TestedSuite {
        project,
        suite,
        head,
    } = tested;
    let files: Option<BTreeSet<&RepoPath>> = head
        .cases
        .values()
        .map(|case| case.file.as_ref().filter(|file| project.is_test_file(file)))
        .collect();
    let Some(files) = files.filter(|files| head.duration_ms > PART_MS && !files.is_empty()) else {
        return Ok(vec![suite.clone()]);
    };
    let related = related_tests(project.as_ref(), &verifier.head, &verifier.changed_paths())?;
    let files_in_part = (files.len() as u64 * PART_MS / head.duration_ms).max(1) as usize;
    let (first, rest): (Vec<RepoPath>, Vec<RepoPath>) = files
        .into_iter()
        .cloned()
        .partition(|file| related.contains(file));
    let groups = [&first[..]]
        .into_iter()
        .chain(rest.chunks(files_in_part))
        .filter(|group| !group.is_empty());
    Ok(groups
        .map(|group| suite.restricted_to(group.to_vec()))
        .collect())
}

/// The probes of changed lines that no measurement has reached.
pub fn unreached<'a>(
    probed: &'a ProbedCode<'_>,
    measurements: &'a [Measurement],
) -> impl Iterator<Item = usize> {
    let is_unreached = |id: &usize| {
        measurements
            .iter()
            .all(|one| !one.hits.has(*id) && !one.left_out.contains(id))
    };
    (0..probed.probes.len())
        .filter(|id| !probed.probes[*id].lines.is_empty())
        .filter(is_unreached)
}

/// Fills in a coverage run. `is_all` says whether `measurements` are those of every suite.
pub fn conclude(
    run: &mut Run,
    probed: &ProbedCode<'_>,
    measurements: &[Measurement],
    is_all: bool,
) {
    let unreached: BTreeSet<usize> = unreached(probed, measurements).collect();
    let is_conclusive = is_all && measurements.iter().all(Measurement::is_conclusive);
    for (index, file) in probed.changed_files() {
        let (mut executed, mut missed) = (BTreeSet::new(), BTreeSet::new());
        let mut lines_by_tests: BTreeMap<BTreeSet<&TestRef>, Vec<u32>> = BTreeMap::new();
        for (id, probe) in probed
            .probes
            .iter()
            .enumerate()
            .filter(|(_, probe)| probe.hunk.file == index)
        {
            if measurements.iter().any(|one| one.hits.has(id)) {
                executed.extend(&probe.lines);
                let tests = measurements
                    .iter()
                    .flat_map(|one| one.hits.tests_of(id))
                    .collect();
                lines_by_tests
                    .entry(tests)
                    .or_default()
                    .extend(probe.lines.iter().map(|line| file.shown_line(*line)));
            } else if is_conclusive && unreached.contains(&id) {
                missed.extend(&probe.lines);
            }
        }
        let mut coverage = file.coverage(&executed, &missed);
        for (tests, lines) in lines_by_tests
            .into_iter()
            .filter(|(tests, lines)| !tests.is_empty() && !lines.is_empty())
        {
            let names = tests
                .iter()
                .take(TEST_NAMES_KEPT)
                .map(ToString::to_string)
                .collect();
            coverage.tests.push(LineTests {
                lines,
                names,
                count: tests.len(),
            });
        }
        if !coverage.executed.is_empty() || !coverage.missed.is_empty() {
            run.coverage.push(coverage);
        }
    }
    summarise(run);
    let is_unmeasured = |id: &&usize| {
        probed
            .probes
            .get(**id)
            .is_some_and(|probe| !probe.lines.is_empty())
    };
    if measurements
        .iter()
        .flat_map(|one| &one.left_out)
        .any(|id| is_unmeasured(&id))
    {
        run.notes.push("Some changed lines were not measured, since their function does not build with probes.".into());
    }
    if !is_conclusive && !unreached.is_empty() {
        let disturbed: Vec<String> = measurements
            .iter()
            .flat_map(|one| &one.disturbed)
            .map(ToString::to_string)
            .collect();
        let doubt = if measurements.iter().any(|one| one.does_not_build) {
            "the code does not build with probes".into()
        } else if !disturbed.is_empty() {
            format!(
                "{} failed while being measured: {}",
                count(disturbed.len(), "test"),
                some_of(&disturbed)
            )
        } else {
            run.has_more_to_do = true;
            "not every test has been measured yet".to_owned()
        };
        let executed = run.coverage.iter().map(|file| file.executed.len()).sum();
        run.outcome = Outcome::Inconclusive;
        run.summary = match executed {
            0 => format!("it is unknown which changed lines run: {doubt}"),
            _ => format!(
                "{} ran, and the rest is unknown: {doubt}",
                count(executed, "changed line")
            ),
        };
    }
}

/// Sets the outcome and the summary from the run's own lines.
pub fn summarise(run: &mut Run) {
    let executed: usize = run.coverage.iter().map(|file| file.executed.len()).sum();
    let missed: usize = run.coverage.iter().map(|file| file.missed.len()).sum();
    let lines = count(executed + missed, "changed line");
    (run.outcome, run.summary) = match (executed, missed) {
        (0, 0) => (
            Outcome::Inconclusive,
            "no changed line could be measured".into(),
        ),
        (_, 0) => (Outcome::Covered, format!("tests ran {executed} of {lines}")),
        _ => (
            Outcome::NotCovered,
            format!("no test ran {missed} of {lines}"),
        ),
    };
}
