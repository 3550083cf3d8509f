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
    match start_of_error(&lines) {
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

fn start_of_error(lines: &[&str]) -> Option<usize> {
    // pytest marks the exception with `E`, and in each frame the line that was running with `>`.
    if let Some(exception) = lines.iter().position(|line| line.starts_with("E  ")) {
        let statement = lines[..exception]
            .iter()
            .rposition(|line| line.starts_with("> "));
        return statement
            .filter(|statement| exception - statement < LINES_SHOWN / 2)
            .or(Some(exception));
    }
    // make's own last line has the word "Error", and says only that something above it failed.
    let is_from_make = |line: &str| pattern!(r"^g?make(?:\[\d+\])?: ").is_match(line);
    lines
        .iter()
        .position(|line| {
            pattern!(r"^> |panicked at|^error|Error\b|^panic:").is_match(line)
                && !is_from_make(line)
        })
        .or_else(|| lines.iter().position(|line| line.starts_with("FAILED")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_that_names_the_cause_is_shown() {
        let long_frame = format!(
            ">   outer()\n{}>   inner()\nE   IndexError: empty",
            "a docstring\n".repeat(20)
        );
        assert_eq!(
            deciding_lines(&long_frame),
            ">   inner()\nE   IndexError: empty"
        );
        let make = "FAILED: brackets\nmake: *** [Makefile:15: test] Error 1";
        assert_eq!(deciding_lines(make), make);
    }
}
