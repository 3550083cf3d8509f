//! The landing queue's rules: park and never eject, and land nothing that has not passed the gate.
//!
//! [`run`] decides, and a [`Yard`] does. The queue is saved after every step, and each run starts by asking how
//! things stand, so a run that is killed anywhere is simply run again.

mod pick;

pub use self::pick::{Attempt, Pick, State};
use crate::domain::ids::CommitId;
use crate::domain::target::Target;
use crate::domain::text::some_of;
use crate::error::Result;

/// How often one run starts over, as when the base keeps moving.
const PASSES: usize = 12;

/// How a pick stands on the forge.
#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    Ready,
    Waiting(String),
    ChecksFailing(String),
    Moved(CommitId),
    Landed,
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Pass,
    Fail {
        reason: String,
        evidence: String,
    },
    /// The base fails by itself, or the gate could not finish: nobody is to blame.
    Unjudged(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Landing {
    Landed,
    /// The base or the pick is no longer what was tested.
    Stale,
    /// It waits on the forge: in its merge queue, or for what its rules require.
    Waiting(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Repair {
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
pub struct Step {
    pub pick: usize,
    pub before: CommitId,
    pub after: CommitId,
}

pub trait Yard {
    /// The base's tip, now.
    fn base(&mut self) -> Result<CommitId>;
    fn standing(&mut self, pick: &Pick) -> Result<Standing>;
    /// The merge commit, or the paths that conflict.
    fn merge(&mut self, onto: &CommitId, pick: &Pick) -> Result<Result<CommitId, Vec<String>>>;
    fn gate(&mut self, base: &CommitId, merged: &CommitId, picks: &[&Pick]) -> Result<Gate>;
    /// Whether a batch lands pick by pick, so that a refusal or a kill can leave the base at any of its steps.
    fn lands_singly(&self) -> bool;
    /// Lands a batch that passed, in order. It may stop early, with an answer for each pick that it got to.
    fn land(&mut self, steps: &[Step], picks: &[Pick]) -> Result<Vec<Landing>>;
    fn repair(&mut self, base: &CommitId, pick: &Pick) -> Result<Repair>;
    /// Pushes the fixer's commit. `Err` says why it is handed back instead.
    fn push(&mut self, pick: &Pick, commit: &CommitId) -> Result<Result<(), String>>;
    fn save(&mut self, pick: &Pick) -> Result<()>;
}

/// Lands what can be landed of `picks`, which share one base branch.
pub fn run(yard: &mut impl Yard, picks: &mut [Pick]) -> Result<()> {
    let size = picks.len();
    let mut run = Run { held: vec![false; size], put_last: vec![false; size], repairs: vec![0; size], yard, picks };
    for _ in 0..PASSES + 4 * size {
        if !run.pass()? {
            break;
        }
    }
    Ok(())
}

struct Run<'a, Y> {
    yard: &'a mut Y,
    picks: &'a mut [Pick],
    /// Picks that wait for something outside this run.
    held: Vec<bool>,
    /// Picks that fail without a later one, since the last landing.
    put_last: Vec<bool>,
    repairs: Vec<usize>,
}

impl<Y: Yard> Run<'_, Y> {
    fn update(&mut self, at: usize, change: impl FnOnce(&mut Pick)) -> Result<()> {
        change(&mut self.picks[at]);
        self.yard.save(&self.picks[at])
    }

    fn hold(&mut self, at: usize, why: String) -> Result<()> {
        self.held[at] = true;
        self.update(at, |pick| pick.reason = why)
    }

    fn those(&self, state: State) -> Vec<usize> {
        (0..self.picks.len()).filter(|at| self.picks[*at].state == state && !self.held[*at]).collect()
    }

    /// Does one thing, and says whether there may be more to do.
    fn pass(&mut self) -> Result<bool> {
        let base = self.yard.base()?;
        for at in [self.those(State::Queued), self.those(State::Parked)].concat() {
            self.look_at(at)?;
        }
        // One that has been through the fixer goes alone, or picks that only fail together would do so for ever.
        let mut queued = self.those(State::Queued);
        queued.sort_by_key(|at| self.put_last[*at]);
        match queued.iter().position(|at| !self.picks[*at].attempts.is_empty()) {
            Some(0) => queued.truncate(1),
            Some(first) => queued.truncate(first),
            None => {}
        }
        if queued.is_empty() {
            return self.those(State::Parked).first().map_or(Ok(false), |at| self.repair(*at, &base).map(|()| true));
        }
        let steps = self.stack(&base, &queued)?;
        match self.gate(&base, &steps)? {
            _ if steps.is_empty() => {}
            Gate::Pass => {
                let sound = self.sound_steps(&base, &steps)?;
                self.land(&steps[..sound])?;
            }
            Gate::Unjudged(why) => steps.iter().try_for_each(|step| self.hold(step.pick, why.clone()))?,
            Gate::Fail { reason, evidence } => {
                let batch: Vec<usize> = steps.iter().map(|step| step.pick).collect();
                if !self.narrow(&base, &batch, &reason, &evidence)? {
                    let names: Vec<String> = batch.iter().map(|at| self.picks[*at].target.to_string()).collect();
                    for at in batch {
                        self.update(at, |pick| {
                            pick.set(
                                State::Parked,
                                format!("no one of {} is to blame, but together: {reason}", some_of(&names)),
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
    fn sound_steps(&mut self, base: &CommitId, steps: &[Step]) -> Result<usize> {
        for last in 0..if self.yard.lands_singly() { steps.len() - 1 } else { 0 } {
            let at = steps[last].pick;
            match self.gate(base, &steps[..=last])? {
                Gate::Pass => continue,
                _ if last > 0 => {}
                _ if !self.put_last[at] => self.put_last[at] = true,
                Gate::Unjudged(why) => self.hold(at, why)?,
                Gate::Fail { reason, evidence } => self.update(at, |pick| pick.blame(&reason, evidence))?,
            }
            return Ok(last);
        }
        Ok(steps.len())
    }

    fn land(&mut self, steps: &[Step]) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        for (step, landing) in steps.iter().zip(self.yard.land(steps, self.picks)?) {
            match landing {
                Landing::Landed => {
                    self.put_last.fill(false);
                    self.update(step.pick, |pick| pick.set(State::Landed, ""))?
                }
                Landing::Waiting(why) => self.hold(step.pick, why)?,
                Landing::Stale => {
                    self.update(step.pick, |pick| pick.reason = "the base moved, so it is tested again".into())?
                }
            }
        }
        Ok(())
    }

    fn look_at(&mut self, at: usize) -> Result<()> {
        match (self.yard.standing(&self.picks[at])?, self.picks[at].pushing.clone()) {
            (Standing::Ready, _) => Ok(()),
            (Standing::Waiting(why), _) if self.picks[at].state == State::Queued => self.hold(at, why),
            (Standing::Waiting(_), _) => Ok(()),
            (Standing::Landed, _) => self.update(at, |pick| pick.set(State::Landed, "")),
            (Standing::Closed, _) => {
                self.update(at, |pick| pick.set(State::HandedBack, "it was closed without merging"))
            }
            (Standing::Moved(head), Some((pushed, attempt))) if head == pushed => {
                self.update(at, |pick| pick.requeue_at(head, attempt)).and_then(|()| self.look_at(at))
            }
            (Standing::Moved(head), _) => self.update(at, |pick| {
                let (from, to) = (pick.head.short(), head.short());
                let first = if matches!(pick.target, Target::Range { .. }) { ", with the branch pulled" } else { "" };
                pick.set(State::Parked, format!("its head moved from {from} to {to}, which needs a new pick{first}"));
                pick.needs_a_person = true;
            }),
            (Standing::ChecksFailing(why), _) => {
                self.held[at] = true;
                self.update(at, |pick| pick.set(State::Parked, why))
            }
        }
    }

    /// Merges each pick onto the last. One that conflicts with the base is parked; one that conflicts only with
    /// another pick waits its turn.
    fn stack(&mut self, base: &CommitId, picks: &[usize]) -> Result<Vec<Step>> {
        let mut steps: Vec<Step> = Vec::new();
        for at in picks {
            let before = steps.last().map_or(base, |step| &step.after).clone();
            match self.yard.merge(&before, &self.picks[*at])? {
                Ok(after) => steps.push(Step { pick: *at, before, after }),
                Err(paths) if steps.is_empty() => self.update(*at, |pick| {
                    pick.set(State::Parked, format!("it conflicts with {} in {}", pick.base_name, some_of(&paths)))
                })?,
                Err(_) => {}
            }
        }
        Ok(steps)
    }

    fn gate(&mut self, base: &CommitId, steps: &[Step]) -> Result<Gate> {
        let picks: Vec<&Pick> = steps.iter().map(|step| &self.picks[step.pick]).collect();
        steps.last().map_or(Ok(Gate::Pass), |last| self.yard.gate(base, &last.after, &picks))
    }

    /// Halves a batch that failed until a pick fails alone, and blames it. Says whether one did.
    fn narrow(&mut self, base: &CommitId, batch: &[usize], reason: &str, evidence: &str) -> Result<bool> {
        if let [only] = batch {
            return self.update(*only, |pick| pick.blame(reason, evidence.into())).map(|()| true);
        }
        let mut is_found = false;
        for half in batch.chunks(batch.len().div_ceil(2)) {
            let steps = self.stack(base, half)?;
            if let Gate::Fail { reason, evidence } = self.gate(base, &steps)? {
                is_found |=
                    self.narrow(base, &steps.iter().map(|step| step.pick).collect::<Vec<_>>(), &reason, &evidence)?;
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
        match self.yard.repair(base, &self.picks[at])? {
            // With no fixer it stays parked. A later run tries it again, in case the base has mended it.
            Repair::NoFixer => self.held[at] = true,
            Repair::Unchanged => self.update(at, |pick| pick.requeue_at(pick.head.clone(), Attempt::Unchanged))?,
            Repair::GaveUp { reason, evidence } => self.update(at, |pick| {
                pick.set(State::HandedBack, reason);
                pick.evidence = evidence;
            })?,
            Repair::Ready(commit, attempt) => {
                self.update(at, |pick| pick.pushing = Some((commit.clone(), attempt)))?;
                match self.yard.push(&self.picks[at], &commit)? {
                    Ok(()) => self.update(at, |pick| pick.requeue_at(commit, attempt))?,
                    Err(why) => self.update(at, |pick| pick.set(State::HandedBack, why))?,
                }
            }
        }
        Ok(())
    }
}
