//! One file of the diff pane.

use crate::domain::packages::PackageChange;
use std::collections::HashMap;

use ratatui::text::Line;

use super::comments::InlineComment;
use super::row_builder::{self, CommentRows, RowOptions};
use super::rows::DiffRow;
use crate::app::viewing::{FileAnalysis, ListedFile};
use crate::domain::anchor::{Lines, Side};
use crate::domain::diff::Edit;
use crate::domain::diff::{DiffSize, FileChange, FileDiff};
use crate::domain::folds::{FileFolds, ReadingCounts, without_rewrites};
use crate::domain::text::bytes;
use crate::tui::highlight::LineRoles;

/// The most bytes of one line that are shown.
const MAX_LINE_BYTES: usize = 4_000;

/// As much of a line as is shown.
fn shown_part(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}

pub enum FileContent {
    Unread,
    Requested,
    /// Holds the error's text.
    Failed(String),
    Ready(Box<FileDiff>),
}

pub struct DiffFile {
    pub change: FileChange,
    /// The change does not touch this file. It is shown because a finding points to it.
    pub is_outside: bool,
    /// Why it starts folded.
    pub fold_reason: Option<&'static str>,
    pub(super) is_folded: bool,
    pub is_viewed: bool,
    pub size: Option<DiffSize>,
    pub(super) content: FileContent,
    /// Unchanged lines to show besides the usual context.
    pub(super) revealed: Vec<Lines>,
    pub(super) shows_whole_file: bool,
    pub(super) comments: Vec<InlineComment>,
    /// The rows of each comment. Empty until they are laid out.
    pub(super) comment_rows: Vec<Vec<Line<'static>>>,
    pub(super) analysis: Option<FileAnalysis>,
    /// The folds of the analysis that are in effect.
    pub(super) folds: FileFolds,
    /// Its folds were found while the maintainer was reading it, so they wait until it leaves the screen.
    pub(super) has_waiting_folds: bool,
    /// The diff's edits, less the lines that are folded as reformatted or renamed.
    pub(super) shown_edits: Vec<Edit>,
    /// Never empty.
    pub(super) rows: Vec<DiffRow>,
    /// Warnings that are shown under the header.
    pub(super) notes: Vec<String>,
    /// For a lock file, what is listed while it is folded.
    pub(super) packages: Option<Vec<PackageChange>>,
    pub(super) colours: HashMap<(Side, u32), LineRoles>,
}

impl DiffFile {
    pub(super) fn new(change: FileChange) -> Self {
        Self {
            change,
            is_outside: false,
            fold_reason: None,
            is_folded: false,
            is_viewed: false,
            size: None,
            content: FileContent::Unread,
            revealed: Vec::new(),
            shows_whole_file: false,
            comments: Vec::new(),
            comment_rows: Vec::new(),
            analysis: None,
            folds: FileFolds::default(),
            has_waiting_folds: false,
            shown_edits: Vec::new(),
            rows: vec![DiffRow::Header, DiffRow::Placeholder],
            notes: Vec::new(),
            packages: None,
            colours: HashMap::new(),
        }
    }

    pub(super) fn listed(listed: ListedFile) -> Self {
        Self {
            fold_reason: listed.fold_reason,
            is_folded: listed.fold_reason.is_some(),
            ..Self::new(listed.file)
        }
    }

    pub(super) fn outside(path: &str) -> Self {
        let change = FileChange {
            path: path.into(),
            renamed_from: None,
            old: None,
            new: None,
        };
        Self {
            is_outside: true,
            ..Self::new(change)
        }
    }

    pub fn diff(&self) -> Option<&FileDiff> {
        match &self.content {
            FileContent::Ready(diff) => Some(diff),
            _ => None,
        }
    }

    /// Whether its lines should be on screen, but have not been read yet.
    pub fn is_loading(&self) -> bool {
        !self.is_folded && matches!(self.content, FileContent::Unread | FileContent::Requested)
    }

    pub fn reading_counts(&self) -> Option<ReadingCounts> {
        Some(self.analysis.as_ref()?.counts)
    }

    pub(super) fn has_both_sides(&self) -> bool {
        self.change.old.is_some() && self.change.new.is_some()
    }

    /// Frees the memory of its text, which is read again when it is needed.
    pub(super) fn forget_content(&mut self) {
        self.content = FileContent::Unread;
        self.colours = HashMap::new();
        self.comment_rows = Vec::new();
    }

    /// The line whose syntax colours one side of a row uses. Both sides of an unchanged line share them.
    pub(super) fn coloured_as(&self, row: DiffRow, side: Side) -> Option<(Side, u32)> {
        let number = row.number(side)?;
        match row.number(Side::New) {
            Some(new)
                if row.edit().is_none() && self.line(side, number) == self.line(Side::New, new) =>
            {
                Some((Side::New, new))
            }
            _ => Some((side, number)),
        }
    }

    pub(super) fn last_row(&self) -> usize {
        self.rows.len() - 1
    }

    pub fn line(&self, side: Side, number: u32) -> &str {
        shown_part(self.diff().map_or("", |diff| diff.text(side).line(number)))
    }

    /// The text of a [`DiffRow::Former`].
    pub(super) fn former_line(&self, edit: u32, line: u32) -> &str {
        shown_part(&self.folds.edits_in_moves[edit as usize].former_lines[line as usize])
    }

    pub(super) fn set_diff(&mut self, diff: FileDiff) {
        self.notes.clone_from(&diff.notes);
        let longest = diff
            .changed_lines()
            .map(|(_, _, line)| line.len())
            .max()
            .unwrap_or(0);
        if longest > MAX_LINE_BYTES {
            self.notes.push(format!(
                "has a line of {}; its start is shown, and your editor shows the rest",
                bytes(longest)
            ));
        }
        self.size = Some(diff.size());
        self.content = FileContent::Ready(Box::new(diff));
    }

    /// A viewed file is folded.
    pub(super) fn set_viewed(&mut self, is_viewed: bool) {
        self.is_viewed = is_viewed;
        self.is_folded = is_viewed;
    }

    /// A line's number on the new side, unless the change removes that line.
    pub(super) fn new_number(&self, side: Side, number: u32) -> Option<u32> {
        match side {
            Side::New => Some(number),
            Side::Old => self.diff()?.new_line_of(number).ok(),
        }
    }

    /// The row of a line, or of the gap or fold that hides it.
    pub(super) fn row_of(&self, side: Side, number: u32) -> Option<usize> {
        let new_number = self.new_number(side, number);
        self.rows.iter().position(|row| match row {
            DiffRow::Gap(hidden) => new_number.is_some_and(|line| hidden.contains(line)),
            DiffRow::Moved(index) => {
                let moved = &self.folds.moves[*index as usize];
                moved.side == side && moved.hidden.is_some_and(|hidden| hidden.contains(number))
            }
            _ => row.number(side) == Some(number),
        })
    }

    pub(super) fn rebuild_rows(&mut self, is_split: bool) {
        let mut comments = Vec::new();
        for (comment, rows) in self.comments.iter().zip(&self.comment_rows) {
            let side = comment.anchor.side();
            if let Some(lines) = comment.anchor.lines() {
                self.folds.open(side, lines);
            }
            comments.push(CommentRows {
                after: comment.anchor.lines().map(|lines| (side, lines.end)),
                count: rows.len() as u32,
            });
        }
        self.shown_edits = self
            .diff()
            .map(|diff| without_rewrites(&diff.edits, &self.folds.rewrites))
            .unwrap_or_default();
        let options = RowOptions {
            edits: &self.shown_edits,
            folds: &self.folds,
            note_count: self.notes.len(),
            comments: &comments,
            revealed: &self.revealed,
            shows_whole_file: self.shows_whole_file,
            is_split,
        };
        self.rows = match self.diff() {
            Some(diff) if !self.is_folded => row_builder::build(diff, &options),
            _ => vec![DiffRow::Header, DiffRow::Placeholder],
        };
        if self.is_folded
            && !self.is_viewed
            && let Some(packages) = &self.packages
        {
            self.rows.extend((0..packages.len()).map(DiffRow::Package));
        }
    }
}
