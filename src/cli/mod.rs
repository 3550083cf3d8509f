//! The command line. Each command calls one use case, and prints its result as text or JSON.

mod arguments;
mod changes;
mod ci;
mod context;
mod dispatch;
mod input;
mod json;
mod land;
mod output;
mod post;
mod reports;
mod start;
mod verify;

pub use self::arguments::Cli;
use self::context::Context;
use self::output::Ending;
pub use self::start::main;
