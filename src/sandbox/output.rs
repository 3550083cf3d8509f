//! A job's output as lines of plain text, in bounded memory.

use std::collections::VecDeque;

/// A longer line is split. Build tools print whole reports on one line, so it is generous.
const LINE_LIMIT: usize = 1 << 20;
const KEPT_BYTES: usize = 96_000;
const KEPT_LINE: usize = 2_000;

/// Without colour codes, and with any other control shown rather than obeyed.
pub fn plain_text(line: &str) -> std::borrow::Cow<'_, str> {
    if !line.contains('\x1b') {
        return crate::domain::text::visible(line);
    }
    crate::domain::text::visible(
        &crate::domain::pattern::pattern!(r"\x1b\[[0-9;]*[mK]").replace_all(line, ""),
    )
    .into_owned()
    .into()
}

#[derive(Default)]
pub(super) struct LineSplitter {
    unfinished: Vec<u8>,
}

impl LineSplitter {
    /// An empty chunk is the end of the output.
    pub(super) fn feed(&mut self, chunk: &[u8], each: &mut impl FnMut(&str)) {
        self.unfinished.extend_from_slice(chunk);
        let is_due = chunk.is_empty() || self.unfinished.len() > LINE_LIMIT;
        let new_from = self.unfinished.len() - chunk.len();
        let last_break = memchr::memrchr(b'\n', chunk).map(|at| new_from + at + 1);
        let Some(end) = last_break.or(is_due.then_some(self.unfinished.len())) else {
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
        let line = crate::domain::text::clip(line, KEPT_LINE).into_owned();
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
        let notice =
            (self.dropped > 0).then(|| format!("({} earlier lines are not kept)", self.dropped));
        notice
            .as_deref()
            .into_iter()
            .chain(self.lines())
            .collect::<Vec<_>>()
            .join("\n")
    }
}
