//! Drawing the runs pane: the running job, the list of runs, and under them a log or the selected run.

use crate::tui::markdown::end_of_output;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::observations::where_to_look;
use super::pane::RunsPane;
use super::report::{brief_summary, headline};
use crate::domain::change::Change;
use crate::domain::claim::{Origin, Severity};
use crate::domain::run::Run;
use crate::domain::text::seconds;
use crate::tui::action::Action;
use crate::tui::findings::FindingsPane;
use crate::tui::marks::selection_mark;
use crate::tui::paint::{divider, padded, placeholder, put, put_all, put_apart};
use crate::tui::scroll::first_visible;
use crate::tui::text::paragraph;
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::Window;
use ratatui::text::Line;

impl RunsPane {
    pub fn has_nothing_to_show(&self, runs: &[Arc<Run>]) -> bool {
        runs.is_empty() && !self.is_busy() && self.failure.is_none()
    }

    pub fn draw(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        window: &Window,
        findings: &FindingsPane,
        change: &Change,
        is_focused: bool,
    ) {
        let (theme, runs) = (&window.theme, findings.runs());
        if self.has_nothing_to_show(runs) {
            let text = format!(
                "Nothing has been run.\n{} runs the tests, sandboxed.",
                window.key(Action::Run)
            );
            placeholder(buffer, area, theme, StyleRole::Dim, &text);
            return;
        }
        let mut rows = area.rows();
        if let Some(stage) = self.stage()
            && let Some(row) = rows.next()
        {
            self.draw_stage(buffer, row, stage, theme);
        }
        let page = (usize::from(area.height) * 2 / 5).max(1);
        let first = first_visible(self.selected, runs.len(), page);
        for (index, row) in (first..runs.len()).take(page).zip(&mut rows) {
            let is_selected = index == self.selected;
            if is_selected && is_focused {
                buffer.set_style(row, theme[StyleRole::Selection]);
            }
            draw_run(buffer, row, &runs[index], change, is_selected, theme);
        }
        let Some(mut row) = rows.next() else { return };
        if row.y > area.y {
            divider(buffer, row, theme, is_focused, "");
            row.y += 1;
        }
        let below = padded(Rect {
            height: area.bottom().saturating_sub(row.y),
            ..row
        });
        let lead = if is_focused {
            Vec::new()
        } else {
            lead_lines(findings, window, below.width.into())
        };
        let details = runs.get(self.selected).map(|run| {
            // The selected finding's text has its run's traceback already.
            let is_shown_already = !is_focused
                && findings
                    .current()
                    .is_some_and(|finding| finding.is_raised_by(run));
            let excerpt = if is_shown_already {
                String::new()
            } else {
                end_of_output(&run.excerpt)
            };
            [
                lead,
                brief_summary(run, excerpt, change, theme, below.width.into()),
            ]
            .concat()
        });
        self.draw_details(buffer, below, &details.unwrap_or_default(), theme);
    }

    fn draw_stage(&self, buffer: &mut Buffer, row: Rect, stage: &str, theme: &Theme) {
        let queued = match self.queued.len() {
            0 => String::new(),
            waiting => format!("+{waiting} queued "),
        };
        let left = theme.line(StyleRole::Accent, format!(" ◐ {stage}…"));
        put_apart(buffer, row, &left, &theme.line(StyleRole::Dim, queued));
    }

    fn draw_details(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        of_selected_run: &[Line<'static>],
        theme: &Theme,
    ) {
        let room = area.width.into();
        if let Some(stage) = self.stage()
            && self.log.is_empty()
        {
            // The row above is often too narrow for all of it.
            put_all(
                buffer,
                area,
                &paragraph(&format!("{stage}…"), theme[StyleRole::Dim], room),
            );
        } else if self.is_busy() {
            let hidden = self.log.len().saturating_sub(area.height.into());
            for (row, line) in area.rows().zip(self.log.iter().skip(hidden)) {
                put(buffer, row, &theme.line(StyleRole::Dim, line));
            }
        } else if let Some(error) = &self.failure {
            put_all(
                buffer,
                area,
                &paragraph(&format!("✗ {error}"), theme[StyleRole::Error], room),
            );
        } else {
            put_all(buffer, area, of_selected_run);
        }
    }
}

/// What comes before the selected run's details: that green runs do not refute the selected finding, or where to look.
fn lead_lines(findings: &FindingsPane, window: &Window, room: usize) -> Vec<Line<'static>> {
    let theme = &window.theme;
    let pointers = findings.index.evidence().where_to_look();
    let has_only_observations = findings.all().iter().all(|finding| {
        finding.severity != Severity::Error && matches!(finding.lead().origin, Origin::Run(_))
    });
    let mut lines = if findings
        .current()
        .is_some_and(|finding| finding.is_untested)
    {
        let text = format!(
            "These runs do not test the selected finding. {} gives it a proof.",
            window.key(Action::Prove)
        );
        paragraph(&text, theme[StyleRole::Warning], room)
    } else if has_only_observations && !pointers.is_empty() {
        where_to_look(&pointers, theme, room)
    } else {
        return Vec::new();
    };
    lines.push(Line::default());
    lines
}

fn draw_run(
    buffer: &mut Buffer,
    row: Rect,
    run: &Run,
    change: &Change,
    is_selected: bool,
    theme: &Theme,
) {
    let mut left = headline(run, change, theme);
    left.spans.insert(0, selection_mark(is_selected, theme));
    let right = match run.ci {
        Some(_) => "CI ".into(),
        None => format!("{} ", seconds(run.duration_ms)),
    };
    put_apart(buffer, row, &left, &theme.line(StyleRole::Dim, right));
}
