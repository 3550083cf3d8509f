//! Files and their differences. A diff keeps both whole texts, so that any line can be shown or followed.

use std::ops::Range;
use std::sync::Arc;

use super::ids::{BlobId, CodeMark, digest};
use super::lines::{Lines, Side};
use super::path::RepoPath;

/// A file's text with its lines indexed.
#[derive(Debug, Default)]
pub struct Text {
    content: String,
    /// For each line, the offset of the byte that follows it.
    ends: Vec<u32>,
    has_escaped_bytes: bool,
}

impl Text {
    pub fn new(content: String) -> Self {
        let mut ends: Vec<u32> = memchr::memchr_iter(b'\n', content.as_bytes())
            .map(|offset| offset as u32 + 1)
            .collect();
        if !content.is_empty() && !content.ends_with('\n') {
            ends.push(content.len() as u32);
        }
        Self {
            content,
            ends,
            has_escaped_bytes: false,
        }
    }

    /// For a file that is not UTF-8. No encoding is guessed, and each stray byte is written as in `\xe9`.
    pub fn with_escaped_bytes(bytes: &[u8]) -> Self {
        let chunks = bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()));
        Self {
            has_escaped_bytes: true,
            ..Self::new(chunks.collect())
        }
    }

    /// Such a text cannot be written back as the file that it came from.
    pub fn has_escaped_bytes(&self) -> bool {
        self.has_escaped_bytes
    }

    pub fn content(&self) -> &str {
        &self.content
    }

    /// The number of lines.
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
        raw.strip_suffix("\r\n")
            .or(raw.strip_suffix('\n'))
            .unwrap_or(raw)
    }

    pub fn lines(&self, lines: Lines) -> impl Iterator<Item = &str> {
        (lines.start..=lines.end.min(self.len())).map(|number| self.line(number))
    }

    /// The lines at `indices`, which count from 0, with their line endings.
    pub fn slice(&self, indices: &Range<u32>) -> &str {
        &self.content[self.offset_of(indices.start + 1)..self.offset_of(indices.end + 1)]
    }

    /// Where line `number` starts, or past the last line, where the text ends.
    pub fn offset_of(&self, number: u32) -> usize {
        let lines_before = number.saturating_sub(1).min(self.len());
        if lines_before == 0 {
            return 0;
        }
        self.ends[lines_before as usize - 1] as usize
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

impl Edit {
    pub fn on(&self, side: Side) -> &Range<u32> {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }

    /// The lines removed and added.
    pub fn line_count(&self) -> usize {
        self.old.len() + self.new.len()
    }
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
        DiffSize {
            added: self.edits.iter().map(|edit| edit.new.len()).sum(),
            removed: self.edits.iter().map(|edit| edit.old.len()).sum(),
        }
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

    /// The old number of a new line, unless the change adds that line.
    pub fn old_line_of(&self, new_line: u32) -> Option<u32> {
        let before = self.edits.partition_point(|edit| edit.new.start < new_line);
        match self.edits[..before].last() {
            None => Some(new_line),
            Some(edit) => (new_line > edit.new.end).then(|| new_line - edit.new.end + edit.old.end),
        }
    }

    /// The edit that adds a line of the new text, if one does.
    pub fn edit_that_adds(&self, new_line: u32) -> Option<&Edit> {
        let index = self.edits.partition_point(|edit| edit.new.end < new_line);
        self.edits
            .get(index)
            .filter(|edit| edit.new.start < new_line)
    }

    /// Every removed and added line.
    pub fn changed_lines(&self) -> impl Iterator<Item = (Side, u32, &str)> {
        self.edits.iter().flat_map(|edit| {
            let removed = self.numbered_lines(Side::Old, edit.old.clone());
            let added = self.numbered_lines(Side::New, edit.new.clone());
            removed.chain(added)
        })
    }

    fn numbered_lines(
        &self,
        side: Side,
        indices: Range<u32>,
    ) -> impl Iterator<Item = (Side, u32, &str)> {
        indices.map(move |index| (side, index + 1, self.text(side).line(index + 1)))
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

    /// Identifies the file's new content and mode. A file counts as viewed until its version changes.
    pub fn version(&self) -> String {
        let parts = match self.new {
            Some(entry) => vec![entry.blob.0.to_vec(), vec![entry.mode as u8]],
            None => Vec::new(),
        };
        digest(parts)
    }
}

/// Whether lines that differ only in white space count as changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WhiteSpace {
    #[default]
    Compared,
    Ignored,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_found_by_number() {
        let text = Text::new("a\r\n\nlast\r".into());
        assert_eq!(text.len(), 3);
        assert!(text.lacks_final_newline());
        let cases = [
            (0, 0, ""),
            (1, 0, "a"),
            (2, 3, ""),
            (3, 4, "last\r"),
            (u32::MAX, 9, ""),
        ];
        for (number, offset, line) in cases {
            assert_eq!(text.offset_of(number), offset, "line {number}");
            assert_eq!(text.line(number), line, "line {number}");
        }
        assert_eq!(text.line_at(3), 2);
    }

    #[test]
    fn an_old_line_has_a_new_number_unless_it_was_removed() {
        let edit = Edit {
            old: 1..3,
            new: 1..6,
        };
        let diff = FileDiff {
            edits: vec![edit.clone()],
            ..FileDiff::default()
        };
        for (old, new) in [(1, Ok(1)), (2, Err(&edit)), (3, Err(&edit)), (4, Ok(7))] {
            assert_eq!(diff.new_line_of(old), new, "line {old}");
        }
        assert_eq!(
            diff.size(),
            DiffSize {
                added: 5,
                removed: 2
            }
        );
    }
}
