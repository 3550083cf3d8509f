//! Review bots' comments as findings. Each bot's markup has a module of its own.

mod bot;
mod bugbot;
mod claude;
mod coderabbit;
mod codex;
mod comments;
mod copilot;
mod gate;
mod gemini;
mod greptile;
mod markup;
mod qodo;

pub use self::comments::{read_comments, read_rest_comments};
pub use self::markup::{readable, without_suggestion};
