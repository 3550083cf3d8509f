//! The cursor and the scroll. Every step costs at most a screenful of rows.

use ratatui::layout::Rect;

use super::{Destination, DiffView, File, Position, Row};
use crate::domain::anchor::Side;
use crate::tui::action::Action;
use crate::tui::paint::glyphs;

const MARGIN: usize = 3;
const SIDEWAYS: usize = 8;
/// The most rows that one wrapped line may take.
const WRAP_LIMIT: usize = 60;

impl DiffView {
    pub(super) fn after(&self, at: Position) -> Option<Position> {
        let in_file = (at.row + 1 < self.files.get(at.file)?.rows.len()).then_some(Position {
            row: at.row + 1,
            ..at
        });
        in_file.or((at.file + 1 < self.files.len()).then_some(Position {
            file: at.file + 1,
            row: 0,
        }))
    }

    fn before(&self, at: Position) -> Option<Position> {
        at.row
            .checked_sub(1)
            .map(|row| Position { row, ..at })
            .or_else(|| {
                let file = at.file.checked_sub(1)?;
                Some(Position {
                    file,
                    row: self.files[file].rows.len() - 1,
                })
            })
    }

    pub(super) fn onwards(&self, from: Position) -> impl Iterator<Item = Position> {
        std::iter::successors((from.file < self.files.len()).then_some(from), |at| {
            self.after(*at)
        })
    }

    fn backwards(&self, from: Position) -> impl Iterator<Item = Position> {
        std::iter::successors((from.file < self.files.len()).then_some(from), |at| {
            self.before(*at)
        })
    }

    /// A file that has only one side is never split.
    pub(super) fn splits(&self, file: &File) -> bool {
        self.is_split && file.change.old.is_some() && file.change.new.is_some()
    }

    /// The cells before the code, and those for the code, in one column of `file`.
    pub(super) fn columns(&self, file: &File) -> (usize, usize) {
        let longest = file
            .diff()
            .map_or(1, |diff| diff.old.len().max(diff.new.len()).max(1));
        let gutter = (longest.ilog10() as usize + 1).max(3) + 5;
        let column = usize::from(self.area.width) / if self.splits(file) { 2 } else { 1 };
        (gutter, column.saturating_sub(gutter).max(2))
    }

    pub(super) fn height(&self, at: Position) -> usize {
        let file = &self.files[at.file];
        let row = file.rows[at.row];
        if !self.wraps || row.place().is_none() {
            return 1;
        }
        let (_, room) = self.columns(file);
        let rows_of = |line: &str| {
            if line.len() <= room && line.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                return 1;
            }
            glyphs(line, self.tab_width)
                .fold((1, 0), |(rows, used), glyph| {
                    if used + glyph.width > room {
                        (rows + 1, glyph.width)
                    } else {
                        (rows, used + glyph.width)
                    }
                })
                .0
        };
        let lines = [Side::Old, Side::New]
            .into_iter()
            .filter_map(|side| Some(file.line(side, row.number(side)?)));
        lines
            .map(rows_of)
            .max()
            .unwrap_or(1)
            .min(WRAP_LIMIT)
            .min(self.area.height.max(1).into())
    }

    /// The highest position from which `at` ends within `rows` rows.
    fn top_for(&self, at: Position, rows: usize) -> Position {
        let mut used = 0;
        let fitting = self.backwards(at).take_while(|at| {
            used += self.height(*at);
            used <= rows
        });
        fitting.last().unwrap_or(at)
    }

    /// The positions on screen, each with its first row there.
    pub(super) fn visible(&self) -> impl Iterator<Item = (usize, Position)> {
        let rows = self.onwards(self.top).scan(0, |next, at| {
            Some((std::mem::replace(next, *next + self.height(at)), at))
        });
        rows.take_while(|(y, _)| *y < self.area.height.into())
    }

    /// Takes the pane's size, and scrolls as little as will keep the cursor in view.
    pub fn fit(&mut self, area: Rect) {
        self.area = area;
        let rows = usize::from(area.height);
        let margin = MARGIN.min(rows / 4);
        let Some(below) = self.onwards(self.cursor).take(margin + 1).last() else {
            return;
        };
        let above = self
            .backwards(self.cursor)
            .take(if self.cursor.row == 0 { 1 } else { margin + 1 })
            .last()
            .unwrap_or(self.cursor);
        self.top = self
            .top
            .max(self.top_for(below, rows))
            .min(above)
            .max(self.top_for(self.cursor, rows));
    }

    pub(super) fn centre_on(&mut self, at: Position) {
        self.cursor = at;
        let is_near = self
            .visible()
            .any(|(y, shown)| shown == at && y + 2 * MARGIN < self.area.height.into());
        if !is_near {
            self.top = self
                .top_for(at, usize::from(self.area.height) * 2 / 5)
                .max(Position { row: 0, ..at });
        }
    }

    pub fn go_to_file(&mut self, file: usize) {
        (self.cursor, self.top, self.destination) =
            (Position { file, row: 0 }, Position { file, row: 0 }, None);
    }

    /// Moves the view and the cursor together.
    pub fn scroll(&mut self, rows: usize, is_down: bool) {
        let Some(last) = self.files.last().map(|file| Position {
            file: self.files.len() - 1,
            row: file.rows.len() - 1,
        }) else {
            return;
        };
        let step = |from: Position| {
            if is_down {
                self.onwards(from).take(rows + 1).last()
            } else {
                self.backwards(from).take(rows + 1).last()
            }
            .unwrap_or(from)
        };
        let lowest = self.top_for(last, self.area.height.into()).max(self.top);
        (self.top, self.cursor, self.destination) =
            (step(self.top).min(lowest), step(self.cursor), None);
    }

    pub fn click(&mut self, y: u16) {
        let row = usize::from(y.saturating_sub(self.area.y));
        self.cursor = self
            .visible()
            .take_while(|(top, _)| *top <= row)
            .last()
            .map_or(self.cursor, |(_, at)| at);
    }

    fn starts_a_hunk(&self, at: Position) -> bool {
        let rows = &self.files[at.file].rows;
        let earlier = rows[..at.row]
            .iter()
            .rfind(|row| !matches!(row, Row::Comment(..)));
        rows[at.row] == Row::Closed
            || (rows[at.row].edit().is_some()
                && earlier.and_then(|row| row.edit()) != rows[at.row].edit())
    }

    pub fn step(&mut self, action: Action) {
        let Some(last) = self.files.len().checked_sub(1) else {
            return;
        };
        let half = usize::from(self.area.height / 2).max(1);
        let is_stop = |at: &Position| self.files[at.file].rows[at.row] != Row::Spacer;
        match action {
            Action::Down | Action::Up => {
                let next = if action == Action::Down {
                    self.onwards(self.cursor).skip(1).find(is_stop)
                } else {
                    self.backwards(self.cursor).skip(1).find(is_stop)
                };
                self.cursor = next.unwrap_or(self.cursor);
            }
            Action::PageDown | Action::PageUp => self.scroll(half, action == Action::PageDown),
            Action::Top => self.go_to_file(0),
            Action::Bottom => {
                self.cursor = Position {
                    file: last,
                    row: self.files[last].rows.len() - 1,
                };
                self.destination = self.files[last]
                    .is_waiting()
                    .then_some(Destination::EndOf(last));
                return;
            }
            Action::NextFile => self.go_to_file((self.cursor.file + 1).min(last)),
            Action::PreviousFile => self.go_to_file(
                self.cursor
                    .file
                    .saturating_sub(usize::from(self.cursor.row == 0)),
            ),
            Action::NextHunk | Action::PreviousHunk => {
                let starts = |at: &Position| self.starts_a_hunk(*at);
                let found = if action == Action::NextHunk {
                    self.onwards(self.cursor).skip(1).find(starts)
                } else {
                    self.backwards(self.cursor).skip(1).find(starts)
                };
                self.centre_on(found.unwrap_or(self.cursor));
            }
            Action::Left => self.shift = self.shift.saturating_sub(SIDEWAYS),
            Action::Right if !self.wraps => self.shift += SIDEWAYS,
            Action::Wrap => (self.wraps, self.shift) = (!self.wraps, 0),
            _ => {}
        }
        self.destination = None;
    }
}
