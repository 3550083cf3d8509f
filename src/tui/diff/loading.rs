//! Deciding which files to read, colour and forget as the diff scrolls, and taking in the results.

use std::sync::Arc;

use super::file::{DiffFile, FileContent};
use super::view::{DiffView, LineId, RowPosition};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::diff::{FileChange, FileDiff};
use crate::error::Result;
use crate::tui::highlight::{ColourRequest, ColouredLines};

/// Files within this many screens of the top row count as visible.
const SCREENS_AHEAD: usize = 3;
/// An unread file has only two rows, so many seem to be visible. A few are enough to start with.
const MAX_UNREAD_AT_ONCE: usize = 7;
/// How many files are read ahead: after the screen, before it, and at the end of the diff.
const NEARBY_FILES: usize = 3;
const MAX_FILES_IN_MEMORY: usize = 40;
const EXCERPT_LINES: u32 = 6;

pub struct FileRequest {
    pub change: FileChange,
    /// The change does not touch the file, so only its text is needed.
    pub is_outside: bool,
}

/// What the pane needs from the workers.
pub struct DiffNeeds {
    pub visible_files: Vec<FileRequest>,
    pub nearby_files: Vec<FileRequest>,
    pub colours: Vec<ColourRequest>,
}

impl DiffView {
    /// What the screen needs and has not asked for before. `excerpt` is a place that is shown under the diff.
    pub fn take_needs(&mut self, excerpt: Option<&Anchor>) -> DiffNeeds {
        let mut visible = self.files_on_screen();
        let mut nearby = self.files_nearby(visible.last().copied().unwrap_or(0));
        visible.retain(|index| !self.files[*index].is_folded);
        nearby.retain(|index| !self.files[*index].is_folded);
        if let Some(path) = excerpt.and_then(Anchor::path) {
            visible.push(self.index_or_add(path));
        }
        if self.current_file().is_some() {
            visible.push(self.cursor.file);
        }
        let nearby_files = self.request_unread(&nearby);
        let visible_files = self.request_unread(&visible);
        self.forget_distant_files(&[visible, nearby].concat());
        DiffNeeds {
            visible_files,
            nearby_files,
            colours: self.request_colours(excerpt),
        }
    }

    fn files_on_screen(&self) -> Vec<usize> {
        let rows = usize::from(self.area.height) * SCREENS_AHEAD;
        let mut files = Vec::new();
        let mut unread = 0;
        for RowPosition { file, .. } in self.downwards(self.top).take(rows) {
            if files.last() == Some(&file) {
                continue;
            }
            files.push(file);
            if self.files[file].is_loading() {
                unread += 1;
            }
            if unread == MAX_UNREAD_AT_ONCE {
                break;
            }
        }
        files
    }

    fn files_nearby(&self, last_on_screen: usize) -> Vec<usize> {
        let count = self.files.len();
        let after = last_on_screen..(last_on_screen + NEARBY_FILES).min(count);
        let before = self.top.file.saturating_sub(NEARBY_FILES)..self.top.file;
        let at_end = count.saturating_sub(NEARBY_FILES)..count;
        after.chain(before).chain(at_end).collect()
    }

    fn request_unread(&mut self, indices: &[usize]) -> Vec<FileRequest> {
        let mut requests = Vec::new();
        for index in indices {
            let file = &mut self.files[*index];
            if matches!(file.content, FileContent::Unread) {
                file.content = FileContent::Requested;
                requests.push(FileRequest {
                    change: file.change.clone(),
                    is_outside: file.is_outside,
                });
            }
        }
        requests
    }

    fn forget_distant_files(&mut self, needed: &[usize]) {
        let range_file = self.range_start.map(|start| start.file);
        while self.loaded.len() > MAX_FILES_IN_MEMORY {
            let oldest_unneeded = self
                .loaded
                .iter()
                .position(|index| !needed.contains(index) && Some(*index) != range_file);
            let Some(position) = oldest_unneeded else {
                return;
            };
            let index = self.loaded.remove(position);
            self.update_file(index, DiffFile::forget_content);
        }
    }

    /// Takes the result of reading a file, unless the file is no longer listed or has been read already.
    pub fn set_file_diff(&mut self, change: &FileChange, result: Result<FileDiff>) {
        let Some(&index) = self.index_by_path.get(&change.path) else {
            return;
        };
        if self.files[index].change != *change || self.files[index].diff().is_some() {
            return;
        }
        let is_entered_from_below =
            self.top.file == index && self.top.row > 0 && self.cursor.file > index;
        self.update_file(index, |file| match result {
            Ok(diff) => file.set_diff(diff),
            Err(error) => file.content = FileContent::Failed(error.to_string()),
        });
        // The file's new rows go above the screen, so that what the user is looking at stays in place.
        if is_entered_from_below {
            self.top = self.end_of(index);
        }
        self.loaded.push(index);
        self.finish_pending_jump();
    }

    /// Requests for the plain lines of this screen and the next. There are none if all were in the last request.
    fn request_colours(&mut self, excerpt: Option<&Anchor>) -> Vec<ColourRequest> {
        let rows = usize::from(self.area.height);
        let mut this_screen = self.lines_of(self.downwards(self.top).take(rows));
        if let Some(anchor) = excerpt {
            this_screen.extend(self.excerpt_lines(anchor));
        }
        let mut next_screen = self.lines_of(self.downwards(self.top).skip(rows).take(rows));
        for lines in [&mut this_screen, &mut next_screen] {
            lines.retain(|line| self.lacks_colours(*line));
            lines.sort_unstable();
            lines.dedup();
        }
        let mut all = [this_screen.as_slice(), &next_screen].concat();
        if all
            .iter()
            .all(|line| self.colours_requested.binary_search(line).is_ok())
        {
            return Vec::new();
        }
        all.sort_unstable();
        self.colours_requested = all;
        let mut requests = self.colour_requests(&this_screen, true);
        requests.extend(self.colour_requests(&next_screen, false));
        requests
    }

    fn lines_of(&self, positions: impl Iterator<Item = RowPosition>) -> Vec<LineId> {
        let mut lines = Vec::new();
        for position in positions {
            let row = self.row_at(position);
            let file = position.file;
            for side in [Side::New, Side::Old] {
                if let Some((side, number)) = self.files[file].coloured_as(row, side) {
                    lines.push(LineId { file, side, number });
                }
            }
        }
        lines
    }

    fn excerpt_lines(&self, anchor: &Anchor) -> Vec<LineId> {
        let (Some(file), Some(lines)) = (self.index_of(anchor), anchor.lines()) else {
            return Vec::new();
        };
        let side = anchor.side();
        let numbers = lines.start.saturating_sub(1).max(1)..lines.start + EXCERPT_LINES;
        numbers
            .map(|number| LineId { file, side, number })
            .collect()
    }

    fn lacks_colours(&self, line: LineId) -> bool {
        let file = &self.files[line.file];
        let exists = file
            .diff()
            .is_some_and(|diff| line.number <= diff.text(line.side).len());
        exists && !file.colours.contains_key(&(line.side, line.number))
    }

    /// One request for each side of each file. `lines` must be sorted.
    fn colour_requests(&self, lines: &[LineId], is_visible: bool) -> Vec<ColourRequest> {
        let mut requests = Vec::new();
        for group in lines.chunk_by(|a, b| a.file == b.file && a.side == b.side) {
            let file = &self.files[group[0].file];
            if let Some(diff) = file.diff() {
                requests.push(ColourRequest {
                    path: file.change.path.clone(),
                    text: diff.text(group[0].side).clone(),
                    lines: group.iter().map(|line| line.number).collect(),
                    is_visible,
                });
            }
        }
        requests
    }

    pub fn set_colours(&mut self, results: &[ColouredLines]) {
        for result in results {
            for index in &self.loaded {
                let file = &mut self.files[*index];
                for side in [Side::Old, Side::New] {
                    if file
                        .diff()
                        .is_some_and(|diff| Arc::ptr_eq(&result.text, diff.text(side)))
                    {
                        let colours = result
                            .lines
                            .iter()
                            .map(|(number, roles)| ((side, *number), roles.clone()));
                        file.colours.extend(colours);
                    }
                }
            }
        }
    }
}
