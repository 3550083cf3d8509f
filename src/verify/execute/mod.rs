//! Making reports: installing a project once, and running its suites on the base and the head, in the sandbox.
//!
//! Each project has a *seed*: a workspace as it stood after the trusted commit was installed and built. Every run
//! starts by making its workspace an exact copy of the seed, so all changes share that work, and none sees what
//! another wrote.

mod executor;
mod mirror;
mod report_cache;
mod scratch;
mod seed;

pub use self::executor::{Executor, ExecutorInputs, TestedSide};
