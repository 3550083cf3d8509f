//! The state of the diff pane: its files, what is unfolded in each, and the selection.

use crate::domain::packages::PackageChange;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use ratatui::layout::Rect;

use super::file::DiffFile;
use super::rows::DiffRow;
use super::search::Search;
use crate::app::viewing::{CommitRange, ListedFile, ViewedFiles};
use crate::config::file::ConsoleSettings;
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::diff::{DiffSize, FileChange, WhiteSpace};
use crate::domain::path::RepoPath;
use crate::tui::theme::Theme;

/// How many lines one press of Enter reveals at each end of a gap.
const LINES_PER_EXPANSION: u32 = 20;

/// The index of a file, and of a row in that file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowPosition {
    pub file: usize,
    pub row: usize,
}

impl RowPosition {
    pub(super) fn start_of(file: usize) -> Self {
        Self { file, row: 0 }
    }
}

/// Where the cursor goes once the file there has been read.
pub(super) enum PendingJump {
    Anchor(Anchor),
    EndOfFile(usize),
}

/// One line of one side of a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct LineId {
    pub file: usize,
    pub side: Side,
    pub number: u32,
}

/// What a diff is computed from. A worker's result for another source is of no use.
#[derive(Clone, PartialEq)]
pub struct DiffSource {
    pub range: CommitRange,
    pub white_space: WhiteSpace,
}

pub struct DiffView {
    pub range: CommitRange,
    pub white_space: WhiteSpace,
    /// Whether the analysis has ended, with or without a result.
    pub is_analysed: bool,
    /// The maintainer has asked to see moved, reformatted and renamed lines in full.
    pub shows_all_lines: bool,
    /// The name of the part of the change that is shown, if not all of it is.
    pub part_label: Option<String>,
    /// The changed files, and after them the unchanged files that findings point to.
    pub files: Vec<DiffFile>,
    pub(super) index_by_path: HashMap<RepoPath, usize>,
    pub cursor: RowPosition,
    /// The first row on screen.
    pub(super) top: RowPosition,
    /// Where the selected range of rows began. The cursor is its other end.
    pub range_start: Option<RowPosition>,
    pub(super) pending_jump: Option<PendingJump>,
    pub search: Option<Search>,
    /// The split view is chosen. It is used only while the pane is wide enough.
    pub is_split: bool,
    /// The side of the split view that the cursor is on.
    pub(super) side: Side,
    pub wraps: bool,
    /// How many cells of each line are scrolled off to the left.
    pub(super) left_offset: usize,
    pub(super) tab_width: usize,
    pub(super) area: Rect,
    pub(super) viewed: ViewedFiles,
    /// The pane's width and the theme.
    pub(super) comments_laid_out_for: Option<(u16, Theme)>,
    /// The indices of the files that are in memory, the oldest first.
    pub(super) loaded: Vec<usize>,
    /// The lines in the last request for colours, sorted.
    pub(super) colours_requested: Vec<LineId>,
}

impl DiffView {
    pub fn new(range: CommitRange, files: Vec<ListedFile>, settings: &ConsoleSettings) -> Self {
        let mut view = Self::empty(
            range,
            settings.split,
            settings.wrap,
            settings.tab_width.into(),
        );
        view.set_files(files);
        view
    }

    /// A view of other commits, split and wrapped like this one.
    pub fn with_same_settings(&self, range: CommitRange, files: Vec<ListedFile>) -> Self {
        let mut view = Self::empty(range, self.is_split, self.wraps, self.tab_width);
        view.set_files(files);
        view
    }

    fn empty(range: CommitRange, is_split: bool, wraps: bool, tab_width: usize) -> Self {
        Self {
            range,
            white_space: WhiteSpace::Compared,
            is_analysed: false,
            shows_all_lines: false,
            side: Side::New,
            part_label: None,
            files: Vec::new(),
            index_by_path: HashMap::new(),
            cursor: RowPosition::default(),
            top: RowPosition::default(),
            range_start: None,
            pending_jump: None,
            search: None,
            is_split,
            wraps,
            left_offset: 0,
            tab_width,
            area: Rect::default(),
            viewed: ViewedFiles::new(),
            comments_laid_out_for: None,
            loaded: Vec::new(),
            colours_requested: Vec::new(),
        }
    }

    /// Replaces the list of changed files, as when renames have been found. Files that stay keep their state.
    pub fn set_files(&mut self, listed: Vec<ListedFile>) {
        let cursor_path = self.path_at(self.cursor);
        let top_path = self.path_at(self.top);
        self.files = merge_files(std::mem::take(&mut self.files), listed);
        self.index_by_path.clear();
        self.loaded.clear();
        for (index, file) in self.files.iter().enumerate() {
            self.index_by_path.insert(file.change.path.clone(), index);
            if file.diff().is_some() {
                self.loaded.push(index);
            }
        }
        self.cursor = self
            .find_again(cursor_path, self.cursor.row)
            .unwrap_or_default();
        self.top = self.find_again(top_path, self.top.row).unwrap_or_default();
        self.range_start = None;
        self.colours_requested.clear();
        if let Some(PendingJump::EndOfFile(index)) = &mut self.pending_jump {
            *index = self.files.len().saturating_sub(1);
        }
        let viewed = std::mem::take(&mut self.viewed);
        self.set_viewed(viewed);
    }

    pub fn source(&self) -> DiffSource {
        DiffSource {
            range: self.range.clone(),
            white_space: self.white_space,
        }
    }

    fn path_at(&self, position: RowPosition) -> Option<RepoPath> {
        Some(self.files.get(position.file)?.change.path.clone())
    }

    /// The position of `row` in the file that has this path, or had it before a rename.
    fn find_again(&self, path: Option<RepoPath>, row: usize) -> Option<RowPosition> {
        let path = path?;
        let file = match self.index_by_path.get(&path) {
            Some(index) => *index,
            None => self
                .files
                .iter()
                .position(|file| file.change.old_path() == path)?,
        };
        Some(RowPosition {
            file,
            row: row.min(self.files[file].last_row()),
        })
    }

    pub fn changed_files(&self) -> &[DiffFile] {
        &self.files[..self.files.partition_point(|file| !file.is_outside)]
    }

    /// The size of the whole diff, once every file has been measured.
    pub fn size(&self) -> Option<DiffSize> {
        self.changed_files().iter().map(|file| file.size).sum()
    }

    pub fn set_size(&mut self, path: &str, size: DiffSize) {
        if let Some(&index) = self.index_by_path.get(path) {
            self.files[index].size = Some(size);
        }
    }

    pub fn set_packages(&mut self, path: &str, packages: Vec<PackageChange>) {
        if let Some(&index) = self.index_by_path.get(path) {
            self.update_file(index, |file| file.packages = Some(packages));
        }
    }

    pub fn current_file(&self) -> Option<&DiffFile> {
        self.files.get(self.cursor.file)
    }

    pub fn current_row(&self) -> Option<DiffRow> {
        self.current_file()?.rows.get(self.cursor.row).copied()
    }

    pub(super) fn row_at(&self, position: RowPosition) -> DiffRow {
        self.files[position.file].rows[position.row]
    }

    pub fn index_of(&self, anchor: &Anchor) -> Option<usize> {
        self.index_by_path.get(anchor.path()?).copied()
    }

    pub fn file_of(&self, anchor: &Anchor) -> Option<&DiffFile> {
        Some(&self.files[self.index_of(anchor)?])
    }

    /// The index of `path`. If the change does not have that file, it is added as an unchanged one.
    pub(super) fn index_or_add(&mut self, path: &str) -> usize {
        if let Some(index) = self.index_by_path.get(path) {
            return *index;
        }
        let index = self.files.len();
        self.files.push(DiffFile::outside(path));
        self.index_by_path.insert(path.into(), index);
        index
    }

    /// Changes a file and makes its rows again. Positions in the file stay on their lines.
    pub(super) fn update_file(&mut self, index: usize, change: impl FnOnce(&mut DiffFile)) {
        let is_split = self.shows_split();
        let file = &mut self.files[index];
        let mut positions = vec![&mut self.cursor, &mut self.top];
        positions.extend(self.range_start.as_mut());
        positions.retain(|position| position.file == index);
        let old_rows: Vec<DiffRow> = positions
            .iter()
            .map(|position| lasting_row(file, position.row))
            .collect();
        change(file);
        file.rebuild_rows(is_split);
        for (position, old_row) in positions.into_iter().zip(old_rows) {
            // A row that is gone gives way to the one under the header.
            position.row = same_row(file, old_row).unwrap_or(1).min(file.last_row());
        }
    }

    /// Folds each file that was marked as viewed in its present version.
    pub fn set_viewed(&mut self, viewed: ViewedFiles) {
        for (path, version) in &viewed {
            let Some(&index) = self.index_by_path.get(path) else {
                continue;
            };
            let file = &self.files[index];
            if !file.is_viewed && file.change.version() == *version {
                self.update_file(index, |file| file.set_viewed(true));
            }
        }
        self.viewed = viewed;
    }

    pub fn toggle_split(&mut self) {
        self.is_split = !self.is_split;
        self.rebuild_loaded_files();
    }

    pub(super) fn rebuild_loaded_files(&mut self) {
        for index in self.loaded.clone() {
            self.update_file(index, |_| {});
        }
    }

    pub fn toggle_whole_file(&mut self) {
        self.update_file(self.cursor.file, |file| {
            file.shows_whole_file = !file.shows_whole_file;
            file.is_folded = false;
            file.revealed.clear();
        });
    }

    /// On a header, folds or unfolds the file. Elsewhere, opens a fold or reveals more of the gaps around the cursor.
    pub fn expand(&mut self) {
        let RowPosition { file, row } = self.cursor;
        match self.current_row() {
            Some(DiffRow::Header | DiffRow::Placeholder | DiffRow::Package(_)) => {
                self.update_file(file, |file| file.is_folded = !file.is_folded)
            }
            Some(_) => self.update_file(file, |file| {
                if !file.open_fold_at(row) {
                    reveal_around(file, row);
                }
            }),
            None => {}
        }
    }

    /// The rows of the selected range, or the cursor's own row. A range never leaves the cursor's file.
    pub(super) fn selected_rows(&self) -> RangeInclusive<usize> {
        let cursor = self.cursor;
        let first = RowPosition::start_of(cursor.file);
        let last = RowPosition {
            row: self.current_file().map_or(0, DiffFile::last_row),
            ..cursor
        };
        let other_end = self.range_start.unwrap_or(cursor).clamp(first, last);
        other_end.row.min(cursor.row)..=other_end.row.max(cursor.row)
    }

    /// What a comment made now would be about. New lines are preferred, except on the left of the split view.
    pub fn selection(&self) -> Anchor {
        let Some(file) = self.current_file() else {
            return Anchor::Change;
        };
        let path = file.change.path.clone();
        let rows = &file.rows[self.selected_rows()];
        let is_on_left = self.side == Side::Old
            && self.splits(file)
            && rows.iter().any(|row| row.edit().is_some());
        for side in if is_on_left {
            [Side::Old, Side::New]
        } else {
            [Side::New, Side::Old]
        } {
            let mut numbers = rows.iter().filter_map(|row| row.number(side));
            if let Some(first) = numbers.next() {
                let last = numbers.next_back().unwrap_or(first);
                return Anchor::Lines(path, side, Lines::new(first, last));
            }
        }
        Anchor::File(path)
    }

    /// The text of `anchor`'s lines, if its file has been read.
    pub fn text_of(&self, anchor: &Anchor) -> Option<String> {
        let text = self.file_of(anchor)?.diff()?.text(anchor.side());
        let lines: Vec<&str> = text.lines(anchor.lines()?).collect();
        Some(lines.join("\n"))
    }
}

/// The files of `listed`, reusing those that are `known`, and then the known files that are outside the change.
fn merge_files(known: Vec<DiffFile>, listed: Vec<ListedFile>) -> Vec<DiffFile> {
    let mut outside = Vec::new();
    let mut changed: HashMap<FileChange, DiffFile> = HashMap::new();
    for file in known {
        if file.is_outside {
            outside.push(file);
        } else {
            changed.insert(file.change.clone(), file);
        }
    }
    let mut files = Vec::with_capacity(listed.len() + outside.len());
    for entry in listed {
        files.push(
            changed
                .remove(&entry.file)
                .unwrap_or_else(|| DiffFile::listed(entry)),
        );
    }
    files.extend(outside);
    files
}

/// A row by which the place of the row at `index` can be found again, when folds have opened or closed.
fn lasting_row(file: &DiffFile, index: usize) -> DiffRow {
    match file.rows[index] {
        DiffRow::Moved(moved) => {
            let moved = &file.folds.moves[moved as usize];
            DiffRow::single_line(moved.side, moved.hidden.unwrap_or(moved.lines).start)
        }
        DiffRow::EditInMove(_) | DiffRow::Former { .. } | DiffRow::Comment { .. } => {
            let above = file.rows[..index]
                .iter()
                .rfind(|row| row.main_line().is_some());
            above.copied().unwrap_or(DiffRow::Header)
        }
        row => row,
    }
}

/// The index that `old_row` has after the file's rows were made again.
fn same_row(file: &DiffFile, old_row: DiffRow) -> Option<usize> {
    if let DiffRow::Gap(hidden) = old_row {
        file.row_of(Side::New, hidden.start)
    } else if let Some((side, number)) = old_row.main_line() {
        // A removed line that is now folded gives way to the line in its place.
        let in_its_place = || {
            file.diff()?
                .new_line_of(number)
                .err()
                .map(|edit| edit.new.start + 1)
        };
        file.row_of(side, number)
            .or_else(|| file.row_of(Side::New, in_its_place().filter(|_| side == Side::Old)?))
    } else {
        file.rows.iter().position(|row| *row == old_row)
    }
}

fn reveal_around(file: &mut DiffFile, row: usize) {
    let above = file.rows[..=row]
        .iter()
        .rfind(|row| matches!(row, DiffRow::Gap(_)));
    if let Some(DiffRow::Gap(hidden)) = above {
        let first = hidden
            .end
            .saturating_sub(LINES_PER_EXPANSION - 1)
            .max(hidden.start);
        file.revealed.push(Lines::new(first, hidden.end));
    }
    let below = file.rows[row..]
        .iter()
        .find(|row| matches!(row, DiffRow::Gap(_)));
    if let Some(DiffRow::Gap(hidden)) = below {
        let last = hidden.start + LINES_PER_EXPANSION - 1;
        file.revealed.push(Lines::new(hidden.start, last));
    }
}
