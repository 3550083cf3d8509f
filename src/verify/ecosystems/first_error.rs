//! Keeping the first error of a build. A build tool's last lines only say that something failed.

use regex::Regex;

use crate::domain::pattern::pattern;

const LINES_KEPT: usize = 8;

pub struct FirstError {
    /// Matches the line that starts an error.
    start: &'static Regex,
    lines: Vec<String>,
}

impl FirstError {
    pub fn starting_at(start: &'static Regex) -> Self {
        Self {
            start,
            lines: Vec::new(),
        }
    }

    pub fn read(&mut self, line: &str) {
        let has_started = !self.lines.is_empty() || self.start.is_match(line);
        let is_progress = pattern!(r"^(?:g?make\b|> Task |\[INFO\]|\[ *\d+%\])").is_match(line);
        if has_started && !is_progress && self.lines.len() < LINES_KEPT {
            self.lines.push(line.into());
        }
    }

    /// `None` if no line started an error.
    pub fn text(&self) -> Option<String> {
        (!self.lines.is_empty()).then(|| self.lines.join("\n"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_kept_without_the_progress_around_it() {
        let cases = [
            ("built a.c", None),
            (
                "built a.c\nb.c:1: error: no\n[ 50%] c.c\n  ^\nmake: Error 1",
                Some("b.c:1: error: no\n  ^"),
            ),
        ];
        for (output, expected) in cases {
            let mut error = FirstError::starting_at(pattern!("error: "));
            for line in output.lines() {
                error.read(line);
            }
            assert_eq!(error.text().as_deref(), expected);
        }
    }
}
