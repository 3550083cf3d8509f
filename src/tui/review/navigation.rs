//! Moving within and between the review screen's panes, by key and by mouse.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::layout::Pane;
use super::screen::ReviewScreen;
use crate::tui::action::Action;
use crate::tui::diff::tree;
use crate::tui::paint::inside;
use crate::tui::scroll::{cycle, move_index, scroll_text};
use crate::tui::window::Window;

const ROWS_PER_WHEEL_STEP: usize = 3;

impl ReviewScreen {
    pub fn focus_next_pane(&mut self, is_forward: bool) {
        let panes = Pane::in_order(self.shows_tree);
        let current = panes
            .iter()
            .position(|pane| *pane == self.focus)
            .unwrap_or(0);
        self.focus = panes[cycle(current, panes.len(), is_forward)];
    }

    pub fn toggle_tree(&mut self) {
        self.shows_tree = !self.shows_tree;
        self.focus = if self.shows_tree {
            Pane::Tree
        } else {
            Pane::Diff
        };
    }

    /// Starts selecting a range of lines, or stops.
    pub fn toggle_range(&mut self) {
        if self.diff.range_start.is_some() {
            self.diff.range_start = None;
            return;
        }
        self.focus = Pane::Diff;
        if self.diff.current_file().is_some() {
            self.diff.range_start = Some(self.diff.cursor);
        }
    }

    /// Ends the range and the search. If there is neither, it cancels the runs.
    pub fn escape(&mut self) {
        if self.diff.range_start.is_none() && self.diff.search.is_none() {
            self.runs.cancel();
        }
        self.diff.range_start = None;
        self.diff.search = None;
    }

    /// Goes to the next or previous match during a search, and otherwise to the next or previous finding.
    pub fn go_to_next(&mut self, is_forward: bool) {
        if self.diff.search.is_some() {
            self.diff.step_match(is_forward);
            return;
        }
        let next = if is_forward {
            self.findings.after_selected().next()
        } else {
            // The last one is the selected finding itself.
            self.findings
                .after_selected()
                .nth_back(1)
                .or(self.findings.current())
        };
        if let Some(finding) = next {
            self.select(finding.id.clone());
        }
    }

    pub fn move_in(&mut self, pane: Pane, action: Action, window: &Window) {
        let page = usize::from(window.body().height);
        match pane {
            Pane::Diff => {
                self.diff.step(action);
                if matches!(action, Action::Up | Action::Down) {
                    self.select_under_cursor();
                }
            }
            Pane::Tree => {
                let index = move_index(self.diff.cursor.file, action, self.diff.files.len(), page);
                self.diff.go_to_file(index);
            }
            Pane::Runs => {
                let index =
                    move_index(self.runs.selected, action, self.findings.runs().len(), page);
                self.runs.select(index);
            }
            Pane::Findings => self.move_in_findings(action, window),
        }
    }

    /// Paging scrolls the selected finding's text if that is too long to show. Otherwise the selection moves.
    fn move_in_findings(&mut self, action: Action, window: &Window) {
        if matches!(action, Action::PageDown | Action::PageUp) {
            let total = self.detail_lines(&window.theme).len();
            let page = usize::from(self.layout.finding_detail.height);
            if total > page {
                self.findings.detail_top =
                    scroll_text(self.findings.detail_top, action, total, page);
                return;
            }
        }
        let page = usize::from(window.body().height) / 4;
        let row = move_index(
            self.findings.selected_row(),
            action,
            self.findings.row_count(),
            page,
        );
        if let Some((finding, _)) = self.findings.row(row) {
            self.select(finding.id.clone());
        }
    }

    pub fn handle_mouse(&mut self, mouse: MouseEvent, window: &Window) {
        let position = Position::new(mouse.column, mouse.row);
        let Some(pane) = self.layout.pane_at(position) else {
            return;
        };
        self.note_input();
        match mouse.kind {
            MouseEventKind::ScrollDown => self.turn_wheel(pane, position, true, window),
            MouseEventKind::ScrollUp => self.turn_wheel(pane, position, false, window),
            MouseEventKind::Down(MouseButton::Left) => self.click(pane, position),
            _ => {}
        }
    }

    fn turn_wheel(&mut self, pane: Pane, position: Position, is_down: bool, window: &Window) {
        if pane == Pane::Diff {
            self.diff.scroll(ROWS_PER_WHEEL_STEP, is_down);
        } else if self.layout.finding_detail.contains(position) {
            self.move_in(
                pane,
                if is_down {
                    Action::PageDown
                } else {
                    Action::PageUp
                },
                window,
            );
        } else {
            self.move_in(
                pane,
                if is_down { Action::Down } else { Action::Up },
                window,
            );
        }
    }

    fn click(&mut self, pane: Pane, position: Position) {
        self.focus = pane;
        let Some(area) = self.layout.area(pane).map(inside) else {
            return;
        };
        let row = usize::from(position.y.saturating_sub(area.y));
        match pane {
            Pane::Diff if self.layout.diff_rows.contains(position) => {
                self.diff.click(position.x, position.y);
                self.select_under_cursor();
            }
            Pane::Findings if self.layout.finding_list.contains(position) => {
                if let Some(finding) = self.findings.at_row(self.layout.finding_list, position.y) {
                    self.select(finding.id.clone());
                }
            }
            Pane::Runs if row < self.findings.runs().len() => self.runs.select(row),
            Pane::Tree => {
                if let Some(index) = tree::file_at_row(&self.diff, area, row) {
                    self.diff.go_to_file(index);
                }
            }
            _ => {}
        }
    }
}
