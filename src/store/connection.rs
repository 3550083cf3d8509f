//! Opening the store, upgrading its format, and sharing it safely between processes.

use rusqlite::OpenFlags;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::Url;

use rusqlite::{Connection, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use super::encoding::{damaged, damaged_by};
use crate::domain::ids::digest;
use crate::error::{Error, ErrorContext, Result};
use crate::files::private_folder;

/// The store's format is the number of these that have been applied.
const MIGRATIONS: &[M<'_>] = &[M::up(include_str!("schema-1.sql"))];

/// How long to wait for another process that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Written to after each commit, so that a console can wait for changes without polling.
pub const NOTIFY_FILE: &str = "changed";

pub struct Store {
    pub(super) db: Connection,
    folder: PathBuf,
    pub(super) is_read_only: bool,
}

impl Store {
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join("store.sqlite")
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let file = Self::file_in(folder);
        Self::connect(folder, &file)
            .or_else(|error| Self::connect_to_read(folder, &file).ok_or(error))
            .context(file.display())
    }

    fn connect(folder: &Path, file: &Path) -> Result<Self> {
        private_folder(folder)?;
        let mut store = Self {
            db: Connection::open(file)?,
            folder: folder.into(),
            is_read_only: false,
        };
        store.db.busy_timeout(BUSY_TIMEOUT)?;
        store.upgrade()?;
        store.db.pragma_update(None, "synchronous", "full")?;
        Ok(store)
    }

    /// Even to read, SQLite makes an index beside the store, and a full disk has no room for that.
    ///
    /// It can do without one while its log is empty, since the store's own file then has everything.
    fn connect_to_read(folder: &Path, file: &Path) -> Option<Self> {
        let log = fs::metadata(file.with_extension("sqlite-wal"));
        if log.is_ok_and(|log| log.len() > 0) {
            return None;
        }
        let uri = format!("{}?immutable=1", Url::from_file_path(file).ok()?);
        let db = Connection::open_with_flags(
            uri,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
        )
        .ok()?;
        let format: u32 = db
            .pragma_query_value(None, "user_version", |row| row.get(0))
            .ok()?;
        (format as usize == MIGRATIONS.len()).then(|| Self {
            db,
            folder: folder.into(),
            is_read_only: true,
        })
    }

    fn upgrade(&mut self) -> Result<()> {
        let latest = MIGRATIONS.len() as u32;
        let format: u32 = self
            .db
            .pragma_query_value(None, "user_version", |row| row.get(0))?;
        if format == latest {
            return Ok(());
        }
        if format > latest {
            let message = format!(
                "a newer Tribunal wrote this store (format {format}; this one reads up to {latest})"
            );
            return Err(Error::unfinished(message).hint("It was left as it is. Upgrade Tribunal."));
        }
        let _lock = self.lock("migration")?;
        self.db.pragma_update(None, "journal_mode", "wal")?;
        match Migrations::from_slice(MIGRATIONS).to_latest(&mut self.db) {
            Ok(()) => Ok(()),
            Err(rusqlite_migration::Error::RusqliteError { err, .. }) => Err(err.into()),
            Err(error) => Err(damaged_by(error)),
        }
    }

    /// Waits until no other process holds the lock `name`. The lock ends when the file is dropped, or the process ends.
    pub fn lock(&self, name: &str) -> Result<File> {
        let folder = self.folder.join("locks");
        fs::create_dir_all(&folder)?;
        let file = File::create(folder.join(digest([name])))?;
        file.lock()?;
        Ok(file)
    }

    fn is_in_transaction(&self) -> bool {
        !self.db.is_autocommit()
    }

    /// Runs `work` as the only writer. All of its writes are saved, or none.
    pub fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction() {
            return work();
        }
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate)?;
        let changes_before = self.db.total_changes();
        let result = work()?;
        transaction.commit()?;
        if self.db.total_changes() != changes_before {
            self.notify_consoles();
        }
        Ok(result)
    }

    /// The data is safe even if this fails. A console that is not told catches up on its next write.
    fn notify_consoles(&self) {
        if let Err(error) = fs::write(self.folder.join(NOTIFY_FILE), "\n") {
            tracing::debug!(%error, "consoles were not told that the store changed");
        }
    }

    /// Runs `work` on one consistent view of the store.
    pub fn snapshot<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_in_transaction() {
            return work();
        }
        let _transaction = self.db.unchecked_transaction()?;
        work()
    }

    /// Has SQLite look for damage.
    pub fn check(&self) -> Result<()> {
        let report: String = self
            .db
            .pragma_query_value(None, "quick_check", |row| row.get(0))?;
        if report == "ok" {
            Ok(())
        } else {
            Err(damaged(&report))
        }
    }
}
