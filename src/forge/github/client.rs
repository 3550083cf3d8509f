//! Sending requests to GitHub: redirects, paging, conditional reads and rate limits. A write is never sent twice.
//!
//! octocrab builds and sends each request, and gives the token only to the API's own host. Its small models are used
//! where they fit. The rest is done here, because of what octocrab 0.55 does:
//!
//! - **Retries and redirects** are off. It would send a POST again, or turn one into a GET.
//! - **Paging.** Its `Page` cannot read the lists of check runs and statuses, nor a 304 with a new `Link`.
//! - **Its typed calls** return no headers with an error, and rate limits and missing permissions are in the headers.
//! - **Its large models** require fields that Tribunal does not read, so a trimmed or older reply would fail whole.
//! - **Its `graphql`** drops partial data, and has the wrong URL for Enterprise Server.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use http::header::{ACCEPT, ETAG, IF_NONE_MATCH, LOCATION};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::hosts::{self, Endpoints, parse_url};
use super::response::{
    FailureCause, RequestError, RequestResult, Response, decode, unexpected_shape,
};
use crate::config::file::GithubSettings;
use crate::domain::ids::digest;
use crate::domain::text::age;
use crate::error::{Error, ErrorKind, Result};
use crate::files::write_private;
use crate::git::Credential;
use crate::runtime::{block_on, http_client, root_cause};

const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// GitHub asks that writes be sent one at a time, a second apart.
const WRITE_GAP: Duration = Duration::from_secs(1);
/// A longer rate limit is reported to the user instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
const MOST_RATE_LIMIT_WAITS: u32 = 3;
const MOST_READ_RETRIES: u32 = 2;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// For one read, counting redirects and retries.
const MOST_REQUESTS: u32 = 8;
const MOST_RESPONSE_BYTES: usize = 200_000_000;
const MOST_PAGES: usize = 200;
const PAGE_SIZE: usize = 100;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

pub struct Client {
    pub host: String,
    pub endpoints: Endpoints,
    octocrab: Octocrab,
    token: Option<String>,
    cache_folder: PathBuf,
    last_write: Mutex<Option<Instant>>,
}

/// A reply as it was last read. Asking GitHub whether it has changed does not count against the rate limit.
#[derive(Serialize, Deserialize)]
struct CachedPage {
    etag: Option<String>,
    /// The URL of the next page.
    next: Option<String>,
    body: Value,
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
    pub fn connect(host: &str, settings: &GithubSettings, cache: &Path) -> Result<Self> {
        let endpoints = hosts::endpoints(host)?;
        let token = hosts::token(host, settings)?;
        let octocrab = block_on(async { build_octocrab(&endpoints, token.as_deref()) });
        let octocrab = octocrab.map_err(|error| {
            let cause = root_cause(&*error);
            Error::unfinished(format!("no connection can be made: {cause}"))
                .caused_by(std::io::Error::other(error))
        })?;
        Ok(Self {
            host: host.into(),
            endpoints,
            octocrab,
            token,
            cache_folder: cache.join("github"),
            last_write: Mutex::default(),
        })
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The token for git, if `clone_url` is on this host.
    pub fn credential(&self, clone_url: &str) -> Option<Credential<'_>> {
        let url = Url::parse(clone_url).ok()?;
        let is_on_host = url.scheme() == "https" && url.host_str() == Some(&self.host);
        let is_on_api = url.origin() == self.endpoints.rest.origin()
            || url.origin() == self.endpoints.graphql.origin();
        if !is_on_host && !is_on_api {
            return None;
        }
        Some(Credential {
            site: url.origin().ascii_serialization(),
            token: self.token.as_deref()?,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> RequestResult<T> {
        Ok(decode(self.page(route)?.body)?)
    }

    /// Every item of a list, from all of its pages.
    pub fn list<T: DeserializeOwned>(&self, route: &str) -> RequestResult<Vec<T>> {
        self.list_items(route, None)
    }

    /// As [`Client::list`], where each page is an object that has its items under `field`.
    pub fn list_under<T: DeserializeOwned>(
        &self,
        route: &str,
        field: &str,
    ) -> RequestResult<Vec<T>> {
        self.list_items(route, Some(field))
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
            sleep(WRITE_GAP.saturating_sub(sent_at.elapsed()));
        }
        let response = self.send_within_rate_limit(method, &url, None, Some(body));
        *last_write = Some(Instant::now());
        Ok(self.require_success(response?)?.json_or_null())
    }

    /// Sends a GraphQL request that changes nothing, and returns the reply's JSON.
    pub fn post_query(&self, request: &Value) -> RequestResult<Value> {
        let url = &self.endpoints.graphql;
        let response = self.send_within_rate_limit(&Method::POST, url, None, Some(request))?;
        Ok(self.require_success(response)?.json_or_null())
    }

    fn url(&self, route: &str) -> Result<Url> {
        if !route.starts_with('/') {
            return parse_url(route);
        }
        let api = self.endpoints.rest.as_str().trim_end_matches('/');
        parse_url(&format!("{api}{route}"))
    }

    fn list_items<T: DeserializeOwned>(
        &self,
        route: &str,
        field: Option<&str>,
    ) -> RequestResult<Vec<T>> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let mut route = format!("{route}{separator}per_page={PAGE_SIZE}");
        let mut items = Vec::new();
        for _ in 0..MOST_PAGES {
            let CachedPage { mut body, next, .. } = self.page(&route)?;
            if let Some(inner) = field.and_then(|field| body.get_mut(field)) {
                body = inner.take();
            }
            items.extend(decode::<Vec<T>>(body)?);
            match next {
                Some(next) => route = next,
                None => return Ok(items),
            }
        }
        let most = MOST_PAGES * PAGE_SIZE;
        Err(Error::unfinished(format!("a list on GitHub has more than {most} items")).into())
    }

    /// Reads `route`, or takes the cached copy if GitHub says that it has not changed.
    fn page(&self, route: &str) -> RequestResult<CachedPage> {
        let token = self.token.as_deref().unwrap_or_default();
        let file = self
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
            tracing::debug!(%error, "a reply from GitHub was not cached");
        }
        Ok(page)
    }

    /// A GET that follows redirects and tries a failing server again. The response may have any status.
    fn read(&self, route: &str, etag: Option<&str>) -> RequestResult<Response> {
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
        Err(Error::unfinished("GitHub's redirects do not end").into())
    }

    /// Sends a request, and sends it again after a short rate limit. A limited request was not carried out.
    fn send_within_rate_limit(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> RequestResult<Response> {
        if would_expose_token(&self.endpoints, url) {
            return Err(Error::unfinished("GitHub sent a link to its API without HTTPS").into());
        }
        let mut waits = 0;
        loop {
            let response = block_on(self.send(method, url, etag, body))
                .map_err(|error| self.no_answer(error))?;
            tracing::debug!(%method, path = url.path(), status = %response.status, "GitHub answered");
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

    async fn send(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Response, AnyError> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(ACCEPT, "application/vnd.github+json");
        if let Some(etag) = etag {
            request = request.header(IF_NONE_MATCH, etag);
        }
        let request = self.octocrab.build_request(request, body)?;
        let (head, body) = self.octocrab.execute(request).await?.into_parts();
        let body = Limited::new(body, MOST_RESPONSE_BYTES).collect().await?;
        Ok(Response {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes().into(),
        })
    }

    fn no_answer(&self, source: AnyError) -> RequestError {
        let message = format!("{} did not answer: {}", self.host, root_cause(&*source));
        let error = Error::new(ErrorKind::Offline, message)
            .hint("Check the network and any proxy.")
            .caused_by(std::io::Error::other(source));
        RequestError::new(FailureCause::NoAnswer, error)
    }

    fn rate_limited(&self, wait: Duration) -> RequestError {
        let hint = if self.has_token() {
            format!("Try again in {}.", age(wait.as_secs().cast_signed()))
        } else {
            hosts::sign_in_hint(&self.host)
        };
        let error = Error::new(ErrorKind::Offline, "GitHub's rate limit is used up").hint(hint);
        RequestError::new(FailureCause::RateLimited, error)
    }

    fn require_success(&self, response: Response) -> RequestResult<Response> {
        if response.status.is_success() {
            return Ok(response);
        }
        let cause = FailureCause::Status(response.status);
        Err(RequestError::new(cause, self.describe_failure(&response)))
    }

    fn describe_failure(&self, response: &Response) -> Error {
        let status = response.status;
        let message = format!(
            "GitHub answered {}: {}",
            status.as_u16(),
            response.message()
        );
        let sign_in = hosts::sign_in_hint(&self.host);
        match status {
            StatusCode::UNAUTHORIZED => Error::unfinished(message).hint(sign_in),
            StatusCode::FORBIDDEN => {
                let hint = match response.header("x-accepted-github-permissions") {
                    Some(needed) => format!("The token needs this permission: {needed}."),
                    None => "Use a token with access to this repository.".into(),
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

/// Must be called inside the runtime.
fn build_octocrab(endpoints: &Endpoints, token: Option<&str>) -> Result<Octocrab, AnyError> {
    let http = http_client(endpoints.rest.as_str())
        .read_timeout(READ_TIMEOUT)
        .build()?;
    // octocrab gives the token to two hosts. The second would be uploads.github.com, even for an Enterprise Server.
    let mut builder = Octocrab::builder()
        .base_uri(endpoints.rest.origin().ascii_serialization())?
        .upload_uri(endpoints.graphql.origin().ascii_serialization())?;
    if let Some(token) = token {
        builder = builder.personal_token(token.to_owned());
    }
    Ok(builder.build_with_reqwest(http)?)
}

/// octocrab chooses who gets the token by host and port alone, so it would also send it there over plain HTTP.
fn would_expose_token(endpoints: &Endpoints, url: &Url) -> bool {
    [&endpoints.rest, &endpoints.graphql].iter().any(|api| {
        api.host() == url.host() && api.port() == url.port() && api.scheme() != url.scheme()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_host_is_never_asked_without_https() {
        let endpoints = Endpoints {
            rest: parse_url("https://git.test/api/v3").unwrap(),
            graphql: parse_url("https://git.test/api/graphql").unwrap(),
        };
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
