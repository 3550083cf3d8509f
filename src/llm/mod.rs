//! The model that the user has chosen: an API through genai, or an agent program of theirs.

mod agent;
mod api;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::{file, redact};
use crate::error::{Error, Result};
use crate::runtime::{Cancel, block_on};

pub const HOW_TO_CHOOSE: &str = "Set TRIBUNAL_MODEL to provider:name (anthropic, openai, gemini or ollama) with that provider's key \
    variable, or to agent:claude, agent:codex or agent:gemini.";

/// The most that one reply may use.
pub const REPLY_TOKENS: usize = 8_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: usize,
    pub output_tokens: usize,
}

pub struct Prompt<'a> {
    pub system: &'a str,
    pub user: &'a str,
    pub schema: &'a Value,
}

/// A reply that came to its own end, or why there is none. Either way it may have been paid for.
pub struct Exchange {
    pub reply: Result<String>,
    pub usage: Usage,
}

enum Backend {
    Api(Box<api::Api>),
    Agent(Vec<String>),
}

pub struct Model {
    pub name: String,
    backend: Backend,
    timeout: Duration,
}

/// A rough count, for what a provider has not counted.
pub fn estimate_tokens(bytes: usize) -> usize {
    bytes * 2 / 7
}

impl Model {
    pub fn name_in(settings: &file::ModelSettings) -> Option<String> {
        settings
            .name
            .clone()
            .or_else(|| Some(format!("agent:{}", settings.command.first()?)))
    }

    /// `None` if the user has chosen none, and then no code goes anywhere.
    pub fn chosen(settings: &file::ModelSettings) -> Result<Option<Self>> {
        let Some(name) = Self::name_in(settings) else {
            return Ok(None);
        };
        let unknown = || Error::input(format!("`{name}` names no model")).hint(HOW_TO_CHOOSE);
        let backend = match name
            .split_once(':')
            .filter(|(_, model)| !model.is_empty())
            .ok_or_else(unknown)?
        {
            ("agent", _) if settings.name.is_none() => {
                Backend::Agent(agent::installed(settings.command.clone())?)
            }
            ("agent", program) => Backend::Agent(agent::installed(
                agent::usual_command(program).ok_or_else(unknown)?,
            )?),
            (provider, model) => Backend::Api(
                api::Api::new(provider, model, settings.url.as_deref())?
                    .ok_or_else(unknown)?
                    .into(),
            ),
        };
        Ok(Some(Self {
            name,
            backend,
            timeout: Duration::from_secs(settings.timeout_seconds),
        }))
    }

    pub fn ask(&self, prompt: &Prompt<'_>, cancel: &Cancel) -> Exchange {
        let (system, user) = (redact(prompt.system), redact(prompt.user));
        let prompt = Prompt {
            system: &system,
            user: &user,
            schema: prompt.schema,
        };
        let mut usage = Usage::default();
        let reply = block_on(async {
            let asked = async {
                match &self.backend {
                    Backend::Api(api) => api.ask(&prompt, &mut usage).await,
                    Backend::Agent(command) => agent::ask(command, &prompt).await,
                }
            };
            let late = |_| {
                Error::unfinished(format!(
                    "the model did not answer within {} s",
                    self.timeout.as_secs()
                ))
            };
            cancel
                .run_until_cancelled(tokio::time::timeout(self.timeout, asked))
                .await
                .ok_or_else(Error::cancelled)?
                .map_err(late)?
        });
        if let (Ok(text), 0) = (&reply, usage.input_tokens) {
            usage = Usage {
                input_tokens: estimate_tokens(system.len() + user.len()),
                output_tokens: estimate_tokens(text.len()),
            };
        }
        let reply = reply
            .map(|text| redact(&text).into_owned())
            .map_err(|error| Error {
                message: redact(&error.message).into(),
                ..error
            });
        Exchange { reply, usage }
    }
}
