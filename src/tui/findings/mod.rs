//! The findings pane: the list, its filter and order, and which finding is selected.

mod detail;
mod draw;

use std::collections::HashMap;

use ratatui::text::Span;

pub use self::detail::describe;
pub use self::draw::{glyph, row};
use super::diff::Row;
use super::theme::{StyleRole, Theme};
use crate::app::OpenChange;
use crate::app::viewing;
use crate::app::viewing::{CommitRange as Commits, Unsaved};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::claim::Severity;
use crate::domain::filter::{Filter, SortOrder, arrange};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::error::Error;

pub struct Mark {
    pub side: Side,
    pub lines: Option<Lines>,
    /// Its position in the docket.
    pub finding: usize,
}

/// A docket with what drawing needs of it. It is made off the drawing thread.
#[derive(Default)]
pub struct Board {
    pub finding_set: FindingSet,
    /// Where each finding stands, if only a part of the change is shown.
    moved: HashMap<FindingId, Anchor>,
    marks: HashMap<String, Vec<Mark>>,
    /// By path: how many findings are open, and the gravest of them.
    open: HashMap<String, (usize, Severity)>,
    pub counts: [usize; FindingState::ALL.len()],
    /// Decided findings whose code has changed since.
    pub flagged: usize,
}

impl Board {
    pub fn new(
        open: &mut OpenChange,
        finding_set: FindingSet,
        part: Option<&Commits>,
    ) -> crate::error::Result<Self> {
        let mut board = Self {
            moved: part
                .map(|span| viewing::anchors_in(open, &finding_set, span))
                .transpose()?
                .unwrap_or_default(),
            ..Self::default()
        };
        for (at, finding) in finding_set.findings.iter().enumerate() {
            board.counts[finding.state as usize] += 1;
            board.flagged += usize::from(finding.code_changed && finding.state.is_decided());
            let anchor = board.moved.get(&finding.id).unwrap_or(&finding.anchor);
            let Some(path) = anchor.path() else { continue };
            board.marks.entry(path.into()).or_default().push(Mark {
                side: anchor.side(),
                lines: anchor.lines(),
                finding: at,
            });
            if finding.state == FindingState::Open {
                board
                    .open
                    .entry(path.into())
                    .or_insert((0, finding.severity))
                    .0 += 1;
            }
        }
        Ok(Self {
            finding_set,
            ..board
        })
    }
}

#[derive(Default)]
pub enum Loading {
    #[default]
    Waiting,
    Failed(Error),
    Done,
}

#[derive(Default)]
pub struct Findings {
    pub board: Board,
    pub loading: Loading,
    pub filter: Filter,
    pub order: SortOrder,
    /// Positions in the docket, as listed.
    listed: Vec<usize>,
    pub selected: Option<FindingId>,
    /// Findings with a decision on its way to the store. They show their new state only once it is there.
    pub saving: Vec<FindingId>,
    pub drafts: Vec<Unsaved>,
    /// Of the selected finding's text.
    pub scroll: usize,
}

impl Findings {
    pub fn set_board(&mut self, board: Board) {
        (self.board, self.loading) = (board, Loading::Done);
        self.arrange();
    }

    pub fn desk_failed(&mut self, error: Error) {
        self.saving.clear();
        if !matches!(self.loading, Loading::Done) {
            self.loading = Loading::Failed(error);
        }
    }

    pub fn arrange(&mut self) {
        self.listed = arrange(&self.board.finding_set.findings, &self.filter, self.order);
        if self.position().is_none() {
            self.selected = self
                .next_undecided(FindingState::Open)
                .or_else(|| self.listed().next())
                .map(|finding| finding.id.clone());
            self.scroll = 0;
        }
    }

    pub fn listed(&self) -> impl DoubleEndedIterator<Item = &Finding> + ExactSizeIterator + Clone {
        self.listed
            .iter()
            .map(|at| &self.board.finding_set.findings[*at])
    }

    pub fn current(&self) -> Option<&Finding> {
        self.board.finding_set.get(self.selected.as_ref()?)
    }

    /// Where the selected finding is in the list.
    pub fn position(&self) -> Option<usize> {
        let selected = self.board.finding_set.position(self.selected.as_ref()?)?;
        self.listed.iter().position(|at| *at == selected)
    }

    /// Every listed finding once, starting after the selected one.
    pub fn following(&self) -> impl DoubleEndedIterator<Item = &Finding> {
        let from = self.position().map_or(0, |at| at + 1);
        self.listed().skip(from).chain(self.listed().take(from))
    }

    /// The next finding in `state`. Among the open ones is any whose code changed after it was decided.
    pub fn next_undecided(&self, state: FindingState) -> Option<&Finding> {
        let needs_a_look = |finding: &Finding| {
            state == FindingState::Open && finding.code_changed && finding.state.is_decided()
        };
        self.following().find(|finding| {
            (finding.state == state || needs_a_look(finding)) && !self.saving.contains(&finding.id)
        })
    }

    /// Where a finding stands in the part of the change that is shown.
    pub fn place<'a>(&'a self, finding: &'a Finding) -> &'a Anchor {
        self.board.moved.get(&finding.id).unwrap_or(&finding.anchor)
    }

    pub fn marks_in(&self, path: &str) -> impl Iterator<Item = &Mark> + use<'_> {
        self.board.marks.get(path).into_iter().flatten()
    }

    /// The findings on one row of the diff, the gravest first.
    pub fn on_row(
        &self,
        path: &str,
        row: Row,
    ) -> impl Iterator<Item = (&Mark, &Finding)> + use<'_> {
        let covers = move |mark: &&Mark| {
            mark.lines
                .zip(row.number(mark.side))
                .is_some_and(|(lines, number)| lines.contains(number))
        };
        self.marks_in(path)
            .filter(covers)
            .map(|mark| (mark, &self.board.finding_set.findings[mark.finding]))
    }

    pub fn gutter_mark(&self, path: &str, row: Row, side: Side, theme: &Theme) -> Span<'static> {
        let is_here = |anchor: &Anchor| {
            anchor.path() == Some(path)
                && anchor.lines().map(|lines| lines.start) == row.number(anchor.side())
        };
        if self
            .drafts
            .iter()
            .filter_map(|draft| draft.anchor.as_ref())
            .any(is_here)
        {
            return theme.span(StyleRole::Accent, "✎");
        }
        let here = self
            .on_row(path, row)
            .filter(|(mark, _)| mark.side == side || row.edit().is_none());
        let rank = |finding: &Finding| {
            let is_set_aside = matches!(
                finding.state,
                FindingState::BelowFloor | FindingState::Dropped
            );
            (
                Some(&finding.id) != self.selected.as_ref(),
                is_set_aside,
                finding.state,
            )
        };
        let Some((mark, finding)) = here.min_by_key(|(_, finding)| rank(finding)) else {
            return Span::default();
        };
        let mut span = glyph(finding, theme);
        if mark.lines.map(|lines| lines.start) != row.number(mark.side) {
            span.content = "│".into();
        }
        if Some(&finding.id) == self.selected.as_ref() {
            span.content.to_mut().push('◂');
        }
        span
    }

    pub fn open_count(&self, path: &str, theme: &Theme) -> Option<Span<'static>> {
        self.board
            .open
            .get(path)
            .map(|(count, severity)| theme.span(draw::role_of(*severity), format!("● {count} ")))
    }
}
