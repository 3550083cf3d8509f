//! The files to lay out for a run: a commit's, perhaps with some replaced.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::domain::diff::{FileMode, TreeEntry};
use crate::domain::ids::digest;
use crate::error::Result;
use crate::git::Repo;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Stored(TreeEntry),
    Written(Arc<str>),
}

impl Content {
    pub fn identity(&self) -> [u8; 21] {
        let mut identity = [0; 21];
        match self {
            Self::Stored(TreeEntry { blob, mode }) => {
                identity[..20].copy_from_slice(&blob.0);
                identity[20] = *mode as u8;
            }
            Self::Written(text) => {
                identity[..16].copy_from_slice(digest([text.as_bytes()]).as_bytes())
            }
        }
        identity
    }
}

#[derive(Clone, Debug, Default)]
pub struct FileTree {
    files: BTreeMap<String, Content>,
}

impl FileTree {
    pub fn of(repo: &Repo, commit: &impl crate::domain::ids::Treeish) -> Result<Self> {
        // Python trusts a compiled file over its source, and a crafted tree can name paths outside itself.
        let is_safe = |path: &str| {
            crate::domain::path::is_inside_checkout(path) && !path.contains("__pycache__/")
        };
        let files = repo
            .listing(commit)?
            .into_iter()
            .filter(|(path, _)| is_safe(path));
        Ok(Self {
            files: files
                .map(|(path, entry)| (path.into(), Content::Stored(entry)))
                .collect(),
        })
    }

    pub fn get(&self, path: &str) -> Option<&Content> {
        self.files.get(path)
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Content)> {
        self.files
            .iter()
            .map(|(path, content)| (path.as_str(), content))
    }

    /// The paths at any depth below `folder`.
    pub fn paths_in(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        self.files
            .range(prefix.clone()..)
            .map(|(path, _)| path.as_str())
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// Replaces, adds or removes one file.
    pub fn set(&mut self, path: &str, content: Option<Content>) {
        match content {
            Some(content) => self.files.insert(path.into(), content),
            None => self.files.remove(path),
        };
    }

    pub fn with(&self, path: &str, text: &str) -> Self {
        let mut layout = self.clone();
        layout.set(path, Some(Content::Written(text.into())));
        layout
    }

    /// A file's text, or nothing if it is missing or is not text.
    pub fn text(&self, repo: &Repo, path: &str) -> String {
        match self.get(path) {
            Some(Content::Written(text)) => text.to_string(),
            Some(Content::Stored(entry)) if entry.mode != FileMode::Symlink => repo
                .text(*entry)
                .map(|text| text.content().into())
                .unwrap_or_default(),
            _ => String::new(),
        }
    }

    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self {
            files: self
                .files
                .iter()
                .filter(|(path, _)| keep(path))
                .map(|(path, content)| (path.clone(), content.clone()))
                .collect(),
        }
    }

    pub fn identity(&self) -> String {
        digest(
            self.iter()
                .map(|(path, content)| [path.as_bytes(), &content.identity()].concat()),
        )
    }
}
