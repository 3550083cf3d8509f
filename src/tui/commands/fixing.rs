//! Fixing the confirmed findings, and asking the maintainer before a fix is pushed.

use std::sync::mpsc;

use crate::app::fix::{self, Delivery, FixPermissions, Handback};
use crate::app::verify::Watch;
use crate::app::{OpenChange, land};
use crate::error::{Error, Result};
use crate::tui::action::Action;
use crate::tui::console::Console;
use crate::tui::message::Outbox;
use crate::tui::overlay::Pager;

pub fn fix_and_offer_push(
    open: &mut OpenChange,
    watch: Watch<'_>,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let (fixed, _) = fix::fix(open, FixPermissions::default(), watch)?;
    if !fixed.passed {
        let error = Error::unfinished(format!("the fix stopped: {}", fixed.reason));
        return Err(error.hint(format!(
            "What there is of it is commit {}.",
            fixed.commit.short()
        )));
    }
    let consent = |handback: &Handback| confirm_push(outbox, handback);
    if let Delivery::HandedBack { reason, file } = land::deliver_fix(open, &fixed.commit, &consent)?
    {
        let hint = format!("`tribunal fix apply {}` applies it.", file.display());
        return Err(reason.context("the fix was not pushed").hint(hint));
    }
    // A local change is the user's own branch, which a push does not move.
    let first_step = if open.change.pull.is_some() {
        ""
    } else {
        "pull it, and "
    };
    outbox.reply_to_review(move |_, ui| {
        let key = ui.window.key(Action::Refresh);
        ui.say(format!("✓ pushed; {first_step}{key} opens the new head"));
    });
    Ok(())
}

/// Shows a fix, and blocks this worker until the maintainer answers. Closing the question means no.
pub fn confirm_push(outbox: &Outbox<Console>, handback: &Handback) -> Result<()> {
    let (sender, answer) = mpsc::channel();
    let title = format!("This fix passes the gate. Push it to {}?", handback.branch);
    let patch = handback.patch.clone();
    outbox.reply(move |console| {
        let question = Pager::patch(&title, patch).on_enter_then_yes("push it", move |_| {
            if sender.send(()).is_err() {
                tracing::debug!("nothing was waiting for the answer to push");
            }
        });
        console.ui.show_behind(question);
    });
    answer
        .recv()
        .map_err(|_| Error::unfinished("you declined it"))
}
