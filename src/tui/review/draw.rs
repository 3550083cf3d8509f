//! Drawing the review screen's panes.

use crate::domain::target::WorkScope;
use crate::tui::findings::Loading;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::layout::Pane;
use super::screen::ReviewScreen;
use crate::domain::anchor::Anchor;
use crate::domain::finding::Finding;
use crate::domain::text::{clip, one_line};
use crate::tui::diff::{DiffPainter, tree};
use crate::tui::findings::summary_row;
use crate::tui::markdown;
use crate::tui::paint::{divider, frame, more_below, placeholder, put, put_all, put_apart, row_at};
use crate::tui::text::line_width;
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::Window;

/// The cells of a pane's top border that corners and spaces take.
const TITLE_MARGIN: usize = 6;
const STAGE_LIMIT: usize = 40;
const SUMMARY_BODY_LIMIT: usize = 400;

impl ReviewScreen {
    /// `has_focus` is false while an overlay is open.
    pub fn draw(&self, buffer: &mut Buffer, window: &Window, has_focus: bool) {
        self.draw_header(buffer, window);
        for &(pane, area) in &self.layout.panes {
            self.draw_pane(buffer, pane, area, window, has_focus && pane == self.focus);
        }
        for &(pane, area) in &self.layout.tabs {
            let role = if pane == self.focus {
                StyleRole::Accent
            } else {
                StyleRole::Dim
            };
            let name = window.theme.line(role, format!(" {pane} "));
            put(
                buffer,
                area.intersection(window.area),
                &name.style(Style::reset()),
            );
        }
        self.draw_bottom_border(buffer, window);
        window.draw_actions(buffer, &self.footer_actions());
    }

    fn draw_pane(
        &self,
        buffer: &mut Buffer,
        pane: Pane,
        area: Rect,
        window: &Window,
        is_focused: bool,
    ) {
        let theme = &window.theme;
        let title = pane.to_string();
        let title_end = self
            .layout
            .tabs
            .last()
            .map_or(area.right(), |(_, tab)| tab.x);
        let room = usize::from(title_end.saturating_sub(area.x))
            .saturating_sub(title.len() + TITLE_MARGIN);
        let inner = frame(
            buffer,
            area,
            theme,
            is_focused,
            &title,
            &self.subtitle(pane, room),
        );
        match pane {
            Pane::Diff => self.draw_diff(buffer, window, is_focused),
            Pane::Tree => tree::draw(buffer, inner, &self.diff, &self.findings, theme),
            Pane::Runs => self.runs.draw(
                buffer,
                inner,
                window,
                &self.findings,
                &self.resolved.change,
                is_focused,
            ),
            Pane::Findings => self.draw_findings(buffer, inner, window, is_focused),
        }
    }

    /// Shows the warning and, if the runs pane is hidden, what is running.
    fn draw_bottom_border(&self, buffer: &mut Buffer, window: &Window) {
        let theme = &window.theme;
        let mut left = Line::default().style(Style::reset());
        let mut right = left.clone();
        if let Some(warning) = self.warning(window) {
            left.push_span(theme.span(StyleRole::Warning, format!(" ! {warning} ")));
        }
        if !self.shows(Pane::Runs)
            && let Some(stage) = self.runs.stage()
        {
            right.push_span(theme.span(
                StyleRole::Accent,
                format!(" ◐ {}… ", clip(stage, STAGE_LIMIT)),
            ));
        }
        if right.spans.is_empty() {
            right.extend(
                self.empty_panes()
                    .map(|words| theme.span(StyleRole::Dim, format!(" {words} "))),
            );
        }
        let border = Rect::new(2, window.body().bottom() - 1, window.area.width - 4, 1);
        put_apart(buffer, border, &left, &right);
    }

    /// What stands in for the panes that take no room because they are empty.
    fn empty_panes(&self) -> Option<String> {
        if !matches!(self.findings.loading, Loading::Done) || !self.layout.tabs.is_empty() {
            return None;
        }
        let panes = [
            (Pane::Findings, "No findings yet"),
            (Pane::Runs, "Nothing has been run"),
        ];
        let hidden: Vec<&str> = panes
            .into_iter()
            .filter(|(pane, _)| !self.shows(*pane))
            .map(|(_, words)| words)
            .collect();
        (!hidden.is_empty()).then(|| hidden.join(" · "))
    }

    fn draw_findings(&self, buffer: &mut Buffer, inner: Rect, window: &Window, is_focused: bool) {
        let theme = &window.theme;
        if let Some((role, text)) = self.findings.why_empty(window) {
            placeholder(buffer, inner, theme, role, &text);
            return;
        }
        let list = self.layout.finding_list;
        let detail = self.layout.finding_detail;
        self.findings.draw_list(buffer, list, theme, is_focused);
        let lines = self.detail_lines(theme);
        let top = self.findings.detail_top;
        let hidden = lines.len().saturating_sub(top + usize::from(detail.height));
        divider(
            buffer,
            row_at(inner, list.bottom()),
            theme,
            is_focused,
            &more_below(hidden),
        );
        put_all(buffer, detail, lines.iter().skip(top));
    }

    fn draw_diff(&self, buffer: &mut Buffer, window: &Window, is_focused: bool) {
        let layout = &self.layout;
        let painter = DiffPainter {
            view: &self.diff,
            findings: &self.findings,
            window,
            empty_text: match self.resolved.change.uncommitted {
                Some(WorkScope::Staged) => {
                    "Nothing is staged. Changes appear here as you stage them."
                }
                Some(_) => "Nothing is uncommitted. Edits appear here as they are saved.",
                None => {
                    "There is no difference between these commits. Check the base and the head that you named."
                }
            },
        };
        painter.draw(buffer, is_focused);
        let Some(finding) = self.findings.current() else {
            return;
        };
        if !layout.excerpt.is_empty()
            && let Some(related) = finding.related.first()
        {
            let row = Rect {
                y: layout.excerpt.y - 1,
                ..layout.diff_rows
            };
            divider(
                buffer,
                row,
                &window.theme,
                is_focused,
                &self.excerpt_label(related),
            );
            painter.draw_excerpt(buffer, layout.excerpt, related);
        }
        if !layout.finding_summary.is_empty() {
            let number = self.findings.position().map_or(0, |position| position + 1);
            let label = format!("finding {number}/{}", self.findings.listed().len());
            let row = Rect {
                y: layout.finding_summary.y - 1,
                ..layout.diff_rows
            };
            divider(buffer, row, &window.theme, is_focused, &label);
            draw_finding_summary(buffer, layout.finding_summary, finding, &window.theme);
        }
    }

    fn excerpt_label(&self, related: &Anchor) -> String {
        match self.diff.file_of(related) {
            Some(file) if !file.is_outside => format!("related  {related}"),
            _ => format!("related, unchanged  {related}"),
        }
    }
}

fn draw_finding_summary(buffer: &mut Buffer, area: Rect, finding: &Finding, theme: &Theme) {
    let (mut left, right) = summary_row(finding, theme);
    left.push_span(theme.span(
        StyleRole::Dim,
        format!("  {}", finding.source_names().join(", ")),
    ));
    put_apart(buffer, area, &left, &right);

    let mut lines = vec![theme.line(StyleRole::Title, one_line(finding.title()))];
    if let Some(reason) = &finding.floor_reason {
        lines.push(theme.line(StyleRole::Warning, format!("○ {reason}")));
    }
    lines.extend(markdown::render(
        &clip(finding.body(), SUMMARY_BODY_LIMIT),
        theme,
        area.width.into(),
    ));
    lines.retain(|line| line_width(line) > 0);
    let below = Rect {
        y: area.y + 1,
        height: area.height - 1,
        ..area
    };
    put_all(buffer, below, &lines);
}
