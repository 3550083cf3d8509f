//! The CI job that Tribunal runs in, and the workflow files that start such jobs. None of this needs a connection.
//!
//! GitHub Actions is the only CI system that Tribunal has workflows for.

pub use super::github::job::{
    append_to_summary, escape_for_log, event, repository, triggering_run,
};
pub use super::github::workflows::workflow_files;
