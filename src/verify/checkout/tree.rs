//! Switching a workspace's checkout to a commit.

use std::collections::BTreeSet;
use std::path::Path;

use fs_err as fs;

use super::git_command::{PrivateGit, copy_shallow_list, create_git_dir};
use super::history::History;
use super::{lfs, submodules};
use crate::domain::diff::{FileChange, FileMode};
use crate::domain::path::{file_name, folders_above};
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::workspace::{TREE, Workspace, remove_all};

pub struct Checkout<'a> {
    pub workspace: &'a Workspace,
    /// A folder that no sandbox can reach, for the checkout's index.
    pub private_git_dir: &'a Path,
    pub history: &'a History,
    /// Where submodules' repositories are kept once they have been fetched.
    pub submodule_cache: &'a Path,
    /// The commit whose submodule URLs may be fetched unasked.
    pub trusted: &'a FileTree,
}

impl Checkout<'_> {
    /// `changed` is how `files` differ from the commit that is checked out now, or `None` if there is none.
    pub fn switch_to(&self, files: &FileTree, changed: Option<&[FileChange]>) -> Result<()> {
        let source = files.repo().common_dir();
        let git = PrivateGit::create(self.private_git_dir.into(), &source)?;
        let tree = self.workspace.make_folder(TREE)?;
        let stored = files
            .entries()
            .filter(|(_, entry)| entry.mode != FileMode::Submodule);
        files
            .repo()
            .fetch_blobs(stored.map(|(_, entry)| entry.blob))?;

        for file in changed.into_iter().flatten() {
            if file
                .old
                .is_some_and(|entry| entry.mode == FileMode::Submodule)
            {
                self.workspace.remove(Path::new(TREE).join(&file.path))?;
            }
        }
        if changed.is_none() {
            remove_all(&git.index())?;
        }
        git.check_out(&tree, files.commit.as_str())?;
        if changed
            .into_iter()
            .flatten()
            .any(|file| file_name(&file.path) == ".gitattributes")
        {
            // New attributes can change the line endings of files that are otherwise the same.
            remove_all(&git.index())?;
            git.check_out(&tree, files.commit.as_str())?;
        }
        self.remove_deleted_folders(files, changed.unwrap_or_default())?;
        self.write_own_git_dir(&git, files, &source)?;
        lfs::replace_pointers(&git, self.workspace, files)?;
        submodules::check_out_missing(self.workspace, files, self.trusted, self.submodule_cache)
    }

    /// git keeps a deleted folder that still holds a cache, such as `__pycache__`. A new clone would not have it.
    fn remove_deleted_folders(&self, files: &FileTree, changed: &[FileChange]) -> Result<()> {
        let is_gone = |folder: &&str| {
            !folder.is_empty()
                && files.entry(folder).is_none()
                && files.paths_in(folder).next().is_none()
        };
        let folders: BTreeSet<&str> = changed
            .iter()
            .filter_map(|file| folders_above(file.old_path()).take_while(is_gone).last())
            .collect();
        for folder in folders {
            self.workspace.remove(Path::new(TREE).join(folder))?;
        }
        Ok(())
    }

    /// Gives the checkout a `.git` with history and tags, and with no remote, hook, stash or other branch.
    fn write_own_git_dir(&self, git: &PrivateGit, files: &FileTree, source: &Path) -> Result<()> {
        let git_dir = self.workspace.vacant(Path::new(TREE).join(".git"))?;
        create_git_dir(&git_dir, Some(&self.history.objects))?;
        copy_shallow_list(source, &git_dir)?;
        fs::write(
            git_dir.join("refs/heads/main"),
            format!("{}\n", files.commit),
        )?;
        fs::write(git_dir.join("packed-refs"), &self.history.tags)?;
        fs::copy(git.index(), git_dir.join("index"))?;
        if files.commit != self.history.tip {
            git.pack_history(
                &format!("{}\n^{}\n", files.commit, self.history.tip),
                &git_dir.join("objects"),
            )?;
        }
        Ok(())
    }
}
