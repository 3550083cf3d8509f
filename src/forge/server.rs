//! A Gitea, Forgejo or GitLab server, as the user's environment describes it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use url::Url;

use super::http::{BearerTransport, Client, ClientSettings, Paging, parse_url};
use crate::config::variable;
use crate::domain::target::{RepoName, without_scheme};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServerKind {
    /// Forgejo too, whose API descends from Gitea's.
    Gitea,
    Gitlab,
}

#[derive(Clone)]
pub struct Server {
    pub kind: ServerKind,
    /// The root of its pages, which may be a folder of its site.
    pub url: Url,
    /// Its name in SSH remotes, if that is another.
    pub ssh_host: Option<String>,
    pub token: Option<String>,
}

/// How a kind of server is spoken to.
pub struct ServerApi {
    pub product: &'static str,
    pub path: &'static str,
    pub page_size_parameter: &'static str,
    pub sign_in_hint: String,
}

impl Server {
    /// `address` is a URL, or a host that takes HTTPS.
    pub fn at(kind: ServerKind, address: &str) -> Option<Self> {
        let url = if address.contains("://") {
            address.into()
        } else {
            format!("https://{address}")
        };
        let url = Url::parse(&url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(Self {
            kind,
            url,
            ssh_host: None,
            token: None,
        })
    }

    /// The server that the variable `name` gives the address of, if it is set.
    pub fn in_variable(kind: ServerKind, name: &str) -> Result<Option<Self>> {
        let Some(address) = variable(name) else {
            return Ok(None);
        };
        let not_an_address =
            || Error::input(format!("{name} is not an HTTP URL")).hint("Correct it or unset it.");
        Self::at(kind, &address)
            .ok_or_else(not_an_address)
            .map(Some)
    }

    /// Its host name, with any port and folder. Pull requests are stored under this.
    pub fn name(&self) -> String {
        let port = self
            .url
            .port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        let host = self.url.host_str().unwrap_or_default();
        format!("{host}{port}{}", self.url.path().trim_end_matches('/'))
    }

    /// The repository at `path` on `host`, if that is on this server.
    pub fn repository_at(&self, host: &str, path: &str) -> Option<RepoName> {
        let address = format!("{}/{path}", without_scheme(host));
        RepoName::parse(address.strip_prefix(&self.name())?.strip_prefix('/')?)
    }

    pub fn takes_ssh_at(&self, host: &str) -> bool {
        let own_ssh_name = self
            .ssh_host
            .as_deref()
            .and_then(|named| named.split(':').next());
        self.url.host_str() == Some(host) || own_ssh_name == Some(host)
    }

    /// `host` is the name by which the caller knows this server.
    pub fn client(&self, host: &str, api: ServerApi, cache: &Path) -> Result<Client> {
        let root = self.url.as_str().trim_end_matches('/');
        let settings = ClientSettings {
            product: api.product,
            host: host.into(),
            api_urls: vec![parse_url(&format!("{root}{}", api.path))?],
            token: self.token.clone(),
            git_user: "oauth2",
            sign_in_hint: api.sign_in_hint,
            paging: Paging::Numbered {
                size_parameter: api.page_size_parameter,
            },
            write_gap: Duration::ZERO,
            cache_folder: cache.join(api.product.to_lowercase()),
        };
        Client::new(settings, |settings| {
            BearerTransport::new(&settings.api_urls[0], settings.token.as_deref())
        })
    }
}

/// The folders in which a command-line client called `name` may keep its settings.
pub fn client_folders(name: &str) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(variable("XDG_CONFIG_HOME").map(PathBuf::from));
    if let Some(usual) = directories::BaseDirs::new() {
        folders.extend([usual.home_dir().join(".config"), usual.config_dir().into()]);
    }
    folders
        .into_iter()
        .map(|folder| folder.join(name))
        .collect()
}

/// The `config.yml` in the first of `folders` that has one. One that cannot be read signs nobody in.
pub fn client_settings<T: DeserializeOwned>(folders: &[PathBuf]) -> Option<T> {
    let text = folders
        .iter()
        .find_map(|folder| std::fs::read_to_string(folder.join("config.yml")).ok())?;
    // glab marks a value as null when it replaces an empty one. The error is not logged, since it quotes the file.
    let settings = serde_saphyr::from_str(&text.replace("!!null ", "")).ok();
    if settings.is_none() {
        tracing::debug!(?folders, "a forge client's settings are not valid");
    }
    settings
}
