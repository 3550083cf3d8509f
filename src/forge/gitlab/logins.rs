//! The GitLab servers that the user has named, each with its own token.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::config::variable;
use crate::error::Result;
use crate::forge::server::{Server, ServerKind, client_folders, client_settings};

pub const TOKEN_VARIABLES: [&str; 2] = ["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"];
const PUBLIC_HOST: &str = "gitlab.com";

#[derive(Deserialize)]
struct GlabSettings {
    hosts: BTreeMap<String, GlabHost>,
}

#[derive(Deserialize)]
struct GlabHost {
    api_protocol: Option<String>,
    api_host: Option<String>,
    subfolder: Option<String>,
    ssh_host: Option<String>,
    token: Option<String>,
}

pub fn login_folders() -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(variable("GLAB_CONFIG_DIR").map(PathBuf::from));
    folders.extend(client_folders("glab-cli"));
    folders
}

/// Each server that `glab` knows, with glab's name for it.
fn glab_servers() -> Vec<(String, Server)> {
    let settings: Option<GlabSettings> = client_settings(&login_folders());
    let server_of = |(name, host): (String, GlabHost)| {
        let filled = |value: Option<String>| value.filter(|value| !value.is_empty());
        let scheme = filled(host.api_protocol).unwrap_or_else(|| "https".into());
        let address = filled(host.api_host).unwrap_or_else(|| name.clone());
        let url = format!(
            "{scheme}://{address}/{}",
            host.subfolder.unwrap_or_default()
        );
        let ssh_host = filled(host.ssh_host).or(Some(name.clone()));
        Some((
            name,
            Server {
                ssh_host,
                token: filled(host.token),
                ..Server::at(ServerKind::Gitlab, &url)?
            },
        ))
    };
    settings
        .into_iter()
        .flat_map(|settings| settings.hosts)
        .filter_map(server_of)
        .collect()
}

/// The server in `GITLAB_HOST` or else gitlab.com, and then those that `glab` knows.
pub fn named_servers() -> Result<Vec<Server>> {
    let mut servers: Vec<Server> = glab_servers()
        .into_iter()
        .map(|(_, server)| server)
        .collect();
    // With no scheme of its own, the variable means the server as glab knows it.
    let known = servers
        .iter()
        .find(|server| Some(server.name()) == variable("GITLAB_HOST"))
        .cloned();
    let named = known.or(Server::in_variable(ServerKind::Gitlab, "GITLAB_HOST")?);
    if let Some(server) = named.or_else(|| Server::at(ServerKind::Gitlab, PUBLIC_HOST)) {
        servers.insert(
            0,
            Server {
                token: TOKEN_VARIABLES.into_iter().find_map(variable),
                ..server
            },
        );
    }
    Ok(servers)
}

/// The token that `glab` keeps in the system's keyring for `server`.
pub fn token_in_keyring(server: &Server) -> Option<String> {
    let (name, _) = glab_servers()
        .into_iter()
        .find(|(_, known)| known.url == server.url)?;
    let mut glab = Command::new("glab");
    // glab would answer with one of these for any host.
    for name in TOKEN_VARIABLES.into_iter().chain(["OAUTH_TOKEN"]) {
        glab.env_remove(name);
    }
    let output = glab
        .args(["config", "get", "token", &format!("--host={name}")])
        .envs([
            ("GLAB_CHECK_UPDATE", "false"),
            ("GLAB_SEND_TELEMETRY", "false"),
        ])
        .stdin(Stdio::null())
        .output()
        .inspect_err(|error| tracing::debug!(%error, "glab could not be asked for a token"))
        .ok()?;
    let token = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    (output.status.success() && !token.is_empty()).then_some(token)
}
