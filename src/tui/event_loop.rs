//! Starts the console, and then loops: carry out effects, wait for messages, apply them, draw.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::commands::{backlog_loading, opening};
use super::console::{Console, Ui};
use super::message::{Effect, Message, Outbox, Work};
use super::review::FirstScreen;
use super::terminal::Screen;
use super::workers::Workers;
use super::{desktop, input};
use crate::app::backlog::{BacklogQuery, cached_backlog_with_results};
use crate::app::{App, open};
use crate::domain::target::Target;
use crate::error::{Error, Result};
use crate::progress;

/// How long a stream of messages may delay the next frame.
const MAX_FRAME_DELAY: Duration = Duration::from_millis(4);

/// What the console shows first.
pub enum Start {
    Backlog(BacklogQuery),
    Change(Target),
    /// The change, with its runs starting by themselves and the backlog behind it.
    Demo(Target),
}

pub fn is_available() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

/// Fails if the user's theme or keys cannot be used.
pub fn check_settings(app: &Arc<App>) -> Result<()> {
    Ui::new(app, 0, 0)?;
    Ok(())
}

/// Runs the console until it is closed, and returns the text to print afterwards.
pub fn run(app: &Arc<App>, start: &Start) -> Result<String> {
    if !is_available() {
        return Err(Error::input("the console needs a terminal")
            .hint("In a script, use `tribunal findings`, `decide` and `post`."));
    }
    let (sender, messages) = mpsc::channel();
    let outbox = Outbox::new(sender);
    let mut workers = Workers::new(app, outbox.clone());
    // The terminal is not taken yet, so an error here reaches the shell with its exit code.
    let mut console = first_state(app, start)?;

    // Colouring starts at once. All other work waits until the first frame is drawn.
    for effect in input::take_effects(&mut console) {
        match effect {
            Effect::Start(work @ Work::Colour(_)) => workers.start(work),
            other => console.ui.effect(other),
        }
    }
    let mut screen = Screen::take(app.settings.console.mouse)?;
    if console.ui.follows_background() {
        screen.ask_background()?;
    }
    screen.listen(&outbox)?;
    screen.terminal.draw(|frame| console.draw(frame))?;
    workers.watch_store();

    let printed = run_loop(&mut console, &mut screen, &mut workers, &messages, &outbox);
    drop(screen);
    console.cancel_runs();
    console.with_backlog(|backlog, _| backlog.verification.cancel());
    workers.finish();
    printed
}

fn first_state(app: &Arc<App>, start: &Start) -> Result<Console> {
    let (columns, rows) = crossterm::terminal::size()?;
    let mut console = Console::new(Ui::new(app, columns, rows)?);
    match start {
        Start::Backlog(query) => show_backlog(&mut console, app, query)?,
        Start::Change(target) => {
            opening::show_change(&mut console, read_first_screen(app, target, rows)?)
        }
        Start::Demo(target) => {
            let query = BacklogQuery {
                local: true,
                ..BacklogQuery::default()
            };
            show_backlog(&mut console, app, &query)?;
            opening::show_demo(&mut console, read_first_screen(app, target, rows)?);
        }
    }
    Ok(console)
}

fn show_backlog(console: &mut Console, app: &Arc<App>, query: &BacklogQuery) -> Result<()> {
    let (cached, results) = cached_backlog_with_results(app, query)?;
    backlog_loading::show(console, query.clone(), cached, results);
    Ok(())
}

fn read_first_screen(app: &Arc<App>, target: &Target, rows: u16) -> Result<FirstScreen> {
    let needs_network = matches!(target, Target::Pull { .. });
    let resolved = progress::while_waiting(needs_network, &format!("opening {target}"), || {
        open::resolve_from_cache_first(app, target)
    })?;
    FirstScreen::read(resolved, rows)
}

fn run_loop(
    console: &mut Console,
    screen: &mut Screen,
    workers: &mut Workers,
    messages: &Receiver<Message<Console>>,
    outbox: &Outbox<Console>,
) -> Result<String> {
    let mut printed = String::new();
    let mut effects = std::mem::take(&mut console.ui.effects);
    loop {
        for effect in effects {
            match effect {
                Effect::Start(work) => workers.start(work),
                Effect::Quit => return Ok(printed),
                Effect::Print(text) => printed.push_str(&text),
                Effect::Copy(text) => outbox.report(desktop::copy(text)),
                Effect::Suspend => {
                    screen.suspend()?;
                    request_frame(outbox);
                }
                Effect::Edit(file, after_editing) => {
                    match screen.hand_over(|| desktop::edit(&file))? {
                        Ok(text) => after_editing(console, text),
                        Err(error) => outbox.send(Message::Failed(error)),
                    }
                    request_frame(outbox);
                }
            }
        }
        let Ok(first) = messages.recv() else {
            return Ok(printed);
        };
        let started = Instant::now();
        input::handle_message(console, first);
        while started.elapsed() < MAX_FRAME_DELAY
            && let Ok(message) = messages.try_recv()
        {
            input::handle_message(console, message);
        }
        effects = input::take_effects(console);
        if let Err(error) = screen.terminal.draw(|frame| console.draw(frame)) {
            tracing::debug!(%error, "closing, because the terminal cannot be drawn on");
            effects.push(Effect::Quit);
        }
    }
}

/// Every message is followed by a frame, so an empty reply is enough.
fn request_frame(outbox: &Outbox<Console>) {
    outbox.reply(|_| {});
}
