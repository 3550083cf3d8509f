//! Choosing which lines of a failure to show. This is for people, and decides nothing.

use crate::domain::pattern::pattern;
use crate::domain::text::clip;

const FAILURES_SHOWN: usize = 3;
const LINES_SHOWN: usize = 8;
const LINE_LENGTH: usize = 200;

/// The first few failures, each given as a name and a detail.
pub fn excerpt<'a>(failures: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let shown = failures.take(FAILURES_SHOWN).map(|(name, detail)| {
        format!("{name}\n{}", deciding_lines(detail))
            .trim_end()
            .to_owned()
    });
    shown.collect::<Vec<_>>().join("\n\n")
}

/// The lines of a failure that say what went wrong.
pub fn deciding_lines(detail: &str) -> String {
    let is_noise = |line: &str| {
        line.trim().is_empty()
            || line.trim_start().starts_with("at ")
            || line.contains("RUST_BACKTRACE")
    };
    let mut lines: Vec<&str> = detail.lines().filter(|line| !is_noise(line)).collect();
    // A runner's own marks say more than the word "Error", which can stand far above the cause.
    let starts_the_error = if lines.iter().any(|line| line.starts_with("E  ")) {
        pattern!(r"^[>E] ")
    } else {
        pattern!(r"^> |panicked at|^error|Error\b|^panic:")
    };
    match lines
        .iter()
        .position(|line| starts_the_error.is_match(line))
    {
        Some(start) => {
            lines.drain(..start);
            lines.truncate(LINES_SHOWN);
        }
        // With no such line, the first says what ended and the last ones say how.
        None if lines.len() > LINES_SHOWN => {
            lines.drain(1..=lines.len() - LINES_SHOWN);
        }
        None => {}
    }
    lines
        .into_iter()
        .map(|line| clip(line, LINE_LENGTH))
        .collect::<Vec<_>>()
        .join("\n")
}
