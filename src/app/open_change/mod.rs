//! An open change, with one thread's handles to git and the store. Use cases are functions that take one.

mod records;
mod rounds;

use self::rounds::{RoundRecords, code_since, is_fix_reverted};
use super::repository_scopes::repository_scopes;
use super::run_findings::restate_from_newest_run;
use super::slots::{LAST_WRITTEN_AT, muted_rules};
use crate::app::run_findings::restate_missed_lines;
use crate::domain::finding::FindingState;
use crate::domain::rule::ToolRule;
use crate::domain::second_round;
use std::rc::Rc;
use std::sync::Arc;

use self::records::StoredRecords;
use super::application::App;
use super::open::ResolvedChange;
use crate::config::Rules;
use crate::domain::change::Change;
use crate::domain::confidence::SourceHistory;
use crate::domain::finding_set::{FindingInputs, FindingSet};
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};
use crate::store::Store;

pub struct OpenChange {
    pub app: Arc<App>,
    pub change: Change,
    pub rules: Rules,
    /// The forge did not answer, so the change is as it was last read.
    pub is_offline: bool,
    pub(super) repo: Repo,
    pub(super) store: Rc<Store>,
    pub(super) locator: Locator,
    pub(super) records: StoredRecords,
    pub(super) rounds: RoundRecords,
    pub(super) repository_scopes: Vec<String>,
    /// By the maintainer or by the settings.
    muted: Vec<ToolRule>,
    /// It is read only once, so that deciding one finding does not reorder the others.
    history: SourceHistory,
}

impl OpenChange {
    /// Opens the handles, and stores nothing about the change.
    pub(super) fn connect(app: &Arc<App>, resolved: &ResolvedChange) -> Result<Self> {
        let store = Rc::new(app.store()?);
        let mut history = SourceHistory::default();
        for outcome in store.outcomes()? {
            history.add(&outcome.source, outcome.rule.as_deref(), outcome.tally);
        }
        let repo = Repo::open(&resolved.git_dir)?;
        Ok(Self {
            repository_scopes: repository_scopes(app, &store, &repo, Some(&resolved.change))?,
            muted: Vec::new(),
            app: app.clone(),
            change: resolved.change.clone(),
            rules: resolved.rules.clone(),
            is_offline: resolved.offline.is_some(),
            repo,
            store,
            locator: Locator::default(),
            records: StoredRecords::default(),
            rounds: RoundRecords::default(),
            history,
        })
    }

    /// The change's key in the store.
    pub(super) fn key(&self) -> &str {
        self.change.key.as_str()
    }

    /// The change without its handles, which can be sent to another thread.
    pub fn resolved(&self) -> ResolvedChange {
        ResolvedChange {
            change: self.change.clone(),
            rules: self.rules.clone(),
            git_dir: self.repo.git_dir().into(),
            cached_at: None,
            offline: None,
        }
    }

    /// The change's base and head.
    pub fn range(&self) -> CommitRange {
        CommitRange::of(&self.change)
    }

    /// The findings and runs as the store has them now.
    pub fn finding_set(&mut self) -> Result<FindingSet> {
        self.catch_up()?;
        let range = self.range();
        let inputs = FindingInputs {
            change: &self.change,
            claims: &self.records.claims,
            log: &self.records.log,
            runs: &self.records.runs,
            answers: &self.records.answers,
            history: &self.history,
            floor: self.rules.floor,
            muted: &self.muted,
        };
        let mut finding_set =
            FindingSet::new(&inputs, |pin| self.locator.follow(&self.repo, pin, &range))?;
        for finding in &mut finding_set.findings {
            restate_from_newest_run(finding, &self.records.runs, &self.change);
        }
        self.rounds.add_to(&mut finding_set);
        self.rounds.set_aside_withdrawn(&mut finding_set);
        for finding in finding_set
            .findings
            .iter_mut()
            .filter(|finding| finding.state.was_agreed())
        {
            if is_fix_reverted(&mut self.locator, &self.repo, &range, finding)? {
                finding.state = FindingState::Confirmed;
                finding.decided_at.clone_from(&finding.upheld_at);
            }
            let code = code_since(
                &mut self.locator,
                &self.repo,
                &range,
                finding,
                finding.decided_at.as_ref(),
            )?;
            second_round::judge(finding, code, &self.records.runs, &self.change);
            // This moves the finding, so it follows the comparison of its code.
            restate_missed_lines(finding);
        }
        Ok(finding_set)
    }

    /// Reads what was added to the store since the last call. Returns whether there was anything.
    pub fn catch_up(&mut self) -> Result<bool> {
        let mut muted = self.rules.muted.clone();
        muted.extend(muted_rules(&self.store, &self.repository_scopes)?);
        let rounds = RoundRecords::read(&self.store, self.key())?;
        let has_news = self.records.catch_up(&self.store, &self.change.key)?
            || muted != self.muted
            || rounds != self.rounds;
        self.rounds = rounds;
        self.muted = muted;
        Ok(has_news)
    }

    /// Runs `work` as the store's only writer. If it fails, nothing that it wrote is saved or remembered.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let store = self.store.clone();
        let result = store.transaction(|| {
            if self.change.pull.is_none() {
                store.set(
                    &LAST_WRITTEN_AT,
                    self.key(),
                    "",
                    &(self.change.base.clone(), self.change.head.clone()),
                )?;
            }
            work(self)
        });
        if result.is_err() {
            self.records = StoredRecords::default();
        }
        result
    }
}
