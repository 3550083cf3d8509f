//! How far the verification of the backlog has come.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::app::verify::Cancel;
use crate::domain::backlog::{RowStatus, tally};
use crate::domain::ids::ChangeKey;
use crate::error::Error;

const PAUSE_POLL: Duration = Duration::from_millis(50);

/// Holds the verification back between two changes. Runs in one project take turns, and a run that the maintainer
/// waits for must get the next turn.
#[derive(Clone, Default)]
pub struct PauseSwitch(Arc<AtomicBool>);

impl PauseSwitch {
    pub fn set(&self, is_paused: bool) {
        self.0.store(is_paused, Ordering::Relaxed);
    }

    /// Blocks a worker until the pause ends, or its work is cancelled.
    pub fn wait(&self, cancel: &Cancel) {
        while self.0.load(Ordering::Relaxed) && !cancel.is_cancelled() {
            std::thread::sleep(PAUSE_POLL);
        }
    }
}

#[derive(Default)]
pub struct BacklogVerification {
    pub pause: PauseSwitch,
    /// It is `Some` while the verification runs.
    cancel: Option<Cancel>,
    waiting: Vec<ChangeKey>,
    /// The change that is being verified, and the step that it is at.
    current: Option<(ChangeKey, String)>,
    statuses: Vec<RowStatus>,
    failed: usize,
    /// Why each change that still has no newer result could not be verified.
    failures: HashMap<ChangeKey, Error>,
}

/// Where one change stands in the verification, unless it has a result.
#[derive(Debug)]
pub enum RowActivity<'a> {
    Queued,
    /// It holds the current step.
    Running(&'a str),
    Failed(&'a Error),
}

impl BacklogVerification {
    pub fn is_running(&self) -> bool {
        self.cancel.is_some()
    }

    /// Forgets the last verification, and returns the handle that stops the new one.
    pub fn begin(&mut self, waiting: Vec<ChangeKey>) -> Cancel {
        let cancel = Cancel::new();
        *self = Self {
            cancel: Some(cancel.clone()),
            waiting,
            ..Self::default()
        };
        cancel
    }

    pub fn start_change(&mut self, key: &ChangeKey) {
        self.waiting.retain(|waiting| waiting != key);
        self.current = Some((key.clone(), "starting".into()));
    }

    pub fn set_stage(&mut self, stage: String) {
        if let Some((_, current_stage)) = &mut self.current {
            *current_stage = stage;
        }
    }

    pub(super) fn finish_change(&mut self, key: ChangeKey, status: Result<RowStatus, Error>) {
        self.current = None;
        match status {
            Ok(status) => self.statuses.push(status),
            Err(error) => {
                self.failed += 1;
                self.failures.insert(key, error);
            }
        }
    }

    /// Returns how many changes got each result.
    pub fn finish(&mut self) -> String {
        self.cancel = None;
        self.current = None;
        self.waiting.clear();
        tally(&self.statuses, self.failed)
    }

    pub fn cancel(&self) {
        if let Some(cancel) = &self.cancel {
            cancel.cancel();
        }
    }

    pub(super) fn forget_failure(&mut self, key: &ChangeKey) {
        self.failures.remove(key);
    }

    pub(super) fn activity(&self, key: &ChangeKey) -> Option<RowActivity<'_>> {
        if let Some((current, stage)) = &self.current
            && current == key
        {
            return Some(RowActivity::Running(stage));
        }
        if self.waiting.contains(key) {
            return Some(RowActivity::Queued);
        }
        self.failures.get(key).map(RowActivity::Failed)
    }

    /// One line on what it is doing, while it runs.
    pub(super) fn progress(&self) -> Option<String> {
        if self.cancel.as_ref()?.is_cancelled() {
            return Some("stopping".into());
        }
        let done = self.statuses.len() + self.failed;
        let total = done + usize::from(self.current.is_some()) + self.waiting.len();
        let position = format!("verifying {} of {total}", total.min(done + 1));
        Some(match &self.current {
            Some((_, stage)) => format!("{position}: {stage}"),
            None => position,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_change_is_queued_then_running_then_done() {
        let [first, second] = ["a", "b"].map(ChangeKey::new);
        let mut verification = BacklogVerification::default();
        let cancel = verification.begin(vec![first.clone(), second.clone()]);
        verification.start_change(&first);
        verification.set_stage("testing".into());
        assert_eq!(
            verification.progress().unwrap(),
            "verifying 1 of 2: testing"
        );
        assert!(matches!(
            verification.activity(&second),
            Some(RowActivity::Queued)
        ));

        verification.finish_change(first.clone(), Err(Error::unfinished("no sandbox")));
        assert_eq!(verification.progress().unwrap(), "verifying 2 of 2");
        verification.cancel();
        assert!(cancel.is_cancelled());
        assert_eq!(verification.finish(), "1 could not be verified");
        assert!(matches!(
            verification.activity(&first),
            Some(RowActivity::Failed(_))
        ));
        assert!(verification.activity(&second).is_none());
    }

    #[test]
    fn a_pause_lasts_until_it_is_lifted_or_cancelled() {
        let pause = PauseSwitch::default();
        let cancel = Cancel::new();
        pause.set(true);
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| pause.wait(&cancel));
            std::thread::sleep(PAUSE_POLL * 2);
            assert!(!worker.is_finished());
            pause.set(false);
        });
        pause.set(true);
        cancel.cancel();
        pause.wait(&cancel);
    }
}
