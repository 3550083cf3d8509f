//! How the diff's rows fall on the screen, and scrolling. No step here costs more than a screenful of rows.

use super::rows::DiffRow;
use std::iter::successors;

use ratatui::layout::Rect;

use super::file::DiffFile;
use super::view::{DiffView, RowPosition};
use super::wrapping::wrap_points;
use crate::domain::anchor::Side;
use crate::tui::theme::Theme;

/// How many rows are kept in view above and below the cursor.
const SCROLL_MARGIN: usize = 3;
/// The most screen rows that one wrapped line may take.
const MAX_WRAPPED_ROWS: usize = 60;
const MIN_NUMBER_WIDTH: usize = 3;
/// The cells of the gutter besides the line number: a space on each side, the sign, and two for a finding's mark.
const GUTTER_EXTRA: usize = 5;
/// The old and the new number get a column each, if that leaves this many cells for code.
const CODE_WIDTH_FOR_TWO_NUMBERS: usize = 60;
/// In a narrower pane, most lines of the split view would wrap.
const MIN_SPLIT_WIDTH: u16 = 96;

/// The widths within one column of a file.
#[derive(Clone, Copy)]
pub(super) struct ColumnWidths {
    /// The cells before the code.
    pub gutter: usize,
    pub code: usize,
    /// The cells of one line number.
    pub digits: usize,
    pub has_two_numbers: bool,
}

impl DiffView {
    fn after(&self, position: RowPosition) -> Option<RowPosition> {
        let RowPosition { file, row } = position;
        if row < self.files[file].last_row() {
            Some(RowPosition { file, row: row + 1 })
        } else if file + 1 < self.files.len() {
            Some(RowPosition::start_of(file + 1))
        } else {
            None
        }
    }

    fn before(&self, position: RowPosition) -> Option<RowPosition> {
        let RowPosition { file, row } = position;
        if row > 0 {
            Some(RowPosition { file, row: row - 1 })
        } else {
            Some(self.end_of(file.checked_sub(1)?))
        }
    }

    pub(super) fn end_of(&self, file: usize) -> RowPosition {
        RowPosition {
            file,
            row: self.files[file].last_row(),
        }
    }

    /// Every position from `start` to one end of the diff.
    pub(super) fn walk(
        &self,
        start: RowPosition,
        is_down: bool,
    ) -> impl Iterator<Item = RowPosition> {
        let first = (start.file < self.files.len()).then_some(start);
        successors(first, move |position| {
            if is_down {
                self.after(*position)
            } else {
                self.before(*position)
            }
        })
    }

    pub(super) fn downwards(&self, start: RowPosition) -> impl Iterator<Item = RowPosition> {
        self.walk(start, true)
    }

    /// The position that is `rows` away from `start`, or the end of the diff if that is nearer.
    fn offset(&self, start: RowPosition, rows: usize, is_down: bool) -> RowPosition {
        self.walk(start, is_down)
            .take(rows + 1)
            .last()
            .unwrap_or(start)
    }

    pub fn has_room_to_split(&self) -> bool {
        self.area.width >= MIN_SPLIT_WIDTH
    }

    pub(super) fn shows_split(&self) -> bool {
        self.is_split && self.has_room_to_split()
    }

    /// A file that has only one side is never split.
    pub(super) fn splits(&self, file: &DiffFile) -> bool {
        self.shows_split() && file.has_both_sides()
    }

    pub(super) fn column_widths(&self, file: &DiffFile) -> ColumnWidths {
        let line_count = file
            .diff()
            .map_or(0, |diff| diff.old.len().max(diff.new.len()));
        let digits = (line_count.max(1).ilog10() as usize + 1).max(MIN_NUMBER_WIDTH);
        let pane = usize::from(self.area.width);
        // One cell goes to the divider.
        let column = if self.splits(file) {
            (pane - 1) / 2
        } else {
            pane
        };
        let with_two_numbers = 2 * digits + 1 + GUTTER_EXTRA;
        let has_two_numbers = file.has_both_sides()
            && !self.splits(file)
            && column >= with_two_numbers + CODE_WIDTH_FOR_TWO_NUMBERS;
        let gutter = if has_two_numbers {
            with_two_numbers
        } else {
            digits + GUTTER_EXTRA
        };
        ColumnWidths {
            gutter,
            code: column.saturating_sub(gutter).max(2),
            digits,
            has_two_numbers,
        }
    }

    /// How many screen rows a row takes.
    pub(super) fn height(&self, position: RowPosition) -> usize {
        let row = self.row_at(position);
        if !self.wraps {
            return 1;
        }
        let file = &self.files[position.file];
        let texts = match row {
            DiffRow::Line { .. } => [Side::Old, Side::New]
                .map(|side| row.number(side).map(|number| file.line(side, number))),
            DiffRow::Former { edit, line } => [Some(file.former_line(edit, line)), None],
            _ => return 1,
        };
        let room = self.column_widths(file).code;
        let heights = texts
            .into_iter()
            .flatten()
            .map(|text| wrap_points(text, room, self.tab_width).len() + 1);
        let height = heights.max().unwrap_or(1);
        height
            .min(MAX_WRAPPED_ROWS)
            .min(self.area.height.max(1).into())
    }

    /// The highest top row from which `position` still ends within `screen_rows`.
    fn highest_top(&self, position: RowPosition, screen_rows: usize) -> RowPosition {
        let mut top = position;
        let mut used = 0;
        for candidate in self.walk(position, false) {
            used += self.height(candidate);
            if used > screen_rows {
                break;
            }
            top = candidate;
        }
        top
    }

    /// The positions on screen, each after its distance in screen rows from the top of the pane.
    pub(super) fn visible(&self) -> Vec<(usize, RowPosition)> {
        let mut visible = Vec::new();
        let mut y = 0;
        for position in self.downwards(self.top) {
            if y >= self.area.height.into() {
                break;
            }
            visible.push((y, position));
            y += self.height(position);
        }
        visible
    }

    /// Takes the pane's size, and scrolls as little as will keep the cursor in view.
    pub fn fit(&mut self, area: Rect, theme: &Theme) {
        let was_split = self.shows_split();
        self.area = area;
        if was_split != self.shows_split() {
            self.rebuild_loaded_files();
        }
        self.lay_out_comments(theme);
        self.close_waiting_folds(false);
        if self.current_file().is_none() {
            return;
        }
        let screen_rows = usize::from(area.height);
        let margin = SCROLL_MARGIN.min(screen_rows / 4);
        // A file's header may sit at the very top.
        let margin_above = if self.cursor.row == 0 { 0 } else { margin };
        let below = self.offset(self.cursor, margin, true);
        let above = self.offset(self.cursor, margin_above, false);
        let with_margins = self
            .top
            .max(self.highest_top(below, screen_rows))
            .min(above);
        self.top = with_margins.max(self.highest_top(self.cursor, screen_rows));
    }

    /// Moves the cursor, and scrolls it to a little above the middle unless it is well in view already.
    pub(super) fn jump_to(&mut self, position: RowPosition) {
        self.cursor = position;
        let screen_rows = usize::from(self.area.height);
        let is_in_view = self
            .visible()
            .into_iter()
            .any(|(y, shown)| shown == position && y + 2 * SCROLL_MARGIN < screen_rows);
        if !is_in_view {
            let top = self.highest_top(position, screen_rows * 2 / 5);
            self.top = top.max(RowPosition::start_of(position.file));
        }
    }

    /// Moves the view and the cursor together.
    pub fn scroll(&mut self, rows: usize, is_down: bool) {
        let Some(last_file) = self.files.len().checked_sub(1) else {
            return;
        };
        let last_page = self.highest_top(self.end_of(last_file), self.area.height.into());
        let lowest_top = last_page.max(self.top);
        self.top = self.offset(self.top, rows, is_down).min(lowest_top);
        self.cursor = self.offset(self.cursor, rows, is_down);
        self.pending_jump = None;
    }

    pub fn click(&mut self, x: u16, y: u16) {
        self.side = if x < self.area.x + self.area.width / 2 {
            Side::Old
        } else {
            Side::New
        };
        let clicked = usize::from(y.saturating_sub(self.area.y));
        if let Some((_, position)) = self
            .visible()
            .into_iter()
            .rfind(|(start, _)| *start <= clicked)
        {
            self.cursor = position;
        }
    }
}
