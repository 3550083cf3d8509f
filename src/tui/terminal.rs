//! Taking the terminal and always giving it back, and the threads that listen for keys and signals.

use std::io::{self, BufWriter, Stdout, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::Duration;

use crossterm::event::{
    self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind,
};
use crossterm::style::Print;
use crossterm::{cursor, execute, terminal};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::message::{Message, Outbox};
use crate::error::{Error, Result};

/// Asks for clicks and the wheel. crossterm's own command would also ask for a report of every movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";
const ASK_BACKGROUND: &str = "\x1b]11;?\x1b\\";
const MAX_REPLY_BYTES: usize = 64;
const REPLY_TIMEOUT: Duration = Duration::from_millis(500);
/// Large enough for a whole frame, so that each frame is one write.
const OUTPUT_BUFFER_BYTES: usize = 256 * 1024;
const PANIC_EXIT_CODE: i32 = 3;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// The terminal in full-screen mode. Dropping this restores the terminal.
pub struct Screen {
    pub terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_mouse: bool,
    /// Locked while another program has the terminal, so that its keys are not read here.
    keyboard: Arc<Mutex<()>>,
}

impl Screen {
    pub fn take(has_mouse: bool) -> Result<Self> {
        exit_on_any_panic();
        enter_full_screen(has_mouse).map_err(|error| {
            Error::unfinished(format!("the terminal cannot be used: {error}")).caused_by(error)
        })?;
        let output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, stdout());
        let terminal = Terminal::new(CrosstermBackend::new(output)).inspect_err(|_| restore())?;
        Ok(Self {
            terminal,
            has_mouse,
            keyboard: Arc::default(),
        })
    }

    /// Asks for the background colour. The answer arrives among the keys, so a silent terminal delays nothing.
    pub fn ask_background(&self) -> io::Result<()> {
        stdout().write_all(ASK_BACKGROUND.as_bytes())?;
        stdout().flush()
    }

    /// Gives the terminal to `work`, and takes it again afterwards.
    pub fn hand_over<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        let _keyboard = self.keyboard.lock().unwrap_or_else(PoisonError::into_inner);
        restore();
        let result = work();
        enter_full_screen(self.has_mouse)?;
        // Resizing also makes the next frame draw every cell.
        let size = self.terminal.size()?;
        self.terminal.resize(size.into())?;
        Ok(result)
    }

    /// Stops the process, as Ctrl-z does in a shell, and returns once it is continued.
    pub fn suspend(&mut self) -> Result<()> {
        self.hand_over(|| emulate_default_handler(SIGTSTP))??;
        Ok(())
    }

    /// Starts the threads that turn signals and input into messages.
    pub(super) fn listen<S: 'static>(&self, outbox: &Outbox<S>) -> Result<()> {
        let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGWINCH])?;
        let signal_outbox = outbox.clone();
        std::thread::spawn(move || {
            for signal in signals.forever() {
                if let Err(error) = handle_signal(signal, &signal_outbox) {
                    tracing::debug!(signal, %error, "a signal was ignored");
                }
            }
        });
        let keyboard = self.keyboard.clone();
        let input_outbox = outbox.clone();
        std::thread::spawn(move || {
            if let Err(error) = forward_input(&keyboard, &input_outbox) {
                tracing::debug!(%error, "closing, because the terminal cannot be read");
            }
            input_outbox.send(Message::Quit);
        });
        Ok(())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn enter_full_screen(has_mouse: bool) -> io::Result<()> {
    terminal::enable_raw_mode()?;
    IS_TAKEN.store(true, Ordering::SeqCst);
    let mouse = Print(if has_mouse { MOUSE_ON } else { "" });
    execute!(
        stdout(),
        terminal::EnterAlternateScreen,
        event::EnableBracketedPaste,
        event::EnableFocusChange,
        mouse
    )
}

fn restore() {
    if !IS_TAKEN.swap(false, Ordering::SeqCst) {
        return;
    }
    let left_screen = execute!(
        stdout(),
        Print(MOUSE_OFF),
        event::DisableFocusChange,
        event::DisableBracketedPaste,
        terminal::LeaveAlternateScreen,
        cursor::Show
    );
    let left_raw_mode = terminal::disable_raw_mode();
    // These fail when the terminal has gone away, and then it needs no restoring.
    if let Err(error) = left_screen.and(left_raw_mode) {
        tracing::debug!(%error, "the terminal was not restored");
    }
}

/// A panic on any thread ends the process, because a console with a dead worker would only seem to work.
fn exit_on_any_panic() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(PANIC_EXIT_CODE);
        }));
    });
}

fn handle_signal<S>(signal: i32, outbox: &Outbox<S>) -> io::Result<()> {
    let is_handed_over = !IS_TAKEN.load(Ordering::SeqCst);
    match signal {
        SIGWINCH => {
            let (columns, rows) = terminal::size()?;
            outbox.send(Message::Input(Event::Resize(columns, rows)));
        }
        // While an editor has the terminal, Ctrl-c is meant for the editor, and Ctrl-z must stop both programs.
        SIGINT | SIGQUIT if is_handed_over => {}
        SIGTSTP if is_handed_over => emulate_default_handler(SIGTSTP)?,
        SIGTSTP => outbox.send(Message::Suspend),
        _ => outbox.send(Message::Quit),
    }
    Ok(())
}

/// Passes input on until the terminal closes.
fn forward_input<S>(keyboard: &Mutex<()>, outbox: &Outbox<S>) -> io::Result<()> {
    while wait_for_input()? {
        let _keyboard = keyboard.lock().unwrap_or_else(PoisonError::into_inner);
        while event::poll(Duration::from_millis(1))? {
            match event::read()? {
                // The terminal's answer starts with Esc and `]`, which crossterm reads as this key.
                Event::Key(KeyEvent {
                    code: KeyCode::Char(']'),
                    modifiers: KeyModifiers::ALT,
                    ..
                }) => {
                    if let Some(is_light) = is_light_background(&read_rest_of_reply()?) {
                        outbox.send(Message::Background { is_light });
                    }
                }
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Mouse(mouse)
                    if matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Up(_)) => {}
                event => outbox.send(Message::Input(event)),
            }
        }
    }
    Ok(())
}

/// Sleeps until there is input, without reading it. Returns false if the terminal has closed.
fn wait_for_input() -> io::Result<bool> {
    let stdin = io::stdin();
    let mut watched = [PollFd::new(&stdin, PollFlags::IN)];
    while let Err(error) = rustix::event::poll(&mut watched, None) {
        if error != Errno::INTR {
            return Err(error.into());
        }
    }
    let closed = PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL;
    Ok(!watched[0].revents().intersects(closed))
}

/// Reads the terminal's answer, which crossterm reports as keys, up to its terminator.
fn read_rest_of_reply() -> io::Result<String> {
    let mut reply = String::new();
    while event::poll(REPLY_TIMEOUT)? {
        let Event::Key(KeyEvent {
            code: KeyCode::Char(c),
            modifiers,
            ..
        }) = event::read()?
        else {
            break;
        };
        let is_terminator = !(modifiers - KeyModifiers::SHIFT).is_empty();
        if is_terminator || reply.len() >= MAX_REPLY_BYTES {
            break;
        }
        reply.push(c);
    }
    Ok(reply)
}

/// `None` if `reply` is not a report of the background colour.
fn is_light_background(reply: &str) -> Option<bool> {
    let colour = xterm_color::Color::parse(reply.strip_prefix("11;")?.as_bytes()).ok()?;
    Some(colour.perceived_lightness() > 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_about_the_background() {
        let cases = [
            ("11;rgb:ffff/ffff/ffff", Some(true)),
            ("11;rgb:1e1e/1e1e/2e2e", Some(false)),
            ("10;rgb:ffff/ffff/ffff", None),
            ("11;?", None),
        ];
        for (reply, expected) in cases {
            assert_eq!(is_light_background(reply), expected, "{reply}");
        }
    }
}
