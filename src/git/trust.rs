//! Which commit may set the rules that judge a change.
//!
//! A base is *trusted* if the change's author cannot simply have pushed it. Otherwise an author could put weaker
//! settings on one branch, and open a change against that branch.

use super::Repo;
use crate::domain::change::Change;
use crate::domain::ids::CommitId;
use crate::error::{Error, Result};

/// The base's tip if it is trusted, and otherwise the default branch's tip.
///
/// The base is trusted if its branch is protected, if its tip is a commit of the default branch, or if there is no
/// default branch.
pub fn trusted_commit(repo: &Repo, change: &Change) -> Result<CommitId> {
    let Some(default_tip) = &change.default_branch_tip else {
        return Ok(change.base_tip.clone());
    };
    if change.base_is_protected || repo.is_ancestor(&change.base_tip, default_tip) {
        return Ok(change.base_tip.clone());
    }
    if !repo.has_commit(default_tip) {
        return Err(Error::unfinished(format!(
            "the default branch's commit {} is not in the repository",
            default_tip.short()
        ))
        .hint("Open the change again."));
    }
    Ok(default_tip.clone())
}
