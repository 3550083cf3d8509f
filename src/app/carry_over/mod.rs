//! Carries the review of uncommitted work over to the change that holds that work once it is committed.
//!
//! Each review of uncommitted work is noted, with the commit that the work was on top of. git's log of `HEAD` then
//! tells which commits were made from there, and a change that has one of them takes over the review's findings.

mod copying;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::local_keys::{clone_id, work_tree_name};
use super::open_change::OpenChange;
use crate::domain::anchor::Pin;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::path::RepoPath;
use crate::domain::target::WorkScope;
use crate::error::Result;
use crate::git::Repo;
use crate::git::jj::JjWorkspace;
use crate::store::Slot;

/// Scoped by a clone's id, and named by the review's key.
const WORK_REVIEWS: Slot<WorkReview> = Slot::new("uncommitted-review");
/// An older review keeps its findings, but no longer passes them on.
const REVIEWS_NOTED: usize = 50;
const COMMITS_SEARCHED: usize = 1_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct WorkReview {
    work_tree: PathBuf,
    base: CommitId,
    /// Every file that the work has changed.
    paths: BTreeSet<RepoPath>,
    /// The commits that had been made from `base` before the review began.
    earlier_commits: Vec<CommitId>,
}

/// Call this whenever a change is opened.
pub(super) fn carry_over(open: &mut OpenChange) -> Result<()> {
    // A jj revision is one change before and after it is committed.
    if JjWorkspace::around(&open.app.folder).is_some() {
        return Ok(());
    }
    let clone = clone_id(&open.store, &open.repo)?;
    let mut reviews = open.store.all(&WORK_REVIEWS, &clone)?;
    let is_on_head = matches!(
        open.change.uncommitted,
        Some(WorkScope::All | WorkScope::Staged)
    );
    if reviews.is_empty() && !is_on_head {
        return Ok(());
    }
    let paths: BTreeSet<RepoPath> = open
        .repo
        .files(&open.change.base, &open.change.head)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    if !is_on_head {
        for review in reviews
            .iter()
            .filter(|review| !review.value.paths.is_disjoint(&paths))
        {
            take_committed(open, &ChangeKey::new(&review.name), &review.value, &paths)?;
        }
        return Ok(());
    }
    if paths.is_empty() {
        return Ok(());
    }
    let work_tree = work_tree_name(&open.repo)?;
    let own = reviews
        .iter()
        .position(|review| review.name == open.key())
        .map(|index| reviews.remove(index).value);
    if let Some(previous) = reviews
        .iter()
        .rfind(|review| review.value.work_tree == work_tree)
    {
        take_still_uncommitted(open, &ChangeKey::new(&previous.name), &paths)?;
    }
    for oldest in reviews.iter().rev().skip(REVIEWS_NOTED) {
        open.store.remove(&WORK_REVIEWS, &clone, &oldest.name)?;
    }
    let mut own = match own {
        Some(own) => own,
        None => WorkReview {
            work_tree,
            base: open.change.base.clone(),
            paths: BTreeSet::new(),
            earlier_commits: open.repo.commits_made_at(&open.change.base)?,
        },
    };
    own.paths.extend(paths);
    open.store.set(&WORK_REVIEWS, &clone, open.key(), &own)
}

/// `paths` are the files that the open change touches.
fn take_committed(
    open: &mut OpenChange,
    from: &ChangeKey,
    review: &WorkReview,
    paths: &BTreeSet<RepoPath>,
) -> Result<()> {
    if !holds_work_of(open, review)? {
        return Ok(());
    }
    // What was said of a file that was left out of the commits stays behind.
    let belongs = |_: &mut OpenChange, pin: &Pin| {
        Ok(pin
            .anchor
            .path()
            .is_none_or(|path| paths.contains(path) || !review.paths.contains(path)))
    };
    copying::copy_review(open, from, belongs)
}

fn holds_work_of(open: &OpenChange, review: &WorkReview) -> Result<bool> {
    let git_dir = open.repo.common_dir().join(&review.work_tree);
    // A linked work tree may have been removed, and its log with it.
    if !git_dir.exists() {
        return Ok(false);
    }
    let commits = || {
        open.repo
            .commits(Some(&open.change.base), &open.change.head, COMMITS_SEARCHED)
    };
    if open.change.uncommitted.is_some()
        && review.work_tree == work_tree_name(&open.repo)?
        && open.repo.resolve("HEAD")?.1 == review.base
    {
        return Ok(true);
    }
    let mut made = Repo::open(&git_dir)?.commits_made_at(&review.base)?;
    made.retain(|commit| !review.earlier_commits.contains(commit));
    let made: HashSet<_> = made
        .iter()
        .filter_map(|commit| open.repo.author_time_and_subject(commit))
        .collect();
    Ok(!made.is_empty()
        && commits()?
            .iter()
            .filter_map(|commit| open.repo.author_time_and_subject(&commit.id))
            .any(|mark| made.contains(&mark)))
}

/// After a commit of only some of the work, or a pull, the rest keeps its review.
fn take_still_uncommitted(
    open: &mut OpenChange,
    from: &ChangeKey,
    paths: &BTreeSet<RepoPath>,
) -> Result<()> {
    copying::copy_review(open, from, |open, pin| {
        if !pin.anchor.path().is_some_and(|path| paths.contains(path)) {
            return Ok(false);
        }
        let range = open.range();
        let now = open.locator.follow(&open.repo, pin, &range)?;
        Ok(now.code == pin.code && !open.locator.is_outside(&open.repo, &range, &now.anchor)?)
    })
}
