//! Drafts: text that is stored as it is typed, so that nothing is lost if the console closes.

use super::typing::Typing;
use crate::app::open_change::OpenChange;
use crate::app::slots::TYPING;
use crate::config::redact;
use crate::domain::anchor::{Anchor, Pin};
use crate::error::Result;
use crate::git::locator::CommitRange;

/// A draft as it stands at the current head.
#[derive(Clone, Debug, PartialEq)]
pub struct Unsaved {
    pub name: String,
    pub typing: Typing,
    /// For a comment, where its lines are now.
    pub anchor: Option<Anchor>,
    /// Those lines were edited after the draft was begun.
    pub code_changed: bool,
}

/// Pins an anchor whose line numbers are those of `range`.
pub fn pin_in(open: &mut OpenChange, range: &CommitRange, anchor: Anchor) -> Result<Pin> {
    open.locator.pin(&open.repo, range, anchor)
}

/// Where an anchor with the line numbers of `range` is in the change.
pub fn place_now(open: &mut OpenChange, range: &CommitRange, anchor: Anchor) -> Result<Anchor> {
    let pin = pin_in(open, range, anchor)?;
    let current = open.range();
    Ok(open.locator.follow(&open.repo, &pin, &current)?.anchor)
}

pub fn unsaved(open: &mut OpenChange) -> Result<Vec<Unsaved>> {
    let range = open.range();
    let mut drafts = Vec::new();
    for stored in open.store.all(&TYPING, open.key())? {
        let mut draft = Unsaved {
            name: stored.name,
            typing: stored.value,
            anchor: None,
            code_changed: false,
        };
        if let Some(original) = &draft.typing.pin {
            let current = open.locator.follow(&open.repo, original, &range)?;
            draft.code_changed = current.code != original.code;
            draft.anchor = Some(current.anchor);
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// Stores `typing` as the draft `name`, or with `None` deletes that draft.
pub fn store_draft(open: &OpenChange, name: &str, typing: Option<Typing>) -> Result<()> {
    let Some(mut typing) = typing else {
        return open.store.remove(&TYPING, open.key(), name);
    };
    typing.text = redact(&typing.text).into();
    open.store.put(&TYPING, open.key(), name, &typing)
}
