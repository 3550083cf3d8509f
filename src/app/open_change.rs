//! One thread's hold on an open change: its papers from the store, and the writes that add to them.

use std::rc::Rc;
use std::sync::Arc;

use super::{App, ResolvedChange};
use crate::app::seen;
use crate::config::Rules;
use crate::domain::answer::Answer;
use crate::domain::change::Change;
use crate::domain::claim::Claim;
use crate::domain::confidence::SourceHistory;
use crate::domain::finding_set::{FindingInputs, FindingSet};
use crate::domain::log::{DecisionLog, LogEntry};
use crate::domain::run::Run;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};
use crate::store::Store;

pub struct OpenChange {
    pub app: Arc<App>,
    pub change: Change,
    pub rules: Rules,
    /// The forge did not answer, and the change is as it was last read.
    pub is_offline: bool,
    pub(super) repo: Repo,
    pub(super) store: Rc<Store>,
    pub(super) locator: Locator,
    pub(super) read: StoredRecords,
    /// Read once, so that deciding one finding does not reshuffle the others.
    record: SourceHistory,
}

/// What has been read from the store so far.
#[derive(Default)]
pub(super) struct StoredRecords {
    pub claims: Vec<Arc<Claim>>,
    pub log: DecisionLog,
    pub runs: Vec<Arc<Run>>,
    answers: Vec<Answer>,
    pub cursors: [i64; 4],
}

impl OpenChange {
    pub fn new(app: &Arc<App>, opened: &ResolvedChange) -> Result<Self> {
        let store = Rc::new(app.store()?);
        let mut record = SourceHistory::default();
        for outcome in store.outcomes()? {
            record.add(&outcome.source, outcome.rule.as_deref(), outcome.tally);
        }
        let ResolvedChange { change, rules, .. } = opened.clone();
        let repo = Repo::open(&opened.git_dir)?;
        let open = Self {
            app: app.clone(),
            change,
            rules,
            is_offline: opened.offline.is_some(),
            repo,
            store,
            locator: Locator::default(),
            read: StoredRecords::default(),
            record,
        };
        // Until the maintainer views or decides, the head that Tribunal first met is the one that a post is for.
        if seen::last_seen(&open)?.is_none() {
            seen::mark_seen(&open)?;
        }
        Ok(open)
    }

    pub(super) fn key(&self) -> &str {
        self.change.key.as_str()
    }

    pub fn opened(&self) -> ResolvedChange {
        ResolvedChange {
            change: self.change.clone(),
            rules: self.rules.clone(),
            git_dir: self.repo.git_dir().into(),
            cached_at: None,
            offline: None,
        }
    }

    pub fn span(&self) -> CommitRange {
        CommitRange::of(&self.change)
    }

    /// The findings and runs as the store has them now.
    pub fn finding_set(&mut self) -> Result<FindingSet> {
        self.catch_up()?;
        let Self {
            change,
            repo,
            locator,
            read,
            record,
            rules,
            ..
        } = self;
        let span = CommitRange::of(change);
        let papers = FindingInputs {
            change,
            claims: &read.claims,
            log: &read.log,
            runs: &read.runs,
            answers: &read.answers,
            record,
            floor: rules.floor,
        };
        FindingSet::new(&papers, |pin| locator.follow(repo, pin, &span))
    }

    /// Reads what has been appended since the last look, and says whether there was anything.
    pub fn catch_up(&mut self) -> Result<bool> {
        let (store, key, mut cursors) = (&self.store, &self.change.key, self.read.cursors);
        let [claims_at, log_at, runs_at, answers_at] = &mut cursors;
        let (claims, entries, runs, answers): (Vec<Claim>, Vec<LogEntry>, Vec<Run>, Vec<Answer>) =
            store.snapshot(|| {
                Ok((
                    store.appended(key, claims_at)?,
                    store.appended(key, log_at)?,
                    store.appended(key, runs_at)?,
                    store.appended(key, answers_at)?,
                ))
            })?;
        self.read.answers.extend(answers);
        self.read.claims.extend(claims.into_iter().map(Arc::new));
        self.read.runs.extend(runs.into_iter().map(Arc::new));
        entries
            .into_iter()
            .for_each(|entry| self.read.log.push(entry));
        Ok(std::mem::replace(&mut self.read.cursors, cursors) != cursors)
    }

    /// Runs `work` as the store's only writer. If it fails, nothing is saved and nothing of it is remembered.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.store.clone().transaction(|| work(self));
        if result.is_err() {
            self.read = StoredRecords::default();
        }
        result
    }
}
