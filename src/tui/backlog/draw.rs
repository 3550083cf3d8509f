//! Drawing the backlog screen around its table.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::result_text::ResultText;
use super::screen::BacklogScreen;
use super::table;
use crate::app::now;
use crate::domain::text::{age, count};
use crate::tui::action::Action;
use crate::tui::paint::{frame, padded, placeholder, put, put_all, put_apart};
use crate::tui::theme::StyleRole;
use crate::tui::window::Window;

impl BacklogScreen {
    pub fn draw(&self, buffer: &mut Buffer, window: &Window, has_focus: bool) {
        let theme = &window.theme;
        let [list, preview] = self.pane_areas(window);
        self.draw_header(buffer, window);

        let subtitle = match self.current() {
            Some(_) => format!(
                "{}/{}  {}",
                self.selected + 1,
                self.rows().len(),
                self.filter
            ),
            None => self.filter.clone(),
        };
        let inner = frame(buffer, list, theme, has_focus, "Backlog", subtitle.trim());
        if self.current().is_some() {
            table::draw(buffer, inner, self, window);
        } else {
            let (role, text) = self.why_empty(window);
            placeholder(buffer, inner, theme, role, &text);
        }
        if let Some(warning) = self.warning() {
            let border = Rect::new(2, list.bottom() - 1, list.width - 4, 1);
            let line = theme.line(StyleRole::Warning, format!(" ! {warning} "));
            put(buffer, border, &line.style(Style::reset()));
        }

        let inner = padded(frame(buffer, preview, theme, false, "Preview", ""));
        if let Some(row) = self.current() {
            put_all(
                buffer,
                inner,
                &self
                    .preview
                    .lines(row, &ResultText::of(row, self), theme, inner),
            );
        }
        self.draw_footer(buffer, window);
    }

    fn draw_header(&self, buffer: &mut Buffer, window: &Window) {
        let status = if !self.is_refreshing {
            format!("{} ", count(self.backlog.rows.len(), "change"))
        } else if let Some(read_at) = self.backlog.read_at {
            format!("from {} ago, refreshing… ", age(now() - read_at))
        } else {
            "reading… ".into()
        };
        let theme = &window.theme;
        let mut title = theme.line(StyleRole::Accent, format!(" {}", self.backlog.title));
        if let Some(progress) = self.verification.progress() {
            title.push_span(theme.span(StyleRole::Text, format!("  ◐ {progress}…")));
        }
        put_apart(
            buffer,
            window.header(),
            &title,
            &theme.line(StyleRole::Dim, status),
        );
    }

    fn why_empty(&self, window: &Window) -> (StyleRole, String) {
        if !self.backlog.rows.is_empty() {
            let key = window.key(Action::Search);
            (
                StyleRole::Dim,
                format!("No change matches the filter. {key} changes it."),
            )
        } else if self.is_refreshing {
            (StyleRole::Dim, "Reading the backlog…".into())
        } else if let Some(failure) = self.backlog.staleness() {
            let key = window.key(Action::Refresh);
            (StyleRole::Error, format!("{failure}\n{key} tries again."))
        } else {
            let text = "Nothing waits for review. `tribunal main...topic` opens any two commits.";
            (StyleRole::Dim, text.into())
        }
    }

    fn draw_footer(&self, buffer: &mut Buffer, window: &Window) {
        let has_page = self.current().is_some_and(|row| row.url.is_some());
        let is_verifying = self.verification.is_running();
        let actions = [
            (Action::Enter, self.current().is_some()),
            (
                Action::VerifyBacklog,
                self.current().is_some() && !is_verifying,
            ),
            (Action::Cancel, is_verifying),
            (Action::Search, true),
            (Action::Narrow, true),
            (Action::Browse, has_page),
            (Action::Refresh, !self.is_refreshing),
            (Action::Back, true),
            (Action::Stats, true),
            (Action::Queue, true),
            (Action::Help, true),
        ];
        let mut hints = Vec::new();
        for (action, works_now) in actions {
            let label = if action == Action::Back {
                "quit"
            } else {
                action.definition().label
            };
            if works_now && let Some(hint) = window.hint_if_bound(action, label) {
                hints.push(hint);
            }
        }
        window.draw_footer(buffer, hints);
    }
}
