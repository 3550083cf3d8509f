//! Drawing the review screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::ReviewScreen;
use super::layout::Pane;
use crate::domain::conversation::{CheckState, overall};
use crate::domain::filter::SortOrder;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::text::{count, fraction, one_line};
use crate::tui::action::Action;
use crate::tui::console::Ui;
use crate::tui::diff::{Row, tree};
use crate::tui::findings::{self, Loading};
use crate::tui::paint::{self, divider, frame, line_width, put, put_all, put_apart};
use crate::tui::theme::{StyleRole, Theme};

/// So much of a finding's text is shown beside the diff. Opening it shows the rest.
const DETAIL_LIMIT: usize = 6_000;

pub fn check_mark(state: CheckState, theme: &Theme) -> Span<'static> {
    match state {
        CheckState::Passing => theme.span(StyleRole::Good, "✓"),
        CheckState::Failing => theme.span(StyleRole::Error, "✗"),
        CheckState::Pending => theme.span(StyleRole::Warning, "◐"),
        CheckState::Unknown => theme.span(StyleRole::Warning, "?"),
        CheckState::None | CheckState::Skipped => theme.span(StyleRole::Dim, "-"),
    }
}

impl ReviewScreen {
    pub(super) fn describe(
        &self,
        finding: &Finding,
        theme: &Theme,
        room: usize,
        limit: usize,
    ) -> Vec<Line<'static>> {
        let replaced = finding
            .suggestion()
            .and_then(|_| self.diff.text_of(self.findings.place(finding)));
        findings::describe(
            finding,
            self.risks.known_for(finding).as_ref(),
            replaced.as_deref(),
            theme,
            room,
            limit,
        )
    }

    pub(super) fn detail(&self, ui: &Ui) -> Vec<Line<'static>> {
        let room = self.layout.detail.width.max(self.layout.strip.width).into();
        self.findings
            .current()
            .map(|finding| self.describe(finding, &ui.theme, room, DETAIL_LIMIT))
            .unwrap_or_default()
    }

    pub fn draw(&self, buffer: &mut Buffer, ui: &Ui) {
        self.draw_header(buffer, ui);
        for (pane, area) in &self.layout.panes {
            let is_focused = *pane == self.focus && ui.overlays.is_empty();
            let (title, end) = (
                pane.to_string(),
                self.layout
                    .tabs
                    .last()
                    .map_or(area.right(), |(_, tab)| tab.x),
            );
            let room = usize::from(end.saturating_sub(area.x)).saturating_sub(title.len() + 6);
            let inner = frame(
                buffer,
                *area,
                &ui.theme,
                is_focused,
                &title,
                &self.subtitle(*pane, room),
            );
            match pane {
                Pane::Diff => self.draw_diff(buffer, ui, is_focused),
                Pane::Tree => tree::draw(buffer, inner, &self.diff, &self.findings, &ui.theme),
                Pane::Runs => self.runs.draw(
                    buffer,
                    inner,
                    ui,
                    (&self.findings.board.finding_set.runs, &self.opened.change),
                    is_focused,
                ),
                Pane::Findings if self.findings.draw_emptiness(buffer, inner, ui) => {}
                Pane::Findings => {
                    self.findings
                        .draw_list(buffer, self.layout.list, &ui.theme, is_focused);
                    let (lines, room) = (self.detail(ui), usize::from(self.layout.detail.height));
                    let more = lines.len().saturating_sub(self.findings.scroll + room);
                    let label = if more > 0 {
                        format!("{} more below", count(more, "line"))
                    } else {
                        String::new()
                    };
                    divider(
                        buffer,
                        Rect {
                            y: self.layout.list.bottom(),
                            ..inner
                        },
                        &ui.theme,
                        is_focused,
                        &label,
                    );
                    put_all(
                        buffer,
                        self.layout.detail,
                        lines.iter().skip(self.findings.scroll),
                    );
                }
            }
        }
        for (pane, area) in &self.layout.tabs {
            let role = if *pane == self.focus {
                StyleRole::Accent
            } else {
                StyleRole::Dim
            };
            put(
                buffer,
                area.intersection(ui.area),
                &Line::from(ui.theme.span(role, format!(" {pane} "))).style(Style::reset()),
            );
        }
        let on_border = |role, text: Option<String>| {
            text.map(|text| ui.theme.span(role, text))
                .into_iter()
                .collect::<Line<'_>>()
                .style(Style::reset())
        };
        let stage = self
            .runs
            .stage()
            .filter(|_| self.layout.area(Pane::Runs).is_none());
        put_apart(
            buffer,
            Rect::new(2, ui.body().bottom() - 1, ui.area.width - 4, 1),
            &on_border(
                StyleRole::Warning,
                self.warning(ui).map(|warning| format!(" ! {warning} ")),
            ),
            &on_border(
                StyleRole::Accent,
                stage.map(|stage| format!(" ◐ {}… ", crate::domain::text::clip(stage, 40))),
            ),
        );
        ui.draw_footer(
            buffer,
            &self
                .offered()
                .into_iter()
                .map(|action| (action, ""))
                .collect::<Vec<_>>(),
        );
    }

    fn draw_diff(&self, buffer: &mut Buffer, ui: &Ui, is_focused: bool) {
        let (theme, layout) = (&ui.theme, &self.layout);
        self.diff.draw(buffer, ui, &self.findings, is_focused);
        let Some(finding) = self.findings.current() else {
            return;
        };
        let above = |area: Rect| Rect {
            y: area.y - 1,
            ..layout.diff_rows
        };
        if let Some(place) = finding
            .related
            .first()
            .filter(|_| !layout.excerpt.is_empty())
        {
            let is_changed = place
                .path()
                .and_then(|path| self.diff.file_at(path))
                .is_some_and(|file| !file.is_outside);
            divider(
                buffer,
                above(layout.excerpt),
                theme,
                is_focused,
                &format!(
                    "related{}  {place}",
                    if is_changed { "" } else { ", unchanged" }
                ),
            );
            self.diff
                .draw_excerpt(buffer, layout.excerpt, place, theme, &self.findings);
        }
        if !layout.strip.is_empty() {
            let position = format!(
                "finding {}/{}",
                self.findings.position().map_or(0, |at| at + 1),
                self.findings.listed().len()
            );
            divider(buffer, above(layout.strip), theme, is_focused, &position);
            let (mut left, right) = findings::row(finding, theme);
            left.push_span(theme.span(
                StyleRole::Dim,
                format!("  {}", finding.source_names().join(", ")),
            ));
            put_apart(buffer, layout.strip, &left, &right);
            // Its second line, the sources, is on the row above.
            let title = theme
                .span(StyleRole::Title, one_line(finding.title()))
                .into();
            let reason = finding
                .below_floor
                .iter()
                .map(|why| theme.span(StyleRole::Warning, format!("○ {why}")).into());
            let body = crate::tui::markdown::render(
                &crate::domain::text::clip(finding.body(), 400),
                theme,
                layout.strip.width.into(),
            );
            let lines: Vec<Line<'_>> = [title]
                .into_iter()
                .chain(reason)
                .chain(body)
                .filter(|line| line_width(line) > 0)
                .collect();
            put_all(
                buffer,
                Rect {
                    y: layout.strip.y + 1,
                    height: layout.strip.height - 1,
                    ..layout.strip
                },
                &lines,
            );
        }
    }

    /// A path gives way at its start to fit `room`.
    fn subtitle(&self, pane: Pane, room: usize) -> String {
        let (diff, findings) = (&self.diff, &self.findings);
        let parts = match pane {
            Pane::Diff => vec![
                diff.part
                    .as_ref()
                    .map(|part| format!("[{}]", crate::domain::text::clip(part, 34))),
                diff.search.as_ref().map(crate::tui::diff::Search::status),
                diff.file().filter(|file| !file.is_outside).map(|_| {
                    format!(
                        "{}/{}",
                        diff.cursor.file + 1,
                        diff.files.partition_point(|file| !file.is_outside)
                    )
                }),
            ],
            Pane::Findings => vec![
                findings
                    .position()
                    .map(|at| format!("{}/{}", at + 1, findings.listed().len())),
                Some(findings.filter.text.clone()).filter(|filter| !filter.is_empty()),
                (findings.order != SortOrder::default()).then(|| format!("by {}", findings.order)),
                matches!(findings.loading, Loading::Done)
                    .then(|| format!("floor {}", fraction(findings.board.finding_set.floor))),
            ],
            Pane::Tree => vec![Some(format!(
                "{} viewed",
                diff.changed_files().filter(|file| file.is_viewed).count()
            ))],
            Pane::Runs => Vec::new(),
        };
        let mut parts: Vec<String> = parts.into_iter().flatten().collect();
        let left = room.saturating_sub(parts.iter().map(|part| paint::width(part) + 2).sum());
        let file = diff.file().filter(|_| pane == Pane::Diff && left > 0);
        parts.extend(file.map(|file| paint::ending(&file.change.path, left)));
        parts.join("  ")
    }

    fn draw_header(&self, buffer: &mut Buffer, ui: &Ui) {
        let (theme, change, board) = (&ui.theme, &self.opened.change, &self.findings.board);
        let name = change.pull.as_ref().map_or_else(
            || change.target().to_string(),
            |pull| format!("{} #{}", pull.repo, pull.number),
        );
        let left = Line::from(vec![
            theme.span(StyleRole::Accent, format!(" {name}  ")),
            theme.span(StyleRole::Title, one_line(&change.title)),
        ]);
        let roles = [
            StyleRole::Text,
            StyleRole::Dim,
            StyleRole::Good,
            StyleRole::Escalated,
            StyleRole::Dim,
        ];
        let counts = FindingState::ALL
            .into_iter()
            .zip(roles)
            .map(|(state, role)| (board.counts[state as usize], state.to_string(), role));
        let others = [
            (board.flagged, "changed".into(), StyleRole::Warning),
            (
                self.findings.drafts.len(),
                "unsaved".into(),
                StyleRole::Accent,
            ),
        ];
        let mut counts: Vec<_> = counts
            .chain(others)
            .filter(|(number, ..)| *number > 0)
            .map(|(number, word, role)| theme.span(role, format!("{number} {word}")))
            .collect();
        counts = counts
            .into_iter()
            .flat_map(|count| [theme.span(StyleRole::Dim, " · "), count])
            .skip(1)
            .collect();
        let size = self
            .diff
            .size()
            .into_iter()
            .flat_map(|size| tree::size_spans(size, theme))
            .chain(["   ".into()]);
        let checks = (!self.conversation.checks.is_empty()).then(|| {
            [
                theme.span(StyleRole::Dim, "checks "),
                check_mark(overall(&self.conversation.checks), theme),
                "   ".into(),
            ]
        });
        let mut right: Line<'_> = size
            .chain(checks.into_iter().flatten())
            .chain(counts.clone())
            .chain([" ".into()])
            .collect();
        if line_width(&right) + paint::width(&name) + 16 > ui.area.width.into() {
            right = counts.into_iter().chain([" ".into()]).collect();
        }
        put_apart(
            buffer,
            Rect {
                height: 1,
                ..ui.area
            },
            &left,
            &right,
        );
    }

    /// What the maintainer should know before trusting the screen.
    pub fn warning(&self, ui: &Ui) -> Option<String> {
        let moved = self.new_head.as_ref().map(|head| {
            format!(
                "the head moved to {}; {} opens it",
                head.short(),
                ui.keymap.key(Action::Refresh)
            )
        });
        moved
            .or_else(|| self.opened.staleness())
            .or_else(|| {
                self.unfinished
                    .first()
                    .filter(|_| !self.runs.is_busy())
                    .cloned()
            })
            .or_else(|| self.conversation.gaps.first().cloned())
    }

    /// The keys that would do something now, the most useful first.
    fn offered(&self) -> Vec<Action> {
        let (board, finding) = (&self.findings.board, self.findings.current());
        let in_diff = self.focus == Pane::Diff && self.diff.file().is_some();
        let is_alone = !self.layout.tabs.is_empty();
        let offers = [
            (Action::Cancel, self.runs.is_busy()),
            (Action::Next, self.diff.search.is_some()),
            (Action::Comment, self.diff.range_from.is_some()),
            (Action::Suggest, self.diff.range_from.is_some()),
            (Action::Confirm, finding.is_some()),
            (Action::Drop, finding.is_some()),
            (Action::Escalate, finding.is_some()),
            (Action::Run, !self.runs.is_busy()),
            (Action::Post, true),
            (Action::NextPane, is_alone),
            (
                Action::BelowFloor,
                board.counts[FindingState::BelowFloor as usize] > 0,
            ),
            (Action::Undo, board.finding_set.can_undo),
            (
                Action::Enter,
                self.focus != Pane::Diff
                    || matches!(
                        self.diff.row(),
                        Some(Row::Gap(_) | Row::Closed | Row::Comment(..))
                    ),
            ),
            (Action::NextPane, !is_alone),
            (
                Action::LookUp,
                finding.is_some_and(|finding| finding.question().is_some()),
            ),
            (Action::Comment, in_diff && self.diff.range_from.is_none()),
            (Action::Viewed, in_diff),
            (Action::Drafts, !self.findings.drafts.is_empty()),
            (Action::Conversation, self.opened.change.pull.is_some()),
            (Action::Search, in_diff),
            (Action::Palette, true),
            (Action::Back, true),
            (Action::Help, true),
        ];
        offers
            .into_iter()
            .filter(|(_, works)| *works)
            .map(|(action, _)| action)
            .collect()
    }
}
