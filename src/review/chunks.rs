//! Cuts a change into chunks. A chunk is as much of the diff as fits in one prompt, written with line numbers.

use std::ops::Range;

use super::corpus::Corpus;
use super::subject::{ChangedFile, EditGroup, Subject};
use super::tested_code::files_with_their_tests;
use crate::domain::diff::Edit;
use crate::domain::ids::digest;
use crate::domain::text::clip;
use crate::syntax::symbols::{Symbol, SymbolKind, enclosing};

/// At least this many unchanged lines are shown on each side of an edit.
const CONTEXT_LINES: u32 = 3;
/// The function around an edit is shown up to this many lines before it and after it.
const FUNCTION_LINES: u32 = 300;
const CHUNK_BYTES: usize = 40_000;
/// A longer edit is split, so that it can be spread over several chunks.
const EDIT_LINES: u32 = 300;
const LINE_CHARS: usize = 1_000;

#[derive(Default)]
pub struct Chunk<'a> {
    pub files: Vec<EditGroup<'a>>,
    pub diff: String,
    /// Changed files that this chunk's tests test, and that did not fit in it.
    pub tested_elsewhere: Vec<&'a ChangedFile>,
}

impl Chunk<'_> {
    pub fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|file| file.changed.path()).collect()
    }
}

/// A file and its tests go into one chunk if they fit in one.
pub fn chunks<'a>(subject: &'a Subject, corpus: &Corpus) -> Vec<Chunk<'a>> {
    corpus.load_symbols(
        subject
            .reviewable_files()
            .filter_map(|changed| corpus.index_of(changed.path())),
    );
    let mut chunks: Vec<Chunk<'_>> = Vec::new();
    for files in files_with_their_tests(subject) {
        let code = files[0];
        let mut parts = Vec::new();
        for changed in files {
            let symbols = corpus.symbols_of(changed.path());
            for part in split_file(changed, &symbols) {
                let diff = numbered_diff(changed, &part.edits, &symbols);
                parts.push((part, diff));
            }
        }

        let size: usize = parts.iter().map(|(_, diff)| diff.len()).sum();
        let mut chunk = chunks
            .pop_if(|last| last.diff.len() + size <= size_limit_for(code.path()))
            .unwrap_or_default();
        for (part, diff) in parts {
            if !chunk.diff.is_empty() && chunk.diff.len() + diff.len() > CHUNK_BYTES {
                chunks.push(std::mem::take(&mut chunk));
                if part.changed.path() != code.path() {
                    chunk.tested_elsewhere.push(code);
                }
            }
            chunk.files.push(part);
            chunk.diff.push_str(&diff);
        }
        chunks.push(chunk);
    }
    chunks
}

/// How large a chunk may become by taking in the file at `path`.
///
/// One path in four has a lower limit, and so tends to start a chunk. An edit to one file then moves few of the
/// boundaries between chunks, and the stored replies for the other chunks stay usable.
fn size_limit_for(path: &str) -> usize {
    if digest([path]).starts_with(['0', '1', '2', '3']) {
        CHUNK_BYTES / 2
    } else {
        CHUNK_BYTES
    }
}

/// The edits of a file, in groups that each fit in a chunk. A file with no edits gives one empty group.
fn split_file<'a>(changed: &'a ChangedFile, symbols: &[Symbol]) -> Vec<EditGroup<'a>> {
    let mut groups = Vec::new();
    let mut edits: Vec<Edit> = Vec::new();
    let mut size = 0;
    let size_of = |edits: &[Edit]| numbered_diff(changed, edits, symbols).len();
    for edit in changed.diff.edits.iter().flat_map(split_edit) {
        // Two edits in one function share its lines.
        let previous = Vec::from_iter(edits.last().cloned());
        size += size_of(&[&previous[..], std::slice::from_ref(&edit)].concat())
            .saturating_sub(size_of(&previous));
        if !edits.is_empty() && size > CHUNK_BYTES {
            groups.push(EditGroup { changed, edits });
            edits = Vec::new();
            size = size_of(std::slice::from_ref(&edit));
        }
        edits.push(edit);
    }
    groups.push(EditGroup { changed, edits });
    groups
}

fn split_edit(edit: &Edit) -> impl Iterator<Item = Edit> {
    let longer_side = edit.old.len().max(edit.new.len()) as u32;
    (0..longer_side.div_ceil(EDIT_LINES)).map(|index| Edit {
        old: nth_part(&edit.old, index),
        new: nth_part(&edit.new, index),
    })
}

fn nth_part(range: &Range<u32>, index: u32) -> Range<u32> {
    let start = range.start + index * EDIT_LINES;
    start.min(range.end)..(start + EDIT_LINES).min(range.end)
}

/// The lines of the head that are shown with an edit, counted from 0: the functions that it starts and ends in.
pub fn lines_shown_with(edit: &Edit, symbols: &[Symbol]) -> Range<u32> {
    let function_at = |line: u32| {
        let symbol = enclosing(symbols, line)?;
        (symbol.kind == SymbolKind::Function).then_some(symbol.lines)
    };
    let Range { start, end } = edit.new;
    // An edit that only removes lines has none of its own, so it belongs to the line above.
    let first = function_at((start + 1).min(end)).map_or(start, |lines| lines.start - 1);
    let last = function_at(end).map_or(end, |lines| lines.end);
    let first = first.clamp(
        start.saturating_sub(FUNCTION_LINES),
        start.saturating_sub(CONTEXT_LINES),
    );
    first..last.clamp(end + CONTEXT_LINES, end + FUNCTION_LINES)
}

/// `edits` as a diff in which the head's lines carry their numbers, so that a reply can point to them.
pub fn numbered_diff(changed: &ChangedFile, edits: &[Edit], symbols: &[Symbol]) -> String {
    let mut text = file_heading(changed);
    let mut written_until = 0;
    for (index, edit) in edits.iter().enumerate() {
        let next_start = match edits.get(index + 1) {
            Some(next) => next.new.start,
            None => changed.diff.new.len(),
        };
        let shown = lines_shown_with(edit, symbols);
        let start = shown.start.max(written_until);
        let end = shown.end.min(next_start);
        if index > 0 && start > written_until {
            text.push_str("...\n");
        }
        push_new_lines(&mut text, changed, start..edit.new.start);
        for line in changed.removed_by(edit) {
            text.extend(["-", &clip(line, LINE_CHARS), "\n"]);
        }
        push_new_lines(&mut text, changed, edit.new.start..end);
        written_until = end;
    }
    text
}

fn file_heading(changed: &ChangedFile) -> String {
    let file = &changed.file;
    let mut heading = format!("\nFILE {}", file.path);
    if let Some(old_path) = &file.renamed_from {
        heading.push_str(&format!(" (renamed from {old_path})"));
    }
    if file.old.is_none() {
        heading.push_str(" (new)");
    }
    if file.new.is_none() {
        heading.push_str(" (deleted)");
    }
    for note in &changed.diff.notes {
        heading.push_str(&format!(" ({note})"));
    }
    heading + "\n"
}

/// `indices` count from 0.
fn push_new_lines(text: &mut String, changed: &ChangedFile, indices: Range<u32>) {
    for number in indices.start + 1..=indices.end {
        let sign = if changed.adds(number) { "+" } else { " " };
        let line = clip(changed.diff.new.line(number), LINE_CHARS);
        text.extend([number.to_string().as_str(), sign, &line, "\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_edit_is_split() {
        let cases = [
            (0..2, 0..1, vec![(0..2, 0..1)]),
            (5..6, 5..405, vec![(5..6, 5..305), (6..6, 305..405)]),
        ];
        for (old, new, expected) in cases {
            let parts: Vec<_> = split_edit(&Edit { old, new })
                .map(|part| (part.old, part.new))
                .collect();
            assert_eq!(parts, expected);
        }
    }

    #[test]
    fn the_new_lines_of_a_diff_are_numbered() {
        let edits = vec![
            Edit {
                old: 0..1,
                new: 0..1,
            },
            Edit {
                old: 8..8,
                new: 8..9,
            },
        ];
        let changed = ChangedFile::example(
            "x.py",
            "a\nb\nc\nd\ne\nf\ng\nh\n",
            "A\nb\nc\nd\ne\nf\ng\nh\ni\n",
            edits,
        );
        assert_eq!(
            numbered_diff(&changed, &changed.diff.edits, &[]),
            "\nFILE x.py\n-a\n1+A\n2 b\n3 c\n4 d\n...\n6 f\n7 g\n8 h\n9+i\n"
        );
    }
}
