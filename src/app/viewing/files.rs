//! Listing a change's files and reading their diffs.

use crate::domain::diff::TreeEntry;
use crate::domain::diff::WhiteSpace;
use crate::domain::packages::{PackageChange, package_changes};
use crate::domain::role::FileRole;
use crate::syntax::lock_files::locked_packages;
use std::sync::Arc;

use crate::app::open::ResolvedChange;
use crate::domain::diff::{FileChange, FileDiff};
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

impl ListedFile {
    /// Product code is read first, and what a program wrote is read last.
    fn reading_rank(&self) -> u8 {
        match FileRole::of(&self.file.path) {
            _ if self.fold_reason.is_some() => 4,
            FileRole::Source => 0,
            FileRole::Manifest | FileRole::Other => 1,
            FileRole::Test | FileRole::TestSetUp => 2,
            FileRole::Document => 3,
        }
    }
}

/// Reads files from git. It needs no store, so it can serve the console's first frame.
pub struct FileReader {
    pub(super) repo: Repo,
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
        let mut listed: Vec<ListedFile> = files
            .into_iter()
            .map(|file| ListedFile {
                fold_reason: folding.reason(&file),
                file,
            })
            .collect();
        listed.sort_by_cached_key(ListedFile::reading_rank);
        Ok(listed)
    }

    /// What a change to a lock file does to its packages. `None` if either side cannot be read as a list of them.
    pub fn package_changes(&self, file: &FileChange) -> Result<Option<Vec<PackageChange>>> {
        let packages = |entry: Option<TreeEntry>| -> Result<_> {
            let text = entry
                .map(|entry| self.repo.text(entry))
                .transpose()?
                .unwrap_or_default();
            Ok(locked_packages(&file.path, text.content())
                .filter(|_| entry.is_none() || !text.is_empty()))
        };
        Ok(packages(file.old)?
            .zip(packages(file.new)?)
            .map(|(old, new)| package_changes(&old, &new)))
    }

    pub fn diff(&self, file: &FileChange, white_space: WhiteSpace) -> Result<FileDiff> {
        self.repo.diff_with(file, white_space)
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
