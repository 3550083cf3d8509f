//! Making trees and commits that no branch points to, for fixes and for landing.

use std::collections::BTreeMap;

use git2::build::TreeUpdateBuilder;

use super::{Repo, commit_id, git, oid, tree_id};
use crate::domain::diff::FileMode;
use crate::domain::ids::{CommitId, TreeId, Treeish};
use crate::domain::path::RepoPath;
use crate::error::{Error, Result};

/// New contents by path. `None` deletes a file.
pub type FileEdits = BTreeMap<RepoPath, Option<(FileMode, Vec<u8>)>>;

impl Repo {
    pub fn edited_tree(&self, tree: &impl Treeish, edits: &FileEdits) -> Result<TreeId> {
        let mut tree = self.tree(tree)?;
        // Deletions go first, since a file may give way to a folder of its name.
        for deletes in [true, false] {
            let mut update = TreeUpdateBuilder::new();
            for (path, content) in edits
                .iter()
                .filter(|(_, content)| content.is_none() == deletes)
            {
                match content {
                    None => update.remove(path.as_str()),
                    Some((FileMode::Executable, bytes)) => update.upsert(
                        path.as_str(),
                        self.git.blob(bytes)?,
                        git2::FileMode::BlobExecutable,
                    ),
                    Some((FileMode::Symlink, bytes)) => {
                        update.upsert(path.as_str(), self.git.blob(bytes)?, git2::FileMode::Link)
                    }
                    Some((_, bytes)) => {
                        update.upsert(path.as_str(), self.git.blob(bytes)?, git2::FileMode::Blob)
                    }
                }?;
            }
            tree = self
                .git
                .find_tree(update.create_updated(&self.git, &tree)?)?;
        }
        Ok(tree_id(tree.id()))
    }

    pub fn write_commit(
        &self,
        tree: &TreeId,
        parents: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let [author, committer] = [self.git.author_from_env(), self.git.committer_from_env()]
            .map(|found| found.or_else(|_| git2::Signature::now("Tribunal", "tribunal@localhost")));
        let parents = parents
            .iter()
            .map(|parent| Ok(self.git.find_commit(oid(parent)?)?))
            .collect::<Result<Vec<_>>>()?;
        Ok(commit_id(self.git.commit(
            None,
            &author?,
            &committer?,
            message,
            &self.tree(tree)?,
            &parents.iter().collect::<Vec<_>>(),
        )?))
    }

    /// A commit that is never pushed. The same tree and parents always give the same id, so its runs can be reused.
    pub fn write_scratch_commit(&self, tree: &TreeId, parents: &[CommitId]) -> Result<CommitId> {
        let mut commits = Vec::new();
        for parent in parents {
            commits.push(self.git.find_commit(oid(parent)?)?);
        }
        let newest = commits.iter().map(|commit| commit.time().seconds()).max();
        let time = git2::Time::new(newest.unwrap_or(0), 0);
        let author = git2::Signature::new("Tribunal", "tribunal@localhost", &time)?;
        let parents: Vec<_> = commits.iter().collect();
        let id = self.git.commit(
            None,
            &author,
            &author,
            "The change under review\n",
            &self.tree(tree)?,
            &parents,
        )?;
        Ok(commit_id(id))
    }

    pub fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        Ok(self
            .git
            .find_commit(oid(commit)?)?
            .parent_ids()
            .map(commit_id)
            .collect())
    }

    /// The merge of two commits with its conflicts marked in the files, and those files' paths.
    pub fn merge_with_markers(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<(TreeId, Vec<RepoPath>)> {
        let mut index = self.git.merge_commits(
            &self.git.find_commit(oid(ours)?)?,
            &self.git.find_commit(oid(theirs)?)?,
            None,
        )?;
        let mut edits = FileEdits::new();
        let conflicts = index.conflicts()?.collect::<Result<Vec<_>, _>>()?;
        for conflict in conflicts {
            let text = |entry: &Option<git2::IndexEntry>| {
                entry
                    .as_ref()
                    .and_then(|entry| Some(self.git.find_blob(entry.id).ok()?.content().to_vec()))
                    .unwrap_or_default()
            };
            let Some(entry) = conflict
                .our
                .as_ref()
                .or(conflict.their.as_ref())
                .or(conflict.ancestor.as_ref())
            else {
                continue;
            };
            let (path, mode) = (
                String::from_utf8_lossy(&entry.path).into_owned(),
                if entry.mode & 0o100 == 0 {
                    FileMode::File
                } else {
                    FileMode::Executable
                },
            );
            let marked = match (&conflict.ancestor, &conflict.our, &conflict.their) {
                (Some(ancestor), Some(our), Some(their)) => self
                    .git
                    .merge_file_from_index(ancestor, our, their, None)?
                    .content()
                    .to_vec(),
                (_, our, their) => [
                    &b"<<<<<<< the change\n"[..],
                    &text(our),
                    b"=======\n",
                    &text(their),
                    b">>>>>>> the base\n",
                ]
                .concat(),
            };
            index.conflict_remove(path.as_ref())?;
            edits.insert(path.into(), Some((mode, marked)));
        }
        Ok((
            self.edited_tree(&tree_id(index.write_tree_to(&self.git)?), &edits)?,
            edits.into_keys().collect(),
        ))
    }

    pub fn patched_tree(&self, commit: &CommitId, patch: &str) -> Result<TreeId> {
        if patch.is_empty() {
            return self.tree_id(commit);
        }
        Ok(tree_id(
            self.git
                .apply_to_tree(
                    &self.tree(commit)?,
                    &git2::Diff::from_buffer(patch.as_bytes())?,
                    None,
                )?
                .write_tree_to(&self.git)?,
        ))
    }

    pub fn ignores(&self, path: &str, is_folder: bool) -> bool {
        self.git
            .is_path_ignored(format!("{path}{}", if is_folder { "/" } else { "" }))
            .unwrap_or(false)
    }

    /// Moves one of the user's branches forward. Only `fix apply` does this, at their word.
    pub fn advance(&self, branch: &str, from: &CommitId, to: &CommitId) -> Result<()> {
        let folder = self.work_tree().unwrap_or(self.git_dir());
        let is_checked_out = self.resolve("HEAD").is_ok_and(|(name, _)| name == branch)
            && self.work_tree().is_some();
        // git itself refuses to move a branch that another work tree has checked out, or over local edits.
        let moved = if is_checked_out {
            git(folder, &["merge", "--quiet", "--ff-only", to.as_str()])
        } else {
            git(
                folder,
                &[
                    "fetch",
                    "--quiet",
                    ".",
                    &format!("{to}:refs/heads/{branch}"),
                ],
            )
        };
        moved.map(drop).map_err(|error| {
            Error::unfinished(format!(
                "{branch} was left at {}: {}",
                from.short(),
                error.message
            ))
        })
    }
}
