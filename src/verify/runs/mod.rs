//! The kinds of run: what each one executes, and in what order.

mod change;
mod fix;
mod flaky;
mod proof;
mod reverted;
mod silenced;
mod suite;
mod suite_runs;

pub use self::change::verify_change;
pub use self::fix::FixToTry;
pub use self::proof::{Proof, ProofSubject, proof_place, prove};
