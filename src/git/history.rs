//! Names, commits and merges.

use git2::{BranchType, FileFavor, MergeOptions, Sort};

use super::{Repo, commit_id, oid, tree_id};
use crate::domain::change::Commit;
use crate::domain::ids::{CommitId, TreeId};
use crate::domain::path::RepoPath;
use crate::error::{Error, Result};

impl Repo {
    /// The commit that `name` means, and the name to know it by: `HEAD` gives its branch.
    pub fn resolve(&self, name: &str) -> Result<(String, CommitId)> {
        let branch = self
            .git
            .find_branch(name, BranchType::Local)
            .ok()
            .map(git2::Branch::into_reference);
        let found = match branch {
            Some(branch) => branch
                .peel(git2::ObjectType::Commit)
                .map(|object| (object, Some(branch))),
            None => self
                .git
                .revparse_ext(name)
                .or_else(|_| self.git.revparse_ext(&format!("origin/{name}"))),
        };
        let unknown = |_| {
            Error::input(format!("this repository has no branch or commit `{name}`"))
                .hint("Check the name with `git branch --all`, or fetch it first.")
        };
        let (object, reference) = found.map_err(unknown)?;
        let commit = commit_id(object.peel_to_commit().map_err(unknown)?.id());
        let reference = reference.and_then(|reference| reference.resolve().ok());
        let known_as = reference
            .as_ref()
            .and_then(|reference| reference.shorthand().ok())
            .filter(|name| *name != "HEAD");
        Ok((known_as.unwrap_or(&commit.as_str()[..12]).into(), commit))
    }

    pub fn has_commit(&self, commit: &CommitId) -> bool {
        oid(commit).is_ok_and(|id| self.git.find_commit(id).is_ok())
    }

    pub fn default_branch(&self) -> Result<String> {
        let mut names = ["origin/HEAD", "main", "master"].into_iter();
        names
            .find_map(|name| Some(self.resolve(name).ok()?.0))
            .ok_or_else(|| {
                Error::input(
                    "this repository has no `origin/HEAD`, `main` or `master` to compare with",
                )
                .hint("Name the base too, as in `trunk...topic`.")
            })
    }

    pub fn branches(&self) -> Result<Vec<(String, CommitId)>> {
        let branches = self.git.branches(Some(BranchType::Local))?.flatten();
        Ok(branches
            .filter_map(|(b, _)| Some((b.name().ok()?.to_owned(), commit_id(b.get().target()?))))
            .collect())
    }

    pub fn merge_base(&self, base: &CommitId, head: &CommitId) -> Result<CommitId> {
        self.git
            .merge_base(oid(base)?, oid(head)?)
            .map(commit_id)
            .map_err(|_| {
                if self.git.is_shallow() {
                    Error::input(
                        "this shallow clone stops before the commit where the change branches off",
                    )
                    .hint("Run `git fetch --unshallow` and try again.")
                } else {
                    Error::input(format!(
                        "{} and {} share no history",
                        base.short(),
                        head.short()
                    ))
                    .hint("Name the branch that the change started from as its base.")
                }
            })
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn is_ancestor(&self, commit: &CommitId, tip: &CommitId) -> bool {
        commit == tip
            || self
                .merge_base(commit, tip)
                .is_ok_and(|base| base == *commit)
    }

    pub fn commit(&self, id: &CommitId) -> Result<Commit> {
        let commit = self.git.find_commit(oid(id)?)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let author = commit.author();
        Ok(Commit {
            id: id.clone(),
            parent: commit.parent_ids().next().map(commit_id),
            subject: text(commit.summary_bytes().unwrap_or_default()),
            body: text(commit.body_bytes().unwrap_or_default()),
            author: text(author.name_bytes()),
            email: text(author.email_bytes()),
            time: commit.time().seconds(),
        })
    }

    /// Up to `limit` commits of `head` that `base` lacks, newest first.
    pub fn commits(
        &self,
        base: Option<&CommitId>,
        head: &CommitId,
        limit: usize,
    ) -> Result<Vec<Commit>> {
        let mut walk = self.git.revwalk()?;
        walk.push(oid(head)?)?;
        match base {
            Some(base) => walk
                .hide(oid(base)?)
                .and_then(|()| walk.set_sorting(Sort::TOPOLOGICAL))?,
            None => walk.simplify_first_parent()?,
        }
        walk.take(limit)
            .map(|id| self.commit(&commit_id(id?)))
            .collect()
    }

    pub fn tree_id(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(tree_id(self.tree(commit)?.id()))
    }

    /// The tree that merging the two gives, or the paths that conflict.
    pub fn merge(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<Result<TreeId, Vec<RepoPath>>> {
        self.merge_from(
            &self.merge_base(ours, theirs)?,
            ours,
            theirs,
            FileFavor::Normal,
        )
    }

    /// A commit with the files of `head` as if it had branched from `onto`, so that a rebase alone shows no difference.
    pub fn replayed(&self, base: &CommitId, head: &CommitId, onto: &CommitId) -> Result<CommitId> {
        match self.merge_from(base, onto, head, FileFavor::Theirs)? {
            Ok(tree) => self.write_scratch_commit(&tree, std::slice::from_ref(onto)),
            Err(_conflicts) => Ok(head.clone()),
        }
    }

    fn merge_from(
        &self,
        base: &CommitId,
        ours: &CommitId,
        theirs: &CommitId,
        favor: FileFavor,
    ) -> Result<Result<TreeId, Vec<RepoPath>>> {
        for side in [ours, theirs] {
            self.fetch_blobs_of(&self.files(base, side)?)?;
        }
        let (base, ours, theirs) = (self.tree(base)?, self.tree(ours)?, self.tree(theirs)?);
        let mut index = self.git.merge_trees(
            &base,
            &ours,
            &theirs,
            Some(MergeOptions::new().file_favor(favor)),
        )?;
        if !index.has_conflicts() {
            return Ok(Ok(tree_id(index.write_tree_to(&self.git)?)));
        }
        let entries = index
            .conflicts()?
            .flatten()
            .filter_map(|conflict| conflict.our.or(conflict.their));
        Ok(Err(entries
            .map(|entry| String::from_utf8_lossy(&entry.path).into_owned().into())
            .collect()))
    }
}
