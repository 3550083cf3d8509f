//! Calls a provider's API through the genai library.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatResponseFormat, JsonSpec, StopReason,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};
use http::StatusCode;

use super::exchange::{Exchange, Prompt, REPLY_TOKENS, Usage, failure};
use crate::config::variable;
use crate::error::{Error, Result};
use crate::runtime::{http_client, root_cause};

const RETRIES: u32 = 2;
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);
/// genai always wants a key, even for a server that needs none.
const NO_KEY: &str = "none";

struct Provider {
    name: &'static str,
    /// Always given to genai, which would otherwise send a model that it does not know to Ollama.
    adapter: AdapterKind,
    default_url: &'static str,
    key_variable: Option<&'static str>,
}

const PROVIDERS: &[Provider] = &[
    Provider {
        name: "anthropic",
        adapter: AdapterKind::Anthropic,
        default_url: "https://api.anthropic.com/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
    },
    Provider {
        name: "openai",
        adapter: AdapterKind::OpenAI,
        default_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
    },
    Provider {
        name: "gemini",
        adapter: AdapterKind::Gemini,
        default_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: Some("GEMINI_API_KEY"),
    },
    Provider {
        name: "ollama",
        adapter: AdapterKind::Ollama,
        default_url: "http://localhost:11434",
        key_variable: None,
    },
];

pub(super) struct ProviderApi {
    client: Client,
    target: ServiceTarget,
}

impl ProviderApi {
    /// `None` if there is no such provider. `own_url` is a server to use in place of the provider's.
    pub fn new(provider_name: &str, model: &str, own_url: Option<&str>) -> Result<Option<Self>> {
        let Some(provider) = PROVIDERS
            .iter()
            .find(|provider| provider.name.eq_ignore_ascii_case(provider_name))
        else {
            return Ok(None);
        };
        let key = provider.key_variable.and_then(variable);
        // The user's own server may need no key.
        if key.is_none()
            && own_url.is_none()
            && let Some(name) = provider.key_variable
        {
            return Err(
                Error::input(format!("{provider_name} needs a key")).hint(format!("Set {name}."))
            );
        }
        let url = base_url(own_url.unwrap_or(provider.default_url))?;
        let http = http_client(&url).build().map_err(unreachable_model)?;
        let client = Client::builder()
            .with_reqwest(http)
            .build()
            .map_err(unreachable_model)?;
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(url),
            auth: AuthData::from_single(key.unwrap_or_else(|| NO_KEY.into())),
            model: ModelIden::new(provider.adapter, model.to_owned()),
        };
        Ok(Some(Self { client, target }))
    }

    pub async fn ask(&self, prompt: &Prompt<'_>) -> Exchange {
        match self.send_with_retries(prompt).await {
            Ok(response) => Exchange {
                usage: usage_of(&response),
                reply: complete_text(response),
            },
            Err(error) => Exchange::uncounted(Err(error)),
        }
    }

    async fn send_with_retries(&self, prompt: &Prompt<'_>) -> Result<ChatResponse> {
        let mut options = ChatOptions::default().with_max_tokens(REPLY_TOKENS as u32);
        options.response_format = Some(self.response_format(prompt));
        let mut retries = 0;
        loop {
            let request = ChatRequest::new(vec![
                ChatMessage::system(prompt.system),
                ChatMessage::user(prompt.user),
            ]);
            let error = match self
                .client
                .exec_chat(self.target.clone(), request, Some(&options))
                .await
            {
                Ok(response) => return Ok(response),
                Err(error) => error,
            };
            let (status, details) = status_and_details(&error);
            if status == Some(StatusCode::BAD_REQUEST) && options.response_format.is_some() {
                // Some compatible servers refuse a schema. The prompt describes the reply's shape too.
                tracing::debug!(
                    "the model's server refused the request; asking again without a schema"
                );
                options.response_format = None;
            } else if status.is_some_and(is_temporary) && retries < RETRIES {
                retries += 1;
                tracing::debug!(?status, retries, "the model's server failed; asking again");
                tokio::time::sleep(FIRST_RETRY_DELAY * retries * retries).await;
            } else {
                return Err(failure("the model", &details));
            }
        }
    }

    fn response_format(&self, prompt: &Prompt<'_>) -> ChatResponseFormat {
        // genai's Ollama adapter ignores a schema, but can ask for JSON.
        if self.target.model.adapter_kind == AdapterKind::Ollama {
            return ChatResponseFormat::JsonMode;
        }
        ChatResponseFormat::JsonSpec(JsonSpec::new("findings", prompt.schema.clone()))
    }
}

/// `url` with exactly one slash at its end, which genai needs.
fn base_url(url: &str) -> Result<String> {
    let url = format!("{}/", url.trim_end_matches('/'));
    url::Url::parse(&url).map_err(|error| {
        Error::input(format!("the model's URL is not one: {error}"))
            .hint("Correct TRIBUNAL_MODEL_URL.")
            .caused_by(error)
    })?;
    Ok(url)
}

fn unreachable_model(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::unfinished(format!("the model cannot be reached: {error}")).caused_by(error)
}

/// The HTTP status, if the server answered, and a description for the user.
fn status_and_details(error: &genai::Error) -> (Option<StatusCode>, String) {
    let genai::Error::WebModelCall { webc_error, .. } = error else {
        return (None, error.to_string());
    };
    match webc_error {
        webc::Error::ResponseFailedStatus { status, body, .. } => {
            (Some(*status), format!("{status} {body}"))
        }
        webc::Error::Reqwest(cause) => (None, root_cause(cause)),
        _ => (None, error.to_string()),
    }
}

fn is_temporary(status: StatusCode) -> bool {
    status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
}

/// A count that the provider left out is 0.
fn usage_of(response: &ChatResponse) -> Usage {
    Usage {
        input_tokens: response.usage.prompt_tokens.unwrap_or(0).max(0) as usize,
        output_tokens: response.usage.completion_tokens.unwrap_or(0).max(0) as usize,
    }
}

fn complete_text(response: ChatResponse) -> Result<String> {
    match &response.stop_reason {
        Some(StopReason::MaxTokens(_)) => Err(Error::unfinished("the model's reply was cut off")),
        Some(StopReason::ContentFilter(_)) => {
            Err(Error::unfinished("the provider filtered the model's reply"))
        }
        _ => Ok(response.into_texts().concat()),
    }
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
            assert_eq!(
                is_temporary(StatusCode::from_u16(code).unwrap()),
                expected,
                "{code}"
            );
        }
    }
}
