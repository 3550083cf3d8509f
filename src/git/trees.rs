//! Which files a commit has, and which ones differ between two.

use std::path::Path;

use git2::{DiffFile, DiffFindOptions, DiffOptions, ObjectType, Tree};

use super::{Repo, blob_id, oid};
use crate::domain::diff::{FileChange, FileMode, TreeEntry};
use crate::domain::ids::{CommitId, Treeish};
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::error::Result;

/// Comparing every deleted file with every added one is quadratic; past this, only likely pairs are tried.
const RENAME_CANDIDATES: usize = 1_000;

impl Repo {
    /// The tree of a commit, or a tree named directly.
    pub(super) fn tree(&self, id: &impl Treeish) -> Result<Tree<'_>> {
        Ok(self.git.find_object(oid(id)?, None)?.peel_to_tree()?)
    }

    /// The files that differ, without reading any: a rename is still a deletion and an addition.
    pub fn files(&self, base: &impl Treeish, head: &impl Treeish) -> Result<Vec<FileChange>> {
        Ok(changes(&self.tree_diff(base, head)?))
    }

    /// The files that differ, with those that only moved paired up, which needs none of them read.
    pub fn files_with_moves(&self, base: &CommitId, head: &CommitId) -> Result<Vec<FileChange>> {
        const MOVE_CANDIDATES: usize = 200;
        let mut diff = self.tree_diff(base, head)?;
        let mut options = DiffFindOptions::new();
        diff.find_similar(Some(
            options
                .renames(true)
                .exact_match_only(true)
                .rename_limit(MOVE_CANDIDATES),
        ))?;
        Ok(changes(&diff))
    }

    pub fn files_with_renames(&self, base: &CommitId, head: &CommitId) -> Result<Vec<FileChange>> {
        let mut diff = self.tree_diff(base, head)?;
        let plain = changes(&diff);
        self.fetch_blobs_of(&plain)?;
        if plain.iter().all(|file| file.old.is_some())
            || plain.iter().all(|file| file.new.is_some())
        {
            return Ok(plain);
        }
        diff.find_similar(Some(
            DiffFindOptions::new()
                .renames(true)
                .rename_limit(RENAME_CANDIDATES),
        ))?;
        Ok(changes(&diff))
    }

    fn tree_diff(&self, base: &impl Treeish, head: &impl Treeish) -> Result<git2::Diff<'_>> {
        let mut options = DiffOptions::new();
        options.include_typechange(true).skip_binary_check(true);
        Ok(self.git.diff_tree_to_tree(
            Some(&self.tree(base)?),
            Some(&self.tree(head)?),
            Some(&mut options),
        )?)
    }

    /// The file at `path`, or `None` if the commit has no such file.
    pub fn entry(&self, commit: &impl Treeish, path: &str) -> Result<Option<TreeEntry>> {
        if !is_inside_checkout(path) || path.contains('\0') {
            return Ok(None);
        }
        let found = match self.tree(commit)?.get_path(Path::new(path)) {
            Ok(found) => found,
            // libgit2 gives the same code for a missing name and a missing object, but not the same class.
            Err(error) if error.class() == git2::ErrorClass::Tree => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let blob = blob_id(found.id());
        Ok(mode(found.filemode()).map(|mode| TreeEntry { blob, mode }))
    }

    /// Every file of a commit.
    pub fn listing(&self, commit: &impl Treeish) -> Result<Vec<(RepoPath, TreeEntry)>> {
        let mut files = Vec::new();
        let mut folders = vec![(String::new(), self.tree(commit)?)];
        while let Some((folder, tree)) = folders.pop() {
            for item in &tree {
                let path = format!("{folder}{}", String::from_utf8_lossy(item.name_bytes()));
                match mode(item.filemode()) {
                    Some(mode) => files.push((
                        RepoPath::from(path),
                        TreeEntry {
                            blob: blob_id(item.id()),
                            mode,
                        },
                    )),
                    None if item.kind() == Some(ObjectType::Tree) => {
                        folders.push((path + "/", self.git.find_tree(item.id())?))
                    }
                    None => {}
                }
            }
        }
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }
}

fn changes(diff: &git2::Diff<'_>) -> Vec<FileChange> {
    let path = |file: &DiffFile<'_>| {
        String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
    };
    let entry = |file: &DiffFile<'_>| {
        let mode = mode(file.mode().into()).filter(|_| file.exists())?;
        Some(TreeEntry {
            blob: blob_id(file.id()),
            mode,
        })
    };
    let change = |delta: git2::DiffDelta<'_>| {
        let (old, new) = (delta.old_file(), delta.new_file());
        let renamed_from = (old.path_bytes() != new.path_bytes()).then(|| path(&old).into());
        FileChange {
            path: path(&new).into(),
            renamed_from,
            old: entry(&old),
            new: entry(&new),
        }
    };
    diff.deltas().map(change).collect()
}

fn mode(bits: i32) -> Option<FileMode> {
    match bits & 0o170_000 {
        0o100_000 if bits & 0o100 != 0 => Some(FileMode::Executable),
        0o100_000 => Some(FileMode::File),
        0o120_000 => Some(FileMode::Symlink),
        0o160_000 => Some(FileMode::Submodule),
        _ => None,
    }
}
