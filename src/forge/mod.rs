//! GitHub, behind blocking calls. [`remote`] finds the host, [`Github`] is the connection, and the other modules
//! each add one area of its API.

mod actions;
mod backlog;
mod checks;
mod client;
mod graphql;
mod pulls;
pub mod remote;
mod writes;

pub use self::actions::CommitStatus;
pub use self::backlog::{OpenPull, Query};
pub use self::client::{Github, Unsent};
pub use self::pulls::{PullFacts, ThreadState};
pub use self::writes::{Issue, NewReview};
