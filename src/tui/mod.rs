//! The console.
//!
//! [`console::Console`] is the state. It takes [`message::Message`]s and returns [`message::Effect`]s, drawing only
//! reads it, and [`workers`] carry the effects out. This module is the loop between the three.

mod action;
mod backlog;
mod console;
mod desktop;
mod diff;
mod findings;
mod highlight;
mod keymap;
mod markdown;
mod message;
mod overlay;
mod paint;
mod review;
mod runs;
pub mod terminal;
mod theme;
mod typed_ahead;
mod workers;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use self::console::{Console, Ui};
pub use self::keymap::Keymap;
use self::message::{Effect, Message};
use self::terminal::Screen;
use self::workers::Workers;
use crate::app;
use crate::app::App;
use crate::app::backlog::BacklogQuery;
use crate::app::open;
use crate::domain::target::Target;
use crate::error::{Error, Result};

/// How long waiting messages may put a frame off.
const BATCH: Duration = Duration::from_millis(4);

pub enum Start {
    Backlog(BacklogQuery),
    Change(Target),
    /// The change, with its runs starting by themselves and the backlog behind it.
    Demo(Target),
}

pub fn is_available() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub fn check_settings(app: &Arc<App>) -> Result<()> {
    Ui::new(app, 0, 0).map(drop)
}

/// Runs the console until it is closed, and returns what it leaves to be printed.
pub fn run(app: &Arc<App>, start: &Start) -> Result<String> {
    if !is_available() {
        return Err(Error::input("the console needs a terminal")
            .hint("In a script, use `tribunal findings`, `decide` and `post`."));
    }
    let (sender, messages) = mpsc::channel();
    let mut workers = Workers::new(app, sender.clone());
    let (columns, rows) = crossterm::terminal::size()?;
    let mut console = Console::new(Ui::new(app, columns, rows)?);
    // Errors up to here reach the shell as plain errors, with their exit codes.
    match start {
        Start::Backlog(choice) => {
            console.show_backlog(choice.clone(), app::backlog::cached_backlog(app, choice)?)
        }
        Start::Change(target) | Start::Demo(target) => {
            if matches!(start, Start::Demo(_)) {
                let choice = BacklogQuery {
                    local: true,
                    ..BacklogQuery::default()
                };
                console.show_backlog(choice.clone(), app::backlog::cached_backlog(app, &choice)?);
            }
            let opened = crate::progress::while_waiting(
                matches!(target, Target::Pull { .. }),
                &format!("opening {target}"),
                || open::resolve_from_cache_first(app, target),
            )?;
            let first = review::FirstScreen::read(opened, rows)?;
            console.show_review(first, matches!(start, Start::Demo(_)));
        }
    }
    // Colouring starts at once; the rest of the work waits behind the first frame.
    let (colours, later): (Vec<_>, Vec<_>) = console
        .settle()
        .into_iter()
        .partition(|effect| matches!(effect, Effect::Colour(_)));
    colours.into_iter().for_each(|effect| workers.start(effect));

    let mut screen = Screen::take(app.settings.console.mouse)?;
    if console.ui.follows_background() {
        screen.ask_background()?;
    }
    screen.listen(&sender)?;
    screen.terminal.draw(|frame| console.draw(frame))?;
    workers.watch_store();
    let ended = serve(&mut console, &mut screen, &mut workers, &messages, later);
    drop(screen);
    console.stop_work();
    workers.finish();
    ended
}

fn serve(
    console: &mut Console,
    screen: &mut Screen,
    workers: &mut Workers,
    messages: &Receiver<Message>,
    mut effects: Vec<Effect>,
) -> Result<String> {
    let mut printed = String::new();
    loop {
        for effect in std::mem::take(&mut effects) {
            let outcome = match effect {
                Effect::Quit => return Ok(printed),
                Effect::Print(text) => {
                    printed.push_str(&text);
                    Ok(())
                }
                Effect::Copy(text) => desktop::copy(text),
                Effect::Suspend => Ok(screen.lend(|| {
                    signal_hook::low_level::emulate_default_handler(signal_hook::consts::SIGTSTP)
                })??),
                Effect::Edit(document, then) => screen
                    .lend(|| desktop::edit(&document))?
                    .map(|text| then(console, text)),
                work => {
                    workers.start(work);
                    continue;
                }
            };
            workers.outbox().report(outcome);
            // The screen must be drawn again even if nothing else happens.
            workers.outbox().console(|_| {});
        }
        let Ok(first) = messages.recv() else {
            return Ok(printed);
        };
        let started = Instant::now();
        for message in [first].into_iter().chain(std::iter::from_fn(|| {
            (started.elapsed() < BATCH).then(|| messages.try_recv().ok())?
        })) {
            console.update(message);
        }
        effects = console.settle();
        if screen.terminal.draw(|frame| console.draw(frame)).is_err() {
            effects.push(Effect::Quit);
        }
    }
}
