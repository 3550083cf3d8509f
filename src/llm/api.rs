//! Calls a provider's API through the genai library.

use super::ollama;
use super::retries::{CallFailure, CallOptions, ReplyEnd, ServerReply, with_retries};
use genai::chat::ReasoningEffort;
use serde_json::{Value, json};

use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatResponseFormat, JsonSpec, StopReason,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};

use super::exchange::{Exchange, Prompt, Usage};
use crate::config::variable;
use crate::error::{Error, Result};
use crate::runtime::http_client;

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
    http: reqwest::Client,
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
            .with_reqwest(http.clone())
            .build()
            .map_err(unreachable_model)?;
        // OpenAI's newer models need its Responses API, which compatible servers seldom have.
        let adapter = if provider.adapter == AdapterKind::OpenAI && own_url.is_none() {
            AdapterKind::OpenAIResp
        } else {
            provider.adapter
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(url),
            auth: AuthData::from_single(key.unwrap_or_else(|| NO_KEY.into())),
            model: ModelIden::new(adapter, model.to_owned()),
        };
        Ok(Some(Self {
            http,
            client,
            target,
        }))
    }

    pub async fn ask(&self, prompt: &Prompt<'_>) -> Exchange {
        with_retries(async |options| match self.target.model.adapter_kind {
            AdapterKind::Ollama => {
                ollama::call(
                    &self.http,
                    self.target.endpoint.base_url(),
                    self.model_name(),
                    prompt,
                    options,
                )
                .await
            }
            _ => self.call(prompt, options).await,
        })
        .await
    }

    async fn call(
        &self,
        prompt: &Prompt<'_>,
        options: CallOptions,
    ) -> Result<ServerReply, CallFailure> {
        let mut chat_options = ChatOptions::default().with_max_tokens(options.reply_tokens as u32);
        chat_options.response_format = options.sends_schema.then(|| {
            ChatResponseFormat::JsonSpec(JsonSpec::new("findings", prompt.schema.clone()))
        });
        chat_options.extra_body = self.exact_name();
        let request = ChatRequest::new(vec![
            ChatMessage::system(prompt.system),
            ChatMessage::user(prompt.user),
        ]);
        let response = self
            .client
            .exec_chat(self.target.clone(), request, Some(&chat_options))
            .await
            .map_err(|error| call_failure(&error))?;
        let end = match response.stop_reason {
            Some(StopReason::MaxTokens(_)) => ReplyEnd::CutOff,
            Some(StopReason::ContentFilter(_)) => ReplyEnd::Filtered,
            _ => ReplyEnd::Complete,
        };
        Ok(ServerReply {
            end,
            usage: usage_of(&response),
            text: response.into_texts().concat(),
        })
    }

    fn model_name(&self) -> &str {
        self.target.model.model_name.as_str()
    }

    /// genai takes an ending such as `-max` for an effort of reasoning, and cuts it off. These fields undo that.
    fn exact_name(&self) -> Option<Value> {
        ReasoningEffort::from_model_name(self.model_name()).0?;
        match self.target.model.adapter_kind {
            AdapterKind::OpenAI => {
                Some(json!({ "model": self.model_name(), "reasoning_effort": null }))
            }
            AdapterKind::OpenAIResp => {
                Some(json!({ "model": self.model_name(), "reasoning": null }))
            }
            _ => None,
        }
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

fn call_failure(error: &genai::Error) -> CallFailure {
    match error {
        genai::Error::WebModelCall {
            webc_error:
                webc::Error::ResponseFailedStatus {
                    status,
                    body,
                    headers,
                },
            ..
        } => CallFailure::of_status(*status, headers, body),
        genai::Error::WebModelCall {
            webc_error: webc::Error::Reqwest(cause),
            ..
        } => CallFailure::of_connection(cause),
        _ => CallFailure::lasting(error.to_string()),
    }
}

/// A count that the provider left out is 0.
fn usage_of(response: &ChatResponse) -> Usage {
    Usage {
        input_tokens: response.usage.prompt_tokens.unwrap_or(0).max(0) as usize,
        output_tokens: response.usage.completion_tokens.unwrap_or(0).max(0) as usize,
    }
}
