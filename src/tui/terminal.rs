//! Taking the terminal and always giving it back, and the threads that listen to it.

use std::io::{BufWriter, Stdout, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::Duration;

use crossterm::event::{
    self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind,
};
use crossterm::{cursor, execute, terminal};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};

use super::message::Message;
use crate::error::{Error, Result};

/// Clicks and the wheel, without the reports of every movement that crossterm's own command asks for.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    pub terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
    /// Held while another program has the terminal, so that its keys are not read here.
    keyboard: Arc<Mutex<()>>,
}

fn take(has_mouse: bool) -> std::io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    let mouse = crossterm::style::Print(if has_mouse { MOUSE_ON } else { "" });
    execute!(
        stdout(),
        terminal::EnterAlternateScreen,
        event::EnableBracketedPaste,
        event::EnableFocusChange,
        mouse
    )
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::SeqCst) {
        // A terminal that has gone away needs no restoring.
        let mouse = crossterm::style::Print(MOUSE_OFF);
        let _ = execute!(
            stdout(),
            mouse,
            event::DisableFocusChange,
            event::DisableBracketedPaste,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}

impl Screen {
    pub fn take(has_mouse: bool) -> Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            // A panic on any thread ends the console: one with a dead worker would only seem to work.
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);

                std::process::exit(3);
            }));
        });
        take(has_mouse)
            .map_err(|error| Error::unfinished(format!("the terminal cannot be used: {error}")))?;
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
            1 << 18,
            stdout(),
        )))
        .inspect_err(|_| give_back())?;
        Ok(Self {
            terminal,
            has_mouse,
            keyboard: Arc::default(),
        })
    }

    /// The answer arrives among the keys, so a terminal that never gives one delays nothing.
    pub fn ask_background(&self) -> std::io::Result<()> {
        stdout()
            .write_all(ASK_BACKGROUND.as_bytes())
            .and_then(|()| stdout().flush())
    }

    /// Gives the terminal to `work`, and takes it again.
    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        let _keyboard = self.keyboard.lock().unwrap_or_else(PoisonError::into_inner);
        give_back();
        let result = work();
        take(self.has_mouse)?;
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())?;
        Ok(result)
    }

    pub fn listen(&self, sender: &Sender<Message>) -> Result<()> {
        let mut signals = signal_hook::iterator::Signals::new([
            SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGWINCH,
        ])?;
        let to_console = sender.clone();
        std::thread::spawn(move || {
            let messages = signals.forever().filter_map(|signal| match signal {
                SIGWINCH => terminal::size()
                    .ok()
                    .map(|(columns, rows)| Message::Input(Event::Resize(columns, rows))),
                // While an editor has the terminal, its Ctrl-c is its own, and its Ctrl-z must stop this too.
                SIGINT | SIGQUIT if !IS_TAKEN.load(Ordering::SeqCst) => None,
                SIGTSTP if !IS_TAKEN.load(Ordering::SeqCst) => {
                    signal_hook::low_level::emulate_default_handler(SIGTSTP)
                        .ok()
                        .and(None)
                }
                SIGTSTP => Some(Message::Suspend),
                _ => Some(Message::Quit),
            });
            messages
                .map(|message| to_console.send(message))
                .find(Result::is_err)
        });
        let (keyboard, to_console) = (self.keyboard.clone(), sender.clone());
        std::thread::spawn(move || {
            while read_input(&keyboard, &to_console).is_ok() {}
            to_console.send(Message::Quit)
        });
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Sleeps until there is input, then passes on all that there is.
fn read_input(keyboard: &Mutex<()>, sender: &Sender<Message>) -> std::io::Result<()> {
    use rustix::event::{PollFd, PollFlags, poll};
    let stdin = std::io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    match poll(&mut watched, None) {
        Err(rustix::io::Errno::INTR) => return Ok(()),
        result => result?,
    };
    if watched[0]
        .revents()
        .intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL)
    {
        return Err(std::io::ErrorKind::BrokenPipe.into());
    }
    let _keyboard = keyboard.lock().unwrap_or_else(PoisonError::into_inner);
    while event::poll(Duration::from_millis(1))? {
        let messages = match event::read()? {
            Event::Key(KeyEvent {
                code: KeyCode::Char(']'),
                modifiers: KeyModifiers::ALT,
                ..
            }) => background_reply()?.into_iter().collect(),
            Event::Key(key) if key.kind == KeyEventKind::Release => Vec::new(),
            Event::Mouse(mouse)
                if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Up(_)) =>
            {
                Vec::new()
            }
            event => vec![Message::Input(event)],
        };
        messages
            .into_iter()
            .try_for_each(|message| sender.send(message))
            .map_err(|_| std::io::ErrorKind::BrokenPipe)?;
    }
    Ok(())
}

/// The rest of the terminal's answer, which crossterm reads as keys, up to its terminator.
fn background_reply() -> std::io::Result<Option<Message>> {
    let mut reply = String::new();
    while event::poll(Duration::from_millis(500))? {
        match event::read()? {
            Event::Key(KeyEvent {
                code: KeyCode::Char(c),
                modifiers,
                ..
            }) if (modifiers - KeyModifiers::SHIFT).is_empty() && reply.len() < 64 => reply.push(c),
            _ => break,
        }
    }
    let colour = reply
        .strip_prefix("11;")
        .and_then(|colour| xterm_color::Color::parse(colour.as_bytes()).ok());
    Ok(colour.map(|colour| Message::Background {
        is_light: colour.perceived_lightness() > 0.5,
    }))
}
