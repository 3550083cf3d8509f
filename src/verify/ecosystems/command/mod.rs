//! Commands that Tribunal does not detect as a runner's: those from the settings, and a Makefile's test target.

mod makefile;
mod project;
mod sources;

pub use self::sources::{
    configured_project, make_project, pre_push_project, project_with_every_tool,
};
