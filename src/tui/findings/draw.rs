//! Drawing the list of findings, and the marks that findings put in the other panes.

use crate::domain::progress::ProgressStatus;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::index::LineNumbers;
use super::pane::{FindingsPane, Loading};
use crate::domain::anchor::Side;
use crate::domain::claim::Severity;
use crate::domain::finding::{Evidence, Finding, FindingState};
use crate::domain::text::{clip, one_line};
use crate::tui::action::Action;
use crate::tui::marks::selection_mark;
use crate::tui::paint::{put, put_apart, row_at};
use crate::tui::scroll::first_visible;
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::Window;

/// With more findings than this, each takes one row instead of two.
const MAX_FINDINGS_ON_TWO_ROWS: usize = 20;
/// From this width on, a row of its own has room for the place too.
const WIDTH_FOR_PLACE: u16 = 60;
/// The list takes this much of its pane, and more only if the detail leaves more.
const MAX_LIST_PERCENT: usize = 45;
const TITLE_LIMIT: usize = 200;

fn severity_role(severity: Severity) -> StyleRole {
    match severity {
        Severity::Error => StyleRole::Error,
        Severity::Warning => StyleRole::Warning,
        Severity::Note | Severity::Question => StyleRole::Note,
    }
}

fn is_set_aside(finding: &Finding) -> bool {
    matches!(
        finding.state,
        FindingState::Dropped | FindingState::BelowFloor | FindingState::Addressed
    )
}

pub fn state_mark(finding: &Finding, theme: &Theme) -> Span<'static> {
    match finding.state {
        FindingState::Open => theme.span(severity_role(finding.severity), "●"),
        FindingState::BelowFloor => theme.span(severity_role(finding.severity), "○"),
        // A tick beside a line would say that the line is fine.
        FindingState::Confirmed => theme.span(severity_role(finding.severity), "◆"),
        FindingState::Addressed => theme.span(StyleRole::Good, "✓"),
        FindingState::Escalated => theme.span(StyleRole::Escalated, "▲"),
        FindingState::Dropped => theme.span(StyleRole::Dim, "×"),
    }
}

/// The two ends of a finding's first row: its state, severity, confidence and place, and then its tag.
pub fn summary_row(finding: &Finding, theme: &Theme) -> (Line<'static>, Line<'static>) {
    let (severity_role, confidence_role) = if finding.state == FindingState::Dropped {
        (StyleRole::Dim, StyleRole::Dim)
    } else {
        (severity_role(finding.severity), StyleRole::Text)
    };
    let confidence = if finding.is_own() {
        "you".into()
    } else {
        finding.confidence.label()
    };
    let left = vec![
        state_mark(finding, theme),
        theme.span(severity_role, format!(" {:7}", finding.severity)),
        theme.span(confidence_role, format!(" {confidence:>4} ")),
        theme.span(StyleRole::Dim, finding.anchor.brief()),
    ];
    (left.into(), tag(finding, theme).into())
}

/// What comes before the title in a long list: the state, the severity's first letter, the source and the rule.
fn short_row(finding: &Finding, theme: &Theme) -> Line<'static> {
    let lead = finding.lead();
    let letter = finding.severity.to_string()[..1].to_uppercase();
    // A rule says more than a confidence that is only estimated for it.
    let detail = lead
        .rule
        .as_deref()
        .map_or_else(|| finding.confidence.label(), one_line);
    Line::from(vec![
        state_mark(finding, theme),
        theme.span(severity_role(finding.severity), format!(" {letter} ")),
        theme.span(StyleRole::Dim, format!("{} {detail} ", lead.source)),
    ])
}

/// The most important thing that sets a finding apart.
fn tag(finding: &Finding, theme: &Theme) -> Span<'static> {
    let sources = finding.source_names().len();
    let status = finding.progress.as_ref().map(|progress| progress.status);
    if finding.state == FindingState::Addressed {
        theme.span(StyleRole::Good, "addressed ")
    } else if finding.code_changed || status == Some(ProgressStatus::Changed) {
        theme.span(StyleRole::Warning, "changed ")
    } else if !finding.replies.is_empty() {
        theme.span(StyleRole::Accent, "answered ")
    } else if finding.is_in_second_round() {
        theme.span(StyleRole::Warning, "untouched ")
    } else if finding.evidence == Evidence::Reproduced {
        theme.span(StyleRole::Error, "proved ")
    } else if finding.state == FindingState::BelowFloor {
        theme.span(StyleRole::Dim, "below ")
    } else if sources > 1 {
        theme.span(StyleRole::Accent, format!("{sources}× "))
    } else if finding.is_outside {
        theme.span(StyleRole::Dim, "outside ")
    } else {
        Span::default()
    }
}

impl FindingsPane {
    fn rows_per_finding(&self) -> usize {
        if self.listed().len() > MAX_FINDINGS_ON_TWO_ROWS {
            1
        } else {
            2
        }
    }

    pub fn rows_needed(&self) -> usize {
        self.row_count() * self.rows_per_finding()
    }

    /// How many of a pane's rows the list takes.
    pub fn list_height(&self, pane_height: u16) -> u16 {
        let most = usize::from(pane_height) * MAX_LIST_PERCENT / 100 / self.rows_per_finding();
        let shown = self.row_count().min(most).max(1);
        (shown * self.rows_per_finding()) as u16
    }

    fn first_shown(&self, list: Rect) -> usize {
        let page = usize::from(list.height) / self.rows_per_finding();
        first_visible(self.selected_row(), self.row_count(), page)
    }

    /// The finding that is drawn at `y`.
    pub fn at_row(&self, list: Rect, y: u16) -> Option<&Finding> {
        let offset = usize::from(y.checked_sub(list.y)?) / self.rows_per_finding();
        self.row(self.first_shown(list) + offset)
            .map(|(finding, _)| finding)
    }

    /// What to show in place of the list, if there is nothing to list.
    pub fn why_empty(&self, window: &Window) -> Option<(StyleRole, String)> {
        let (role, text) = match &self.loading {
            Loading::Waiting if self.listed().len() > 0 => return None,
            Loading::Waiting => (StyleRole::Dim, "Reading findings…".into()),
            Loading::Failed(error) => (
                StyleRole::Error,
                format!("Findings cannot be read or saved: {error}"),
            ),
            Loading::Done if self.listed().len() > 0 => return None,
            Loading::Done if self.all().is_empty() => {
                let comment = window.key(Action::Comment);
                let review = window.key(Action::Review);
                let text = format!(
                    "No findings yet.\n{comment} comments on a line.\n{review} runs a review.\nAdd a linter's findings with `tribunal import`."
                );
                (StyleRole::Dim, text)
            }
            Loading::Done => {
                let total = self.all().len();
                let key = window.key(Action::Filter);
                let text =
                    format!("None of the {total} findings matches the filter. {key} changes it.");
                (StyleRole::Dim, text)
            }
        };
        Some((role, text))
    }

    pub fn draw_list(&self, buffer: &mut Buffer, list: Rect, theme: &Theme, is_focused: bool) {
        // Without a background colour the selection is reversed video, which is too strong for an unfocused pane.
        let shows_selection = is_focused || theme[StyleRole::Selection].bg.is_some();
        let height = self.rows_per_finding();
        let tops = (list.y..list.bottom().saturating_sub(height as u16 - 1)).step_by(height);
        let rows = (self.first_shown(list)..).map_while(|row| self.row(row));
        for (y, (finding, group_size)) in tops.zip(rows) {
            let area = Rect {
                y,
                height: height as u16,
                ..list
            };
            if shows_selection && self.is_selected(finding) {
                buffer.set_style(area, theme[StyleRole::Selection]);
            }
            self.draw_finding(buffer, area, finding, group_size, theme);
        }
    }

    fn draw_finding(
        &self,
        buffer: &mut Buffer,
        area: Rect,
        finding: &Finding,
        group_size: usize,
        theme: &Theme,
    ) {
        let is_selected = self.is_selected(finding);
        let title_role = if is_set_aside(finding) && !is_selected {
            StyleRole::Dim
        } else {
            StyleRole::Text
        };
        let title = one_line(&clip(finding.title(), TITLE_LIMIT));
        let (mut left, mut right) = summary_row(finding, theme);
        if area.height == 1 {
            left = short_row(finding, theme);
            left.push_span(theme.span(title_role, title));
            if area.width >= WIDTH_FOR_PLACE {
                right.push_span(theme.span(StyleRole::Dim, format!("{} ", finding.anchor.brief())));
            }
        } else {
            let rule = finding.lead().rule.as_ref().filter(|_| group_size > 1);
            let rule = rule
                .map(|rule| format!("{} ", one_line(rule)))
                .unwrap_or_default();
            put(
                buffer,
                row_at(area, area.y + 1),
                &theme.line(title_role, format!("   {rule}{title}")),
            );
        }
        if group_size > 1 {
            right = theme.line(StyleRole::Accent, format!("+{} more ", group_size - 1));
        }
        if self.saving.contains(&finding.id) {
            left.spans[0] = theme.span(StyleRole::Dim, "…");
        }
        left.spans.insert(0, selection_mark(is_selected, theme));
        put_apart(buffer, area, &left, &right);
    }

    /// The mark beside one row of the diff. With `only_side`, findings on the other side are left out.
    pub fn gutter_mark(
        &self,
        path: &str,
        numbers: LineNumbers,
        only_side: Option<Side>,
        theme: &Theme,
    ) -> Span<'static> {
        if self.has_draft_at(path, numbers) {
            return theme.span(StyleRole::Accent, "✎");
        }
        let most_important = self
            .index
            .on_lines(path, numbers)
            .filter(|(covered, _)| only_side.is_none_or(|side| side == covered.side))
            .min_by_key(|(_, finding)| {
                (
                    !self.is_selected(finding),
                    is_set_aside(finding),
                    finding.state,
                )
            });
        let Some((covered, finding)) = most_important else {
            return Span::default();
        };
        let mut mark = state_mark(finding, theme);
        let is_first_line = numbers.on(covered.side) == Some(covered.lines.start);
        if !is_first_line {
            mark.content = "│".into();
        }
        if self.is_selected(finding) {
            mark.content.to_mut().push('◂');
        }
        mark
    }

    fn has_draft_at(&self, path: &str, numbers: LineNumbers) -> bool {
        let mut anchors = self.drafts.iter().filter_map(|draft| draft.anchor.as_ref());
        anchors.any(|anchor| {
            anchor.path() == Some(path)
                && anchor.lines().map(|lines| lines.start) == numbers.on(anchor.side())
        })
    }

    /// How many findings are open in a file. The mark is empty if there are none.
    pub fn open_count_mark(&self, path: &str, theme: &Theme) -> Span<'static> {
        match self.index.open_count(path) {
            Some(open) => theme.span(severity_role(open.worst), format!("● {} ", open.count)),
            None => Span::default(),
        }
    }
}
