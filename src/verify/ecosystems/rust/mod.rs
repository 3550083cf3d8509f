//! Rust: `cargo test`, and nextest where a project configures it.

mod artifacts;
mod install;
mod libtest;
mod linters;
mod metadata;
mod probing;
mod project;
mod replaying;
mod run;

pub use self::project::Rust;
