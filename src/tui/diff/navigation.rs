//! Moving the diff's cursor: by key, to a finding's lines, and through the matches of a search.

use super::rows::{CONTEXT, DiffRow};
use super::search::{Search, SearchJob};
use super::view::{DiffView, PendingJump, RowPosition};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::error::Result;
use crate::runtime::Cancel;
use crate::tui::action::Action;
use crate::tui::scroll::cycle;

const CELLS_PER_SIDEWAYS_STEP: usize = 8;

impl DiffView {
    pub fn step(&mut self, action: Action) {
        let Some(last_file) = self.files.len().checked_sub(1) else {
            return;
        };
        self.pending_jump = None;
        let half_page = usize::from(self.area.height / 2).max(1);
        match action {
            Action::Down => self.step_row(true),
            Action::Up => self.step_row(false),
            Action::PageDown => self.scroll(half_page, true),
            Action::PageUp => self.scroll(half_page, false),
            Action::Top => self.go_to_file(0),
            Action::Bottom => {
                self.cursor = self.end_of(last_file);
                if self.files[last_file].is_loading() {
                    self.pending_jump = Some(PendingJump::EndOfFile(last_file));
                }
            }
            Action::NextFile => self.go_to_file((self.cursor.file + 1).min(last_file)),
            Action::PreviousFile if self.cursor.row > 0 => self.go_to_file(self.cursor.file),
            Action::PreviousFile => self.go_to_file(self.cursor.file.saturating_sub(1)),
            Action::NextHunk => self.step_hunk(true),
            Action::PreviousHunk => self.step_hunk(false),
            Action::Left if self.is_in_split_file() && self.left_offset == 0 => {
                self.side = Side::Old
            }
            Action::Right if self.is_in_split_file() && self.side == Side::Old => {
                self.side = Side::New
            }
            Action::Left => {
                self.left_offset = self.left_offset.saturating_sub(CELLS_PER_SIDEWAYS_STEP)
            }
            Action::Right if !self.wraps => self.left_offset += CELLS_PER_SIDEWAYS_STEP,
            Action::Wrap => {
                self.wraps = !self.wraps;
                self.left_offset = 0;
            }
            _ => {}
        }
    }

    pub fn is_in_split_file(&self) -> bool {
        self.current_file().is_some_and(|file| self.splits(file))
    }

    fn step_row(&mut self, is_down: bool) {
        let next = self
            .walk(self.cursor, is_down)
            .skip(1)
            .find(|position| self.row_at(*position) != DiffRow::Spacer);
        self.cursor = next.unwrap_or(self.cursor);
    }

    fn step_hunk(&mut self, is_down: bool) {
        let next = self
            .walk(self.cursor, is_down)
            .skip(1)
            .find(|position| self.starts_hunk(*position));
        self.jump_to(next.unwrap_or(self.cursor));
    }

    /// A file whose lines are not shown counts as one hunk, unless it is known to have nothing to read.
    fn starts_hunk(&self, position: RowPosition) -> bool {
        let file = &self.files[position.file];
        let row = self.row_at(position);
        if row == DiffRow::Placeholder {
            return self.shows_all_lines
                || file
                    .reading_counts()
                    .is_none_or(|counts| counts.to_read > 0 || counts.folded() == 0);
        }
        let real_edit = |row: &DiffRow| {
            let is_real = |side| {
                row.number(side)
                    .is_some_and(|number| file.folds.move_at(side, number).is_none())
            };
            row.edit()
                .filter(|_| is_real(Side::Old) || is_real(Side::New))
        };
        let earlier_rows = &file.rows[..position.row];
        let previous = earlier_rows
            .iter()
            .rfind(|row| !matches!(row, DiffRow::Comment { .. }));
        real_edit(&row).is_some() && previous.and_then(real_edit) != row.edit()
    }

    pub fn go_to_file(&mut self, index: usize) {
        self.cursor = RowPosition::start_of(index);
        self.top = self.cursor;
        self.pending_jump = None;
    }

    /// Marks the current file as viewed and goes to the next unviewed one, or takes the mark off. Returns the new mark.
    pub fn toggle_viewed(&mut self) -> bool {
        let index = self.cursor.file;
        let is_viewed = !self.files[index].is_viewed;
        self.update_file(index, |file| file.set_viewed(is_viewed));
        // From now on the file's own mark counts, and not the one that was read from the store.
        self.viewed.remove(&self.files[index].change.path);
        if is_viewed
            && let Some(next) =
                (index..self.files.len()).find(|later| !self.files[*later].is_viewed)
        {
            self.go_to_file(next);
        }
        is_viewed
    }

    /// Shows `anchor`, now or once its file has been read.
    pub fn go_to(&mut self, anchor: &Anchor) {
        let Some(path) = anchor.path() else { return };
        let index = self.index_or_add(path);
        let header = RowPosition::start_of(index);
        if self.cursor.file != index && self.visible().iter().any(|(_, shown)| *shown == header) {
            self.cursor = header;
        } else if self.cursor.file != index {
            self.go_to_file(index);
        }
        self.update_file(index, |file| file.is_folded = false);
        self.pending_jump = Some(PendingJump::Anchor(anchor.clone()));
        self.finish_pending_jump();
    }

    /// Does nothing while the jump's file is still loading.
    pub(super) fn finish_pending_jump(&mut self) {
        let index = match &self.pending_jump {
            Some(PendingJump::EndOfFile(index)) => Some(*index),
            Some(PendingJump::Anchor(anchor)) => self.index_of(anchor),
            None => None,
        };
        let Some(index) = index else { return };
        if self.files.get(index).is_none_or(|file| file.is_loading()) {
            return;
        }
        match self.pending_jump.take() {
            Some(PendingJump::Anchor(Anchor::Lines(_, side, lines))) => {
                self.show_lines(index, side, lines)
            }
            Some(PendingJump::EndOfFile(_)) => self.cursor = self.end_of(index),
            _ => self.go_to_file(index),
        }
    }

    /// Reveals lines of a file, with their context, and puts the cursor on the first.
    fn show_lines(&mut self, index: usize, side: Side, lines: Lines) {
        let file = &self.files[index];
        if file.diff().is_none() {
            return;
        }
        let new_start = file.new_number(side, lines.start);
        if !file.folds.is_empty() {
            self.update_file(index, |file| {
                file.folds.open(side, lines);
            });
        }
        if let Some(start) = new_start {
            let end = start.saturating_add(lines.end - lines.start);
            let wanted = Lines::new(start, end).widened(CONTEXT);
            if !self.files[index].revealed.contains(&wanted) {
                self.update_file(index, |file| file.revealed.push(wanted));
            }
        }
        let row = self.files[index].row_of(side, lines.start).unwrap_or(0);
        self.jump_to(RowPosition { file: index, row });
    }

    /// Ends any search, and begins one for `query` unless that is empty. The caller must run the returned job.
    pub fn start_search(&mut self, query: &str) -> Result<Option<SearchJob>> {
        self.search = None;
        if query.is_empty() {
            return Ok(None);
        }
        let search = Search::new(query)?;
        let job = search.job(self.changed_files(), self.cursor.file, self.white_space);
        self.search = Some(search);
        Ok(Some(job))
    }

    /// `cancel` is that of the job which found the matches. It is set if that job's search has ended.
    pub fn add_matches(&mut self, cancel: &Cancel, found: Vec<Anchor>) {
        if !cancel.is_cancelled()
            && let Some(search) = &mut self.search
        {
            search.matches.extend(found);
            self.go_to_first_match();
        }
    }

    pub fn finish_search(&mut self, cancel: &Cancel) {
        if !cancel.is_cancelled()
            && let Some(search) = &mut self.search
        {
            search.is_done = true;
            self.go_to_first_match();
        }
    }

    /// Prefers a match that is not above the cursor. One above it is taken only when the search is done.
    fn go_to_first_match(&mut self) {
        let Some(search) = &self.search else { return };
        if search.current.is_some() {
            return;
        }
        if let Some(index) = search
            .matches
            .iter()
            .position(|found| !self.is_above_cursor(found))
        {
            self.go_to_match(index);
        } else if search.is_done && !search.matches.is_empty() {
            self.go_to_match(0);
        }
    }

    fn is_above_cursor(&self, anchor: &Anchor) -> bool {
        let (Some(file), Some(lines)) = (self.current_file(), anchor.lines()) else {
            return false;
        };
        anchor.path() == Some(file.change.path.as_str())
            && file
                .row_of(anchor.side(), lines.start)
                .is_some_and(|row| row < self.cursor.row)
    }

    pub fn step_match(&mut self, is_forward: bool) {
        if let Some(search) = &self.search
            && let Some(current) = search.current
        {
            self.go_to_match(cycle(current, search.matches.len(), is_forward));
        }
    }

    fn go_to_match(&mut self, index: usize) {
        let Some(search) = &mut self.search else {
            return;
        };
        search.current = Some(index);
        let anchor = search.matches[index].clone();
        self.go_to(&anchor);
    }
}
