//! *Folds*: the changed lines that need no reading, because they were only reformatted, renamed or moved.
//!
//! A *rewrite* replaces lines in place and keeps their tokens. A *move* takes lines elsewhere, byte for byte. What is
//! left is a *real edit*. Wherever there is doubt, a line is a real edit.

pub mod candidates;
pub mod move_scope;
pub mod moves;

use std::fmt;

use super::diff::Edit;
use super::lines::{Lines, Side};
use super::path::RepoPath;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rename {
    pub from: String,
    pub to: String,
}

impl fmt::Display for Rename {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} → {}", self.from, self.to)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    /// A part of one edit, or several whole edits with the lines between them.
    pub lines: Edit,
    /// Empty if only the formatting changed.
    pub renames: Vec<Rename>,
}

impl Rewrite {
    /// A side on which it has no line lies between two lines, and touches both.
    pub fn touches(&self, side: Side, lines: Lines) -> bool {
        let own = self.lines.on(side);
        if own.is_empty() {
            lines.start <= own.start + 1 && own.start <= lines.end
        } else {
            own.start < lines.end && lines.start <= own.end
        }
    }
}

/// One end of a move: lines that left this file, on the old side, or that arrived in it, on the new side.
#[derive(Clone, Debug, PartialEq)]
pub struct MovedLines {
    pub side: Side,
    pub lines: Lines,
    /// Those of `lines` that are folded. The others are context for an edit.
    pub hidden: Option<Lines>,
    pub other_path: RepoPath,
    /// The line at the other end that matches the first of `lines`.
    pub other_line: u32,
}

/// Lines in the middle of moved code that did not arrive as they left.
#[derive(Clone, Debug, PartialEq)]
pub struct EditInMove {
    /// The last new line before the edit.
    pub after_line: u32,
    pub new_length: u32,
    pub former_lines: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileFolds {
    /// In order.
    pub rewrites: Vec<Rewrite>,
    /// By side, and then in order.
    pub moves: Vec<MovedLines>,
    /// In order.
    pub edits_in_moves: Vec<EditInMove>,
}

impl FileFolds {
    pub fn is_empty(&self) -> bool {
        self.rewrites.is_empty() && self.moves.is_empty()
    }

    /// The index of the move that has this line.
    pub fn move_at(&self, side: Side, number: u32) -> Option<usize> {
        let index = self
            .moves
            .partition_point(|moved| (moved.side, moved.lines.end) < (side, number));
        let moved = self.moves.get(index)?;
        (moved.side == side && moved.lines.contains(number)).then_some(index)
    }

    /// What this new line was before it was moved, if it was edited on the way.
    pub fn former_line(&self, number: u32) -> Option<&str> {
        let before = self
            .edits_in_moves
            .partition_point(|edit| edit.after_line < number);
        let edit = self.edits_in_moves[..before].last()?;
        let offset = number - edit.after_line - 1;
        edit.former_lines
            .get(offset as usize)
            .filter(|_| offset < edit.new_length)
            .map(String::as_str)
    }

    /// Takes away every fold that hides any of `lines`. Returns whether there was one.
    pub fn open(&mut self, side: Side, lines: Lines) -> bool {
        let rewrites_before = self.rewrites.len();
        self.rewrites
            .retain(|rewrite| !rewrite.touches(side, lines));
        let mut has_opened = self.rewrites.len() < rewrites_before;
        for moved in self.moves.iter_mut().filter(|moved| moved.side == side) {
            has_opened |= moved
                .hidden
                .take_if(|hidden| hidden.distance(lines) == 0)
                .is_some();
        }
        has_opened
    }
}

/// What is left of `edits` when the lines of `rewrites` are taken out. Both must be in order.
pub fn without_rewrites<'a>(
    edits: &[Edit],
    rewrites: impl IntoIterator<Item = &'a Rewrite>,
) -> Vec<Edit> {
    let mut rewrites = rewrites
        .into_iter()
        .map(|rewrite| &rewrite.lines)
        .peekable();
    let mut rest = Vec::new();
    let mut next_old = 0;
    let mut next_new = 0;
    for edit in edits {
        next_old = next_old.max(edit.old.start);
        next_new = next_new.max(edit.new.start);
        while let Some(rewrite) = rewrites
            .next_if(|next| next.old.start <= edit.old.end && next.new.start <= edit.new.end)
        {
            rest.push(Edit {
                old: next_old..rewrite.old.start,
                new: next_new..rewrite.new.start,
            });
            next_old = rewrite.old.end;
            next_new = rewrite.new.end;
        }
        rest.push(Edit {
            old: next_old..edit.old.end,
            new: next_new..edit.new.end,
        });
    }
    rest.retain(|edit| edit.line_count() > 0);
    rest
}

/// The changed lines of a file or a change, counted by whether they need reading.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ReadingCounts {
    pub to_read: usize,
    pub reformatted: usize,
    pub renamed: usize,
    pub moved: usize,
}

impl ReadingCounts {
    pub fn folded(self) -> usize {
        self.reformatted + self.renamed + self.moved
    }

    /// As in `80 moved, 4 reformatted`.
    pub fn folded_in_words(self) -> String {
        let kinds = [
            (self.moved, "moved"),
            (self.reformatted, "reformatted"),
            (self.renamed, "renamed"),
        ];
        let parts: Vec<String> = kinds
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, word)| format!("{number} {word}"))
            .collect();
        parts.join(", ")
    }
}

impl std::iter::Sum for ReadingCounts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            to_read: a.to_read + b.to_read,
            reformatted: a.reformatted + b.reformatted,
            renamed: a.renamed + b.renamed,
            moved: a.moved + b.moved,
        })
    }
}
