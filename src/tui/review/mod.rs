//! The review screen: the diff, the findings and the runs of one change, linked.

mod draw;
mod evidence;
mod layout;
mod reading;
mod triage;
mod writing;

use std::sync::Arc;

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};

pub use self::draw::check_mark;
use self::layout::{Layout, Pane};
use super::action::{Action, Group};
use super::console::{Ui, moved};
use super::diff::DiffView;
use super::findings::{Board, Findings, Loading};
use super::message::{Effect, Outbox};
use super::runs::Runs;
use crate::app::conversation;
use crate::app::open;
use crate::app::review;
use crate::app::seen;
use crate::app::triage::Recorded;
use crate::app::unfinished;
use crate::app::verify;
use crate::app::verify::Risks;
use crate::app::viewing;
use crate::app::viewing::{CommitRange, FileReader, ListedFile};
use crate::app::{OpenChange, ResolvedChange};
use crate::domain::conversation::Conversation;
use crate::domain::diff::FileDiff;
use crate::domain::ids::{CommitId, FindingId};
use crate::error::Result;

const WHEEL: usize = 3;
/// The checks hold a whole change in memory, so on a larger one they run only when asked.
const CHECKED_UNASKED: usize = 500;

/// A change with enough of its diff to fill the screen once.
pub struct FirstScreen {
    opened: ResolvedChange,
    listed: Vec<ListedFile>,
    diffs: Vec<(usize, FileDiff)>,
}

impl FirstScreen {
    pub fn read(opened: ResolvedChange, rows: u16) -> Result<Self> {
        let reader = FileReader::new(&opened)?;
        let listed = reader.list(&CommitRange::of(&opened.change), false)?.files;
        let (mut diffs, mut filled) = (Vec::new(), 0);
        for (index, ListedFile { file, folded }) in listed.iter().enumerate() {
            if filled >= usize::from(rows) {
                break;
            }
            filled += 2;
            // A file that cannot be read says so in its own place, when it is asked for again.
            if let Some(diff) = folded.is_none().then(|| reader.diff(file).ok()).flatten() {
                filled += diff
                    .edits
                    .iter()
                    .map(|edit| edit.old.len() + edit.new.len() + 2)
                    .sum::<usize>()
                    + 3;
                diffs.push((index, diff));
            }
        }
        Ok(Self {
            opened,
            listed,
            diffs,
        })
    }
}

pub struct ReviewScreen {
    pub epoch: u64,
    pub opened: ResolvedChange,
    pub diff: DiffView,
    pub findings: Findings,
    pub runs: Runs,
    pub conversation: Arc<Conversation>,
    risks: Risks,
    /// Reviews and runs that did not finish.
    unfinished: Vec<String>,
    /// The head that the change has moved on to while it was open.
    new_head: Option<CommitId>,
    focus: Pane,
    shows_tree: bool,
    is_zoomed: bool,
    /// Until the maintainer moves, findings that arrive may move the diff.
    is_untouched: bool,
    runs_by_itself: bool,
    layout: Layout,
}

impl ReviewScreen {
    pub fn new(
        FirstScreen {
            opened,
            listed,
            diffs,
        }: FirstScreen,
        epoch: u64,
        runs_by_itself: bool,
        ui: &mut Ui,
    ) -> Self {
        let mut diff = DiffView::new(CommitRange::of(&opened.change), listed, &ui.settings);
        for (index, read) in diffs {
            diff.take_diff(&diff.files[index].change.clone(), Ok(Arc::new(read)));
        }
        ui.effect(Effect::Attend(Box::new(opened.clone()), epoch));
        let mut review = Self {
            epoch,
            opened,
            diff,
            findings: Findings::default(),
            runs: Runs::default(),
            conversation: Arc::default(),
            risks: Risks::default(),
            unfinished: Vec::new(),
            new_head: None,
            focus: Pane::Diff,
            shows_tree: false,
            is_zoomed: false,
            is_untouched: true,
            runs_by_itself,
            layout: Layout::default(),
        };
        review.fit(ui);
        review.read_behind(ui);
        review
    }

    /// Everything that the first frame does without.
    fn read_behind(&self, ui: &mut Ui) {
        let is_cached = self.opened.cached_at.is_some() && self.opened.offline.is_none();
        ui.store_job(move |open, outbox| {
            let (viewed, drafts, finding_set) = (
                viewing::viewed(open)?,
                viewing::unsaved(open)?,
                open.finding_set()?,
            );
            let board = Board::new(open, finding_set, None)?;
            outbox.review(|review, ui| {
                review.findings.drafts = drafts;
                review.diff.set_viewed(viewed);
                review.take_board(board, ui);
            });
            // A cached head counts as viewed once the forge has had its say.
            if is_cached {
                Ok(())
            } else {
                seen::mark_seen(open)
            }
        });
        self.diff.survey(ui);
        let is_offline = self.opened.offline.is_some();
        let is_huge = self.diff.files.len() > CHECKED_UNASKED;
        if is_huge {
            ui.say(format!(
                "with over {CHECKED_UNASKED} files, the checks wait until you ask: {} runs them",
                ui.keymap.key(Action::Review)
            ));
        }
        ui.effect(Effect::Background(Box::new(move |open, outbox| {
            if open.change.pull.is_none() {
                std::thread::sleep(super::message::AFTER_FIRST_COLOURS);
            }
            let take = |conversation: Conversation| {
                outbox.review(|review, _| review.take_conversation(conversation))
            };
            take(conversation::stored_conversation(open)?);
            if open.change.pull.is_some() && !is_offline {
                let fresh = if is_cached {
                    Some(open::resolve(&open.app, &open.change.target())?)
                } else {
                    None
                };
                let is_current = fresh.as_ref().is_none_or(|fresh| {
                    fresh.offline.is_none() && CommitRange::of(&fresh.change) == open.span()
                });
                if fresh.as_ref().is_some_and(|fresh| fresh.offline.is_some()) || is_current {
                    open.change = fresh
                        .as_ref()
                        .map_or(&open.change, |fresh| &fresh.change)
                        .clone();
                    seen::mark_seen(open)?;
                }
                fresh.into_iter().for_each(|fresh| {
                    outbox.console(move |console| ReviewScreen::take_fresh(console, fresh))
                });
                if is_current {
                    take(conversation::refresh(open)?);
                    seen::mark_seen(open)?;
                }
            }
            if !is_huge {
                let risks = verify::risks(open)?;
                outbox.review(|review, _| review.risks = risks);
                review::run_checks_once(open)?;
            }
            Ok(())
        })));
    }

    /// Takes up what the forge says now. A new head replaces a cached one unasked only if nothing was done on that.
    fn take_fresh(console: &mut super::console::Console, fresh: ResolvedChange) {
        let Some(review) = console
            .review
            .as_mut()
            .filter(|review| review.opened.change.key == fresh.change.key)
        else {
            return;
        };
        if CommitRange::of(&fresh.change) == CommitRange::of(&review.opened.change) {
            review.opened = fresh;
        } else if review.is_untouched && console.ui.overlays.is_empty() {
            console.open(fresh.change.target(), false);
        } else {
            review.new_head = Some(fresh.change.head);
        }
    }

    /// Goes on from where the maintainer was, on an earlier opening of the same change.
    pub fn resume(&mut self, before: Self) {
        (
            self.focus,
            self.shows_tree,
            self.is_zoomed,
            self.is_untouched,
        ) = (
            before.focus,
            before.shows_tree,
            before.is_zoomed,
            before.is_untouched,
        );
        (
            self.findings.filter,
            self.findings.order,
            self.findings.selected,
        ) = (
            before.findings.filter,
            before.findings.order,
            before.findings.selected,
        );
        self.diff.wraps = before.diff.wraps;
        if self.diff.is_split != before.diff.is_split {
            self.diff.toggle_split();
        }
        let place = before.diff.selection();
        if place
            .path()
            .is_some_and(|path| self.diff.file_at(path).is_some())
        {
            self.diff.go_to(&place);
        }
    }

    pub fn take_conversation(&mut self, conversation: Conversation) {
        self.diff.set_threads(conversation.threads.clone());
        self.conversation = Arc::new(conversation);
    }

    fn part(&self) -> Option<CommitRange> {
        self.diff.part.as_ref().map(|_| self.diff.span.clone())
    }

    fn take_board(&mut self, board: Board, ui: &mut Ui) {
        let is_first = !matches!(self.findings.loading, Loading::Done);
        let before = self.findings.selected.clone();
        if self.is_untouched {
            self.findings.selected = None;
        }
        self.findings.set_board(board);
        if self.is_untouched && (self.findings.selected != before || is_first) {
            self.show_selected();
        }
        self.show_evidence();
        if is_first && self.runs_by_itself {
            self.run(ui);
        }
    }

    /// Takes up whatever else has written to the store.
    pub fn reload(&mut self, ui: &mut Ui) {
        let (part, has_failed) = (
            self.part(),
            matches!(self.findings.loading, Loading::Failed(_)),
        );
        let work = move |open: &mut OpenChange, outbox: &Outbox| {
            if open.catch_up()? || has_failed {
                let finding_set = open.finding_set()?;
                let board = Board::new(open, finding_set, part.as_ref())?;
                outbox.review(|review, ui| review.take_board(board, ui));
            }
            let (unfinished, new_head) =
                (unfinished::unfinished_work(open)?, seen::newer_head(open));
            outbox
                .review(|review, _| (review.unfinished, review.new_head) = (unfinished, new_head));
            Ok(())
        };
        ui.effect(Effect::StoreJob(Some("reload".into()), Box::new(work)));
    }

    /// Has the store record something, and shows the result only once it has.
    fn save(
        &mut self,
        ui: &mut Ui,
        work: impl FnOnce(&mut OpenChange) -> Result<Recorded> + Send + 'static,
        then: impl FnOnce(&mut Self, &mut Ui, &[FindingId]) + Send + 'static,
    ) {
        let part = self.part();
        ui.store_job(move |open, outbox| {
            let Recorded {
                finding_set,
                touched,
            } = work(open)?;
            let board = Board::new(open, finding_set, part.as_ref())?;
            outbox.review(move |review, ui| {
                let saved: std::collections::HashSet<&FindingId> = touched.iter().collect();
                review.findings.saving.retain(|id| !saved.contains(id));
                review.take_board(board, ui);
                then(review, ui, &touched);
            });
            Ok(())
        });
    }

    fn select(&mut self, id: Option<FindingId>) {
        if id.is_some() {
            (self.findings.selected, self.findings.scroll) = (id, 0);
            self.show_selected();
            self.show_evidence();
        }
    }

    fn show_selected(&mut self) {
        let placed = self.findings.current().filter(|finding| {
            !finding.code.as_str().is_empty()
                || finding
                    .anchor
                    .path()
                    .is_some_and(|path| self.diff.file_at(path).is_some())
        });
        if let Some(anchor) = placed.map(|finding| self.findings.place(finding).clone()) {
            self.diff.range_from = None;
            self.diff.go_to(&anchor);
        }
    }

    fn show_evidence(&mut self) {
        let runs = &self.findings.board.finding_set.runs;
        let evidence = self.findings.current().and_then(|finding| {
            runs.iter().position(|run| {
                finding
                    .run
                    .as_ref()
                    .is_some_and(|own| own.subject == run.subject)
            })
        });
        self.runs.selected = evidence
            .unwrap_or(if self.focus == Pane::Runs {
                self.runs.selected
            } else {
                0
            })
            .min(runs.len().saturating_sub(1));
    }

    /// Moving onto a finding's line selects it.
    fn select_under_cursor(&mut self) {
        let Some((file, row)) = self.diff.file().zip(self.diff.row()) else {
            return;
        };
        let listed: Vec<FindingId> = self
            .findings
            .on_row(&file.change.path, row)
            .filter(|(_, finding)| self.findings.filter.accepts(finding))
            .map(|(_, finding)| finding.id.clone())
            .collect();
        if !listed.is_empty()
            && self
                .findings
                .selected
                .as_ref()
                .is_none_or(|selected| !listed.contains(selected))
        {
            (self.findings.selected, self.findings.scroll) = (listed.into_iter().next(), 0);
            self.show_evidence();
        }
    }

    pub fn fit(&mut self, ui: &Ui) {
        self.layout = Layout::of(self, ui.body());
        self.diff.fit(self.layout.diff_rows);
    }

    pub fn request_what_shows(&mut self, ui: &mut Ui) {
        let shown: Vec<_> = self
            .findings
            .current()
            .into_iter()
            .flat_map(|finding| finding.related.first())
            .cloned()
            .collect();
        self.diff.request(&shown, ui);
        self.fit(ui);
    }

    /// Whether the finding or the line that `action` would act on is still on its way.
    pub fn is_unready_for(&self, action: Action) -> bool {
        use Action::{
            Affected, Comment, Copy, Down, Enter, NextHunk, OpenEditor, PreviousHunk, Range,
            Search, Suggest, Up,
        };
        let needs_findings = matches!(action.definition().group, Group::Triage | Group::Evidence);
        let needs_line = matches!(action, Comment | Suggest | Range | Affected)
            || (self.focus == Pane::Diff
                && matches!(
                    action,
                    Up | Down | NextHunk | PreviousHunk | Enter | Copy | Search | OpenEditor
                ));
        let is_searching = self
            .diff
            .search
            .as_ref()
            .is_some_and(super::diff::Search::has_yet_to_arrive);
        (needs_findings && matches!(self.findings.loading, Loading::Waiting))
            || (is_searching && (needs_line || matches!(action, Action::Next | Action::Previous)))
            || (needs_line && self.diff.file().is_some_and(super::diff::File::is_waiting))
    }

    pub fn act(&mut self, action: Action, ui: &mut Ui) {
        self.is_untouched = false;
        match action.definition().group {
            Group::Triage => self.triage(action, ui),
            Group::Evidence => self.gather_evidence(action, ui),
            Group::Moving => self.move_in(self.focus, action, ui),
            _ => self.read(action, ui),
        }
    }

    fn move_in(&mut self, pane: Pane, action: Action, ui: &Ui) {
        let page = usize::from(ui.body().height);
        match (pane, action) {
            (Pane::Diff, Action::Up | Action::Down) => {
                self.diff.step(action);
                self.select_under_cursor();
            }
            (Pane::Diff, _) => self.diff.step(action),
            (Pane::Tree, _) => self.diff.go_to_file(moved(
                self.diff.cursor.file,
                action,
                self.diff.files.len(),
                page,
            )),
            (Pane::Runs, _) => self.runs.select(moved(
                self.runs.selected,
                action,
                self.findings.board.finding_set.runs.len(),
                page,
            )),
            (Pane::Findings, Action::PageDown | Action::PageUp)
                if self.detail(ui).len() > self.layout.detail.height.into() =>
            {
                let last =
                    (self.detail(ui).len() + 1).saturating_sub(self.layout.detail.height.into());
                self.findings.scroll = moved(
                    self.findings.scroll,
                    action,
                    last,
                    self.layout.detail.height.into(),
                );
            }
            (Pane::Findings, _) => {
                let at = moved(
                    self.findings.position().unwrap_or(0),
                    action,
                    self.findings.listed().len(),
                    page / 4,
                );
                let id = self
                    .findings
                    .listed()
                    .nth(at)
                    .map(|finding| finding.id.clone());
                self.select(id);
            }
        }
    }

    pub fn point(&mut self, mouse: MouseEvent, ui: &mut Ui) {
        let at = (mouse.column, mouse.row).into();
        let Some(pane) = self.layout.pane_at(at) else {
            return;
        };
        self.is_untouched = false;
        let is_down = mouse.kind == MouseEventKind::ScrollDown;
        match (mouse.kind, pane) {
            (MouseEventKind::ScrollDown | MouseEventKind::ScrollUp, Pane::Diff) => {
                self.diff.scroll(WHEEL, is_down)
            }
            (MouseEventKind::ScrollDown | MouseEventKind::ScrollUp, _)
                if self.layout.detail.contains(at) =>
            {
                self.move_in(
                    pane,
                    if is_down {
                        Action::PageDown
                    } else {
                        Action::PageUp
                    },
                    ui,
                )
            }
            (MouseEventKind::ScrollDown | MouseEventKind::ScrollUp, _) => {
                self.move_in(pane, if is_down { Action::Down } else { Action::Up }, ui)
            }
            (MouseEventKind::Down(MouseButton::Left), _) => {
                self.focus = pane;
                self.click(pane, at);
            }
            _ => {}
        }
    }

    fn click(&mut self, pane: Pane, at: ratatui::layout::Position) {
        let Some(area) = self.layout.area(pane).map(super::paint::inside) else {
            return;
        };
        let row = usize::from(at.y.saturating_sub(area.y));
        match pane {
            Pane::Diff if self.layout.diff_rows.contains(at) => {
                self.diff.click(at.y);
                self.select_under_cursor();
            }
            Pane::Findings if self.layout.list.contains(at) => self.select(
                self.findings
                    .at_row(self.layout.list, at.y)
                    .map(|finding| finding.id.clone()),
            ),
            Pane::Runs if row < self.findings.board.finding_set.runs.len() => self.runs.select(row),
            Pane::Tree => {
                if let Some((_, Ok(file))) = super::diff::tree::rows(&self.diff, area.height.into())
                    .get(row)
                    .copied()
                {
                    self.diff.go_to_file(file);
                }
            }
            _ => {}
        }
    }
}
