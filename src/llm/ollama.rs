//! Calls Ollama. genai cannot set the size of the context, and with the default size Ollama cuts a prompt silently.

use serde::Deserialize;
use serde_json::json;

use super::exchange::{Prompt, Usage, estimate_tokens};
use super::retries::{CallFailure, CallOptions, ReplyEnd, ServerReply};

/// Ollama loads the model again for each new size, so sizes go up in large steps from this one.
const SMALLEST_CONTEXT: usize = 32_768;

#[derive(Deserialize)]
struct OllamaReply {
    message: OllamaMessage,
    done_reason: Option<String>,
    #[serde(default)]
    prompt_eval_count: usize,
    #[serde(default)]
    eval_count: usize,
}

#[derive(Deserialize)]
struct OllamaMessage {
    content: String,
}

/// `url` ends in a slash.
pub(super) async fn call(
    http: &reqwest::Client,
    url: &str,
    model: &str,
    prompt: &Prompt<'_>,
    options: CallOptions,
) -> Result<ServerReply, CallFailure> {
    // Half as much again, since the estimate is rough.
    let prompt_tokens = estimate_tokens(prompt.system.len() + prompt.user.len()) * 3 / 2;
    let context = (prompt_tokens + options.reply_tokens)
        .next_power_of_two()
        .max(SMALLEST_CONTEXT);
    let request = json!({
        "model": model,
        "messages": [{ "role": "system", "content": prompt.system }, { "role": "user", "content": prompt.user }],
        "format": if options.sends_schema { prompt.schema.clone() } else { json!("json") },
        "options": { "num_ctx": context, "num_predict": options.reply_tokens },
        // A model may have a smaller context than is asked for. That must be an error.
        "truncate": false,
        "shift": false,
        "stream": false,
    });
    let lost = |error: reqwest::Error| CallFailure::of_connection(&error);
    let sent = http
        .post(format!("{url}api/chat"))
        .header(http::header::CONTENT_TYPE, "application/json")
        .body(request.to_string());
    let response = sent.send().await.map_err(lost)?;
    let (status, headers) = (response.status(), response.headers().clone());
    let body = response.text().await.map_err(lost)?;
    if !status.is_success() {
        return Err(CallFailure::of_status(status, &headers, &body));
    }
    let reply: OllamaReply = serde_json::from_str(&body)
        .map_err(|error| CallFailure::lasting(format!("this is not Ollama's reply: {error}")))?;
    Ok(ServerReply {
        text: reply.message.content,
        end: if reply.done_reason.as_deref() == Some("length") {
            ReplyEnd::CutOff
        } else {
            ReplyEnd::Complete
        },
        usage: Usage {
            input_tokens: reply.prompt_eval_count,
            output_tokens: reply.eval_count,
        },
    })
}
