//! Turns a move into folds at both of its ends, and finds what was edited on the way.

use crate::domain::diff::{FileChange, TreeEntry};
use crate::domain::folds::moves::{CodeMove, LineSummary, MovedBlock};
use crate::domain::folds::{EditInMove, MovedLines};
use crate::domain::lines::{Lines, Side};
use crate::error::Result;
use crate::git::Repo;

/// How many moved lines stay open on each side of an edit.
const CONTEXT: u32 = 2;

#[derive(Default)]
pub(super) struct MoveFolds {
    pub left: Vec<MovedLines>,
    pub arrived: Vec<MovedLines>,
    pub edits: Vec<EditInMove>,
}

/// `removed` has the lines that the change removes from the file that the code left.
pub(super) fn fold_move(
    repo: &Repo,
    files: &[&FileChange],
    removed: &[LineSummary],
    code_move: &CodeMove,
) -> Result<MoveFolds> {
    let (from, to) = (files[code_move.from_file], files[code_move.to_file]);
    let edits = edits_between(repo, from.old, to.new, removed, &code_move.blocks)?;
    let mut folds = MoveFolds::default();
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
            other_path: to.path.clone(),
            other_line: block.new.start,
        });
        folds.arrived.push(MovedLines {
            side: Side::New,
            lines: block.new,
            hidden: lines_to_hide(block.new, above, below),
            other_path: from.path.clone(),
            other_line: block.old.start,
        });
    }
    folds.edits = edits.into_iter().flatten().collect();
    Ok(folds)
}

/// `None` if a fold would take as much room as the lines.
fn lines_to_hide(lines: Lines, open_above: u32, open_below: u32) -> Option<Lines> {
    let (first, last) = (
        lines.start + open_above,
        lines.end.saturating_sub(open_below),
    );
    (first < last).then(|| Lines::new(first, last))
}

/// For each pair of neighbouring blocks, what differs between them.
fn edits_between(
    repo: &Repo,
    old: Option<TreeEntry>,
    new: Option<TreeEntry>,
    removed: &[LineSummary],
    blocks: &[MovedBlock],
) -> Result<Vec<Option<EditInMove>>> {
    let (Some(old), Some(new), [_, _, ..]) = (old, new, blocks) else {
        return Ok(Vec::new());
    };
    let (old, new) = (repo.text(old)?, repo.text(new)?);
    let edit_between = |pair: &[MovedBlock]| {
        let mut old_gap = pair[0].old.end + 1..pair[1].old.start;
        let mut new_gap = pair[0].new.end + 1..pair[1].new.start;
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
            removed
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
    };
    Ok(blocks.windows(2).map(edit_between).collect())
}
