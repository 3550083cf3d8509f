//! Behaviour, through the real binary, real git, real test runners and a real terminal. `.ci/test` installs those.

#[path = "../../examples/fake-github/github/mod.rs"]
mod github;
mod support;

mod backlog;
mod bots;
mod ci;
mod console;
mod contract;
mod credentials;
mod forges;
mod git;
mod import;
mod landing;
mod linter_reports;
mod local_changes;
mod manual;
mod model_servers;
mod posting;
mod proofs;
mod properties;
mod review;
mod runners;
mod sandbox;
mod second_round;
mod store;
mod uncommitted;
mod verify;
