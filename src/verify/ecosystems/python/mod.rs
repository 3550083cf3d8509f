//! Python: pytest and unittest, in the user's own environment if it has what the project needs, or else one from uv.

mod detect;
mod install;
mod interpreter;
mod linters;
mod pre_commit;
mod probing;
mod project;
mod requirements;
mod run;
mod tool_environment;
mod tox;
mod uv;

pub use self::project::Python;
pub use self::tool_environment::ToolEnvironment;
