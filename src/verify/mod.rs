//! Verification: running a change's tests on both sides, and judging the results.
//!
//! Terms:
//! - A *side* is a commit that tests run on: the base, the head, or the head with some files replaced.
//! - A *project* is a folder that one [ecosystem](ecosystems) can install and test. It has one or more *suites*.
//! - A *report* is what one run of a suite on one side showed.
//!
//! `plan` chooses the projects that a change can reach, `execute` makes reports, `judge` compares them with no I/O,
//! and `runs` puts those together for each kind of run. `evidence` then looks at the changed lines themselves,
//! and `lint` runs the linters.

mod agent;
mod checkout;
mod context;
mod ecosystem;
pub mod ecosystems;
mod evidence;
mod execute;
mod file_tree;
mod formats;
mod host;
pub mod imports;
mod judge;
mod lint;
mod linter;
mod options;
pub mod plan;
mod probing;
mod progress;
mod project;
mod report;
mod runs;
mod step;
mod suite;
mod test_split;
mod toolchain;
mod verifier;
mod workspace;

pub use self::agent::run_agent;
pub use self::evidence::gather_evidence;
pub use self::file_tree::FileTree;
pub use self::host::Host;
pub use self::judge::deciding_lines;
pub use self::lint::lint_change;
pub use self::options::{KindSet, VerifyOptions};
pub use self::progress::{Listener, Progress, Watch};
pub use self::runs::{FixToTry, Proof, ProofSubject, proof_place, prove, verify_change};
pub use self::test_split::TestSplit;
pub use self::verifier::{Verifier, VerifierInputs};
