//! Values that are replaced rather than appended to.

use std::marker::PhantomData;

use rusqlite::{Params, params, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Store;
use super::encoding::{decode, encode};
use crate::error::Result;

/// A kind of value. Each is kept under a scope, usually a change's key, and a name within it.
pub struct Slot<T> {
    kind: &'static str,
    is_cache: bool,
    value: PhantomData<fn() -> T>,
}

impl<T> Slot<T> {
    /// The user's data: its format changes only through a migration.
    pub const fn new(kind: &'static str) -> Self {
        Self {
            kind,
            is_cache: false,
            value: PhantomData,
        }
    }

    /// Data that can be made again: a value in another version's format reads as missing.
    pub const fn cache(kind: &'static str) -> Self {
        Self {
            kind,
            is_cache: true,
            value: PhantomData,
        }
    }
}

pub struct Stored<T> {
    pub scope: String,
    pub name: String,
    pub value: T,
    /// When it was last written, in Unix seconds.
    pub at: i64,
}

impl Store {
    pub fn put<T: Serialize>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
        value: &T,
    ) -> Result<()> {
        if self.is_read_only && slot.is_cache {
            return Ok(());
        }
        let upsert = "INSERT INTO slots (kind, scope, name, data) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET data = excluded.data, at = unixepoch()";
        self.write(upsert, params![slot.kind, scope, name, encode(value)])
    }

    /// Like `put`, but writes nothing if the store has this value already.
    pub fn set<T: Serialize + DeserializeOwned + PartialEq>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
        value: &T,
    ) -> Result<()> {
        if self.get(slot, scope, name)?.as_ref() == Some(value) {
            Ok(())
        } else {
            self.put(slot, scope, name, value)
        }
    }

    pub fn remove<T>(&self, slot: &Slot<T>, scope: &str, name: &str) -> Result<()> {
        let delete = "DELETE FROM slots WHERE kind = ? AND scope = ? AND name = ?";
        self.write(delete, [slot.kind, scope, name])
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
    ) -> Result<Option<T>> {
        Ok(self.stored(slot, scope, name)?.map(|stored| stored.value))
    }

    /// Like `get`, with the time when the value was written.
    pub fn stored<T: DeserializeOwned>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
    ) -> Result<Option<Stored<T>>> {
        let filter = "AND scope = ? AND name = ?";
        Ok(self.select(slot, filter, &[slot.kind, scope, name])?.pop())
    }

    /// The values of one scope, in the order they were first put.
    pub fn all<T: DeserializeOwned>(&self, slot: &Slot<T>, scope: &str) -> Result<Vec<Stored<T>>> {
        self.select(slot, "AND scope = ? ORDER BY rowid", &[slot.kind, scope])
    }

    /// The values of all scopes.
    pub fn everywhere<T: DeserializeOwned>(&self, slot: &Slot<T>) -> Result<Vec<Stored<T>>> {
        self.select(slot, "", &[slot.kind])
    }

    /// Forgets cached values that have not been written for `days`.
    pub fn expire<T>(&self, slot: &Slot<T>, days: i64) -> Result<()> {
        let delete = "DELETE FROM slots WHERE kind = ? AND at < unixepoch() - ? * 86400";
        self.write(delete, params![slot.kind, days])
    }

    pub(super) fn write(&self, statement: &str, values: impl Params) -> Result<()> {
        self.transaction(|| {
            self.db.prepare_cached(statement)?.execute(values)?;
            Ok(())
        })
    }

    fn select<T: DeserializeOwned>(
        &self,
        slot: &Slot<T>,
        filter: &str,
        values: &[&str],
    ) -> Result<Vec<Stored<T>>> {
        let mut select = self.db.prepare_cached(&format!(
            "SELECT scope, name, data, at FROM slots WHERE kind = ? {filter}"
        ))?;
        let mut rows = select.query(params_from_iter(values))?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            match decode(row, 2) {
                Ok(value) => found.push(Stored {
                    scope: row.get(0)?,
                    name: row.get(1)?,
                    value,
                    at: row.get(3)?,
                }),
                Err(_) if slot.is_cache => {
                    tracing::debug!(slot.kind, "skipping a cached value in another format")
                }
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    const NUMBERS: Slot<u32> = Slot::new("value");

    #[test]
    fn a_value_in_another_format_is_missing_from_a_cache_and_an_error_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.put(&NUMBERS, "scope", "name", &7).unwrap();
        assert_eq!(store.get(&NUMBERS, "scope", "name").unwrap(), Some(7));

        let cached = store.get(&Slot::<String>::cache("value"), "scope", "name");
        assert_eq!(cached.unwrap(), None);
        let kept = store.get(&Slot::<String>::new("value"), "scope", "name");
        assert!(kept.unwrap_err().message.contains("damaged"));
    }

    #[test]
    fn a_transaction_that_fails_saves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        store.put(&NUMBERS, "scope", "name", &1).unwrap();
        let result: Result<()> = store.transaction(|| {
            store.put(&NUMBERS, "scope", "name", &2)?;
            Err(Error::cancelled())
        });
        assert!(result.is_err());
        assert_eq!(store.get(&NUMBERS, "scope", "name").unwrap(), Some(1));
    }
}
