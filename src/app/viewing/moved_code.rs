//! Turns a move into folds at both of its ends, and finds what was edited on the way.

use crate::domain::diff::{FileChange, Text};
use crate::domain::folds::move_scope::{MoveEnd, keeps_its_scope};
use crate::domain::folds::moves::{CodeMove, LineSummary, MovedBlock};
use crate::domain::folds::{EditInMove, MovedLines};
use crate::domain::lines::{Lines, Side};

/// How many moved lines stay open on each side of an edit.
const CONTEXT: u32 = 2;

/// One side of a file that code left or arrived in.
pub(super) struct MoveFile<'a> {
    pub change: &'a FileChange,
    pub text: Text,
    /// The lines that the change removes from this side, or adds to it.
    pub changed: &'a [LineSummary],
}

impl MoveFile<'_> {
    fn end_at(&self, lines: Lines) -> MoveEnd<'_> {
        MoveEnd {
            text: &self.text,
            changed: self.changed,
            lines,
        }
    }
}

#[derive(Default)]
pub(super) struct MoveFolds {
    pub left: Vec<MovedLines>,
    pub arrived: Vec<MovedLines>,
    pub edits: Vec<EditInMove>,
}

/// There are no folds for a move that must be read.
pub(super) fn fold_move(from: &MoveFile<'_>, to: &MoveFile<'_>, code_move: &CodeMove) -> MoveFolds {
    let mut folds = MoveFolds::default();
    let first = &code_move.blocks[0];
    if !keeps_its_scope(&from.end_at(first.old), &to.end_at(first.new)) {
        return folds;
    }
    let edits: Vec<_> = code_move
        .blocks
        .windows(2)
        .map(|pair| edit_between(from, to, &pair[0], &pair[1]))
        .collect();
    for (index, block) in code_move.blocks.iter().enumerate() {
        let context_for = |edit: Option<&Option<EditInMove>>| {
            if matches!(edit, Some(Some(_))) {
                CONTEXT
            } else {
                0
            }
        };
        let above = context_for(edits[..index].last());
        let below = context_for(edits.get(index));
        folds.left.push(MovedLines {
            side: Side::Old,
            lines: block.old,
            hidden: lines_to_hide(block.old, 0, 0),
            other_path: to.change.path.clone(),
            other_line: block.new.start,
        });
        folds.arrived.push(MovedLines {
            side: Side::New,
            lines: block.new,
            hidden: lines_to_hide(block.new, above, below),
            other_path: from.change.path.clone(),
            other_line: block.old.start,
        });
    }
    folds.edits = edits.into_iter().flatten().collect();
    folds
}

/// `None` if a fold would take as much room as the lines.
fn lines_to_hide(lines: Lines, open_above: u32, open_below: u32) -> Option<Lines> {
    let (first, last) = (
        lines.start + open_above,
        lines.end.saturating_sub(open_below),
    );
    (first < last).then(|| Lines::new(first, last))
}

/// What differs between two neighbouring blocks, if more than blank lines do.
fn edit_between(
    from: &MoveFile<'_>,
    to: &MoveFile<'_>,
    above: &MovedBlock,
    below: &MovedBlock,
) -> Option<EditInMove> {
    let (old, new) = (&from.text, &to.text);
    let mut old_gap = above.old.end + 1..below.old.start;
    let mut new_gap = above.new.end + 1..below.new.start;
    let is_same =
        |(old_line, new_line): &(u32, u32)| old.raw_line(*old_line) == new.raw_line(*new_line);
    let same_start = old_gap
        .clone()
        .zip(new_gap.clone())
        .take_while(is_same)
        .count() as u32;
    old_gap.start += same_start;
    new_gap.start += same_start;
    let same_end = old_gap
        .clone()
        .rev()
        .zip(new_gap.clone().rev())
        .take_while(is_same)
        .count() as u32;
    old_gap.end -= same_end;
    new_gap.end -= same_end;
    // A line that stayed where it was is no part of the move.
    let left = old_gap.filter(|number| {
        from.changed
            .binary_search_by_key(number, |line| line.number)
            .is_ok()
    });
    let former_lines: Vec<String> = left.map(|number| old.line(number).into()).collect();
    let has_code = former_lines.concat().trim() != ""
        || new_gap.clone().any(|number| new.line(number).trim() != "");
    has_code.then(|| EditInMove {
        after_line: new_gap.start - 1,
        new_length: new_gap.len() as u32,
        former_lines,
    })
}
