//! Records uncommitted work as a tree. git works on a copy of the index, so the user's index is never written.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;

use super::ids::{commit_id, oid, tree_id};
use super::program::{git_command, run};
use super::repo::Repo;
use crate::domain::ids::{CommitId, TreeId};
use crate::domain::text::{bytes, count};
use crate::error::{Error, Result};

/// More than this is a build's output or data that nobody has ignored yet, and copying it would swell the repository.
const MAX_UNTRACKED_FILES: usize = 20_000;
const MAX_UNTRACKED_BYTES: u64 = 200_000_000;

impl Repo {
    /// The files as they are staged.
    pub fn staged_tree(&self) -> Result<TreeId> {
        if self.git.index()?.has_conflicts() {
            return Err(
                Error::input("some files have conflicts, so they have no staged version")
                    .hint("Resolve and stage them, or leave out --staged."),
            );
        }
        self.tree_of_index_copy(|_| Ok(()))
    }

    /// The files as they are on disk, less those that are ignored and any clone inside this one.
    pub fn work_tree_snapshot(&self) -> Result<TreeId> {
        self.tree_of_index_copy(|index| {
            let listed = run(
                self.with_index(index)?
                    .args(["ls-files", "-z", "--others", "--exclude-standard"]),
                "",
            )?;
            let (clones, files): (Vec<&str>, Vec<&str>) = listed
                .split_terminator('\0')
                .partition(|path| path.ends_with('/'));
            check_untracked(self.command_folder(), &files)?;
            let left_out = clones
                .iter()
                .map(|folder| format!(":(exclude,literal){folder}"));
            run(
                self.with_index(index)?
                    .args(["add", "--all", "--", "."])
                    .args(left_out),
                "",
            )?;
            Ok(())
        })
    }

    fn tree_of_index_copy(&self, update: impl FnOnce(&Path) -> Result<()>) -> Result<TreeId> {
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        copy_index(&self.git_dir().join("index"), &index)?;
        update(&index)?;
        Ok(TreeId::new(
            run(self.with_index(&index)?.arg("write-tree"), "")?.trim(),
        ))
    }

    fn with_index(&self, index: &Path) -> Result<Command> {
        let work_tree = self.work_tree().ok_or_else(|| {
            Error::input("a bare repository has no uncommitted work").hint("Name a branch.")
        })?;
        let mut command = git_command(work_tree);
        // Writing an index runs a hook, and hooks can live in the work tree.
        for setting in [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.splitIndex=false",
            "core.safecrlf=false",
        ] {
            command.args(["-c", setting]);
        }
        command.env("GIT_INDEX_FILE", index);
        Ok(command)
    }

    /// A commit with no files and no parent, for work that has nothing before it.
    pub fn empty_commit(&self) -> Result<CommitId> {
        self.write_scratch_commit(&tree_id(self.git.treebuilder(None)?.write()?), &[])
    }

    /// The commits that were made in this work tree while it was at `commit`, as far as git's log of `HEAD` tells.
    pub fn commits_made_at(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let wanted = oid(commit)?;
        let is_first = self.has_commit(commit) && self.tree(commit)?.is_empty();
        let log = self.git.reflog("HEAD")?;
        let made = log.iter().filter(|entry| {
            (entry.id_old() == wanted || (is_first && entry.id_old().is_zero()))
                && entry
                    .message_bytes()
                    .is_some_and(|message| message.starts_with(b"commit"))
        });
        Ok(made.map(|entry| commit_id(entry.id_new())).collect())
    }

    /// Whether `HEAD` has a file or a folder at `path`.
    pub fn tracks(&self, path: &str) -> bool {
        self.git.revparse_single(&format!("HEAD:{path}")).is_ok()
    }

    /// Edits the user's files. Only `fix apply` does this, when the user asks.
    pub fn apply_to_work_tree(&self, patch: &str) -> Result<()> {
        run(
            git_command(self.command_folder()).args(["apply", "--whitespace=nowarn"]),
            patch,
        )?;
        Ok(())
    }
}

/// git compares each file's time with the index's own, so the copy keeps that time.
fn copy_index(index: &Path, copy: &Path) -> Result<()> {
    let mut original = match fs_err::File::open(index) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(error.into()),
    };
    let mut copy = std::fs::File::create(copy)?;
    std::io::copy(&mut original, &mut copy)?;
    Ok(copy.set_modified(original.metadata()?.modified()?)?)
}

fn check_untracked(work_tree: &Path, paths: &[&str]) -> Result<()> {
    let refusal = |problem: String| {
        Err(Error::input(problem).hint(
            "Ignore what is not part of the change, or review only what is staged with --staged.",
        ))
    };
    if paths.len() > MAX_UNTRACKED_FILES {
        return refusal(format!(
            "{} are neither tracked nor ignored, such as {}",
            count(paths.len(), "file"),
            paths[paths.len() / 2]
        ));
    }
    // A file that has just been deleted takes no room.
    let sizes: Vec<(u64, &str)> = paths
        .iter()
        .map(|path| {
            (
                work_tree
                    .join(path)
                    .symlink_metadata()
                    .map_or(0, |file| file.len()),
                *path,
            )
        })
        .collect();
    let total: u64 = sizes.iter().map(|(size, _)| size).sum();
    match sizes.iter().max() {
        Some((_, largest)) if total > MAX_UNTRACKED_BYTES => refusal(format!(
            "the untracked files take {}, and the largest is {largest}",
            bytes(total as usize)
        )),
        _ => Ok(()),
    }
}
