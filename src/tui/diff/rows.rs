//! Turns a file's diff into the rows that the pane shows.

use crate::domain::anchor::{Lines, Side};
use crate::domain::diff::{Edit, FileDiff};
use crate::tui::findings::LineNumbers;

/// How many unchanged lines are shown around each edit.
pub const CONTEXT: u32 = 3;
/// Lines are numbered from 1, so this stands for a side that lacks the line. It keeps a row small.
const NO_LINE: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffRow {
    Header,
    /// Stands for all of a file's lines while it is folded, loading or unreadable.
    Placeholder,
    /// An index into the file's notes.
    Note(usize),
    /// An index into the changed packages of a folded lock file.
    Package(usize),
    /// Unchanged lines that are not shown, by their new numbers.
    Gap(Lines),
    /// Read the numbers with [`DiffRow::number`]. `edit` is the index of the edit that a changed line belongs to.
    Line {
        old: u32,
        new: u32,
        edit: Option<u32>,
    },
    /// The indices of a thread and of one of its comments.
    Comment {
        thread: u32,
        comment: u32,
    },
    /// The empty row after a file.
    Spacer,
}

impl DiffRow {
    /// An unchanged line, of which only one side's number is known.
    pub fn single_line(side: Side, number: u32) -> Self {
        match side {
            Side::Old => Self::Line {
                old: number,
                new: NO_LINE,
                edit: None,
            },
            Side::New => Self::Line {
                old: NO_LINE,
                new: number,
                edit: None,
            },
        }
    }

    pub fn number(self, side: Side) -> Option<u32> {
        let number = match (self, side) {
            (Self::Line { old, .. }, Side::Old) => old,
            (Self::Line { new, .. }, Side::New) => new,
            _ => NO_LINE,
        };
        (number != NO_LINE).then_some(number)
    }

    pub fn numbers(self) -> LineNumbers {
        LineNumbers {
            old: self.number(Side::Old),
            new: self.number(Side::New),
        }
    }

    /// The line that the row stands for: the new one, or else the old one.
    pub fn main_line(self) -> Option<(Side, u32)> {
        match self.number(Side::New) {
            Some(number) => Some((Side::New, number)),
            None => Some((Side::Old, self.number(Side::Old)?)),
        }
    }

    pub fn edit(self) -> Option<u32> {
        match self {
            Self::Line { edit, .. } => edit,
            _ => None,
        }
    }
}

/// Where a thread's comments go in a file.
#[derive(Clone, Copy, PartialEq)]
pub struct ThreadPlace {
    pub thread: u32,
    /// How many of its comments are shown.
    pub comments: u32,
    /// A thread with no line goes under the file's header.
    pub line: Option<(Side, u32)>,
}

pub struct RowOptions<'a> {
    pub note_count: usize,
    pub threads: &'a [ThreadPlace],
    /// Unchanged lines to show besides the usual context.
    pub revealed: &'a [Lines],
    pub shows_whole_file: bool,
    pub is_split: bool,
}

pub fn build(diff: &FileDiff, options: &RowOptions<'_>) -> Vec<DiffRow> {
    let mut builder = RowBuilder {
        rows: vec![DiffRow::Header],
        threads: options.threads,
        to_show: lines_to_show(diff, options),
        next_old: 1,
        next_new: 1,
    };
    builder
        .rows
        .extend((0..options.note_count).map(DiffRow::Note));
    builder.add_comments(None);
    for (index, edit) in (0..).zip(&diff.edits) {
        builder.add_unchanged_through(edit.new.start);
        builder.add_edit(edit, index, options.is_split);
    }
    builder.add_unchanged_through(diff.new.len());
    builder.rows.push(DiffRow::Spacer);
    builder.rows
}

/// The ranges of new lines that must not be hidden in a gap, the last first.
fn lines_to_show(diff: &FileDiff, options: &RowOptions<'_>) -> Vec<Lines> {
    let mut ranges = options.revealed.to_vec();
    for edit in &diff.edits {
        let first = (edit.new.start + 1).saturating_sub(CONTEXT);
        ranges.push(Lines::new(first, edit.new.end + CONTEXT));
    }
    for thread in options.threads {
        if let Some((_, line)) = thread.line {
            ranges.push(Lines::new(line, line).widened(1));
        }
    }
    if options.shows_whole_file {
        ranges.push(Lines::new(1, u32::MAX));
    }
    ranges.sort_by(|a, b| b.cmp(a));
    ranges
}

struct RowBuilder<'a> {
    rows: Vec<DiffRow>,
    threads: &'a [ThreadPlace],
    to_show: Vec<Lines>,
    next_old: u32,
    next_new: u32,
}

impl RowBuilder<'_> {
    /// Adds lines and gaps up to and including the new line `last`.
    fn add_unchanged_through(&mut self, last: u32) {
        while self.next_new <= last {
            let old = self.next_old;
            let new = self.next_new;
            while self.to_show.last().is_some_and(|range| range.end < new) {
                self.to_show.pop();
            }
            let next_shown = self
                .to_show
                .last()
                .map_or(u32::MAX, |range| range.start)
                .min(last + 1);
            let length = next_shown.saturating_sub(new).max(1);
            // A gap of one line would take as much room as the line itself.
            if length > 1 {
                self.rows
                    .push(DiffRow::Gap(Lines::new(new, next_shown - 1)));
            } else {
                self.add_line(old, new, None);
            }
            self.next_old += length;
            self.next_new += length;
        }
    }

    fn add_edit(&mut self, edit: &Edit, index: u32, is_split: bool) {
        // An edit counts lines from 0.
        let mut removed = edit.old.start + 1..edit.old.end + 1;
        let mut added = edit.new.start + 1..edit.new.end + 1;
        if is_split {
            for _ in 0..removed.len().max(added.len()) {
                let old = removed.next().unwrap_or(NO_LINE);
                let new = added.next().unwrap_or(NO_LINE);
                self.add_line(old, new, Some(index));
            }
        } else {
            for old in removed {
                self.add_line(old, NO_LINE, Some(index));
            }
            for new in added {
                self.add_line(NO_LINE, new, Some(index));
            }
        }
        self.next_old = edit.old.end + 1;
        self.next_new = edit.new.end + 1;
    }

    fn add_line(&mut self, old: u32, new: u32, edit: Option<u32>) {
        let row = DiffRow::Line { old, new, edit };
        self.rows.push(row);
        for side in [Side::Old, Side::New] {
            if let Some(number) = row.number(side) {
                self.add_comments(Some((side, number)));
            }
        }
    }

    fn add_comments(&mut self, line: Option<(Side, u32)>) {
        for place in self.threads.iter().filter(|place| place.line == line) {
            for comment in 0..place.comments {
                self.rows.push(DiffRow::Comment {
                    thread: place.thread,
                    comment,
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::diff::Text;

    /// Twelve lines, of which the seventh became two.
    fn diff() -> FileDiff {
        FileDiff {
            old: Arc::new(Text::new("a\n".repeat(12))),
            new: Arc::new(Text::new("a\n".repeat(13))),
            edits: vec![Edit {
                old: 6..7,
                new: 6..8,
            }],
            ..FileDiff::default()
        }
    }

    fn sketch(options: &RowOptions<'_>) -> String {
        let mut words = Vec::new();
        for row in build(&diff(), options) {
            match row {
                DiffRow::Gap(lines) => words.push(format!("[{}-{}]", lines.start, lines.end)),
                DiffRow::Line {
                    old,
                    new,
                    edit: Some(_),
                } => words.push(format!("{old}>{new}")),
                DiffRow::Line { new, .. } => words.push(new.to_string()),
                DiffRow::Comment { .. } => words.push("comment".into()),
                _ => {}
            }
        }
        words.join(" ")
    }

    #[test]
    fn rows_for_each_way_of_showing_a_file() {
        let plain = RowOptions {
            note_count: 0,
            threads: &[],
            revealed: &[],
            shows_whole_file: false,
            is_split: false,
        };
        let thread = ThreadPlace {
            thread: 0,
            comments: 1,
            line: Some((Side::New, 13)),
        };
        let cases = [
            (
                RowOptions { ..plain },
                "[1-3] 4 5 6 7>0 0>7 0>8 9 10 11 [12-13]",
            ),
            (
                RowOptions {
                    is_split: true,
                    ..plain
                },
                "[1-3] 4 5 6 7>7 0>8 9 10 11 [12-13]",
            ),
            (
                RowOptions {
                    revealed: &[Lines::new(2, 3)],
                    ..plain
                },
                "1 2 3 4 5 6 7>0 0>7 0>8 9 10 11 [12-13]",
            ),
            (
                RowOptions {
                    threads: &[thread],
                    ..plain
                },
                "[1-3] 4 5 6 7>0 0>7 0>8 9 10 11 12 13 comment",
            ),
        ];
        for (options, expected) in cases {
            assert_eq!(sketch(&options), expected);
        }
    }
}
