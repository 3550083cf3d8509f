//! Carrying out the queue's steps on a real repository and forge.

use std::collections::HashMap;

use super::batch_gate::gate_batch;
use super::readiness::{open_entry, readiness};
use super::repair::{merge_entry, repair};
use super::stored::{PICKS, queue_name};
use crate::app::fix::{self, Consent, Delivery, FixPermissions};
use crate::app::open::{self, BaseFetch};
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::forge_and_pull;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::path::RepoPath;
use crate::domain::target::Target;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::forge::{MergeQueueState, WriteError};
use crate::land::{
    BatchResult, LandResult, MergeStep, QueueBackend, QueueEntry, Readiness, RepairResult,
};
use crate::verify::Watch;

/// The picks of one queue that share one base branch.
pub struct GitQueue<'a> {
    /// Any one of the picks, for its repository and forge. It holds the base's tip and rules as they were last read.
    pub home: OpenChange,
    pub targets: Vec<Target>,
    /// Each pick as this run last read or wrote it in the store.
    pub stored: HashMap<ChangeKey, QueueEntry>,
    pub base_name: String,
    pub permissions: FixPermissions,
    pub consent: Consent<'a>,
    pub watch: Watch<'a>,
}

impl GitQueue<'_> {
    /// Whether the maintainer has removed or replaced the pick during this run.
    fn is_withdrawn(&self, entry: &QueueEntry) -> Result<bool> {
        let now = self
            .home
            .store
            .get(&PICKS, &queue_name(&self.home), entry.key.as_str())?;
        Ok(now.as_ref() != self.stored.get(&entry.key))
    }

    /// Any pick that still has this base will do. One that was moved to another base waits, and is not tested.
    fn read_base_from_forge(&mut self) -> Result<()> {
        for target in &self.targets {
            let (resolved, facts) = open::resolve_pull(&self.home.app, target, BaseFetch::Always)?;
            if facts.base_name == self.base_name {
                self.home.change.base_tip = resolved.change.base_tip;
                self.home.change.base_is_protected = resolved.change.base_is_protected;
                self.home.change.default_branch_tip = resolved.change.default_branch_tip;
                break;
            }
        }
        Ok(())
    }

    fn read_base_from_origin(&mut self) -> Result<()> {
        let home = &mut self.home;
        let fetched = home.repo.fetch(
            "origin",
            &[(&format!("refs/heads/{}", self.base_name), "land/base")],
            None,
        );
        fetched.map_err(|error| {
            error
                .hint("Local branches land by a push to `origin`, which must have the base branch.")
        })?;
        home.change.base_tip = home
            .repo
            .fetched("land/base")
            .ok_or_else(|| Error::unfinished("the base was not fetched"))?;
        if open::is_default_branch(&home.app, &home.repo, &self.base_name)? {
            home.change.default_branch_tip = Some(home.change.base_tip.clone());
        }
        Ok(())
    }

    /// Local branches land all at once, by one push.
    fn push_to_origin(&mut self, steps: &[MergeStep]) -> Result<Vec<LandResult>> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return Ok(Vec::new());
        };
        Ok(
            match self
                .home
                .repo
                .push("origin", &self.base_name, &first.before, &last.after, None)
            {
                Ok(()) => vec![LandResult::Landed; steps.len()],
                Err(_) if self.base()? != first.before => vec![LandResult::Stale],
                Err(error) => vec![
                    LandResult::Waiting(format!(
                        "the push was refused: {}",
                        one_line(&error.message)
                    ));
                    steps.len()
                ],
            },
        )
    }

    /// Pull requests land one by one, and stop at the first that does not.
    fn merge_on_forge(
        &mut self,
        steps: &[MergeStep],
        entries: &[QueueEntry],
    ) -> Result<Vec<LandResult>> {
        let mut results = Vec::new();
        for step in steps {
            let entry = &entries[step.entry];
            let tip = self.base()?;
            let open = open_entry(&self.home, entry)?;
            let (forge, pull) = forge_and_pull(&open)?;
            let has_same_base = forge.pull(&pull.repo, pull.number)?.base_name == self.base_name;
            if has_same_base && let Some(reason) = enqueue_on_forge(&open, entry)? {
                results.push(LandResult::Waiting(reason));
                continue;
            }
            // A forge guards the head but not the base, so the base is compared at the last moment.
            let result =
                if !has_same_base || open.repo.tree_id(&tip)? != open.repo.tree_id(&step.before)? {
                    LandResult::Stale
                } else {
                    match forge.merge(&pull, &entry.head, open.app.settings.forge.merge_method) {
                        Ok(()) => LandResult::Landed,
                        Err(WriteError::Refused(error)) => LandResult::Waiting(error.message),
                        Err(WriteError::Stale(_)) => LandResult::Stale,
                        Err(WriteError::Unknown(error)) => LandResult::Unknown(error.message),
                    }
                };
            results.push(result.clone());
            if result != LandResult::Landed {
                break;
            }
        }
        Ok(results)
    }
}

/// Where the forge has a merge queue of its own, hands the entry to that, and says why it now waits.
fn enqueue_on_forge(open: &OpenChange, entry: &QueueEntry) -> Result<Option<String>> {
    let (forge, pull) = forge_and_pull(open)?;
    let Some(queue) = forge.merge_queue() else {
        return Ok(None);
    };
    let added = match queue.state(&pull)? {
        MergeQueueState::NoQueue => return Ok(None),
        MergeQueueState::Queued => Ok(()),
        MergeQueueState::NotQueued(handle) => queue.enqueue(&handle, &entry.head),
    };
    match added {
        Ok(()) => Ok(Some(format!("it is in {}'s merge queue", forge.name()))),
        Err(WriteError::Refused(error) | WriteError::Stale(error)) => Ok(Some(error.message)),
        Err(error) => Err(error.into()),
    }
}

impl QueueBackend for GitQueue<'_> {
    fn base(&mut self) -> Result<CommitId> {
        if self.home.change.pull.is_some() {
            self.read_base_from_forge()?;
        } else {
            self.read_base_from_origin()?;
        }
        self.home.rules =
            open::with_rules(&self.home.app, &self.home.repo, self.home.change.clone())?.rules;
        Ok(self.home.change.base_tip.clone())
    }

    fn readiness(&mut self, entry: &QueueEntry) -> Result<Readiness> {
        if self.is_withdrawn(entry)? {
            return Ok(Readiness::Withdrawn);
        }
        readiness(&self.home, entry)
    }

    fn merge(
        &mut self,
        onto: &CommitId,
        entry: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<RepoPath>>> {
        merge_entry(&self.home.repo, onto, entry)
    }

    fn gate(
        &mut self,
        base: &CommitId,
        merged: &CommitId,
        entries: &[&QueueEntry],
    ) -> Result<BatchResult> {
        Ok(gate_batch(
            &self.home,
            (base, merged),
            entries,
            self.permissions.fetch,
            self.watch,
        )?
        .result)
    }

    fn lands_singly(&self) -> bool {
        self.home.change.pull.is_some()
    }

    fn land(&mut self, steps: &[MergeStep], entries: &[QueueEntry]) -> Result<Vec<LandResult>> {
        if self.lands_singly() {
            self.merge_on_forge(steps, entries)
        } else {
            self.push_to_origin(steps)
        }
    }

    fn repair(&mut self, base: &CommitId, entry: &QueueEntry) -> Result<RepairResult> {
        repair(&self.home, base, entry, self.permissions, self.watch)
    }

    fn push(&mut self, entry: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>> {
        if self.is_withdrawn(entry)? {
            return Ok(Err("it has left the queue".into()));
        }
        Ok(
            match fix::push_or_hand_back(&open_entry(&self.home, entry)?, commit, self.consent)? {
                Delivery::Pushed => Ok(()),
                Delivery::HandedBack { reason, file } => Err(format!(
                    "its fix passes, but was not pushed ({}); `tribunal land apply {}` takes it",
                    one_line(&clip(&reason.message, 200)),
                    file.display()
                )),
            },
        )
    }

    fn save(&mut self, entry: &QueueEntry) -> Result<()> {
        let (store, queue) = (self.home.store.clone(), queue_name(&self.home));
        store.transaction(|| {
            if !self.is_withdrawn(entry)? {
                store.set(&PICKS, &queue, entry.key.as_str(), entry)?;
                self.stored.insert(entry.key.clone(), entry.clone());
            }
            Ok(())
        })
    }
}
