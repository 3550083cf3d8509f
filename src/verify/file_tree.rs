//! The files of one commit, read from git objects with no checkout.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::domain::diff::{FileMode, TreeEntry};
use crate::domain::ids::CommitId;
use crate::domain::path::{RepoPath, file_name, folder_of, is_inside_checkout};
use crate::error::Result;
use crate::git::Repo;

pub struct FileTree {
    pub commit: CommitId,
    files: BTreeMap<RepoPath, TreeEntry>,
    /// A handle of its own, since both sides of a change are read at once.
    repo: Mutex<Repo>,
}

impl FileTree {
    pub fn of(repo: &Repo, commit: &CommitId) -> Result<Self> {
        let mut files = repo.listing(commit)?;
        // A crafted tree can name paths outside itself.
        files.retain(|(path, _)| is_inside_checkout(path));
        Ok(Self {
            commit: commit.clone(),
            files: files.into_iter().collect(),
            repo: Mutex::new(Repo::open(repo.git_dir())?),
        })
    }

    pub fn repo(&self) -> MutexGuard<'_, Repo> {
        self.repo.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn entry(&self, path: &str) -> Option<TreeEntry> {
        self.files.get(path).copied()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&RepoPath, TreeEntry)> {
        self.files.iter().map(|(path, entry)| (path, *entry))
    }

    /// The paths at any depth below `folder`.
    pub fn paths_in(&self, folder: &str) -> impl Iterator<Item = &RepoPath> + use<'_> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let from_prefix = self
            .files
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from_prefix
            .map(|(path, _)| path)
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// The folders that have a file called `name`.
    pub fn folders_with<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self
            .files
            .keys()
            .filter(move |path| path.ends_with(name) && file_name(path) == name);
        named.map(|path| folder_of(path))
    }

    /// A file's text. A file that the commit lacks, or that is not text, has none.
    pub fn text(&self, path: &str) -> Result<String> {
        match self.entry(path) {
            Some(entry) if matches!(entry.mode, FileMode::File | FileMode::Executable) => {
                Ok(self.repo().text(entry)?.content().into())
            }
            _ => Ok(String::new()),
        }
    }

    /// A TOML file. One that does not parse counts as empty here, and its own tool reports the mistake when it runs.
    pub fn toml(&self, path: &str) -> Result<toml::Value> {
        let table = self
            .text(path)?
            .parse::<toml::Table>()
            .unwrap_or_else(|error| {
                tracing::debug!(path, error = error.message(), "not TOML");
                toml::Table::new()
            });
        Ok(toml::Value::Table(table))
    }

    /// A JSON file. One that does not parse counts as null here, and its own tool reports the mistake when it runs.
    pub fn json(&self, path: &str) -> Result<serde_json::Value> {
        let text = self.text(path)?;
        Ok(serde_json::from_str(&text).unwrap_or_else(|error| {
            tracing::debug!(path, %error, "not JSON");
            serde_json::Value::Null
        }))
    }

    /// The text of the CI workflows, which are read for hints and never run.
    pub fn workflows(&self) -> Result<String> {
        let mut text = self.text(".gitlab-ci.yml")?;
        for path in self.paths_in(".github/workflows") {
            text += &self.text(path)?;
        }
        Ok(text)
    }
}
