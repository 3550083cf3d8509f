//! Providers' APIs, through genai.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ChatResponseFormat, JsonSpec, StopReason,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget};

use super::{Prompt, REPLY_TOKENS, Usage};
use crate::config::variable;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};

const RETRIES: u32 = 2;

pub(super) struct Api {
    client: Client,
    target: ServiceTarget,
}

impl Api {
    /// The adapter is always named, since genai sends a model that it does not know to Ollama.
    pub(super) fn new(provider: &str, model: &str, url: Option<&str>) -> Result<Option<Self>> {
        let (kind, usual_url, key_variable) = match provider.to_lowercase().as_str() {
            "anthropic" => (
                AdapterKind::Anthropic,
                "https://api.anthropic.com/v1",
                Some("ANTHROPIC_API_KEY"),
            ),
            "openai" => (
                AdapterKind::OpenAI,
                "https://api.openai.com/v1",
                Some("OPENAI_API_KEY"),
            ),
            "gemini" => (
                AdapterKind::Gemini,
                "https://generativelanguage.googleapis.com/v1beta",
                Some("GEMINI_API_KEY"),
            ),
            "ollama" => (AdapterKind::Ollama, "http://localhost:11434", None),
            _ => return Ok(None),
        };
        let key = match key_variable.map(|name| (name, variable(name))) {
            // A server of the user's own may need no key.
            Some((name, None)) if url.is_none() => {
                return Err(
                    Error::input(format!("{provider} needs a key")).hint(format!("Set {name}."))
                );
            }
            found => found
                .and_then(|(_, key)| key)
                .unwrap_or_else(|| "none".into()),
        };
        let url = format!("{}/", url.unwrap_or(usual_url).trim_end_matches('/'));
        url::Url::parse(&url).map_err(|error| {
            Error::input(format!("the model's URL is not one: {error}"))
                .hint("Correct TRIBUNAL_MODEL_URL.")
        })?;
        let unusable = |error: &dyn ToString| {
            Error::unfinished(format!(
                "the model cannot be reached: {}",
                error.to_string()
            ))
        };
        let http = crate::runtime::http_client(&url)
            .build()
            .map_err(|error| unusable(&error))?;
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(url),
            auth: AuthData::from_single(key),
            model: ModelIden::new(kind, model.to_owned()),
        };
        Ok(Some(Self {
            client: Client::builder()
                .with_reqwest(http)
                .build()
                .map_err(|error| unusable(&error))?,
            target,
        }))
    }

    pub(super) async fn ask(&self, prompt: &Prompt<'_>, usage: &mut Usage) -> Result<String> {
        let by_schema =
            ChatResponseFormat::JsonSpec(JsonSpec::new("findings", prompt.schema.clone()));
        // genai's Ollama adapter ignores a schema, but can ask for JSON.
        let mut format = Some(if self.target.model.adapter_kind == AdapterKind::Ollama {
            ChatResponseFormat::JsonMode
        } else {
            by_schema
        });
        let mut retries = 0;
        let response = loop {
            let request = ChatRequest::new(vec![
                ChatMessage::system(prompt.system),
                ChatMessage::user(prompt.user),
            ]);
            let options = ChatOptions {
                response_format: format.clone(),
                ..ChatOptions::default()
            }
            .with_max_tokens(REPLY_TOKENS as u32);
            let error = match self
                .client
                .exec_chat(self.target.clone(), request, Some(&options))
                .await
            {
                Ok(response) => break response,
                Err(error) => error,
            };
            let (status, said) = match &error {
                genai::Error::WebModelCall {
                    webc_error: genai::webc::Error::ResponseFailedStatus { status, body, .. },
                    ..
                } => (status.as_u16(), format!("{status} {body}")),
                genai::Error::WebModelCall {
                    webc_error: genai::webc::Error::Reqwest(error),
                    ..
                } => (0, crate::runtime::root_cause(error)),
                other => (0, other.to_string()),
            };
            match status {
                // Some compatible servers know no schemas. The prompt describes the shape too.
                400 if format.is_some()
                    && (said.contains("response_format") || said.contains("schema")) =>
                {
                    format = None
                }
                429 | 500.. if retries < RETRIES => {
                    retries += 1;
                    tokio::time::sleep(Duration::from_millis(500) * retries * retries).await;
                }
                _ => {
                    return Err(Error::unfinished(format!(
                        "the model failed: {}",
                        clip(&one_line(&said), 300)
                    )));
                }
            }
        };
        let count = |tokens: Option<i32>| {
            tokens
                .and_then(|tokens| usize::try_from(tokens).ok())
                .unwrap_or(0)
        };
        *usage = Usage {
            input_tokens: count(response.usage.prompt_tokens),
            output_tokens: count(response.usage.completion_tokens),
        };
        match &response.stop_reason {
            Some(StopReason::MaxTokens(_)) => {
                Err(Error::unfinished("the model's reply was cut off"))
            }
            Some(StopReason::ContentFilter(_)) => {
                Err(Error::unfinished("the provider filtered the model's reply"))
            }
            _ => Ok(response.into_texts().concat()),
        }
    }
}
