//! One run of the queue. It works in *passes*: each pass tests and lands one batch, or repairs one entry.

use super::backend::{BatchResult, LandResult, MergeStep, QueueBackend, Readiness, RepairResult};
use super::entry::{Attempt, QueueEntry, QueueState};
use crate::domain::ids::CommitId;
use crate::domain::target::Target;
use crate::domain::text::some_of;
use crate::error::Result;

// These limits end a run that would otherwise go on for ever, as when the base keeps moving.
const PASSES_PER_ENTRY: usize = 4;
const SPARE_PASSES: usize = 12;
const REPAIRS_PER_ENTRY: usize = 3;

/// Lands as many of `entries` as it can. They must all have the same base branch.
pub fn run(backend: &mut impl QueueBackend, entries: &mut [QueueEntry]) -> Result<()> {
    let size = entries.len();
    let mut run = QueueRun {
        backend,
        entries,
        is_held: vec![false; size],
        goes_last: vec![false; size],
        repairs: vec![0; size],
    };
    for _ in 0..SPARE_PASSES + PASSES_PER_ENTRY * size {
        let may_have_more = run.pass()?;
        if !may_have_more {
            break;
        }
    }
    Ok(())
}

/// The methods name an entry by its index. Each `Vec` has one item for each entry.
struct QueueRun<'a, B> {
    backend: &'a mut B,
    entries: &'a mut [QueueEntry],
    /// The entry waits for something outside this run, so the rest of the run skips it.
    is_held: Vec<bool>,
    /// The entry passes only together with a later one, so it goes behind the others until something lands.
    goes_last: Vec<bool>,
    /// How often this run has tried to repair the entry.
    repairs: Vec<usize>,
}

impl<B: QueueBackend> QueueRun<'_, B> {
    fn update(&mut self, index: usize, change: impl FnOnce(&mut QueueEntry)) -> Result<()> {
        change(&mut self.entries[index]);
        self.backend.save(&self.entries[index])
    }

    fn set_state(
        &mut self,
        index: usize,
        state: QueueState,
        reason: impl Into<String>,
    ) -> Result<()> {
        self.update(index, |entry| entry.set(state, reason))
    }

    fn hold(&mut self, index: usize, reason: String) -> Result<()> {
        self.is_held[index] = true;
        self.update(index, |entry| entry.reason = reason)
    }

    /// The entries that are in `state` and are not held.
    fn available(&self, state: QueueState) -> Vec<usize> {
        (0..self.entries.len())
            .filter(|index| self.entries[*index].state == state && !self.is_held[*index])
            .collect()
    }

    /// Returns whether there may be more to do.
    fn pass(&mut self) -> Result<bool> {
        let base = self.backend.base()?;
        let mut active = self.available(QueueState::Queued);
        active.extend(self.available(QueueState::Parked));
        for index in active {
            self.refresh(index)?;
        }
        let batch = self.next_batch();
        if !batch.is_empty() {
            self.test_and_land(&base, &batch)?;
        } else if let Some(parked) = self.available(QueueState::Parked).first() {
            self.repair(*parked, &base)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Brings an entry up to date with the forge.
    fn refresh(&mut self, index: usize) -> Result<()> {
        let entry = &self.entries[index];
        match self.backend.readiness(entry)? {
            Readiness::Waiting(reason) if entry.state == QueueState::Queued => {
                self.hold(index, reason)
            }
            Readiness::Ready | Readiness::Waiting(_) => Ok(()),
            Readiness::Withdrawn => {
                self.is_held[index] = true;
                Ok(())
            }
            Readiness::Landed => self.set_state(index, QueueState::Landed, ""),
            Readiness::Closed => self.set_state(
                index,
                QueueState::HandedBack,
                "it was closed without merging",
            ),
            Readiness::Moved(head) => self.follow_moved_head(index, head),
            Readiness::ChecksFailing(reason) => {
                self.is_held[index] = true;
                self.update(index, |entry| {
                    entry.set(QueueState::Parked, reason);
                    entry.has_failing_checks = true;
                })
            }
        }
    }

    /// The fixer's own push is accepted. Any other new head has not been reviewed, so the entry is parked.
    fn follow_moved_head(&mut self, index: usize, head: CommitId) -> Result<()> {
        let entry = &self.entries[index];
        if let Some((pushed, attempt)) = entry.pushing.clone()
            && pushed == head
        {
            self.update(index, |entry| entry.requeue_at(head, attempt))?;
            return self.refresh(index);
        }
        let mut reason = format!(
            "its head moved from {} to {}, which needs a new pick",
            entry.head.short(),
            head.short()
        );
        if matches!(entry.target, Target::Range { .. }) {
            reason += ", with the branch pulled";
        }
        self.update(index, |entry| {
            entry.set(QueueState::Parked, reason);
            entry.needs_a_person = true;
        })
    }

    /// An entry that the fixer has worked on is a batch by itself. Otherwise entries that fail only together would be
    /// parked and queued again for ever.
    fn next_batch(&self) -> Vec<usize> {
        let mut batch = self.available(QueueState::Queued);
        batch.sort_by_key(|index| self.goes_last[*index]);
        let first_repaired = batch
            .iter()
            .position(|index| !self.entries[*index].attempts.is_empty());
        if let Some(position) = first_repaired {
            batch.truncate(position.max(1));
        }
        batch
    }

    fn test_and_land(&mut self, base: &CommitId, batch: &[usize]) -> Result<()> {
        let steps = self.merge_batch(base, batch)?;
        match self.gate(base, &steps)? {
            BatchResult::PassWithFewerTests if self.hold_those_unjudged_alone(base, &steps)? => {}
            BatchResult::Pass | BatchResult::PassWithFewerTests => {
                let safe_steps = self.count_safe_steps(base, &steps)?;
                self.land(&steps[..safe_steps])?;
            }
            BatchResult::Unjudged(_) if steps.len() > 1 => {
                // A later pass takes the other half.
                self.test_and_land(base, &entries_of(&steps[..steps.len() / 2]))?;
            }
            BatchResult::RedBase(reason) | BatchResult::Unjudged(reason) => {
                for step in &steps {
                    self.hold(step.entry, reason.clone())?;
                }
            }
            BatchResult::Fail { reason, evidence } => {
                let failed = entries_of(&steps);
                if !self.bisect(base, &failed, &reason, &evidence)? {
                    self.park_together(&failed, &reason, &evidence)?;
                }
            }
        }
        Ok(())
    }

    /// Returns whether any entry was held. The next pass then goes on without it.
    fn hold_those_unjudged_alone(&mut self, base: &CommitId, steps: &[MergeStep]) -> Result<bool> {
        let mut is_found = false;
        for step in steps {
            let alone = self.merge_batch(base, &[step.entry])?;
            let mut result = self.gate(base, &alone)?;
            if matches!(result, BatchResult::Fail { .. }) {
                result = self.gate_after_the_others(base, step.entry, steps)?;
            }
            if let BatchResult::Unjudged(reason) = result {
                self.hold(step.entry, reason)?;
                is_found = true;
            }
        }
        Ok(is_found)
    }

    /// For an entry that needs the others of its batch.
    fn gate_after_the_others(
        &mut self,
        base: &CommitId,
        index: usize,
        steps: &[MergeStep],
    ) -> Result<BatchResult> {
        let mut others = entries_of(steps);
        others.retain(|other| *other != index);
        let merged = self.merge_batch(base, &others)?;
        let top = merged.last().map_or(base, |step| &step.after);
        let last = self.merge_batch(top, &[index])?;
        self.gate(top, &last)
    }

    /// Merges each entry onto the one before. An entry that conflicts with the base is parked. An entry that conflicts
    /// after others were merged is left for a later batch.
    fn merge_batch(&mut self, base: &CommitId, batch: &[usize]) -> Result<Vec<MergeStep>> {
        let mut steps: Vec<MergeStep> = Vec::new();
        for &index in batch {
            let entry = &self.entries[index];
            let before = steps.last().map_or(base, |step| &step.after).clone();
            match self.backend.merge(&before, entry)? {
                Ok(after) => steps.push(MergeStep {
                    entry: index,
                    before,
                    after,
                }),
                Err(paths) if steps.is_empty() => {
                    let reason = format!(
                        "it conflicts with {} in {}",
                        entry.base_name,
                        some_of(&paths)
                    );
                    self.set_state(index, QueueState::Parked, reason)?;
                }
                Err(_) => {}
            }
        }
        Ok(steps)
    }

    /// An empty batch passes.
    fn gate(&mut self, base: &CommitId, steps: &[MergeStep]) -> Result<BatchResult> {
        let Some(last) = steps.last() else {
            return Ok(BatchResult::Pass);
        };
        let entries: Vec<&QueueEntry> =
            steps.iter().map(|step| &self.entries[step.entry]).collect();
        self.backend.gate(base, &last.after, &entries)
    }

    /// How many steps of a batch that passed can land, so that the base passes wherever the landing may stop.
    fn count_safe_steps(&mut self, base: &CommitId, steps: &[MergeStep]) -> Result<usize> {
        if !self.backend.lands_singly() {
            return Ok(steps.len());
        }
        for length in 1..steps.len() {
            let result = self.gate(base, &steps[..length])?;
            if result.has_passed() {
                continue;
            }
            if length == 1 {
                self.demote_first_entry(steps[0].entry, result)?;
            }
            return Ok(length - 1);
        }
        Ok(steps.len())
    }

    /// The first entry of a batch that passed does not pass by itself. It gets one more chance, behind the others.
    fn demote_first_entry(&mut self, index: usize, result: BatchResult) -> Result<()> {
        if !self.goes_last[index] {
            self.goes_last[index] = true;
            return Ok(());
        }
        match result {
            BatchResult::Pass | BatchResult::PassWithFewerTests => Ok(()),
            BatchResult::RedBase(reason) | BatchResult::Unjudged(reason) => {
                self.hold(index, reason)
            }
            BatchResult::Fail { reason, evidence } => {
                self.update(index, |entry| entry.blame(&reason, evidence))
            }
        }
    }

    /// The tests take a while. Meanwhile an entry may have been removed, pushed to, or given a blocker.
    fn are_still_ready(&mut self, steps: &[MergeStep]) -> Result<bool> {
        for step in steps {
            if self.backend.readiness(&self.entries[step.entry])? != Readiness::Ready {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn land(&mut self, steps: &[MergeStep]) -> Result<()> {
        if steps.is_empty() || !self.are_still_ready(steps)? {
            return Ok(());
        }
        let results = self.backend.land(steps, self.entries)?;
        for (step, result) in steps.iter().zip(results) {
            match result {
                LandResult::Landed => {
                    self.goes_last.fill(false);
                    self.set_state(step.entry, QueueState::Landed, "")?;
                }
                LandResult::Waiting(reason) => self.hold(step.entry, reason)?,
                LandResult::Unknown(reason) => {
                    self.update(step.entry, |entry| entry.reason = reason)?
                }
                LandResult::Stale => {
                    let reason = "the base moved, so it is tested again";
                    self.update(step.entry, |entry| entry.reason = reason.into())?;
                }
            }
        }
        Ok(())
    }

    /// Halves a batch that failed, and blames each entry that fails by itself. Returns whether any entry did.
    fn bisect(
        &mut self,
        base: &CommitId,
        batch: &[usize],
        reason: &str,
        evidence: &str,
    ) -> Result<bool> {
        if let [only] = batch {
            self.update(*only, |entry| entry.blame(reason, evidence.into()))?;
            return Ok(true);
        }
        let mut is_found = false;
        for half in batch.chunks(batch.len().div_ceil(2)) {
            let steps = self.merge_batch(base, half)?;
            if let BatchResult::Fail { reason, evidence } = self.gate(base, &steps)? {
                is_found |= self.bisect(base, &entries_of(&steps), &reason, &evidence)?;
            }
        }
        Ok(is_found)
    }

    /// Parks the entries of a batch that fails although each half of it passes.
    fn park_together(&mut self, batch: &[usize], reason: &str, evidence: &str) -> Result<()> {
        let names: Vec<String> = batch
            .iter()
            .map(|index| self.entries[*index].target.to_string())
            .collect();
        let reason = format!(
            "no one of {} is to blame, but together: {reason}",
            some_of(&names)
        );
        for &index in batch {
            self.update(index, |entry| {
                entry.set(QueueState::Parked, &reason);
                entry.evidence = evidence.into();
            })?;
        }
        Ok(())
    }

    fn repair(&mut self, index: usize, base: &CommitId) -> Result<()> {
        self.repairs[index] += 1;
        if self.entries[index].needs_a_person || self.repairs[index] > REPAIRS_PER_ENTRY {
            self.is_held[index] = true;
            return Ok(());
        }
        match self.backend.repair(base, &self.entries[index])? {
            RepairResult::NoFixer => {
                // It stays parked. A later run tries it again, because it may pass on a newer base.
                self.is_held[index] = true;
                Ok(())
            }
            RepairResult::Unchanged => self.update(index, |entry| {
                entry.requeue_at(entry.head.clone(), Attempt::Unchanged);
            }),
            RepairResult::GaveUp { reason, evidence } => self.update(index, |entry| {
                entry.set(QueueState::HandedBack, reason);
                entry.evidence = evidence;
            }),
            RepairResult::Ready(commit, attempt) => self.push_repair(index, commit, attempt),
        }
    }

    fn push_repair(&mut self, index: usize, commit: CommitId, attempt: Attempt) -> Result<()> {
        self.update(index, |entry| {
            entry.pushing = Some((commit.clone(), attempt))
        })?;
        match self.backend.push(&self.entries[index], &commit)? {
            Ok(()) => self.update(index, |entry| entry.requeue_at(commit, attempt)),
            Err(reason) => self.set_state(index, QueueState::HandedBack, reason),
        }
    }
}

fn entries_of(steps: &[MergeStep]) -> Vec<usize> {
    steps.iter().map(|step| step.entry).collect()
}
