//! The state of the backlog screen: its rows, its filter and its selection.

use super::preview::PreviewState;
use ratatui::layout::{Constraint, Layout, Rect};

use super::verification::BacklogVerification;
use crate::app::backlog::{Backlog, BacklogQuery, VerifiedRow};
use crate::domain::backlog::{BacklogRow, Need, RowResults, RowStatus};
use crate::domain::ids::ChangeKey;
use crate::domain::target::Target;
use crate::error::Result;
use crate::tui::action::Action;
use crate::tui::paint::inside;
use crate::tui::scroll::{first_visible, move_index};
use crate::tui::window::Window;

/// From this width on, the preview is beside the list and not under it.
const SIDE_BY_SIDE_WIDTH: u16 = 160;
const MIN_PREVIEW_WIDTH: u16 = 52;
/// The borders and the headings.
const ROWS_AROUND_LIST: usize = 3;
const MIN_LIST_HEIGHT: usize = 7;

pub struct BacklogScreen {
    /// What is asked of the forge.
    pub query: BacklogQuery,
    pub(super) backlog: Backlog,
    /// The words that narrow the rows on screen.
    pub filter: String,
    /// The indices of the rows that pass the filter.
    listed: Vec<usize>,
    /// An index into `listed`.
    pub selected: usize,
    /// Until the maintainer moves, the selection stays on the first row while rows arrive.
    has_moved: bool,
    pub is_refreshing: bool,
    prefetched: Vec<ChangeKey>,
    pub(super) results: RowResults,
    results_job: ResultsJob,
    pub verification: BacklogVerification,
    pub preview: PreviewState,
}

/// The state of the job that reads the rows' results.
#[derive(Clone, Copy, PartialEq)]
enum ResultsJob {
    Idle,
    Running,
    /// The rows or the store have changed since the job began.
    Outdated,
}

impl BacklogScreen {
    pub fn new(query: BacklogQuery, backlog: Backlog, results: RowResults) -> Self {
        Self {
            query,
            listed: (0..backlog.rows.len()).collect(),
            backlog,
            filter: String::new(),
            selected: 0,
            has_moved: false,
            is_refreshing: false,
            prefetched: Vec::new(),
            results,
            results_job: ResultsJob::Idle,
            verification: BacklogVerification::default(),
            preview: PreviewState::default(),
        }
    }

    /// The areas of the list and of the preview. Under the list, the preview takes the rows that the list leaves.
    pub(super) fn pane_areas(&self, window: &Window) -> [Rect; 2] {
        let body = window.body();
        let layout = if body.width >= SIDE_BY_SIDE_WIDTH {
            Layout::horizontal([
                Constraint::Fill(1),
                Constraint::Length((body.width / 3).max(MIN_PREVIEW_WIDTH)),
            ])
        } else {
            let wanted = (self.backlog.rows.len() + ROWS_AROUND_LIST).max(MIN_LIST_HEIGHT);
            let height = wanted.min(usize::from(body.height) * 3 / 5);
            Layout::vertical([Constraint::Length(height as u16), Constraint::Fill(1)])
        };
        body.layout(&layout)
    }

    /// Returns the rows to read results for, unless a job is doing that already.
    pub fn begin_loading_results(&mut self) -> Option<Vec<BacklogRow>> {
        if self.results_job != ResultsJob::Idle {
            self.results_job = ResultsJob::Outdated;
            return None;
        }
        self.results_job = ResultsJob::Running;
        Some(self.backlog.rows.clone())
    }

    /// Returns whether the results must be read again.
    pub fn end_loading_results(&mut self) -> bool {
        std::mem::replace(&mut self.results_job, ResultsJob::Idle) == ResultsJob::Outdated
    }

    pub fn set_results(&mut self, results: RowResults) {
        let selected = self.key_to_keep_selected();
        for row in &self.backlog.rows {
            // A newer result matters more than an earlier failure to get one.
            if results.of(row) != self.results.of(row)
                && results.of(row).status != RowStatus::Inconclusive
            {
                self.verification.forget_failure(&row.key);
            }
        }
        self.results = results;
        self.preview.requested = None;
        self.apply_filter(selected.as_ref());
    }

    /// Shows how the verification of one change ended.
    pub fn finish_change(&mut self, key: ChangeKey, verified: Result<VerifiedRow>) {
        if let Ok(VerifiedRow { head, result, .. }) = &verified {
            self.results
                .insert(key.clone(), head.clone(), result.clone());
        }
        let status = verified.map(|verified| verified.result.status);
        self.verification.finish_change(key, status);
    }

    pub fn set_backlog(&mut self, backlog: Backlog) {
        let selected = self.key_to_keep_selected();
        self.backlog = backlog;
        self.apply_filter(selected.as_ref());
    }

    pub fn set_filter(&mut self, filter: &str) {
        let selected = self.key_to_keep_selected();
        self.filter = filter.trim().into();
        self.apply_filter(selected.as_ref());
    }

    /// If the refresh failed, the rows that were known stay.
    pub fn finish_refresh(&mut self, result: Result<Backlog>) {
        self.is_refreshing = false;
        match result {
            Ok(backlog) => self.set_backlog(backlog),
            Err(error) => self.backlog.failure = Some(error),
        }
    }

    /// Takes rows from the store, and keeps the problems that the last refresh reported.
    pub fn set_cached(&mut self, mut cached: Backlog) {
        if !self.is_refreshing {
            cached.failure = self.backlog.failure.take();
            cached.gaps = std::mem::take(&mut self.backlog.gaps);
            self.set_backlog(cached);
        }
    }

    fn key_to_keep_selected(&self) -> Option<ChangeKey> {
        if !self.has_moved {
            return None;
        }
        self.current().map(|row| row.key.clone())
    }

    fn apply_filter(&mut self, selected: Option<&ChangeKey>) {
        let rows = &self.backlog.rows;
        self.listed = (0..rows.len())
            .filter(|index| {
                let row = &rows[*index];
                row.matches(&self.filter, self.results.of(row).status)
            })
            .collect();
        let position = self.rows().position(|row| Some(&row.key) == selected);
        self.selected = position.unwrap_or(0);
    }

    /// The rows that pass the filter.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &BacklogRow> {
        self.listed.iter().map(|index| &self.backlog.rows[*index])
    }

    pub fn current(&self) -> Option<&BacklogRow> {
        self.rows().nth(self.selected)
    }

    pub fn select(&mut self, index: usize) {
        self.selected = index;
        self.has_moved = true;
    }

    pub fn move_selection(&mut self, action: Action, window: &Window) {
        let page = window.body().height.into();
        self.select(move_index(self.selected, action, self.listed.len(), page));
    }

    /// The pull request at `index`, if it is worth fetching ahead. Each one is returned only once.
    pub fn take_for_prefetch(&mut self, index: usize) -> Option<Target> {
        let row = &self.backlog.rows[*self.listed.get(index)?];
        let is_offline = self.backlog.failure.is_some();
        if row.url.is_none() || is_offline || self.prefetched.contains(&row.key) {
            return None;
        }
        self.prefetched.push(row.key.clone());
        Some(row.target.clone())
    }

    /// Marks a change as reviewed, and selects the next one that still needs a review.
    pub fn select_after(&mut self, reviewed: &ChangeKey) -> Option<Target> {
        for row in &mut self.backlog.rows {
            if row.key == *reviewed {
                row.reviewed = Some(row.head.clone());
                row.review_requested = false;
            }
        }
        let waiting: Vec<usize> = self
            .rows()
            .enumerate()
            .filter(|(_, row)| (Need::Moved..Need::Draft).contains(&row.need()))
            .map(|(index, _)| index)
            .collect();
        let later = waiting.iter().find(|index| **index > self.selected);
        self.select(*later.or(waiting.first())?);
        self.current().map(|row| row.target.clone())
    }

    /// The index of the first row on screen.
    pub(super) fn first_shown(&self, window: &Window) -> usize {
        let [list, _] = self.pane_areas(window);
        let rows_under_headings = usize::from(inside(list).height).saturating_sub(1);
        first_visible(self.selected, self.listed.len(), rows_under_headings)
    }

    /// The index of the row that is drawn at `y`.
    pub fn index_at(&self, y: u16, window: &Window) -> Option<usize> {
        let [list, _] = self.pane_areas(window);
        let list = inside(list);
        if y <= list.y || y >= list.bottom() {
            return None;
        }
        let index = self.first_shown(window) + usize::from(y - list.y - 1);
        (index < self.listed.len()).then_some(index)
    }

    /// What the maintainer should know before trusting the list.
    pub fn warning(&self) -> Option<String> {
        if self.backlog.rows.is_empty() {
            return None;
        }
        if let Some(staleness) = self.backlog.staleness() {
            return Some(staleness);
        }
        let gap = self.backlog.gaps.first()?;
        Some(format!("some of it is missing: {gap}"))
    }
}
