//! Merging commits in memory. No merge here touches the work tree or a branch.

use std::path::Path;

use git2::{FileFavor, IndexConflict, IndexEntry, MergeOptions};

use super::ids::{blob_id, oid, tree_id};
use super::repo::Repo;
use super::writing::FileEdits;
use crate::domain::change::Change;
use crate::domain::diff::{FileChange, FileMode};
use crate::domain::ids::{CommitId, TreeId};
use crate::domain::path::{RepoPath, folders_above};
use crate::error::Result;

/// The merged tree, or the paths that conflict.
type MergedTree = Result<TreeId, Vec<RepoPath>>;

impl Repo {
    pub fn merge(&self, ours: &CommitId, theirs: &CommitId) -> Result<MergedTree> {
        let base = self.merge_base(ours, theirs)?;
        self.merge_from(&base, ours, theirs, FileFavor::Normal)
    }

    /// Whether `change`, which edits `files`, merges into its base branch with no conflict.
    pub fn merges_cleanly(&self, change: &Change, files: &[FileChange]) -> Result<bool> {
        let Change {
            base,
            base_tip: tip,
            head,
            ..
        } = change;
        if base == tip {
            return Ok(true);
        }
        // A real merge looks for renames, which is slow. It is needed only where `tip` has touched the same paths.
        let (on_base, on_tip) = (self.tree(base)?, self.tree(tip)?);
        let entry = |tree: &git2::Tree<'_>, path: &str| {
            let found = tree.get_path(Path::new(path)).ok()?;
            Some((found.id(), found.filemode()))
        };
        let is_untouched = |path: &str| {
            let is_no_file = |folder: &str| {
                entry(&on_tip, folder)
                    .is_none_or(|(_, mode)| mode == i32::from(git2::FileMode::Tree))
            };
            entry(&on_base, path) == entry(&on_tip, path) && folders_above(path).all(is_no_file)
        };
        if files
            .iter()
            .all(|file| is_untouched(&file.path) && is_untouched(file.old_path()))
        {
            return Ok(true);
        }
        Ok(self.merge_from(base, tip, head, FileFavor::Normal)?.is_ok())
    }

    /// A commit with the files of `head` as if it had branched from `onto`, so that a rebase alone shows no difference.
    pub fn replayed(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<CommitId> {
        match self.merge_from(base, onto, head, FileFavor::Theirs)? {
            Ok(tree) => self.write_scratch_commit(&tree, std::slice::from_ref(onto)),
            Err(_conflicts) => Ok(head.clone()),
        }
    }

    /// A partial clone may lack what a merge reads.
    fn fetch_for_merge(&self, base: &CommitId, sides: [&CommitId; 2]) -> Result<()> {
        for side in sides {
            self.fetch_blobs_of(&self.files(base, side)?)?;
        }
        Ok(())
    }

    fn merge_from(
        &self,
        base: &CommitId,
        ours: &CommitId,
        theirs: &CommitId,
        favor: FileFavor,
    ) -> Result<MergedTree> {
        self.fetch_for_merge(base, [ours, theirs])?;
        let mut index = self.git.merge_trees(
            &self.tree(base)?,
            &self.tree(ours)?,
            &self.tree(theirs)?,
            Some(MergeOptions::new().file_favor(favor)),
        )?;
        if !index.has_conflicts() {
            return Ok(Ok(tree_id(index.write_tree_to(&self.git)?)));
        }
        let mut paths = Vec::new();
        for conflict in index.conflicts()? {
            let conflict = conflict?;
            if let Some(entry) = conflict.our.or(conflict.their) {
                paths.push(path_of(&entry));
            }
        }
        Ok(Err(paths))
    }

    /// The merge of two commits with its conflicts marked in the files, and those files' paths.
    pub fn merge_with_markers(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<(TreeId, Vec<RepoPath>)> {
        self.fetch_for_merge(&self.merge_base(ours, theirs)?, [ours, theirs])?;
        let ours = self.git.find_commit(oid(ours)?)?;
        let theirs = self.git.find_commit(oid(theirs)?)?;
        let mut index = self.git.merge_commits(&ours, &theirs, None)?;
        let conflicts = index.conflicts()?.collect::<Result<Vec<_>, _>>()?;
        let mut edits = FileEdits::new();
        for conflict in conflicts {
            let sides = [&conflict.our, &conflict.their, &conflict.ancestor];
            let Some(entry) = sides.into_iter().find_map(Option::as_ref) else {
                continue;
            };
            let path = path_of(entry);
            let mode = if entry.mode & 0o100 == 0 {
                FileMode::File
            } else {
                FileMode::Executable
            };
            index.conflict_remove(path.as_ref())?;
            edits.insert(path, Some((mode, self.content_with_markers(&conflict)?)));
        }
        let without_conflicts = tree_id(index.write_tree_to(&self.git)?);
        let tree = self.edited_tree(&without_conflicts, &edits)?;
        Ok((tree, edits.into_keys().collect()))
    }

    fn content_with_markers(&self, conflict: &IndexConflict) -> Result<Vec<u8>> {
        if let (Some(ancestor), Some(our), Some(their)) =
            (&conflict.ancestor, &conflict.our, &conflict.their)
        {
            let merged = self.git.merge_file_from_index(ancestor, our, their, None)?;
            return Ok(merged.content().to_vec());
        }
        // The file was added or deleted on one side, so the whole file is the conflict.
        let mut content = b"<<<<<<< the change\n".to_vec();
        content.extend(self.content_of_side(conflict.our.as_ref())?);
        content.extend(b"=======\n");
        content.extend(self.content_of_side(conflict.their.as_ref())?);
        content.extend(b">>>>>>> the base\n");
        Ok(content)
    }

    /// Empty for a deleted file, and for a submodule, which has no content in this repository.
    fn content_of_side(&self, entry: Option<&IndexEntry>) -> Result<Vec<u8>> {
        match entry {
            Some(entry) if entry.mode != u32::from(git2::FileMode::Commit) => {
                Ok(self.blob(blob_id(entry.id))?.content().to_vec())
            }
            _ => Ok(Vec::new()),
        }
    }
}

fn path_of(entry: &IndexEntry) -> RepoPath {
    String::from_utf8_lossy(&entry.path).into_owned().into()
}
