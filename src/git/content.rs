//! Reading files, and diffing one of them.

use std::sync::Arc;

use git2::{Blob, DiffOptions, Patch};

use super::{Repo, blob_oid};
use crate::domain::diff::{Edit, FileChange, FileDiff, FileMode, Text, TreeEntry};
use crate::domain::ids::{BlobId, CommitId};
use crate::domain::text::{bytes, count};
use crate::error::Result;

/// Larger files are named but not shown.
const TEXT_LIMIT: usize = 64_000_000;
/// As far as git looks for a NUL before it calls a file text.
const BINARY_PROBE: usize = 8_000;

impl Repo {
    pub fn blob(&self, id: BlobId) -> Result<Blob<'_>> {
        if let Ok(blob) = self.git.find_blob(blob_oid(id)) {
            return Ok(blob);
        }
        self.fetch_blobs([id])?;
        Ok(self.git.find_blob(blob_oid(id))?)
    }

    pub fn read(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self
            .entry(commit, path)?
            .filter(|entry| matches!(entry.mode, FileMode::File | FileMode::Executable));
        entry
            .map(|entry| Ok(self.blob(entry.blob)?.content().to_vec()))
            .transpose()
    }

    /// An entry's text. That of a binary file is empty.
    pub fn text(&self, entry: TreeEntry) -> Result<Text> {
        let blob = self.content(Some(entry))?;
        Ok(as_text(bytes_of(&blob)).unwrap_or_default())
    }

    fn content(&self, entry: Option<TreeEntry>) -> Result<Option<Blob<'_>>> {
        entry
            .filter(|entry| entry.mode != FileMode::Submodule)
            .map(|entry| self.blob(entry.blob))
            .transpose()
    }

    pub fn diff(&self, file: &FileChange) -> Result<FileDiff> {
        let (old_blob, new_blob) = (self.content(file.old)?, self.content(file.new)?);
        let (old_bytes, new_bytes) = (bytes_of(&old_blob), bytes_of(&new_blob));
        let mut notes = entry_notes(file);
        let (old, new) = match (as_text(old_bytes), as_text(new_bytes)) {
            (Some(old), Some(new)) => (old, new),
            (old, new) => {
                let what = if old_bytes.len().max(new_bytes.len()) > TEXT_LIMIT {
                    "too large to show"
                } else {
                    "binary file"
                };
                let sizes = [
                    file.old.map(|_| bytes(old_bytes.len())),
                    file.new.map(|_| bytes(new_bytes.len())),
                ];
                notes.push(format!(
                    "{what}, {}",
                    sizes.into_iter().flatten().collect::<Vec<_>>().join(" → ")
                ));
                // Text that replaces a binary file is still shown.
                (
                    Text::default(),
                    new.filter(|_| old.is_none()).unwrap_or_default(),
                )
            }
        };
        let edits = edits(comparable(&old, old_bytes), comparable(&new, new_bytes))?;
        let mut diff = FileDiff {
            old: Arc::new(old),
            new: Arc::new(new),
            edits,
            notes,
        };
        diff.notes.extend(text_notes(&diff, file));
        Ok(diff)
    }
}

/// The differences between two texts.
pub fn diff_texts(old: Arc<Text>, new: Arc<Text>) -> Result<FileDiff> {
    Ok(FileDiff {
        edits: edits(old.content().as_bytes(), new.content().as_bytes())?,
        old,
        new,
        notes: Vec::new(),
    })
}

fn bytes_of<'a>(blob: &'a Option<Blob<'_>>) -> &'a [u8] {
    blob.as_ref().map_or(&[], Blob::content)
}

fn as_text(bytes: &[u8]) -> Option<Text> {
    let is_binary = |bytes: &[u8]| bytes[..bytes.len().min(BINARY_PROBE)].contains(&0);
    if bytes.len() > TEXT_LIMIT
        || (is_binary(bytes) && encoding_rs::Encoding::for_bom(bytes).is_none())
    {
        return None;
    }
    Some(Text::new(encoding_rs::UTF_8.decode(bytes).0.into_owned()))
}

/// The stored bytes where their lines are the text's lines, so that bytes which decode alike still differ.
fn comparable<'a>(text: &'a Text, stored: &'a [u8]) -> &'a [u8] {
    if text.is_empty() || encoding_rs::Encoding::for_bom(stored).is_some() {
        text.content().as_bytes()
    } else {
        stored
    }
}

fn edits(old: &[u8], new: &[u8]) -> Result<Vec<Edit>> {
    let mut options = DiffOptions::new();
    options
        .context_lines(0)
        .force_text(true)
        .indent_heuristic(true);
    let patch = Patch::from_buffers(old, None, new, None, Some(&mut options))?;
    // An empty side of a hunk names the line before it, which is where its range starts from 0.
    let range = |start: u32, length: u32| {
        if length == 0 {
            start..start
        } else {
            start - 1..start - 1 + length
        }
    };
    (0..patch.num_hunks())
        .map(|index| {
            let (hunk, _) = patch.hunk(index)?;
            Ok(Edit {
                old: range(hunk.old_start(), hunk.old_lines()),
                new: range(hunk.new_start(), hunk.new_lines()),
            })
        })
        .collect()
}

fn entry_notes(file: &FileChange) -> Vec<String> {
    let mut notes = Vec::new();
    if let (Some(old), Some(new)) = (file.old, file.new)
        && old.mode != new.mode
    {
        notes.push(format!("mode changed: {} → {}", old.mode, new.mode));
    }
    let commits = [file.old, file.new]
        .into_iter()
        .flatten()
        .filter(|entry| entry.mode == FileMode::Submodule);
    let commits: Vec<String> = commits
        .map(|entry| format!("{:.7}", blob_oid(entry.blob).to_string()))
        .collect();
    if !commits.is_empty() {
        notes.push(format!("submodule at {}", commits.join(" → ")));
    }
    match file.new.or(file.old).map(|entry| entry.mode) {
        Some(FileMode::Symlink) => notes.push("symlink; the line is its target".into()),
        Some(FileMode::Executable) if file.old.is_none() => notes.push("executable".into()),
        _ => {}
    }
    notes
}

fn text_notes(diff: &FileDiff, file: &FileChange) -> Vec<String> {
    let mut notes = Vec::new();
    let pairs = diff
        .edits
        .iter()
        .flat_map(|edit| edit.old.clone().zip(edit.new.clone()));
    let (mut to_crlf, mut to_lf) = (0, 0);
    for (old, new) in
        pairs.map(|(old, new)| (diff.old.raw_line(old + 1), diff.new.raw_line(new + 1)))
    {
        to_crlf +=
            usize::from(new.ends_with("\r\n") && old.ends_with('\n') && !old.ends_with("\r\n"));
        to_lf +=
            usize::from(old.ends_with("\r\n") && new.ends_with('\n') && !new.ends_with("\r\n"));
    }
    for (lines, direction) in [(to_crlf, "LF → CRLF"), (to_lf, "CRLF → LF")] {
        notes.extend((lines > 0).then(|| {
            format!(
                "line endings changed, {direction}, on {}",
                count(lines, "line")
            )
        }));
    }
    let touches_end = diff
        .edits
        .last()
        .is_some_and(|edit| edit.new.end == diff.new.len());
    let is_link = file
        .new
        .or(file.old)
        .is_some_and(|entry| entry.mode == FileMode::Symlink);
    if touches_end && !is_link && diff.new.lacks_final_newline() {
        notes.push("no newline at the end of the file".into());
    } else if touches_end && !is_link && diff.old.lacks_final_newline() && file.new.is_some() {
        notes.push("the newline at the end of the file was missing, and is added".into());
    }
    if diff.edits.is_empty() && diff.notes.is_empty() {
        match (file.old, file.new) {
            (Some(old), Some(new)) if old.blob != new.blob => {
                notes.push("only the encoding or byte-order mark changed".into())
            }
            (Some(_), Some(_)) if file.renamed_from.is_some() => {
                notes.push("content unchanged".into())
            }
            (Some(_), Some(_)) => {}
            _ => notes.push("empty file".into()),
        }
    }
    notes
}
