//! Which forge and repository a git remote means, and connecting to that forge.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use url::Url;

pub use super::github::hosts::{TOKEN_VARIABLES, host, repository_override};
use super::github::{Github, hosts};
use super::interface::Forge;
use crate::config::file::GithubSettings;
use crate::domain::target::RepoName;
use crate::error::Result;

/// A git remote that is on a forge.
#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    pub host: String,
    pub repo: RepoName,
}

/// Connects to the forge at `host`. It may keep replies in the folder `cache`.
pub fn connect(host: &str, settings: &GithubSettings, cache: &Path) -> Result<Arc<dyn Forge>> {
    Ok(Arc::new(Github::connect(host, settings, cache)?))
}

/// Those of a clone's remotes that are on a forge. Each of `remotes` is a name and a URL.
pub fn recognise(remotes: &[(String, String)], settings: &GithubSettings) -> Vec<Remote> {
    let mut recognised = Vec::new();
    for (name, url) in remotes {
        if let Some((host, repo)) = host_and_repository(url)
            && hosts::is_github(&host, settings)
        {
            recognised.push(Remote {
                name: name.clone(),
                host,
                repo,
            });
        }
    }
    recognised
}

/// The `owner/name` of each remote that has one, whichever server it is on.
pub fn repository_names(remotes: &[(String, String)]) -> Vec<RepoName> {
    let urls = remotes.iter().filter_map(|(_, url)| parse_git_url(url));
    urls.filter_map(|url| repository_in(&url)).collect()
}

fn host_and_repository(remote_url: &str) -> Option<(String, RepoName)> {
    let url = parse_git_url(remote_url)?;
    let repo = repository_in(&url)?;
    let mut host = url.host_str()?.to_lowercase();
    if url.scheme().contains("ssh")
        && host != hosts::PUBLIC_HOST
        && let Some(real_host) = host_behind_ssh_alias(&host)
    {
        host = real_host;
    }
    Some((hosts::canonical(host), repo))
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

/// The last two parts of the URL's path.
fn repository_in(url: &Url) -> Option<RepoName> {
    let mut segments = url.path_segments()?.filter(|segment| !segment.is_empty());
    let name = segments.next_back()?;
    let owner = segments.next_back()?;
    let name = name.strip_suffix(".git").unwrap_or(name);
    RepoName::parse(&format!("{owner}/{name}"))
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
            ("https://Git.Example/x/a/b", Some("git.example a/b")),
            ("https://github.com/only-one", None),
            ("../folder:a/b", None),
            ("/srv/a/b.git", None),
        ];
        for (url, expected) in cases {
            let found = host_and_repository(url).map(|(host, repo)| format!("{host} {repo}"));
            assert_eq!(found.as_deref(), expected, "{url}");
        }
    }
}
