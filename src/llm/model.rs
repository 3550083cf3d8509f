//! Chooses a model from the settings, and calls it with a time limit. Secrets are removed in both directions.

use std::time::Duration;

use super::agent::AgentProgram;
use super::api::ProviderApi;
use super::exchange::{Exchange, Prompt, Usage, estimate_tokens};
use crate::config::file::ModelSettings;
use crate::config::redact;
use crate::error::{Error, Result};
use crate::runtime::{Cancel, block_on};

pub const HOW_TO_CHOOSE: &str = "Set TRIBUNAL_MODEL to provider:name (anthropic, openai, gemini or ollama) with that provider's key \
    variable, or to agent:claude, agent:codex or agent:gemini.";

enum ModelBackend {
    Api(Box<ProviderApi>),
    Agent(AgentProgram),
}

impl ModelBackend {
    /// `None` if `name` is not of the form `provider:model` or `agent:program`, or names an unknown one.
    fn named(name: &str, url: Option<&str>) -> Result<Option<Self>> {
        match name.split_once(':') {
            None | Some((_, "")) => Ok(None),
            Some(("agent", program)) => Ok(AgentProgram::known(program)?.map(Self::Agent)),
            Some((provider, model)) => {
                let api = ProviderApi::new(provider, model, url)?;
                Ok(api.map(Box::new).map(Self::Api))
            }
        }
    }

    async fn ask(&self, prompt: &Prompt<'_>) -> Exchange {
        match self {
            Self::Api(api) => api.ask(prompt).await,
            Self::Agent(program) => Exchange::uncounted(program.ask(prompt).await),
        }
    }
}

pub struct Model {
    pub name: String,
    backend: ModelBackend,
    timeout: Duration,
}

impl Model {
    /// The name of the model that `settings` choose, without checking that it can be used.
    pub fn name_in(settings: &ModelSettings) -> Option<String> {
        if let Some(name) = &settings.name {
            return Some(name.clone());
        }
        let program = settings.command.first()?;
        Some(format!("agent:{program}"))
    }

    /// `None` if the user has chosen no model. No code is then sent anywhere.
    pub fn chosen(settings: &ModelSettings) -> Result<Option<Self>> {
        let Some(name) = Self::name_in(settings) else {
            return Ok(None);
        };
        let backend = match (&settings.name, settings.command.split_first()) {
            (None, Some((program, arguments))) => {
                ModelBackend::Agent(AgentProgram::new(program, arguments.to_vec())?)
            }
            _ => ModelBackend::named(&name, settings.url.as_deref())?.ok_or_else(|| {
                Error::input(format!("`{name}` names no model")).hint(HOW_TO_CHOOSE)
            })?,
        };
        Ok(Some(Self {
            name,
            backend,
            timeout: Duration::from_secs(settings.timeout_seconds),
        }))
    }

    pub fn ask(&self, prompt: &Prompt<'_>, cancel: &Cancel) -> Exchange {
        let system = redact(prompt.system);
        let user = redact(prompt.user);
        let prompt = Prompt {
            system: &system,
            user: &user,
            schema: prompt.schema,
        };
        let mut exchange = block_on(self.ask_in_time(&prompt, cancel));
        match &mut exchange.reply {
            Ok(text) => {
                // Agent programs and some servers count no tokens.
                if exchange.usage.input_tokens == 0 {
                    exchange.usage = Usage {
                        input_tokens: estimate_tokens(system.len() + user.len()),
                        output_tokens: estimate_tokens(text.len()),
                    };
                }
                *text = redact(text).into_owned();
            }
            Err(error) => error.message = redact(&error.message).into_owned(),
        }
        exchange
    }

    async fn ask_in_time(&self, prompt: &Prompt<'_>, cancel: &Cancel) -> Exchange {
        let call = tokio::time::timeout(self.timeout, self.backend.ask(prompt));
        let error = match cancel.run_until_cancelled(call).await {
            Some(Ok(exchange)) => return exchange,
            Some(Err(elapsed)) => {
                let seconds = self.timeout.as_secs();
                Error::unfinished(format!("the model did not answer within {seconds} s"))
                    .caused_by(elapsed)
            }
            None => Error::cancelled(),
        };
        Exchange::uncounted(Err(error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_needs_a_known_provider_and_a_model() {
        for name in ["gpt", "openai:", "nobody:model", "agent:unknown"] {
            assert!(ModelBackend::named(name, None).unwrap().is_none(), "{name}");
        }
    }
}
