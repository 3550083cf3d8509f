//! Sending one request and reading its whole response. Nothing here retries or follows a redirect.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Limited};
use serde_json::Value;
use url::{Origin, Url};

use super::response::Response;
use crate::runtime::{block_on, http_client};

pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
pub const MOST_RESPONSE_BYTES: usize = 200_000_000;

pub type TransportError = Box<dyn std::error::Error + Send + Sync>;

pub struct HttpRequest<'a> {
    pub method: &'a http::Method,
    pub url: &'a Url,
    pub headers: http::HeaderMap,
    pub body: Option<&'a Value>,
}

/// It adds the token, and only to a request for the forge's own server.
pub trait Transport: Send + Sync {
    fn send(&self, request: HttpRequest<'_>) -> Result<Response, TransportError>;
}

/// For an API that takes its token as `Authorization: Bearer`.
pub struct BearerTransport {
    http: reqwest::Client,
    origin: Origin,
    token: Option<String>,
}

impl BearerTransport {
    pub fn new(api: &Url, token: Option<&str>) -> Result<Self, TransportError> {
        let builder = http_client(api.as_str())
            .read_timeout(READ_TIMEOUT)
            .user_agent("tribunal");
        Ok(Self {
            http: builder.build()?,
            origin: api.origin(),
            token: token.map(String::from),
        })
    }
}

impl Transport for BearerTransport {
    fn send(&self, request: HttpRequest<'_>) -> Result<Response, TransportError> {
        let mut builder = self
            .http
            .request(request.method.clone(), request.url.clone())
            .headers(request.headers);
        if let Some(token) = &self.token
            && request.url.origin() == self.origin
        {
            builder = builder.bearer_auth(token);
        }
        if let Some(body) = request.body {
            builder = builder
                .header(CONTENT_TYPE, "application/json")
                .body(body.to_string());
        }
        block_on(async {
            let (head, body) = http::Response::from(builder.send().await?).into_parts();
            let body = Limited::new(body, MOST_RESPONSE_BYTES).collect().await?;
            Ok(Response {
                status: head.status,
                headers: head.headers,
                body: body.to_bytes().into(),
            })
        })
    }
}
