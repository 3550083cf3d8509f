//! GitHub and GitHub Enterprise Server. `connection` implements the forge's calls, and most of the other modules cover
//! one area of the API each.

mod actions;
mod backlog;
mod checks;
mod comments;
mod connection;
mod graphql;
pub(super) mod hosts;
mod issues;
pub(super) mod job;
mod merging;
mod pulls;
mod repository;
mod reviews;
mod transport;
pub(super) mod workflows;

pub use self::comments::RestComment;
pub(super) use self::connection::Github;
pub use self::issues::RestIssue;
