//! Listing a change's files and reading their diffs.

use std::collections::HashMap;
use std::sync::Arc;

use crate::app::open::ResolvedChange;
use crate::domain::diff::{DiffSize, FileChange, FileDiff};
use crate::domain::path::RepoPath;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::folding::Folding;
use crate::git::locator::CommitRange;

/// With this few pairs of a deleted and an added file, comparing them all for renames is quick.
const QUICK_RENAME_PAIRS: usize = 4;

#[derive(Clone, Debug)]
pub struct ListedFile {
    pub file: FileChange,
    /// Why the file starts folded, if it does.
    pub fold_reason: Option<&'static str>,
}

/// Reads files from git. It needs no store, so it can serve the console's first frame.
pub struct FileReader {
    repo: Repo,
    resolved: ResolvedChange,
}

impl FileReader {
    pub fn new(resolved: &ResolvedChange) -> Result<Self> {
        Ok(Self {
            repo: Repo::open(&resolved.git_dir)?,
            resolved: resolved.clone(),
        })
    }

    /// The files that differ in `range`. A file that was renamed and edited may show as a deletion and an addition.
    pub fn list_quickly(&self, range: &CommitRange) -> Result<Vec<ListedFile>> {
        let files = self.repo.files_with_moves(&range.base, &range.head)?;
        let added = files.iter().filter(|file| file.old.is_none()).count();
        let deleted = files.iter().filter(|file| file.new.is_none()).count();
        if (1..=QUICK_RENAME_PAIRS).contains(&(added * deleted)) {
            return self.list_with_renames(range);
        }
        self.with_fold_reasons(files)
    }

    /// The files that differ in `range`, with every rename found.
    pub fn list_with_renames(&self, range: &CommitRange) -> Result<Vec<ListedFile>> {
        self.with_fold_reasons(self.repo.files_with_renames(&range.base, &range.head)?)
    }

    fn with_fold_reasons(&self, files: Vec<FileChange>) -> Result<Vec<ListedFile>> {
        let ResolvedChange { change, rules, .. } = &self.resolved;
        let folding = Folding::of(&self.repo, &change.base_tip, &files, &rules.generated);
        Ok(files
            .into_iter()
            .map(|file| ListedFile {
                fold_reason: folding.reason(&file),
                file,
            })
            .collect())
    }

    pub fn diff(&self, file: &FileChange) -> Result<FileDiff> {
        self.repo.diff(file)
    }

    pub fn sizes(&self, range: &CommitRange) -> Result<HashMap<RepoPath, DiffSize>> {
        Ok(self
            .repo
            .sizes(&range.base, &range.head)?
            .into_iter()
            .collect())
    }

    /// A file that the change does not touch, as a diff with no edits.
    pub fn unchanged(&self, range: &CommitRange, path: &str) -> Result<FileDiff> {
        let Some(entry) = self.repo.entry(&range.head, path)? else {
            return Err(Error::input("the head has no such file"));
        };
        let text = Arc::new(self.repo.text(entry)?);
        Ok(FileDiff {
            old: text.clone(),
            new: text,
            ..FileDiff::default()
        })
    }
}
