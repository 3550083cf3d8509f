//! Reading files, and diffing one of them.

use crate::domain::diff::WhiteSpace;
use std::ops::{Deref, Range};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use git2::{Blob, DiffOptions, Patch};

use super::diff_notes::{entry_notes, text_notes};
use super::ids::blob_oid;
use super::repo::{Repo, optional};
use crate::domain::diff::{Edit, FileChange, FileDiff, FileMode, Text, TreeEntry};
use crate::domain::ids::{BlobId, CommitId};
use crate::domain::text;
use crate::error::Result;

/// Larger files are named but not shown.
const TEXT_LIMIT: usize = 64_000_000;
/// git calls a file binary if it has a NUL within this many bytes.
const BINARY_PROBE: usize = 8_000;

enum Content<'a> {
    Blob(Blob<'a>),
    Bytes(Vec<u8>),
}

impl Deref for Content<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Blob(blob) => blob.content(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

impl Repo {
    /// Reads a blob. A partial clone fetches it first if necessary.
    pub fn blob(&self, id: BlobId) -> Result<Blob<'_>> {
        if let Some(blob) = optional(self.git.find_blob(blob_oid(id)))? {
            return Ok(blob);
        }
        self.fetch_blobs([id])?;
        Ok(self.git.find_blob(blob_oid(id))?)
    }

    /// The content of a regular file. `None` means that the commit has no such file, and never that reading failed.
    pub fn read(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        match self.entry(commit, path)? {
            Some(entry) if matches!(entry.mode, FileMode::File | FileMode::Executable) => {
                Ok(Some(self.blob(entry.blob)?.content().to_vec()))
            }
            _ => Ok(None),
        }
    }

    /// An entry's text. A binary file's text is empty.
    pub fn text(&self, entry: TreeEntry) -> Result<Text> {
        Ok(as_text(&self.content(Some(entry))?).unwrap_or_default())
    }

    /// A file that one side lacks is empty there, and so is a submodule.
    fn content(&self, entry: Option<TreeEntry>) -> Result<Content<'_>> {
        let Some(entry) = entry.filter(|entry| entry.mode != FileMode::Submodule) else {
            return Ok(Content::Bytes(Vec::new()));
        };
        match &self.bulk_reader {
            Some(reader) => reader.borrow_mut().read(entry.blob).map(Content::Bytes),
            None => self.blob(entry.blob).map(Content::Blob),
        }
    }

    pub fn diff(&self, file: &FileChange) -> Result<FileDiff> {
        self.diff_with(file, WhiteSpace::Compared)
    }

    pub fn diff_with(&self, file: &FileChange, white_space: WhiteSpace) -> Result<FileDiff> {
        diff_contents(
            file,
            &self.content(file.old)?,
            &self.content(file.new)?,
            white_space,
        )
    }
}

fn diff_contents(
    file: &FileChange,
    old_bytes: &[u8],
    new_bytes: &[u8],
    white_space: WhiteSpace,
) -> Result<FileDiff> {
    let mut notes = entry_notes(file);
    let old = as_text(old_bytes);
    let new = as_text(new_bytes);
    if old.is_none() || new.is_none() {
        notes.push(not_text_note(file, old_bytes.len(), new_bytes.len()));
    }
    let (old, new) = match new {
        // Text that replaces a binary file is still shown.
        Some(new) => (old.unwrap_or_default(), new),
        None => (Text::default(), Text::default()),
    };
    let mut diff = FileDiff {
        edits: edits(
            comparable(&old, old_bytes),
            comparable(&new, new_bytes),
            white_space,
        )?,
        old: Arc::new(old),
        new: Arc::new(new),
        notes,
    };
    if diff.edits.is_empty() && diff.old.content() != diff.new.content() {
        diff.notes.push("only white space changed".into());
    }
    diff.notes.extend(text_notes(&diff, file));
    Ok(diff)
}

/// The differences between two texts.
pub fn diff_texts(old: Arc<Text>, new: Arc<Text>) -> Result<FileDiff> {
    Ok(FileDiff {
        edits: edits(
            old.content().as_bytes(),
            new.content().as_bytes(),
            WhiteSpace::Compared,
        )?,
        old,
        new,
        notes: Vec::new(),
    })
}

fn has_byte_order_mark(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some()
}

/// `None` for a file that is binary or too large.
fn as_text(bytes: &[u8]) -> Option<Text> {
    let start = &bytes[..bytes.len().min(BINARY_PROBE)];
    // UTF-16 text is full of NULs, but it starts with a byte-order mark.
    let is_binary = start.contains(&0) && !has_byte_order_mark(bytes);
    if is_binary || bytes.len() > TEXT_LIMIT {
        return None;
    }
    let (decoded, encoding, has_stray_bytes) = UTF_8.decode(bytes);
    if has_stray_bytes && encoding == UTF_8 {
        return Some(Text::with_escaped_bytes(bytes));
    }
    Some(Text::new(decoded.into_owned()))
}

fn not_text_note(file: &FileChange, old_size: usize, new_size: usize) -> String {
    let kind = if old_size.max(new_size) > TEXT_LIMIT {
        "too large to show"
    } else {
        "binary file"
    };
    let mut sizes = Vec::new();
    if file.old.is_some() {
        sizes.push(text::bytes(old_size));
    }
    if file.new.is_some() {
        sizes.push(text::bytes(new_size));
    }
    format!("{kind}, {}", sizes.join(" → "))
}

/// The bytes to compare. A stray byte reads the same as its escape typed out, so the stored bytes are better,
/// provided that they have the same lines as the text.
fn comparable<'a>(text: &'a Text, stored: &'a [u8]) -> &'a [u8] {
    if text.is_empty() || has_byte_order_mark(stored) {
        text.content().as_bytes()
    } else {
        stored
    }
}

fn edits(old: &[u8], new: &[u8], white_space: WhiteSpace) -> Result<Vec<Edit>> {
    let mut options = DiffOptions::new();
    options
        .context_lines(0)
        .force_text(true)
        .indent_heuristic(true)
        .ignore_whitespace(white_space == WhiteSpace::Ignored);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    let mut edits = Vec::with_capacity(patch.num_hunks());
    for index in 0..patch.num_hunks() {
        let (hunk, _) = patch.hunk(index)?;
        edits.push(Edit {
            old: line_indices(hunk.old_start(), hunk.old_lines()),
            new: line_indices(hunk.new_start(), hunk.new_lines()),
        });
    }
    Ok(edits)
}

/// One side of a hunk, counted from 0. git counts from 1, and for an empty side it names the line before.
fn line_indices(start: u32, length: u32) -> Range<u32> {
    let first = if length == 0 { start } else { start - 1 };
    first..first + length
}

#[cfg(test)]
mod tests {
    use super::*;

    fn diff(old: &[u8], new: &[u8]) -> FileDiff {
        let entry = |id| TreeEntry {
            blob: BlobId([id; 20]),
            mode: FileMode::File,
        };
        let file = FileChange {
            path: "a".into(),
            renamed_from: None,
            old: Some(entry(1)),
            new: Some(entry(2)),
        };
        diff_contents(&file, old, new, WhiteSpace::Compared).unwrap()
    }

    #[test]
    fn edits_count_lines_from_zero() {
        let cases: [(&[u8], &[u8], Edit); 5] = [
            (
                b"a\nb\n",
                b"a\nc\n",
                Edit {
                    old: 1..2,
                    new: 1..2,
                },
            ),
            (
                b"a\n",
                b"a\nb\n",
                Edit {
                    old: 1..1,
                    new: 1..2,
                },
            ),
            (
                b"a\nb\n",
                b"b\n",
                Edit {
                    old: 0..1,
                    new: 0..0,
                },
            ),
            (
                b"\xe4\n",
                b"\xf6\n",
                Edit {
                    old: 0..1,
                    new: 0..1,
                },
            ),
            (
                b"\0",
                b"text\n",
                Edit {
                    old: 0..0,
                    new: 0..1,
                },
            ),
        ];
        for (old, new, edit) in cases {
            assert_eq!(diff(old, new).edits, [edit], "{old:?} to {new:?}");
        }
    }

    #[test]
    fn notes_say_what_the_lines_do_not_show() {
        let cases: [(&[u8], &[u8], &str); 7] = [
            (b"a\n", b"b\n", ""),
            (b"a\n", b"\0\0\0", "binary file, 2 B → 3 B"),
            (
                b"a\n",
                b"a\r\n",
                "line endings changed, LF → CRLF, on 1 line",
            ),
            (
                b"a\r\n",
                b"a\n",
                "line endings changed, CRLF → LF, on 1 line",
            ),
            (b"a\n", b"a", "no newline at the end of the file"),
            (
                b"a",
                b"a\n",
                "the newline at the end of the file was missing, and is added",
            ),
            (
                b"a\n",
                b"\xff\xfea\0\n\0",
                "only the encoding or byte-order mark changed",
            ),
        ];
        for (old, new, note) in cases {
            assert_eq!(diff(old, new).notes.join("; "), note);
        }
    }
}
