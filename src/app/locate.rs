//! Finding a pull request's forge and repository, and the local git repository that holds its commits.

use super::application::App;
use crate::domain::ids::digest;
use crate::domain::target::without_scheme;
use crate::domain::target::{RepoName, Target};
use crate::error::{Error, Result};
use crate::files::private_folder;
use crate::forge::remote::{self, Remote};
use crate::forge::{PullFacts, ci_job};
use crate::git::Repo;

pub(super) struct PullLocation {
    pub host: String,
    pub repo: RepoName,
    pub number: u64,
    /// The clone that the user is in, if one of its remotes is this repository, and that remote.
    clone: Option<(Repo, Remote)>,
}

/// A local repository for a pull request's commits.
pub(super) struct LocalCopy {
    pub repo: Repo,
    /// The remote's name, or the URL, to fetch the commits from.
    pub source: String,
}

/// Those of the clone's remotes that are on a forge, the preferred one first.
pub(super) fn forge_remotes(app: &App, clone: Option<&Repo>) -> Result<Vec<Remote>> {
    match clone {
        Some(clone) => remote::recognise(&clone.remotes(), &app.settings.forge),
        None => Ok(Vec::new()),
    }
}

/// The host and repository that a bare pull request number means in `clone`, or outside any clone.
pub(super) fn default_repository(
    app: &App,
    clone: Option<&Repo>,
) -> Result<Option<(String, RepoName)>> {
    default_among(&forge_remotes(app, clone)?)
}

/// The forge of the clone here, unless that is the user's GitHub.
pub(super) fn implied_host(app: &App) -> Result<Option<String>> {
    let remotes = forge_remotes(app, Repo::discover(&app.folder).ok().flatten().as_ref())?;
    Ok(remote::implied_host(&remotes)?.map(String::from))
}

fn default_among(remotes: &[Remote]) -> Result<Option<(String, RepoName)>> {
    let (host, repo) = if let Some(repo) = remote::repository_override() {
        (None, repo)
    } else if let Some(first) = remotes.first() {
        (Some(first.host.as_str()), first.repo.clone())
    } else if let Some(repo) = ci_job::repository() {
        (None, repo)
    } else {
        return Ok(None);
    };
    Ok(Some((remote::host(host)?, repo)))
}

/// Fills in what `target` leaves out, without asking a forge.
pub(super) fn locate(app: &App, target: &Target) -> Result<PullLocation> {
    let Target::Pull { host, repo, number } = target else {
        return Err(Error::input(format!("{target} is not a pull request"))
            .hint("Give its number or its URL."));
    };
    // A pull request can be opened from anywhere, even from a clone that Tribunal cannot read.
    let clone = Repo::discover(&app.folder).unwrap_or_else(|error| {
        tracing::debug!(%error, "the clone here is not used");
        None
    });
    let remotes = forge_remotes(app, clone.as_ref())?;
    let (host, repo) = match repo {
        Some(repo) if host.is_some() => remote::host_and_repository(host.as_deref(), repo)?,
        Some(repo) => {
            let remote_host = find_remote(&remotes, None, repo)?.map(|remote| remote.host.as_str());
            (remote::host(remote_host.or(remote::implied_host(&remotes)?))?, repo.clone())
        }
        None => default_among(&remotes)?.ok_or_else(|| {
            Error::input(format!(
                "no remote here says which repository has pull request {number}"
            ))
            .hint(format!("Name it as owner/repo#{number}, or by its URL. For a server of your own, set GH_HOST, GITEA_URL or GITLAB_HOST."))
        })?,
    };
    let matching = find_remote(&remotes, Some(&host), &repo)?;
    Ok(PullLocation {
        clone: clone.zip(matching.cloned()),
        host,
        repo,
        number: *number,
    })
}

/// The first remote for `repo`. It must be on `host`, if that is given.
fn find_remote<'a>(
    remotes: &'a [Remote],
    host: Option<&str>,
    repo: &RepoName,
) -> Result<Option<&'a Remote>> {
    for remote in remotes.iter().filter(|remote| remote.repo.is(repo)) {
        let remote_host = remote::host(Some(&remote.host))?;
        if host.is_none_or(|host| without_scheme(host) == without_scheme(&remote_host)) {
            return Ok(Some(remote));
        }
    }
    Ok(None)
}

/// The user's clone, or else a bare repository in Tribunal's cache.
pub(super) fn local_copy(
    app: &App,
    location: PullLocation,
    facts: &PullFacts,
) -> Result<LocalCopy> {
    if let Some((repo, remote)) = location.clone {
        let source = if remote.host == location.host {
            remote.name
        } else {
            facts.clone_url.clone()
        };
        return Ok(LocalCopy { repo, source });
    }
    private_folder(&app.folders.cache)?;
    let name = format!("{}/{}.git", without_scheme(&location.host), facts.pull.repo).to_lowercase();
    let path = app.folders.cache.join("clones").join(name);
    let _lock = app.store()?.lock(&path.to_string_lossy())?;
    Ok(LocalCopy {
        repo: Repo::bare(&path)?,
        source: facts.clone_url.clone(),
    })
}

/// The name, under Tribunal's own refs, at which a pull request's fetched head is kept.
pub(super) fn local_pull_ref(repo: &RepoName, number: u64) -> String {
    format!("{}/pull/{number}", repository_digest(repo))
}

/// The name, under Tribunal's own refs, at which a branch's fetched tip is kept.
pub(super) fn local_branch_ref(repo: &RepoName, branch: &str) -> String {
    format!("{}/base/{}", repository_digest(repo), digest([branch]))
}

fn repository_digest(repo: &RepoName) -> String {
    digest([repo.to_string().to_lowercase()])
}
