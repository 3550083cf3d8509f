//! The command line. Each command calls one use case, and prints its result as text or JSON.

mod arguments;
mod ci;
mod context;
mod dispatch;
mod findings;
mod fix;
mod input;
mod json;
mod land;
mod list;
mod output;
mod post;
mod reports;
mod review;
mod run_text;
mod start;
mod verify;
mod verify_backlog;

pub use self::arguments::Cli;
pub use self::start::main;
