//! Talks to the model that the user has chosen: a provider's API, or an agent program such as `claude`.

mod agent;
mod api;
mod exchange;
mod model;
mod ollama;
mod retries;

pub use self::exchange::{Exchange, Prompt, REPLY_TOKENS, Usage, estimate_tokens};
pub use self::model::{HOW_TO_CHOOSE, Model};
