//! Which head the maintainer has seen. A post is only ever for that head.
//!
//! A head counts as seen when:
//!
//! - it is the first head of the change that Tribunal meets ([`open_change`]);
//! - the console shows it ([`on_screen`]);
//! - the maintainer decides, comments or edits on it ([`note_triage`]);
//! - the maintainer names it on the command line ([`accept_head`]).

pub mod on_screen;

use super::carry_over::carry_over;
use std::sync::Arc;

use super::application::App;
use super::open::ResolvedChange;
use super::open_change::OpenChange;
use super::slots::{CONVERSATION, PULL, SEEN, Seen};
use crate::domain::conversation::overall;
use crate::domain::ids::{CommitId, digest};
use crate::error::{Error, Result};

/// The fewest digits by which the maintainer may name a head.
const MIN_HEAD_DIGITS: usize = 7;

/// Opens a change's handles. If no head of the change has been seen yet, this one counts as seen.
pub fn open_change(app: &Arc<App>, resolved: &ResolvedChange) -> Result<OpenChange> {
    let mut open = OpenChange::connect(app, resolved)?;
    carry_over(&mut open)?;
    if last_seen(&open)?.is_none() {
        mark_seen(&open)?;
    }
    Ok(open)
}

/// The maintainer has acted on a finding at this head, so they have seen the head.
pub(super) fn note_triage(open: &OpenChange) -> Result<()> {
    open.repo.keep(&open.change.head);
    mark_seen(open)
}

/// Takes the maintainer's word that they have reviewed the commit `typed`, which must be the head.
pub fn accept_head(open: &OpenChange, typed: &str) -> Result<()> {
    let head = &open.change.head;
    if !names_commit(typed, head.as_str()) {
        return Err(
            Error::unfinished(format!("the head is {}, not {typed}", head.short()))
                .hint("Look at it, and give seven or more of its digits."),
        );
    }
    mark_seen(open)
}

fn names_commit(typed: &str, commit: &str) -> bool {
    typed.len() >= MIN_HEAD_DIGITS && commit.starts_with(&typed.to_lowercase())
}

fn mark_seen(open: &OpenChange) -> Result<()> {
    // Each save makes a snapshot. Only those that something is stored about are kept.
    if open.change.uncommitted.is_none() {
        open.repo.keep(&open.change.head);
    }
    open.store.set(&SEEN, open.key(), "", &current_view(open)?)
}

pub(super) fn last_seen(open: &OpenChange) -> Result<Option<Seen>> {
    open.store.get(&SEEN, open.key(), "")
}

pub fn seen_head(open: &OpenChange) -> Result<Option<CommitId>> {
    Ok(last_seen(open)?.map(|seen| seen.head))
}

/// The change as it is now, in the form that is compared with what was seen before a post.
pub(super) fn current_view(open: &OpenChange) -> Result<Seen> {
    let change = &open.change;
    let conversation = open.store.get(&CONVERSATION, open.key(), "")?;
    let context = conversation.map(|conversation| {
        let issues = conversation.issues.iter().map(|issue| format!("{issue:?}"));
        (overall(&conversation.checks), digest(issues))
    });
    Ok(Seen {
        head: change.head.clone(),
        base_name: change.base_name.clone(),
        base_tip: change.base_tip.clone(),
        state: change.pull.as_ref().map(|pull| pull.state),
        description: digest([&change.title, &change.description]),
        context,
    })
}

/// The head that the change is known to have moved on to. The forge is not asked.
pub fn newer_head(open: &OpenChange) -> Result<Option<CommitId>> {
    let latest = if open.change.uncommitted.is_some() {
        None
    } else if open.change.pull.is_some() {
        open.store
            .get(&PULL, open.key(), "")?
            .map(|(change, _)| change.head)
    } else {
        open.repo
            .find_revision(&open.change.head_name)?
            .map(|(_, commit)| commit)
    };
    Ok(latest.filter(|head| *head != open.change.head))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_named_by_seven_or_more_of_its_digits() {
        for (typed, expected) in [
            ("abc1234", true),
            ("ABC12345", true),
            ("abc123", false),
            ("abc1235", false),
            ("", false),
        ] {
            assert_eq!(names_commit(typed, "abc12345ef"), expected, "{typed}");
        }
    }
}
