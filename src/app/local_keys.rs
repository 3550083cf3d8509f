//! The names under which a clone and its local changes are stored.
//!
//! A path cannot name a clone, since a clone can be moved. Nor can a branch's name alone name a change, since it can
//! be used again after a merge.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::slots::{LAST_WRITTEN_AT, SEEN};
use crate::domain::change::Change;
use crate::domain::ids::{ChangeKey, CommitId, digest};
use crate::error::Result;
use crate::git::Repo;
use crate::store::{Slot, Store};

/// The file in a clone's git folder that holds its id.
const ID_FILE: &str = "tribunal-id";
/// Scoped by a clone's id. It is set once some clone has that id in its file.
const ID_IS_TAKEN: Slot<bool> = Slot::new("clone");
/// Scoped by the key of a branch's first change: how many of that branch's changes have been merged.
const MERGED_CHANGES: Slot<u32> = Slot::new("merged-changes");
/// How many of the base's commits are searched for a squashed copy of a change.
const COMMITS_SEARCHED: usize = 200;

fn id_in_file(repo: &Repo) -> Result<Option<String>> {
    match fs_err::read_to_string(repo.common_dir().join(ID_FILE)) {
        Ok(id) => Ok(Some(id.trim().to_owned()).filter(|id| !id.is_empty())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Store format 1 names a clone by its path, so the first clone to be met at a path keeps that name.
fn id_by_path(repo: &Repo) -> String {
    digest([repo.common_dir().as_os_str().as_encoded_bytes()])
}

pub(super) fn clone_id(store: &Store, repo: &Repo) -> Result<String> {
    if let Some(id) = id_in_file(repo)? {
        return Ok(id);
    }
    store.transaction(|| {
        if let Some(id) = id_in_file(repo)? {
            return Ok(id);
        }
        let by_path = id_by_path(repo);
        let is_taken = store.get(&ID_IS_TAKEN, &by_path, "")?.is_some();
        let id = if is_taken {
            digest([fastrand::u128(..).to_le_bytes()])
        } else {
            by_path.clone()
        };
        if let Err(error) = fs_err::write(repo.common_dir().join(ID_FILE), &id) {
            tracing::debug!(%error, "a clone that cannot be written to goes by its path");
            return Ok(by_path);
        }
        store.put(&ID_IS_TAKEN, &id, "", &true)?;
        Ok(id)
    })
}

/// With no store yet, no other clone can have taken the name that the path gives.
fn clone_id_for_key(store: Option<&Store>, repo: &Repo) -> Result<String> {
    match store {
        Some(store) => clone_id(store, repo),
        None => Ok(id_in_file(repo)?.unwrap_or_else(|| id_by_path(repo))),
    }
}

/// The git folder of a linked work tree, from the folder that all work trees share. Empty for the main one.
pub(super) fn work_tree_name(repo: &Repo) -> Result<PathBuf> {
    let git_dir = fs_err::canonicalize(repo.git_dir())?;
    Ok(git_dir
        .strip_prefix(repo.common_dir())
        .unwrap_or(&git_dir)
        .into())
}

/// Work on top of another commit is another change, so each commit starts the next review afresh.
pub(super) fn uncommitted_key(
    store: Option<&Store>,
    repo: &Repo,
    base: &CommitId,
) -> Result<ChangeKey> {
    // No branch has a space in its name.
    Ok(ChangeKey::new(format!(
        "{}:uncommitted {} {base}",
        clone_id_for_key(store, repo)?,
        work_tree_name(repo)?.display()
    )))
}

/// The key of the change that a branch holds now. `branches` names its base and its head.
pub(super) fn local_change_key(
    store: Option<&Store>,
    repo: &Repo,
    branches: &str,
    change: &Change,
) -> Result<ChangeKey> {
    let first = format!("{}:{branches}", clone_id_for_key(store, repo)?);
    let Some(store) = store else {
        return Ok(ChangeKey::new(first));
    };
    // No branch has `~` in its name.
    let key_after = |merged: u32| {
        ChangeKey::new(if merged == 0 {
            first.clone()
        } else {
            format!("{first}~{merged}")
        })
    };
    let merged = store.get(&MERGED_CHANGES, &first, "")?.unwrap_or(0);
    let key = key_after(merged);
    match last_known_commits(store, repo, &key)? {
        Some((base, head)) if head != change.head && has_landed(repo, &base, &head, change)? => {
            store.put(&MERGED_CHANGES, &first, "", &(merged + 1))?;
            Ok(key_after(merged + 1))
        }
        _ => Ok(key),
    }
}

/// The merge base and the head that something was last stored for.
fn last_known_commits(
    store: &Store,
    repo: &Repo,
    key: &ChangeKey,
) -> Result<Option<(CommitId, CommitId)>> {
    if let Some(commits) = store.get(&LAST_WRITTEN_AT, key.as_str(), "")? {
        return Ok(Some(commits));
    }
    let seen = store.get(&SEEN, key.as_str(), "")?;
    Ok(seen.and_then(|seen| Some((repo.merge_base(&seen.base_tip, &seen.head).ok()?, seen.head))))
}

/// Whether what `head` added to `base` is in the commit that `change` starts from, by a merge, a squash or a rebase.
fn has_landed(repo: &Repo, base: &CommitId, head: &CommitId, change: &Change) -> Result<bool> {
    if change.base == *base
        || !repo.has_commit(base)
        || !repo.has_commit(head)
        || repo.tree_id(base)? == repo.tree_id(head)?
    {
        return Ok(false);
    }
    if repo.is_ancestor(head, &change.base) {
        return Ok(true);
    }
    if !repo.is_ancestor(base, &change.base) {
        return Ok(false);
    }
    // Merging it again changes nothing, until a later commit edits the same lines.
    let is_in = |commit: &CommitId| -> Result<bool> {
        Ok(repo.merge(commit, head)? == Ok(repo.tree_id(commit)?))
    };
    let paths: Vec<_> = repo
        .files(base, head)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    let mut commits = repo.commits(Some(base), &change.base, usize::MAX)?;
    commits.reverse();
    for commit in commits.iter().take(COMMITS_SEARCHED) {
        let Some(parent) = &commit.parent else {
            continue;
        };
        let touches_it = repo
            .files(parent, &commit.id)?
            .iter()
            .any(|file| paths.contains(&file.path));
        if touches_it && repo.is_ancestor(base, &commit.id) && is_in(&commit.id)? {
            return Ok(true);
        }
    }
    is_in(&change.base)
}
