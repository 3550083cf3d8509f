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
pub struct Opened {
    pub change: Change,
    pub rules: Rules,
    pub git_dir: PathBuf,
    /// When the forge was last read, if this is a copy from the cache.
    pub cached_at: Option<i64>,
    /// Why the forge could not be read.
    pub offline: Option<Error>,
}

impl Opened {
    /// Says how old the data is, when it is not fresh.
    pub fn staleness(&self) -> Option<String> {
        let (at, cause) = self.cached_at.zip(self.offline.as_ref())?;
        Some(format!("offline, showing data from {} ago ({})", age(now() - at), cause.message))
    }
}

/// A pull request's whereabouts.
pub(super) struct Located {
    pub host: String,
    pub repo: RepoName,
    pub number: u64,
    /// The user's clone of it, and the remote there.
    clone: Option<(Repo, Remote)>,
}

impl App {
    /// The change as it is now or, if the forge does not answer, as it was last read.
    pub fn open(&self, target: &Target) -> Result<Opened> {
        match self.open_fresh(target) {
            Err(error) if error.kind == ErrorKind::Offline => match self.open_cached(target)? {
                Some(opened) => Ok(Opened { offline: Some(error), ..opened }),
                None => Err(error),
            },
            opened => opened,
        }
    }

    /// Without waiting for the network, if the change has been opened before.
    pub fn open_quickly(&self, target: &Target) -> Result<Opened> {
        self.open_cached(target)?.map_or_else(|| self.open_fresh(target), Ok)
    }

    pub fn open_fresh(&self, target: &Target) -> Result<Opened> {
        match target {
            Target::Range { base, head } => self.open_range(&self.clone_here()?, base.as_deref(), head),
            Target::Pull { .. } => Ok(self.open_pull(target, false)?.0),
        }
    }

    fn open_cached(&self, target: &Target) -> Result<Option<Opened>> {
        if !matches!(target, Target::Pull { .. }) {
            return Ok(None);
        }
        let Located { host, repo, number, .. } = self.locate(target)?;
        let Some(stored) = self.store()?.stored(&PULL, pull_key(&host, &repo, number).as_str(), "")? else {
            return Ok(None);
        };
        let (change, git_dir) = stored.value;
        let Some(repo) =
            Repo::open(&git_dir).ok().filter(|repo| repo.has_commit(&change.head) && repo.has_commit(&change.base_tip))
        else {
            return Ok(None);
        };
        Ok(Some(Opened { cached_at: Some(stored.at), ..self.opened(&repo, change)? }))
    }

    pub(super) fn opened(&self, repo: &Repo, change: Change) -> Result<Opened> {
        let rules = self.settings.rules(repo.read(&change.base_tip, REPOSITORY_FILE)?.as_deref())?;
        Ok(Opened { change, rules, git_dir: repo.git_dir().into(), cached_at: None, offline: None })
    }

    pub(super) fn open_range(&self, repo: &Repo, base: Option<&str>, head: &str) -> Result<Opened> {
        let (head_name, head) = repo.resolve(head)?;
        let (base_name, base_tip) =
            repo.resolve(&base.map_or_else(|| self.default_branch(repo), |base| Ok(base.into()))?)?;
        let last = repo.commit(&head)?;
        // `main` and `origin/main` are one base, so that both give the same change and the same decisions.
        let base_branch =
            ["origin/", "upstream/"].iter().find_map(|remote| base_name.strip_prefix(remote)).unwrap_or(&base_name);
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
        self.opened(repo, change)
    }

    /// The forge's default branch, else what the clone suggests.
    pub(super) fn default_branch(&self, repo: &Repo) -> Result<String> {
        let Some(remote) = self.remotes(Some(repo)).into_iter().next() else { return repo.default_branch() };
        let (store, host) = (self.store()?, remote::host(Some(&remote.host))?);
        let scope = format!("{host}/{}", remote.repo);
        let name = match store.stored(&DEFAULT_BRANCH, &scope, "")?.filter(|kept| now() - kept.at < DEFAULT_BRANCH_KEPT)
        {
            Some(kept) => kept.value,
            None => {
                let name = self.github(&host).and_then(|github| github.default_branch(&remote.repo)).ok();
                store.put(&DEFAULT_BRANCH, &scope, "", &name)?;
                name
            }
        };
        let mut names = name.into_iter().flat_map(|name| [format!("{}/{name}", remote.name), name]);
        names.find(|name| repo.resolve(name).is_ok()).map_or_else(|| repo.default_branch(), Ok)
    }

    pub(super) fn locate(&self, target: &Target) -> Result<Located> {
        let Target::Pull { host, repo, number } = target else {
            return Err(Error::input(format!("{target} is not a pull request")).hint("Give its number or its URL."));
        };
        let here = Repo::discover(&self.folder).unwrap_or_default();
        let remotes = self.remotes(here.as_ref());
        let named_remote = |repo: &RepoName| {
            remotes.iter().find(|remote| {
                remote.repo.is(repo)
                    && host
                        .as_ref()
                        .is_none_or(|host| remote::host(Some(&remote.host)).is_ok_and(|found| found == *host))
            })
        };
        let (host_name, repo) = match repo {
            Some(repo) => {
                (remote::host(host.as_deref().or(named_remote(repo).map(|remote| remote.host.as_str())))?, repo.clone())
            }
            None => self.home(&remotes)?.ok_or_else(|| {
                Error::input(format!("no GitHub remote here says which repository has pull request {number}"))
                    .hint(format!("Name it as owner/repo#{number}."))
            })?,
        };
        Ok(Located { clone: here.zip(named_remote(&repo).cloned()), host: host_name, repo, number: *number })
    }

    /// Reads a pull request and fetches its commits. `with_tip` also fetches a base branch that may have moved on.
    pub(super) fn open_pull(&self, target: &Target, with_tip: bool) -> Result<(Opened, PullFacts)> {
        let located = self.locate(target)?;
        let github = self.github(&located.host)?;
        let mut facts = github.pull(&located.repo, located.number)?;
        let (repo, source) = self.repository_for(located, &facts)?;
        let store = self.store()?;
        let tip_ref =
            format!("{}/base/{}", digest([facts.pull.repo.to_string().to_lowercase()]), digest([&facts.base_name]));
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
        let fetched_tip = repo
            .fetched(&tip_ref)
            .filter(|tip| with_tip || known_base.as_ref().is_none_or(|base| repo.is_within(base, tip)));
        let base_tip: CommitId = fetched_tip
            .or(known_base.clone())
            .ok_or_else(|| Error::unfinished("the base branch could not be fetched"))?;
        // A base branch that has merged the change would leave no diff, so then the base that GitHub recorded counts.
        let diverged_from = known_base.as_ref().filter(|_| repo.is_within(&facts.head, &base_tip)).unwrap_or(&base_tip);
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
        store.put(&PULL, change.key.as_str(), "", &(change.clone(), repo.git_dir().into()))?;
        Ok((self.opened(&repo, change)?, facts))
    }

    /// The repository to keep a pull request's commits in, and what to fetch them from.
    pub(super) fn repository_for(&self, located: Located, facts: &PullFacts) -> Result<(Repo, String)> {
        Ok(match located.clone {
            Some((repo, remote)) if remote.host == located.host => (repo, remote.name),
            Some((repo, _)) => (repo, facts.clone_url.clone()),
            None => {
                crate::files::private_folder(&self.folders.cache)?;
                let path = self
                    .folders
                    .cache
                    .join("clones")
                    .join(format!("{}/{}.git", located.host, facts.pull.repo).to_lowercase());
                let _alone = self.store()?.lock(&path.to_string_lossy())?;
                (Repo::bare(&path)?, facts.clone_url.clone())
            }
        })
    }
}

pub(super) fn pull_ref(facts: &PullFacts, number: u64) -> (String, String) {
    (
        format!("refs/pull/{number}/head"),
        format!("{}/pull/{number}", digest([facts.pull.repo.to_string().to_lowercase()])),
    )
}

fn fetch(repo: &Repo, source: &str, github: &Github, facts: &PullFacts, tip_ref: &str) -> Result<()> {
    let credential = github.credential(&facts.clone_url);
    let (theirs, ours) = pull_ref(facts, facts.pull.number);
    let with_base = |base: &str| repo.fetch(source, &[(&theirs, &ours), (base, tip_ref)], credential.as_ref());
    // The base branch of an old pull request may be gone, while its commit is not.
    with_base(&format!("refs/heads/{}", facts.base_name))
        .or_else(|error| with_base(facts.base.as_str()).map_err(|_| error))
}
