//! A fix that was not pushed, as a file from which someone else can make the same commit.

use crate::app::uncommitted::uncommitted_change;
use crate::domain::target::WorkScope;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::domain::ids::{CommitId, TreeId};
use crate::domain::text::decode;
use crate::error::{Error, ErrorKind, Result};
use crate::git::Repo;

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
    /// Set if `patch` has lost bytes that are not UTF-8. It is the same edit in git's binary form.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binary_patch: Option<String>,
}

impl Handback {
    /// Reads one, bare or within the JSON that `fix` prints.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let invalid = |error: serde_json::Error| {
            Error::input(format!("this is not a handed-back commit: {error}"))
                .hint("Give the file that `tribunal fix` named.")
                .caused_by(error)
        };
        let mut value: serde_json::Value =
            serde_json::from_str(&decode(bytes)?).map_err(invalid)?;
        if let Some(inner) = value.get_mut("handback") {
            value = inner.take();
        }
        serde_json::from_value(value).map_err(invalid)
    }

    fn exact_patch(&self) -> &str {
        self.binary_patch.as_deref().unwrap_or(&self.patch)
    }

    /// Set if it fixes uncommitted work.
    pub fn work_scope(&self) -> Option<WorkScope> {
        self.target.parse().ok()
    }

    /// Writes it where it will not be lost, and returns the file.
    pub(super) fn save(&self, app: &App) -> Result<PathBuf> {
        let file = app
            .folders
            .data
            .join("handbacks")
            .join(format!("{:.7}.json", self.tree));
        crate::files::write_private(
            &file,
            &serde_json::to_vec_pretty(self).map_err(std::io::Error::from)?,
        )?;
        Ok(file)
    }
}

pub fn make_handback(open: &OpenChange, commit: &CommitId) -> Result<Handback> {
    let parents = open.repo.parents(commit)?;
    let described = open.repo.commit(commit)?;
    let patch = open.repo.patch(&parents[0], commit)?;
    let binary_patch = patch
        .contains(char::REPLACEMENT_CHARACTER)
        .then(|| open.repo.binary_patch(&parents[0], commit))
        .transpose()?;
    Ok(Handback {
        target: open.change.target().to_string(),
        branch: open.change.head_branch().into(),
        base_branch: open.change.base_branch().into(),
        patch,
        binary_patch,
        tree: open.repo.tree_id(commit)?,
        message: format!("{}\n\n{}\n", described.subject, described.body),
        parents,
    })
}

/// Makes the handed-back commit again, on the branch of this clone. Nothing changes if a parent has moved.
pub fn apply(app: &App, handback: &Handback) -> Result<CommitId> {
    let repo = app.clone_here()?;
    if let Some(scope) = handback.work_scope() {
        return apply_to_work_tree(app, &repo, scope, handback);
    }
    let (Some(first_parent), true) = (
        handback.parents.first(),
        git2::Branch::name_is_valid(&handback.branch)?,
    ) else {
        return Err(Error::input("this handback names no parent or no branch"));
    };
    for (parent, branch) in handback
        .parents
        .iter()
        .zip([&handback.branch, &handback.base_branch])
    {
        require_branch_at(&repo, branch, parent)?;
    }
    let tree = repo
        .patched_tree(first_parent, handback.exact_patch())
        .map_err(|error| Error {
            kind: ErrorKind::Input,
            ..error.context("the patch does not apply")
        })?;
    if tree != handback.tree {
        return Err(
            Error::input("the patch does not give the tree that was tested")
                .hint("Nothing was applied. The file may have been edited."),
        );
    }
    let commit = repo.write_commit(&tree, &handback.parents, &handback.message)?;
    repo.advance(&handback.branch, first_parent, &commit)?;
    Ok(commit)
}

/// Edits the files, if they are still those that the fix was made on. Returns the snapshot that was fixed.
fn apply_to_work_tree(
    app: &App,
    repo: &Repo,
    scope: WorkScope,
    handback: &Handback,
) -> Result<CommitId> {
    let snapshot = uncommitted_change(app, Some(&app.store()?), repo, scope)?.head;
    if handback.parents.first() != Some(&snapshot)
        || repo.patched_tree(&snapshot, handback.exact_patch())? != handback.tree
    {
        return Err(
            Error::input("the files or the fix have changed since the fix was tested")
                .hint("Nothing was applied. Make the fix again."),
        );
    }
    repo.apply_to_work_tree(handback.exact_patch())?;
    Ok(snapshot)
}

/// Some copy of the branch must be at `parent`. Another copy may be behind it, but none may have moved on.
fn require_branch_at(repo: &Repo, branch: &str, parent: &CommitId) -> Result<()> {
    let mut tips = Vec::new();
    for name in [
        branch.to_owned(),
        format!("origin/{branch}"),
        format!("upstream/{branch}"),
    ] {
        tips.extend(repo.find_revision(&name)?.map(|(_, tip)| tip));
    }
    let Some(first_tip) = tips.first() else {
        return Err(Error::input(format!("this clone has no branch {branch}"))
            .hint("Fetch it, and apply the fix again."));
    };
    let moved = tips.iter().find(|tip| !repo.is_ancestor(tip, parent));
    if moved.is_none() && tips.contains(parent) {
        return Ok(());
    }
    Err(Error::input(format!(
        "{branch} is at {}, and the fix was made on {}",
        moved.unwrap_or(first_tip).short(),
        parent.short()
    ))
    .hint("Nothing was applied. Make the fix again on the new head."))
}
