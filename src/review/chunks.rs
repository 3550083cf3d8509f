//! Cuts a change into chunks. A chunk is as much of the diff as fits in one prompt, written with line numbers.

use std::ops::Range;

use super::subject::{ChangedFile, EditGroup, Subject};
use crate::domain::diff::Edit;
use crate::domain::ids::digest;
use crate::domain::role::FileRole;
use crate::domain::text::clip;

/// How many unchanged lines are shown on each side of an edit.
pub const CONTEXT_LINES: u32 = 3;
const CHUNK_BYTES: usize = 28_000;
/// A longer edit is split, so that it can be spread over several chunks.
const EDIT_LINES: u32 = 300;
const LINE_CHARS: usize = 1_000;

pub struct Chunk<'a> {
    pub files: Vec<EditGroup<'a>>,
    pub diff: String,
}

impl Chunk<'_> {
    pub fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|file| file.changed.path()).collect()
    }
}

/// Product code comes first, so that a cap on tokens leaves out what matters least.
pub fn chunks(subject: &Subject) -> Vec<Chunk<'_>> {
    let mut files: Vec<&ChangedFile> = subject.reviewable_files().collect();
    files.sort_by_key(|changed| {
        (
            changed.role() == FileRole::Document,
            changed.role().is_test(),
        )
    });

    let mut chunks: Vec<Chunk<'_>> = Vec::new();
    for changed in files {
        let limit = size_limit_for(changed.path());
        for part in split_file(changed) {
            let diff = numbered_diff(changed, &part.edits);
            match chunks.last_mut() {
                Some(chunk) if chunk.diff.len() + diff.len() <= limit => {
                    chunk.files.push(part);
                    chunk.diff.push_str(&diff);
                }
                _ => chunks.push(Chunk {
                    files: vec![part],
                    diff,
                }),
            }
        }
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
fn split_file(changed: &ChangedFile) -> Vec<EditGroup<'_>> {
    let mut groups = Vec::new();
    let mut edits = Vec::new();
    let mut size = 0;
    for edit in changed.diff.edits.iter().flat_map(split_edit) {
        let edit_size = numbered_diff(changed, std::slice::from_ref(&edit)).len();
        if size > 0 && size + edit_size > CHUNK_BYTES {
            groups.push(EditGroup { changed, edits });
            edits = Vec::new();
            size = 0;
        }
        size += edit_size;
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

/// `edits` as a diff in which the head's lines carry their numbers, so that a reply can point to them.
pub fn numbered_diff(changed: &ChangedFile, edits: &[Edit]) -> String {
    let mut text = file_heading(changed);
    let mut written_until = 0;
    for (index, edit) in edits.iter().enumerate() {
        let next_start = match edits.get(index + 1) {
            Some(next) => next.new.start,
            None => changed.diff.new.len(),
        };
        let start = edit
            .new
            .start
            .saturating_sub(CONTEXT_LINES)
            .max(written_until);
        let end = (edit.new.end + CONTEXT_LINES).min(next_start);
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
            numbered_diff(&changed, &changed.diff.edits),
            "\nFILE x.py\n-a\n1+A\n2 b\n3 c\n4 d\n...\n6 f\n7 g\n8 h\n9+i\n"
        );
    }
}
