//! Go: `go test` on a whole module, with the toolchain that the module asks for.

mod constraints;
mod install;
mod project;
mod run;

pub use self::project::Go;
