//! The console in a pseudo-terminal, read as a person would read it. It never answers the colour query by itself.

use std::io::{Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{BINARY, World};

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Seen {
    pub parser: vt100::Parser,
    pub raw: Vec<u8>,
    is_closed: bool,
}

pub struct Terminal {
    pub seen: Arc<(Mutex<Seen>, Condvar)>,
    pub child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
}

/// Waits for something that happens off the screen.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "waited for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl World {
    pub fn console(&self, words: &str, columns: u16, rows: u16) -> Terminal {
        self.in_terminal(BINARY, words, columns, rows)
    }

    pub fn in_terminal(&self, program: &str, words: &str, cols: u16, rows: u16) -> Terminal {
        let pair = native_pty_system()
            .openpty(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        let mut command = CommandBuilder::new(program);
        command.env_clear();
        self.env
            .iter()
            .for_each(|(name, value)| command.env(name, value));
        command.args(words.split_whitespace());
        command.cwd(&self.repo);
        let seen = Arc::new((
            Mutex::new(Seen {
                parser: vt100::Parser::new(rows.try_into().unwrap(), cols.try_into().unwrap(), 0),
                raw: Vec::new(),
                is_closed: false,
            }),
            Condvar::new(),
        ));
        let (child, mut reader, shared) = (
            pair.slave.spawn_command(command).unwrap(),
            pair.master.try_clone_reader().unwrap(),
            seen.clone(),
        );
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while !shared.0.lock().is_ok_and(|seen| seen.is_closed) {
                let length = reader.read(&mut chunk).unwrap_or(0);
                let Ok(mut seen) = shared.0.lock() else {
                    return;
                };
                seen.parser.process(&chunk[..length]);
                seen.raw.extend(&chunk[..length]);
                seen.is_closed = length == 0;
                shared.1.notify_all();
            }
        });
        Terminal {
            seen,
            child,
            keys: pair.master.take_writer().unwrap(),
            master: pair.master,
        }
    }
}

impl Seen {
    /// False in the middle of a frame, which ratatui ends by hiding the cursor.
    fn is_whole(&self) -> bool {
        !self.parser.screen().alternate_screen() || self.raw.ends_with(b"\x1b[?25l")
    }

    pub fn text(&self) -> String {
        let screen = self.parser.screen();
        screen
            .rows(0, screen.size().1.get())
            .map(|row| format!("{}\n", row.trim_end()))
            .collect()
    }
}

impl Terminal {
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Returns the screen once `holds` is true of a whole frame.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&Seen) -> bool) -> String {
        let holds = |seen: &Seen| seen.is_whole() && holds(seen);
        let (seen, _) = self
            .seen
            .1
            .wait_timeout_while(self.seen.0.lock().unwrap(), PATIENCE, |seen| {
                !holds(seen) && !seen.is_closed
            })
            .unwrap();
        let (is_met, screen) = (holds(&seen), seen.text());
        drop(seen);
        assert!(is_met, "waited for {what}, and the screen is:\n{screen}");
        screen
    }

    #[track_caller]
    pub fn see(&mut self, part: &str) -> &mut Self {
        self.until(part, |seen| seen.text().contains(part));
        self
    }

    #[track_caller]
    pub fn see_no(&mut self, part: &str) -> &mut Self {
        self.until(&format!("no {part}"), |seen| !seen.text().contains(part));
        self
    }

    pub fn text(&mut self) -> String {
        self.until("a whole frame", |_| true)
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.seen.0.lock().unwrap().raw).into()
    }

    pub fn resize(&mut self, cols: u16, rows: u16) -> &mut Self {
        self.seen
            .0
            .lock()
            .unwrap()
            .parser
            .screen_mut()
            .set_size(rows.try_into().unwrap(), cols.try_into().unwrap());
        self.master
            .resize(PtySize {
                rows,
                cols,
                ..PtySize::default()
            })
            .unwrap();
        self
    }

    pub fn signal(&mut self, signal: rustix::process::Signal) {
        rustix::process::kill_process(
            rustix::process::Pid::from_raw(self.child.process_id().unwrap().cast_signed()).unwrap(),
            signal,
        )
        .unwrap();
    }

    /// Waits for the program to end, checks that it gave the terminal back, and returns its exit code.
    #[track_caller]
    pub fn ended(&mut self) -> u32 {
        self.until("the end", |seen| seen.is_closed);
        let seen = self.seen.0.lock().unwrap();
        let screen = seen.parser.screen();
        assert!(
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste(),
            "the terminal was not restored"
        );
        assert!(
            format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON"),
            "it is still in raw mode"
        );
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
