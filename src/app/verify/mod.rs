//! Verifying a change or its findings, and keeping what the runs show.

mod fixes;
mod proofs;
mod request;
mod risks;
mod run;
mod storing;
mod verifier;

pub(super) use self::fixes::keep_proposed_fix;
pub use self::proofs::{proof_from, proof_to_edit};
pub(super) use self::proofs::{proof_of, proof_place};
pub use self::request::{Verified, VerifyRequest};
pub(super) use self::risks::not_high_risk;
pub use self::risks::{Risks, risks};
pub use self::run::verify;
pub(super) use self::run::{CHECKS_WORK, TESTS_WORK};
pub(super) use self::storing::store_run;
pub(super) use self::verifier::{host_of, with_verifier};
pub use super::run_findings::difference_of;
pub use crate::runtime::Cancel;
pub use crate::verify::{KindSet, Progress, Proof, VerifyOptions, Watch};
