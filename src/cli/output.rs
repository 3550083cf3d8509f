//! Printing. Other people's text passes through here too, so control characters are made harmless first.

use std::io::{self, IsTerminal, Write};

use clap::ValueEnum;
use serde::Serialize;

use crate::app::verify::{Cancel, Progress, Watch};
use crate::config::redact;
use crate::domain::text::{is_deceptive, visible, visible_line};
use crate::error::{Error, Result};
use crate::progress::spinner;
use crate::render::defuse::BREAK;

/// The `schema` field of all JSON output.
const JSON_SCHEMA: u32 = 1;

/// How a command ended, if it did not end in an error.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Done,
    GateFailed,
    Unfinished,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OutputFormat {
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub struct Output(OutputFormat);

#[derive(Serialize)]
struct Versioned<'a, T> {
    schema: u32,
    #[serde(flatten)]
    content: &'a T,
}

/// Like `visible`, but keeps each `BREAK`. Those are harmless, and stop printed Markdown from notifying anyone.
fn printable(text: &str) -> String {
    let parts: Vec<_> = text.split(BREAK).map(visible).collect();
    parts.join(BREAK)
}

/// serde escapes only the ASCII controls below the space. This escapes the other controls, and deceptive characters.
fn printable_json(json: String) -> String {
    if json.is_ascii() && !json.contains('\x7f') {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if (c.is_control() && c != '\n') || is_deceptive(c) {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn write_stdout(text: &str) -> Result<Ending> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Ok(()) => Ok(Ending::Done),
        // The reader has all that it wants, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Ending::Done),
        Err(error) => Err(error.into()),
    }
}

/// A closed standard error must not stop the command.
fn write_stderr(text: &str) {
    if let Err(error) = io::stderr().write_all(text.as_bytes()) {
        tracing::debug!(%error, "standard error cannot be written to");
    }
}

impl Output {
    pub fn new(format: OutputFormat) -> Self {
        Self(format)
    }

    pub fn is_json(self) -> bool {
        self.0 == OutputFormat::Json
    }

    pub fn text(self, text: &str) -> Result<Ending> {
        write_stdout(&printable(text))
    }

    /// Prints `value` if the user asked for JSON, and otherwise `text`.
    pub fn json_or_text(
        self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<Ending> {
        if !self.is_json() {
            return self.text(&text());
        }
        let versioned = Versioned {
            schema: JSON_SCHEMA,
            content: value,
        };
        let mut json = serde_json::to_string(&versioned)
            .map_err(|error| Error::unfinished(error.to_string()).caused_by(error))?;
        json.push('\n');
        write_stdout(&printable_json(json))
    }

    /// Prints a line for the person on standard error, so that a script's output does not have it.
    pub fn note(self, text: &str) {
        write_stderr(&format!("{}\n", printable(text)));
    }

    pub fn error(self, error: &Error) {
        let mut text = format!("error: {}", error.message);
        if let Some(hint) = &error.hint {
            text.push('\n');
            text.push_str(hint);
        }
        self.note(&redact(&text));
    }

    /// Asks a yes-or-no question. `None` if there is no terminal to ask on.
    pub fn confirm(self, question: &str) -> Result<Option<bool>> {
        if !io::stdin().is_terminal() {
            return Ok(None);
        }
        write_stderr(&format!("{} [y/N] ", printable(question)));
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let answer = answer.trim().to_lowercase();
        Ok(Some(answer == "y" || answer == "yes"))
    }

    /// Fails unless the user agrees to a write, either with `--yes` (`is_agreed`) or by answering `question`.
    pub fn require_consent(self, is_agreed: bool, question: &str) -> Result<()> {
        if is_agreed {
            return Ok(());
        }
        match self.confirm(question)? {
            Some(true) => Ok(()),
            Some(false) => Err(Error::unfinished("nothing was sent")),
            None => {
                let message = "nothing was sent, since there is no terminal to confirm on";
                Err(Error::input(message).hint("Add --yes."))
            }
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

    /// Runs long work, and shows a spinner meanwhile. `with_log` also prints its output as it comes.
    pub fn watch<T>(self, with_log: bool, work: impl FnOnce(Watch<'_>) -> Result<T>) -> Result<T> {
        let spinner = spinner("starting");
        let listener = |progress| match progress {
            Progress::Stage(stage) => spinner.set_message(visible_line(&stage)),
            Progress::Line(line) if with_log => spinner.suspend(|| self.note(&line)),
            Progress::Line(_) => {}
            // A script gets every result once, at the end.
            Progress::Result(result) if io::stderr().is_terminal() => {
                spinner.suspend(|| self.note(&result))
            }
            Progress::Result(_) => {}
        };
        work(Watch {
            cancel: &Cancel::new(),
            listener: &listener,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_no_raw_control_and_keeps_its_meaning() {
        let cases = [
            ("plain é", r#""plain é""#),
            ("a\x7f", r#""a\u007f""#),
            ("\u{9b}2J\u{202e}", r#""\u009b2J\u202e""#),
        ];
        for (text, expected) in cases {
            let json = printable_json(serde_json::to_string(text).unwrap());
            assert_eq!(json, expected);
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }

    #[test]
    fn text_keeps_its_breaks_and_loses_its_controls() {
        assert_eq!(printable(&format!("@{BREAK}a\x1b")), format!("@{BREAK}a␛"));
    }
}
