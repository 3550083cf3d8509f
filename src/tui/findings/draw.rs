//! Drawing the list of findings, and the selected one under it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Findings, Loading};
use crate::domain::claim::Severity;
use crate::domain::finding::{Evidence, Finding, FindingState};
use crate::domain::text::{clip, one_line};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::paint::{placeholder, put, put_apart, window};
use crate::tui::theme::{StyleRole, Theme};

const ROWS_EACH: usize = 2;

pub(super) fn role_of(severity: Severity) -> StyleRole {
    match severity {
        Severity::Error => StyleRole::Error,
        Severity::Warning => StyleRole::Warning,
        Severity::Note => StyleRole::Note,
    }
}

pub fn glyph(finding: &Finding, theme: &Theme) -> Span<'static> {
    match finding.state {
        FindingState::Open => theme.span(role_of(finding.severity), "●"),
        FindingState::BelowFloor => theme.span(role_of(finding.severity), "○"),
        FindingState::Confirmed => theme.span(StyleRole::Good, "✓"),
        FindingState::Escalated => theme.span(StyleRole::Escalated, "▲"),
        FindingState::Dropped => theme.span(StyleRole::Dim, "×"),
    }
}

/// A finding's state, severity, confidence and place, and what else sets it apart.
pub fn row(finding: &Finding, theme: &Theme) -> (Line<'static>, Line<'static>) {
    let muted = |role| {
        if finding.state == FindingState::Dropped {
            StyleRole::Dim
        } else {
            role
        }
    };
    let left = vec![
        glyph(finding, theme),
        theme.span(
            muted(role_of(finding.severity)),
            format!(" {:7}", finding.severity),
        ),
        theme.span(
            muted(StyleRole::Text),
            format!(
                " {:>4} ",
                if finding.is_own() {
                    "you".into()
                } else {
                    finding.confidence.label()
                }
            ),
        ),
        theme.span(StyleRole::Dim, finding.anchor.brief()),
    ];
    let sources = finding.source_names().len();
    let tag = match () {
        () if finding.code_changed => theme.span(StyleRole::Warning, "changed "),
        () if finding.evidence == Evidence::Reproduced => theme.span(StyleRole::Error, "proved "),
        () if finding.state == FindingState::BelowFloor => theme.span(StyleRole::Dim, "below "),
        () if sources > 1 => theme.span(StyleRole::Accent, format!("{sources}× ")),
        () if finding.is_outside => theme.span(StyleRole::Dim, "outside "),
        () => Span::default(),
    };
    (left.into(), tag.into())
}

impl Findings {
    /// How many rows of a pane `height` high the list takes.
    pub fn list_height(&self, height: u16) -> u16 {
        (self
            .listed
            .len()
            .min(usize::from(height) * 9 / 20 / ROWS_EACH)
            .max(1)
            * ROWS_EACH) as u16
    }

    fn first_listed(&self, area: Rect) -> usize {
        window(
            self.position().unwrap_or(0),
            self.listed.len(),
            usize::from(area.height) / ROWS_EACH,
        )
    }

    pub fn at_row(&self, area: Rect, y: u16) -> Option<&Finding> {
        self.listed()
            .nth(self.first_listed(area) + usize::from(y.checked_sub(area.y)?) / ROWS_EACH)
    }

    /// Draws why there is nothing to list. False if there is something.
    pub fn draw_emptiness(&self, buffer: &mut Buffer, area: Rect, ui: &Ui) -> bool {
        let key = |action| ui.keymap.key(action);
        let (role, text) = match &self.loading {
            Loading::Waiting => (StyleRole::Dim, "Reading findings…".into()),
            Loading::Failed(error) => (
                StyleRole::Error,
                format!("Findings cannot be read or saved: {error}"),
            ),
            Loading::Done if !self.listed.is_empty() => return false,
            Loading::Done if self.board.finding_set.findings.is_empty() => (
                StyleRole::Dim,
                format!(
                    "No findings yet.\n{} comments on a line.\n{} runs a review.\n`tribunal import` adds a tool's.",
                    key(Action::Comment),
                    key(Action::Review)
                ),
            ),
            Loading::Done => (
                StyleRole::Dim,
                format!(
                    "None of the {} findings matches the filter. {} changes it.",
                    self.board.finding_set.findings.len(),
                    key(Action::Filter)
                ),
            ),
        };
        placeholder(buffer, area, &ui.theme, role, &text);
        true
    }

    pub fn draw_list(&self, buffer: &mut Buffer, area: Rect, theme: &Theme, is_focused: bool) {
        for (y, finding) in (area.y..area.bottom().saturating_sub(1))
            .step_by(ROWS_EACH)
            .zip(self.listed().skip(self.first_listed(area)))
        {
            let is_selected = Some(&finding.id) == self.selected.as_ref();
            let area = Rect {
                y,
                height: ROWS_EACH as u16,
                ..area
            };
            if is_selected && (is_focused || theme[StyleRole::Selection].bg.is_some()) {
                buffer.set_style(area, theme[StyleRole::Selection]);
            }
            let (mut left, right) = row(finding, theme);
            if self.saving.contains(&finding.id) {
                left.spans[0] = theme.span(StyleRole::Dim, "…");
            }
            left.spans.insert(
                0,
                theme.span(StyleRole::Accent, if is_selected { "▸" } else { " " }),
            );
            put_apart(buffer, area, &left, &right);
            let role = if matches!(
                finding.state,
                FindingState::Dropped | FindingState::BelowFloor
            ) && !is_selected
            {
                StyleRole::Dim
            } else {
                StyleRole::Text
            };
            put(
                buffer,
                Rect { y: y + 1, ..area },
                &theme
                    .span(
                        role,
                        format!("   {}", one_line(&clip(finding.title(), 200))),
                    )
                    .into(),
            );
        }
    }
}
