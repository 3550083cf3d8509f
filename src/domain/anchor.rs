//! Where a finding is, and how that place follows its code from one commit to another.
//!
//! An *anchor* is a place: the whole change, a file, or some lines. A *pin* is an anchor in one particular commit.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::diff::{FileDiff, Text};
use super::ids::{CodeMark, CommitId};
pub use super::lines::{Lines, Side};
use super::path::{RepoPath, file_name};

/// Code of fewer bytes than this, such as `}`, appears in too many places to be recognised after a move.
const SHORTEST_MOVED_CODE: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    #[default]
    Change,
    File(RepoPath),
    Lines(RepoPath, Side, Lines),
}

impl Anchor {
    /// As sources give it: any part may be missing, and line 0 means none.
    pub fn new(path: Option<String>, line: Option<u32>, end_line: Option<u32>) -> Self {
        let Some(path) = path.filter(|path| !path.trim().is_empty()) else {
            return Self::Change;
        };
        let line = line.filter(|line| *line > 0);
        let end_line = end_line.filter(|line| *line > 0);
        let Some(start) = line.or(end_line) else {
            return Self::File(path.into());
        };
        let lines = Lines::new(start, end_line.unwrap_or(start));
        Self::Lines(path.into(), Side::New, lines)
    }

    pub fn on_line(path: &RepoPath, line: u32) -> Self {
        Self::Lines(path.clone(), Side::New, Lines::new(line, line))
    }

    /// Reads `path`, `path:12` or `path:12-14`.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        if let Some((path, lines)) = text.rsplit_once(':') {
            let (start, end) = lines.split_once('-').unwrap_or((lines, lines));
            if let (Ok(start), Ok(end)) = (start.parse(), end.parse()) {
                return Self::new(Some(path.into()), Some(start), Some(end));
            }
        }
        Self::new(Some(text.into()), None, None)
    }

    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Change => None,
            Self::File(path) | Self::Lines(path, ..) => Some(path),
        }
    }

    pub fn lines(&self) -> Option<Lines> {
        match self {
            Self::Lines(_, _, lines) => Some(*lines),
            _ => None,
        }
    }

    pub fn side(&self) -> Side {
        match self {
            Self::Lines(_, side, _) => *side,
            _ => Side::New,
        }
    }

    pub fn with_path(&self, path: &str) -> Self {
        match self {
            Self::Lines(_, side, lines) => Self::Lines(path.into(), *side, *lines),
            _ => Self::File(path.into()),
        }
    }

    pub fn on_side(self, side: Side) -> Self {
        match self {
            Self::Lines(path, _, lines) => Self::Lines(path, side, lines),
            other => other,
        }
    }

    /// The file's name and first line, for a narrow list.
    pub fn brief(&self) -> String {
        match self {
            Self::Change => self.to_string(),
            Self::File(path) => file_name(path).into(),
            Self::Lines(path, _, lines) => format!("{}:{}", file_name(path), lines.start),
        }
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Change => f.write_str("whole change"),
            Self::File(path) => f.write_str(path),
            Self::Lines(path, _, lines) => write!(f, "{path}:{lines}"),
        }
    }
}

/// An anchor with the commit that its line numbers refer to, and a mark of the code that was there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub anchor: Anchor,
    pub commit: CommitId,
    pub code: CodeMark,
}

/// Where `lines` of a diff's old text are in its new text, or the nearest place if they were rewritten.
pub fn follow(diff: &FileDiff, lines: Lines) -> Lines {
    let last = diff.new.len().max(1);
    let start = diff
        .new_line_of(lines.start)
        .unwrap_or_else(|edit| edit.new.start + 1);
    let end = diff
        .new_line_of(lines.end)
        .unwrap_or_else(|edit| edit.new.end);
    let nearest = Lines::new(start.min(last), end.max(start).min(last));
    if diff.old.lines(lines).eq(diff.new.lines(nearest)) {
        return nearest;
    }
    moved(diff, lines).unwrap_or(nearest)
}

/// The one place among the added lines where the same code reappears.
fn moved(diff: &FileDiff, lines: Lines) -> Option<Lines> {
    let code = trimmed_lines(&diff.old, lines);
    if code.iter().map(|line| line.len()).sum::<usize>() < SHORTEST_MOVED_CODE {
        return None;
    }
    let mut found = None;
    for edit in &diff.edits {
        for start in edit.new.start + 1..=edit.new.end {
            let place = Lines::new(start, start + (code.len() as u32 - 1));
            if diff.new.line(start).trim() != code[0] || trimmed_lines(&diff.new, place) != code {
                continue;
            }
            if found.is_some() {
                return None;
            }
            found = Some(place);
        }
    }
    found
}

fn trimmed_lines(text: &Text, lines: Lines) -> Vec<&str> {
    text.lines(lines).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::diff::Edit;

    #[test]
    fn a_typed_place_is_read() {
        let lines = |start, end| Anchor::Lines("a.py".into(), Side::New, Lines { start, end });
        let cases = [
            (" ", Anchor::Change),
            ("a.py", Anchor::File("a.py".into())),
            ("a.py:0", Anchor::File("a.py".into())),
            ("a.py:x", Anchor::File("a.py:x".into())),
            ("a.py:12", lines(12, 12)),
            ("a.py:14-12", lines(12, 14)),
        ];
        for (text, expected) in cases {
            assert_eq!(Anchor::parse(text), expected, "{text}");
        }
    }

    #[test]
    fn a_line_follows_its_code() {
        // Each case has the new text, its edits, and where line 1 should be afterwards.
        let cases = [
            ("new\nopen(file)\nb\nc", vec![(0..0, 0..1)], 2),
            ("rewritten\nb\nc", vec![(0..1, 0..1)], 1),
            ("b\nc\n  open(file)", vec![(0..1, 0..0), (3..3, 2..3)], 3),
            // With two copies, nothing says which is the original.
            (
                "b\nc\nopen(file)\nopen(file)",
                vec![(0..1, 0..0), (3..3, 2..4)],
                1,
            ),
        ];
        for (new, edits, expected) in cases {
            let diff = FileDiff {
                old: Text::new("open(file)\nb\nc".into()).into(),
                new: Text::new(new.into()).into(),
                edits: edits
                    .into_iter()
                    .map(|(old, new)| Edit { old, new })
                    .collect(),
                notes: Vec::new(),
            };
            assert_eq!(
                follow(&diff, Lines::new(1, 1)),
                Lines::new(expected, expected),
                "{new}"
            );
        }
    }
}
