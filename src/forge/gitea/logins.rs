//! The Gitea servers that the user has named, each with its own token.

use std::path::PathBuf;

use serde::Deserialize;

use crate::config::variable;
use crate::error::Result;
use crate::forge::server::{Server, ServerKind, client_folders, client_settings};

pub const TOKEN_VARIABLES: [&str; 1] = ["GITEA_TOKEN"];

#[derive(Deserialize)]
struct TeaSettings {
    logins: Vec<TeaLogin>,
}

#[derive(Deserialize)]
struct TeaLogin {
    url: String,
    token: Option<String>,
    ssh_host: Option<String>,
}

pub fn login_folders() -> Vec<PathBuf> {
    client_folders("tea")
}

/// The server in `GITEA_URL`, and then those that `tea` is signed in to.
pub fn named_servers() -> Result<Vec<Server>> {
    let mut servers = Vec::new();
    if let Some(server) = Server::in_variable(ServerKind::Gitea, "GITEA_URL")? {
        servers.push(Server {
            token: TOKEN_VARIABLES.into_iter().find_map(variable),
            ..server
        });
    }
    let settings: Option<TeaSettings> = client_settings(&login_folders());
    for login in settings.into_iter().flat_map(|settings| settings.logins) {
        if let Some(server) = Server::at(ServerKind::Gitea, &login.url) {
            let token = login.token.filter(|token| !token.is_empty());
            servers.push(Server {
                token,
                ssh_host: login.ssh_host,
                ..server
            });
        }
    }
    Ok(servers)
}
