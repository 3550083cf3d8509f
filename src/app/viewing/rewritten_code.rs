//! Finds the lines of a change that were only reformatted, or that only repeat a rename.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::domain::definition_lines::has_definition_keyword;
use crate::domain::diff::{Edit, FileChange, FileDiff};
use crate::domain::folds::{Rename, Rewrite, candidates};
use crate::syntax::Language;
use crate::syntax::rewrites::confirmed_rewrites;

/// A name that is replaced in fewer edits than this is quickly read each time.
const MIN_EDITS_FOR_RENAME: usize = 3;
/// A larger file is data or a bundle.
const MAX_PARSED_BYTES: usize = 1_000_000;
/// Up to this many files, every file that may have a rewrite is parsed.
const FILES_ALWAYS_PARSED: usize = 150;

/// The language to parse a file in. A file that was renamed into another language has none.
fn language_of(file: &FileChange, diff: &FileDiff) -> Option<Language> {
    let is_small = diff.old.content().len().max(diff.new.content().len()) <= MAX_PARSED_BYTES;
    let has_both_sides = file.old.is_some() && file.new.is_some();
    Language::of(&file.path).filter(|language| {
        is_small && has_both_sides && Language::of(file.old_path()) == Some(*language)
    })
}

/// Parsing is the slow part. So in a large change, a file is parsed only if that may save half of its reading.
pub(super) fn is_worth_parsing<'a>(
    candidates: impl Iterator<Item = &'a Edit>,
    edits: &[Edit],
    file_count: usize,
) -> bool {
    let saved: usize = candidates.map(Edit::line_count).sum();
    saved > 0
        && (file_count <= FILES_ALWAYS_PARSED
            || saved * 2 >= edits.iter().map(Edit::line_count).sum())
}

pub(super) fn reformatted(file: &FileChange, diff: &FileDiff, file_count: usize) -> Vec<Rewrite> {
    let Some(language) = language_of(file, diff) else {
        return Vec::new();
    };
    let candidates = candidates::formatting(diff);
    if !is_worth_parsing(candidates.iter(), &diff.edits, file_count) {
        return Vec::new();
    }
    confirmed_rewrites(
        language,
        diff,
        candidates
            .into_iter()
            .map(|lines| Rewrite {
                lines,
                renames: Vec::new(),
            })
            .collect(),
    )
}

/// The edits that may only replace names.
pub(super) fn rename_candidates(file: &FileChange, diff: &FileDiff) -> Vec<Rewrite> {
    if language_of(file, diff).is_none() {
        return Vec::new();
    }
    let mut is_whole: HashMap<Rename, bool> = HashMap::new();
    let mut found = Vec::new();
    for edit in &diff.edits {
        let renames =
            candidates::replaced_names(diff.old.slice(&edit.old), diff.new.slice(&edit.new))
                .unwrap_or_default();
        if !renames.is_empty()
            && renames.iter().all(|rename| {
                *is_whole
                    .entry(rename.clone())
                    .or_insert_with(|| candidates::is_whole_rename(diff, rename))
            })
        {
            found.push(Rewrite {
                lines: edit.clone(),
                renames,
            });
        }
    }
    found
}

/// The renames that many of `candidates` make.
pub(super) fn repeated_renames<'a>(
    candidates: impl Iterator<Item = &'a Rewrite>,
) -> HashSet<Rename> {
    let mut counts: HashMap<&Rename, usize> = HashMap::new();
    for rename in candidates.flat_map(|candidate| &candidate.renames) {
        *counts.entry(rename).or_default() += 1;
    }
    counts
        .into_iter()
        .filter(|(_, edits)| *edits >= MIN_EDITS_FOR_RENAME)
        .map(|(rename, _)| rename.clone())
        .collect()
}

pub(super) struct RenamingEdit {
    /// An index into the change's files.
    pub file: usize,
    pub rewrite: Rewrite,
    has_definition: bool,
}

pub(super) fn confirmed_renames(
    index: usize,
    file: &FileChange,
    diff: &FileDiff,
    candidates: Vec<Rewrite>,
) -> Vec<RenamingEdit> {
    let Some(language) = language_of(file, diff) else {
        return Vec::new();
    };
    let describe = |rewrite: Rewrite| {
        let has_definition = diff
            .new
            .slice(&rewrite.lines.new)
            .lines()
            .any(has_definition_keyword);
        RenamingEdit {
            file: index,
            rewrite,
            has_definition,
        }
    };
    confirmed_rewrites(language, diff, candidates)
        .into_iter()
        .map(describe)
        .collect()
}

/// Takes out one edit for each rename, so that it is shown: the one with the definition, or else the first.
pub(super) fn without_first_of_each_rename(mut edits: Vec<RenamingEdit>) -> Vec<RenamingEdit> {
    edits.sort_by_key(|edit| !edit.has_definition);
    let mut shown = BTreeSet::new();
    edits.retain(|edit| {
        let known_before = shown.len();
        shown.extend(edit.rewrite.renames.iter().cloned());
        shown.len() == known_before
    });
    edits
}
