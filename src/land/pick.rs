//! A change in the queue, pinned at the head that was reviewed.

use serde::{Deserialize, Serialize};

use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum QueueState {
    Queued,
    Parked,
    Landed,
    HandedBack,
}

/// What one attempt of the fixer's did to a pick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Attempt {
    /// It passes on the base as it is.
    Unchanged,
    /// The base was merged into it.
    Merged,
    Fixed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct QueueEntry {
    pub key: ChangeKey,
    pub target: Target,
    pub base_name: String,
    /// The head that was reviewed, or the fixer's on top of it.
    pub head: CommitId,
    /// A commit of the fixer's that is being pushed, and so is no stranger's push.
    pub pushing: Option<(CommitId, Attempt)>,
    pub state: QueueState,
    pub reason: String,
    pub evidence: String,
    pub attempts: Vec<Attempt>,
    /// Nothing that the fixer can do would let it land.
    pub needs_a_person: bool,
}

impl std::fmt::Display for QueueEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.target, self.head.short())
    }
}

impl QueueEntry {
    pub fn new(key: ChangeKey, target: Target, base_name: String, head: CommitId) -> Self {
        Self {
            key,
            target,
            base_name,
            head,
            pushing: None,
            state: QueueState::Queued,
            reason: String::new(),
            evidence: String::new(),
            attempts: Vec::new(),
            needs_a_person: false,
        }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, QueueState::Queued | QueueState::Parked)
    }

    pub(super) fn set(&mut self, state: QueueState, reason: impl Into<String>) {
        (self.state, self.reason) = (state, reason.into());
        if matches!(state, QueueState::Queued | QueueState::Landed) {
            self.evidence.clear();
        }
    }

    /// Takes the fixer's commit as its head.
    pub fn requeue_at(&mut self, head: CommitId, attempt: Attempt) {
        (self.head, self.pushing, self.needs_a_person) = (head, None, false);
        self.attempts.push(attempt);
        self.set(
            QueueState::Queued,
            format!("requeued by the fixer ({attempt})"),
        );
    }

    /// Only a fixed head that fails again spends the pick's one attempt.
    pub(super) fn blame(&mut self, reason: &str, evidence: String) {
        if self.attempts.contains(&Attempt::Fixed) {
            self.set(
                QueueState::HandedBack,
                format!("it fails again after a fix: {reason}"),
            );
        } else {
            self.set(QueueState::Parked, reason);
        }
        self.evidence = evidence;
    }
}
