//! Pushing a fix, and where that is refused, handing it back as a commit that someone else can apply.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::app::locate::{local_copy, locate};
use crate::app::{App, OpenChange};
use crate::domain::ids::CommitId;
use crate::domain::ids::TreeId;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handback {
    pub target: String,
    pub branch: String,
    pub base_branch: String,
    /// The branch's head and, for a merge, the base's tip.
    pub parents: Vec<CommitId>,
    pub tree: TreeId,
    pub message: String,
    /// From the first parent.
    pub patch: String,
}

impl Handback {
    /// Reads one, bare or within the JSON that `fix` prints.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let bad = |error: serde_json::Error| {
            Error::input(format!("this is not a handed-back commit: {error}"))
                .hint("Give the file that `tribunal fix` named.")
        };
        let mut value: serde_json::Value =
            serde_json::from_str(&crate::domain::text::decode(bytes)?).map_err(bad)?;
        serde_json::from_value(
            value
                .get_mut("handback")
                .map(serde_json::Value::take)
                .unwrap_or(value),
        )
        .map_err(bad)
    }
}

pub fn make_handback(open: &OpenChange, commit: &CommitId) -> Result<Handback> {
    let (parents, described) = (open.repo.parents(commit)?, open.repo.commit(commit)?);
    Ok(Handback {
        target: open.change.target().to_string(),
        branch: open.change.head_name.trim_start_matches("origin/").into(),
        base_branch: open.change.base_name.trim_start_matches("origin/").into(),
        patch: open.repo.patch(&parents[0], commit)?,
        tree: open.repo.tree_id(commit)?,
        message: format!("{}\n\n{}\n", described.subject, described.body),
        parents,
    })
}

/// Writes a handback where it will not be lost.
pub fn keep_handback(open: &OpenChange, handback: &Handback) -> Result<PathBuf> {
    let file = open
        .app
        .folders
        .data
        .join("handbacks")
        .join(format!("{}.json", &handback.tree.as_str()[..7]));
    crate::files::write_private(
        &file,
        &serde_json::to_vec_pretty(handback).unwrap_or_default(),
    )?;
    Ok(file)
}

/// Pushes a fix to the change's branch, unless that has moved. The error says why it was refused.
pub fn push_fix(open: &OpenChange, commit: &CommitId) -> Result<()> {
    let (head, branch) = (
        &open.change.head,
        open.change.head_name.trim_start_matches("origin/"),
    );
    let Some(pull) = &open.change.pull else {
        return open.repo.push("origin", branch, head, commit, None);
    };
    let (forge, located) = (
        open.app.forge(&pull.host)?,
        locate(&open.app, &open.change.target())?,
    );
    let facts = forge.pull(&pull.repo, pull.number)?;
    let url = facts
        .head_clone_url
        .clone()
        .ok_or_else(|| Error::unfinished("the fork that it came from is gone"))?;
    let remote = if url == facts.clone_url {
        local_copy(&open.app, located, &facts)?.source
    } else {
        url.clone()
    };
    open.repo.push(
        &remote,
        &facts.head_name,
        head,
        commit,
        forge.credential(&url).as_ref(),
    )
}

/// Makes the handed-back commit again, on the branch of this clone. Nothing changes if a parent has moved.
pub fn apply(app: &App, handback: &Handback) -> Result<CommitId> {
    let repo = app.clone_here()?;
    let Some(first) = handback
        .parents
        .first()
        .filter(|_| git2::Branch::name_is_valid(&handback.branch).unwrap_or(false))
    else {
        return Err(Error::input("this handback names no parent or no branch"));
    };
    for (parent, branch) in handback
        .parents
        .iter()
        .zip([&handback.branch, &handback.base_branch])
    {
        // A copy of the branch that is merely behind has not moved away from the parent.
        let tips: Vec<CommitId> = [
            branch.clone(),
            format!("origin/{branch}"),
            format!("upstream/{branch}"),
        ]
        .iter()
        .filter_map(|name| Some(repo.resolve(name).ok()?.1))
        .collect();
        if let Some(tip) = tips
            .iter()
            .find(|tip| !repo.is_ancestor(tip, parent))
            .or(tips.first().filter(|_| !tips.contains(parent)))
        {
            return Err(Error::input(format!(
                "{branch} is at {}, and the fix was made on {}",
                tip.short(),
                parent.short()
            ))
            .hint("Nothing was applied. Make the fix again on the new head."));
        }
        if tips.is_empty() {
            return Err(Error::input(format!("this clone has no branch {branch}"))
                .hint("Fetch it, and apply the fix again."));
        }
    }
    let tree = repo
        .patched_tree(first, &handback.patch)
        .map_err(|error| Error::input(error.message).context("the patch does not apply"))?;
    if tree != handback.tree {
        return Err(
            Error::input("the patch does not give the tree that was tested")
                .hint("Nothing was applied. The file may have been edited."),
        );
    }
    let commit = repo.write_commit(&tree, &handback.parents, &handback.message)?;
    repo.advance(&handback.branch, first, &commit)
        .map(|()| commit)
}
