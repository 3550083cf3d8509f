//! Resolving a target: finding its commits, fetching them if need be, and reading the rules that apply to it.

use std::path::PathBuf;

use super::application::App;
use super::clock::{now, offline_notice};
use super::locate::{
    LocalCopy, forge_remotes, local_branch_ref, local_copy, local_pull_ref, locate,
};
use super::slots::{DEFAULT_BRANCH, PULL};
use crate::config::{REPOSITORY_FILE, RepositoryNames, Rules, redact};
use crate::domain::change::{Change, pull_key};
use crate::domain::ids::{ChangeKey, CommitId, digest};
use crate::domain::target::Target;
use crate::error::{Error, ErrorKind, Result};
use crate::forge::remote::{self, Remote};
use crate::forge::{Forge, PullFacts};
use crate::git::Repo;
use crate::git::trust::trusted_commit;
use crate::store::Store;

/// For how many seconds the forge's word on its default branch is used without asking again.
const DEFAULT_BRANCH_LIFETIME: i64 = 86_400;
const USUAL_REMOTES: [&str; 2] = ["origin/", "upstream/"];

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

/// When to fetch a pull request's base branch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BaseFetch {
    /// Only if a commit that the forge names is missing here.
    IfMissing,
    /// Always, since the branch may have moved beyond the commit that the forge names.
    Always,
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
            let change = range_change(app, &repo, base.as_deref(), head)?;
            with_rules(app, &repo, change)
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
    let file = repo.read(&trusted_commit(repo, &change)?, REPOSITORY_FILE)?;
    let mut forge_names = remote::repository_names(&repo.remotes());
    if let Some(pull) = &change.pull {
        forge_names.insert(0, pull.repo.clone());
    }
    let names = RepositoryNames::new(repo.work_tree(), forge_names);
    Ok(ResolvedChange {
        rules: app.settings.rules_for(&names, file.as_deref())?,
        change,
        git_dir: repo.git_dir().into(),
        cached_at: None,
        offline: None,
    })
}

/// The change from `base`, or from the default branch, to `head`.
pub(super) fn range_change(
    app: &App,
    repo: &Repo,
    base: Option<&str>,
    head: &str,
) -> Result<Change> {
    let (head_name, head) = repo.resolve(head)?;
    let (base_name, base_tip) = match base {
        Some(base) => repo.resolve(base)?,
        None => repo.resolve(&default_branch(app, repo)?)?,
    };
    // `main` and `origin/main` are one base, so that both give the same change and the same decisions.
    let base_branch = without_remote(&base_name);
    let clone_id = digest([repo.common_dir().as_os_str().as_encoded_bytes()]);
    let key = ChangeKey::new(format!("{clone_id}:{base_branch}...{head_name}"));
    let default_branch_tip = match base {
        Some(_) => local_default_tip(app, repo, base_branch, &base_tip)?,
        None => Some(base_tip.clone()),
    };
    let last_commit = repo.commit(&head)?;
    Ok(Change {
        key,
        title: last_commit.subject,
        description: last_commit.body,
        author: last_commit.author,
        base: repo.merge_base(&base_tip, &head)?,
        base_name,
        head_name,
        base_tip,
        base_is_protected: false,
        default_branch_tip,
        head,
        pull: None,
    })
}

fn without_remote(branch: &str) -> &str {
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
fn local_default_tip(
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
    if let Some(remote) = forge_remotes(app, Some(repo)).first()
        && let Some(branch) = forge_default_branch(app, remote)?
        && let Some(name) = name_in_clone(repo, remote, branch)
    {
        return Ok(name);
    }
    repo.default_branch()
}

/// The default branch that the forge named when it was last asked, as the clone names it.
fn remembered_default_branch(app: &App, repo: &Repo) -> Result<Option<String>> {
    let remotes = forge_remotes(app, Some(repo));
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

/// Brings one pull request's commits into a local repository.
struct PullFetcher<'a> {
    forge: &'a dyn Forge,
    store: &'a Store,
    copy: LocalCopy,
    facts: PullFacts,
}

impl PullFetcher<'_> {
    /// Each of `refs` is a name on the forge and a name here.
    fn fetch(&self, refs: &[(&str, &str)]) -> Result<()> {
        let LocalCopy { repo, source } = &self.copy;
        let _lock = self.store.lock(&repo.common_dir().to_string_lossy())?;
        let credential = self.forge.credential(&self.facts.clone_url);
        repo.fetch(source, refs, credential.as_ref())
    }

    fn base_ref(&self) -> String {
        local_branch_ref(&self.facts.pull.repo, &self.facts.base_name)
    }

    fn fetch_commits(&mut self, base_fetch: BaseFetch) -> Result<()> {
        let repo = &self.copy.repo;
        let has_both = repo.has_commit(&self.facts.head) && repo.has_commit(&self.facts.base);
        if has_both && base_fetch == BaseFetch::IfMissing {
            return Ok(());
        }
        self.fetch_head_and_base()?;
        if !repo.has_commit(&self.facts.head) {
            // Someone pushed between the read and the fetch.
            self.facts = self
                .forge
                .pull(&self.facts.pull.repo, self.facts.pull.number)?;
        }
        if !repo.has_commit(&self.facts.head) {
            return Err(Error::unfinished(format!(
                "the pull request's head {} is not in the repository yet",
                self.facts.head.short()
            ))
            .hint("Try again shortly."));
        }
        Ok(())
    }

    fn fetch_head_and_base(&self) -> Result<()> {
        let pull = &self.facts.pull;
        let forge_head = self.forge.head_ref(pull.number);
        let local_head = local_pull_ref(&pull.repo, pull.number);
        let head = (forge_head.as_str(), local_head.as_str());
        let forge_base = format!("refs/heads/{}", self.facts.base_name);
        let local_base = self.base_ref();
        let Err(first_error) = self.fetch(&[head, (&forge_base, &local_base)]) else {
            return Ok(());
        };
        // The base branch of an old pull request may be gone, while its commit is not.
        self.fetch(&[head, (self.facts.base.as_str(), &local_base)])
            .map_err(|_| first_error)
    }

    /// The newer of the fetched base branch and the commit that the forge recorded for it.
    fn base_tip(&self, base_fetch: BaseFetch) -> Result<CommitId> {
        let repo = &self.copy.repo;
        let recorded = &self.facts.base;
        let has_recorded = repo.has_commit(recorded);
        match repo.fetched(&self.base_ref()) {
            Some(tip) if base_fetch == BaseFetch::Always || !has_recorded => Ok(tip),
            Some(tip) if repo.is_ancestor(recorded, &tip) => Ok(tip),
            _ if has_recorded => Ok(recorded.clone()),
            _ => Err(Error::unfinished("the base branch could not be fetched")),
        }
    }

    fn fetch_default_tip(&self) -> Result<CommitId> {
        let branch = &self.facts.default_branch;
        let local_ref = local_branch_ref(&self.facts.pull.repo, branch);
        self.fetch(&[(&format!("refs/heads/{branch}"), &local_ref)])?;
        let tip = self.copy.repo.fetched(&local_ref);
        tip.ok_or_else(|| Error::unfinished("the default branch could not be fetched"))
    }

    /// A base that is not known to be protected counts as unprotected.
    fn is_base_protected(&self) -> bool {
        let answer = self
            .forge
            .is_protected(&self.facts.pull.repo, &self.facts.base_name);
        answer.unwrap_or_else(|error| {
            tracing::debug!(%error, "the forge did not say whether the base is protected");
            false
        })
    }

    fn change(&self, base_fetch: BaseFetch) -> Result<Change> {
        let repo = &self.copy.repo;
        let facts = &self.facts;
        let base_tip = self.base_tip(base_fetch)?;
        // A base branch that has merged the change would leave no diff, so then the recorded base counts.
        let is_merged = repo.is_ancestor(&facts.head, &base_tip);
        let compared_with = if is_merged && repo.has_commit(&facts.base) {
            &facts.base
        } else {
            &base_tip
        };
        let is_on_default_branch = facts.base_name == facts.default_branch;
        let default_branch_tip = if is_on_default_branch {
            base_tip.clone()
        } else {
            self.fetch_default_tip()?
        };
        Ok(Change {
            key: pull_key(&facts.pull.host, &facts.pull.repo, facts.pull.number),
            title: facts.title.clone(),
            description: redact(&facts.description).into(),
            author: facts.author.clone(),
            base_name: facts.base_name.clone(),
            head_name: facts.head_name.clone(),
            base: repo.merge_base(compared_with, &facts.head)?,
            base_tip,
            base_is_protected: !is_on_default_branch && self.is_base_protected(),
            default_branch_tip: Some(default_branch_tip),
            head: facts.head.clone(),
            pull: Some(facts.pull.clone()),
        })
    }
}
