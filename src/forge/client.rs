//! Requests: tokens, redirects, paging, conditional reads and rate limits. A write is never sent twice from here.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use http::header::{ACCEPT, AUTHORIZATION, ETAG, IF_NONE_MATCH, LINK, LOCATION, RETRY_AFTER};
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::remote::{self, Endpoints};
use crate::config::file;
use crate::domain::ids::digest;
use crate::domain::text::{age, clip};
use crate::error::{Error, ErrorKind, Result};
use crate::git::Credential;
use crate::runtime::{block_on, http_client, root_cause};

const TIMEOUT: Duration = Duration::from_secs(30);
/// GitHub asks that writes be serial and a second apart.
const WRITE_GAP: Duration = Duration::from_secs(1);
/// A longer rate limit is reported rather than sat out.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const REPLY_LIMIT: usize = 200_000_000;
const PAGE_LIMIT: usize = 200;

pub struct Github {
    pub host: String,
    pub(super) endpoints: Endpoints,
    octocrab: Octocrab,
    token: Option<String>,
    replies: PathBuf,
    last_write: Mutex<Option<Instant>>,
    pub(super) viewer: OnceLock<String>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A write that is not known to have landed.
#[derive(Debug)]
pub enum Unsent {
    /// GitHub said no, so nothing was written.
    Refused(StatusCode, Error),
    /// It may have landed: look before sending it again.
    Unknown(Error),
}

impl From<Unsent> for Error {
    fn from(unsent: Unsent) -> Self {
        let (Unsent::Refused(_, error) | Unsent::Unknown(error)) = unsent;
        error
    }
}

/// A page as it was last read, which GitHub confirms free of charge.
#[derive(Serialize, Deserialize)]
struct Page {
    etag: Option<String>,
    next: Option<String>,
    body: Value,
}

impl Reply {
    fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// How long GitHub wants to be left alone, if this reply is a rate limit.
    fn limited_for(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<i64>().ok();
        let is_spent = number("x-ratelimit-remaining") == Some(0);
        let is_limit = match self.status.as_u16() {
            429 => true,
            403 => {
                is_spent
                    || self.headers.contains_key(RETRY_AFTER)
                    || self.message().to_lowercase().contains("rate limit")
            }
            200 if is_spent || self.body.len() < 2_000 => self.json()["errors"][0]["type"]
                .as_str()
                .is_some_and(|kind| kind.starts_with("RATE_LIMIT")),
            _ => false,
        };
        let reset = number("x-ratelimit-reset")
            .filter(|_| is_spent)
            .map(|at| at + 1 - jiff::Timestamp::now().as_second());
        is_limit.then(|| {
            Duration::from_secs(
                number("retry-after")
                    .or(reset)
                    .unwrap_or(60)
                    .max(1)
                    .unsigned_abs(),
            )
        })
    }

    /// GitHub's own words. Its `errors` are strings in some replies and objects in others.
    fn message(&self) -> String {
        let json = self.json();
        let details = json["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|error| match error.as_str().or(error["message"].as_str()) {
                Some(text) => text.to_owned(),
                None => error.to_string(),
            });
        let parts: Vec<String> = json["message"]
            .as_str()
            .map(String::from)
            .into_iter()
            .chain(details)
            .collect();
        if parts.is_empty() {
            self.status.canonical_reason().unwrap_or_default().into()
        } else {
            clip(&parts.join(": "), 500).into()
        }
    }
}

impl Github {
    pub fn connect(host: &str, settings: &file::GithubSettings, cache: &Path) -> Result<Self> {
        let endpoints = remote::endpoints(host)?;
        let unusable = |error: &dyn std::error::Error| {
            Error::unfinished(format!("no connection can be made: {}", root_cause(error)))
        };
        let http = http_client(&endpoints.rest)
            .read_timeout(TIMEOUT)
            .build()
            .map_err(|error| unusable(&error))?;
        // octocrab is built without its retries and redirects, and holds no token: `send` decides who gets that.
        let octocrab = block_on(async { Octocrab::builder().build_with_reqwest(http) })
            .map_err(|error| unusable(&error))?;
        Ok(Self {
            host: host.into(),
            endpoints,
            octocrab,
            token: remote::token(host, settings)?,
            replies: cache.join("github"),
            last_write: Mutex::default(),
            viewer: OnceLock::new(),
        })
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The token for git, if `clone_url` is on this host.
    pub fn credential(&self, clone_url: &str) -> Option<Credential<'_>> {
        let url = Url::parse(clone_url).ok()?;
        let is_ours =
            (url.scheme() == "https" && url.host_str() == Some(&self.host)) || self.is_api(&url);
        Some(Credential {
            site: url.origin().ascii_serialization(),
            token: self.token.as_deref().filter(|_| is_ours)?,
        })
    }

    fn is_api(&self, url: &Url) -> bool {
        [&self.endpoints.rest, &self.endpoints.graphql]
            .iter()
            .any(|api| Url::parse(api).is_ok_and(|api| api.origin() == url.origin()))
    }

    fn send(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Reply> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(ACCEPT, "application/vnd.github+json");
        if let Some(token) = self.token.as_ref().filter(|_| self.is_api(url)) {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        if let Some(etag) = etag {
            request = request.header(IF_NONE_MATCH, etag);
        }
        let reply: Result<Reply, Box<dyn std::error::Error + Send + Sync>> = block_on(async {
            let (parts, body) = self
                .octocrab
                .execute(self.octocrab.build_request(request, body)?)
                .await?
                .into_parts();
            Ok(Reply {
                status: parts.status,
                headers: parts.headers,
                body: Limited::new(body, REPLY_LIMIT)
                    .collect()
                    .await?
                    .to_bytes()
                    .into(),
            })
        });
        reply.map_err(|error| {
            Error::new(
                ErrorKind::Offline,
                format!("{} did not answer: {}", self.host, root_cause(&*error)),
            )
            .hint("Check the network and any proxy.")
        })
    }

    /// Sends a request, and sits out short rate limits: a limited request was not carried out.
    pub(super) fn exchange(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Reply, Unsent> {
        for attempt in 1.. {
            let reply = self
                .send(method, url, etag, body)
                .map_err(Unsent::Unknown)?;
            match reply.limited_for() {
                None => return Ok(reply),
                Some(wait) if wait <= LONGEST_WAIT && attempt < 4 => std::thread::sleep(wait),
                Some(wait) => {
                    let hint = if self.has_token() {
                        format!("Try again in {}.", age(wait.as_secs().cast_signed()))
                    } else {
                        remote::sign_in_hint(&self.host)
                    };
                    return Err(Unsent::Refused(
                        reply.status,
                        Error::new(ErrorKind::Offline, "GitHub's rate limit is used up").hint(hint),
                    ));
                }
            }
        }
        unreachable!("the attempts are bounded")
    }

    pub(super) fn url(&self, route: &str) -> Result<Url> {
        let url = if route.starts_with('/') {
            format!("{}{route}", self.endpoints.rest)
        } else {
            route.into()
        };
        Url::parse(&url).map_err(|error| Error::input(format!("{url} is not a URL: {error}")))
    }

    /// A GET that follows redirects and tries a failing server again. Any status may come back.
    pub(super) fn fetch(&self, route: &str, etag: Option<&str>) -> Result<Reply> {
        let mut url = self.url(route)?;
        let mut failures = 0;
        for _ in 0..8 {
            let reply = self.exchange(&Method::GET, &url, etag, None)?;
            match reply
                .header(LOCATION)
                .and_then(|location| url.join(location).ok())
                .filter(|_| reply.status.is_redirection())
            {
                Some(next) => url = next,
                None if reply.status.is_server_error() && failures < 2 => {
                    failures += 1;
                    std::thread::sleep(Duration::from_millis(200) * failures);
                }
                None => return Ok(reply),
            }
        }
        Err(Error::unfinished("GitHub's redirects do not end"))
    }

    pub(super) fn failure(&self, reply: &Reply) -> Error {
        let said = format!(
            "GitHub answered {}: {}",
            reply.status.as_u16(),
            reply.message()
        );
        let needed = reply
            .header("x-accepted-github-permissions")
            .map(|needed| format!("The token needs this permission: {needed}."));
        match reply.status.as_u16() {
            401 => Error::unfinished(said).hint(remote::sign_in_hint(&self.host)),
            403 => Error::unfinished(said)
                .hint(needed.unwrap_or_else(|| "Use a token with access to this repository.".into())),
            404 if self.has_token() => Error::input(said)
                .hint("Check the name and number; a private repository that the token cannot see gives this too."),
            404 => Error::input(said)
                .hint(format!("If the repository is private, it needs a token. {}", remote::sign_in_hint(&self.host))),
            500.. => Error::new(ErrorKind::Offline, said).hint("Try again shortly."),
            _ => Error::unfinished(said),
        }
    }

    fn page(&self, route: &str) -> Result<Page> {
        let file = self.replies.join(digest([
            self.url(route)?.as_str(),
            self.token.as_deref().unwrap_or_default(),
        ]));
        let kept: Option<Page> = std::fs::read(&file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let reply = self.fetch(route, kept.as_ref().and_then(|page| page.etag.as_deref()))?;
        match kept {
            // A full page keeps its tag when an item is added after it, and only its `Link` says so.
            Some(page) if reply.status == StatusCode::NOT_MODIFIED => Ok(Page {
                next: next_link(&reply).or(page.next),
                ..page
            }),
            _ if reply.status.is_success() => {
                let body: Value = serde_json::from_slice(&reply.body).map_err(unexpected)?;
                let page = Page {
                    etag: reply.header(ETAG).map(String::from),
                    next: next_link(&reply),
                    body,
                };
                let is_full_last_page = page.next.is_none()
                    && page.body.as_array().is_some_and(|items| items.len() >= 100);
                if page.etag.is_some() && !is_full_last_page {
                    // Without the copy, the next read only costs a request.
                    let _ = crate::files::write_private(
                        &file,
                        &serde_json::to_vec(&page).unwrap_or_default(),
                    );
                }
                Ok(page)
            }
            _ => Err(self.failure(&reply)),
        }
    }

    pub(super) fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        decode(self.page(route)?.body)
    }

    /// Every item of a list. Some replies wrap theirs in an object, under `field`.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        route: &str,
        field: Option<&str>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut route = format!(
            "{route}{}per_page=100",
            if route.contains('?') { '&' } else { '?' }
        );
        for _ in 0..PAGE_LIMIT {
            let Page { mut body, next, .. } = self.page(&route)?;
            items.extend(decode::<Vec<T>>(
                field
                    .and_then(|field| body.get_mut(field).map(Value::take))
                    .unwrap_or(body),
            )?);
            let Some(next) = next else { return Ok(items) };
            route = next;
        }
        Err(Error::unfinished(format!(
            "a list on GitHub has more than {} items",
            PAGE_LIMIT * 100
        )))
    }

    pub(super) fn write(
        &self,
        method: &Method,
        route: &str,
        body: &impl Serialize,
    ) -> Result<Value, Unsent> {
        let refused = |error| Unsent::Refused(StatusCode::BAD_REQUEST, error);
        let (url, body) = (
            self.url(route).map_err(refused)?,
            serde_json::to_value(body).map_err(|error| refused(unexpected(error)))?,
        );
        let mut last_write = self
            .last_write
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner);
        std::thread::sleep(
            last_write.map_or(Duration::ZERO, |at| WRITE_GAP.saturating_sub(at.elapsed())),
        );
        let reply = self.exchange(
            method,
            &url,
            None,
            Some(&body).filter(|body| !body.is_null()),
        );
        *last_write = Some(Instant::now());
        match reply? {
            reply if reply.status.is_success() => Ok(reply.json()),
            reply if reply.status.is_server_error() => Err(Unsent::Unknown(self.failure(&reply))),
            reply => Err(Unsent::Refused(
                reply.status,
                Error {
                    kind: ErrorKind::Unfinished,
                    ..self.failure(&reply)
                },
            )),
        }
    }
}

fn next_link(reply: &Reply) -> Option<String> {
    let link = reply
        .header(LINK)?
        .split(", <")
        .find(|link| link.contains("rel=\"next\""))?;
    Some(
        link.trim()
            .trim_start_matches('<')
            .split_once('>')?
            .0
            .into(),
    )
}

pub(super) fn decode<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(unexpected)
}

fn unexpected(error: impl std::fmt::Display) -> Error {
    Error::unfinished(format!(
        "GitHub's reply has an unexpected shape: {}",
        clip(&error.to_string(), 300)
    ))
}
