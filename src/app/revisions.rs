//! The change between two revisions of a clone, as git or jj names them.

use super::application::App;
use super::default_branch::{default_branch, local_default_tip, without_remote};
use super::local_keys::local_change_key;
use crate::domain::change::{Change, jj_parent_of};
use crate::domain::ids::{ChangeKey, CommitId};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::jj::JjWorkspace;
use crate::store::Store;

/// The fewest digits that are taken for a commit's id.
const SHORTEST_COMMIT_ID: usize = 7;

/// The jj workspace that is to resolve `name`, if there is one. Branches and tags are left to git.
fn workspace_for(app: &App, repo: &Repo, name: &str) -> Result<Option<JjWorkspace>> {
    let Some(workspace) = JjWorkspace::around(&app.folder) else {
        return Ok(None);
    };
    let is_commit_id =
        name.len() >= SHORTEST_COMMIT_ID && name.chars().all(|c| c.is_ascii_hexdigit());
    Ok(
        (name.starts_with('@') || is_commit_id || repo.find_revision(name)?.is_none())
            .then_some(workspace),
    )
}

/// A jj revision is named by its change id, which stays the same when the revision is rewritten.
fn resolve(app: &App, repo: &Repo, name: &str) -> Result<(String, CommitId)> {
    match workspace_for(app, repo, name)? {
        Some(workspace) => workspace.revision(name),
        None => repo.resolve(name),
    }
}

fn only_parent(repo: &Repo, name: &str, commit: &CommitId) -> Result<CommitId> {
    match repo.parents(commit)?.as_slice() {
        [parent] => Ok(parent.clone()),
        [] => repo.empty_commit(),
        _ => Err(Error::input(format!(
            "{name} is a merge, so it has no one parent to compare with"
        ))
        .hint(format!("Name the base too, as in `main...{name}`."))),
    }
}

/// The change from `base` to `head`. With no base, a branch starts from the default branch, and a jj revision from
/// its parent.
pub(super) fn range_change(
    app: &App,
    store: Option<&Store>,
    repo: &Repo,
    base: Option<&str>,
    head: &str,
) -> Result<Change> {
    let workspace = workspace_for(app, repo, head)?;
    let (head_name, head) = resolve(app, repo, head)?;
    let (base_name, base_tip) = match (base, &workspace) {
        (Some(base), _) => resolve(app, repo, base)?,
        (None, Some(_)) => (
            jj_parent_of(&head_name),
            only_parent(repo, &head_name, &head)?,
        ),
        (None, None) => repo.resolve(&default_branch(app, repo)?)?,
    };
    // `main` and `origin/main` are one base, so that both give the same change and the same decisions.
    let base_branch = without_remote(&base_name);
    let branches = format!("{base_branch}...{head_name}");
    let default_branch_tip = if base.is_some() || workspace.is_some() {
        local_default_tip(app, repo, base_branch, &base_tip)?
    } else {
        Some(base_tip.clone())
    };
    let last_commit = repo.commit(&head)?;
    let change = Change {
        key: ChangeKey::new(&branches),
        title: last_commit.subject,
        description: last_commit.body,
        author: last_commit.author,
        base: if base.is_none() && workspace.is_some() {
            base_tip.clone()
        } else {
            repo.merge_base(&base_tip, &head)?
        },
        base_name,
        head_name,
        base_tip,
        base_is_protected: false,
        default_branch_tip,
        head,
        pull: None,
        uncommitted: None,
    };
    Ok(Change {
        key: local_change_key(store, repo, &branches, &change)?,
        ..change
    })
}
