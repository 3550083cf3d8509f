//! A job's output as lines of plain text, in bounded memory.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::domain::text::{clip, visible, without_colours};

/// A longer line is split. Build tools print whole reports on one line, so it is generous.
const LINE_LIMIT: usize = 1 << 20;
const KEPT_BYTES: usize = 96_000;
const KEPT_LINE_LENGTH: usize = 2_000;

/// The line without colour codes, and with any other control character turned into a visible sign.
pub fn plain_text(line: &str) -> Cow<'_, str> {
    if !line.contains('\x1b') {
        return visible(line);
    }
    let uncoloured = without_colours(line);
    Cow::Owned(visible(&uncoloured).into_owned())
}

/// Cuts a stream of bytes into lines.
#[derive(Default)]
pub(super) struct LineSplitter {
    unfinished: Vec<u8>,
}

impl LineSplitter {
    /// An empty chunk is the end of the output.
    pub(super) fn feed(&mut self, chunk: &[u8], each: &mut impl FnMut(&str)) {
        let chunk_start = self.unfinished.len();
        self.unfinished.extend_from_slice(chunk);
        let end = if let Some(last_break) = memchr::memrchr(b'\n', chunk) {
            chunk_start + last_break + 1
        } else if chunk.is_empty() || self.unfinished.len() > LINE_LIMIT {
            self.unfinished.len()
        } else {
            return;
        };
        for line in String::from_utf8_lossy(&self.unfinished[..end]).lines() {
            each(&plain_text(line));
        }
        self.unfinished.drain(..end);
    }
}

/// The end of a log.
#[derive(Clone, Debug, Default)]
pub struct LogTail {
    lines: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl LogTail {
    pub fn push(&mut self, line: &str) {
        let line = clip(line, KEPT_LINE_LENGTH).into_owned();
        self.bytes += line.len() + 1;
        self.lines.push_back(line);
        while self.bytes > KEPT_BYTES {
            self.bytes -= self.lines.pop_front().map_or(0, |line| line.len() + 1);
            self.dropped += 1;
        }
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.lines.iter().map(String::as_str)
    }

    pub fn text(&self) -> String {
        let kept = self.lines().collect::<Vec<_>>().join("\n");
        if self.dropped == 0 {
            return kept;
        }
        format!("({} earlier lines are not kept)\n{kept}", self.dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_joined_across_chunks_and_lose_their_colours() {
        let mut splitter = LineSplitter::default();
        let mut lines = Vec::new();
        for chunk in ["on", "e\n\x1b[31mtwo\x1b[0m\nthr", "ee", ""] {
            splitter.feed(chunk.as_bytes(), &mut |line| lines.push(line.to_owned()));
        }
        assert_eq!(lines, ["one", "two", "three"]);
    }

    #[test]
    fn a_long_log_keeps_its_end_and_counts_the_rest() {
        let mut log = LogTail::default();
        for number in 0..100 {
            log.push(&format!("{number:0999}"));
        }
        assert!(log.text().starts_with("(4 earlier lines are not kept)\n"));
        assert!(log.text().ends_with("099"));
    }
}
