//! Showing the landing queue, adding to it, and running it.

use ratatui::text::{Line, Span};

use super::fixing::confirm_push;
use crate::app::fix::FixPermissions;
use crate::app::land::{self, QueueEntry, QueueState};
use crate::app::verify::{Cancel, Progress, Watch};
use crate::domain::run::Run;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::overlay::{Pager, Picker, PickerItem};
use crate::tui::text::paragraph;
use crate::tui::theme::{StyleRole, Theme};

struct EntryWithRuns {
    entry: QueueEntry,
    runs: Vec<Run>,
}

pub fn add_to_queue(ui: &mut Ui) {
    ui.store_job(|open, outbox| {
        land::add_to_queue(open, false)?;
        outbox.reply_to_review(|_, ui| {
            ui.say(format!(
                "picked; {} shows the queue",
                ui.window.key(Action::Queue)
            ))
        });
        Ok(())
    });
}

pub fn show_queue(ui: &mut Ui) {
    ui.app_job(|app, outbox| {
        let queue = land::queue(app)?;
        let quarantined = queue.quarantined.len();
        let mut rows = Vec::new();
        for entry in queue.entries {
            let runs = land::runs_of(app, &entry)?;
            rows.push(EntryWithRuns { entry, runs });
        }
        outbox.reply(move |console| show_list(&mut console.ui, rows, quarantined));
        Ok(())
    });
}

fn show_list(ui: &mut Ui, rows: Vec<EntryWithRuns>, quarantined: usize) {
    let mut items = Vec::new();
    let mut waiting = Vec::new();
    for EntryWithRuns { entry, .. } in &rows {
        let text = format!("{}  {}", entry.target, entry.reason);
        items.push(PickerItem::new(state_label(entry, &ui.window.theme), text));
        if entry.is_active() {
            waiting.push(entry.clone());
        }
    }
    let picker = Picker::new("Landing queue: Enter runs it", items)
        .with_preview(move |index, theme, room| describe(&rows[index], quarantined, theme, room))
        .on_choice(move |console, _| ask_to_run(&mut console.ui, waiting.clone()));
    ui.show(picker);
}

fn state_label(entry: &QueueEntry, theme: &Theme) -> Span<'static> {
    match entry.state {
        QueueState::Queued => theme.span(StyleRole::Note, "◐ queued      "),
        QueueState::Parked => theme.span(StyleRole::Warning, "! parked      "),
        QueueState::Landed => theme.span(StyleRole::Good, "✓ landed      "),
        QueueState::HandedBack => theme.span(StyleRole::Error, "✗ handed back "),
    }
}

fn describe(
    row: &EntryWithRuns,
    quarantined: usize,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    let entry = &row.entry;
    let attempts: Vec<String> = entry.attempts.iter().map(ToString::to_string).collect();
    let attempts = if attempts.is_empty() {
        "none".into()
    } else {
        attempts.join(", ")
    };
    let facts = format!(
        "head {} · the fixer's attempts: {attempts} · {} in quarantine",
        entry.head.short(),
        count(quarantined, "test")
    );
    let mut lines = paragraph(&entry.reason, theme[StyleRole::Title], room);
    lines.extend(paragraph(&facts, theme[StyleRole::Dim], room));
    lines.push(Line::default());
    for run in &row.runs {
        let text = format!(
            "{} {}: {} ({})",
            run.runner,
            run.outcome,
            run.summary,
            run.circumstances()
        );
        lines.extend(paragraph(&text, theme[StyleRole::Text], room));
    }
    lines.extend(paragraph(&entry.evidence, theme[StyleRole::Code], room));
    lines
}

fn ask_to_run(ui: &mut Ui, waiting: Vec<QueueEntry>) {
    if waiting.is_empty() {
        ui.say("nothing waits to land");
        return;
    }
    let names = waiting.iter().map(|entry| format!("{entry}\n")).collect();
    let pager = Pager::plain("Test these, and merge those that pass?", names);
    ui.show(pager.on_yes("run the queue", |console| {
        run_queue(&mut console.ui, waiting)
    }));
}

fn run_queue(ui: &mut Ui, agreed: Vec<QueueEntry>) {
    ui.app_job(move |app, outbox| {
        let listener = |progress| {
            if let Progress::Stage(stage) = progress {
                outbox.reply(move |console| console.ui.say(format!("landing: {stage}…")));
            }
        };
        let watch = Watch {
            cancel: &Cancel::new(),
            listener: &listener,
        };
        land::run_queue(
            app,
            &agreed,
            FixPermissions::default(),
            &|handback| confirm_push(outbox, handback),
            watch,
        )?;
        outbox.reply(|console| show_result(&mut console.ui));
        Ok(())
    });
}

fn show_result(ui: &mut Ui) {
    if ui.overlays.is_empty() {
        show_queue(ui);
    } else {
        let key = ui.window.key(Action::Queue);
        ui.say(format!(
            "the queue has run; close this, and {key} shows the result"
        ));
    }
}
