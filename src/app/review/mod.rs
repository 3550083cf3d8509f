//! Tribunal's own review of a change: the checks, and then a model's first pass, second looks and proofs.

mod affected;
mod checks;
mod code_requests;
mod common;
mod differences;
mod first_pass;
mod proofs;
mod report;
mod run;
mod second_looks;
mod session;

pub use self::affected::{affected, definitions};
pub use self::checks::run_checks_once;
pub(super) use self::first_pass::drafted;
pub use self::proofs::proof_request;
pub use self::report::ReviewReport;
pub use self::run::{ReviewDepth, review};
pub use self::second_looks::look_up;
pub(super) use self::session::check_model;
pub use crate::review::context::Excerpt;
