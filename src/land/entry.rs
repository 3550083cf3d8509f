//! A change in the queue, fixed at the head that was reviewed.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::target::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum QueueState {
    Queued,
    /// It cannot land as it is. It stays in the queue, where the fixer may repair it.
    Parked,
    Landed,
    /// The queue has given up, and a person must take over.
    HandedBack,
}

/// What the fixer did to an entry in one attempt.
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
    /// The fixer's commit, saved before it is pushed. After a kill, this shows that the new head is the fixer's own.
    pub pushing: Option<(CommitId, Attempt)>,
    pub state: QueueState,
    pub reason: String,
    pub evidence: String,
    pub attempts: Vec<Attempt>,
    /// Nothing that the fixer can do would let it land.
    pub needs_a_person: bool,
    /// The maintainer lets it land although no run builds or loads some of its files.
    #[serde(default)]
    pub accepts_untested: bool,
    /// For a local branch, `origin` had this head when it was picked.
    #[serde(default)]
    pub was_pushed: bool,
    /// It is parked because the forge's checks fail, and not because of the gate.
    #[serde(default)]
    pub has_failing_checks: bool,
}

impl fmt::Display for QueueEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
            accepts_untested: false,
            was_pushed: false,
            has_failing_checks: false,
        }
    }

    pub fn is_active(&self) -> bool {
        matches!(self.state, QueueState::Queued | QueueState::Parked)
    }

    pub(super) fn set(&mut self, state: QueueState, reason: impl Into<String>) {
        self.state = state;
        self.reason = reason.into();
        self.has_failing_checks = false;
        if matches!(state, QueueState::Queued | QueueState::Landed) {
            self.evidence.clear();
        }
    }

    /// Takes the fixer's commit as its head.
    pub fn requeue_at(&mut self, head: CommitId, attempt: Attempt) {
        self.head = head;
        self.pushing = None;
        self.needs_a_person = false;
        self.attempts.push(attempt);
        self.set(
            QueueState::Queued,
            format!("requeued by the fixer ({attempt})"),
        );
    }

    /// Records that the entry fails the gate by itself. It is parked, or handed back if it has been fixed before.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_entry_that_was_fixed_before_is_handed_back() {
        let cases = [
            (Attempt::Unchanged, QueueState::Parked, "it fails"),
            (Attempt::Merged, QueueState::Parked, "it fails"),
            (
                Attempt::Fixed,
                QueueState::HandedBack,
                "it fails again after a fix: it fails",
            ),
        ];
        for (attempt, state, reason) in cases {
            let target = "topic".parse().unwrap();
            let mut entry = QueueEntry::new(
                ChangeKey::new("key"),
                target,
                "main".into(),
                CommitId::new("a"),
            );
            entry.requeue_at(CommitId::new("b"), attempt);
            entry.blame("it fails", "the log".into());
            assert_eq!((entry.state, entry.reason.as_str()), (state, reason));
        }
    }
}
