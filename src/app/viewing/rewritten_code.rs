//! Finds the lines of a change that were only reformatted, or that only repeat a rename.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use crate::domain::diff::{Edit, FileChange, FileDiff};
use crate::domain::folds::candidates::is_name_character;
use crate::domain::folds::{Rename, Rewrite, candidates};
use crate::domain::lines::Side;
use crate::domain::path::{file_name, folder_of, stem};
use crate::review::names::may_define;
use crate::syntax::Language;
use crate::syntax::rewrites::confirmed_rewrites;
use crate::syntax::symbols::{Symbol, symbols};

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

/// A definition whose name the change replaces.
pub(super) struct RenamedDefinition {
    rename: Rename,
    /// The names by which other files can reach it, as in `module.name`. `None` for a member, which any object may have.
    modules: Option<[String; 2]>,
}

pub(super) struct RenamingEdit {
    /// An index into the change's files.
    pub file: usize,
    pub rewrite: Rewrite,
    new_code: String,
    defines: Vec<RenamedDefinition>,
}

/// The edit's renames whose definition it may hold. This saves parsing the other files for definitions.
pub(super) fn possible_definitions<'a>(
    diff: &'a FileDiff,
    candidate: &'a Rewrite,
) -> impl Iterator<Item = &'a Rename> {
    let new_code = diff.new.slice(&candidate.lines.new);
    candidate
        .renames
        .iter()
        .filter(|rename| new_code.lines().any(|line| may_define(line, &rename.to)))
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
    let new_symbols = LazyCell::new(|| symbols(language, diff.new.content()));
    let modules = [stem(&file.path), file_name(folder_of(&file.path))].map(String::from);
    let definition_in = |rewrite: &Rewrite, rename: &Rename| {
        let is_there =
            |symbol: &&Symbol| symbol.name == rename.to && rewrite.touches(Side::New, symbol.lines);
        let symbol = new_symbols.iter().find(is_there)?;
        Some(RenamedDefinition {
            rename: rename.clone(),
            modules: (!symbol.is_member).then(|| modules.clone()),
        })
    };
    let describe = |rewrite: Rewrite| {
        let defines = possible_definitions(diff, &rewrite)
            .filter_map(|rename| definition_in(&rewrite, rename))
            .collect();
        RenamingEdit {
            file: index,
            new_code: diff.new.slice(&rewrite.lines.new).into(),
            rewrite,
            defines,
        }
    };
    confirmed_rewrites(language, diff, candidates)
        .into_iter()
        .map(describe)
        .collect()
}

/// The edits that only follow a renamed definition. Without one, the code now uses something else.
pub(super) fn uses_of_renamed_definitions(mut edits: Vec<RenamingEdit>) -> Vec<RenamingEdit> {
    let definitions: Vec<RenamedDefinition> = edits
        .extract_if(.., |edit| !edit.defines.is_empty())
        .flat_map(|edit| edit.defines)
        .collect();
    edits.retain(|edit| {
        let is_defined = |rename: &Rename| {
            definitions.iter().any(|definition| {
                definition.rename == *rename && definition.may_be_meant_in(&edit.new_code)
            })
        };
        edit.rewrite.renames.iter().all(is_defined)
    });
    edits
}

impl RenamedDefinition {
    /// A function at the top level is not meant by `object.name`.
    fn may_be_meant_in(&self, code: &str) -> bool {
        let Some(modules) = &self.modules else {
            return true;
        };
        let as_member = format!(".{}", self.rename.to);
        let mut qualifiers = code
            .match_indices(&as_member)
            .map(|(dot, _)| code[..dot].rsplit(|c| !is_name_character(c)).next());
        qualifiers.all(|qualifier| {
            modules
                .iter()
                .any(|module| !module.is_empty() && Some(module.as_str()) == qualifier)
        })
    }
}
