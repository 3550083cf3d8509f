//! The state of the review screen, and the links that keep its panes on the same finding.

use crate::app::viewing::ChangePart;
use crate::app::viewing::FileAnalysis;
use crate::domain::finding::FindingState;
use crate::domain::lines::Side;
use crate::domain::marker::Marker;
use crate::domain::path::RepoPath;
use crate::tui::diff::InlineComment;
use std::collections::HashSet;
use std::sync::Arc;

use ratatui::text::Line;

use super::first_screen::FirstScreen;
use super::layout::{LayoutChoices, Pane, PaneLayout};
use crate::app::ResolvedChange;
use crate::app::verify::Risks;
use crate::app::viewing::CommitRange;
use crate::config::file::ConsoleSettings;
use crate::domain::anchor::Anchor;
use crate::domain::conversation::Conversation;
use crate::domain::ids::{CommitId, FindingId};
use crate::domain::run::Run;
use crate::tui::action::{Action, Group};
use crate::tui::diff::{DiffFile, DiffView, Search};
use crate::tui::findings::{FindingDetail, FindingIndex, FindingsPane, Loading};
use crate::tui::runs::RunsPane;
use crate::tui::theme::Theme;
use crate::tui::window::Window;

/// The most characters of a finding's text that are shown beside the diff. Opening the finding shows the rest.
const DETAIL_LIMIT: usize = 6_000;

pub struct ReviewScreen {
    pub resolved: ResolvedChange,
    pub diff: DiffView,
    pub findings: FindingsPane,
    pub runs: RunsPane,
    pub conversation: Conversation,
    pub risks: Risks,
    /// A sentence for each review or run that did not finish.
    pub unfinished: Vec<String>,
    /// The head that the change has moved on to while it was open.
    pub new_head: Option<CommitId>,
    /// The uncommitted work as it now is, until it can be shown without disturbing the maintainer.
    pub next_snapshot: Option<Box<FirstScreen>>,
    /// The name of an open change that this one contains, and what this one adds to it.
    pub own_part: Option<(String, ChangePart)>,
    /// A worker that has a weak reference to this ends with the screen.
    pub lifetime: Arc<()>,
    pub focus: Pane,
    pub shows_tree: bool,
    pub is_zoomed: bool,
    /// The places from which the maintainer jumped to a definition, the latest last.
    pub jumped_from: Vec<Anchor>,
    /// True until the maintainer acts. Until then, findings that arrive may move the diff.
    pub is_untouched: bool,
    /// The same for this head alone. Until then, the files on screen may fold.
    pub may_refold: bool,
    pub(super) layout: PaneLayout,
}

impl ReviewScreen {
    pub fn new(first: FirstScreen, settings: &ConsoleSettings) -> Self {
        let mut diff = DiffView::new(
            CommitRange::of(&first.resolved.change),
            first.files,
            settings,
        );
        for (change, file_diff) in first.diffs {
            diff.set_file_diff(&change, Ok(file_diff));
        }
        Self {
            resolved: first.resolved,
            diff,
            findings: FindingsPane::default(),
            runs: RunsPane::default(),
            conversation: Conversation::default(),
            risks: Risks::default(),
            unfinished: Vec::new(),
            new_head: None,
            next_snapshot: None,
            own_part: None,
            lifetime: Arc::default(),
            focus: Pane::Diff,
            shows_tree: false,
            is_zoomed: false,
            jumped_from: Vec::new(),
            is_untouched: true,
            may_refold: true,
            layout: PaneLayout::default(),
        }
    }

    /// Goes back to where the maintainer was in an earlier opening of the same change.
    pub fn resume(&mut self, previous: Self) {
        self.focus = previous.focus;
        self.shows_tree = previous.shows_tree;
        self.is_zoomed = previous.is_zoomed;
        self.is_untouched = previous.is_untouched;
        self.findings.filter = previous.findings.filter;
        self.findings.order = previous.findings.order;
        self.findings.lists_one_by_one = previous.findings.lists_one_by_one;
        self.findings.selected = previous.findings.selected;
        if self.resolved.change.uncommitted.is_some() {
            // These stay on screen until they have been read again, so that each save does not make the panes jump.
            self.findings.index = previous.findings.index;
            self.findings.arrange();
        }
        self.diff.wraps = previous.diff.wraps;
        if self.diff.is_split != previous.diff.is_split {
            self.diff.toggle_split();
        }
        let place = previous.diff.selection();
        if self.diff.file_of(&place).is_some() {
            self.diff.go_to(&place);
        }
    }

    pub fn fit(&mut self, window: &Window) {
        let choices = LayoutChoices {
            focus: self.focus,
            shows_tree: self.shows_tree,
            is_zoomed: self.is_zoomed,
            shows_findings: self.focus == Pane::Findings
                || !self.findings.all().is_empty()
                || matches!(self.findings.loading, Loading::Failed(_)),
            shows_runs: self.focus == Pane::Runs
                || !self.runs.has_nothing_to_show(self.findings.runs()),
        };
        self.layout = PaneLayout::new(window.body(), choices, &self.findings);
        if self.findings.rows_needed() > self.layout.finding_list.height.into()
            && self.shows(Pane::Findings)
        {
            self.layout
                .shrink_finding_detail(self.detail_lines(&window.theme).len());
        }
        self.diff.fit(self.layout.diff_rows, &window.theme);
    }

    pub fn shows(&self, pane: Pane) -> bool {
        self.layout.area(pane).is_some()
    }

    /// Whether the lines on `side` of the diff have the numbers that they have in the whole change.
    pub fn has_numbers_of_change(&self, side: Side) -> bool {
        self.diff.range.commit_of(side) == self.resolved.change.commit_of(side)
    }

    /// The commits on screen, if they are only a part of the change.
    pub fn shown_part(&self) -> Option<CommitRange> {
        self.diff
            .part_label
            .is_some()
            .then(|| self.diff.range.clone())
    }

    pub fn selected_run(&self) -> Option<&Arc<Run>> {
        self.findings.runs().get(self.runs.selected)
    }

    pub fn set_conversation(&mut self, conversation: Conversation) {
        self.conversation = conversation;
        self.show_comments();
    }

    /// Puts people's threads and the maintainer's comments between the lines of the diff.
    pub fn show_comments(&mut self) {
        // A thread that only bots wrote in is shown as a finding instead.
        let threads = self.conversation.threads.iter().filter(|thread| {
            thread.has_people() && self.has_numbers_of_change(thread.anchor.side())
        });
        let posted: HashSet<&str> = threads
            .clone()
            .filter_map(|thread| Marker::Finding.key_in(thread.comments[0].text()))
            .collect();
        let own = self.findings.all().iter().filter(|finding| {
            finding.is_own() && finding.state.is_upheld() && !posted.contains(finding.id.as_str())
        });
        let own = own
            .map(|finding| InlineComment::of_own(finding, self.findings.index.anchor_of(finding)));
        self.diff
            .set_comments(threads.map(InlineComment::of_thread).chain(own).collect());
    }

    /// Folds what needs no reading. Until the maintainer acts, the diff also moves to where reading should start.
    pub fn set_analyses(&mut self, analyses: Vec<(RepoPath, FileAnalysis)>) {
        self.diff.set_analyses(analyses);
        self.diff.close_waiting_folds(self.may_refold);
        let finding = self.findings.current().filter(|finding| {
            finding.state != FindingState::BelowFloor && finding.anchor.path().is_some()
        });
        if !self.is_untouched {
            return;
        }
        if finding.is_some() {
            self.show_finding_in_diff();
        } else {
            self.diff.go_to_first_real_edit();
        }
    }

    /// Call this for each key and click.
    pub fn note_input(&mut self) {
        self.is_untouched = false;
        self.may_refold = false;
    }

    pub fn set_findings(&mut self, index: FindingIndex) {
        if self.is_untouched {
            let is_first_load = !matches!(self.findings.loading, Loading::Done);
            let previous = self.findings.selected.take();
            self.findings.set_index(index);
            let is_below_floor = self
                .findings
                .current()
                .is_some_and(|finding| finding.state == FindingState::BelowFloor);
            if (is_first_load || self.findings.selected != previous) && !is_below_floor {
                self.show_finding_in_diff();
            }
        } else {
            self.findings.set_index(index);
        }
        self.show_comments();
        self.show_finding_in_runs();
    }

    /// Applies a new filter or order.
    pub fn rearrange_findings(&mut self) {
        self.findings.arrange();
        if let Some(id) = self.findings.selected.clone() {
            self.select(id);
        }
    }

    /// Selects a finding, and moves the diff to its line and the runs to its evidence.
    pub fn select(&mut self, id: FindingId) {
        self.findings.select(id);
        self.show_finding_in_diff();
        self.show_finding_in_runs();
    }

    pub fn go_to(&mut self, anchor: &Anchor) {
        self.focus = Pane::Diff;
        self.diff.go_to(anchor);
    }

    fn show_finding_in_diff(&mut self) {
        let Some(finding) = self.findings.current() else {
            return;
        };
        let has_code = !finding.code.as_str().is_empty();
        if has_code || self.diff.file_of(&finding.anchor).is_some() {
            self.diff.range_start = None;
            self.diff.go_to(self.findings.index.anchor_of(finding));
        }
    }

    fn show_finding_in_runs(&mut self) {
        let runs = self.findings.runs();
        let evidence = self
            .findings
            .current()
            .and_then(|finding| finding.run.as_ref());
        let index = match evidence
            .and_then(|evidence| runs.iter().position(|run| run.subject == evidence.subject))
        {
            Some(index) => index,
            None if self.focus == Pane::Runs => self.runs.selected,
            None => 0,
        };
        self.runs.selected = index.min(runs.len().saturating_sub(1));
    }

    /// Selects a finding on the cursor's line, unless one of those is selected already.
    pub(super) fn select_under_cursor(&mut self) {
        let (Some(file), Some(row)) = (self.diff.current_file(), self.diff.current_row()) else {
            return;
        };
        let mut on_line: Vec<FindingId> = Vec::new();
        for (_, finding) in self
            .findings
            .index
            .on_lines(&file.change.path, row.numbers())
        {
            if self.findings.filter.accepts(finding) {
                on_line.push(finding.id.clone());
            }
        }
        let is_selected_here = self
            .findings
            .selected
            .as_ref()
            .is_some_and(|id| on_line.contains(id));
        if !is_selected_here && let Some(first) = on_line.into_iter().next() {
            self.findings.select(first);
            self.show_finding_in_runs();
        }
    }

    /// The selected finding's text, as the findings pane shows it.
    pub(super) fn detail_lines(&self, theme: &Theme) -> Vec<Line<'static>> {
        let Some(finding) = self.findings.current() else {
            return Vec::new();
        };
        let replaced_code = match finding.suggestion() {
            Some(_) => self.diff.text_of(self.findings.index.anchor_of(finding)),
            None => None,
        };
        let risk = self.risks.known_for(finding);
        let detail = FindingDetail {
            finding,
            risk: risk.as_ref(),
            replaced_code: replaced_code.as_deref(),
            theme,
            room: self
                .layout
                .finding_detail
                .width
                .max(self.layout.finding_summary.width)
                .into(),
            text_limit: DETAIL_LIMIT,
            is_brief: true,
        };
        detail.lines()
    }

    /// Whether the finding or the line that `action` would act on is still being loaded.
    pub fn must_wait(&self, action: Action) -> bool {
        let needs_findings = matches!(action.definition().group, Group::Triage | Group::Evidence);
        if needs_findings && matches!(self.findings.loading, Loading::Waiting) {
            return true;
        }
        if matches!(action, Action::Overview | Action::Folds) {
            return !self.diff.is_analysed;
        }
        let is_searching = self
            .diff
            .search
            .as_ref()
            .is_some_and(Search::awaits_first_match);
        if self.needs_current_line(action) {
            return is_searching || self.diff.current_file().is_some_and(DiffFile::is_loading);
        }
        is_searching && matches!(action, Action::Next | Action::Previous)
    }

    fn needs_current_line(&self, action: Action) -> bool {
        match action {
            Action::Comment
            | Action::Suggest
            | Action::Range
            | Action::Affected
            | Action::Definition
            | Action::Blame
            | Action::LineTests
            | Action::NextMissed
            | Action::PreviousMissed => true,
            Action::Up
            | Action::Down
            | Action::NextHunk
            | Action::PreviousHunk
            | Action::Enter
            | Action::Copy
            | Action::Search
            | Action::OpenEditor => self.focus == Pane::Diff,
            _ => false,
        }
    }
}
