//! Which edits of changed lines the tests do not notice.
//!
//! Each mutant first meets only the tests that reach it. A test that fails must then pass with no mutant, and the
//! mutants that survive meet the whole suite together, since a test can depend on a line through a cache or a fixture.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::coverage::Measurement;
use super::probed_code::ProbedCode;
use super::tested::TestedSuite;
use crate::domain::observations::{Mutant, MutantOutcome};
use crate::domain::path::RepoPath;
use crate::domain::run::{Outcome, Run, TestStatus};
use crate::domain::text::count;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::probing::{Probing, TestRef, Trial, TrialEnd, switch_mutants_on, trial_end};
use crate::verify::report::Report;

const FEW_FILES: usize = 3;
const TIME_FACTOR: f64 = 2.0;
const EXTRA_SECONDS: u64 = 2;
/// A few tests can take this much of their suite's time, as starting the runner does.
const LEAST_SHARE_OF_SUITE: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum MutantVerdict {
    /// It has not met the whole suite yet. `met_its_tests` says that it survived every test that reaches it.
    Waiting {
        met_its_tests: bool,
    },
    /// These tests failed or hung with it, and have not been tried without it.
    Suspected {
        tests: Vec<TestRef>,
        by: Option<String>,
        limit_seconds: u64,
    },
    Caught {
        by: Option<String>,
    },
    Survives,
    /// Only tests that fail anyway, or that the probes disturb, could tell.
    Unknown,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Verdicts {
    by_id: BTreeMap<usize, MutantVerdict>,
}

pub struct MutantRun<'a> {
    pub probed: &'a ProbedCode<'a>,
    pub probing: &'a dyn Probing,
    pub tested: &'a TestedSuite,
    pub measurement: &'a Measurement,
    /// What the suite reports with the probes in and no mutant on.
    pub baseline: &'a Report,
    /// The test files that are related to the change.
    pub related: &'a BTreeSet<RepoPath>,
}

/// The mutants on code that some test runs.
pub fn reached(probed: &ProbedCode<'_>, measurement: &Measurement) -> Vec<usize> {
    let hits = &measurement.hits;
    let mutants = probed.mutants().filter(|(id, mutant)| {
        hits.has(*id) && mutant.needs_probe.is_none_or(|probe| hits.has(probe))
    });
    mutants.map(|(id, _)| id).collect()
}

impl Verdicts {
    pub fn has_work(&self, ids: &[usize]) -> bool {
        ids.iter().any(|id| {
            !matches!(
                self.by_id.get(id),
                Some(
                    MutantVerdict::Caught { .. } | MutantVerdict::Survives | MutantVerdict::Unknown
                )
            )
        })
    }
}

impl MutantRun<'_> {
    /// Judges the mutants `ids`, until the context's deadline.
    pub fn go_on(
        &self,
        context: &mut RunContext<'_>,
        ids: &[usize],
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        self.try_own_tests(context, ids, true, verdicts)?;
        self.try_without_mutants(context, verdicts)?;
        self.try_own_tests(context, ids, false, verdicts)?;
        self.try_without_mutants(context, verdicts)?;
        let mut waiting = ids.to_vec();
        waiting.retain(|id| matches!(verdicts.by_id.get(id), Some(MutantVerdict::Waiting { .. })));
        self.try_whole_suite(context, &waiting, verdicts)
    }

    fn limit_seconds(&self, tests: usize) -> u64 {
        let head = self.baseline;
        let share = (tests as f64 / head.cases.len() as f64).clamp(LEAST_SHARE_OF_SUITE, 1.0);
        (head.duration_ms as f64 / 1_000.0 * share * TIME_FACTOR) as u64 + EXTRA_SECONDS
    }

    fn run_trials(&self, context: &mut RunContext<'_>, trials: &[Trial]) -> Result<Vec<TrialEnd>> {
        if trials.is_empty() || context.is_out_of_time() {
            return Ok(Vec::new());
        }
        self.probing
            .run_trials(context, &self.tested.suite, self.baseline, trials)
    }

    /// The tests that fail with no mutant, by each name that a runtime may give them.
    fn failing_tests(&self) -> BTreeSet<String> {
        let failing = self
            .baseline
            .cases
            .iter()
            .filter(|(id, case)| case.status > TestStatus::Pass && !id.function.is_empty());
        failing
            .flat_map(|(id, _)| [id.function.clone(), id.name_in_unit()])
            .collect()
    }

    /// With `only_related`, a mutant that many files reach meets only the related ones, which most often catch it.
    fn try_own_tests(
        &self,
        context: &mut RunContext<'_>,
        ids: &[usize],
        only_related: bool,
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        let Measurement {
            hits, is_finished, ..
        } = self.measurement;
        let failing = self.failing_tests();
        let mut trials = Vec::new();
        for id in ids
            .iter()
            .copied()
            .filter(|id| !verdicts.by_id.contains_key(id))
            .collect::<Vec<_>>()
        {
            let mut tests: Vec<TestRef> = hits
                .tests_of(id)
                .filter(|test| !failing.contains(&test.name))
                .cloned()
                .collect();
            if only_related {
                let files = BTreeSet::from_iter(tests.iter().map(|test| &test.file)).len();
                tests.retain(|test| {
                    files > FEW_FILES
                        && test
                            .file
                            .as_ref()
                            .is_some_and(|file| self.related.contains(file))
                });
            }
            if !tests.is_empty() {
                trials.push(Trial {
                    mutant: Some(id),
                    limit_seconds: self.limit_seconds(tests.len()),
                    tests,
                });
            } else if !only_related {
                verdicts.by_id.insert(
                    id,
                    MutantVerdict::Waiting {
                        met_its_tests: false,
                    },
                );
            }
        }
        let ends = self.run_trials(context, &trials)?;
        for (
            Trial {
                mutant,
                mut tests,
                limit_seconds,
            },
            end,
        ) in trials.into_iter().zip(ends)
        {
            let id = mutant.expect("each of these trials has a mutant");
            let verdict = match end {
                TrialEnd::Passed if only_related => continue,
                TrialEnd::Passed => MutantVerdict::Waiting {
                    met_its_tests: *is_finished && !hits.has_unknown_test(id),
                },
                TrialEnd::TimedOut => MutantVerdict::Suspected {
                    tests,
                    by: Some("a time limit".into()),
                    limit_seconds,
                },
                TrialEnd::Failed(by) => {
                    if let Some(test) = tests.iter().find(|test| Some(&test.name) == by.as_ref()) {
                        tests = vec![test.clone()];
                    }
                    MutantVerdict::Suspected {
                        tests,
                        by,
                        limit_seconds,
                    }
                }
            };
            verdicts.by_id.insert(id, verdict);
        }
        Ok(())
    }

    /// A test that fails without the tests before it would seem to catch every mutant.
    fn try_without_mutants(
        &self,
        context: &mut RunContext<'_>,
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        let mut limits: BTreeMap<Vec<TestRef>, u64> = BTreeMap::new();
        for verdict in verdicts.by_id.values() {
            if let MutantVerdict::Suspected {
                tests,
                limit_seconds,
                ..
            } = verdict
            {
                limits.insert(tests.clone(), *limit_seconds);
            }
        }
        let control = |tests: Vec<TestRef>, limit_seconds| Trial {
            mutant: None,
            tests,
            limit_seconds,
        };
        let all: BTreeSet<TestRef> = limits.keys().flatten().cloned().collect();
        let Some(least_limit) = limits.values().copied().min() else {
            return Ok(());
        };
        let ends = if self.run_trials(context, &[control(Vec::from_iter(all), least_limit)])?
            == [TrialEnd::Passed]
        {
            vec![TrialEnd::Passed; limits.len()]
        } else {
            let trials: Vec<Trial> = limits
                .iter()
                .map(|(tests, limit)| control(tests.clone(), *limit))
                .collect();
            self.run_trials(context, &trials)?
        };
        let ends: HashMap<&Vec<TestRef>, TrialEnd> = limits.keys().zip(ends).collect();
        for verdict in verdicts.by_id.values_mut() {
            if let MutantVerdict::Suspected { tests, by, .. } = verdict {
                match ends.get(tests) {
                    Some(TrialEnd::Passed) => *verdict = MutantVerdict::Caught { by: by.take() },
                    Some(_) => {
                        *verdict = MutantVerdict::Waiting {
                            met_its_tests: false,
                        }
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }

    /// A mutant does not count as surviving if a test that fails anyway, or that the probes disturb, may be the one to notice it.
    fn verdict_if_unnoticed(&self, id: usize) -> MutantVerdict {
        let Measurement {
            hits, disturbed, ..
        } = self.measurement;
        let is_disturbed = |test: &TestRef| {
            disturbed
                .iter()
                .any(|id| test.name.is_empty() || test.name.starts_with(&id.function))
        };
        let failing = self.failing_tests();
        let may_be_noticed = hits
            .tests_of(id)
            .any(|test| is_disturbed(test) || failing.contains(&test.name))
            || (hits.has_unknown_test(id) && !(disturbed.is_empty() && failing.is_empty()));
        if may_be_noticed {
            MutantVerdict::Unknown
        } else {
            MutantVerdict::Survives
        }
    }

    fn try_whole_suite(
        &self,
        context: &mut RunContext<'_>,
        ids: &[usize],
        verdicts: &mut Verdicts,
    ) -> Result<()> {
        let (TestedSuite { project, suite, .. }, head) = (self.tested, self.baseline);
        // Of two mutants on one line, one can keep the other from running.
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut seen_on_line: HashMap<(usize, u32), usize> = HashMap::new();
        for (id, mutant) in self.probed.mutants().filter(|(id, _)| ids.contains(id)) {
            let rank = seen_on_line
                .entry((mutant.changed_file, mutant.mutation.line))
                .or_default();
            groups.resize(groups.len().max(*rank + 1), Vec::new());
            groups[*rank].push(id);
            *rank += 1;
        }
        groups.reverse();
        while let Some(group) = groups.pop() {
            if !context.has_time_for(head.duration_ms) {
                // No more can be learned, so the tests that reach a mutant have the last word.
                for (id, verdict) in &mut verdicts.by_id {
                    if *verdict
                        == (MutantVerdict::Waiting {
                            met_its_tests: true,
                        })
                    {
                        *verdict = self.verdict_if_unnoticed(*id);
                    }
                }
                break;
            }
            switch_mutants_on(context.workspace(), group.iter().copied())?;
            context.side.timeout_seconds =
                Some(self.limit_seconds(head.cases.len()) + EXTRA_SECONDS);
            let end = trial_end(head, &project.run(context, suite)?);
            context.side.timeout_seconds = None;
            match (end, &group[..]) {
                (Some(TrialEnd::TimedOut), _) if context.is_out_of_time() => groups.push(group),
                (Some(TrialEnd::Passed), _) => verdicts
                    .by_id
                    .extend(group.iter().map(|id| (*id, self.verdict_if_unnoticed(*id)))),
                (Some(TrialEnd::Failed(by)), [id]) => {
                    verdicts.by_id.extend([(*id, MutantVerdict::Caught { by })])
                }
                (Some(TrialEnd::TimedOut), [id]) => verdicts.by_id.extend([(
                    *id,
                    MutantVerdict::Caught {
                        by: Some("a time limit".into()),
                    },
                )]),
                (Some(_), _) => {
                    groups.extend(group.chunks(group.len().div_ceil(2)).map(<[usize]>::to_vec))
                }
                (None, _) => verdicts
                    .by_id
                    .extend(group.iter().map(|id| (*id, MutantVerdict::Unknown))),
            }
        }
        Ok(())
    }
}

/// Fills in a run of mutants. `ids` are those that some test reaches.
pub fn conclude(
    run: &mut Run,
    probed: &ProbedCode<'_>,
    ids: &BTreeSet<usize>,
    verdicts: &Verdicts,
) {
    for (id, planned) in probed.mutants().filter(|(id, _)| ids.contains(id)) {
        let file = &probed.code.files[planned.changed_file];
        let (text, line) = (&file.diff.new, planned.mutation.line);
        let (outcome, caught_by) = match verdicts.by_id.get(&id) {
            Some(MutantVerdict::Survives) => (MutantOutcome::NotCaught, None),
            Some(MutantVerdict::Caught { by }) => (MutantOutcome::Caught, by.clone()),
            _ => (MutantOutcome::Inconclusive, None),
        };
        let mutated = planned.mutation.applied_to(
            text.content(),
            text.offset_of(line)..text.offset_of(line + 1),
        );
        run.mutants.push(Mutant {
            path: file.path().clone(),
            line: file.shown_line(line),
            original: text.line(line).trim().into(),
            replacement: mutated.trim().into(),
            outcome,
            caught_by,
        });
    }
    run.mutants.sort_by_key(|mutant| mutant.outcome);
    let number_of = |outcome| {
        run.mutants
            .iter()
            .filter(|mutant| mutant.outcome == outcome)
            .count()
    };
    let (survivors, unjudged) = (
        number_of(MutantOutcome::NotCaught),
        number_of(MutantOutcome::Inconclusive),
    );
    let judged = count(run.mutants.len() - unjudged, "small edit");
    run.has_more_to_do |= verdicts.has_work(&Vec::from_iter(ids.iter().copied()));
    (run.outcome, run.summary) = if survivors > 0 {
        (
            Outcome::NotCaught,
            format!("the tests miss {survivors} of {judged} to the changed lines"),
        )
    } else if run.mutants.is_empty() {
        (
            Outcome::Inconclusive,
            "no changed line that the tests run has an edit worth trying".into(),
        )
    } else if unjudged == run.mutants.len() {
        run.summary = format!("{} could not be judged", count(unjudged, "small edit"));
        return;
    } else {
        let outcome = if run.has_more_to_do || unjudged > 0 {
            Outcome::Inconclusive
        } else {
            Outcome::Caught
        };
        (
            outcome,
            format!("the tests notice {judged} to the changed lines, and miss none"),
        )
    };
    if unjudged > 0 {
        run.summary += &format!("; {unjudged} more not judged");
    }
}
