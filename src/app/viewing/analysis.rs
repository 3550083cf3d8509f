//! Reads a whole change, to tell its real edits from the lines that were only moved, reformatted or renamed.

use std::collections::HashSet;

use super::files::FileReader;
use super::moved_code::{MoveFile, fold_move};
use super::rewritten_code;
use crate::domain::diff::{DiffSize, Edit, FileChange, FileDiff, TreeEntry, WhiteSpace};
use crate::domain::folds::moves::{CodeMove, LineSummaries, LineSummary, find_moves};
use crate::domain::folds::{FileFolds, ReadingCounts, Rename, Rewrite, without_rewrites};
use crate::domain::lines::Side;
use crate::error::Result;
use crate::git::Repo;

/// With more files than this, the memory that git2 would keep is worth starting the `git` program for.
const MANY_FILES: usize = 200;

#[derive(Clone, Debug, Default)]
pub struct FileAnalysis {
    pub size: DiffSize,
    pub folds: FileFolds,
    pub counts: ReadingCounts,
    /// The first line of a real edit that is not blank, on each side.
    pub first_removed: Option<u32>,
    pub first_added: Option<u32>,
}

/// What is kept of a file's diff while the other files are read.
struct FileScan {
    size: DiffSize,
    edits: Vec<Edit>,
    lines: LineSummaries,
    rename_candidates: Vec<Rewrite>,
    /// The renames whose definition may be in this file.
    may_define: Vec<Rename>,
    folds: FileFolds,
}

/// The analysis of each of `files`.
pub fn analyse(
    reader: &FileReader,
    files: &[&FileChange],
    white_space: WhiteSpace,
) -> Result<Vec<FileAnalysis>> {
    let repo = if files.len() > MANY_FILES {
        &Repo::open_for_bulk_reading(reader.repo.git_dir())?
    } else {
        &reader.repo
    };
    let mut scans = repo.in_parallel(files, |repo, file| {
        Ok(FileScan::new(
            file,
            repo.diff_with(file, white_space)?,
            files.len(),
        ))
    })?;
    fold_renames(repo, files, white_space, &mut scans)?;
    for scan in &mut scans {
        scan.forget_rewritten_lines();
    }
    fold_moves(repo, files, &mut scans)?;
    Ok(scans.into_iter().map(FileScan::finish).collect())
}

fn fold_renames(
    repo: &Repo,
    files: &[&FileChange],
    white_space: WhiteSpace,
    scans: &mut [FileScan],
) -> Result<()> {
    let to_parse = renames_to_confirm(scans);
    let confirmed = repo.in_parallel(&to_parse, |repo, (index, candidates)| {
        let diff = repo.diff_with(files[*index], white_space)?;
        Ok(rewritten_code::confirmed_renames(
            *index,
            files[*index],
            &diff,
            candidates.clone(),
        ))
    })?;
    for edit in
        rewritten_code::uses_of_renamed_definitions(confirmed.into_iter().flatten().collect())
    {
        scans[edit.file].add_rename(edit.rewrite);
    }
    Ok(())
}

/// The files to parse for renames, each as its index and its candidates.
fn renames_to_confirm(scans: &mut [FileScan]) -> Vec<(usize, Vec<Rewrite>)> {
    let mut foldable =
        rewritten_code::repeated_renames(scans.iter().flat_map(|scan| &scan.rename_candidates));
    let defined: HashSet<&Rename> = scans.iter().flat_map(|scan| &scan.may_define).collect();
    foldable.retain(|rename| defined.contains(rename));
    for scan in scans.iter_mut() {
        scan.rename_candidates.retain(|candidate| {
            candidate
                .renames
                .iter()
                .all(|rename| foldable.contains(rename))
        });
    }

    let is_worth_parsing = |scan: &&FileScan| {
        let candidates = scan
            .rename_candidates
            .iter()
            .map(|candidate| &candidate.lines);
        rewritten_code::is_worth_parsing(candidates, &scan.edits, scans.len())
    };
    let worth_folding: HashSet<&Rename> = scans
        .iter()
        .filter(is_worth_parsing)
        .flat_map(|scan| &scan.rename_candidates)
        .flat_map(|candidate| &candidate.renames)
        .collect();
    scans
        .iter()
        .enumerate()
        .filter(|(_, scan)| {
            is_worth_parsing(scan)
                || scan
                    .may_define
                    .iter()
                    .any(|rename| worth_folding.contains(rename))
        })
        .map(|(index, scan)| (index, scan.rename_candidates.clone()))
        .collect()
}

fn fold_moves(repo: &Repo, files: &[&FileChange], scans: &mut [FileScan]) -> Result<()> {
    let moves = find_moves(&scans.iter().map(|scan| &scan.lines).collect::<Vec<_>>());
    // The moves between two files share one reading of those files.
    let by_files: Vec<&[CodeMove]> = moves
        .chunk_by(|a, b| (a.from_file, a.to_file) == (b.from_file, b.to_file))
        .collect();
    let folded = repo.in_parallel(&by_files, |repo, moves| {
        let (from, to) = (moves[0].from_file, moves[0].to_file);
        let text_of = |entry: Option<TreeEntry>| {
            entry
                .map(|entry| repo.text(entry))
                .transpose()
                .map(Option::unwrap_or_default)
        };
        let from = MoveFile {
            change: files[from],
            text: text_of(files[from].old)?,
            changed: &scans[from].lines.removed,
        };
        let to = MoveFile {
            change: files[to],
            text: text_of(files[to].new)?,
            changed: &scans[to].lines.added,
        };
        Ok(moves
            .iter()
            .map(|code_move| fold_move(&from, &to, code_move))
            .collect::<Vec<_>>())
    })?;
    for (code_move, folds) in moves.iter().zip(folded.into_iter().flatten()) {
        scans[code_move.from_file].folds.moves.extend(folds.left);
        let destination = &mut scans[code_move.to_file].folds;
        destination.moves.extend(folds.arrived);
        destination.edits_in_moves.extend(folds.edits);
    }
    Ok(())
}

impl FileScan {
    fn new(file: &FileChange, diff: FileDiff, file_count: usize) -> Self {
        let size = diff.size();
        let mut lines = LineSummaries {
            removed: Vec::with_capacity(size.removed),
            added: Vec::with_capacity(size.added),
        };
        for (side, number, _) in diff.changed_lines() {
            // The line ending is compared too, since it can be part of a string.
            let line = diff.text(side).raw_line(number).trim_end_matches('\n');
            let summaries = if side == Side::Old {
                &mut lines.removed
            } else {
                &mut lines.added
            };
            summaries.push(LineSummary::new(number, line));
        }
        let rename_candidates = rewritten_code::rename_candidates(file, &diff);
        Self {
            size,
            lines,
            may_define: rename_candidates
                .iter()
                .flat_map(|candidate| rewritten_code::possible_definitions(&diff, candidate))
                .cloned()
                .collect(),
            rename_candidates,
            folds: FileFolds {
                rewrites: rewritten_code::reformatted(file, &diff, file_count),
                ..FileFolds::default()
            },
            edits: diff.edits,
        }
    }

    /// A rename covers a whole edit, so it replaces the reformatted parts of that edit.
    fn add_rename(&mut self, rename: Rewrite) {
        let rewrites = &mut self.folds.rewrites;
        let first = rewrites.partition_point(|known| known.lines.new.end < rename.lines.new.start);
        let end = rewrites.partition_point(|known| known.lines.new.start <= rename.lines.new.end);
        rewrites.splice(first..end, [rename]);
    }

    fn forget_rewritten_lines(&mut self) {
        if self.folds.rewrites.is_empty() {
            return;
        }
        let rest = without_rewrites(&self.edits, &self.folds.rewrites);
        for (side, lines) in [
            (Side::Old, &mut self.lines.removed),
            (Side::New, &mut self.lines.added),
        ] {
            lines.retain(|line| {
                let before = rest.partition_point(|edit| edit.on(side).end < line.number);
                rest.get(before)
                    .is_some_and(|edit| edit.on(side).start < line.number)
            });
        }
    }

    fn finish(mut self) -> FileAnalysis {
        self.folds
            .moves
            .sort_by_key(|moved| (moved.side, moved.lines));
        let folds = self.folds;
        let not_rewritten = self.lines.removed.len() + self.lines.added.len();
        let renaming = folds
            .rewrites
            .iter()
            .filter(|rewrite| !rewrite.renames.is_empty());
        let renamed = renaming.map(|rewrite| rewrite.lines.line_count()).sum();
        let moved = folds.moves.iter().map(|moved| moved.lines.count()).sum();
        let first_real = |side: Side, lines: &[LineSummary]| {
            lines
                .iter()
                .find(|line| !line.is_blank && folds.move_at(side, line.number).is_none())
                .map(|line| line.number)
        };
        FileAnalysis {
            size: self.size,
            counts: ReadingCounts {
                to_read: not_rewritten - moved,
                reformatted: self.size.added + self.size.removed - not_rewritten - renamed,
                renamed,
                moved,
            },
            first_removed: first_real(Side::Old, &self.lines.removed),
            first_added: first_real(Side::New, &self.lines.added),
            folds,
        }
    }
}
