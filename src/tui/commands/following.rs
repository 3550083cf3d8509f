//! Follows uncommitted work as it is saved.

use std::sync::Arc;

use crate::app::open;
use crate::app::uncommitted::EditWatcher;
use crate::app::viewing::{self, CommitRange};
use crate::domain::anchor::Anchor;
use crate::tui::console::{Console, Ui};
use crate::tui::message::Work;
use crate::tui::review::{FirstScreen, ReviewScreen};

/// Reads the work tree whenever it changes, for as long as `review` is on screen.
pub fn watch_edits(review: &ReviewScreen, ui: &mut Ui) {
    let screen = Arc::downgrade(&review.lifetime);
    let rows = ui.window.area.height;
    ui.start(Work::LowPriorityTask(Box::new(move |open, outbox| {
        let mut watcher = EditWatcher::start(&open.app)?;
        let mut known = open.range();
        // The first look covers whatever was saved before the watch began.
        let mut may_have_changed = true;
        while screen.strong_count() > 0 {
            if may_have_changed {
                let result = open::resolve(&open.app, &open.change.target()).and_then(|fresh| {
                    if CommitRange::of(&fresh.change) != known {
                        known = CommitRange::of(&fresh.change);
                        let first = FirstScreen::read(fresh, rows)?;
                        outbox.reply_to_review(|review, _| {
                            review.next_snapshot = Some(Box::new(first))
                        });
                    }
                    Ok(())
                });
                outbox.report(result);
            }
            may_have_changed = watcher.wait();
        }
        Ok(())
    })));
}

/// The newer snapshot, unless showing it would cancel a run, or change the lines that a key or a text is meant for.
pub fn take_next_snapshot(console: &mut Console) -> Option<FirstScreen> {
    let review = console.review.as_mut()?;
    let ui = &console.ui;
    let is_idle = ui.overlays.is_empty()
        && ui.typed_ahead.peek().is_none()
        && !ui.typed_ahead.is_held()
        && !review.runs.is_busy()
        && review.findings.saving.is_empty()
        && review.diff.range_start.is_none();
    review
        .next_snapshot
        .take_if(|_| is_idle)
        .map(|first| *first)
}

/// Moves the cursor to where the lines at `place` in `old_range` are now.
pub fn follow_cursor(ui: &mut Ui, old_range: CommitRange, place: Anchor) {
    ui.with_keys_queued().store_job(move |open, outbox| {
        let now = viewing::place_now(open, &old_range, place.clone())?;
        if now != place {
            outbox.reply_to_review(move |review, _| {
                if review.diff.file_of(&now).is_some() {
                    review.diff.go_to(&now);
                }
            });
        }
        Ok(())
    });
}
