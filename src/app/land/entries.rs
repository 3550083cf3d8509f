//! Adding changes to the queue, taking them out, and listing them.

use super::readiness::head_on_origin;
use super::stored::{
    GATE_RUNS, PICKS, PUSHED_FIX, QUARANTINE, Quarantined, queue_name, queue_names,
};
use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::app::seen;
use crate::app::slots::REVIEWED;
use crate::domain::change::branch_name;
use crate::domain::gate::Gate;
use crate::domain::run::Run;
use crate::domain::text::some_of;
use crate::domain::verdict::{blockers, gate_of};
use crate::error::{Error, Result};
use crate::land::QueueEntry;

#[derive(Clone, Debug, Default)]
pub struct Queue {
    pub entries: Vec<QueueEntry>,
    pub quarantined: Vec<Quarantined>,
}

pub fn queue(app: &App) -> Result<Queue> {
    let store = app.store()?;
    let mut queue = Queue::default();
    for name in queue_names(app)? {
        queue.entries.extend(
            store
                .all(&PICKS, &name)?
                .into_iter()
                .map(|stored| stored.value),
        );
        queue.quarantined.extend(
            store
                .all(&QUARANTINE, &name)?
                .into_iter()
                .map(|stored| stored.value),
        );
    }
    Ok(queue)
}

/// The runs of the last gate that an entry was in.
pub fn runs_of(app: &App, entry: &QueueEntry) -> Result<Vec<Run>> {
    Ok(app
        .store()?
        .get(&GATE_RUNS, entry.key.as_str(), "")?
        .unwrap_or_default())
}

/// Picks a change at its head, which must be the one that the maintainer reviewed, if they have reviewed any.
/// `accepts_untested` lets it land although no run builds or loads some of its files.
pub fn add_to_queue(open: &mut OpenChange, accepts_untested: bool) -> Result<()> {
    let finding_set = open.finding_set()?;
    let change = &open.change;
    if change.uncommitted.is_some() {
        return Err(Error::input("uncommitted work cannot be landed")
            .hint("Commit it on a branch, and name that branch."));
    }
    if let Some(pull) = change.pull.as_ref().filter(|pull| pull.state.has_ended()) {
        return Err(
            Error::input(format!("it is {}, so it cannot be picked", pull.state))
                .hint("Name an open pull request."),
        );
    }
    let was_reviewed = finding_set.can_undo || open.store.get(&REVIEWED, open.key(), "")?.is_some();
    if was_reviewed && seen::seen_head(open)?.is_some_and(|seen| seen != change.head) {
        let head = change.head.short();
        return Err(
            Error::input(format!("its head has moved to {head} since you looked")).hint(format!(
                "Look at it in the console, or accept it with `--head {head}`."
            )),
        );
    }
    if blockers(&finding_set) > 0 {
        return Err(Error::input("it has a blocker, so it cannot be picked")
            .hint("Drop its confirmed and escalated errors first, once they are fixed."));
    }
    if change.pull.is_none() && change.base_name == change.head_name {
        return Err(
            Error::input("this is the base itself").hint("Name the branch that is to land on it.")
        );
    }
    if let Gate::Untested(files) = gate_of(change, &finding_set)
        && !files.is_empty()
        && !accepts_untested
        && open.rules.pre_push.is_empty()
    {
        let hint = format!(
            "Add a test, or pick it with `tribunal land add --accept-untested {}`.",
            change.target()
        );
        return Err(Error::input(format!("no run built or loaded {}", some_of(&files))).hint(hint));
    }
    // A local branch that has not been pulled since `fix` pushed to it is behind the fix.
    let pushed_fix = open
        .store
        .get(&PUSHED_FIX, open.key(), change.head.as_str())?;
    let pushed_fix = pushed_fix.filter(|fix| {
        change.pull.is_none() && head_on_origin(&open.repo, &change.head_name).as_ref() == Some(fix)
    });
    let base_name = change.base_branch().into();
    let head = pushed_fix.unwrap_or(change.head.clone());
    let on_origin = open
        .repo
        .find_revision(&format!("origin/{}", branch_name(&change.head_name)))?;
    let entry = QueueEntry {
        accepts_untested,
        was_pushed: change.pull.is_none() && on_origin.is_some_and(|(_, pushed)| pushed == head),
        ..QueueEntry::new(change.key.clone(), change.target(), base_name, head)
    };
    open.repo.keep(&entry.head);
    open.store
        .put(&PICKS, &queue_name(open), open.key(), &entry)
}

pub fn remove_from_queue(open: &OpenChange) -> Result<()> {
    if open
        .store
        .get(&PICKS, &queue_name(open), open.key())?
        .is_none()
    {
        return Err(
            Error::input(format!("{} is not in the queue", open.change.target()))
                .hint("`tribunal land status` lists it."),
        );
    }
    open.store.remove(&PICKS, &queue_name(open), open.key())
}
