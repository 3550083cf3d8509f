//! What the queue needs from git, the forge, the gate and the fixer.

use super::entry::{Attempt, QueueEntry};
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::error::Result;

/// What the forge and the maintainer now say about an entry.
#[derive(Clone, Debug, PartialEq)]
pub enum Readiness {
    Ready,
    Waiting(String),
    ChecksFailing(String),
    /// Its head is now another commit.
    Moved(CommitId),
    Landed,
    Closed,
    /// The maintainer has removed or replaced it since the run began.
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BatchResult {
    Pass,
    /// Several entries pass, with tests deleted or skipped. One's new tests may be standing in for those that another deletes.
    PassWithFewerTests,
    Fail {
        reason: String,
        evidence: String,
    },
    /// The base fails by itself, so no entry is at fault.
    RedBase(String),
    /// The gate has no answer for these entries together. It may have one for fewer.
    Unjudged(String),
}

impl BatchResult {
    pub fn has_passed(&self) -> bool {
        matches!(self, Self::Pass | Self::PassWithFewerTests)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum LandResult {
    Landed,
    /// The base or the entry is no longer what was tested.
    Stale,
    /// The forge gave no clear answer, for this reason. The next pass asks it before anything is sent again.
    Unknown(String),
    /// It waits on the forge: in its merge queue, or for what its rules require.
    Waiting(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum RepairResult {
    NoFixer,
    /// The entry passes on the current base with no repair.
    Unchanged,
    /// A commit that has passed the gate, and has not been pushed yet.
    Ready(CommitId, Attempt),
    GaveUp {
        reason: String,
        evidence: String,
    },
}

/// One entry of a batch, merged onto the entries before it.
#[derive(Clone, Debug)]
pub struct MergeStep {
    /// The index of the entry.
    pub entry: usize,
    pub before: CommitId,
    pub after: CommitId,
}

pub trait QueueBackend {
    /// The base's tip, now.
    fn base(&mut self) -> Result<CommitId>;
    fn readiness(&mut self, entry: &QueueEntry) -> Result<Readiness>;
    /// The merge commit, or the paths that conflict.
    fn merge(
        &mut self,
        onto: &CommitId,
        entry: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<RepoPath>>>;
    /// Runs the gate on `merged`, which is `entries` merged onto `base`.
    fn gate(
        &mut self,
        base: &CommitId,
        merged: &CommitId,
        entries: &[&QueueEntry],
    ) -> Result<BatchResult>;
    /// Whether a batch lands entry by entry, so that a refusal or a kill can leave the base at any of its steps.
    fn lands_singly(&self) -> bool;
    /// Lands a batch that passed, in order. It may stop early, with an answer for each entry that it reached.
    fn land(&mut self, steps: &[MergeStep], entries: &[QueueEntry]) -> Result<Vec<LandResult>>;
    fn repair(&mut self, base: &CommitId, entry: &QueueEntry) -> Result<RepairResult>;
    /// Pushes the fixer's commit. `Err` says why it is handed back instead.
    fn push(&mut self, entry: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>>;
    fn save(&mut self, entry: &QueueEntry) -> Result<()>;
}
