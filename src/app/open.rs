//! Resolving a target: finding its commits, fetching them if need be, and reading the rules that apply to it.

use super::revisions::range_change;
use super::uncommitted::uncommitted_change;
use std::path::PathBuf;

use super::application::App;
use super::clock::offline_notice;
pub(super) use super::default_branch::is_default_branch;
use super::locate::{local_copy, locate};
pub(super) use super::pull_fetcher::BaseFetch;
use super::pull_fetcher::PullFetcher;
use super::slots::PULL;
use crate::config::{REPOSITORY_FILE, RepositoryNames, Rules};
use crate::domain::change::{Change, Pull, pull_key};
use crate::domain::ids::CommitId;
use crate::domain::target::Target;
use crate::error::{Error, ErrorKind, Result};
use crate::forge::{PullFacts, remote};
use crate::git::Repo;
use crate::git::trust::trusted_commit;

/// A change whose commits are in the repository at `git_dir`.
#[derive(Clone, Debug)]
pub struct ResolvedChange {
    pub change: Change,
    pub rules: Rules,
    pub git_dir: PathBuf,
    /// When the forge was last read, if this is a copy from the cache.
    pub cached_at: Option<i64>,
    /// Why the forge could not be read.
    pub offline: Option<Error>,
}

impl ResolvedChange {
    /// Says how old the data is, when it is not fresh.
    pub fn staleness(&self) -> Option<String> {
        Some(offline_notice(self.cached_at?, self.offline.as_ref()?))
    }
}

/// The change as it is now or, if the forge does not answer, as it was last read.
pub fn resolve(app: &App, target: &Target) -> Result<ResolvedChange> {
    let error = match resolve_fresh(app, target) {
        Err(error) if error.kind == ErrorKind::Offline => error,
        result => return result,
    };
    let Some(mut cached) = resolve_cached(app, target)? else {
        return Err(error);
    };
    cached.offline = Some(error);
    Ok(cached)
}

/// Does not wait for the network, if the change has been opened before.
pub fn resolve_from_cache_first(app: &App, target: &Target) -> Result<ResolvedChange> {
    match resolve_cached(app, target)? {
        Some(cached) => Ok(cached),
        None => resolve_fresh(app, target),
    }
}

pub fn resolve_fresh(app: &App, target: &Target) -> Result<ResolvedChange> {
    match target {
        Target::Range { base, head } => {
            let repo = app.clone_here()?;
            let change = range_change(
                app,
                app.existing_store().as_ref(),
                &repo,
                base.as_deref(),
                head,
            )?;
            with_rules(app, &repo, change)
        }
        Target::Uncommitted(scope) => {
            let repo = app.clone_here()?;
            with_rules(
                app,
                &repo,
                uncommitted_change(app, app.existing_store().as_ref(), &repo, *scope)?,
            )
        }
        Target::Pull { .. } => {
            let (resolved, _) = resolve_pull(app, target, BaseFetch::IfMissing)?;
            Ok(resolved)
        }
    }
}

fn resolve_cached(app: &App, target: &Target) -> Result<Option<ResolvedChange>> {
    if !matches!(target, Target::Pull { .. }) {
        return Ok(None);
    }
    let location = locate(app, target)?;
    let key = pull_key(&location.host, &location.repo, location.number);
    let Some(stored) = app.store()?.stored(&PULL, key.as_str(), "")? else {
        return Ok(None);
    };
    let (change, git_dir) = stored.value;
    let repo = match Repo::open(&git_dir) {
        Ok(repo) => repo,
        Err(error) => {
            tracing::debug!(%error, "the repository of a cached pull request is gone");
            return Ok(None);
        }
    };
    let default_tip = change.default_branch_tip.as_ref();
    let has_commits = repo.has_commit(&change.head)
        && repo.has_commit(&change.base_tip)
        && default_tip.is_none_or(|tip| repo.has_commit(tip));
    if !has_commits {
        return Ok(None);
    }
    let mut resolved = with_rules(app, &repo, change)?;
    resolved.cached_at = Some(stored.at);
    Ok(Some(resolved))
}

/// Adds the rules. The repository's own come from a commit that the change's author cannot have written.
pub(super) fn with_rules(app: &App, repo: &Repo, change: Change) -> Result<ResolvedChange> {
    let rules = rules_at(
        app,
        repo,
        &trusted_commit(repo, &change)?,
        change.pull.as_ref(),
    )?;
    Ok(ResolvedChange {
        rules,
        change,
        git_dir: repo.git_dir().into(),
        cached_at: None,
        offline: None,
    })
}

/// The user's rules for this repository, with those that `commit` holds.
pub(super) fn rules_at(
    app: &App,
    repo: &Repo,
    commit: &CommitId,
    pull: Option<&Pull>,
) -> Result<Rules> {
    let file = repo.read(commit, REPOSITORY_FILE)?;
    let mut forge_names = remote::repository_names(&repo.remotes());
    if let Some(pull) = pull {
        forge_names.insert(0, pull.repo.clone());
    }
    let names = RepositoryNames::new(repo.work_tree(), forge_names);
    app.settings.rules_for(&names, file.as_deref())
}

/// Reads a pull request from its forge, and fetches its commits.
pub(super) fn resolve_pull(
    app: &App,
    target: &Target,
    base_fetch: BaseFetch,
) -> Result<(ResolvedChange, PullFacts)> {
    let location = locate(app, target)?;
    let forge = app.forge(&location.host)?;
    let facts = forge.pull(&location.repo, location.number)?;
    let store = app.store()?;
    let mut fetcher = PullFetcher {
        forge: &*forge,
        store: &store,
        copy: local_copy(app, location, &facts)?,
        facts,
    };
    fetcher.fetch_commits(base_fetch)?;
    let change = fetcher.change(base_fetch)?;

    let repo = &fetcher.copy.repo;
    repo.keep(&change.head);
    let cached = (change.clone(), repo.git_dir().into());
    store.put(&PULL, change.key.as_str(), "", &cached)?;
    Ok((with_rules(app, repo, change)?, fetcher.facts))
}
