//! Whether a change is superseded, which means that its base branch has come to hold all of it in some other way.

use crate::app::viewing::COMMIT_LIMIT;
use crate::domain::change::{Change, Commit};
use crate::domain::diff::FileChange;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::git::Repo;

/// How many of the base's commits to the same files are merged with the change, oldest first.
const MOST_COMMITS_TRIED: usize = 120;

/// What merging the change into a commit would do.
#[derive(PartialEq)]
enum MergeEffect {
    Nothing,
    Changes,
    Conflicts,
}

/// The commit with which the base came to hold all of this change.
pub(super) fn superseding_commit(repo: &Repo, change: &Change) -> Result<Option<Commit>> {
    if change.base == change.base_tip {
        return Ok(None);
    }
    let merge_base = repo.merge_base(&change.base_tip, &change.head)?;
    let files = repo.files(&merge_base, &change.head)?;
    // A conflict at the tip can mean that the base took the change and then built on it, so the search goes on.
    if !any_differs(repo, &files, &change.base, &change.base_tip)?
        || merge_effect(repo, change, &change.base_tip)? == MergeEffect::Changes
    {
        return Ok(None);
    }
    let commits = repo.commits(Some(&change.base), &change.base_tip, COMMIT_LIMIT)?;
    let mut tried = 0;
    for commit in commits.into_iter().rev() {
        let Some(parent) = &commit.parent else {
            continue;
        };
        if !any_differs(repo, &files, parent, &commit.id)? {
            continue;
        }
        if repo.is_ancestor(&change.base, &commit.id)
            && merge_effect(repo, change, &commit.id)? == MergeEffect::Nothing
        {
            return Ok(Some(commit));
        }
        tried += 1;
        if tried == MOST_COMMITS_TRIED {
            break;
        }
    }
    Ok(None)
}

fn any_differs(
    repo: &Repo,
    files: &[FileChange],
    one: &CommitId,
    other: &CommitId,
) -> Result<bool> {
    for file in files {
        if repo.entry(one, &file.path)? != repo.entry(other, &file.path)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn merge_effect(repo: &Repo, change: &Change, commit: &CommitId) -> Result<MergeEffect> {
    let Ok(merged_tree) = repo.merge(commit, &change.head)? else {
        return Ok(MergeEffect::Conflicts);
    };
    if merged_tree == repo.tree_id(commit)? {
        Ok(MergeEffect::Nothing)
    } else {
        Ok(MergeEffect::Changes)
    }
}
