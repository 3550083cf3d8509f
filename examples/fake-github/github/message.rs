//! A request to the stand-in, and its reply.

use std::time::Duration;

use serde_json::{Value, json};

/// The most characters that GitHub accepts in the body of a comment, a review or an issue.
pub const BODY_LIMIT: usize = 65_536;
const DOCUMENTATION: &str = "https://docs.github.com/rest";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
    pub token: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// How long to wait before it is sent.
    pub delay: Duration,
}

impl Request {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
    }

    /// A string field of the body. It is empty if the body lacks it.
    pub fn text(&self, field: &str) -> &str {
        self.body[field].as_str().unwrap_or_default()
    }

    pub fn has_fine_grained_token(&self) -> bool {
        self.token
            .as_ref()
            .is_some_and(|token| token.starts_with("github_pat_"))
    }

    /// Any token is the maintainer's, except that `as:NAME` is NAME's.
    pub fn login(&self) -> &str {
        self.token
            .as_deref()
            .and_then(|token| token.strip_prefix("as:"))
            .unwrap_or("maintainer")
    }
}

impl Reply {
    /// The status that stands for a connection cut without a reply.
    pub const CUT: u16 = 0;

    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            body: body.to_string().into(),
            ..Self::default()
        }
        .with("content-type", "application/json")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(
            status,
            &json!({ "message": message, "documentation_url": DOCUMENTATION }),
        )
    }

    /// A 422. Its `errors` are strings, and do not say which part of the request is at fault.
    pub fn refusal(reason: &str) -> Self {
        let body = json!({
            "message": "Unprocessable Entity",
            "errors": [reason],
            "documentation_url": DOCUMENTATION,
        });
        Self::json(422, &body)
    }

    pub fn empty(status: u16) -> Self {
        Self {
            status,
            ..Self::default()
        }
    }

    /// Adds a header.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}
