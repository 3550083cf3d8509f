//! When a head that the console shows counts as seen.
//!
//! A change that was just read counts at once. A copy from the cache may be about to be replaced, so it counts only
//! when the forge has confirmed it or has failed to answer.

use super::mark_seen;
use crate::app::conversation;
use crate::app::open::{self, ResolvedChange};
use crate::app::open_change::OpenChange;
use crate::domain::conversation::Conversation;
use crate::error::Result;
use crate::git::locator::CommitRange;

/// News from the forge about the change on screen.
pub enum ForgeUpdate {
    /// The change as it is now, which may have another head.
    Change(Box<ResolvedChange>),
    Conversation(Box<Conversation>),
}

fn awaits_forge(shown: &ResolvedChange) -> bool {
    shown.cached_at.is_some() && shown.offline.is_none()
}

/// Call this once `shown` is on screen.
pub fn note_shown(open: &OpenChange, shown: &ResolvedChange) -> Result<()> {
    if awaits_forge(shown) {
        return Ok(());
    }
    mark_seen(open)
}

/// Asks the forge for what `shown` lacks. The caller must put each update on screen, because it counts as seen.
pub fn refresh(
    open: &mut OpenChange,
    shown: &ResolvedChange,
    show: impl Fn(ForgeUpdate),
) -> Result<()> {
    if shown.change.pull.is_none() || shown.offline.is_some() {
        return Ok(());
    }
    if awaits_forge(shown) {
        let fresh = open::resolve(&open.app, &open.change.target())?;
        let is_offline = fresh.offline.is_some();
        let has_moved = CommitRange::of(&fresh.change) != open.range();
        if is_offline || !has_moved {
            open.change = fresh.change.clone();
            mark_seen(open)?;
        }
        show(ForgeUpdate::Change(Box::new(fresh)));
        if is_offline || has_moved {
            return Ok(());
        }
    } else {
        mark_seen(open)?;
    }
    show(ForgeUpdate::Conversation(Box::new(conversation::refresh(
        open,
    )?)));
    // What was seen includes the checks and the linked issues, which are known only now.
    mark_seen(open)
}
