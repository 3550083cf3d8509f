//! The kinds of run: what each one executes, and in what order.

mod change;
mod flaky;
mod proof;
mod reverted;
mod silenced;
mod suite;
mod test_split;

pub use self::change::verify_change;
pub use self::proof::{Proof, ProofSubject, proof_place, prove};
pub use self::suite::SuiteComparison;
pub use self::test_split::TestSplit;
