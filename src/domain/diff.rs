//! Files and their differences. A diff keeps both whole texts, so that any line can be shown or followed.

use std::ops::Range;
use std::sync::Arc;

use super::anchor::{Lines, Side};
use super::ids::{BlobId, CodeMark, digest};
use super::path::RepoPath;

/// A file's text with its lines indexed.
#[derive(Debug, Default)]
pub struct Text {
    content: String,
    ends: Vec<u32>,
}

impl Text {
    pub fn new(content: String) -> Self {
        let mut ends: Vec<u32> = memchr::memchr_iter(b'\n', content.as_bytes())
            .map(|at| at as u32 + 1)
            .collect();
        if !content.is_empty() && !content.ends_with('\n') {
            ends.push(content.len() as u32);
        }
        Self { content, ends }
    }

    pub fn content(&self) -> &str {
        &self.content
    }

    pub fn len(&self) -> u32 {
        self.ends.len() as u32
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Line `number`, from 1, with its line ending. Empty past the end.
    pub fn raw_line(&self, number: u32) -> &str {
        &self.content[self.offset_of(number)..self.offset_of(number.saturating_add(1))]
    }

    pub fn line(&self, number: u32) -> &str {
        let raw = self.raw_line(number);
        raw.strip_suffix('\n')
            .map_or(raw, |line| line.strip_suffix('\r').unwrap_or(line))
    }

    pub fn lines(&self, lines: Lines) -> impl Iterator<Item = &str> {
        (lines.start..=lines.end.min(self.len())).map(|number| self.line(number))
    }

    /// Where line `number` starts, or past the last line, where the text ends.
    pub fn offset_of(&self, number: u32) -> usize {
        (number as usize)
            .min(self.ends.len() + 1)
            .checked_sub(2)
            .map_or(0, |index| self.ends[index] as usize)
    }

    /// The number of the line that holds byte `offset`.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.ends.partition_point(|end| *end as usize <= offset) as u32 + 1
    }

    pub fn mark(&self, lines: Lines) -> CodeMark {
        CodeMark::new(digest(self.lines(lines)))
    }

    pub fn lacks_final_newline(&self) -> bool {
        !self.is_empty() && !self.content.ends_with('\n')
    }
}

/// Old lines replaced by new ones. Both ranges are half-open and count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

#[derive(Debug, Default)]
pub struct FileDiff {
    pub old: Arc<Text>,
    pub new: Arc<Text>,
    pub edits: Vec<Edit>,
    /// What the lines alone would not tell: a binary file, a mode change, new line endings.
    pub notes: Vec<String>,
}

impl FileDiff {
    pub fn text(&self, side: Side) -> &Arc<Text> {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    pub fn size(&self) -> DiffSize {
        let length = |range: &Range<u32>| (range.end - range.start) as usize;
        self.edits
            .iter()
            .map(|edit| DiffSize {
                added: length(&edit.new),
                removed: length(&edit.old),
            })
            .sum()
    }

    /// The new number of an old line, or the edit that removed it.
    pub fn new_line_of(&self, old_line: u32) -> Result<u32, &Edit> {
        let before = self.edits.partition_point(|edit| edit.old.start < old_line);
        match before.checked_sub(1).map(|index| &self.edits[index]) {
            None => Ok(old_line),
            Some(edit) if old_line <= edit.old.end => Err(edit),
            Some(edit) => Ok((old_line - edit.old.end).saturating_add(edit.new.end)),
        }
    }

    /// Every removed and added line.
    pub fn changed_lines(&self) -> impl Iterator<Item = (Side, u32, &str)> {
        self.edits.iter().flat_map(|edit| {
            let removed = edit
                .old
                .clone()
                .map(|index| (Side::Old, index + 1, self.old.line(index + 1)));
            removed.chain(
                edit.new
                    .clone()
                    .map(|index| (Side::New, index + 1, self.new.line(index + 1))),
            )
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct DiffSize {
    pub added: usize,
    pub removed: usize,
}

impl std::iter::Sum for DiffSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |a, b| Self {
            added: a.added + b.added,
            removed: a.removed + b.removed,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum FileMode {
    File,
    Executable,
    Symlink,
    Submodule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeEntry {
    pub blob: BlobId,
    pub mode: FileMode,
}

/// One file of a change, known before its content is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileChange {
    pub path: RepoPath,
    pub renamed_from: Option<RepoPath>,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

impl FileChange {
    pub fn old_path(&self) -> &str {
        self.renamed_from.as_deref().unwrap_or(&self.path)
    }

    /// Changes whenever the file's new content does, which is what ends a viewed mark.
    pub fn version(&self) -> String {
        digest(
            self.new
                .iter()
                .flat_map(|entry| [entry.blob.0.to_vec(), vec![entry.mode as u8]]),
        )
    }
}
