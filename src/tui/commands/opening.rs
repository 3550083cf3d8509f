//! Opening and closing a change, and loading what its first frame does without.

use super::following;
use crate::app::stack;
use std::sync::Arc;

use super::{backlog_loading, loading, running};
use crate::app::seen::on_screen::{self, ForgeUpdate};
use crate::app::viewing::{self, CommitRange};
use crate::app::{App, OpenChange, ResolvedChange, conversation, open, review, verify};
use crate::domain::ids::ChangeKey;
use crate::domain::target::Target;
use crate::error::Result;
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui};
use crate::tui::findings::FindingIndex;
use crate::tui::message::{Effect, Outbox, Work};
use crate::tui::review::{FirstScreen, ReviewScreen};

/// The checks hold a whole change in memory, so on a change with more files they run only on request.
const MAX_FILES_TO_CHECK: usize = 500;

/// Opens a change, from the cache if it is there.
pub fn open(console: &mut Console, target: Target) {
    fetch_and_show(console, target, |app, target| {
        open::resolve_from_cache_first(app, target)
    });
}

/// Opens the current change again, at its newest head.
pub fn reopen_from_forge(console: &mut Console) {
    if let Some(review) = &console.review {
        let target = review.resolved.change.target();
        fetch_and_show(console, target, |app, target| open::resolve(app, target));
    }
}

fn fetch_and_show(
    console: &mut Console,
    target: Target,
    resolve: fn(&Arc<App>, &Target) -> Result<ResolvedChange>,
) {
    console.fetching = Some(target.clone());
    let rows = console.ui.window.area.height;
    console.ui.app_job(move |app, outbox| {
        let first = resolve(app, &target).and_then(|resolved| FirstScreen::read(resolved, rows));
        outbox.reply(move |console| {
            // The user may have cancelled, or chosen another change.
            if console.fetching.as_ref() != Some(&target) {
                return;
            }
            console.fetching = None;
            match first {
                Ok(first) => show_change(console, first),
                Err(error) => console.ui.fail(&error),
            }
        });
        Ok(())
    });
}

/// Shows a change. If it is the change that is open already, the maintainer keeps their place.
pub fn show_change(console: &mut Console, first: FirstScreen) {
    show(console, first, |_, _| {});
}

/// Shows a change, and starts its runs once its findings are read.
pub fn show_demo(console: &mut Console, first: FirstScreen) {
    show(console, first, |review, ui| {
        running::verify_change(review, ui, false)
    });
}

fn show(console: &mut Console, first: FirstScreen, when_loaded: fn(&mut ReviewScreen, &mut Ui)) {
    console.cancel_runs();
    console.opening_id = console.opening_id.next();
    console.fetching = None;
    let ui = &mut console.ui;
    let mut review = ReviewScreen::new(first, &ui.settings);
    review.fit(&ui.window);
    ui.start(Work::SwitchChange(
        Box::new(review.resolved.clone()),
        console.opening_id,
    ));
    load_from_store(&review, ui, when_loaded);
    loading::analyse_files(&review, ui);
    load_in_background(&review, ui);
    if let Some(previous) = console.review.take()
        && previous.resolved.change.target() == review.resolved.change.target()
    {
        if previous.diff.range != review.diff.range && !previous.is_untouched {
            following::follow_cursor(ui, previous.diff.range.clone(), previous.diff.selection());
        }
        review.resume(previous);
    }
    if review.resolved.change.uncommitted.is_some() {
        following::watch_edits(&review, ui);
    }
    console.review = Some(review);
}

fn load_from_store(
    review: &ReviewScreen,
    ui: &mut Ui,
    when_loaded: fn(&mut ReviewScreen, &mut Ui),
) {
    let shown = review.resolved.clone();
    ui.store_job(move |open, outbox| {
        let viewed = viewing::viewed(open)?;
        let drafts = viewing::unsaved(open)?;
        let index = FindingIndex::read(open, None)?;
        outbox.reply_to_review(move |review, ui| {
            review.findings.drafts = drafts;
            review.diff.set_viewed(viewed);
            review.set_findings(index);
            when_loaded(review, ui);
        });
        on_screen::note_shown(open, &shown)
    });
}

/// Reads the conversation, asks the forge for news, and runs the checks.
fn load_in_background(review: &ReviewScreen, ui: &mut Ui) {
    let runs_checks = review.diff.files.len() <= MAX_FILES_TO_CHECK;
    if !runs_checks {
        let key = ui.window.key(Action::Review);
        ui.say(format!(
            "with over {MAX_FILES_TO_CHECK} files, the checks wait until you ask: {key} runs them"
        ));
    }
    let shown = review.resolved.clone();
    ui.start(Work::LowPriorityTask(Box::new(move |open, outbox| {
        if open.change.pull.is_none() {
            std::thread::sleep(loading::WAIT_FOR_FIRST_COLOURS);
        }
        let stored = conversation::stored_conversation(open)?;
        outbox.reply_to_review(|review, _| review.set_conversation(stored));
        on_screen::refresh(open, &shown, |update| match update {
            ForgeUpdate::Change(fresh) => {
                outbox.reply(|console| apply_fresh_change(console, *fresh))
            }
            ForgeUpdate::Conversation(fresh) => {
                outbox.reply_to_review(|review, _| review.set_conversation(*fresh))
            }
        })?;
        show_own_part(open, outbox)?;
        if runs_checks {
            run_checks(open, outbox)?;
        }
        Ok(())
    })));
}

/// A change that contains another shows only what it adds, unless the maintainer has begun to read all of it.
fn show_own_part(open: &OpenChange, outbox: &Outbox<Console>) -> Result<()> {
    let Some(contained) = stack::contained_change(open)? else {
        return Ok(());
    };
    let part = viewing::own_part(open, &contained)?;
    outbox.reply_to_review(|review, ui| {
        if review.may_refold && ui.overlays.is_empty() {
            loading::show_part(ui, part.clone());
        }
        review.own_part = Some((contained.name, part));
    });
    Ok(())
}

fn run_checks(open: &mut OpenChange, outbox: &Outbox<Console>) -> Result<()> {
    let risks = verify::risks(open)?;
    outbox.reply_to_review(|review, _| review.risks = risks);
    review::run_checks_once(open)?;
    Ok(())
}

/// A new head replaces the cached one by itself only if the maintainer has done nothing on the cached one.
fn apply_fresh_change(console: &mut Console, fresh: ResolvedChange) {
    let Some(review) = &mut console.review else {
        return;
    };
    if review.resolved.change.key != fresh.change.key {
        return;
    }
    if CommitRange::of(&fresh.change) == CommitRange::of(&review.resolved.change) {
        review.resolved = fresh;
    } else if review.is_untouched && console.ui.overlays.is_empty() {
        open(console, fresh.change.target());
    } else {
        review.new_head = Some(fresh.change.head);
    }
}

/// Goes back to the backlog, or quits if there is none.
pub fn close_change(console: &mut Console) {
    console.cancel_runs();
    console.ui.overlays.clear();
    match &mut console.backlog {
        Some(backlog) => {
            console.review = None;
            backlog_loading::reload(backlog, &mut console.ui);
        }
        None => console.ui.effect(Effect::Quit),
    }
}

/// Closes the change, and opens the next one in the backlog that needs a review.
pub fn go_to_next_change(console: &mut Console) {
    let reviewed: Option<ChangeKey> = console
        .review
        .as_ref()
        .map(|review| review.resolved.change.key.clone());
    close_change(console);
    if let Some(backlog) = &mut console.backlog
        && let Some(reviewed) = reviewed
        && let Some(next) = backlog.select_after(&reviewed)
    {
        backlog_loading::prefetch(backlog, &mut console.ui, backlog.selected + 1);
        open(console, next);
    }
}
