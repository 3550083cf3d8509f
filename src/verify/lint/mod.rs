//! Running the project's own linters and type checkers on both sides, and keeping what the change causes.
//!
//! An ecosystem says which linters a commit sets up. The rest is the same for all of them, and is here.

mod checks;
mod difference;
mod project;
mod run;
mod settings;

pub use self::checks::{judge_failing_check, judge_failing_script};
pub use self::run::lint_change;
