//! Values to and from the JSON that rows hold, and SQLite's errors as ours.

use rusqlite::{ErrorCode, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

pub(super) fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only string keys")
}

pub(super) fn decode<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    let json = row.get_ref(column)?.as_bytes().map_err(damaged_by)?;
    serde_json::from_slice(json).map_err(damaged_by)
}

pub(super) fn damaged(cause: &str) -> Error {
    const HINT: &str = "It was left as it is. Restore a backup, salvage it with `sqlite3 FILE .recover`, \
        or move it away to start anew; `tribunal doctor` says where it is.";
    Error::unfinished(format!("the store is damaged ({cause})")).hint(HINT)
}

pub(super) fn damaged_by(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    damaged(&error.to_string()).caused_by(error)
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let described =
            match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    damaged(&error.to_string())
                }
                Some(ErrorCode::DiskFull) => {
                    Error::unfinished("the disk is full, so nothing was saved")
                        .hint("Free some space and try again.")
                }
                Some(ErrorCode::ReadOnly) => Error::unfinished(
                    "the store's disk is full or read-only, so nothing was saved",
                )
                .hint("Free some space and try again; `tribunal doctor` says where the store is."),
                Some(ErrorCode::DatabaseBusy) => {
                    Error::unfinished("another program has held the store for a minute")
                        .hint("Try again once it is done.")
                }
                _ => {
                    const HINT: &str = "Check that its disk has room and can be written to; \
                    `tribunal doctor` says where it is.";
                    Error::unfinished(format!("the store failed, and nothing was saved: {error}"))
                        .hint(HINT)
                }
            };
        described.caused_by(error)
    }
}
