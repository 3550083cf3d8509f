//! What the review screen says around its panes: the header, the panes' subtitles, the warning and the footer.

use crate::domain::diff::WhiteSpace;
use ratatui::buffer::Buffer;
use ratatui::text::{Line, Span};

use super::layout::Pane;
use super::screen::ReviewScreen;
use crate::app::verify::difference_of;
use crate::domain::conversation::overall;
use crate::domain::filter::SortOrder;
use crate::domain::finding::FindingState;
use crate::domain::text::{clip, fraction, one_line};
use crate::tui::action::Action;
use crate::tui::diff::DiffRow;
use crate::tui::findings::Loading;
use crate::tui::marks::{check_mark, size_spans};
use crate::tui::paint::put_apart;
use crate::tui::text::{line_width, shorten_start, width};
use crate::tui::theme::{StyleRole, Theme};
use crate::tui::window::Window;

/// The header drops the size and the checks rather than leave fewer cells than this for the title.
const MIN_TITLE_WIDTH: usize = 16;
const PART_LABEL_LIMIT: usize = 34;

impl ReviewScreen {
    pub(super) fn draw_header(&self, buffer: &mut Buffer, window: &Window) {
        let theme = &window.theme;
        let change = &self.resolved.change;
        let name = match &change.pull {
            Some(pull) => format!("{} #{}", pull.repo, pull.number),
            None => change.target().to_string(),
        };
        let left = Line::from(vec![
            theme.span(StyleRole::Accent, format!(" {name}  ")),
            theme.span(StyleRole::Title, one_line(&change.title)),
        ]);
        let counts = self.finding_counts(theme);
        let mut right = Line::from([self.size_and_checks(theme), counts.clone()].concat());
        if line_width(&right) + width(&name) + MIN_TITLE_WIDTH > window.area.width.into() {
            right = Line::from(counts);
        }
        put_apart(buffer, window.header(), &left, &right);
    }

    fn size_and_checks(&self, theme: &Theme) -> Vec<Span<'static>> {
        let mut spans = Vec::new();
        if let Some(size) = self.diff.size() {
            spans.extend(size_spans(size, theme));
            let counts = self.diff.reading_counts();
            if counts.folded() > 0 && self.diff.is_analysed {
                spans.push(theme.span(StyleRole::Note, format!(" · {} to read", counts.to_read)));
            }
        }
        spans.push("   ".into());
        if !self.conversation.checks.is_empty() {
            spans.push(theme.span(StyleRole::Dim, "checks "));
            spans.push(check_mark(overall(&self.conversation.checks), theme));
            spans.push("   ".into());
        }
        spans
    }

    fn finding_counts(&self, theme: &Theme) -> Vec<Span<'static>> {
        let index = &self.findings.index;
        let mut counts = Vec::new();
        for state in FindingState::ALL {
            let role = match state {
                FindingState::Open => StyleRole::Text,
                FindingState::Confirmed => StyleRole::Accent,
                FindingState::Escalated => StyleRole::Escalated,
                FindingState::Addressed => StyleRole::Good,
                FindingState::BelowFloor | FindingState::Dropped => StyleRole::Dim,
            };
            counts.push((index.count(state), state.to_string(), role));
        }
        counts.push((
            index.changed_since_decided,
            "to look at again".into(),
            StyleRole::Warning,
        ));
        counts.push((
            self.findings.drafts.len(),
            "unsaved".into(),
            StyleRole::Accent,
        ));

        let mut spans = Vec::new();
        for (number, word, role) in counts {
            if number == 0 {
                continue;
            }
            if !spans.is_empty() {
                spans.push(theme.span(StyleRole::Dim, " · "));
            }
            spans.push(theme.span(role, format!("{number} {word}")));
        }
        spans.push(" ".into());
        spans
    }

    pub(super) fn subtitle(&self, pane: Pane, room: usize) -> String {
        match pane {
            Pane::Diff => self.diff_subtitle(room),
            Pane::Findings => self.findings_subtitle(),
            Pane::Tree => {
                let viewed = self
                    .diff
                    .changed_files()
                    .iter()
                    .filter(|file| file.is_viewed);
                format!("{} viewed", viewed.count())
            }
            Pane::Runs => String::new(),
        }
    }

    /// The path loses its start if `room` is short.
    fn diff_subtitle(&self, room: usize) -> String {
        let diff = &self.diff;
        let mut parts = Vec::new();
        if let Some(label) = &diff.part_label {
            parts.push(format!("[{}]", clip(label, PART_LABEL_LIMIT)));
        }
        if diff.white_space == WhiteSpace::Ignored {
            parts.push("[white space ignored]".into());
        }
        if let Some(search) = &diff.search {
            parts.push(search.status());
        }
        if let Some(file) = diff.current_file() {
            if !file.is_outside {
                parts.push(format!(
                    "{}/{}",
                    diff.cursor.file + 1,
                    diff.changed_files().len()
                ));
            }
            let used: usize = parts.iter().map(|part| width(part) + 2).sum();
            if room > used {
                parts.push(shorten_start(&file.change.path, room - used));
            }
        }
        parts.join("  ")
    }

    fn findings_subtitle(&self) -> String {
        let findings = &self.findings;
        let mut parts = Vec::new();
        if let Some(position) = findings.position() {
            parts.push(format!("{}/{}", position + 1, findings.listed().len()));
        }
        if !findings.filter.text.is_empty() {
            parts.push(findings.filter.text.clone());
        }
        if findings.order != SortOrder::default() {
            parts.push(format!("by {}", findings.order));
        }
        if matches!(findings.loading, Loading::Done) {
            parts.push(format!(
                "floor {}",
                fraction(findings.index.finding_set.floor)
            ));
        }
        parts.join("  ")
    }

    /// What the maintainer should know before trusting the screen.
    pub fn warning(&self, window: &Window) -> Option<String> {
        if let Some(head) = &self.new_head {
            let key = window.key(Action::Refresh);
            return Some(format!(
                "the head moved to {}; {key} opens it",
                head.short()
            ));
        }
        if self.next_snapshot.is_some() {
            return Some("the files have changed; they are shown once this is done".into());
        }
        if let Some(staleness) = self.resolved.staleness() {
            return Some(staleness);
        }
        // A job that is still running counts as unfinished too.
        if !self.runs.is_busy()
            && let Some(unfinished) = self.unfinished.first()
        {
            return Some(unfinished.clone());
        }
        let on_stack = self.own_part.as_ref().map(|(name, part)| {
            let shown = if self.diff.part_label.as_ref() == Some(&part.label) {
                "only its own part is shown, and "
            } else {
                ""
            };
            format!(
                "this change contains {name}; {shown}{} chooses what to show",
                window.key(Action::Parts)
            )
        });
        self.conversation.gaps.first().cloned().or(on_stack)
    }

    /// The actions that would do something now, the most useful first.
    pub(super) fn footer_actions(&self) -> Vec<Action> {
        let index = &self.findings.index;
        let finding = self.findings.current();
        let is_in_diff = self.focus == Pane::Diff && self.diff.current_file().is_some();
        let is_single_pane = !self.layout.tabs.is_empty();
        let has_range = self.diff.range_start.is_some();
        let has_runs = !index.finding_set.runs.is_empty();
        let is_in_group = self
            .findings
            .row(self.findings.selected_row())
            .is_some_and(|(_, size)| size > 1);
        let row_opens = matches!(
            self.diff.current_row(),
            Some(
                DiffRow::Gap(_)
                    | DiffRow::Moved(_)
                    | DiffRow::Placeholder
                    | DiffRow::Comment { .. }
            )
        );
        let actions = [
            (Action::Cancel, self.runs.is_busy()),
            (Action::Next, self.diff.search.is_some()),
            (Action::Comment, has_range),
            (Action::Suggest, has_range),
            (Action::JumpBack, !self.jumped_from.is_empty()),
            (
                Action::Address,
                finding
                    .is_some_and(|finding| finding.state.is_upheld() && finding.progress.is_some()),
            ),
            (Action::Confirm, finding.is_some()),
            (Action::Drop, finding.is_some()),
            (Action::Escalate, finding.is_some()),
            (Action::DropGroup, is_in_group),
            (Action::ConfirmGroup, is_in_group),
            (Action::Mute, is_in_group),
            (Action::Run, !self.runs.is_busy()),
            (
                Action::RunAgain,
                self.focus == Pane::Runs && has_runs && !self.runs.is_busy(),
            ),
            (Action::Post, true),
            (Action::NextPane, is_single_pane),
            (
                Action::MakeTest,
                finding
                    .and_then(difference_of)
                    .is_some_and(|difference| difference.test.is_some()),
            ),
            (Action::Observations, index.evidence().has_observations()),
            (
                Action::NextMissed,
                index
                    .evidence()
                    .coverage()
                    .any(|file| !file.missed.is_empty()),
            ),
            (
                Action::BelowFloor,
                index.count(FindingState::BelowFloor) > 0,
            ),
            (Action::Undo, index.finding_set.can_undo),
            (Action::Enter, self.focus != Pane::Diff || row_opens),
            (Action::NextPane, !is_single_pane),
            (
                Action::LookUp,
                finding.is_some_and(|finding| finding.question().is_some()),
            ),
            (Action::Comment, is_in_diff && !has_range),
            (Action::Left, is_in_diff && self.diff.is_in_split_file()),
            (Action::Overview, true),
            (Action::Folds, self.diff.reading_counts().folded() > 0),
            (Action::Viewed, is_in_diff),
            (Action::Drafts, !self.findings.drafts.is_empty()),
            (Action::Conversation, self.resolved.change.pull.is_some()),
            (Action::Search, is_in_diff),
            (Action::Palette, true),
            (Action::Back, true),
            (Action::Help, true),
        ];
        actions
            .into_iter()
            .filter(|(_, works_now)| *works_now)
            .map(|(action, _)| action)
            .collect()
    }
}
