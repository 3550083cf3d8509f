//! One file of the diff pane, as rows.

use std::collections::HashMap;
use std::sync::Arc;

use crate::app::viewing::ListedFile;
use crate::domain::anchor::{Lines, Side};
use crate::domain::diff::{DiffSize, Edit, FileChange, FileDiff};
use crate::domain::text::bytes;
use crate::tui::highlight::Roles;

pub const CONTEXT: u32 = 3;
/// Only so much of a line is shown.
pub const LINE_SHOWN: usize = 4_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    Header,
    /// Stands for all the lines, while they are folded, loading or unreadable.
    Closed,
    Note(usize),
    /// Unchanged lines that are not shown, by their new numbers.
    Gap(Lines),
    /// A number is 0 on a side that lacks the line. `edit` is the edit that a changed line belongs to.
    Line {
        old: u32,
        new: u32,
        edit: Option<u32>,
    },
    /// A thread, and one of its comments.
    Comment(u32, u32),
    Spacer,
}

impl Row {
    pub fn number(self, side: Side) -> Option<u32> {
        let Self::Line { old, new, .. } = self else {
            return None;
        };
        Some(if side == Side::Old { old } else { new }).filter(|number| *number > 0)
    }

    /// The line that a comment here is about.
    pub fn place(self) -> Option<(Side, u32)> {
        [Side::New, Side::Old]
            .into_iter()
            .find_map(|side| Some((side, self.number(side)?)))
    }

    pub fn edit(self) -> Option<u32> {
        if let Self::Line { edit, .. } = self {
            edit
        } else {
            None
        }
    }
}

pub enum Content {
    Unread,
    Requested,
    Failed(String),
    Ready(Arc<FileDiff>),
}

/// Where a thread hangs in a file.
#[derive(Clone, Copy, PartialEq)]
pub struct Hook {
    pub thread: u32,
    pub comments: u32,
    /// Under the header, if it has no line.
    pub line: Option<(Side, u32)>,
}

pub struct File {
    pub change: FileChange,
    /// The change does not touch it; it is here for a finding.
    pub is_outside: bool,
    pub folds_because: Option<&'static str>,
    pub is_folded: bool,
    pub is_viewed: bool,
    pub size: Option<DiffSize>,
    pub content: Content,
    /// Unchanged lines to show besides the usual context.
    pub revealed: Vec<Lines>,
    pub is_whole: bool,
    pub hooks: Vec<Hook>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
    pub colours: HashMap<(Side, u32), Roles>,
}

impl File {
    pub fn new(ListedFile { file, folded }: ListedFile) -> Self {
        Self {
            change: file,
            is_outside: false,
            folds_because: folded,
            is_folded: folded.is_some(),
            is_viewed: false,
            size: None,
            content: Content::Unread,
            revealed: Vec::new(),
            is_whole: false,
            hooks: Vec::new(),
            rows: vec![Row::Header, Row::Closed],
            notes: Vec::new(),
            colours: HashMap::new(),
        }
    }

    pub fn outside(path: &str) -> Self {
        Self {
            is_outside: true,
            ..Self::new(ListedFile {
                file: FileChange {
                    path: path.into(),
                    renamed_from: None,
                    old: None,
                    new: None,
                },
                folded: None,
            })
        }
    }

    pub fn diff(&self) -> Option<&Arc<FileDiff>> {
        if let Content::Ready(diff) = &self.content {
            Some(diff)
        } else {
            None
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.is_folded && matches!(self.content, Content::Unread | Content::Requested)
    }

    /// As much of a line as is shown.
    pub fn line(&self, side: Side, number: u32) -> &str {
        let line = self.diff().map_or("", |diff| diff.text(side).line(number));
        &line[..line.floor_char_boundary(LINE_SHOWN)]
    }

    pub fn set_diff(&mut self, diff: Arc<FileDiff>) {
        self.notes.clone_from(&diff.notes);
        let longest = diff
            .changed_lines()
            .map(|(.., line)| line.len())
            .max()
            .filter(|length| *length > LINE_SHOWN);
        self.notes.extend(longest.map(|length| {
            format!(
                "has a line of {}; its start is shown, and your editor shows the rest",
                bytes(length)
            )
        }));
        (self.size, self.content) = (Some(diff.size()), Content::Ready(diff));
    }

    /// The row of a line, or of the gap that hides it.
    pub fn row_of(&self, side: Side, number: u32) -> Option<usize> {
        let as_new = if side == Side::New {
            Some(number)
        } else {
            self.diff()?.new_line_of(number).ok()
        };
        self.rows.iter().position(|row| {
            row.number(side) == Some(number)
                || matches!((row, as_new), (Row::Gap(hidden), Some(line)) if hidden.contains(line))
        })
    }

    pub fn rebuild(&mut self, is_split: bool) {
        self.rows = vec![Row::Header];
        let Some(diff) = self.diff().filter(|_| !self.is_folded).cloned() else {
            return self.rows.push(Row::Closed);
        };
        self.rows.extend((0..self.notes.len()).map(Row::Note));
        self.push_comments(None);
        let hooked = self
            .hooks
            .iter()
            .filter_map(|hook| hook.line)
            .map(|(_, line)| Lines::new(line, line).widened(1));
        let around_edits = diff.edits.iter().map(|edit| {
            Lines::new(
                (edit.new.start + 1).saturating_sub(CONTEXT),
                edit.new.end + CONTEXT,
            )
        });
        let mut shown: Vec<Lines> = around_edits
            .chain(hooked)
            .chain(self.revealed.clone())
            .chain(self.is_whole.then(|| Lines::new(1, u32::MAX)))
            .collect();
        shown.sort_by(|a, b| b.cmp(a));

        let (mut old, mut new) = (1, 1);
        let end = Edit {
            old: diff.old.len()..diff.old.len(),
            new: diff.new.len()..diff.new.len(),
        };
        for (index, edit) in diff.edits.iter().chain([&end]).enumerate() {
            while new <= edit.new.start {
                while shown.pop_if(|next| next.end < new).is_some() {}
                let hidden_until = shown
                    .last()
                    .map_or(u32::MAX, |next| next.start)
                    .min(edit.new.start + 1);
                // A gap of one line would take the room of the line itself.
                let length = hidden_until.saturating_sub(new).max(1);
                if length > 1 {
                    self.rows.push(Row::Gap(Lines::new(new, hidden_until - 1)));
                } else {
                    self.push_line(Row::Line {
                        old,
                        new,
                        edit: None,
                    });
                }
                (old, new) = (old + length, new + length);
            }
            let (removed, added) = (
                edit.old.clone().map(|line| line + 1),
                edit.new.clone().map(|line| line + 1),
            );
            let pairs: Vec<(u32, u32)> = match is_split {
                true => removed
                    .chain(std::iter::repeat(0))
                    .zip(added.chain(std::iter::repeat(0)))
                    .take(edit.old.len().max(edit.new.len()))
                    .collect(),
                false => removed
                    .map(|line| (line, 0))
                    .chain(added.map(|line| (0, line)))
                    .collect(),
            };
            pairs.into_iter().for_each(|(old, new)| {
                self.push_line(Row::Line {
                    old,
                    new,
                    edit: Some(index as u32),
                })
            });
            (old, new) = (edit.old.end + 1, edit.new.end + 1);
        }
        self.rows.push(Row::Spacer);
    }

    fn push_line(&mut self, row: Row) {
        self.rows.push(row);
        if !self.hooks.is_empty() {
            [Side::Old, Side::New]
                .into_iter()
                .filter_map(|side| Some((side, row.number(side)?)))
                .for_each(|line| self.push_comments(Some(line)));
        }
    }

    fn push_comments(&mut self, line: Option<(Side, u32)>) {
        for hook in self.hooks.iter().filter(|hook| hook.line == line) {
            self.rows
                .extend((0..hook.comments).map(|comment| Row::Comment(hook.thread, comment)));
        }
    }
}
