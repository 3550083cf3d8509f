//! A copy in memory of a change's records. The store never removes one, so only new ones need to be read.

use std::sync::Arc;

use crate::domain::answer::Answer;
use crate::domain::claim::Claim;
use crate::domain::ids::ChangeKey;
use crate::domain::log::{DecisionLog, LogEntry};
use crate::domain::run::Run;
use crate::error::Result;
use crate::store::Store;

#[derive(Default)]
pub struct StoredRecords {
    pub claims: Vec<Arc<Claim>>,
    pub log: DecisionLog,
    pub runs: Vec<Arc<Run>>,
    pub answers: Vec<Answer>,
    cursors: Cursors,
}

/// For each kind of record, the store's number for the last one that was read.
#[derive(Clone, Copy, Default, PartialEq)]
struct Cursors {
    claims: i64,
    log: i64,
    runs: i64,
    answers: i64,
}

impl StoredRecords {
    /// Returns whether there were new records. If reading fails, this copy stays as it was.
    pub fn catch_up(&mut self, store: &Store, key: &ChangeKey) -> Result<bool> {
        let mut cursors = self.cursors;
        let (claims, entries, runs, answers) = store.snapshot(|| {
            let claims: Vec<Claim> = store.appended(key, &mut cursors.claims)?;
            let entries: Vec<LogEntry> = store.appended(key, &mut cursors.log)?;
            let runs: Vec<Run> = store.appended(key, &mut cursors.runs)?;
            let answers: Vec<Answer> = store.appended(key, &mut cursors.answers)?;
            Ok((claims, entries, runs, answers))
        })?;
        self.claims.extend(claims.into_iter().map(Arc::new));
        for run in runs {
            self.add_run(run);
        }
        self.answers.extend(answers);
        for entry in entries {
            self.log.push(entry);
        }
        let has_news = cursors != self.cursors;
        self.cursors = cursors;
        Ok(has_news)
    }

    /// The run that it replaces is shortened here as it has been in the store.
    fn add_run(&mut self, run: Run) {
        if let Some(replaced) = self
            .runs
            .iter()
            .rposition(|known| known.subject == run.subject)
            && let Some(shortened) = self.runs[replaced].shortened(&self.runs)
        {
            self.runs[replaced] = Arc::new(shortened);
        }
        self.runs.push(Arc::new(run));
    }

    /// Appends claims to the store and to this copy, so that they need not be read back. Call it within a write, after
    /// catching up, or another writer's claims would be skipped.
    pub fn append_claims(
        &mut self,
        store: &Store,
        key: &ChangeKey,
        claims: Vec<Claim>,
    ) -> Result<()> {
        if let Some(last) = store.append(key, &claims)? {
            self.cursors.claims = last;
        }
        self.claims.extend(claims.into_iter().map(Arc::new));
        Ok(())
    }
}
