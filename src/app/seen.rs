//! Which head the maintainer has seen. A post is only ever for that head.

use super::OpenChange;
use super::slots::{CONVERSATION, PULL, SEEN, Seen};
use crate::domain::conversation::overall;
use crate::domain::ids::{CommitId, digest};
use crate::error::{Error, Result};

/// The head that the change is known to have moved on to, without asking the forge.
pub fn newer_head(open: &OpenChange) -> Option<CommitId> {
    let head = match open.change.pull {
        Some(_) => open.store.get(&PULL, open.key(), "").ok()??.0.head,
        None => open.repo.resolve(&open.change.head_name).ok()?.1,
    };
    (head != open.change.head).then_some(head)
}

pub(super) fn last_seen(open: &OpenChange) -> Result<Option<Seen>> {
    open.store.get(&SEEN, open.key(), "")
}

pub fn seen_head(open: &OpenChange) -> Result<Option<CommitId>> {
    Ok(last_seen(open)?.map(|seen| seen.head))
}

/// Takes the maintainer's word that they have reviewed `typed`, which must be the head.
pub fn accept_head(open: &OpenChange, typed: &str) -> Result<()> {
    if typed.len() < 7 || !open.change.head.as_str().starts_with(&typed.to_lowercase()) {
        return Err(Error::unfinished(format!(
            "the head is {}, not {typed}",
            open.change.head.short()
        ))
        .hint("Look at it, and give seven or more of its digits."));
    }
    mark_seen(open)
}

/// The change as it stands, in the terms that a post compares.
pub(super) fn current_view(open: &OpenChange) -> Result<Seen> {
    let change = &open.change;
    let conversation = open.store.get(&CONVERSATION, open.key(), "")?;
    Ok(Seen {
        head: change.head.clone(),
        base_name: change.base_name.clone(),
        base_tip: change.base_tip.clone(),
        state: change.pull.as_ref().map(|pull| pull.state),
        description: digest([&change.title, &change.description]),
        context: conversation.map(|found| {
            (
                overall(&found.checks),
                digest(found.issues.iter().map(|issue| format!("{issue:?}"))),
            )
        }),
    })
}

/// Records that the maintainer has this head in view, which makes it the one that a post is for.
pub fn mark_seen(open: &OpenChange) -> Result<()> {
    open.repo.keep(&open.change.head);
    open.store.set(&SEEN, open.key(), "", &current_view(open)?)
}
