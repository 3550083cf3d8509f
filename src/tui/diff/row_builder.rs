//! Turns a file's diff into the rows that the pane shows.

use super::rows::{CONTEXT, DiffRow, NO_LINE};
use crate::domain::anchor::{Lines, Side};
use crate::domain::diff::{Edit, FileDiff};
use crate::domain::folds::FileFolds;

/// Where a comment goes in a file.
pub struct CommentRows {
    /// A comment with no line goes under the file's header.
    pub after: Option<(Side, u32)>,
    pub count: u32,
}

pub struct RowOptions<'a> {
    /// The edits to show. The diff's other changed lines are treated as unchanged.
    pub edits: &'a [Edit],
    pub folds: &'a FileFolds,
    pub note_count: usize,
    pub comments: &'a [CommentRows],
    /// Unchanged lines to show besides the usual context.
    pub revealed: &'a [Lines],
    pub shows_whole_file: bool,
    pub is_split: bool,
}

pub fn build(diff: &FileDiff, options: &RowOptions<'_>) -> Vec<DiffRow> {
    let mut builder = RowBuilder {
        rows: vec![DiffRow::Header],
        diff,
        options,
        to_show: lines_to_show(diff, options),
        next_new: 1,
    };
    builder
        .rows
        .extend((0..options.note_count).map(DiffRow::Note));
    builder.add_comments(None);
    for (index, edit) in (0..).zip(options.edits) {
        builder.add_unchanged_through(edit.new.start);
        builder.add_edit(edit, index);
    }
    builder.add_unchanged_through(diff.new.len());
    builder.rows.push(DiffRow::Spacer);
    builder.rows
}

/// The ranges of new lines that must not be hidden in a gap, the last first.
fn lines_to_show(diff: &FileDiff, options: &RowOptions<'_>) -> Vec<Lines> {
    let mut ranges = options.revealed.to_vec();
    for edit in options.edits {
        let first = (edit.new.start + 1).saturating_sub(CONTEXT);
        ranges.push(Lines::new(first, edit.new.end + CONTEXT));
    }
    for (side, number) in options.comments.iter().filter_map(|comment| comment.after) {
        let line = match side {
            Side::Old => diff
                .new_line_of(number)
                .unwrap_or_else(|edit| edit.new.start),
            Side::New => number,
        };
        ranges.push(Lines::new(line, line).widened(1));
    }
    if options.shows_whole_file {
        ranges.push(Lines::new(1, u32::MAX));
    }
    ranges.sort_by(|a, b| b.cmp(a));
    ranges
}

/// What one side of an edit has to show.
#[derive(Clone, Copy)]
enum SideItem {
    Line(u32),
    Moved(u32),
}

struct RowBuilder<'a> {
    rows: Vec<DiffRow>,
    diff: &'a FileDiff,
    options: &'a RowOptions<'a>,
    to_show: Vec<Lines>,
    next_new: u32,
}

impl RowBuilder<'_> {
    /// Adds lines and gaps up to and including the new line `last`.
    fn add_unchanged_through(&mut self, last: u32) {
        while self.next_new <= last {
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
                self.add_line(self.diff.old_line_of(new).unwrap_or(NO_LINE), new, None);
            }
            self.next_new += length;
        }
    }

    fn items(&self, edit: &Edit, side: Side) -> Vec<SideItem> {
        let folds = self.options.folds;
        let item_at = |number: u32| {
            let moved = folds
                .move_at(side, number)
                .and_then(|index| Some((index, folds.moves[index].hidden?)));
            match moved {
                Some((index, hidden)) if hidden.contains(number) => {
                    (number == hidden.start).then_some(SideItem::Moved(index as u32))
                }
                _ => Some(SideItem::Line(number)),
            }
        };
        // An edit counts lines from 0.
        edit.on(side)
            .clone()
            .filter_map(|index| item_at(index + 1))
            .collect()
    }

    fn add_edit(&mut self, edit: &Edit, index: u32) {
        let mut removed = self.items(edit, Side::Old).into_iter().peekable();
        let mut added = self.items(edit, Side::New).into_iter().peekable();
        loop {
            // A fold takes a whole row, even in the split view.
            let old = removed.next();
            let new = match old {
                None => added.next(),
                Some(SideItem::Line(_)) if self.options.is_split => {
                    added.next_if(|item| matches!(item, SideItem::Line(_)))
                }
                Some(_) => None,
            };
            match (old, new) {
                (None, None) => break,
                (Some(SideItem::Moved(moved)), _) | (_, Some(SideItem::Moved(moved))) => {
                    self.rows.push(DiffRow::Moved(moved))
                }
                _ => {
                    let number = |item| {
                        if let Some(SideItem::Line(number)) = item {
                            number
                        } else {
                            NO_LINE
                        }
                    };
                    self.add_line(number(old), number(new), Some(index));
                }
            }
        }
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
        let edits = &self.options.folds.edits_in_moves;
        if let Ok(index) = edits.binary_search_by_key(&new, |edit| edit.after_line) {
            self.rows.push(DiffRow::EditInMove(index as u32));
            self.rows
                .extend(
                    (0..edits[index].former_lines.len() as u32).map(|line| DiffRow::Former {
                        edit: index as u32,
                        line,
                    }),
                );
        }
    }

    fn add_comments(&mut self, line: Option<(Side, u32)>) {
        for (comment, rows) in (0..)
            .zip(self.options.comments)
            .filter(|(_, rows)| rows.after == line)
        {
            self.rows
                .extend((0..rows.count).map(|row| DiffRow::Comment { comment, row }));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::diff::Text;

    fn sketch(diff: &FileDiff, options: &RowOptions<'_>) -> String {
        let mut words = Vec::new();
        for row in build(diff, options) {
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
        // Twelve lines, of which the seventh became two.
        let diff = FileDiff {
            old: Arc::new(Text::new("a\n".repeat(12))),
            new: Arc::new(Text::new("a\n".repeat(13))),
            edits: vec![Edit {
                old: 6..7,
                new: 6..8,
            }],
            ..FileDiff::default()
        };
        let plain = RowOptions {
            edits: &diff.edits,
            folds: &FileFolds::default(),
            note_count: 0,
            comments: &[],
            revealed: &[],
            shows_whole_file: false,
            is_split: false,
        };
        let comment = CommentRows {
            after: Some((Side::New, 13)),
            count: 1,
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
                    comments: &[comment],
                    ..plain
                },
                "[1-3] 4 5 6 7>0 0>7 0>8 9 10 11 12 13 comment",
            ),
            (
                RowOptions {
                    edits: &[],
                    ..plain
                },
                "[1-13]",
            ),
        ];
        for (options, expected) in cases {
            assert_eq!(sketch(&diff, &options), expected);
        }
    }
}
