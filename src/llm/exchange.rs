//! What is sent to a model, what comes back, and what it costs.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};

/// The most tokens that a reply may use at the first try.
pub const REPLY_TOKENS: usize = 8_000;
const FAILURE_CHARS: usize = 300;

pub struct Prompt<'a> {
    pub system: &'a str,
    pub user: &'a str,
    /// The JSON schema of the reply.
    pub schema: &'a Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: usize,
    pub output_tokens: usize,
}

impl Usage {
    pub fn total(self) -> usize {
        self.input_tokens + self.output_tokens
    }
}

/// The result of one call. A call that gave no complete reply may still have cost tokens.
pub struct Exchange {
    pub reply: Result<String>,
    pub usage: Usage,
}

impl Exchange {
    /// An exchange whose tokens nobody counted.
    pub(super) fn uncounted(reply: Result<String>) -> Self {
        Self {
            reply,
            usage: Usage::default(),
        }
    }
}

/// A rough count of tokens, at three and a half bytes each.
pub fn estimate_tokens(bytes: usize) -> usize {
    bytes * 2 / 7
}

/// An error that quotes the start of what a provider or a program wrote.
///
/// It has no source error, because `details` may repeat a key, and only messages are redacted.
pub(super) fn failure(who: &str, details: &str) -> Error {
    Error::unfinished(format!(
        "{who} failed: {}",
        clip(&one_line(details), FAILURE_CHARS)
    ))
}
