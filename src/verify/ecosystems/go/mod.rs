//! Go: `go test` on a whole module, with the toolchain that the module asks for.

mod constraints;
mod go_test;
mod install;
mod linters;
mod other_systems;
mod probing;
mod project;
mod replaying;
mod reruns;
mod run;
mod standard_library;

pub use self::project::Go;
