//! Turns a move into folds at both of its ends, and finds what was edited on the way.

use crate::domain::diff::{FileChange, Text, TreeEntry};
use crate::domain::folds::moves::{CodeMove, MovedBlock};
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

pub(super) fn fold_move(
    repo: &Repo,
    files: &[&FileChange],
    code_move: &CodeMove,
) -> Result<MoveFolds> {
    let (from, to) = (files[code_move.from_file], files[code_move.to_file]);
    let edits = edits_between(repo, from.old, to.new, &code_move.blocks)?;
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
    blocks: &[MovedBlock],
) -> Result<Vec<Option<EditInMove>>> {
    let (Some(old), Some(new), [_, _, ..]) = (old, new, blocks) else {
        return Ok(Vec::new());
    };
    let (old, new) = (repo.text(old)?, repo.text(new)?);
    let between = |text: &Text, above: Lines, below: Lines| -> Vec<String> {
        (above.end + 1..below.start)
            .map(|number| text.line(number).into())
            .collect()
    };
    let edit_between = |pair: &[MovedBlock]| {
        let former_lines = between(&old, pair[0].old, pair[1].old);
        let new_lines = between(&new, pair[0].new, pair[1].new);
        (former_lines != new_lines).then(|| EditInMove {
            after_line: pair[0].new.end,
            new_length: new_lines.len() as u32,
            former_lines,
        })
    };
    Ok(blocks.windows(2).map(edit_between).collect())
}
