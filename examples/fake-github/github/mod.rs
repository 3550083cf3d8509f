//! The stand-in for GitHub. Tests reach into its [`State`] to fill it and to inject faults.

mod checks;
mod git;
mod graphql;
mod issues;
mod message;
mod paging;
mod pulls;
mod rest;
mod reviews;
mod server;
mod shapes;
mod state;

pub use self::server::Server;
// Only the tests use these.
#[allow(unused_imports)]
pub use self::{
    message::{Reply, Request},
    state::{Pull, State},
};
