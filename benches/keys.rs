//! Times the console from a key to its finished frame, with 5,000 findings and a check that streams its log, on a
//! diff at two sizes. `TRIBUNAL_BINARY` names another build to time.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

const FILES: [usize; 2] = [40, 400];
const LINES: usize = 250;
const FINDINGS: usize = 5_000;
const LONG_FINDINGS: usize = 200;
const PRESSES: usize = 60;
const COLUMNS: u16 = 170;
const ROWS: u16 = 50;
/// Between two keys, as when one is held down.
const PAUSE: Duration = Duration::from_millis(30);
const IDLE: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(60);
/// Hiding the cursor is the last thing that a frame does.
const FRAME_END: &[u8] = b"\x1b[?25l";
const SETTINGS: &str = r#"[verify.checks]
stream = "n=0; while :; do n=$((n + 20)); seq -f 'streamed %g' $n $((n + 19)); sleep 0.02; done"
"#;

fn main() {
    for files in FILES {
        let repository = make_repository(files);
        let home = tempfile::tempdir().expect("a temporary folder");
        let mut import = Command::new(binary());
        import
            .env_clear()
            .envs(environment(home.path()))
            .current_dir(&repository);
        succeed(import.args(["import", "topic", "findings.json"]));
        println!("\n{files} files of {LINES} lines, {FINDINGS} findings");
        measure(&mut Console::open(repository.path(), home.path()));
    }
}

fn measure(console: &mut Console) {
    console.see(&format!("{FINDINGS} open"));
    console.press("r");
    console.see("streamed");
    console.keep_reading(Duration::from_secs(1));
    println!("{:18}{:>8}{:>8}{:>8}", "ms", "p50", "p95", "max");
    for (name, key) in [("j", "j"), ("n", "n"), ("page down", "\x04")] {
        report(name, (0..PRESSES).map(|_| console.time(key)).collect());
    }
    let (drawn, saved) = (1..=PRESSES)
        .map(|count| console.time_decision(count))
        .unzip();
    report("decision", drawn);
    report("decision, on disk", saved);
    console.press("c");
    console.see("Comment on");
    report("typing", (0..PRESSES).map(|_| console.time("x")).collect());
    console.press("\x1b");
    console.see("X cancel");
    console.press("X");
    console.see(" r run ");
    console.keep_reading(Duration::from_secs(1));
    let before = console.processor_time();
    console.keep_reading(IDLE);
    println!(
        "idle: {} ms of processor time in {IDLE:?}",
        console.processor_time() - before
    );
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let [median, p95, max] =
        [50, 95, 100].map(|rank| times[(times.len() - 1) * rank / 100].as_secs_f64() * 1e3);
    println!("{name:18}{median:8.1}{p95:8.1}{max:8.1}");
}

fn binary() -> OsString {
    std::env::var_os("TRIBUNAL_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_tribunal").into())
}

fn environment(home: &Path) -> [(&str, OsString); 5] {
    [
        ("PATH", std::env::var_os("PATH").unwrap_or_default()),
        ("HOME", home.into()),
        ("TERM", "xterm-256color".into()),
        ("COLORTERM", "truecolor".into()),
        ("TRIBUNAL_THEME", "dark".into()),
    ]
}

fn succeed(command: &mut Command) {
    let status = command.stdout(Stdio::null()).status().expect("the program");
    assert!(status.success(), "{command:?} failed");
}

fn git(folder: &Path, words: &str) {
    let mut git = Command::new("git");
    git.current_dir(folder);
    git.args(["-c", "user.name=bench"]);
    git.args(["-c", "user.email=bench@example.invalid"]);
    succeed(git.args(words.split(' ')));
}

fn write(folder: &Path, name: &str, content: &str) {
    std::fs::write(folder.join(name), content).expect("a file");
}

/// A repository whose branch `topic` changes every fifth line of `files` files, with its findings in `findings.json`.
fn make_repository(files: usize) -> tempfile::TempDir {
    let repository = tempfile::tempdir().expect("a temporary folder");
    let folder = repository.path();
    git(folder, "init -q");
    write(folder, ".tribunal.toml", SETTINGS);
    for (branch, function) in [("main", "compute"), ("topic", "recall")] {
        git(folder, &format!("checkout -q -b {branch}"));
        for file in 0..files {
            write(folder, &format!("m{file:03}.py"), &source(file, function));
        }
        git(folder, "add -A");
        git(folder, "commit -q -m step");
    }
    let findings: Value = (0..FINDINGS).map(|number| finding(number, files)).collect();
    write(folder, "findings.json", &findings.to_string());
    repository
}

/// A file in which every fifth line calls `function`.
fn source(file: usize, function: &str) -> String {
    let mut text = String::new();
    for line in 0..LINES {
        let called = if line % 5 == 0 { function } else { "read" };
        text += &format!("value_{line} = {called}({file}, \"key {line}\")\n");
    }
    text
}

/// The long ones are errors, so that they come first and are the ones on screen.
fn finding(number: usize, files: usize) -> Value {
    let is_long = number < LONG_FINDINGS;
    let paragraph = format!(
        "Each call of `recall_{number}` reads the **whole** table again, and keeps none of it.\n\n"
    );
    json!({
        "title": format!("Problem {number}"),
        "path": format!("m{:03}.py", number % files),
        "line": number / files * 2 % LINES + 1,
        "severity": if is_long { "error" } else { "warning" },
        "body": if is_long { paragraph.repeat(5_000 / paragraph.len()) } else { String::new() },
    })
}

struct Console {
    child: Box<dyn Child + Send + Sync>,
    _terminal: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    /// Each chunk has the time when it was read, so that parsing it is not timed.
    output: Receiver<(Instant, Vec<u8>)>,
    unparsed: Vec<u8>,
    last_read: Instant,
    parser: vt100::Parser,
}

impl Console {
    fn open(repository: &Path, home: &Path) -> Self {
        let size = PtySize {
            rows: ROWS,
            cols: COLUMNS,
            ..PtySize::default()
        };
        let pair = native_pty_system()
            .openpty(size)
            .expect("a pseudo-terminal");
        let mut command = CommandBuilder::new(binary());
        command.env_clear();
        for (name, value) in environment(home) {
            command.env(name, value);
        }
        command.arg("topic");
        command.cwd(repository);
        let mut reader = pair.master.try_clone_reader().expect("its output");
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut chunk) {
                if sender
                    .send((Instant::now(), chunk[..length].to_vec()))
                    .is_err()
                {
                    return;
                }
            }
        });
        Self {
            child: pair.slave.spawn_command(command).expect("the console"),
            keys: pair.master.take_writer().expect("its input"),
            _terminal: pair.master,
            output,
            unparsed: Vec::new(),
            last_read: Instant::now(),
            parser: vt100::Parser::new(
                ROWS.try_into().expect("rows"),
                COLUMNS.try_into().expect("columns"),
                0,
            ),
        }
    }

    /// Puts the next frame on the screen, and returns when its last byte came.
    fn frame(&mut self, deadline: Instant) -> Option<Instant> {
        loop {
            if let Some(offset) = memchr::memmem::find(&self.unparsed, FRAME_END) {
                let frame = self.unparsed.drain(..offset + FRAME_END.len());
                self.parser.process(frame.as_slice());
                return Some(self.last_read);
            }
            let time_left = deadline.checked_duration_since(Instant::now())?;
            let (read_at, chunk) = self.output.recv_timeout(time_left).ok()?;
            self.last_read = read_at;
            self.unparsed.extend(chunk);
        }
    }

    fn until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) -> Instant {
        let deadline = Instant::now() + TIMEOUT;
        while !holds(self) {
            let is_drawn = self.frame(deadline).is_some();
            assert!(
                is_drawn,
                "waited for {what}, and the screen is:\n{}",
                self.parser.screen().contents()
            );
        }
        self.last_read
    }

    fn see(&mut self, part: &str) -> Instant {
        self.until(part, |console| {
            console.parser.screen().contents().contains(part)
        })
    }

    fn keep_reading(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        while self.frame(deadline).is_some() {}
    }

    fn press(&mut self, key: &str) -> Instant {
        let pressed = Instant::now();
        self.keys.write_all(key.as_bytes()).expect("a key");
        pressed
    }

    /// The text and background of the left two thirds of the screen, which only a key changes. The log and the
    /// colours of code arrive by themselves, and must not count as the response to a key.
    fn watched_cells(&self) -> Vec<(String, vt100::Color)> {
        let mut cells = Vec::new();
        for row in 1..ROWS - 2 {
            for column in 0..COLUMNS * 2 / 3 {
                let cell = self.parser.screen().cell(row, column).expect("a cell");
                cells.push((cell.contents().into(), cell.bgcolor()));
            }
        }
        cells
    }

    /// Returns when the key was pressed, and when its frame was drawn.
    fn press_and_wait(&mut self, key: &str) -> (Instant, Instant) {
        self.keep_reading(PAUSE);
        let before = self.watched_cells();
        let pressed = self.press(key);
        let drawn = self.until("a response", |console| console.watched_cells() != before);
        (pressed, drawn)
    }

    fn time(&mut self, key: &str) -> Duration {
        let (pressed, drawn) = self.press_and_wait(key);
        drawn - pressed
    }

    /// Until the next finding shows, and until the decision shows as saved.
    fn time_decision(&mut self, count: usize) -> (Duration, Duration) {
        let (pressed, drawn) = self.press_and_wait("a");
        let saved = self.see(&format!(" {count} confirmed"));
        (drawn - pressed, saved - pressed)
    }

    /// In milliseconds.
    fn processor_time(&self) -> u64 {
        let mut system = System::new().expect("the system");
        let id = Pid::from_u32(self.child.process_id().expect("its id"));
        let kind = ProcessRefreshKind::nothing().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, kind);
        system
            .process(id)
            .expect("the console")
            .accumulated_cpu_time()
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // Quitting, unlike a kill, also ends the check.
        let quit = self.keys.write_all(b"\x03");
        if let Err(error) = quit.and_then(|()| self.child.wait()) {
            eprintln!("the console did not quit: {error}");
        }
    }
}
