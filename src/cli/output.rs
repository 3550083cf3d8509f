//! Printing. Other people's text passes through here too, so nothing printed can send the terminal a control.

use std::io::{IsTerminal, Write};

use serde::Serialize;

use super::Ending;
use super::arguments::Format;
use crate::app::verify::{Cancel, Progress, Watch};
use crate::domain::defuse::BREAK;
use crate::domain::text::{is_deceptive, visible};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct Output(Format);

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// Keeps the breaks that stop posted text from notifying anyone, which are harmless.
fn shown(text: &str) -> String {
    text.split(BREAK)
        .map(visible)
        .collect::<Vec<_>>()
        .join(BREAK)
}

fn print(text: &str) -> Result<Ending> {
    match std::io::stdout().lock().write_all(text.as_bytes()) {
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Ending::Done),
    }
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self(format)
    }

    pub fn is_json(self) -> bool {
        self.0 == Format::Json
    }

    pub fn text(self, text: &str) -> Result<Ending> {
        print(&shown(text))
    }

    /// Prints `value` as JSON, or `text`.
    pub fn either(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<Ending> {
        if !self.is_json() {
            return self.text(&text());
        }
        let json = serde_json::to_string(&Versioned {
            schema: 1,
            content: value,
        })
        .map_err(|error| Error::unfinished(error.to_string()))?
            + "\n";
        // JSON escapes only the ASCII controls by itself.
        let is_raw = |c: char| (c.is_control() && c != '\n') || is_deceptive(c);
        if json.is_ascii() && !json.contains('\x7f') {
            return print(&json);
        }
        print(&json.split_inclusive(is_raw).fold(
            String::with_capacity(json.len()),
            |mut escaped, piece| {
                escaped.push_str(piece);
                if let Some(raw) = piece.chars().next_back().filter(|c| is_raw(*c)) {
                    escaped.pop();
                    escaped.push_str(&format!("\\u{:04x}", raw as u32));
                }
                escaped
            },
        ))
    }

    /// Something for the person, which a script's output should not have.
    pub fn note(self, text: &str) {
        let _ = writeln!(std::io::stderr(), "{}", shown(text));
    }

    pub fn error(self, error: &Error) {
        self.note(&crate::config::redact(&format!(
            "error: {}{}",
            error.message,
            error
                .hint
                .as_ref()
                .map(|hint| format!("\n{hint}"))
                .unwrap_or_default()
        )));
    }

    /// Asks on the terminal. Without one there is nobody to say yes.
    pub fn confirm(self, question: &str) -> Result<Option<bool>> {
        if !std::io::stdin().is_terminal() {
            return Ok(None);
        }
        let _ = write!(std::io::stderr(), "{} [y/N] ", shown(question));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer)?;
        Ok(Some(matches!(
            answer.trim().to_lowercase().as_str(),
            "y" | "yes"
        )))
    }

    /// As `confirm`, for a write that `--yes` allows in advance.
    pub fn insist(self, is_agreed: bool, question: &str) -> Result<()> {
        match if is_agreed {
            Some(true)
        } else {
            self.confirm(question)?
        } {
            Some(true) => Ok(()),
            Some(false) => Err(Error::unfinished("nothing was sent")),
            None => Err(
                Error::input("nothing was sent, since there is no terminal to confirm on")
                    .hint("Add --yes."),
            ),
        }
    }

    /// Runs long work that may ask questions, naming each stage on a line.
    pub fn narrate<T>(self, work: impl FnOnce(Watch<'_>) -> Result<T>) -> Result<T> {
        let listener = |progress| {
            if let Progress::Stage(stage) = progress {
                self.note(&stage);
            }
        };
        work(Watch {
            cancel: &Cancel::new(),
            listener: &listener,
        })
    }

    /// Runs long work behind a spinner. `with_log` also prints its output as it comes.
    pub fn watch<T>(self, with_log: bool, work: impl FnOnce(Watch<'_>) -> Result<T>) -> Result<T> {
        let spinner = crate::progress::spinner("starting");
        let listener = |progress| match progress {
            Progress::Stage(stage) => {
                spinner.set_message(crate::domain::text::visible_line(&stage))
            }
            Progress::Line(line) if with_log => spinner.suspend(|| self.note(&line)),
            Progress::Line(_) => {}
        };
        work(Watch {
            cancel: &Cancel::new(),
            listener: &listener,
        })
    }
}
