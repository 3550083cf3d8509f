//! From a target to a change whose commits are at hand.

use std::path::PathBuf;

use super::slots::{DEFAULT_BRANCH, PULL};
use super::{App, now};
use crate::config::{REPOSITORY_FILE, Rules};
use crate::domain::change::{Change, pull_key};
use crate::domain::ids::{ChangeKey, CommitId, digest};
use crate::domain::target::{RepoName, Target};
use crate::domain::text::age;
use crate::error::{Error, ErrorKind, Result};
use crate::forge::remote::{self, Remote};
use crate::forge::{Github, PullFacts};
use crate::git::Repo;

const DEFAULT_BRANCH_KEPT: i64 = 86_400;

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
        let (at, cause) = self.cached_at.zip(self.offline.as_ref())?;
        Some(format!(
            "offline, showing data from {} ago ({})",
            age(now() - at),
            cause.message
        ))
    }
}

/// A pull request's whereabouts.
pub(super) struct PullLocation {
    pub host: String,
    pub repo: RepoName,
    pub number: u64,
    /// The user's clone of it, and the remote there.
    clone: Option<(Repo, Remote)>,
}

/// The change as it is now or, if the forge does not answer, as it was last read.
pub fn resolve(app: &App, target: &Target) -> Result<ResolvedChange> {
    match resolve_fresh(app, target) {
        Err(error) if error.kind == ErrorKind::Offline => match open_cached(app, target)? {
            Some(opened) => Ok(ResolvedChange {
                offline: Some(error),
                ..opened
            }),
            None => Err(error),
        },
        opened => opened,
    }
}

/// Without waiting for the network, if the change has been opened before.
pub fn resolve_from_cache_first(app: &App, target: &Target) -> Result<ResolvedChange> {
    open_cached(app, target)?.map_or_else(|| resolve_fresh(app, target), Ok)
}

pub fn resolve_fresh(app: &App, target: &Target) -> Result<ResolvedChange> {
    match target {
        Target::Range { base, head } => open_range(app, &app.clone_here()?, base.as_deref(), head),
        Target::Pull { .. } => Ok(open_pull(app, target, false)?.0),
    }
}

fn open_cached(app: &App, target: &Target) -> Result<Option<ResolvedChange>> {
    if !matches!(target, Target::Pull { .. }) {
        return Ok(None);
    }
    let PullLocation {
        host, repo, number, ..
    } = locate(app, target)?;
    let Some(stored) = app
        .store()?
        .stored(&PULL, pull_key(&host, &repo, number).as_str(), "")?
    else {
        return Ok(None);
    };
    let (change, git_dir) = stored.value;
    let Some(repo) = Repo::open(&git_dir)
        .ok()
        .filter(|repo| repo.has_commit(&change.head) && repo.has_commit(&change.base_tip))
    else {
        return Ok(None);
    };
    Ok(Some(ResolvedChange {
        cached_at: Some(stored.at),
        ..with_rules(app, &repo, change)?
    }))
}

pub(super) fn with_rules(app: &App, repo: &Repo, change: Change) -> Result<ResolvedChange> {
    let rules = app
        .settings
        .rules(repo.read(&change.base_tip, REPOSITORY_FILE)?.as_deref())?;
    Ok(ResolvedChange {
        change,
        rules,
        git_dir: repo.git_dir().into(),
        cached_at: None,
        offline: None,
    })
}

pub(super) fn open_range(
    app: &App,
    repo: &Repo,
    base: Option<&str>,
    head: &str,
) -> Result<ResolvedChange> {
    let (head_name, head) = repo.resolve(head)?;
    let (base_name, base_tip) =
        repo.resolve(&base.map_or_else(|| default_branch(app, repo), |base| Ok(base.into()))?)?;
    let last = repo.commit(&head)?;
    // `main` and `origin/main` are one base, so that both give the same change and the same decisions.
    let base_branch = ["origin/", "upstream/"]
        .iter()
        .find_map(|remote| base_name.strip_prefix(remote))
        .unwrap_or(&base_name);
    let change = Change {
        key: ChangeKey::new(format!(
            "{}:{base_branch}...{head_name}",
            digest([repo.common_dir().as_os_str().as_encoded_bytes()])
        )),
        title: last.subject,
        description: last.body,
        author: last.author,
        base: repo.merge_base(&base_tip, &head)?,
        base_name,
        head_name,
        base_tip,
        head,
        pull: None,
    };
    with_rules(app, repo, change)
}

/// The forge's default branch, else what the clone suggests.
pub(super) fn default_branch(app: &App, repo: &Repo) -> Result<String> {
    let Some(remote) = app.remotes(Some(repo)).into_iter().next() else {
        return repo.default_branch();
    };
    let (store, host) = (app.store()?, remote::host(Some(&remote.host))?);
    let scope = format!("{host}/{}", remote.repo);
    let name = match store
        .stored(&DEFAULT_BRANCH, &scope, "")?
        .filter(|kept| now() - kept.at < DEFAULT_BRANCH_KEPT)
    {
        Some(kept) => kept.value,
        None => {
            let name = app
                .github(&host)
                .and_then(|github| github.default_branch(&remote.repo))
                .ok();
            store.put(&DEFAULT_BRANCH, &scope, "", &name)?;
            name
        }
    };
    let mut names = name
        .into_iter()
        .flat_map(|name| [format!("{}/{name}", remote.name), name]);
    names
        .find(|name| repo.resolve(name).is_ok())
        .map_or_else(|| repo.default_branch(), Ok)
}

pub(super) fn locate(app: &App, target: &Target) -> Result<PullLocation> {
    let Target::Pull { host, repo, number } = target else {
        return Err(Error::input(format!("{target} is not a pull request"))
            .hint("Give its number or its URL."));
    };
    let here = Repo::discover(&app.folder).unwrap_or_default();
    let remotes = app.remotes(here.as_ref());
    let named_remote = |repo: &RepoName| {
        remotes.iter().find(|remote| {
            remote.repo.is(repo)
                && host.as_ref().is_none_or(|host| {
                    remote::host(Some(&remote.host)).is_ok_and(|found| found == *host)
                })
        })
    };
    let (host_name, repo) = match repo {
        Some(repo) => (
            remote::host(
                host.as_deref()
                    .or(named_remote(repo).map(|remote| remote.host.as_str())),
            )?,
            repo.clone(),
        ),
        None => app.home(&remotes)?.ok_or_else(|| {
            Error::input(format!(
                "no GitHub remote here says which repository has pull request {number}"
            ))
            .hint(format!("Name it as owner/repo#{number}."))
        })?,
    };
    Ok(PullLocation {
        clone: here.zip(named_remote(&repo).cloned()),
        host: host_name,
        repo,
        number: *number,
    })
}

/// Reads a pull request and fetches its commits. `with_tip` also fetches a base branch that may have moved on.
pub(super) fn open_pull(
    app: &App,
    target: &Target,
    with_tip: bool,
) -> Result<(ResolvedChange, PullFacts)> {
    let located = locate(app, target)?;
    let github = app.github(&located.host)?;
    let mut facts = github.pull(&located.repo, located.number)?;
    let (repo, source) = repository_for(app, located, &facts)?;
    let store = app.store()?;
    let tip_ref = format!(
        "{}/base/{}",
        digest([facts.pull.repo.to_string().to_lowercase()]),
        digest([&facts.base_name])
    );
    if with_tip || !repo.has_commit(&facts.head) || !repo.has_commit(&facts.base) {
        let _alone = store.lock(&repo.common_dir().to_string_lossy())?;
        fetch(&repo, &source, &github, &facts, &tip_ref)?;
        if !repo.has_commit(&facts.head) {
            // It was pushed to between the two requests.
            facts = github.pull(&facts.pull.repo, facts.pull.number)?;
        }
    }
    if !repo.has_commit(&facts.head) {
        return Err(Error::unfinished(format!(
            "the pull request's head {} is not in the repository yet",
            facts.head.short()
        ))
        .hint("Try again shortly."));
    }
    let known_base = Some(facts.base.clone()).filter(|base| repo.has_commit(base));
    let fetched_tip = repo.fetched(&tip_ref).filter(|tip| {
        with_tip
            || known_base
                .as_ref()
                .is_none_or(|base| repo.is_ancestor(base, tip))
    });
    let base_tip: CommitId = fetched_tip
        .or(known_base.clone())
        .ok_or_else(|| Error::unfinished("the base branch could not be fetched"))?;
    // A base branch that has merged the change would leave no diff, so then the base that GitHub recorded counts.
    let diverged_from = known_base
        .as_ref()
        .filter(|_| repo.is_ancestor(&facts.head, &base_tip))
        .unwrap_or(&base_tip);
    let change = Change {
        key: pull_key(&facts.pull.host, &facts.pull.repo, facts.pull.number),
        title: facts.title.clone(),
        description: crate::config::redact(&facts.description).into(),
        author: facts.author.clone(),
        base_name: facts.base_name.clone(),
        head_name: facts.head_name.clone(),
        base: repo.merge_base(diverged_from, &facts.head)?,
        base_tip,
        head: facts.head.clone(),
        pull: Some(facts.pull.clone()),
    };
    repo.keep(&change.head);
    store.put(
        &PULL,
        change.key.as_str(),
        "",
        &(change.clone(), repo.git_dir().into()),
    )?;
    Ok((with_rules(app, &repo, change)?, facts))
}

/// The repository to keep a pull request's commits in, and what to fetch them from.
pub(super) fn repository_for(
    app: &App,
    located: PullLocation,
    facts: &PullFacts,
) -> Result<(Repo, String)> {
    Ok(match located.clone {
        Some((repo, remote)) if remote.host == located.host => (repo, remote.name),
        Some((repo, _)) => (repo, facts.clone_url.clone()),
        None => {
            crate::files::private_folder(&app.folders.cache)?;
            let path = app
                .folders
                .cache
                .join("clones")
                .join(format!("{}/{}.git", located.host, facts.pull.repo).to_lowercase());
            let _alone = app.store()?.lock(&path.to_string_lossy())?;
            (Repo::bare(&path)?, facts.clone_url.clone())
        }
    })
}

pub(super) fn pull_ref(facts: &PullFacts, number: u64) -> (String, String) {
    (
        format!("refs/pull/{number}/head"),
        format!(
            "{}/pull/{number}",
            digest([facts.pull.repo.to_string().to_lowercase()])
        ),
    )
}

fn fetch(
    repo: &Repo,
    source: &str,
    github: &Github,
    facts: &PullFacts,
    tip_ref: &str,
) -> Result<()> {
    let credential = github.credential(&facts.clone_url);
    let (theirs, ours) = pull_ref(facts, facts.pull.number);
    let with_base = |base: &str| {
        repo.fetch(
            source,
            &[(&theirs, &ours), (base, tip_ref)],
            credential.as_ref(),
        )
    };
    // The base branch of an old pull request may be gone, while its commit is not.
    with_base(&format!("refs/heads/{}", facts.base_name))
        .or_else(|error| with_base(facts.base.as_str()).map_err(|_| error))
}
