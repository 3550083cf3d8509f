// Records the calls of a plain function, and replays a batch of them.
// It must build in any edition, and in a crate without `std`.

extern crate std;

use self::std::fmt::{Debug, Display};
use self::std::io::Write;
use self::std::string::{String, ToString};
use self::std::sync::atomic::{AtomicUsize, Ordering};
use self::std::time::{Duration, Instant};
use self::std::vec::Vec;

const FOLDER: &str = "PROBES_FOLDER";
const MOST_RECORDED: usize = 400;
/// A call that hangs cannot be stopped, and goes on taking a processor.
const MOST_HANGS: usize = 3;

/// How a call ended, and its result's type and text.
pub(super) type CallOutcome = (&'static str, String, String);

fn hex(text: &str) -> String {
    text.bytes()
        .map(|byte| std::format!("{:02x}", byte))
        .collect()
}

fn append(name: &str, line: String) {
    let path = std::format!("{}/{}-{}", FOLDER, name, std::process::id());
    let file = std::fs::OpenOptions::new()
        .create(true)
        .append(true)
        .open(path);
    file.and_then(|mut file| file.write_all((line + "\n").as_bytes()))
        .expect("the probes' folder can be written");
}

pub(super) fn record(function: usize, arguments: &[&dyn Display]) {
    static RECORDED: AtomicUsize = AtomicUsize::new(0);
    if RECORDED.fetch_add(1, Ordering::Relaxed) < MOST_RECORDED {
        let fields: Vec<String> = arguments
            .iter()
            .map(|argument| hex(&argument.to_string()))
            .collect();
        append(
            "recorded",
            std::format!("{}\t{}", function, fields.join("\t")),
        );
    }
}

/// `call` makes one call by its function's number, or returns `None` if an argument is out of its type's range.
pub(super) fn replay(functions: &[usize], call: fn(usize, &[String]) -> Option<CallOutcome>) {
    let batch = std::fs::read_to_string(std::format!("{}/batch.txt", FOLDER)).unwrap();
    let mut lines = batch
        .lines()
        .map(|line| line.split('\t').collect::<Vec<&str>>());
    let limits: Vec<Duration> = lines
        .next()
        .unwrap()
        .iter()
        .map(|limit| Duration::from_millis(limit.parse().unwrap()))
        .collect();
    let (started, mut hangs) = (Instant::now(), 0);
    std::panic::set_hook(std::boxed::Box::new(|_| {}));
    for fields in lines {
        let function = fields[1].parse().unwrap();
        if !functions.contains(&function) || started.elapsed() > limits[1] || hangs == MOST_HANGS {
            continue;
        }
        let bytes = |field: &str| {
            (0..field.len() / 2)
                .map(|at| u8::from_str_radix(&field[at * 2..][..2], 16).unwrap())
                .collect()
        };
        let arguments: Vec<String> = fields[2..]
            .iter()
            .map(|field| String::from_utf8(bytes(field)).unwrap())
            .collect();
        let (sender, receiver) = std::sync::mpsc::channel();
        let work = move || {
            sender
                .send(std::panic::catch_unwind(|| call(function, &arguments)))
                .is_ok()
        };
        std::thread::Builder::new()
            .name(fields[0].into())
            .spawn(work)
            .unwrap();
        let (ending, kind, text) = match receiver.recv_timeout(limits[0]) {
            Ok(Ok(Some(outcome))) => outcome,
            Ok(Ok(None)) => continue,
            Ok(Err(_)) => ("raises", "panic".into(), "panics".into()),
            Err(_) => {
                hangs += 1;
                ("hangs", "hang".into(), "does not return".into())
            }
        };
        append(
            "outcomes",
            std::format!("{}\t{}\t{}\t{}", fields[0], ending, hex(&kind), hex(&text)),
        );
    }
}

/// `(&&&&Shown(value)).outcome()` takes the first of the traits below that the value's type has.
pub(super) struct Shown<T>(pub(super) T);

fn returns(text: String) -> Option<CallOutcome> {
    let kind = if text == "true" || text == "false" {
        "bool"
    } else {
        "value"
    };
    Some(("returns", kind.into(), without_fields(&text)))
}

/// A struct's fields are often private, and can change without any effect on a caller. So `A { b: 1 }` is `A { .. }`.
fn without_fields(debug_text: &str) -> String {
    let mut shown = String::new();
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    for character in debug_text.chars() {
        let is_syntax = quote.is_none();
        if is_syntax && (character == '"' || character == '\'') {
            quote = Some(character);
        } else if quote == Some(character) && !is_escaped {
            quote = None;
        }
        is_escaped = character == '\\' && !is_escaped;
        // A map's brace follows no name.
        let follows_name =
            shown.ends_with(' ') && shown.trim_end().ends_with(char::is_alphanumeric);
        if is_syntax && character == '{' && (depth > 0 || follows_name) {
            depth += 1;
        } else if is_syntax && character == '}' && depth > 0 {
            depth -= 1;
            shown += if depth == 0 { "{ .. }" } else { "" };
        } else if depth == 0 {
            shown.push(character);
        }
    }
    shown
}

pub(super) trait ShowResult {
    fn outcome(&self) -> Option<CallOutcome>;
}

impl<T: Display, E: Display> ShowResult for &&&Shown<Result<T, E>> {
    fn outcome(&self) -> Option<CallOutcome> {
        match &self.0 {
            Ok(value) => Some(("returns", "Ok".into(), std::format!("Ok({})", value))),
            Err(error) => Some(("raises", "Err".into(), std::format!("Err({})", error))),
        }
    }
}

pub(super) trait ShowDebugResult {
    fn outcome(&self) -> Option<CallOutcome>;
}

impl<T: Debug, E: Debug> ShowDebugResult for &&Shown<Result<T, E>> {
    fn outcome(&self) -> Option<CallOutcome> {
        let text = without_fields(&std::format!("{:?}", self.0));
        match self.0 {
            Ok(_) => Some(("returns", "Ok".into(), text)),
            Err(_) => Some(("raises", "Err".into(), text)),
        }
    }
}

pub(super) trait ShowDebug {
    fn outcome(&self) -> Option<CallOutcome>;
}

impl<T: Debug> ShowDebug for &Shown<T> {
    fn outcome(&self) -> Option<CallOutcome> {
        returns(std::format!("{:?}", self.0))
    }
}

pub(super) trait ShowNothing {
    fn outcome(&self) -> Option<CallOutcome> {
        returns("a value".into())
    }
}

impl<T> ShowNothing for Shown<T> {}
