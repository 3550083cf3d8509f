//! Branches, commits, and how commits are related.

use git2::{BranchType, ErrorClass, ErrorCode, Object, ObjectType, Reference, Sort};

use super::ids::{commit_id, oid, tree_id};
use super::repo::{Repo, optional, or_logged};
use crate::domain::change::Commit;
use crate::domain::ids::{CommitId, TreeId};
use crate::error::{Error, ErrorContext, Result};

/// The names to try, in order, when the user names no base.
const DEFAULT_BRANCHES: [&str; 3] = ["origin/HEAD", "main", "master"];
/// How much of its id names a commit that was not given as a branch or a tag.
const NAME_DIGITS: usize = 12;

/// An object, and the ref that led to it, if one did.
type NamedObject<'a> = (Object<'a>, Option<Reference<'a>>);

/// Turns an error that blames the name into `None`. An error that means a damaged repository stays.
fn unless_unknown<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    let error = match result {
        Ok(value) => return Ok(Some(value)),
        Err(error) => error,
    };
    let blames_the_name = error.class() == ErrorClass::Invalid
        || matches!(
            error.code(),
            ErrorCode::NotFound
                | ErrorCode::InvalidSpec
                | ErrorCode::Ambiguous
                | ErrorCode::UnbornBranch
                | ErrorCode::Peel
        );
    if blames_the_name {
        Ok(None)
    } else {
        Err(error.into())
    }
}

impl Repo {
    /// The commit that `name` means, and the name to show for it: `HEAD` gives its branch.
    pub fn resolve(&self, name: &str) -> Result<(String, CommitId)> {
        self.find_revision(name)?.ok_or_else(|| {
            Error::input(format!("this repository has no branch or commit `{name}`"))
                .hint("Check the name with `git branch --all`, or fetch it first.")
        })
    }

    /// Like `resolve`, but an unknown name gives `None`. So an error means that the repository is damaged.
    pub fn find_revision(&self, name: &str) -> Result<Option<(String, CommitId)>> {
        let found = self
            .find_named_object(name)
            .context(format!("`{name}` cannot be read"))
            .inspect_err(|error| tracing::debug!(%error, "git could not resolve a name"))?;
        let Some((object, reference)) = found else {
            return Ok(None);
        };
        let Some(commit) = unless_unknown(object.peel_to_commit())? else {
            return Ok(None);
        };
        let commit = commit_id(commit.id());
        if let Some(reference) = reference {
            let direct = reference.resolve()?;
            let short_name = String::from_utf8_lossy(direct.shorthand_bytes());
            if short_name != "HEAD" {
                return Ok(Some((short_name.into(), commit)));
            }
        }
        Ok(Some((commit.as_str()[..NAME_DIGITS].into(), commit)))
    }

    /// A local branch wins over a tag of the same name. A branch of `origin` is the last choice.
    fn find_named_object(&self, name: &str) -> Result<Option<NamedObject<'_>>> {
        if let Some(branch) = unless_unknown(self.git.find_branch(name, BranchType::Local))? {
            let reference = branch.into_reference();
            return Ok(Some((reference.peel(ObjectType::Commit)?, Some(reference))));
        }
        for name in [name, &format!("origin/{name}")] {
            if let Some(found) = unless_unknown(self.git.revparse_ext(name))? {
                return Ok(Some(found));
            }
            // git2 also says "not found" for a ref whose commit is missing. That is damage, so report it.
            if let Some(reference) =
                unless_unknown(self.git.resolve_reference_from_short_name(name))?
            {
                reference.peel(ObjectType::Any)?;
            }
        }
        Ok(None)
    }

    /// Whether this repository has `commit`. Text that is no object id gives `false`.
    pub fn try_has_commit(&self, commit: &CommitId) -> Result<bool> {
        let Ok(id) = oid(commit) else {
            return Ok(false);
        };
        Ok(optional(self.git.find_commit(id))?.is_some())
    }

    /// Like `try_has_commit`, but an error is only logged.
    pub fn has_commit(&self, commit: &CommitId) -> bool {
        or_logged(self.try_has_commit(commit), "read a commit")
    }

    pub fn default_branch(&self) -> Result<String> {
        for name in DEFAULT_BRANCHES {
            if let Some((branch, _)) = self.find_revision(name)? {
                return Ok(branch);
            }
        }
        let message = "this repository has no `origin/HEAD`, `main` or `master` to compare with";
        Err(Error::input(message).hint("Name the base too, as in `trunk...topic`."))
    }

    /// The local branches, each with its tip.
    pub fn branches(&self) -> Result<Vec<(String, CommitId)>> {
        let mut branches = Vec::new();
        for branch in self.git.branches(Some(BranchType::Local))? {
            let (branch, _) = branch?;
            match (branch.name(), branch.get().target()) {
                (Ok(name), Some(tip)) => branches.push((name.to_owned(), commit_id(tip))),
                _ => tracing::debug!(
                    "skipping a branch that is symbolic, or whose name is not UTF-8"
                ),
            }
        }
        Ok(branches)
    }

    /// The newest commit that both have, or `None` if this repository has no such commit.
    fn find_merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        match self.git.merge_base(oid(one)?, oid(other)?) {
            Ok(id) => Ok(Some(commit_id(id))),
            Err(error) if error.code() != ErrorCode::NotFound => Err(error.into()),
            // A missing commit is "not found" too, but in another class. Only a shallow clone may lack commits.
            Err(error) if error.class() == ErrorClass::Merge || self.git.is_shallow() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn merge_base(&self, base: &CommitId, head: &CommitId) -> Result<CommitId> {
        if let Some(merge_base) = self.find_merge_base(base, head)? {
            return Ok(merge_base);
        }
        if self.git.is_shallow() {
            let message =
                "this shallow clone stops before the commit where the change branches off";
            return Err(Error::input(message).hint("Run `git fetch --unshallow` and try again."));
        }
        let message = format!("{} and {} share no history", base.short(), head.short());
        Err(Error::input(message).hint("Name the branch that the change started from as its base."))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn try_is_ancestor(&self, commit: &CommitId, tip: &CommitId) -> Result<bool> {
        Ok(commit == tip || self.find_merge_base(commit, tip)?.as_ref() == Some(commit))
    }

    /// Like `try_is_ancestor`, but an error is only logged.
    pub fn is_ancestor(&self, commit: &CommitId, tip: &CommitId) -> bool {
        or_logged(self.try_is_ancestor(commit, tip), "compare two commits")
    }

    pub fn commit(&self, id: &CommitId) -> Result<Commit> {
        let commit = self.git.find_commit(oid(id)?)?;
        let author = commit.author();
        Ok(Commit {
            id: id.clone(),
            parent: commit.parent_ids().next().map(commit_id),
            subject: lossy(commit.summary_bytes().unwrap_or_default()),
            body: lossy(commit.body_bytes().unwrap_or_default()),
            author: lossy(author.name_bytes()),
            email: lossy(author.email_bytes()),
            time: commit.time().seconds(),
        })
    }

    /// Up to `limit` commits of `head` that `base` lacks, newest first. With no base, it follows only first parents.
    pub fn commits(
        &self,
        base: Option<&CommitId>,
        head: &CommitId,
        limit: usize,
    ) -> Result<Vec<Commit>> {
        let mut walk = self.git.revwalk()?;
        walk.push(oid(head)?)?;
        if let Some(base) = base {
            walk.hide(oid(base)?)?;
            walk.set_sorting(Sort::TOPOLOGICAL)?;
        } else {
            walk.simplify_first_parent()?;
        }
        walk.take(limit)
            .map(|id| self.commit(&commit_id(id?)))
            .collect()
    }

    /// The commit that last touched a line of `path` as it is in `commit`.
    pub fn blame(&self, commit: &CommitId, path: &str, line: u32) -> Result<Commit> {
        let lines = format!("-L{line},{line}");
        let arguments = [
            "blame",
            "--porcelain",
            "--no-textconv",
            &lines,
            commit.as_str(),
            "--",
            path,
        ];
        let report = super::git(self.command_folder(), &arguments)?;
        self.commit(&CommitId::new(report.split(' ').next().unwrap_or_default()))
    }

    pub fn parents(&self, commit: &CommitId) -> Result<Vec<CommitId>> {
        let commit = self.git.find_commit(oid(commit)?)?;
        Ok(commit.parent_ids().map(commit_id).collect())
    }

    pub fn tree_id(&self, commit: &CommitId) -> Result<TreeId> {
        Ok(tree_id(self.tree(commit)?.id()))
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
