//! Making trees and commits that no branch points to, for fixes and for landing.

use std::collections::BTreeMap;

use git2::build::TreeUpdateBuilder;
use git2::{Diff, Signature, Time};

use super::ids::{commit_id, oid, tree_id};
use super::program::git;
use super::repo::{Repo, or_logged};
use crate::domain::diff::FileMode;
use crate::domain::ids::{CommitId, TreeId, Treeish};
use crate::domain::path::RepoPath;
use crate::error::{Error, Result};

const OWN_NAME: &str = "Tribunal";
const OWN_EMAIL: &str = "tribunal@localhost";

/// New contents by path. `None` deletes a file.
pub type FileEdits = BTreeMap<RepoPath, Option<(FileMode, Vec<u8>)>>;

impl Repo {
    pub fn edited_tree(&self, tree: &impl Treeish, edits: &FileEdits) -> Result<TreeId> {
        let mut deletions = TreeUpdateBuilder::new();
        let mut writes = TreeUpdateBuilder::new();
        for (path, edit) in edits {
            match edit {
                None => deletions.remove(path.as_str())?,
                Some((mode, bytes)) => {
                    writes.upsert(path.as_str(), self.git.blob(bytes)?, git_mode(*mode))?
                }
            };
        }
        // Deletions go first, because a folder may replace a file of the same name.
        let pruned = deletions.create_updated(&self.git, &self.tree(tree)?)?;
        let edited = writes.create_updated(&self.git, &self.git.find_tree(pruned)?)?;
        Ok(tree_id(edited))
    }

    pub fn patched_tree(&self, commit: &CommitId, patch: &str) -> Result<TreeId> {
        if patch.is_empty() {
            return self.tree_id(commit);
        }
        let diff = Diff::from_buffer(patch.as_bytes())?;
        let mut index = self.git.apply_to_tree(&self.tree(commit)?, &diff, None)?;
        Ok(tree_id(index.write_tree_to(&self.git)?))
    }

    /// A commit in the user's name, or in Tribunal's if the user has set no name.
    pub fn write_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let author = self.git.author_from_env().or_else(own_signature)?;
        let committer = self.git.committer_from_env().or_else(own_signature)?;
        let parents = self.find_commits(parents)?;
        let parents: Vec<_> = parents.iter().collect();
        let tree = self.tree(tree)?;
        let id = self
            .git
            .commit(None, &author, &committer, message, &tree, &parents)?;
        Ok(commit_id(id))
    }

    /// A commit that is never pushed. The same tree and parents always give the same id, so its runs can be reused.
    pub fn write_scratch_commit(&self, tree: &TreeId, parents: &[CommitId]) -> Result<CommitId> {
        const MESSAGE: &str = "The change under review\n";
        let parents = self.find_commits(parents)?;
        let parents: Vec<_> = parents.iter().collect();
        let newest = parents.iter().map(|parent| parent.time().seconds()).max();
        let author = Signature::new(OWN_NAME, OWN_EMAIL, &Time::new(newest.unwrap_or(0), 0))?;
        let tree = self.tree(tree)?;
        let id = self
            .git
            .commit(None, &author, &author, MESSAGE, &tree, &parents)?;
        Ok(commit_id(id))
    }

    fn find_commits(&self, ids: &[CommitId]) -> Result<Vec<git2::Commit<'_>>> {
        let mut commits = Vec::new();
        for id in ids {
            commits.push(self.git.find_commit(oid(id)?)?);
        }
        Ok(commits)
    }

    /// Whether the ignore rules of the user's clone match `path`.
    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        let slash = if is_folder { "/" } else { "" };
        let is_ignored = self.git.is_path_ignored(format!("{path}{slash}"));
        or_logged(is_ignored.map_err(Error::from), "read the ignore rules")
    }

    /// Moves one of the user's branches forward. Only `fix apply` does this, when the user asks.
    pub fn advance(&self, branch: &str, from: &CommitId, to: &CommitId) -> Result<()> {
        let folder = self.command_folder();
        // git itself refuses to move a branch that another work tree has checked out, or over local edits.
        let moved = if self.has_checked_out(branch)? {
            git(folder, &["merge", "--quiet", "--ff-only", to.as_str()])
        } else {
            let refspec = format!("{to}:refs/heads/{branch}");
            git(folder, &["fetch", "--quiet", ".", &refspec])
        };
        moved.map_err(|error| error.context(format!("{branch} was left at {}", from.short())))?;
        Ok(())
    }

    fn has_checked_out(&self, branch: &str) -> Result<bool> {
        let head = self.find_revision("HEAD")?;
        Ok(self.work_tree().is_some() && head.is_some_and(|(name, _)| name == branch))
    }
}

fn own_signature(error: git2::Error) -> Result<Signature<'static>, git2::Error> {
    tracing::debug!(%error, "git has no name for the user, so the commit is in Tribunal's name");
    Signature::now(OWN_NAME, OWN_EMAIL)
}

fn git_mode(mode: FileMode) -> git2::FileMode {
    match mode {
        FileMode::Executable => git2::FileMode::BlobExecutable,
        FileMode::Symlink => git2::FileMode::Link,
        FileMode::File | FileMode::Submodule => git2::FileMode::Blob,
    }
}
