//! The tables whose rows are never removed: claims, the decision log, answers and runs.
//!
//! A *cursor* is the number of the last row that a reader has seen, so the reader can ask for only the newer rows.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Store;
use super::encoding::{decode, encode};
use crate::domain::answer::Answer;
use crate::domain::claim::Claim;
use crate::domain::ids::ChangeKey;
use crate::domain::log::LogEntry;
use crate::domain::run::Run;
use crate::error::Result;

/// Something kept in one of these tables.
pub trait Appended: Serialize + DeserializeOwned {
    const TABLE: &str;
}

impl Appended for Claim {
    const TABLE: &str = "claims";
}

impl Appended for LogEntry {
    const TABLE: &str = "log";
}

impl Appended for Answer {
    const TABLE: &str = "answers";
}

impl Appended for Run {
    const TABLE: &str = "runs";
}

impl Store {
    /// Returns the cursor after the last item, or `None` if there were no items.
    pub fn append<'a, T: Appended + 'a>(
        &self,
        change: &ChangeKey,
        items: impl IntoIterator<Item = &'a T>,
    ) -> Result<Option<i64>> {
        let query = format!("INSERT INTO {} (change, data) VALUES (?, ?)", T::TABLE);
        self.transaction(|| {
            let mut insert = self.db.prepare_cached(&query)?;
            let mut cursor = None;
            for item in items {
                cursor = Some(insert.insert(params![change.as_str(), encode(item)])?);
            }
            Ok(cursor)
        })
    }

    /// Replaces the newest run on the subject of `run` with it. A reader that has the earlier text is not told.
    pub fn rewrite_last_run(&self, change: &ChangeKey, run: &Run) -> Result<()> {
        const QUERY: &str = "UPDATE runs SET data = ? WHERE seq = \
            (SELECT max(seq) FROM runs WHERE change = ? AND data ->> 'subject' = ?)";
        self.write(QUERY, params![encode(run), change.as_str(), run.subject])
    }

    /// What was appended after `cursor`. The cursor moves only if all of that could be read.
    pub fn appended<T: Appended>(&self, change: &ChangeKey, cursor: &mut i64) -> Result<Vec<T>> {
        let query = format!(
            "SELECT seq, data FROM {} WHERE change = ? AND seq > ? ORDER BY seq",
            T::TABLE
        );
        let mut select = self.db.prepare_cached(&query)?;
        let mut rows = select.query(params![change.as_str(), *cursor])?;
        let mut items = Vec::new();
        let mut last = *cursor;
        while let Some(row) = rows.next()? {
            last = row.get(0)?;
            items.push(decode(row, 1)?);
        }
        *cursor = last;
        Ok(items)
    }
}
