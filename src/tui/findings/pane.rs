//! The state of the findings pane: its filter and order, and which finding is selected.

use crate::domain::filter::gather_groups;
use std::sync::Arc;

use super::index::FindingIndex;
use crate::app::viewing::Unsaved;
use crate::domain::filter::{Filter, SortOrder, arrange};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::ids::FindingId;
use crate::domain::run::Run;
use crate::error::Error;

/// Whether the findings have been read from the store yet.
#[derive(Default)]
pub enum Loading {
    #[default]
    Waiting,
    Failed(Error),
    Done,
}

#[derive(Default)]
pub struct FindingsPane {
    pub index: FindingIndex,
    pub loading: Loading,
    pub filter: Filter,
    pub order: SortOrder,
    /// Indices into the finding set: those that pass the filter, in order.
    listed: Vec<usize>,
    /// Where each row starts in `listed`. A row holds one finding, or a whole group.
    row_starts: Vec<usize>,
    pub lists_one_by_one: bool,
    pub selected: Option<FindingId>,
    /// Findings whose decision is on its way to the store. They show their new state only once it is there.
    pub saving: Vec<FindingId>,
    pub drafts: Vec<Unsaved>,
    /// The first visible line of the selected finding's text.
    pub detail_top: usize,
}

impl FindingsPane {
    pub fn set_index(&mut self, index: FindingIndex) {
        self.index = index;
        self.loading = Loading::Done;
        self.arrange();
    }

    pub fn store_job_failed(&mut self, error: Error) {
        self.saving.clear();
        if !matches!(self.loading, Loading::Done) {
            self.loading = Loading::Failed(error);
        }
    }

    /// Filters and sorts again. If the selected finding is no longer listed, another is selected.
    pub fn arrange(&mut self) {
        let order = arrange(self.all(), &self.filter, self.order);
        let rows = if self.lists_one_by_one {
            order.into_iter().map(|index| vec![index]).collect()
        } else {
            gather_groups(self.all(), &order)
        };
        self.listed.clear();
        self.row_starts.clear();
        for row in rows {
            self.row_starts.push(self.listed.len());
            self.listed.extend(row);
        }
        if self.position().is_none() {
            let first = self
                .next_undecided(FindingState::Open)
                .or_else(|| self.listed().next());
            self.selected = first.map(|finding| finding.id.clone());
            self.detail_top = 0;
        }
    }

    pub fn select(&mut self, id: FindingId) {
        self.selected = Some(id);
        self.detail_top = 0;
    }

    /// Every finding, whether or not it passes the filter.
    pub fn all(&self) -> &[Finding] {
        &self.index.finding_set.findings
    }

    pub fn runs(&self) -> &[Arc<Run>] {
        &self.index.finding_set.runs
    }

    pub fn get(&self, id: &FindingId) -> Option<&Finding> {
        self.index.finding_set.get(id)
    }

    pub fn listed(&self) -> impl DoubleEndedIterator<Item = &Finding> + ExactSizeIterator {
        self.listed.iter().map(|index| &self.all()[*index])
    }

    pub fn row_count(&self) -> usize {
        self.row_starts.len()
    }

    pub fn selected_row(&self) -> usize {
        let position = self.position().unwrap_or(0);
        self.row_starts
            .partition_point(|start| *start <= position)
            .saturating_sub(1)
    }

    /// The finding that a row shows, and how many the row holds. A group shows its selected finding, or else its first.
    pub fn row(&self, row: usize) -> Option<(&Finding, usize)> {
        let end = self
            .row_starts
            .get(row + 1)
            .copied()
            .unwrap_or(self.listed.len());
        let members = &self.listed[*self.row_starts.get(row)?..end];
        let selected = self
            .selected
            .as_ref()
            .and_then(|id| self.index.finding_set.position(id));
        let shown = selected
            .filter(|index| members.contains(index))
            .unwrap_or(members[0]);
        Some((&self.all()[shown], members.len()))
    }

    pub fn current(&self) -> Option<&Finding> {
        self.get(self.selected.as_ref()?)
    }

    pub fn is_selected(&self, finding: &Finding) -> bool {
        self.selected.as_ref() == Some(&finding.id)
    }

    /// Where the selected finding is in the list.
    pub fn position(&self) -> Option<usize> {
        let selected = self.index.finding_set.position(self.selected.as_ref()?)?;
        self.listed.iter().position(|index| *index == selected)
    }

    /// Every listed finding once, starting after the selected one and going round.
    pub fn after_selected(&self) -> impl DoubleEndedIterator<Item = &Finding> {
        let start = self.position().map_or(0, |position| position + 1);
        self.listed().skip(start).chain(self.listed().take(start))
    }

    /// The next finding in `state`. One that needs another look counts as open.
    pub fn next_undecided(&self, state: FindingState) -> Option<&Finding> {
        self.after_selected().find(|finding| {
            let is_in_state = finding.state == state
                || (state == FindingState::Open && finding.needs_another_look());
            is_in_state && !self.saving.contains(&finding.id)
        })
    }
}
