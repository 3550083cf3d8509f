//! The order in which evidence is gathered, and how it shares the time.

use std::collections::BTreeSet;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::behaviour::{find_differences, product_files};
use super::changed_code::ChangedCode;
use super::coverage::{self, Measurement};
use super::mutants::{self, MutantRun, Verdicts};
use super::probed_code::ProbedCode;
use crate::domain::run::{Run, RunKind};
use crate::error::Result;
use crate::verify::probing::Probing;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::verifier::{Verifier, share_of_time};

/// Where behaviour is compared afterwards, coverage and mutants each get this much of the time that is left.
const COVERAGE_SHARE: f64 = 0.4;
const MUTANTS_SHARE: f64 = 0.3;

/// A suite whose tests ran on the head.
pub struct TestedSuite<'a> {
    pub project: &'a dyn Project,
    pub suite: &'a Suite,
    pub head: &'a Report,
}

/// What is kept between verifications, so that asking again goes on from there.
#[derive(Default, Serialize, Deserialize)]
struct SavedWork {
    /// One for each suite that has been begun.
    measurements: Vec<Measurement>,
    verdicts: Verdicts,
    coverage_ms: u64,
    mutants_ms: u64,
}

/// Gathers the evidence for one project, and gives each run to `publish`. `suites` has the project's main suite first.
pub fn gather_evidence(
    verifier: &Verifier<'_>,
    code: &ChangedCode,
    suites: &[TestedSuite<'_>],
    deadline: Instant,
    publish: &mut dyn FnMut(Run) -> Result<()>,
) -> Result<()> {
    let Some(main) = suites.first() else {
        return Ok(());
    };
    let Some(probing) = main.project.probing() else {
        return reported_coverage(verifier, code, suites, publish);
    };
    let probed = ProbedCode::of(verifier, code, main.project);
    if probed.changed_files().next().is_none() {
        return Ok(());
    }
    let key = verifier.progress_key(main.project, main.suite, "evidence")?;
    let compares_behaviour = match main.project.replaying() {
        Some(replaying) if verifier.options.kinds.contains(RunKind::Behaviour) => replaying
            .has_calls_to_try(
                &verifier.head,
                &product_files(verifier, main.project, &probed),
            )?,
        _ => false,
    };
    let mut gathering = Gathering {
        verifier,
        probed: &probed,
        probing,
        main,
        deadline,
        work: verifier.executor.saved(&key).unwrap_or_default(),
        compares_behaviour,
        key,
        reached_mutants: BTreeSet::new(),
    };
    // A suite with optional code turned on runs most, so it goes first.
    for (index, tested) in suites.iter().rev().enumerate() {
        let is_needed = index == 0
            || coverage::unreached(&probed, &gathering.work.measurements[..index])
                .next()
                .is_some();
        if !is_needed {
            break;
        }
        gathering.measure(index, tested, index + 1 == suites.len(), publish)?;
    }
    let coverage_run = gathering.coverage_run(gathering.work.measurements.len() == suites.len());
    let mut publish_with_coverage = |mut run: Run| {
        if !gathering.wants(RunKind::Coverage) {
            run.coverage.clone_from(&coverage_run.coverage);
        }
        publish(run)
    };
    if gathering.wants(RunKind::Coverage) && gathering.has_lines_that_run() {
        publish_with_coverage(coverage_run.clone())?;
    }
    if gathering.wants(RunKind::Mutants) && !gathering.reached_mutants.is_empty() {
        let mut run = new_run(verifier, RunKind::Mutants, main, gathering.work.mutants_ms);
        run.has_more_to_do = gathering
            .work
            .measurements
            .iter()
            .any(|one| !one.is_finished);
        mutants::conclude(
            &mut run,
            &probed,
            &gathering.reached_mutants,
            &gathering.work.verdicts,
        );
        publish_with_coverage(run)?;
    }
    if gathering.compares_behaviour {
        let mut run = new_run(verifier, RunKind::Behaviour, main, 0);
        find_differences(
            &mut run,
            verifier,
            &probed,
            main,
            &gathering.work.measurements[0].hits,
            deadline,
        )?;
        publish_with_coverage(run)?;
    }
    Ok(())
}

fn new_run(
    verifier: &Verifier<'_>,
    kind: RunKind,
    tested: &TestedSuite<'_>,
    duration_ms: u64,
) -> Run {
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
    suites: &[TestedSuite<'_>],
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
    main: &'a TestedSuite<'a>,
    deadline: Instant,
    compares_behaviour: bool,
    key: String,
    work: SavedWork,
    reached_mutants: BTreeSet<usize>,
}

impl Gathering<'_> {
    fn wants(&self, kind: RunKind) -> bool {
        self.verifier.options.kinds.contains(kind)
    }

    fn has_lines_that_run(&self) -> bool {
        self.probed
            .probes
            .iter()
            .any(|probe| !probe.lines.is_empty())
    }

    fn deadline_for(&self, share: f64) -> Option<Instant> {
        Some(if self.compares_behaviour {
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
        tested: &TestedSuite<'_>,
        is_last: bool,
        publish: &mut dyn FnMut(Run) -> Result<()>,
    ) -> Result<()> {
        let (verifier, probed, probing) = (self.verifier, self.probed, self.probing);
        if index == self.work.measurements.len() {
            self.work.measurements.push(Measurement::default());
        }
        let has_work = !self.work.measurements[index].is_finished
            || self.work.verdicts.has_work(&self.own_mutants(index));
        if has_work && !probed.probes.is_empty() && Instant::now() < self.deadline {
            let watch = verifier.executor.watch();
            watch.stage("measuring which changed lines run");
            let mut started = Instant::now();
            verifier.executor.with_workspace(
                tested.project,
                tested.suite,
                verifier.head_side(),
                |context| {
                    context.side.deadline = self.deadline_for(COVERAGE_SHARE);
                    let measurement = &mut self.work.measurements[index];
                    measurement.install(context, probed, probing, tested.suite)?;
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
                        crate::domain::text::count(ids.len(), "small edit")
                    ));
                    context.side.deadline = self.deadline_for(MUTANTS_SHARE);
                    let measurement = &self.work.measurements[index];
                    MutantRun {
                        probed,
                        probing,
                        tested,
                        measurement,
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
