//! Which forge and repository a git remote or a target means, and connecting to that forge.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use url::Url;

use super::gitea::{self, Gitea};
pub use super::github::hosts::repository_override;
use super::github::{Github, hosts};
use super::gitlab::{self, Gitlab};
use super::interface::Forge;
use super::server::{Server, ServerKind};
use crate::config::file::ForgeSettings;
use crate::domain::target::{RepoName, host_of, without_scheme};
use crate::error::Result;

/// A git remote that is on a forge.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    pub host: String,
    pub repo: RepoName,
}

/// Every environment variable that may hold a forge's token.
pub fn token_variables() -> impl Iterator<Item = &'static str> {
    hosts::TOKEN_VARIABLES
        .into_iter()
        .chain(gitea::TOKEN_VARIABLES)
        .chain(gitlab::TOKEN_VARIABLES)
}

/// The folders in which the clients of Gitea and GitLab keep their tokens.
pub fn login_folders() -> Vec<PathBuf> {
    [gitea::login_folders(), gitlab::login_folders()].concat()
}

/// The servers that the user has named or signed in to, other than GitHub's.
fn named_servers() -> Result<&'static [Server]> {
    static SERVERS: LazyLock<Result<Vec<Server>>> =
        LazyLock::new(|| Ok([gitea::named_servers()?, gitlab::named_servers()?].concat()));
    SERVERS.as_deref().map_err(Clone::clone)
}

/// A server that only its name tells from GitHub. It has no token.
fn guessed_server(host: &str) -> Option<Server> {
    if host.contains("github") || hosts::is_api_overridden() {
        None
    } else if host.contains("gitlab") {
        Server::at(ServerKind::Gitlab, host)
    } else if host == "codeberg.org" || host.contains("gitea") || host.contains("forgejo") {
        Server::at(ServerKind::Gitea, host)
    } else {
        None
    }
}

/// `None` means GitHub. Where several logins are for one server, the first with a token counts.
fn server_of(host: &str) -> Result<Option<Server>> {
    if hosts::is_cloud(host) {
        return Ok(None);
    }
    let named = named_servers()?
        .iter()
        .filter(|server| server.name() == without_scheme(host));
    Ok(named
        .min_by_key(|server| server.token.is_none())
        .cloned()
        .or_else(|| guessed_server(host)))
}

/// Connects to the forge at `host`. It may keep replies in the folder `cache`.
pub fn connect(host: &str, settings: &ForgeSettings, cache: &Path) -> Result<Arc<dyn Forge>> {
    Ok(match server_of(host)? {
        Some(server) if server.kind == ServerKind::Gitea => {
            Arc::new(Gitea::connect(host, &server, settings, cache)?)
        }
        Some(server) => Arc::new(Gitlab::connect(host, server, settings, cache)?),
        None => Arc::new(Github::connect(host, settings, cache)?),
    })
}

/// The host to use when a target or a remote names `named`. With none, that is the user's GitHub.
pub fn host(named: Option<&str>) -> Result<String> {
    match named {
        Some(named) if server_of(named)?.is_some() => Ok(named.into()),
        _ => hosts::host(named),
    }
}

/// As [`host`], together with the repository. A server's own folder may still be a part of `repo`.
pub fn host_and_repository(named: Option<&str>, repo: &RepoName) -> Result<(String, RepoName)> {
    if let Some(named) = named.filter(|named| !hosts::is_cloud(named)) {
        for server in named_servers()? {
            if let Some(repo) = server.repository_at(named, &repo.to_string()) {
                return Ok((server.name(), repo));
            }
        }
    }
    Ok((host(named)?, repo.clone()))
}

/// The host that a bare `owner/name` means in a clone with these remotes, if that is not the user's GitHub.
pub fn implied_host(remotes: &[Remote]) -> Result<Option<&str>> {
    let Some(first) = remotes.first() else {
        return Ok(None);
    };
    Ok(server_of(&first.host)?.map(|_| first.host.as_str()))
}

/// Those of a clone's remotes that are on a forge. Each of `remotes` is a name and a URL.
pub fn recognise(remotes: &[(String, String)], settings: &ForgeSettings) -> Result<Vec<Remote>> {
    let mut recognised = Vec::new();
    for (name, url) in remotes {
        if let Some(url) = parse_git_url(url)
            && let Some((host, repo)) = forge_repository(&url, settings)?
        {
            recognised.push(Remote {
                name: name.clone(),
                host,
                repo,
            });
        }
    }
    Ok(recognised)
}

/// The host of the first of `remotes` that has one, whether or not it is a known forge.
pub fn first_host(remotes: &[(String, String)]) -> Option<String> {
    remotes
        .iter()
        .find_map(|(_, url)| host_in(&parse_git_url(url)?))
}

fn forge_repository(url: &Url, settings: &ForgeSettings) -> Result<Option<(String, RepoName)>> {
    let (Some(host), Some(repo)) = (host_in(url), repository_in(url)) else {
        return Ok(None);
    };
    if !hosts::is_cloud(&host) {
        for server in named_servers()? {
            let found = if url.scheme().starts_with("http") {
                server.repository_at(&host, &repo.to_string())
            } else {
                server.takes_ssh_at(&host).then(|| repo.clone())
            };
            if let Some(repo) = found {
                return Ok(Some((server.name(), repo)));
            }
        }
    }
    if !hosts::is_github(&host, settings) {
        return Ok(guessed_server(&host).map(|_| (host, repo)));
    }
    // With one API for every remote, a remote's port says nothing.
    let host = match url.host_str() {
        Some(name) if hosts::is_api_overridden() && url.scheme().starts_with("http") => name.into(),
        _ => host,
    };
    Ok(Some((host, without_groups(repo))))
}

/// The names of each remote that has one, whichever server it is on.
pub fn repository_names(remotes: &[(String, String)]) -> Vec<RepoName> {
    let urls = remotes.iter().filter_map(|(_, url)| parse_git_url(url));
    let names = urls.filter_map(|url| repository_in(&url));
    names
        .flat_map(|name| [name.clone(), without_groups(name)])
        .collect()
}

/// The last two parts of the name.
fn without_groups(repo: RepoName) -> RepoName {
    RepoName {
        owner: repo.owner.rsplit('/').next().unwrap_or_default().into(),
        ..repo
    }
}

fn host_in(url: &Url) -> Option<String> {
    let mut host = host_of(url)?.to_lowercase();
    if url.scheme().contains("ssh")
        && host != hosts::PUBLIC_HOST
        && let Some(real_host) = host_behind_ssh_alias(&host)
    {
        host = real_host;
    }
    Some(hosts::canonical(host))
}

/// Reads a URL, or git's short form `user@host:path`. A local path gives `None`.
fn parse_git_url(text: &str) -> Option<Url> {
    let (before_colon, after_colon) = text.split_once(':')?;
    if after_colon.starts_with("//") {
        return Url::parse(text).ok();
    }
    if before_colon.contains('/') {
        return None;
    }
    let path = after_colon.trim_start_matches('/');
    Url::parse(&format!("ssh://{before_colon}/{path}")).ok()
}

fn repository_in(url: &Url) -> Option<RepoName> {
    let path = url.path().trim_matches('/');
    RepoName::parse(path.strip_suffix(".git").unwrap_or(path))
}

/// The host that the user's SSH settings give for `alias`.
fn host_behind_ssh_alias(alias: &str) -> Option<String> {
    let output = Command::new("ssh")
        .args(["-G", "--", alias])
        .stdin(Stdio::null())
        .output()
        .inspect_err(|error| tracing::debug!(%error, "ssh could not explain a host name"))
        .ok()?;
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))
        .map(str::to_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_url_gives_its_host_and_repository() {
        let cases = [
            ("https://github.com/a/b.git", Some("github.com a/b")),
            ("https://www.github.com/a/b/", Some("github.com a/b")),
            ("git@github.com:a/b.git", Some("github.com a/b")),
            ("ssh://git@github.com:22/a/b", Some("github.com a/b")),
            ("https://Git.Example/x/a/b", Some("git.example x/a/b")),
            (
                "https://user@git.example:8443/a/b",
                Some("git.example:8443 a/b"),
            ),
            (
                "http://git.example:3000/a/b",
                Some("http://git.example:3000 a/b"),
            ),
            ("https://github.com/only-one", None),
            ("../folder:a/b", None),
            ("/srv/a/b.git", None),
        ];
        for (url, expected) in cases {
            let found = parse_git_url(url)
                .and_then(|url| Some(format!("{} {}", host_in(&url)?, repository_in(&url)?)));
            assert_eq!(found.as_deref(), expected, "{url}");
        }
    }
}
