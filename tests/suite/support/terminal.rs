//! Runs the console in a pseudo-terminal, and reads its screen as a person would.
//!
//! Unlike a real terminal, this one does not answer when it is asked for its background colour.

use std::io::{Read, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use super::{BINARY, World};

const TIMEOUT: Duration = Duration::from_secs(120);
/// ratatui ends each frame by hiding the cursor.
const FRAME_END: &[u8] = b"\x1b[?25l";

/// What the program has written so far.
pub struct TerminalOutput {
    pub parser: vt100::Parser,
    pub raw: Vec<u8>,
    is_closed: bool,
}

struct SharedOutput {
    output: Mutex<TerminalOutput>,
    changed: Condvar,
}

pub struct Terminal {
    shared: Arc<SharedOutput>,
    pub child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
}

/// Waits for something that happens off the screen.
#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < TIMEOUT, "waited for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl World {
    pub fn console(&self, words: &str, columns: u16, rows: u16) -> Terminal {
        self.in_terminal(BINARY, words, columns, rows)
    }

    pub fn in_terminal(&self, program: &str, words: &str, columns: u16, rows: u16) -> Terminal {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let mut command = CommandBuilder::new(program);
        command.env_clear();
        for (name, value) in &self.env {
            command.env(name, value);
        }
        command.args(words.split_whitespace());
        command.cwd(&self.repo);
        let child = pair.slave.spawn_command(command).unwrap();

        let output = TerminalOutput {
            parser: vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0),
            raw: Vec::new(),
            is_closed: false,
        };
        let shared = Arc::new(SharedOutput {
            output: Mutex::new(output),
            changed: Condvar::new(),
        });
        let reader = pair.master.try_clone_reader().unwrap();
        let for_reader = shared.clone();
        std::thread::spawn(move || read_until_closed(reader, &for_reader));
        Terminal {
            shared,
            child,
            keys: pair.master.take_writer().unwrap(),
            master: pair.master,
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize {
        rows,
        cols,
        ..PtySize::default()
    }
}

fn read_until_closed(mut reader: impl Read, shared: &SharedOutput) {
    let mut chunk = vec![0; 64 * 1024];
    loop {
        // Linux reports the end of a pseudo-terminal as an error.
        let length = reader.read(&mut chunk).unwrap_or(0);
        // The lock is poisoned only if the test has failed already.
        let Ok(mut output) = shared.output.lock() else {
            return;
        };
        output.parser.process(&chunk[..length]);
        output.raw.extend(&chunk[..length]);
        output.is_closed = length == 0;
        shared.changed.notify_all();
        if output.is_closed {
            return;
        }
    }
}

impl TerminalOutput {
    fn is_between_frames(&self) -> bool {
        !self.parser.screen().alternate_screen() || self.raw.ends_with(FRAME_END)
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
    pub fn until(&mut self, what: &str, holds: impl Fn(&TerminalOutput) -> bool) -> String {
        let is_done = |output: &TerminalOutput| output.is_between_frames() && holds(output);
        let output = self.shared.output.lock().unwrap();
        let (output, _) = self
            .shared
            .changed
            .wait_timeout_while(output, TIMEOUT, |output| {
                !is_done(output) && !output.is_closed
            })
            .unwrap();
        let is_met = is_done(&output);
        let screen = output.text();
        drop(output);
        assert!(is_met, "waited for {what}, and the screen is:\n{screen}");
        screen
    }

    #[track_caller]
    pub fn see(&mut self, part: &str) -> &mut Self {
        self.until(part, |output| output.text().contains(part));
        self
    }

    #[track_caller]
    pub fn see_no(&mut self, part: &str) -> &mut Self {
        self.until(&format!("no {part}"), |output| {
            !output.text().contains(part)
        });
        self
    }

    pub fn text(&mut self) -> String {
        self.until("a whole frame", |_| true)
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.output.lock().unwrap().raw).into()
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        let mut output = self.shared.output.lock().unwrap();
        output
            .parser
            .screen_mut()
            .set_size(rows.try_into().unwrap(), columns.try_into().unwrap());
        drop(output);
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.process_id().unwrap().cast_signed()).unwrap()
    }

    pub fn signal(&mut self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for the program to end, checks that it gave the terminal back, and returns its exit code.
    #[track_caller]
    pub fn ended(&mut self) -> u32 {
        self.until("the end", |output| output.is_closed);
        let output = self.shared.output.lock().unwrap();
        let screen = output.parser.screen();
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
        // This fails only if the program has ended already.
        self.child.kill().ok();
    }
}
