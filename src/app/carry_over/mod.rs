//! Carries the review of uncommitted work, or of a jj revision, over to any change that comes to hold that work.
//!
//! Each such review is noted. Whenever a change is opened, `belonging` decides which of the noted reviews' findings
//! are about its code, and `copying` copies them.

mod belonging;
mod copying;

use std::collections::BTreeSet;

use self::belonging::{WorkMatcher, WorkReview};
use super::local_keys::{clone_id, work_tree_name};
use super::open_change::OpenChange;
use crate::domain::change::jj_parent_of;
use crate::domain::ids::ChangeKey;
use crate::domain::path::RepoPath;
use crate::domain::target::WorkScope;
use crate::error::Result;
use crate::store::Slot;

/// Scoped by a clone's id, and named by the review's key.
const WORK_REVIEWS: Slot<WorkReview> = Slot::new("uncommitted-review");
/// An older review keeps its findings, but no longer passes them on.
const REVIEWS_NOTED: usize = 100;

/// Call this whenever a change is opened.
pub(super) fn carry_over(open: &mut OpenChange) -> Result<()> {
    let change = &open.change;
    let is_work = matches!(change.uncommitted, Some(WorkScope::All | WorkScope::Staged))
        || change.base_name == jj_parent_of(&change.head_name);
    let clone = clone_id(&open.store, &open.repo)?;
    let mut reviews = open.store.all(&WORK_REVIEWS, &clone)?;
    if reviews.is_empty() && !is_work {
        return Ok(());
    }
    let paths: BTreeSet<RepoPath> = open
        .repo
        .files(&change.base, &change.head)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    let own = reviews
        .iter()
        .position(|review| review.name == open.key())
        .map(|index| reviews.remove(index).value);
    for review in reviews
        .iter()
        .filter(|review| !review.value.paths.is_disjoint(&paths))
    {
        let mut matcher = WorkMatcher::new(&review.value, &paths);
        copying::copy_review(open, &ChangeKey::new(&review.name), |open, pin| {
            matcher.belongs(open, pin)
        })?;
    }
    if !is_work || paths.is_empty() {
        return Ok(());
    }
    for oldest in reviews.iter().rev().skip(REVIEWS_NOTED) {
        open.store.remove(&WORK_REVIEWS, &clone, &oldest.name)?;
    }
    let (earlier_paths, earlier_commits) = match own {
        Some(own) => (own.paths, own.earlier_commits),
        None => (
            BTreeSet::new(),
            open.repo.commits_made_at(&open.change.base)?,
        ),
    };
    let review = WorkReview {
        work_tree: work_tree_name(&open.repo)?,
        base: open.change.base.clone(),
        head: open.change.head.clone(),
        paths: &earlier_paths | &paths,
        earlier_commits,
    };
    open.store.set(&WORK_REVIEWS, &clone, open.key(), &review)
}
