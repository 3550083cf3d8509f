//! Where a finding is, and how it follows its code.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::diff::{FileDiff, Text};
use super::ids::{CodeMark, CommitId};
use super::path::RepoPath;
use super::path::file_name;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Old,
    #[default]
    New,
}

/// An inclusive range of lines, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub start: u32,
    pub end: u32,
}

impl Lines {
    /// The ends may come in either order.
    pub fn new(one: u32, other: u32) -> Self {
        Self {
            start: one.min(other).max(1),
            end: one.max(other).max(1),
        }
    }

    pub fn contains(self, line: u32) -> bool {
        (self.start..=self.end).contains(&line)
    }

    /// How many lines apart two ranges are: 0 when they overlap.
    pub fn distance(self, other: Self) -> u32 {
        self.start
            .saturating_sub(other.end)
            .max(other.start.saturating_sub(self.end))
    }

    pub fn widened(self, by: u32) -> Self {
        Self::new(self.start.saturating_sub(by), self.end.saturating_add(by))
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.start == self.end {
            write!(f, "{}", self.start)
        } else {
            write!(f, "{}-{}", self.start, self.end)
        }
    }
}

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
        let (line, end_line) = (
            line.filter(|line| *line > 0),
            end_line.filter(|line| *line > 0),
        );
        match (
            path.filter(|path| !path.trim().is_empty()),
            line.or(end_line),
        ) {
            (None, _) => Self::Change,
            (Some(path), None) => Self::File(path.into()),
            (Some(path), Some(start)) => Self::Lines(
                path.into(),
                Side::New,
                Lines::new(start, end_line.unwrap_or(start)),
            ),
        }
    }

    /// Reads `path`, `path:12` or `path:12-14`.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let located = text.rsplit_once(':').and_then(|(path, lines)| {
            let (start, end) = lines.split_once('-').unwrap_or((lines, lines));
            Some(Self::new(
                Some(path.into()),
                Some(start.parse().ok()?),
                Some(end.parse().ok()?),
            ))
        });
        located.unwrap_or_else(|| Self::new(Some(text.into()), None, None))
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

/// An anchor with the commit that its line numbers count in, and the code that stood there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub anchor: Anchor,
    pub commit: CommitId,
    pub code: CodeMark,
}

/// Where `lines` of a diff's old text stand in its new text, or the nearest place if they were rewritten.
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
    const DISTINCTIVE: usize = 8;
    let trimmed = |text: &'_ Text, lines| {
        text.lines(lines)
            .map(|line| line.trim().to_owned())
            .collect::<Vec<_>>()
    };
    let wanted = trimmed(&diff.old, lines);
    if wanted.iter().map(String::len).sum::<usize>() < DISTINCTIVE {
        return None;
    }
    let added = diff
        .edits
        .iter()
        .flat_map(|edit| edit.new.start + 1..=edit.new.end);
    let mut places = added
        .filter(|start| diff.new.line(*start).trim() == wanted[0])
        .map(|start| Lines::new(start, start + (wanted.len() as u32 - 1)))
        .filter(|place| trimmed(&diff.new, *place) == wanted);
    places.next().filter(|_| places.next().is_none())
}
