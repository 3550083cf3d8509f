//! The order in which evidence is gathered, and how it shares the time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::behaviour::{find_differences, product_files};
use super::changed_code::ChangedCode;
use super::coverage::{self, Measurement};
use super::mutants::{self, MutantRun, Verdicts};
use super::probed_code::ProbedCode;
use super::tested::{TestedChange, TestedSuite};
use crate::domain::observations::FileCoverage;
use crate::domain::run::{Outcome, TestStatus};
use crate::domain::run::{Run, RunKind};
use crate::domain::text::count;
use crate::error::ErrorKind;
use crate::error::Result;
use crate::verify::options::KindSet;
use crate::verify::plan::related_tests;
use crate::verify::probing::Probing;
use crate::verify::verifier::{Verifier, share_of_time};

/// Where behaviour is compared afterwards, coverage and mutants each get this much of the time that is left.
const COVERAGE_SHARE: f64 = 0.4;
const MUTANTS_SHARE: f64 = 0.3;
const LEAST_USEFUL_TIME: Duration = Duration::from_secs(1);

/// What is kept between verifications, so that asking again goes on from there.
#[derive(Default, Serialize, Deserialize)]
struct SavedWork {
    /// One for each suite that has been begun.
    measurements: Vec<Measurement>,
    verdicts: Verdicts,
    coverage_ms: u64,
    mutants_ms: u64,
}

/// Gives each run to `publish` as soon as it is known, and returns them all. The projects share the time.
pub fn gather_evidence(
    verifier: &Verifier<'_>,
    tested: &TestedChange,
    publish: &mut dyn FnMut(&Run) -> Result<()>,
) -> Result<Vec<Run>> {
    let deadline = Instant::now() + tested.evidence_time;
    let projects: Vec<&[TestedSuite]> = tested
        .suites
        .chunk_by(|one, other| Arc::ptr_eq(&one.project, &other.project))
        .collect();
    let mut runs: Vec<Run> = Vec::new();
    if projects.is_empty() {
        return Ok(runs);
    }
    let mut publish_if_new = |run: Run| {
        if !runs.contains(&run) {
            publish(&run)?;
            runs.retain(|earlier| earlier.subject != run.subject);
            runs.push(run);
        }
        Ok(())
    };
    let code = ChangedCode::of(verifier)?;
    for (index, suites) in projects.iter().enumerate() {
        let until = share_of_time(deadline, 1.0 / (projects.len() - index) as f64);
        match gather_for_project(verifier, &code, suites, until, &mut publish_if_new) {
            // The tests' verdict stands whatever goes wrong here.
            Err(error) if error.kind != ErrorKind::Cancelled => {
                let kind = KindSet::EVIDENCE
                    .into_iter()
                    .rfind(|kind| verifier.options.kinds.contains(*kind));
                let run = new_run(verifier, kind.unwrap_or(RunKind::Coverage), &suites[0], 0);
                publish_if_new(Run {
                    summary: format!("it could not finish: {error}"),
                    ..run
                })?;
            }
            result => result?,
        }
    }
    runs.sort_by_key(|run| run.kind as u8);
    Ok(runs)
}

fn gather_for_project(
    verifier: &Verifier<'_>,
    code: &ChangedCode,
    suites: &[TestedSuite],
    deadline: Instant,
    publish: &mut dyn FnMut(Run) -> Result<()>,
) -> Result<()> {
    let main = &suites[0];
    let project = main.project.as_ref();
    let Some(probing) = project.probing() else {
        return reported_coverage(verifier, code, suites, publish);
    };
    let probed = ProbedCode::of(verifier, code, project);
    if probed.changed_files().next().is_none() {
        return Ok(());
    }
    let key = verifier.progress_key(project, &main.suite, "evidence")?;
    let compares_behaviour = match project.replaying() {
        Some(replaying) if verifier.options.kinds.contains(RunKind::Behaviour) => replaying
            .has_calls_to_try(&verifier.head, &product_files(verifier, project, &probed))?,
        _ => false,
    };
    let mut gathering = Gathering {
        verifier,
        probed: &probed,
        probing,
        main,
        deadline,
        work: verifier.executor.saved(&key).unwrap_or_default(),
        leaves_time_for_behaviour: compares_behaviour,
        key,
        reached_mutants: BTreeSet::new(),
    };
    let coverage = gathering.coverage_and_mutants(suites, publish)?;
    if compares_behaviour {
        let mut run = Run {
            coverage,
            ..new_run(verifier, RunKind::Behaviour, main, 0)
        };
        find_differences(
            &mut run,
            verifier,
            &probed,
            main,
            &gathering.work.measurements[0].hits,
            deadline,
        )?;
        publish(run)?;
        // Whatever ran out of its share goes on in the time that is left.
        gathering.leaves_time_for_behaviour = false;
        gathering.coverage_and_mutants(suites, publish)?;
    }
    Ok(())
}

fn new_run(verifier: &Verifier<'_>, kind: RunKind, tested: &TestedSuite, duration_ms: u64) -> Run {
    let title = tested.suite.title(tested.project.root());
    let mut run = verifier.new_run(kind, format!("{kind}: {title}"), title);
    run.sandbox.clone_from(&tested.head.sandbox);
    run.duration_ms = duration_ms;
    run
}

/// The coverage that commands from the settings wrote themselves.
fn reported_coverage(
    verifier: &Verifier<'_>,
    code: &ChangedCode,
    suites: &[TestedSuite],
    publish: &mut dyn FnMut(Run) -> Result<()>,
) -> Result<()> {
    if !verifier.options.kinds.contains(RunKind::Coverage) {
        return Ok(());
    }
    let Some(first) = suites
        .iter()
        .find(|tested| !tested.head.line_hits.is_empty())
    else {
        return Ok(());
    };
    let mut run = new_run(verifier, RunKind::Coverage, first, 0);
    for file in &code.files {
        let reported = || {
            suites
                .iter()
                .filter_map(|tested| tested.head.line_hits.get(file.path()))
                .flatten()
        };
        let changed_lines = |has_run: bool| -> BTreeSet<u32> {
            let lines = reported()
                .filter(|(line, is_hit)| **is_hit == has_run && file.is_added_line(**line));
            lines.map(|(line, _)| *line).collect()
        };
        let executed = changed_lines(true);
        let missed = &changed_lines(false) - &executed;
        if !executed.is_empty() || !missed.is_empty() {
            run.coverage.push(file.coverage(&executed, &missed));
        }
    }
    coverage::summarise(&mut run);
    publish(run)
}

struct Gathering<'a> {
    verifier: &'a Verifier<'a>,
    probed: &'a ProbedCode<'a>,
    probing: &'a dyn Probing,
    main: &'a TestedSuite,
    deadline: Instant,
    leaves_time_for_behaviour: bool,
    key: String,
    work: SavedWork,
    reached_mutants: BTreeSet<usize>,
}

impl Gathering<'_> {
    fn wants(&self, kind: RunKind) -> bool {
        self.verifier.options.kinds.contains(kind)
    }

    /// Returns the coverage, for the other runs to carry, if it has no run of its own.
    fn coverage_and_mutants(
        &mut self,
        suites: &[TestedSuite],
        publish: &mut dyn FnMut(Run) -> Result<()>,
    ) -> Result<Vec<FileCoverage>> {
        self.reached_mutants.clear();
        // A suite with optional code turned on runs most, so it goes first.
        for (index, tested) in suites.iter().rev().enumerate() {
            if index > 0
                && coverage::unreached(self.probed, &self.work.measurements[..index])
                    .next()
                    .is_none()
            {
                break;
            }
            self.measure(index, tested, index + 1 == suites.len(), publish)?;
        }
        let coverage_run = self.coverage_run(self.work.measurements.len() == suites.len());
        let mut carried = Vec::new();
        if !self.wants(RunKind::Coverage) {
            carried = coverage_run.coverage;
        } else if self.has_lines_that_run() {
            publish(coverage_run)?;
        }
        if !self.reached_mutants.is_empty() {
            let mut run = new_run(
                self.verifier,
                RunKind::Mutants,
                self.main,
                self.work.mutants_ms,
            );
            run.coverage.clone_from(&carried);
            run.has_more_to_do = self.work.measurements.iter().any(|one| !one.is_finished);
            mutants::conclude(
                &mut run,
                self.probed,
                &self.reached_mutants,
                &self.work.verdicts,
            );
            publish(run)?;
        }
        Ok(carried)
    }

    fn has_lines_that_run(&self) -> bool {
        self.probed
            .probes
            .iter()
            .any(|probe| !probe.lines.is_empty())
    }

    fn deadline_for(&self, share: f64) -> Option<Instant> {
        Some(if self.leaves_time_for_behaviour {
            share_of_time(self.deadline, share)
        } else {
            self.deadline
        })
    }

    fn coverage_run(&self, is_all: bool) -> Run {
        let mut run = new_run(
            self.verifier,
            RunKind::Coverage,
            self.main,
            self.work.coverage_ms,
        );
        coverage::conclude(&mut run, self.probed, &self.work.measurements, is_all);
        let skipped = self
            .main
            .head
            .cases
            .values()
            .filter(|case| case.status == TestStatus::Skip)
            .count();
        if run.outcome == Outcome::NotCovered && skipped > 0 {
            run.notes.push(format!(
                "The suite skips {} here, which may run those lines elsewhere.",
                count(skipped, "test")
            ));
        }
        run
    }

    /// The mutants that the suite at `index` reaches, and no earlier one does.
    fn own_mutants(&self, index: usize) -> Vec<usize> {
        let mut ids = mutants::reached(self.probed, &self.work.measurements[index]);
        ids.retain(|id| !self.reached_mutants.contains(id) && self.wants(RunKind::Mutants));
        ids
    }

    /// Measures one suite and judges its mutants, in one workspace so that one build serves both.
    fn measure(
        &mut self,
        index: usize,
        tested: &TestedSuite,
        is_last: bool,
        publish: &mut dyn FnMut(Run) -> Result<()>,
    ) -> Result<()> {
        let (verifier, probed, probing) = (self.verifier, self.probed, self.probing);
        if index == self.work.measurements.len() {
            self.work.measurements.push(Measurement::default());
        }
        let has_work = !self.work.measurements[index].is_finished
            || self.work.verdicts.has_work(&self.own_mutants(index));
        if has_work
            && !probed.probes.is_empty()
            && Instant::now() + LEAST_USEFUL_TIME < self.deadline
        {
            let watch = verifier.executor.watch();
            watch.stage("measuring which changed lines run");
            let mut started = Instant::now();
            verifier.executor.with_workspace(
                tested.project.as_ref(),
                &tested.suite,
                verifier.head_side(),
                |context| {
                    context.side.deadline = self.deadline_for(COVERAGE_SHARE);
                    let measurement = &mut self.work.measurements[index];
                    measurement.install(context, probed, probing, &tested.suite)?;
                    if !measurement.is_finished {
                        measurement.go_on(verifier, context, tested)?;
                        self.work.coverage_ms += started.elapsed().as_millis() as u64;
                        verifier.executor.save(&self.key, &self.work)?;
                        started = Instant::now();
                    }
                    let ids = self.own_mutants(index);
                    if !self.work.verdicts.has_work(&ids) {
                        return Ok(());
                    }
                    if is_last && self.wants(RunKind::Coverage) && self.has_lines_that_run() {
                        publish(self.coverage_run(true))?;
                    }
                    watch.stage(format!(
                        "trying {} on the changed lines",
                        count(ids.len(), "small edit")
                    ));
                    context.side.deadline = self.deadline_for(MUTANTS_SHARE);
                    let measurement = &self.work.measurements[index];
                    let related = &related_tests(
                        tested.project.as_ref(),
                        &verifier.head,
                        &verifier.changed_paths(),
                    )?;
                    let baseline = &measurement.baseline(&tested.head);
                    MutantRun {
                        probed,
                        probing,
                        tested,
                        measurement,
                        baseline,
                        related,
                    }
                    .go_on(context, &ids, &mut self.work.verdicts)?;
                    self.work.mutants_ms += started.elapsed().as_millis() as u64;
                    Ok(())
                },
            )?;
            verifier.executor.save(&self.key, &self.work)?;
        }
        self.reached_mutants.extend(self.own_mutants(index));
        Ok(())
    }
}
