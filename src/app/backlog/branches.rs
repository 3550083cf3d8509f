//! The backlog's rows for a clone's local branches.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::app::application::App;
use crate::app::default_branch::default_branch;
use crate::app::local_keys::clone_id;
use crate::app::revisions::range_change;
use crate::domain::backlog::{BacklogRow, Mergeable, PREVIEW_LENGTH};
use crate::domain::change::Change;
use crate::domain::conversation::CheckState;
use crate::domain::ids::CommitId;
use crate::domain::text::clip;
use crate::error::Result;
use crate::git::Repo;
use crate::store::{Slot, Store};

/// Scoped by a clone's id.
const LAST_LISTING: Slot<Listing> = Slot::cache("branch-rows");

/// All that a branch's row depends on, apart from the branch itself.
#[derive(PartialEq, Serialize, Deserialize)]
struct ListingInputs {
    base_name: String,
    base_tip: CommitId,
    /// The queue lands branches on `origin`, which the local base may be behind.
    pushed_tip: CommitId,
    own_email: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    inputs: ListingInputs,
    /// By the branch's name.
    branches: HashMap<String, ListedBranch>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ListedBranch {
    merge_base: CommitId,
    row: BacklogRow,
}

impl ListingInputs {
    fn read(app: &App, repo: &Repo) -> Result<Self> {
        let (base_name, base_tip) = repo.resolve(&default_branch(app, repo)?)?;
        let pushed = repo.find_revision(&format!("origin/{base_name}"))?;
        Ok(Self {
            pushed_tip: pushed.map_or_else(|| base_tip.clone(), |(_, tip)| tip),
            base_name,
            base_tip,
            own_email: repo.setting("user.email"),
        })
    }

    fn has_merged(&self, repo: &Repo, head: &CommitId) -> bool {
        repo.is_ancestor(head, &self.base_tip)
            || (self.pushed_tip != self.base_tip && repo.is_ancestor(head, &self.pushed_tip))
    }
}

/// A row for each branch that the default branch has not merged.
pub(super) fn branch_rows(app: &App, store: &Store, repo: &Repo) -> Result<Vec<BacklogRow>> {
    let inputs = ListingInputs::read(app, repo)?;
    let scope = clone_id(store, repo)?;
    let (has_same_inputs, known) = match store.get(&LAST_LISTING, &scope, "")? {
        Some(last) => (last.inputs == inputs, last.branches),
        None => (false, HashMap::new()),
    };
    let mut branches = HashMap::new();
    let mut to_read = Vec::new();
    for (name, head) in repo.branches()? {
        match known.get(&name) {
            Some(listed) if has_same_inputs && listed.row.head == head => {
                branches.insert(name, listed.clone());
            }
            _ => to_read.push((name, head)),
        }
    }

    let changes = unmerged_changes(app, store, repo, &inputs, to_read)?;
    let read = repo.in_parallel(&changes, |repo, change| {
        let earlier = known
            .get(&change.head_name)
            .filter(|listed| listed.row.head == change.head && listed.merge_base == change.base);
        let mut row = branch_row(repo, change.clone(), earlier.map(|listed| &listed.row))?;
        row.is_mine = inputs.own_email == Some(repo.commit(&change.head)?.email);
        Ok((
            change.head_name.clone(),
            ListedBranch {
                merge_base: change.base.clone(),
                row,
            },
        ))
    })?;
    branches.extend(read);

    let mut by_name: Vec<_> = branches.iter().collect();
    by_name.sort_unstable_by_key(|(name, _)| *name);
    let rows = by_name
        .into_iter()
        .map(|(_, listed)| listed.row.clone())
        .collect();
    store.put(&LAST_LISTING, &scope, "", &Listing { inputs, branches })?;
    Ok(rows)
}

fn unmerged_changes(
    app: &App,
    store: &Store,
    repo: &Repo,
    inputs: &ListingInputs,
    branches: Vec<(String, CommitId)>,
) -> Result<Vec<Change>> {
    let are_merged = repo.in_parallel(&branches, |repo, (_, head)| {
        Ok(inputs.has_merged(repo, head))
    })?;
    let mut changes = Vec::new();
    for (is_merged, (name, _)) in are_merged.into_iter().zip(branches) {
        if is_merged || inputs.base_name.strip_prefix("origin/") == Some(&name) {
            continue;
        }
        match range_change(app, Some(store), repo, Some(&inputs.base_name), &name) {
            Ok(change) => changes.push(change),
            // A branch with no history in common with the base is not a change to it.
            Err(error) => tracing::debug!(branch = name, %error, "left out of the backlog"),
        }
    }
    Ok(changes)
}

/// `earlier` is a row for the same merge base and head, which saves counting its lines again.
pub(super) fn branch_row(
    repo: &Repo,
    change: Change,
    earlier: Option<&BacklogRow>,
) -> Result<BacklogRow> {
    let files = repo.files(&change.base, &change.head)?;
    let size = match earlier {
        Some(row) => row.size,
        None => {
            let sizes = repo.sizes(&change.base, &change.head)?;
            sizes.into_iter().map(|(_, size)| size).sum()
        }
    };
    let merges_cleanly = repo.merges_cleanly(&change, &files)?;
    Ok(BacklogRow {
        target: change.target(),
        key: change.key,
        title: change.title,
        preview: clip(&change.description, PREVIEW_LENGTH).into(),
        author: change.author,
        url: None,
        base_name: change.base_name,
        size,
        created_at: repo.commit(&change.head)?.time,
        head: change.head,
        files: files.len(),
        checks: CheckState::None,
        mergeable: if merges_cleanly {
            Mergeable::Clean
        } else {
            Mergeable::Conflicts
        },
        is_draft: false,
        is_mine: false,
        review_requested: false,
        reviewed: None,
        undecided: None,
    })
}
