//! The kinds of row that the diff pane shows.

use crate::domain::anchor::{Lines, Side};
use crate::tui::findings::LineNumbers;

/// How many unchanged lines are shown around each edit.
pub const CONTEXT: u32 = 3;
/// Lines are numbered from 1, so this stands for a side that lacks the line. It keeps a row small.
pub const NO_LINE: u32 = 0;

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
    /// Read the numbers with [`DiffRow::number`]. `edit` is an index into the file's shown edits.
    /// It is `None` for a line that is unchanged, or only reformatted or renamed.
    Line {
        old: u32,
        new: u32,
        edit: Option<u32>,
    },
    /// An index into the file's moves. It stands for that move's hidden lines.
    Moved(u32),
    /// Says that moved code was edited here. It holds the index of that edit.
    EditInMove(u32),
    /// The indices of an edit in moved code, and of one of the lines that it replaced.
    Former {
        edit: u32,
        line: u32,
    },
    /// The indices of one of the file's comments, and of one of the rows that it takes.
    Comment {
        comment: u32,
        row: u32,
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
