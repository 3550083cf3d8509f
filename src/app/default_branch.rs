//! Finding a clone's default branch. The forge knows best, and the clone's own refs are the fallback.

use super::application::App;
use super::clock::now;
use super::locate::forge_remotes;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::forge::remote::{self, Remote};
use crate::git::Repo;
use crate::store::Slot;

/// The forge's last answer, scoped by repository.
const DEFAULT_BRANCH: Slot<Option<String>> = Slot::cache("default-branch");
/// For how many seconds the forge's word on its default branch is used without asking again.
const DEFAULT_BRANCH_LIFETIME: i64 = 86_400;
const USUAL_REMOTES: [&str; 2] = ["origin/", "upstream/"];

/// `main` for `origin/main`.
pub(super) fn without_remote(branch: &str) -> &str {
    let stripped = USUAL_REMOTES
        .iter()
        .find_map(|remote| branch.strip_prefix(remote));
    stripped.unwrap_or(branch)
}

/// The clone's name for its default branch, if it has one. No forge is asked.
///
/// `likely_branch` saves a look in the store, when the clone itself suggests that branch.
fn known_default_branch(app: &App, repo: &Repo, likely_branch: &str) -> Result<Option<String>> {
    // The only failure of `default_branch` is that the clone has none.
    let suggested = repo.default_branch().ok();
    if suggested.as_deref().map(without_remote) == Some(likely_branch) {
        return Ok(suggested);
    }
    Ok(remembered_default_branch(app, repo)?.or(suggested))
}

pub(super) fn is_default_branch(app: &App, repo: &Repo, name: &str) -> Result<bool> {
    let branch = without_remote(name);
    let default = known_default_branch(app, repo, branch)?;
    Ok(default.as_deref().map(without_remote) == Some(branch))
}

/// The newest commit that the clone has of its default branch, if it has such a branch.
pub(super) fn local_default_tip(
    app: &App,
    repo: &Repo,
    base_branch: &str,
    base_tip: &CommitId,
) -> Result<Option<CommitId>> {
    let Some(name) = known_default_branch(app, repo, base_branch)? else {
        return Ok(None);
    };
    let local_name = without_remote(&name);
    if local_name == base_branch {
        return Ok(Some(base_tip.clone()));
    }
    let (_, tip) = repo.resolve(&name)?;
    match repo.resolve(local_name) {
        Ok((_, local_tip)) if repo.is_ancestor(&tip, &local_tip) => Ok(Some(local_tip)),
        _ => Ok(Some(tip)),
    }
}

/// The forge's default branch as the clone names it, or else the branch that the clone itself suggests.
pub(super) fn default_branch(app: &App, repo: &Repo) -> Result<String> {
    if let Some(remote) = forge_remotes(app, Some(repo))?.first()
        && let Some(branch) = forge_default_branch(app, remote)?
        && let Some(name) = name_in_clone(repo, remote, branch)
    {
        return Ok(name);
    }
    repo.default_branch()
}

/// The default branch that the forge named when it was last asked, as the clone names it.
fn remembered_default_branch(app: &App, repo: &Repo) -> Result<Option<String>> {
    let remotes = forge_remotes(app, Some(repo))?;
    let Some(remote) = remotes.first() else {
        return Ok(None);
    };
    let scope = repository_scope(remote)?;
    let branch = app.store()?.get(&DEFAULT_BRANCH, &scope, "")?.flatten();
    Ok(branch.and_then(|branch| name_in_clone(repo, remote, branch)))
}

fn repository_scope(remote: &Remote) -> Result<String> {
    Ok(format!(
        "{}/{}",
        remote::host(Some(&remote.host))?,
        remote.repo
    ))
}

/// `None` if the forge does not say. That is remembered too, so that working offline waits only once a day.
fn forge_default_branch(app: &App, remote: &Remote) -> Result<Option<String>> {
    let store = app.store()?;
    let scope = repository_scope(remote)?;
    if let Some(stored) = store.stored(&DEFAULT_BRANCH, &scope, "")?
        && now() - stored.at < DEFAULT_BRANCH_LIFETIME
    {
        return Ok(stored.value);
    }
    let branch = app
        .forge(&remote::host(Some(&remote.host))?)
        .and_then(|forge| forge.default_branch(&remote.repo))
        .inspect_err(|error| tracing::debug!(%error, "the forge did not name its default branch"))
        .ok();
    store.put(&DEFAULT_BRANCH, &scope, "", &branch)?;
    Ok(branch)
}

/// `remote/branch` or `branch`, whichever the clone has.
fn name_in_clone(repo: &Repo, remote: &Remote, branch: String) -> Option<String> {
    let names = [format!("{}/{branch}", remote.name), branch];
    names.into_iter().find(|name| repo.resolve(name).is_ok())
}
