//! Which hosts are GitHub, where each one's API is, and which token belongs to it.

use crate::forge::http::parse_url;
use std::process::{Command, Stdio};

use url::Url;

use crate::config::file::ForgeSettings;
use crate::config::variable;
use crate::domain::target::{RepoName, without_scheme};
use crate::error::{Error, Result};

pub const PUBLIC_HOST: &str = "github.com";
const PUBLIC_HOST_ALIASES: [&str; 2] = ["ssh.github.com", "www.github.com"];

const API_VARIABLE: &str = "GITHUB_API_URL";
const CLOUD_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER_TOKENS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Every environment variable that may hold a token.
pub const TOKEN_VARIABLES: [&str; 4] = [
    CLOUD_TOKENS[0],
    CLOUD_TOKENS[1],
    SERVER_TOKENS[0],
    SERVER_TOKENS[1],
];

pub struct Endpoints {
    pub rest: Url,
    pub graphql: Url,
}

/// Whether GitHub itself runs `host`. Any other host is an Enterprise Server.
pub fn is_cloud(host: &str) -> bool {
    host == PUBLIC_HOST || host.ends_with(".ghe.com")
}

/// The Enterprise Servers that the user has named.
fn named_hosts(settings: &ForgeSettings) -> Vec<String> {
    let named = settings.hosts.iter().cloned().chain(variable("GH_HOST"));
    named
        .map(|host| host.trim_end_matches('/').to_lowercase())
        .collect()
}

fn is_named_server(host: &str, settings: &ForgeSettings) -> bool {
    named_hosts(settings)
        .iter()
        .any(|named| without_scheme(named) == without_scheme(host))
}

/// A link alone must not make a token cross a network unencrypted.
fn may_get_token(host: &str, settings: &ForgeSettings) -> bool {
    let Some(address) = host.strip_prefix("http://") else {
        return true;
    };
    let is_local = matches!(
        address.rsplit_once(':'),
        Some(("localhost" | "127.0.0.1" | "[::1]", _))
    );
    is_local || named_hosts(settings).iter().any(|named| named == host)
}

pub fn is_api_overridden() -> bool {
    variable(API_VARIABLE).is_some()
}

/// Whether a remote on `host` is taken to be on GitHub.
pub fn is_github(host: &str, settings: &ForgeSettings) -> bool {
    host.contains("github")
        || is_cloud(host)
        || is_named_server(host, settings)
        || is_api_overridden()
}

/// `github.com` for its other names, including SSH aliases such as `github-work` and `github.com-work`.
pub fn canonical(host: String) -> String {
    let is_ssh_alias =
        host.starts_with("github.com-") || (host.starts_with("github") && !host.contains('.'));
    if is_ssh_alias || PUBLIC_HOST_ALIASES.contains(&host.as_str()) {
        PUBLIC_HOST.into()
    } else {
        host
    }
}

/// The host to use when a target or a remote names `named`. `GITHUB_API_URL` overrides it.
pub fn host(named: Option<&str>) -> Result<String> {
    if let Some(api) = url_in_variable(API_VARIABLE)?
        && let Some(api_host) = api.host_str()
    {
        return Ok(api_host.trim_start_matches("api.").to_lowercase());
    }
    let host = match named {
        Some(named) => named.to_owned(),
        None => variable("GH_HOST").unwrap_or_else(|| PUBLIC_HOST.into()),
    };
    Ok(host.trim_end_matches('/').to_lowercase())
}

/// The repository that the user's environment names in place of the clone's.
pub fn repository_override() -> Option<RepoName> {
    RepoName::parse(&variable("GH_REPO")?).filter(|repo| !repo.owner.contains('/'))
}

fn url_in_variable(name: &str) -> Result<Option<Url>> {
    let Some(text) = variable(name) else {
        return Ok(None);
    };
    match Url::parse(text.trim_end_matches('/')) {
        Ok(url) if url.scheme().starts_with("http") => Ok(Some(url)),
        _ => {
            Err(Error::input(format!("{name} is not an HTTP URL")).hint("Correct it or unset it."))
        }
    }
}

pub fn endpoints(host: &str) -> Result<Endpoints> {
    let rest = match url_in_variable(API_VARIABLE)? {
        Some(url) => url,
        None => usual_rest_url(host)?,
    };
    let graphql = match url_in_variable("GITHUB_GRAPHQL_URL")? {
        Some(url) => url,
        None => graphql_beside(&rest)?,
    };
    Ok(Endpoints { rest, graphql })
}

fn usual_rest_url(host: &str) -> Result<Url> {
    if is_cloud(host) {
        parse_url(&format!("https://api.{host}"))
    } else if host.contains("://") {
        parse_url(&format!("{host}/api/v3"))
    } else {
        parse_url(&format!("https://{host}/api/v3"))
    }
}

fn graphql_beside(rest: &Url) -> Result<Url> {
    let rest = rest.as_str().trim_end_matches('/');
    let api = rest.strip_suffix("/v3").unwrap_or(rest);
    parse_url(&format!("{api}/graphql"))
}

/// The user's token for `host`. A host that the user never named gets only what `gh` holds for that same host.
pub fn token(host: &str, settings: &ForgeSettings) -> Option<String> {
    if !may_get_token(host, settings) {
        return None;
    }
    let names = if is_cloud(host) {
        CLOUD_TOKENS.to_vec()
    } else if is_api_overridden() {
        [SERVER_TOKENS, CLOUD_TOKENS].concat()
    } else if is_named_server(host, settings) {
        SERVER_TOKENS.to_vec()
    } else {
        Vec::new()
    };
    let from_variable = names.into_iter().find_map(variable);
    from_variable.or_else(|| token_from_gh(without_scheme(host)))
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
        .inspect_err(|error| tracing::debug!(%error, "gh could not be asked for a token"))
        .ok()?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    (output.status.success() && !token.is_empty()).then_some(token)
}

pub fn sign_in_hint(host: &str) -> String {
    if is_cloud(host) || is_api_overridden() {
        return "Set GH_TOKEN, or sign in with `gh auth login`.".into();
    }
    format!(
        "Sign in with `gh auth login --hostname {host}`, or set GH_ENTERPRISE_TOKEN and GH_HOST={host}. \
         If this server is Gitea, Forgejo or GitLab, set GITEA_URL or GITLAB_HOST to its URL."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_own_api_urls() {
        let cases = [
            ("github.com", "api.github.com/", "api.github.com/graphql"),
            ("x.ghe.com", "api.x.ghe.com/", "api.x.ghe.com/graphql"),
            ("git.test", "git.test/api/v3", "git.test/api/graphql"),
        ];
        for (host, expected_rest, expected_graphql) in cases {
            let rest = usual_rest_url(host).unwrap();
            assert_eq!(rest.as_str(), format!("https://{expected_rest}"));
            let graphql = graphql_beside(&rest).unwrap();
            assert_eq!(graphql.as_str(), format!("https://{expected_graphql}"));
        }
    }

    #[test]
    fn aliases_of_the_public_host_are_recognised() {
        let cases = [
            ("github-work", "github.com"),
            ("github.com-work", "github.com"),
            ("ssh.github.com", "github.com"),
            ("github.example.test", "github.example.test"),
        ];
        for (host, expected) in cases {
            assert_eq!(canonical(host.into()), expected);
        }
    }
}
