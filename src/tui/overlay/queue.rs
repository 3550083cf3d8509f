//! The landing queue, and the questions that fixing and landing ask.

use std::sync::mpsc;

use ratatui::text::Line;

use super::{Item, Picker, Reader};
use crate::app::fix::{Handback, Leave};
use crate::app::land::{Pick, Queue, State};
use crate::app::verify::{Cancel, Progress, Watch};
use crate::domain::run::Run;
use crate::domain::text::count;
use crate::tui::action::Action;
use crate::tui::console::{Console, Ui};
use crate::tui::message::Outbox;
use crate::tui::paint::paragraph;
use crate::tui::theme::{Role, Theme};

pub fn show(ui: &mut Ui) {
    ui.errand(|app, outbox| {
        let queue = app.queue()?;
        let runs = queue.picks.iter().map(|pick| app.runs_of(pick)).collect::<Result<Vec<_>, _>>()?;
        outbox.console(|console| list(queue, runs, &mut console.ui));
        Ok(())
    });
}

fn list(Queue { picks, quarantined }: Queue, runs: Vec<Vec<Run>>, ui: &mut Ui) {
    let mark = |pick: &Pick| match pick.state {
        State::Queued => ui.theme.span(Role::Note, "◐ queued      "),
        State::Parked => ui.theme.span(Role::Warning, "! parked      "),
        State::Landed => ui.theme.span(Role::Good, "✓ landed      "),
        State::HandedBack => ui.theme.span(Role::Error, "✗ handed back "),
    };
    let items = picks.iter().map(|pick| Item::new(mark(pick), format!("{}  {}", pick.target, pick.reason))).collect();
    let waiting: Vec<Pick> = picks.iter().filter(|pick| pick.is_active()).cloned().collect();
    let describe = move |index: usize, theme: &Theme, room: usize| {
        let (pick, lines) = (&picks[index], |role, text: &str| paragraph(text, theme[role], room));
        let attempts: Vec<String> = pick.attempts.iter().map(ToString::to_string).collect();
        let facts = format!(
            "head {} · the fixer's attempts: {} · {} in quarantine",
            pick.head.short(),
            if attempts.is_empty() { "none".into() } else { attempts.join(", ") },
            count(quarantined.len(), "test")
        );
        let runs: String = runs[index]
            .iter()
            .map(|run| format!("{} {}: {} ({})\n", run.runner, run.outcome, run.summary, run.circumstances()))
            .collect();
        [
            lines(Role::Title, &pick.reason),
            lines(Role::Dim, &facts),
            vec![Line::default()],
            lines(Role::Text, &runs),
            lines(Role::Code, &pick.evidence),
        ]
        .concat()
    };
    ui.show(Picker::new("Landing queue: Enter runs it", items).previewing(describe).then_console(move |console, _| {
        let (names, agreed) = (waiting.iter().map(|pick| format!("{pick}\n")).collect(), waiting.clone());
        match waiting.is_empty() {
            true => console.ui.say("nothing waits to land"),
            false => console.ui.show(
                Reader::plain("Test these, and merge those that pass?", names)
                    .asking("run the queue", |console| run(console, agreed)),
            ),
        }
    }));
}

fn run(console: &mut Console, agreed: Vec<Pick>) {
    console.ui.errand(move |app, outbox| {
        let listener = |progress| {
            if let Progress::Stage(stage) = progress {
                outbox.console(move |console| console.ui.say(format!("landing: {stage}…")));
            }
        };
        app.land(
            &agreed,
            Leave::default(),
            &|handback| consent(outbox, handback),
            Watch { cancel: &Cancel::new(), listener: &listener },
        )?;
        outbox.console(|console| {
            let ui = &mut console.ui;
            if ui.overlays.is_empty() {
                show(ui)
            } else {
                ui.say(format!("the queue has run; close this, and {} shows the result", ui.keymap.key(Action::Queue)))
            }
        });
        Ok(())
    });
}

/// Shows a fix and waits for the maintainer. Closing the question is a no.
pub fn consent(outbox: &Outbox, handback: &Handback) -> bool {
    let (agreed, answer) = mpsc::channel();
    let (title, patch) = (format!("This fix passes the gate. Push it to {}?", handback.branch), handback.patch.clone());
    outbox.console(move |console| {
        console.ui.show_behind(Reader::patch(&title, patch).asking_unbidden("push it", move |_| _ = agreed.send(())))
    });
    answer.recv().is_ok()
}
