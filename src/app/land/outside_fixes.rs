//! Fixes that are pushed outside a run of the queue. Their picks follow them.

use super::entries::queue;
use super::stored::{PICKS, PUSHED_FIX, queue_name};
use crate::app::application::App;
use crate::app::fix::{self, Consent, Delivery, Handback};
use crate::app::open_change::OpenChange;
use crate::app::{open, seen};
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};
use crate::land::{Attempt, QueueEntry};
use std::sync::Arc;

/// Pushes or hands back a fix that was made outside the queue. A pick of the head that it fixes follows the push.
pub fn deliver_fix(open: &OpenChange, commit: &CommitId, consent: Consent<'_>) -> Result<Delivery> {
    let delivery = fix::push_or_hand_back(open, commit, consent)?;
    if matches!(delivery, Delivery::Pushed) {
        open.store
            .put(&PUSHED_FIX, open.key(), open.change.head.as_str(), commit)?;
        let picked = open.store.get(&PICKS, &queue_name(open), open.key())?;
        if let Some(mut entry) =
            picked.filter(|entry| entry.is_active() && entry.head == open.change.head)
        {
            entry.requeue_at(commit.clone(), Attempt::Fixed);
            open.store
                .put(&PICKS, &queue_name(open), open.key(), &entry)?;
        }
    }
    Ok(delivery)
}

/// Applies a handed-back commit, pushes it, and queues its pick again.
pub fn apply_to_pick(app: &Arc<App>, handback: &Handback) -> Result<()> {
    let is_its_pick = |entry: &QueueEntry| {
        entry.target.to_string() == handback.target && handback.parents.first() == Some(&entry.head)
    };
    let mut entry = queue(app)?
        .entries
        .into_iter()
        .find(is_its_pick)
        .ok_or_else(|| {
            Error::input(format!(
                "no pick of {} is at the head that this fix was made on",
                handback.target
            ))
            .hint("`tribunal fix apply` applies it without the queue.")
        })?;
    let commit = fix::apply(app, handback)?;
    let mut open = seen::open_change(app, &open::resolve_fresh(app, &entry.target)?)?;
    open.change.head = entry.head.clone();
    fix::push_fix(&open, &commit).map_err(|error| {
        error.context(format!(
            "it is applied to {} here, but was not pushed",
            handback.branch
        ))
    })?;
    let attempt = entry
        .pushing
        .as_ref()
        .map_or(Attempt::Fixed, |(_, attempt)| *attempt);
    entry.requeue_at(commit, attempt);
    open.store
        .put(&PICKS, &queue_name(&open), entry.key.as_str(), &entry)
}
