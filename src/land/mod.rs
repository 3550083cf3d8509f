//! The landing queue's rules: park and never eject, and land nothing that has not passed the gate.
//!
//! [`run`] decides, and a [`Yard`] does. The queue is saved after every step, and each run starts by asking how
//! things stand, so a run that is killed anywhere is simply run again.

mod pick;

pub use self::pick::{Attempt, QueueEntry, QueueState};
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::Target;
use crate::domain::text::some_of;
use crate::error::Result;

/// How often one run starts over, as when the base keeps moving.
const PASSES: usize = 12;

/// How a pick stands on the forge.
#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    ChecksFailing(String),
    Moved(CommitId),
    Landed,
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BatchResult {
    Pass,
    Fail {
        reason: String,
        evidence: String,
    },
    /// The base fails by itself, or the gate could not finish: nobody is to blame.
    Unjudged(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum LandResult {
    Landed,
    /// The base or the pick is no longer what was tested.
    Stale,
    /// It waits on the forge: in its merge queue, or for what its rules require.
    Waiting(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum RepairResult {
    NoFixer,
    Unchanged,
    /// A commit that has passed the gate, and is yet to be pushed.
    Ready(CommitId, Attempt),
    GaveUp {
        reason: String,
        evidence: String,
    },
}

/// One pick merged onto what came before it.
#[derive(Clone, Debug)]
pub struct MergeStep {
    pub pick: usize,
    pub before: CommitId,
    pub after: CommitId,
}

pub trait QueueBackend {
    /// The base's tip, now.
    fn base(&mut self) -> Result<CommitId>;
    fn standing(&mut self, pick: &QueueEntry) -> Result<Readiness>;
    /// The merge commit, or the paths that conflict.
    fn merge(
        &mut self,
        onto: &CommitId,
        pick: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<RepoPath>>>;
    fn gate(
        &mut self,
        base: &CommitId,
        merged: &CommitId,
        picks: &[&QueueEntry],
    ) -> Result<BatchResult>;
    /// Whether a batch lands pick by pick, so that a refusal or a kill can leave the base at any of its steps.
    fn lands_singly(&self) -> bool;
    /// Lands a batch that passed, in order. It may stop early, with an answer for each pick that it got to.
    fn land(&mut self, steps: &[MergeStep], picks: &[QueueEntry]) -> Result<Vec<LandResult>>;
    fn repair(&mut self, base: &CommitId, pick: &QueueEntry) -> Result<RepairResult>;
    /// Pushes the fixer's commit. `Err` says why it is handed back instead.
    fn push(&mut self, pick: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>>;
    fn save(&mut self, pick: &QueueEntry) -> Result<()>;
}

/// Lands what can be landed of `picks`, which share one base branch.
pub fn run(backend: &mut impl QueueBackend, picks: &mut [QueueEntry]) -> Result<()> {
    let size = picks.len();
    let mut run = QueueRun {
        held: vec![false; size],
        put_last: vec![false; size],
        repairs: vec![0; size],
        backend,
        picks,
    };
    for _ in 0..PASSES + 4 * size {
        if !run.pass()? {
            break;
        }
    }
    Ok(())
}

struct QueueRun<'a, Y> {
    backend: &'a mut Y,
    picks: &'a mut [QueueEntry],
    /// Picks that wait for something outside this run.
    held: Vec<bool>,
    /// Picks that fail without a later one, since the last landing.
    put_last: Vec<bool>,
    repairs: Vec<usize>,
}

impl<Y: QueueBackend> QueueRun<'_, Y> {
    fn update(&mut self, at: usize, change: impl FnOnce(&mut QueueEntry)) -> Result<()> {
        change(&mut self.picks[at]);
        self.backend.save(&self.picks[at])
    }

    fn hold(&mut self, at: usize, why: String) -> Result<()> {
        self.held[at] = true;
        self.update(at, |pick| pick.reason = why)
    }

    fn those(&self, state: QueueState) -> Vec<usize> {
        (0..self.picks.len())
            .filter(|at| self.picks[*at].state == state && !self.held[*at])
            .collect()
    }

    /// Does one thing, and says whether there may be more to do.
    fn pass(&mut self) -> Result<bool> {
        let base = self.backend.base()?;
        for at in [
            self.those(QueueState::Queued),
            self.those(QueueState::Parked),
        ]
        .concat()
        {
            self.look_at(at)?;
        }
        // One that has been through the fixer goes alone, or picks that only fail together would do so for ever.
        let mut queued = self.those(QueueState::Queued);
        queued.sort_by_key(|at| self.put_last[*at]);
        match queued
            .iter()
            .position(|at| !self.picks[*at].attempts.is_empty())
        {
            Some(0) => queued.truncate(1),
            Some(first) => queued.truncate(first),
            None => {}
        }
        if queued.is_empty() {
            return self
                .those(QueueState::Parked)
                .first()
                .map_or(Ok(false), |at| self.repair(*at, &base).map(|()| true));
        }
        let steps = self.stack(&base, &queued)?;
        match self.gate(&base, &steps)? {
            _ if steps.is_empty() => {}
            BatchResult::Pass => {
                let sound = self.sound_steps(&base, &steps)?;
                self.land(&steps[..sound])?;
            }
            BatchResult::Unjudged(why) => steps
                .iter()
                .try_for_each(|step| self.hold(step.pick, why.clone()))?,
            BatchResult::Fail { reason, evidence } => {
                let batch: Vec<usize> = steps.iter().map(|step| step.pick).collect();
                if !self.narrow(&base, &batch, &reason, &evidence)? {
                    let names: Vec<String> = batch
                        .iter()
                        .map(|at| self.picks[*at].target.to_string())
                        .collect();
                    for at in batch {
                        self.update(at, |pick| {
                            pick.set(
                                QueueState::Parked,
                                format!(
                                    "no one of {} is to blame, but together: {reason}",
                                    some_of(&names)
                                ),
                            );
                            pick.evidence.clone_from(&evidence);
                        })?;
                    }
                }
            }
        }
        Ok(true)
    }

    /// How many steps of a batch that passed can land with the base passing after each one.
    fn sound_steps(&mut self, base: &CommitId, steps: &[MergeStep]) -> Result<usize> {
        for last in 0..if self.backend.lands_singly() {
            steps.len() - 1
        } else {
            0
        } {
            let at = steps[last].pick;
            match self.gate(base, &steps[..=last])? {
                BatchResult::Pass => continue,
                _ if last > 0 => {}
                _ if !self.put_last[at] => self.put_last[at] = true,
                BatchResult::Unjudged(why) => self.hold(at, why)?,
                BatchResult::Fail { reason, evidence } => {
                    self.update(at, |pick| pick.blame(&reason, evidence))?
                }
            }
            return Ok(last);
        }
        Ok(steps.len())
    }

    fn land(&mut self, steps: &[MergeStep]) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        for (step, landing) in steps.iter().zip(self.backend.land(steps, self.picks)?) {
            match landing {
                LandResult::Landed => {
                    self.put_last.fill(false);
                    self.update(step.pick, |pick| pick.set(QueueState::Landed, ""))?
                }
                LandResult::Waiting(why) => self.hold(step.pick, why)?,
                LandResult::Stale => self.update(step.pick, |pick| {
                    pick.reason = "the base moved, so it is tested again".into()
                })?,
            }
        }
        Ok(())
    }

    fn look_at(&mut self, at: usize) -> Result<()> {
        match (
            self.backend.standing(&self.picks[at])?,
            self.picks[at].pushing.clone(),
        ) {
            (Readiness::Ready, _) => Ok(()),
            (Readiness::Waiting(why), _) if self.picks[at].state == QueueState::Queued => {
                self.hold(at, why)
            }
            (Readiness::Waiting(_), _) => Ok(()),
            (Readiness::Landed, _) => self.update(at, |pick| pick.set(QueueState::Landed, "")),
            (Readiness::Closed, _) => self.update(at, |pick| {
                pick.set(QueueState::HandedBack, "it was closed without merging")
            }),
            (Readiness::Moved(head), Some((pushed, attempt))) if head == pushed => self
                .update(at, |pick| pick.requeue_at(head, attempt))
                .and_then(|()| self.look_at(at)),
            (Readiness::Moved(head), _) => self.update(at, |pick| {
                let (from, to) = (pick.head.short(), head.short());
                let first = if matches!(pick.target, Target::Range { .. }) {
                    ", with the branch pulled"
                } else {
                    ""
                };
                pick.set(
                    QueueState::Parked,
                    format!("its head moved from {from} to {to}, which needs a new pick{first}"),
                );
                pick.needs_a_person = true;
            }),
            (Readiness::ChecksFailing(why), _) => {
                self.held[at] = true;
                self.update(at, |pick| pick.set(QueueState::Parked, why))
            }
        }
    }

    /// Merges each pick onto the last. One that conflicts with the base is parked; one that conflicts only with
    /// another pick waits its turn.
    fn stack(&mut self, base: &CommitId, picks: &[usize]) -> Result<Vec<MergeStep>> {
        let mut steps: Vec<MergeStep> = Vec::new();
        for at in picks {
            let before = steps.last().map_or(base, |step| &step.after).clone();
            match self.backend.merge(&before, &self.picks[*at])? {
                Ok(after) => steps.push(MergeStep {
                    pick: *at,
                    before,
                    after,
                }),
                Err(paths) if steps.is_empty() => self.update(*at, |pick| {
                    pick.set(
                        QueueState::Parked,
                        format!(
                            "it conflicts with {} in {}",
                            pick.base_name,
                            some_of(&paths)
                        ),
                    )
                })?,
                Err(_) => {}
            }
        }
        Ok(steps)
    }

    fn gate(&mut self, base: &CommitId, steps: &[MergeStep]) -> Result<BatchResult> {
        let picks: Vec<&QueueEntry> = steps.iter().map(|step| &self.picks[step.pick]).collect();
        steps.last().map_or(Ok(BatchResult::Pass), |last| {
            self.backend.gate(base, &last.after, &picks)
        })
    }

    /// Halves a batch that failed until a pick fails alone, and blames it. Says whether one did.
    fn narrow(
        &mut self,
        base: &CommitId,
        batch: &[usize],
        reason: &str,
        evidence: &str,
    ) -> Result<bool> {
        if let [only] = batch {
            return self
                .update(*only, |pick| pick.blame(reason, evidence.into()))
                .map(|()| true);
        }
        let mut is_found = false;
        for half in batch.chunks(batch.len().div_ceil(2)) {
            let steps = self.stack(base, half)?;
            if let BatchResult::Fail { reason, evidence } = self.gate(base, &steps)? {
                is_found |= self.narrow(
                    base,
                    &steps.iter().map(|step| step.pick).collect::<Vec<_>>(),
                    &reason,
                    &evidence,
                )?;
            }
        }
        Ok(is_found)
    }

    fn repair(&mut self, at: usize, base: &CommitId) -> Result<()> {
        self.repairs[at] += 1;
        if self.picks[at].needs_a_person || self.repairs[at] > 3 {
            self.held[at] = true;
            return Ok(());
        }
        match self.backend.repair(base, &self.picks[at])? {
            // With no fixer it stays parked. A later run tries it again, in case the base has mended it.
            RepairResult::NoFixer => self.held[at] = true,
            RepairResult::Unchanged => self.update(at, |pick| {
                pick.requeue_at(pick.head.clone(), Attempt::Unchanged)
            })?,
            RepairResult::GaveUp { reason, evidence } => self.update(at, |pick| {
                pick.set(QueueState::HandedBack, reason);
                pick.evidence = evidence;
            })?,
            RepairResult::Ready(commit, attempt) => {
                self.update(at, |pick| pick.pushing = Some((commit.clone(), attempt)))?;
                match self.backend.push(&self.picks[at], &commit)? {
                    Ok(()) => self.update(at, |pick| pick.requeue_at(commit, attempt))?,
                    Err(why) => self.update(at, |pick| pick.set(QueueState::HandedBack, why))?,
                }
            }
        }
        Ok(())
    }
}
