//! Tribunal, a terminal review console. `docs/architecture.md` is the map.

pub mod app;
pub mod cli;
pub mod config;
pub mod diagnostics;
pub mod domain;
pub mod error;
mod files;
pub mod forge;
#[cfg(test)]
mod fuzzing;
pub mod git;
pub mod ingest;
pub mod land;
pub mod llm;
mod progress;
pub mod render;
pub mod review;
pub mod runtime;
pub mod sandbox;
pub mod store;
pub mod syntax;
pub mod tui;
pub mod verify;
