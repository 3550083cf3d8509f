//! What a verification is asked for, and what it returns.

use crate::domain::ids::FindingId;
use crate::domain::run::Run;
use crate::verify::Proof;

#[derive(Clone, Debug, PartialEq)]
pub enum VerifyRequest {
    /// The change's tests and checks, and the proofs of findings that are escalated or in their second round.
    Change,
    /// One finding's proof: this one, or else the one that it has.
    Finding(FindingId, Option<Proof>),
    HighRisk,
}

#[derive(Debug, Default)]
pub struct Verified {
    pub runs: Vec<Run>,
    /// The findings that were passed over, each with the reason.
    pub skipped: Vec<(FindingId, String)>,
}
