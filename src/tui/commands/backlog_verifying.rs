//! Verifying the backlog in the background.

use super::backlog_loading;
use crate::app::backlog::{self, BacklogEvent};
use crate::app::verify::{Progress, VerifyOptions, Watch};
use crate::domain::backlog::BacklogRow;
use crate::error::{ErrorKind, Result};
use crate::tui::action::Action;
use crate::tui::backlog::BacklogScreen;
use crate::tui::console::{Console, Ui};
use crate::tui::message::Outbox;

/// Verifies the rows that pass the filter now. Nobody is asked anything, so no new dependency is fetched.
pub fn start(screen: &mut BacklogScreen, ui: &mut Ui) {
    if screen.verification.is_running() {
        let key = ui.window.key(Action::Cancel);
        ui.say(format!(
            "the backlog is being verified already; {key} stops that"
        ));
        return;
    }
    let rows: Vec<BacklogRow> = screen.rows().cloned().collect();
    if rows.is_empty() {
        ui.say("no change is listed, so there is nothing to verify");
        return;
    }
    // A regression moves its row up, and the selection must stay on the same change.
    screen.select(screen.selected);
    let cancel = screen
        .verification
        .begin(rows.iter().map(|row| row.key.clone()).collect());
    let pause = screen.verification.pause.clone();
    ui.app_job(move |app, outbox| {
        let listener = |progress| {
            if let Progress::Stage(stage) = progress {
                reply(outbox, |screen, _| screen.verification.set_stage(stage));
            }
        };
        let watch = Watch {
            cancel: &cancel,
            listener: &listener,
        };
        let options = VerifyOptions::default();
        let ending = backlog::verify_backlog(app, &rows, options, watch, &mut |event| {
            if matches!(event, BacklogEvent::Started(_)) {
                pause.wait(&cancel);
            }
            show_event(outbox, event);
            Ok(())
        });
        reply(outbox, |screen, ui| finish(screen, ui, ending));
        Ok(())
    });
}

/// Pauses the verification while the open change has a job of its own.
pub fn give_way_to_open_change(console: &mut Console) {
    let is_busy = console
        .review
        .as_ref()
        .is_some_and(|review| review.runs.is_busy());
    console.with_backlog(|screen, _| screen.verification.pause.set(is_busy));
}

fn show_event(outbox: &Outbox<Console>, event: BacklogEvent<'_>) {
    match event {
        BacklogEvent::Started(row) => {
            let key = row.key.clone();
            reply(outbox, move |screen, _| {
                screen.verification.start_change(&key)
            });
        }
        BacklogEvent::Finished(row, verified) => {
            let key = row.key.clone();
            reply(outbox, |screen, ui| {
                screen.finish_change(key, verified);
                backlog_loading::load_results(screen, ui);
            });
        }
    }
}

fn finish(screen: &mut BacklogScreen, ui: &mut Ui, ending: Result<()>) {
    let summary = screen.verification.finish();
    match ending {
        Ok(()) => ui.say(format!("backlog: {summary}")),
        Err(error) if error.kind == ErrorKind::Cancelled => {
            let key = ui.window.key(Action::VerifyBacklog);
            ui.say(format!(
                "stopped; {key} on the backlog goes on, and reuses the finished runs"
            ));
        }
        Err(error) => ui.fail(&error),
    }
    backlog_loading::load_results(screen, ui);
}

fn reply(
    outbox: &Outbox<Console>,
    apply: impl FnOnce(&mut BacklogScreen, &mut Ui) + Send + 'static,
) {
    outbox.reply(|console| console.with_backlog(apply));
}
