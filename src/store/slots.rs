//! Values that are replaced rather than appended to.

use std::marker::PhantomData;

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, decode, encode};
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
        let upsert = "INSERT INTO slots (kind, scope, name, data) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET data = excluded.data, at = unixepoch()";
        self.transaction(|| {
            Ok(self
                .db
                .prepare_cached(upsert)?
                .execute(params![slot.kind, scope, name, encode(value)])
                .map(drop)?)
        })
    }

    /// As `put`, but leaves the store alone if it has this value already.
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
        self.transaction(|| {
            Ok(self
                .db
                .prepare_cached(delete)?
                .execute([slot.kind, scope, name])
                .map(drop)?)
        })
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
    ) -> Result<Option<T>> {
        Ok(self.stored(slot, scope, name)?.map(|stored| stored.value))
    }

    pub fn stored<T: DeserializeOwned>(
        &self,
        slot: &Slot<T>,
        scope: &str,
        name: &str,
    ) -> Result<Option<Stored<T>>> {
        Ok(self
            .select(
                slot,
                "AND scope = ? AND name = ?",
                &[slot.kind, scope, name],
            )?
            .pop())
    }

    /// The values of one scope, in the order they were first put.
    pub fn all<T: DeserializeOwned>(&self, slot: &Slot<T>, scope: &str) -> Result<Vec<Stored<T>>> {
        self.select(slot, "AND scope = ? ORDER BY rowid", &[slot.kind, scope])
    }

    pub fn everywhere<T: DeserializeOwned>(&self, slot: &Slot<T>) -> Result<Vec<Stored<T>>> {
        self.select(slot, "", &[slot.kind])
    }

    /// Forgets cached values that have not been written for `days`.
    pub fn expire<T>(&self, slot: &Slot<T>, days: i64) -> Result<()> {
        let delete = "DELETE FROM slots WHERE kind = ? AND at < unixepoch() - ? * 86400";
        self.transaction(|| {
            Ok(self
                .db
                .execute(delete, params![slot.kind, days])
                .map(drop)?)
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
        let mut rows = select.query(rusqlite::params_from_iter(values))?;
        let mut found = Vec::new();
        while let Some(row) = rows.next()? {
            match decode(row, 2) {
                Ok(value) => found.push(Stored {
                    scope: row.get(0)?,
                    name: row.get(1)?,
                    value,
                    at: row.get(3)?,
                }),
                Err(_) if slot.is_cache => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }
}
