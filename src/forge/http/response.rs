//! Reading one HTTP response from a forge, and the ways in which a request can fail.

use std::time::Duration;

use http::header::{AsHeaderName, LINK, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::domain::text::clip;
use crate::error::{Error, ErrorKind, Result};
use crate::forge::types::WriteError;

/// How long to wait when a forge limits a request and does not say for how long.
const USUAL_WAIT_SECONDS: i64 = 60;
/// A GraphQL reply that holds only a rate-limit error is shorter than this, so longer ones need no second parse.
const LONGEST_LIMIT_REPLY: usize = 2_000;

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

pub type RequestResult<T> = Result<T, RequestError>;

/// A failed request: `cause` is for code, and `error` is for the user.
#[derive(Debug)]
pub struct RequestError {
    pub cause: FailureCause,
    pub error: Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// The forge answered with this status, which is not a success.
    Status(StatusCode),
    /// The rate limit is used up, so the request was not carried out.
    RateLimited,
    /// No whole answer came, or the forge gave up on the request part of the way through.
    NoAnswer,
    /// The request could not be made, the forge rejected the query, or the answer makes no sense.
    Invalid,
}

impl RequestError {
    pub fn new(cause: FailureCause, error: Error) -> Self {
        Self { cause, error }
    }

    pub fn has_status(&self, status: StatusCode) -> bool {
        self.cause == FailureCause::Status(status)
    }

    /// Whether the fault was the server's or the network's. If so, a write may still have been made.
    pub fn is_server_fault(&self) -> bool {
        match self.cause {
            FailureCause::Status(status) => status.is_server_error(),
            FailureCause::NoAnswer => true,
            FailureCause::RateLimited | FailureCause::Invalid => false,
        }
    }
}

impl From<Error> for RequestError {
    fn from(error: Error) -> Self {
        Self::new(FailureCause::Invalid, error)
    }
}

impl From<RequestError> for Error {
    fn from(failure: RequestError) -> Self {
        failure.error
    }
}

impl From<RequestError> for WriteError {
    fn from(failure: RequestError) -> Self {
        if failure.is_server_fault() {
            return Self::Unknown(failure.error);
        }
        let mut error = failure.error;
        let FailureCause::Status(status) = failure.cause else {
            return Self::Refused(error);
        };
        // A 404 on a read is the user's typing mistake. On a write it is not.
        error.kind = ErrorKind::Unfinished;
        if status == StatusCode::CONFLICT {
            Self::Stale(error)
        } else {
            Self::Refused(error)
        }
    }
}

impl Response {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn number_in_header(&self, name: impl AsHeaderName) -> Option<i64> {
        self.header(name)?.parse().ok()
    }

    /// The body, or null where it is empty or is not JSON, as a gateway's error page is not.
    pub fn json_or_null(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or(Value::Null)
    }

    /// The URL of a list's next page.
    pub fn next_link(&self) -> Option<String> {
        let mut links = self.header(LINK)?.split(", <");
        let next = links.find(|link| link.contains("rel=\"next\""))?;
        let (url, _) = next.trim().trim_start_matches('<').split_once('>')?;
        Some(url.into())
    }

    /// How long the forge asks us to wait, if this response is a rate limit. `now` is in Unix seconds.
    pub fn rate_limit_wait(&self, now: i64) -> Option<Duration> {
        if !self.is_rate_limit() {
            return None;
        }
        let seconds = if let Some(seconds) = self.number_in_header(RETRY_AFTER) {
            seconds
        } else if self.is_quota_spent()
            && let Some(reset) = self.number_in_header("x-ratelimit-reset")
        {
            reset + 1 - now
        } else {
            USUAL_WAIT_SECONDS
        };
        Some(Duration::from_secs(seconds.max(1).unsigned_abs()))
    }

    fn is_quota_spent(&self) -> bool {
        self.number_in_header("x-ratelimit-remaining") == Some(0)
    }

    fn is_rate_limit(&self) -> bool {
        match self.status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => {
                // A secondary limit may have neither header. Then GitHub's message is the only documented sign.
                self.is_quota_spent()
                    || self.headers.contains_key(RETRY_AFTER)
                    || self.message().to_lowercase().contains("rate limit")
            }
            StatusCode::OK if self.is_quota_spent() || self.body.len() < LONGEST_LIMIT_REPLY => {
                let json = self.json_or_null();
                let error_type = json["errors"][0]["type"].as_str();
                error_type.is_some_and(|name| name.starts_with("RATE_LIMIT"))
            }
            _ => false,
        }
    }

    /// The forge's own words on what went wrong.
    pub fn message(&self) -> String {
        let json = self.json_or_null();
        let mut parts = Vec::new();
        for field in ["message", "error", "error_description"] {
            // GitLab gives an object for a field that is not valid.
            match &json[field] {
                Value::Null => {}
                Value::String(text) => parts.push(text.clone()),
                other => parts.push(other.to_string()),
            }
        }
        // The errors are strings in some replies and objects in others.
        for error in items_of(&json["errors"]) {
            match error.as_str().or(error["message"].as_str()) {
                Some(text) => parts.push(text.to_owned()),
                None => parts.push(error.to_string()),
            }
        }
        if parts.is_empty() {
            return self.status.canonical_reason().unwrap_or_default().into();
        }
        clip(&parts.join(": "), 500).into()
    }
}

/// The items of a JSON array. A list that is null or absent has none.
pub fn items_of(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(unexpected_shape)
}

/// Decodes the reply to a successful write. If that fails the write was still made, so the caller must look for it.
pub fn decode_created<T: DeserializeOwned>(reply: Value) -> Result<T, WriteError> {
    decode(reply).map_err(WriteError::Unknown)
}

pub fn unexpected_shape(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    let detail = error.to_string();
    Error::unfinished(format!(
        "the forge's reply has an unexpected shape: {}",
        clip(&detail, 300)
    ))
    .caused_by(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(status: u16, headers: &[(&'static str, &str)], body: &str) -> Response {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }
        Response {
            status: StatusCode::from_u16(status).unwrap(),
            headers: map,
            body: body.into(),
        }
    }

    #[test]
    fn a_rate_limit_says_how_long_to_wait() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "109")];
        let secondary = r#"{"message": "You have exceeded a secondary rate limit"}"#;
        let in_graphql = r#"{"errors": [{"type": "RATE_LIMITED"}]}"#;
        let cases = [
            (response(429, &[("retry-after", "7")], ""), Some(7)),
            (response(403, &spent, ""), Some(10)),
            (response(403, &[], secondary), Some(60)),
            (response(200, &[], in_graphql), Some(60)),
            (response(403, &[], r#"{"message": "Forbidden"}"#), None),
            (response(200, &spent, "[]"), None),
        ];
        for (response, seconds) in cases {
            let expected = seconds.map(Duration::from_secs);
            assert_eq!(response.rate_limit_wait(100), expected);
        }
    }

    #[test]
    fn a_message_joins_both_shapes_of_error() {
        let cases = [
            (r#"{"message": "No", "errors": ["a"]}"#, "No: a"),
            (r#"{"errors": [{"message": "b"}]}"#, "b"),
            ("<html>", "Bad Gateway"),
        ];
        for (body, expected) in cases {
            assert_eq!(response(502, &[], body).message(), expected);
        }
    }

    #[test]
    fn the_next_link_is_found_among_the_others() {
        let cases = [
            (r#"<a>; rel="prev", <b?x=1,2>; rel="next""#, Some("b?x=1,2")),
            (r#"<a>; rel="next""#, Some("a")),
            (r#"<a>; rel="prev""#, None),
        ];
        for (link, expected) in cases {
            let next = response(200, &[("link", link)], "").next_link();
            assert_eq!(next.as_deref(), expected);
        }
    }
}
