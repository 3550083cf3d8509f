//! Sending one request through octocrab, which gives the token only to the API's own host.
//!
//! octocrab's small models are used where they fit. The rest is in `forge::http`, because of what octocrab 0.55 does:
//!
//! - **Retries and redirects** are off. It would send a POST again, or turn one into a GET.
//! - **Paging.** Its `Page` cannot read the lists of check runs and statuses, nor a 304 with a new `Link`.
//! - **Its typed calls** return no headers with an error, and rate limits and missing permissions are in the headers.
//! - **Its large models** require fields that Tribunal does not read, so a trimmed or older reply would fail whole.
//! - **Its `graphql`** drops partial data, and has the wrong URL for Enterprise Server.

use http::header::ACCEPT;
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;

use super::hosts::Endpoints;
use crate::forge::http::{
    HttpRequest, MOST_RESPONSE_BYTES, READ_TIMEOUT, Response, Transport, TransportError,
};
use crate::runtime::{block_on, http_client};

pub fn octocrab(endpoints: &Endpoints, token: Option<&str>) -> Result<Octocrab, TransportError> {
    block_on(async {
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
    })
}

impl Transport for Octocrab {
    fn send(&self, request: HttpRequest<'_>) -> Result<Response, TransportError> {
        let mut builder = http::Request::builder()
            .method(request.method)
            .uri(request.url.as_str())
            .header(ACCEPT, "application/vnd.github+json");
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        block_on(async {
            let (head, body) = self
                .execute(self.build_request(builder, request.body)?)
                .await?
                .into_parts();
            let body = Limited::new(body, MOST_RESPONSE_BYTES).collect().await?;
            Ok(Response {
                status: head.status,
                headers: head.headers,
                body: body.to_bytes().into(),
            })
        })
    }
}
