//! The use cases, written once for the console and the command line.
//!
//! [`App`] holds the user's settings and connections. [`open::resolve`] turns a target into a [`ResolvedChange`], which
//! is cheap to send between threads. Each thread works on that through an [`OpenChange`] of its own. Every call blocks.

mod application;
pub mod assess;
pub mod backlog;
mod carry_over;
pub mod ci;
mod clock;
pub mod conversation;
mod default_branch;
pub mod demo;
pub mod doctor;
pub mod fix;
pub mod import;
pub mod land;
mod local_keys;
mod locate;
pub mod mute;
pub mod open;
mod open_change;
pub mod post;
mod pull_fetcher;
mod pull_forge;
pub mod replies;
mod repository_scopes;
pub mod review;
mod revisions;
mod run_findings;
pub mod seen;
mod slots;
pub mod stack;
pub mod stats;
mod suggestions;
pub mod triage;
pub mod uncommitted;
pub mod unfinished;
pub mod verify;
pub mod viewing;

pub use self::application::App;
pub use self::clock::now;
pub use self::open::ResolvedChange;
pub use self::open_change::OpenChange;
