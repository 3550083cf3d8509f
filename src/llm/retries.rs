//! Asks a model's server again when that may help: after a passing failure, a refused schema, or a cut-off reply.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

use super::exchange::{Exchange, REPLY_TOKENS, Usage, failure};
use crate::error::Error;
use crate::runtime::root_cause;

const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(2),
    Duration::from_secs(8),
];
/// A server that asks for a longer wait is reported instead.
const LONGEST_WAIT: Duration = Duration::from_secs(65);
/// A model's reasoning counts against its reply's tokens, so a hard question can need this many.
const LONG_REPLY_TOKENS: usize = 32_000;

/// What may differ between two calls with the same prompt.
#[derive(Clone, Copy)]
pub(super) struct CallOptions {
    pub reply_tokens: usize,
    pub sends_schema: bool,
}

#[derive(PartialEq)]
pub(super) enum ReplyEnd {
    Complete,
    CutOff,
    Filtered,
}

pub(super) struct ServerReply {
    pub text: String,
    pub end: ReplyEnd,
    pub usage: Usage,
}

pub(super) struct CallFailure {
    status: Option<StatusCode>,
    is_temporary: bool,
    retry_after: Option<Duration>,
    details: String,
}

impl CallFailure {
    pub fn of_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let seconds = headers
            .get(http::header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.trim().parse().ok());
        Self {
            status: Some(status),
            is_temporary: status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error(),
            retry_after: seconds.map(Duration::from_secs),
            details: format!("{status} {body}"),
        }
    }

    /// A connection that was made and then lost is worth another try. A server that is not there is not.
    pub fn of_connection(error: &reqwest::Error) -> Self {
        Self {
            is_temporary: !error.is_connect(),
            ..Self::lasting(root_cause(error))
        }
    }

    pub fn lasting(details: String) -> Self {
        Self {
            status: None,
            is_temporary: false,
            retry_after: None,
            details,
        }
    }
}

/// The usage is that of all the calls together.
pub(super) async fn with_retries(
    call: impl AsyncFn(CallOptions) -> Result<ServerReply, CallFailure>,
) -> Exchange {
    let mut options = CallOptions {
        reply_tokens: REPLY_TOKENS,
        sends_schema: true,
    };
    let mut delays = RETRY_DELAYS.into_iter();
    let mut usage = Usage::default();
    let reply = loop {
        let was_cut_off = options.reply_tokens == LONG_REPLY_TOKENS;
        let failed = match call(options).await {
            Ok(reply) => {
                usage.input_tokens += reply.usage.input_tokens;
                usage.output_tokens += reply.usage.output_tokens;
                match reply.end {
                    ReplyEnd::Complete => break Ok(reply.text),
                    ReplyEnd::Filtered => {
                        break Err(Error::unfinished("the provider filtered the model's reply"));
                    }
                    ReplyEnd::CutOff if was_cut_off => {
                        break Err(Error::unfinished("the model's reply was cut off"));
                    }
                    ReplyEnd::CutOff => options.reply_tokens = LONG_REPLY_TOKENS,
                }
                continue;
            }
            Err(failed) => failed,
        };
        let is_refused = failed.status == Some(StatusCode::BAD_REQUEST);
        if is_refused && was_cut_off {
            break Err(failure(
                "the model's reply was cut off, and asking for a longer one",
                &failed.details,
            ));
        } else if is_refused && options.sends_schema {
            // Some compatible servers refuse a schema. The prompt describes the reply's shape too.
            options.sends_schema = false;
        } else if failed.is_temporary
            && let Some(delay) = delays.next()
            && failed.retry_after.is_none_or(|wait| wait <= LONGEST_WAIT)
        {
            tokio::time::sleep(failed.retry_after.unwrap_or(delay)).await;
        } else {
            break Err(failure("the model", &failed.details));
        }
        tracing::debug!(status = ?failed.status, "asking the model's server again");
    };
    Exchange { reply, usage }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rate_limits_and_server_errors_are_temporary() {
        for (code, expected) in [
            (400, false),
            (401, false),
            (429, true),
            (500, true),
            (529, true),
        ] {
            let failed =
                CallFailure::of_status(StatusCode::from_u16(code).unwrap(), &HeaderMap::new(), "");
            assert_eq!(failed.is_temporary, expected, "{code}");
        }
    }
}
