//! The SQLite store that every console and command shares.

mod outcomes;
mod slots;

use std::fs::{self, File};

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior, params};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::outcomes::DecisionTally;
pub use self::slots::{Slot, Stored};
use crate::domain::answer::Answer;
use crate::domain::claim::Claim;
use crate::domain::ids::{ChangeKey, digest};
use crate::domain::log::LogEntry;
use crate::domain::run::Run;
use crate::error::{Error, ErrorContext, Result};

const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("schema-1.sql"))];

/// Written to after each commit, so that a console can wait for changes without polling.
pub const NOTIFY_FILE: &str = "changed";

pub struct Store {
    db: Connection,
    folder: PathBuf,
}

/// Something kept in one of the append-only tables.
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

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => {
                Error::unfinished("the disk is full, so nothing was saved").hint("Free some space and try again.")
            }
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
            Some(ErrorCode::DatabaseBusy) => {
                Error::unfinished("another program has held the store for a minute").hint("Try again once it is done.")
            }
            _ => Error::unfinished(format!("the store failed, and nothing was saved: {error}"))
                .hint("Check that its disk has room and can be written to; `tribunal doctor` says where it is."),
        }
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::unfinished(format!("the store is damaged ({cause})")).hint(
        "It was left as it is. Restore a backup, salvage it with `sqlite3 FILE .recover`, or move it away to start anew; `tribunal doctor` says where it is.",
    )
}

fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only string keys")
}

fn decode<T: DeserializeOwned>(row: &rusqlite::Row<'_>, column: usize) -> Result<T> {
    serde_json::from_slice(row.get_ref(column)?.as_bytes().map_err(damaged)?).map_err(damaged)
}

impl Store {
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join("store.sqlite")
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let file = Self::file_in(folder);
        Self::connect(folder, &file).context(file.display())
    }

    fn connect(folder: &Path, file: &Path) -> Result<Self> {
        crate::files::private_folder(folder)?;
        let mut store = Self {
            db: Connection::open(file)?,
            folder: folder.into(),
        };
        store.db.busy_timeout(Duration::from_secs(60))?;
        let version: u32 = store
            .db
            .pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version as usize > MIGRATIONS.len() {
            return Err(Error::unfinished(format!(
                "a newer Tribunal wrote this store (format {version}; this one reads up to {})",
                MIGRATIONS.len()
            ))
            .hint("It was left as it is. Upgrade Tribunal."));
        }
        if (version as usize) < MIGRATIONS.len() {
            let _alone = store.lock("migration")?;
            store.db.pragma_update(None, "journal_mode", "wal")?;
            Migrations::from_slice(MIGRATIONS)
                .to_latest(&mut store.db)
                .map_err(|error| match error {
                    rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
                    other => damaged(other),
                })?;
        }
        store.db.pragma_update(None, "synchronous", "full")?;
        Ok(store)
    }

    /// Waits until no other process holds `name`. The lock ends with the file, or with the process.
    pub fn lock(&self, name: &str) -> Result<File> {
        let folder = self.folder.join("locks");
        fs::create_dir_all(&folder)?;
        let file = File::create(folder.join(digest([name])))?;
        file.lock()?;
        Ok(file)
    }

    /// Runs `work` as the only writer. All of its writes are saved, or none.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let changes = self.db.total_changes();
        let result = work()?;
        transaction.commit()?;
        if self.db.total_changes() != changes {
            // The data is safe either way; a console that misses this catches up on its next write.
            let _ = fs::write(self.folder.join(NOTIFY_FILE), "\n");
        }
        Ok(result)
    }

    /// Runs `work` on one consistent view of the store.
    pub fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _view = self
            .db
            .is_autocommit()
            .then(|| self.db.unchecked_transaction())
            .transpose()?;
        work()
    }

    /// Returns the cursor that lies just past the last item.
    pub fn append<'a, T: Appended + 'a>(
        &self,
        change: &ChangeKey,
        items: impl IntoIterator<Item = &'a T>,
    ) -> Result<Option<i64>> {
        self.transaction(|| {
            let mut insert = self.db.prepare_cached(&format!(
                "INSERT INTO {} (change, data) VALUES (?, ?)",
                T::TABLE
            ))?;
            items.into_iter().try_fold(None, |_, item| {
                Ok(Some(insert.insert(params![change.as_str(), encode(item)])?))
            })
        })
    }

    /// What was appended after `cursor`, which moves past it.
    pub fn appended<T: Appended>(&self, change: &ChangeKey, cursor: &mut i64) -> Result<Vec<T>> {
        let query = format!(
            "SELECT seq, data FROM {} WHERE change = ? AND seq > ? ORDER BY seq",
            T::TABLE
        );
        let mut select = self.db.prepare_cached(&query)?;
        let mut rows = select.query(params![change.as_str(), *cursor])?;
        let (mut items, mut last) = (Vec::new(), *cursor);
        while let Some(row) = rows.next()? {
            last = row.get(0)?;
            items.push(decode(row, 1)?);
        }
        *cursor = last;
        Ok(items)
    }

    pub fn check(&self) -> Result<()> {
        let verdict: String = self
            .db
            .pragma_query_value(None, "quick_check", |row| row.get(0))?;
        if verdict == "ok" {
            Ok(())
        } else {
            Err(damaged(verdict))
        }
    }
}
