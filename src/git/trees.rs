//! Which files a commit has, and which ones differ between two.

use super::repo::optional;
use std::path::Path;

use git2::{
    DiffDelta, DiffFile, DiffFindOptions, DiffOptions, ErrorClass, ErrorCode, ObjectType, Tree,
};

use super::ids::{blob_id, oid};
use super::program::git;
use super::repo::Repo;
use crate::domain::diff::{DiffSize, FileChange, FileMode, TreeEntry};
use crate::domain::ids::{CommitId, Treeish};
use crate::domain::path::{RepoPath, is_inside_checkout};
use crate::error::{Error, Result};

/// Comparing every deleted file with every added one is quadratic; past this, only likely pairs are tried.
const RENAME_CANDIDATES: usize = 1_000;
/// The same limit for files that only moved. It is lower because the first screen waits for it.
const MOVE_CANDIDATES: usize = 200;

impl Repo {
    /// The tree of a commit, or a tree named directly.
    pub(super) fn tree(&self, id: &impl Treeish) -> Result<Tree<'_>> {
        let object = self.git.find_object(oid(id)?, None)?;
        let Some(commit) = object.as_commit() else {
            return Ok(object.peel_to_tree()?);
        };
        if let Some(tree) = optional(self.git.find_tree(commit.tree_id()))? {
            return Ok(tree);
        }
        // A clone that was made with `--filter=tree:0` gets a commit's folders when they are first needed.
        self.fetch_objects([commit.tree_id()])?;
        Ok(self.git.find_tree(commit.tree_id())?)
    }

    /// The files that differ, without reading any: a rename is still a deletion and an addition.
    pub fn files(&self, base: &impl Treeish, head: &impl Treeish) -> Result<Vec<FileChange>> {
        Ok(changes(&self.tree_diff(base, head)?))
    }

    /// Like `files`, but a file that moved with no edit is one change. This still reads no file.
    pub fn files_with_moves(&self, base: &CommitId, head: &CommitId) -> Result<Vec<FileChange>> {
        let mut diff = self.tree_diff(base, head)?;
        let mut options = DiffFindOptions::new();
        options.renames(true).rename_limit(MOVE_CANDIDATES);
        options.exact_match_only(true);
        diff.find_similar(Some(&mut options))?;
        Ok(changes(&diff))
    }

    /// Like `files`, but a renamed file is one change, even if it was also edited. This reads files.
    pub fn files_with_renames(&self, base: &CommitId, head: &CommitId) -> Result<Vec<FileChange>> {
        let mut diff = self.tree_diff(base, head)?;
        let unpaired = changes(&diff);
        self.fetch_blobs_of(&unpaired)?;
        let has_addition = unpaired.iter().any(|file| file.old.is_none());
        let has_deletion = unpaired.iter().any(|file| file.new.is_none());
        if !has_addition || !has_deletion {
            return Ok(unpaired);
        }
        let mut options = DiffFindOptions::new();
        options.renames(true).rename_limit(RENAME_CANDIDATES);
        diff.find_similar(Some(&mut options))?;
        Ok(changes(&diff))
    }

    /// The lines added and removed in each file, by its new path. The `git` program counts them, to save memory here.
    pub fn sizes(&self, base: &CommitId, head: &CommitId) -> Result<Vec<(RepoPath, DiffSize)>> {
        let numstat = self.run_diff_tree(&["-z", "-M", "--numstat"], base, head)?;
        parse_numstat(&numstat)
            .ok_or_else(|| Error::unfinished("git's count of changed lines cannot be read"))
    }

    /// The patch from one commit to another, as `git apply` reads it.
    pub fn patch(&self, from: &CommitId, to: &CommitId) -> Result<String> {
        self.run_diff_tree(&["--patch", "--binary"], from, to)
    }

    /// As [`Self::patch`], with every file treated as binary, so that the patch is ASCII.
    pub fn binary_patch(&self, from: &CommitId, to: &CommitId) -> Result<String> {
        let mut options = DiffOptions::new();
        options.force_binary(true).show_binary(true);
        let diff = self.git.diff_tree_to_tree(
            Some(&self.tree(from)?),
            Some(&self.tree(to)?),
            Some(&mut options),
        )?;
        let mut patch = String::new();
        diff.print(git2::DiffFormat::Patch, |_, _, line| {
            patch += &String::from_utf8_lossy(line.content());
            true
        })?;
        Ok(patch)
    }

    fn run_diff_tree(&self, options: &[&str], from: &CommitId, to: &CommitId) -> Result<String> {
        let mut arguments = vec!["diff-tree", "-r", "--no-textconv"];
        arguments.extend(options);
        arguments.extend([from.as_str(), to.as_str()]);
        git(self.git_dir(), &arguments)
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
            Err(error) if is_unknown_path(&error) => return Ok(None),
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
                if let Some(mode) = mode(item.filemode()) {
                    let blob = blob_id(item.id());
                    files.push((RepoPath::from(path), TreeEntry { blob, mode }));
                } else if item.kind() == Some(ObjectType::Tree) {
                    folders.push((path + "/", self.git.find_tree(item.id())?));
                }
            }
        }
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }
}

/// A missing object has the same code as a missing name, and a damaged tree has the same class.
fn is_unknown_path(error: &git2::Error) -> bool {
    error.code() == ErrorCode::NotFound && error.class() == ErrorClass::Tree
}

fn changes(diff: &git2::Diff<'_>) -> Vec<FileChange> {
    diff.deltas().map(|delta| file_change(&delta)).collect()
}

fn file_change(delta: &DiffDelta<'_>) -> FileChange {
    let old = delta.old_file();
    let new = delta.new_file();
    FileChange {
        path: path_of(&new),
        renamed_from: (old.path_bytes() != new.path_bytes()).then(|| path_of(&old)),
        old: entry_of(&old),
        new: entry_of(&new),
    }
}

fn path_of(file: &DiffFile<'_>) -> RepoPath {
    let bytes = file.path_bytes().unwrap_or_default();
    String::from_utf8_lossy(bytes).into_owned().into()
}

fn entry_of(file: &DiffFile<'_>) -> Option<TreeEntry> {
    if !file.exists() {
        return None;
    }
    Some(TreeEntry {
        blob: blob_id(file.id()),
        mode: mode(file.mode().into())?,
    })
}

/// Reads the output of `git diff-tree -z --numstat`.
fn parse_numstat(numstat: &str) -> Option<Vec<(RepoPath, DiffSize)>> {
    let mut sizes = Vec::new();
    let mut fields = numstat.split_terminator('\0');
    while let Some(field) = fields.next() {
        let (added, rest) = field.split_once('\t')?;
        let (removed, mut path) = rest.split_once('\t')?;
        if path.is_empty() {
            // A renamed file's old and new paths follow as fields of their own.
            path = fields.nth(1)?;
        }
        let size = DiffSize {
            added: parse_line_count(added)?,
            removed: parse_line_count(removed)?,
        };
        sizes.push((path.into(), size));
    }
    Some(sizes)
}

fn parse_line_count(text: &str) -> Option<usize> {
    const BINARY_FILE: &str = "-";
    if text == BINARY_FILE {
        Some(0)
    } else {
        text.parse().ok()
    }
}

/// Reads git's mode bits. A folder gives `None`.
fn mode(bits: i32) -> Option<FileMode> {
    match bits & 0o170_000 {
        0o100_000 if bits & 0o100 != 0 => Some(FileMode::Executable),
        0o100_000 => Some(FileMode::File),
        0o120_000 => Some(FileMode::Symlink),
        0o160_000 => Some(FileMode::Submodule),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gits_line_counts_are_read() {
        let cases = [
            ("3\t1\ta\tb.py\0", "a\tb.py", 3, 1),
            ("-\t-\tlogo.png\0", "logo.png", 0, 0),
            ("2\t0\t\0old.py\0new.py\0", "new.py", 2, 0),
        ];
        for (numstat, path, added, removed) in cases {
            let expected = vec![(path.into(), DiffSize { added, removed })];
            assert_eq!(parse_numstat(numstat), Some(expected));
        }
        assert_eq!(parse_numstat(""), Some(Vec::new()));
        assert_eq!(parse_numstat("2\t0\t\0old.py\0"), None);
    }
}
