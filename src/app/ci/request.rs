//! Asking CI, from a console, to verify a change or one finding.

use super::exchange::{ProofRequest, outgoing};
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::{forge_and_pull, require_ci};
use crate::app::verify;
use crate::domain::change::Pull;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::error::{Error, Result};
use crate::forge::VerifyInputs;

/// The inputs of the workflow run that would verify the finding `id`, or with `None` the change.
pub fn ci_inputs(open: &mut OpenChange, id: Option<&FindingId>) -> Result<VerifyInputs> {
    let (forge, pull) = forge_and_pull(open)?;
    let mut request = String::new();
    if let Some(id) = id {
        let finding_set = open.finding_set()?;
        request = proof_request(open, &pull, finding_set.find(id.as_str())?)?;
    }
    if request.len() > require_ci(&*forge)?.input_limit() {
        let problem = "the finding and its proof are larger than a workflow's input may be";
        return Err(Error::input(problem).hint("Run it here instead."));
    }
    Ok(VerifyInputs {
        pull: pull.number.to_string(),
        request: Some(request),
    })
}

/// The finding and its proof as JSON, or empty text if it has no proof.
fn proof_request(open: &OpenChange, pull: &Pull, finding: &Finding) -> Result<String> {
    let mut sent = outgoing(finding);
    if pull.is_public && (sent.is_security || finding.is_security()) {
        let problem =
            "this is a security finding, and a public repository's workflow runs are public";
        return Err(Error::input(problem).hint("Run it here instead."));
    }
    let Some(proof) = verify::proof_of(open, finding)? else {
        return Ok(String::new());
    };
    // The request has its own field for the proof, so it is not sent twice.
    sent.raw_finding.proof = None;
    let request = ProofRequest {
        id: sent.id,
        raw_finding: sent.raw_finding,
        proof,
    };
    serde_json::to_string(&request)
        .map_err(|error| Error::unfinished("the request cannot be written").caused_by(error))
}

pub fn send_to_ci(open: &OpenChange, inputs: &VerifyInputs) -> Result<()> {
    let (forge, pull) = forge_and_pull(open)?;
    let started = require_ci(&*forge)?.start_verify(&pull.repo, inputs);
    started.map_err(|error| {
        error.hint("`tribunal ci init` writes the workflows; they must be on the default branch.")
    })
}
