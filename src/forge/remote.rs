//! Which host and repository a remote means, where that host's API is, and which token belongs to it.

use std::process::{Command, Stdio};

use url::Url;

use crate::config::{file, variable};
use crate::domain::target::RepoName;
use crate::error::{Error, Result};

const GITHUB: &str = "github.com";

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    pub host: String,
    pub repo: RepoName,
}

/// Those of a clone's remotes that are on a GitHub host.
pub fn recognise(remotes: &[(String, String)], settings: &file::GithubSettings) -> Vec<Remote> {
    let is_forge = |host: &str| {
        host.contains("github")
            || is_trusted(host, settings)
            || variable("GITHUB_API_URL").is_some()
    };
    let remote = |(name, url): &(String, String)| {
        let (host, repo) = parse(url).filter(|(host, _)| is_forge(host))?;
        Some(Remote {
            name: name.clone(),
            host,
            repo,
        })
    };
    remotes.iter().filter_map(remote).collect()
}

fn parse(remote: &str) -> Option<(String, RepoName)> {
    let url = match remote.split_once(':') {
        Some((_, rest)) if rest.starts_with("//") => Url::parse(remote),
        Some((host, path)) if !host.contains('/') => {
            Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/')))
        }
        _ => return None,
    };
    let url = url.ok()?;
    let mut segments = url
        .path_segments()?
        .rev()
        .filter(|segment| !segment.is_empty());
    let (name, owner) = (segments.next()?, segments.next()?);
    let repo = RepoName::parse(&format!(
        "{owner}/{}",
        name.strip_suffix(".git").unwrap_or(name)
    ))?;
    let mut host = url.host_str()?.to_lowercase();
    if url.scheme().contains("ssh") && host != GITHUB {
        host = behind_alias(&host).unwrap_or(host);
    }
    // An alias that SSH cannot explain, such as `github-work` or `github.com-work`, is taken at its word.
    let is_alias =
        host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));
    Some((
        if is_alias || ["ssh.github.com", "www.github.com"].contains(&host.as_str()) {
            GITHUB.into()
        } else {
            host
        },
        repo,
    ))
}

fn behind_alias(alias: &str) -> Option<String> {
    let settings = Command::new("ssh")
        .args(["-G", "--", alias])
        .stdin(Stdio::null())
        .output()
        .ok()?
        .stdout;
    String::from_utf8_lossy(&settings)
        .lines()
        .find_map(|line| line.strip_prefix("hostname "))
        .map(str::to_lowercase)
}

fn is_hosted(host: &str) -> bool {
    host == GITHUB || host.ends_with(".ghe.com")
}

/// Whether the user has named `host` as a GitHub server of theirs.
fn is_trusted(host: &str, settings: &file::GithubSettings) -> bool {
    is_hosted(host)
        || settings
            .hosts
            .iter()
            .chain(&variable("GH_HOST"))
            .any(|known| known.eq_ignore_ascii_case(host))
}

fn endpoint_variable(name: &str) -> Result<Option<Url>> {
    let parse = |text: String| {
        let url = Url::parse(text.trim_end_matches('/'))
            .ok()
            .filter(|url| url.scheme().starts_with("http"));
        url.ok_or_else(|| {
            Error::input(format!("{name} is not an HTTP URL")).hint("Correct it or unset it.")
        })
    };
    variable(name).map(parse).transpose()
}

/// The host to use where a target or remote names `named`. `GITHUB_API_URL` overrides them all.
pub fn host(named: Option<&str>) -> Result<String> {
    let overridden = endpoint_variable("GITHUB_API_URL")?
        .and_then(|url| Some(url.host_str()?.trim_start_matches("api.").to_owned()));
    Ok(overridden
        .or(named.map(String::from))
        .or_else(|| variable("GH_HOST"))
        .unwrap_or_else(|| GITHUB.into())
        .to_lowercase())
}

pub struct Endpoints {
    /// With no trailing slash.
    pub rest: String,
    pub graphql: String,
}

pub fn endpoints(host: &str) -> Result<Endpoints> {
    let usual = if is_hosted(host) {
        format!("https://api.{host}")
    } else {
        format!("https://{host}/api/v3")
    };
    let rest = endpoint_variable("GITHUB_API_URL")?
        .map_or(usual, |url| url.as_str().trim_end_matches('/').into());
    let beside_rest = format!("{}/graphql", rest.strip_suffix("/v3").unwrap_or(&rest));
    Ok(Endpoints {
        graphql: endpoint_variable("GITHUB_GRAPHQL_URL")?.map_or(beside_rest, String::from),
        rest,
    })
}

pub const TOKEN_VARIABLES: [&str; 4] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
];

/// The user's token for `host`. A link to a host that they never named gets only what `gh` holds for that very host.
pub fn token(host: &str, settings: &file::GithubSettings) -> Result<Option<String>> {
    let [hosted, hosted_too, enterprise, enterprise_too] = TOKEN_VARIABLES;
    let names: &[&str] = match () {
        () if is_hosted(host) => &[hosted, hosted_too],
        () if variable("GITHUB_API_URL").is_some() => {
            &[enterprise, enterprise_too, hosted, hosted_too]
        }
        () if is_trusted(host, settings) => &[enterprise, enterprise_too],
        () => &[],
    };
    let token = names
        .iter()
        .find_map(|name| variable(name))
        .or_else(|| token_from_gh(host));
    if token
        .as_ref()
        .is_some_and(|token| !token.chars().all(|c| c.is_ascii_graphic()))
    {
        return Err(
            Error::input("the GitHub token has a space or a line break inside it")
                .hint("Copy it again."),
        );
    }
    Ok(token)
}

fn token_from_gh(host: &str) -> Option<String> {
    let mut gh = Command::new("gh");
    for name in TOKEN_VARIABLES {
        gh.env_remove(name);
    }
    let output = gh
        .args(["auth", "token", &format!("--hostname={host}")])
        .stdin(Stdio::null())
        .output()
        .ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .filter(|token| output.status.success() && !token.is_empty())
}

/// How to give Tribunal a token for `host`.
pub fn sign_in_hint(host: &str) -> String {
    if is_hosted(host) || variable("GITHUB_API_URL").is_some() {
        return "Set GH_TOKEN, or sign in with `gh auth login`.".into();
    }
    format!(
        "Sign in with `gh auth login --hostname {host}`, or set GH_ENTERPRISE_TOKEN and GH_HOST={host}."
    )
}
