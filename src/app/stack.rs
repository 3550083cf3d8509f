//! Stacks: a change that contains all the commits of another open change.

use serde::{Deserialize, Serialize};

use super::clock::now;
use super::default_branch::without_remote;
use super::open_change::OpenChange;
use crate::domain::change::Pull;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::store::Slot;

/// The name and the head of each open pull request to a base, scoped by the repository and that base.
const OPEN_HEADS: Slot<Vec<(String, CommitId)>> = Slot::cache("open-heads");
/// For how many seconds that list is used without asking again. A large repository takes many requests to list.
const OPEN_HEADS_LIFETIME: i64 = 120;
/// Scoped by a change's key.
const LAST_CONTAINED: Slot<ContainedChange> = Slot::cache("contained");
const COMMITS_SEARCHED: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainedChange {
    /// `#12`, or a branch.
    pub name: String,
    pub head: CommitId,
}

/// The largest open change that this one contains.
pub fn contained_change(open: &OpenChange) -> Result<Option<ContainedChange>> {
    let change = &open.change;
    let mut commits = open
        .repo
        .commits(Some(&change.base), &change.head, COMMITS_SEARCHED)?;
    commits.retain(|commit| commit.id != change.head);
    if commits.is_empty() {
        return Ok(None);
    }
    let others = match &change.pull {
        Some(pull) => other_pulls(open, pull)?,
        None => other_branches(open)?,
    };
    let found = commits.iter().find_map(|commit| {
        others
            .iter()
            .find(|(_, head)| *head == commit.id && !is_merged(open, head))
    });
    if let Some((name, head)) = found.cloned() {
        let contained = ContainedChange { name, head };
        open.store
            .set(&LAST_CONTAINED, open.key(), "", &contained)?;
        return Ok(Some(contained));
    }
    // The other change may have gained commits that this one lacks. Its earlier ones are still here.
    let is_still_contained = |known: &ContainedChange| {
        others.iter().any(|(name, _)| *name == known.name)
            && commits.iter().any(|commit| commit.id == known.head)
            && !is_merged(open, &known.head)
    };
    Ok(open
        .store
        .get(&LAST_CONTAINED, open.key(), "")?
        .filter(is_still_contained))
}

/// A branch is often left behind when it has been merged.
pub(super) fn is_merged(open: &OpenChange, head: &CommitId) -> bool {
    let mut tips = [&open.change.base_tip]
        .into_iter()
        .chain(&open.change.default_branch_tip);
    tips.any(|tip| open.repo.is_ancestor(head, tip))
}

/// The local branches, less the change's own and its base.
pub(super) fn other_branches(open: &OpenChange) -> Result<Vec<(String, CommitId)>> {
    let own = [&open.change.head_name, &open.change.base_name].map(|name| without_remote(name));
    let mut branches = open.repo.branches()?;
    branches.retain(|(name, _)| !own.contains(&name.as_str()));
    Ok(branches)
}

/// If the forge does not say, there are none, and the whole change is shown.
fn other_pulls(open: &OpenChange, pull: &Pull) -> Result<Vec<(String, CommitId)>> {
    let forge = open.app.forge(&pull.host)?;
    let scope = format!("{}/{} {}", pull.host, pull.repo, open.change.base_name);
    let mut heads = match open
        .store
        .stored(&OPEN_HEADS, &scope, open.change.head.as_str())?
    {
        Some(stored) if open.is_offline || now() - stored.at < OPEN_HEADS_LIFETIME => stored.value,
        _ if open.is_offline => Vec::new(),
        _ => {
            let listed = forge.open_pulls(&pull.repo, &open.change.base_name);
            let listed = listed.inspect_err(
                |error| tracing::debug!(%error, "the other pull requests could not be listed"),
            );
            let heads = listed
                .into_iter()
                .flatten()
                .map(|other| (forge.reference(other.number), other.head))
                .collect();
            open.store.expire(&OPEN_HEADS, 1)?;
            open.store
                .put(&OPEN_HEADS, &scope, open.change.head.as_str(), &heads)?;
            heads
        }
    };
    heads.retain(|(name, _)| *name != forge.reference(pull.number));
    Ok(heads)
}
