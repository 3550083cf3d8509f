//! Sending requests to a forge. A read follows redirects and is tried again. A write is never sent twice.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use http::header::{ETAG, IF_NONE_MATCH, LOCATION};
use http::{HeaderMap, Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::response::{
    FailureCause, RequestError, RequestResult, Response, decode, unexpected_shape,
};
use super::transport::{HttpRequest, Transport, TransportError};
use crate::domain::ids::digest;
use crate::domain::text::age;
use crate::error::{Error, ErrorKind, Result};
use crate::files::write_private;
use crate::git::Credential;
use crate::runtime::root_cause;

/// A longer rate limit is reported to the user instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const MOST_RATE_LIMIT_WAITS: u32 = 3;
const MOST_READ_RETRIES: u32 = 2;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// For one read, counting redirects and retries.
const MOST_REQUESTS: u32 = 8;
/// The size of page that is asked for. A server may send smaller pages.
pub(super) const PAGE_SIZE: usize = 100;

/// How an API leads from one page of a list to the next.
#[derive(Clone, Copy)]
pub enum Paging {
    /// Each page has a `Link` to the next.
    Linked,
    /// Pages are asked for by number, and this parameter sets their size.
    Numbered { size_parameter: &'static str },
}

/// What differs from one forge to another.
pub struct ClientSettings {
    /// The product's name, for messages.
    pub product: &'static str,
    pub host: String,
    /// The root of the REST API, and then any other API that takes the token.
    pub api_urls: Vec<Url>,
    pub token: Option<String>,
    /// The user's name that git gives together with the token.
    pub git_user: &'static str,
    pub sign_in_hint: String,
    pub paging: Paging,
    /// The pause that the forge asks for between two writes.
    pub write_gap: Duration,
    pub cache_folder: PathBuf,
}

pub struct Client {
    pub settings: ClientSettings,
    transport: Box<dyn Transport>,
    last_write: Mutex<Option<Instant>>,
    viewer: OnceLock<String>,
}

/// A reply as it was last read. Asking whether it has changed does not count against GitHub's rate limit.
#[derive(Serialize, Deserialize)]
pub(super) struct CachedPage {
    etag: Option<String>,
    /// The URL of the next page.
    pub next: Option<String>,
    pub body: Value,
}

impl CachedPage {
    /// A full last page keeps its ETag when an item is added after it, so a copy could hide that item.
    fn is_worth_keeping(&self) -> bool {
        let item_count = self.body.as_array().map_or(0, Vec::len);
        let is_full_last_page = self.next.is_none() && item_count >= PAGE_SIZE;
        self.etag.is_some() && !is_full_last_page
    }

    fn load(file: &Path) -> Option<Self> {
        // A copy that is missing or damaged costs only a request.
        let bytes = fs_err::read(file).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    fn save(&self, file: &Path) -> Result<()> {
        let bytes = serde_json::to_vec(self).map_err(unexpected_shape)?;
        write_private(file, &bytes)?;
        Ok(())
    }
}

impl Client {
    pub fn new<T: Transport + 'static>(
        settings: ClientSettings,
        make_transport: impl FnOnce(&ClientSettings) -> Result<T, TransportError>,
    ) -> Result<Self> {
        // octocrab panics on a token that is not a valid header.
        if settings
            .token
            .as_ref()
            .is_some_and(|token| !token.chars().all(|c| c.is_ascii_graphic()))
        {
            let problem = format!(
                "the {} token has a space or a line break inside it",
                settings.product
            );
            return Err(Error::input(problem).hint("Copy it again."));
        }
        let transport = make_transport(&settings).map_err(|error| {
            let cause = root_cause(&*error);
            Error::unfinished(format!("no connection can be made: {cause}"))
                .caused_by(std::io::Error::other(error))
        })?;
        Ok(Self {
            settings,
            transport: Box::new(transport),
            last_write: Mutex::default(),
            viewer: OnceLock::new(),
        })
    }

    pub fn host(&self) -> &str {
        &self.settings.host
    }

    /// The token's login. `ask` is called until it has given one.
    pub fn viewer(&self, ask: impl FnOnce() -> Result<String>) -> Result<&str> {
        if let Some(login) = self.viewer.get() {
            return Ok(login);
        }
        let login = ask()?;
        Ok(self.viewer.get_or_init(|| login))
    }

    pub fn has_token(&self) -> bool {
        self.settings.token.is_some()
    }

    /// The token for git, if `clone_url` is on this host.
    pub fn credential(&self, clone_url: &str) -> Option<Credential<'_>> {
        let url = Url::parse(clone_url).ok()?;
        let is_on_host = url.scheme() == "https" && url.authority() == self.host();
        let is_on_api = self
            .settings
            .api_urls
            .iter()
            .any(|api| api.origin() == url.origin());
        if !is_on_host && !is_on_api {
            return None;
        }
        Some(Credential {
            site: url.origin().ascii_serialization(),
            user: self.settings.git_user,
            token: self.settings.token.as_deref()?,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> RequestResult<T> {
        Ok(decode(self.page(route)?.body)?)
    }

    pub fn download(&self, route: &str) -> RequestResult<Vec<u8>> {
        let response = self.read(route, None)?;
        Ok(self.require_success(response)?.body)
    }

    /// Sends one write, and returns the reply's JSON. `route` may also be a whole URL.
    pub fn write(&self, method: &Method, route: &str, body: &Value) -> RequestResult<Value> {
        let url = self.url(route)?;
        let mut last_write = self
            .last_write
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(sent_at) = *last_write {
            sleep(self.settings.write_gap.saturating_sub(sent_at.elapsed()));
        }
        let response = self.send_within_rate_limit(
            method,
            &url,
            None,
            Some(body).filter(|body| !body.is_null()),
        );
        *last_write = Some(Instant::now());
        Ok(self.require_success(response?)?.json_or_null())
    }

    /// Sends a GraphQL request that changes nothing, and returns the reply's JSON.
    pub fn post_query(&self, url: &Url, request: &Value) -> RequestResult<Value> {
        let response = self.send_within_rate_limit(&Method::POST, url, None, Some(request))?;
        Ok(self.require_success(response)?.json_or_null())
    }

    fn url(&self, route: &str) -> Result<Url> {
        if !route.starts_with('/') {
            return parse_url(route);
        }
        let api = self.settings.api_urls[0].as_str().trim_end_matches('/');
        parse_url(&format!("{api}{route}"))
    }

    /// Reads `route`, or takes the cached copy if the forge says that it has not changed.
    pub(super) fn page(&self, route: &str) -> RequestResult<CachedPage> {
        let token = self.settings.token.as_deref().unwrap_or_default();
        let file = self
            .settings
            .cache_folder
            .join(digest([self.url(route)?.as_str(), token]));
        let cached = CachedPage::load(&file);
        let etag = cached.as_ref().and_then(|page| page.etag.as_deref());
        let response = self.read(route, etag)?;
        if response.status == StatusCode::NOT_MODIFIED
            && let Some(mut page) = cached
        {
            page.next = response.next_link().or(page.next);
            return Ok(page);
        }
        let response = self.require_success(response)?;
        let page = CachedPage {
            etag: response.header(ETAG).map(String::from),
            next: response.next_link(),
            body: serde_json::from_slice(&response.body).map_err(unexpected_shape)?,
        };
        if page.is_worth_keeping()
            && let Err(error) = page.save(&file)
        {
            tracing::debug!(%error, "a reply was not cached");
        }
        Ok(page)
    }

    /// A GET that follows redirects and tries a failing server again. The response may have any status.
    pub(super) fn read(&self, route: &str, etag: Option<&str>) -> RequestResult<Response> {
        let mut url = self.url(route)?;
        let mut retries = 0;
        for _ in 0..MOST_REQUESTS {
            let response = self.send_within_rate_limit(&Method::GET, &url, etag, None)?;
            if response.status.is_redirection()
                && let Some(location) = response.header(LOCATION)
                && let Ok(next) = url.join(location)
            {
                url = next;
            } else if response.status.is_server_error() && retries < MOST_READ_RETRIES {
                retries += 1;
                sleep(RETRY_PAUSE * retries);
            } else {
                return Ok(response);
            }
        }
        Err(Error::unfinished(format!("the redirects of {} do not end", self.host())).into())
    }

    /// Sends a request, and sends it again after a short rate limit. A limited request was not carried out.
    fn send_within_rate_limit(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> RequestResult<Response> {
        if would_expose_token(&self.settings.api_urls, url) {
            return Err(Error::unfinished(format!(
                "{} sent a link to its API without HTTPS",
                self.host()
            ))
            .into());
        }
        let mut waits = 0;
        loop {
            let headers = HeaderMap::from_iter(
                etag.and_then(|etag| Some((IF_NONE_MATCH, etag.parse().ok()?))),
            );
            let response = self
                .transport
                .send(HttpRequest {
                    method,
                    url,
                    headers,
                    body,
                })
                .map_err(|error| self.no_answer(error))?;
            tracing::debug!(%method, path = url.path(), status = %response.status, "the forge answered");
            let Some(wait) = response.rate_limit_wait(jiff::Timestamp::now().as_second()) else {
                return Ok(response);
            };
            if wait > LONGEST_WAIT || waits == MOST_RATE_LIMIT_WAITS {
                return Err(self.rate_limited(wait));
            }
            waits += 1;
            sleep(wait);
        }
    }

    fn no_answer(&self, source: TransportError) -> RequestError {
        let message = format!("{} did not answer: {}", self.host(), root_cause(&*source));
        let error = Error::new(ErrorKind::Offline, message)
            .hint("Check the network and any proxy.")
            .caused_by(std::io::Error::other(source));
        RequestError::new(FailureCause::NoAnswer, error)
    }

    fn rate_limited(&self, wait: Duration) -> RequestError {
        let hint = if self.has_token() {
            format!("Try again in {}.", age(wait.as_secs().cast_signed()))
        } else {
            self.settings.sign_in_hint.clone()
        };
        let error = Error::new(
            ErrorKind::Offline,
            format!("{}'s rate limit is used up", self.settings.product),
        )
        .hint(hint);
        RequestError::new(FailureCause::RateLimited, error)
    }

    pub(super) fn require_success(&self, response: Response) -> RequestResult<Response> {
        if response.status.is_success() {
            return Ok(response);
        }
        let cause = FailureCause::Status(response.status);
        Err(RequestError::new(cause, self.describe_failure(&response)))
    }

    fn describe_failure(&self, response: &Response) -> Error {
        let status = response.status;
        let message = format!(
            "{} answered {}: {}",
            self.settings.product,
            status.as_u16(),
            response.message()
        );
        let sign_in = self.settings.sign_in_hint.clone();
        match status {
            StatusCode::UNAUTHORIZED => Error::unfinished(message).hint(sign_in),
            StatusCode::FORBIDDEN => {
                let hint = match response.header("x-accepted-github-permissions") {
                    Some(needed) => format!("The token needs this permission: {needed}."),
                    None => "Use a token with access to this repository, and the scopes that `tribunal doctor` names.".into(),
                };
                Error::unfinished(message).hint(hint)
            }
            StatusCode::NOT_FOUND if self.has_token() => Error::input(message).hint(
                "Check the name and number; a private repository that the token cannot see gives this too.",
            ),
            StatusCode::NOT_FOUND => Error::input(message).hint(format!(
                "If the repository is private, it needs a token. {sign_in}"
            )),
            _ if status.is_server_error() => {
                Error::new(ErrorKind::Offline, message).hint("Try again shortly.")
            }
            _ => Error::unfinished(message),
        }
    }
}

pub fn parse_url(text: &str) -> Result<Url> {
    Url::parse(text)
        .map_err(|error| Error::input(format!("{text} is not a URL: {error}")).caused_by(error))
}

/// `text` as one part of a URL's path.
pub fn escape(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub fn query_string(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}

/// A transport may choose who gets the token by host and port alone, and so would also send it over plain HTTP.
fn would_expose_token(api_urls: &[Url], url: &Url) -> bool {
    api_urls.iter().any(|api| {
        api.host() == url.host() && api.port() == url.port() && api.scheme() != url.scheme()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_host_is_never_asked_without_https() {
        let endpoints = [parse_url("https://git.test/api/v3").unwrap()];
        let cases = [
            ("http://git.test/api/v3/user", true),
            ("https://git.test/api/v3/user", false),
            ("http://logs.test/1", false),
        ];
        for (url, expected) in cases {
            let url = parse_url(url).unwrap();
            assert_eq!(would_expose_token(&endpoints, &url), expected, "{url}");
        }
    }
}
