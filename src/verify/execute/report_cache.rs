//! Finished reports, kept so that nothing runs twice, and the dependencies that the maintainer has agreed to.

use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::files::write_private;
use crate::verify::workspace::remove_all;

const KEPT_FOR: Duration = Duration::from_secs(14 * 86_400);

pub struct ReportCache {
    folder: PathBuf,
}

impl ReportCache {
    pub fn new(cache: &Path) -> Self {
        Self {
            folder: cache.join("reports"),
        }
    }

    /// A value that cannot be read counts as missing, since it can be made again.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.folder.join(key)).ok()?).ok()
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).map_err(std::io::Error::from)?;
        Ok(write_private(&self.folder.join(key), &json)?)
    }

    pub fn remove(&self, key: &str) -> Result<()> {
        remove_all(&self.folder.join(key))
    }

    pub fn remove_old(&self) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            if entry
                .metadata()?
                .modified()?
                .elapsed()
                .is_ok_and(|age| age > KEPT_FOR)
            {
                remove_all(&entry.path())?;
            }
        }
        Ok(())
    }
}
