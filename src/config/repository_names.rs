//! Finds which of the user's `[repos."KEY"]` tables are for a repository.

use std::path::{Path, PathBuf};

use super::environment::expand_home;
use crate::domain::target::RepoName;
use crate::error::{Error, Result};

/// All that one repository may be called in a key. The default matches no key.
#[derive(Clone, Debug, Default)]
pub struct RepositoryNames {
    folder: Option<PathBuf>,
    names: Vec<RepoName>,
}

impl RepositoryNames {
    /// `folder` is the root of the clone. If tables match several `names`, the table for the earliest name wins.
    pub fn new(folder: Option<&Path>, names: impl IntoIterator<Item = RepoName>) -> Self {
        Self {
            folder: folder.map(without_links),
            names: names.into_iter().collect(),
        }
    }

    /// `None` if `key` is for another repository. Of two keys that match, the lower rank wins.
    pub(super) fn rank(&self, key: &RepositoryKey) -> Option<usize> {
        match key {
            RepositoryKey::Folder(folder) => {
                (*self.folder.as_ref()? == without_links(folder)).then_some(0)
            }
            RepositoryKey::Name(name) => {
                let index = self.names.iter().position(|own| own.is(name))?;
                Some(1 + index)
            }
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum RepositoryKey {
    Folder(PathBuf),
    Name(RepoName),
}

impl RepositoryKey {
    pub(super) fn parse(key: &str, home: &Path) -> Result<Self> {
        let folder = expand_home(Path::new(key), home);
        if folder.is_absolute() {
            return Ok(Self::Folder(folder));
        }
        match RepoName::parse(key) {
            Some(name) => Ok(Self::Name(name)),
            None => Err(Error::input(format!("[repos.{key:?}] names no repository"))
                .hint("Give owner/name, or a folder that starts with / or ~/.")),
        }
    }
}

/// A folder that does not exist on this machine is compared as it is written.
fn without_links(folder: &Path) -> PathBuf {
    folder.canonicalize().unwrap_or_else(|_| folder.into())
}
