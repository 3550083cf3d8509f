//! The landing queue, and the questions that fixing and landing ask.

use std::sync::mpsc;

use ratatui::text::Line;

use super::{Item, Pager, Picker};
use crate::app::fix::{FixPermissions, Handback};
use crate::app::land;
use crate::app::land::{Queue, QueueEntry, QueueState};
use crate::app::verify::{Cancel, Progress, Watch};
use crate::domain::run::Run;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui};
use crate::tui::message::Outbox;
use crate::tui::paint::paragraph;
use crate::tui::theme::{StyleRole, Theme};

pub fn show(ui: &mut Ui) {
    ui.app_job(|app, outbox| {
        let queue = land::queue(app)?;
        let runs = queue
            .picks
            .iter()
            .map(|pick| land::runs_of(app, pick))
            .collect::<Result<Vec<_>, _>>()?;
        outbox.console(|console| list(queue, runs, &mut console.ui));
        Ok(())
    });
}

fn list(Queue { picks, quarantined }: Queue, runs: Vec<Vec<Run>>, ui: &mut Ui) {
    let mark = |pick: &QueueEntry| match pick.state {
        QueueState::Queued => ui.theme.span(StyleRole::Note, "◐ queued      "),
        QueueState::Parked => ui.theme.span(StyleRole::Warning, "! parked      "),
        QueueState::Landed => ui.theme.span(StyleRole::Good, "✓ landed      "),
        QueueState::HandedBack => ui.theme.span(StyleRole::Error, "✗ handed back "),
    };
    let items = picks
        .iter()
        .map(|pick| Item::new(mark(pick), format!("{}  {}", pick.target, pick.reason)))
        .collect();
    let waiting: Vec<QueueEntry> = picks
        .iter()
        .filter(|pick| pick.is_active())
        .cloned()
        .collect();
    let describe = move |index: usize, theme: &Theme, room: usize| {
        let (pick, lines) = (&picks[index], |role, text: &str| {
            paragraph(text, theme[role], room)
        });
        let attempts: Vec<String> = pick.attempts.iter().map(ToString::to_string).collect();
        let facts = format!(
            "head {} · the fixer's attempts: {} · {} in quarantine",
            pick.head.short(),
            if attempts.is_empty() {
                "none".into()
            } else {
                attempts.join(", ")
            },
            count(quarantined.len(), "test")
        );
        let runs: String = runs[index]
            .iter()
            .map(|run| {
                format!(
                    "{} {}: {} ({})\n",
                    run.runner,
                    run.outcome,
                    run.summary,
                    run.circumstances()
                )
            })
            .collect();
        [
            lines(StyleRole::Title, &pick.reason),
            lines(StyleRole::Dim, &facts),
            vec![Line::default()],
            lines(StyleRole::Text, &runs),
            lines(StyleRole::Code, &pick.evidence),
        ]
        .concat()
    };
    ui.show(
        Picker::new("Landing queue: Enter runs it", items)
            .previewing(describe)
            .then_console(move |console, _| {
                let (names, agreed) = (
                    waiting.iter().map(|pick| format!("{pick}\n")).collect(),
                    waiting.clone(),
                );
                match waiting.is_empty() {
                    true => console.ui.say("nothing waits to land"),
                    false => console.ui.show(
                        Pager::plain("Test these, and merge those that pass?", names)
                            .asking("run the queue", |console| run(console, agreed)),
                    ),
                }
            }),
    );
}

fn run(console: &mut Console, agreed: Vec<QueueEntry>) {
    console.ui.app_job(move |app, outbox| {
        let listener = |progress| {
            if let Progress::Stage(stage) = progress {
                outbox.console(move |console| console.ui.say(format!("landing: {stage}…")));
            }
        };
        land::run_queue(
            app,
            &agreed,
            FixPermissions::default(),
            &|handback| consent(outbox, handback),
            Watch {
                cancel: &Cancel::new(),
                listener: &listener,
            },
        )?;
        outbox.console(|console| {
            let ui = &mut console.ui;
            if ui.overlays.is_empty() {
                show(ui)
            } else {
                ui.say(format!(
                    "the queue has run; close this, and {} shows the result",
                    ui.keymap.key(Action::Queue)
                ))
            }
        });
        Ok(())
    });
}

/// Shows a fix and waits for the maintainer. Closing the question is a no.
pub fn consent(outbox: &Outbox, handback: &Handback) -> bool {
    let (agreed, answer) = mpsc::channel();
    let (title, patch) = (
        format!("This fix passes the gate. Push it to {}?", handback.branch),
        handback.patch.clone(),
    );
    outbox.console(move |console| {
        console.ui.show_behind(
            Pager::patch(&title, patch).asking_unbidden("push it", move |_| _ = agreed.send(())),
        )
    });
    answer.recv().is_ok()
}
