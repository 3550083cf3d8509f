//! Uncommitted work as a change. Its head is a *snapshot*: a commit of the files that no branch points to.

mod watching;

pub use self::watching::EditWatcher;

use super::application::App;
use super::default_branch::local_default_tip;
use super::local_keys::uncommitted_key;
use super::revisions::range_change;
use crate::domain::change::Change;
use crate::domain::ids::CommitId;
use crate::domain::target::WorkScope;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::jj::JjWorkspace;
use crate::store::Store;

pub(super) fn uncommitted_change(
    app: &App,
    store: Option<&Store>,
    repo: &Repo,
    scope: WorkScope,
) -> Result<Change> {
    let change = if JjWorkspace::around(&app.folder).is_some() {
        jj_working_copy(app, store, repo, scope)?
    } else if scope == WorkScope::Branch {
        let branch = range_change(app, store, repo, None, "HEAD")?;
        Change {
            head: snapshot(repo, &branch.head, scope)?,
            ..branch
        }
    } else {
        against_head(app, store, repo, scope)?
    };
    let title = match scope {
        WorkScope::All => "Uncommitted work".into(),
        WorkScope::Staged => "Staged work".into(),
        WorkScope::Branch => format!("{}, with its uncommitted work", change.head_name),
    };
    Ok(Change {
        title,
        uncommitted: Some(scope),
        ..change
    })
}

/// In jj the working copy is a revision already.
fn jj_working_copy(
    app: &App,
    store: Option<&Store>,
    repo: &Repo,
    scope: WorkScope,
) -> Result<Change> {
    match scope {
        WorkScope::All => range_change(app, store, repo, None, "@"),
        WorkScope::Branch => range_change(app, store, repo, Some("trunk()"), "@"),
        WorkScope::Staged => {
            Err(Error::input("jj has no staging area").hint("Leave out --staged."))
        }
    }
}

fn against_head(app: &App, store: Option<&Store>, repo: &Repo, scope: WorkScope) -> Result<Change> {
    let (branch, base) = match repo.find_revision("HEAD")? {
        Some(found) => found,
        None => ("HEAD".into(), repo.empty_commit()?),
    };
    Ok(Change {
        key: uncommitted_key(store, repo, &base)?,
        title: String::new(),
        description: String::new(),
        author: repo.setting("user.name").unwrap_or_else(|| "you".into()),
        default_branch_tip: local_default_tip(app, repo, &branch, &base)?,
        base_name: branch.clone(),
        head_name: branch,
        base_is_protected: false,
        head: snapshot(repo, &base, scope)?,
        base_tip: base.clone(),
        base,
        pull: None,
        uncommitted: Some(scope),
    })
}

/// The same files always give the same commit, so runs are reused. With nothing uncommitted, it is `parent` itself.
fn snapshot(repo: &Repo, parent: &CommitId, scope: WorkScope) -> Result<CommitId> {
    let tree = if scope == WorkScope::Staged {
        repo.staged_tree()?
    } else {
        repo.work_tree_snapshot()?
    };
    if tree == repo.tree_id(parent)? {
        return Ok(parent.clone());
    }
    repo.write_scratch_commit(&tree, std::slice::from_ref(parent))
}
