//! `ci run`: reviewing and verifying a change, and collecting the outcome as a result.

use super::exchange::{ProofRequest, is_from_run, outgoing, received};
use super::trust::reason_to_distrust;
use crate::app::open_change::OpenChange;
use crate::app::review::{self, ReviewDepth};
use crate::app::verify::{self, VerifyOptions, VerifyRequest, Watch};
use crate::app::{conversation, import};
use crate::domain::change::Change;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::unattended::{CiResult, RESULT_SCHEMA};
use crate::domain::withheld::seal_in;
use crate::error::{Error, ErrorKind, Result};
use crate::ingest::ImportBatch;
use crate::llm::Model;

/// Which parts of the work a job does.
#[derive(Clone, Debug, Default)]
pub struct CiJob {
    /// Whether it may run the change's code.
    pub verifies: bool,
    /// Whether it may fetch the dependencies that the change adds.
    pub fetch: bool,
    /// For a job that runs no code, the result of the job that did.
    pub earlier: Option<CiResult>,
    /// A finding that a console sent, as JSON.
    pub request: Option<String>,
}

/// The two ids of a finding that a console sent.
struct RequestedFinding {
    id_here: FindingId,
    id_in_console: FindingId,
}

/// Reviews and verifies. A step that cannot finish is recorded in the result, and the other steps still run.
pub fn run_unattended(open: &mut OpenChange, mut job: CiJob, watch: Watch<'_>) -> Result<CiResult> {
    if open.change.base == open.change.head {
        let target = open.change.target();
        return Err(Error::input(format!(
            "{target} changes nothing, since its base has all of it"
        ))
        .hint("A range is written BASE...HEAD."));
    }
    if let Some(earlier) = &job.earlier
        && earlier.head != open.change.head
    {
        return Ok(result_for_old_head(&open.change, earlier));
    }

    let mut incomplete = Vec::new();
    if job.earlier.is_some()
        && let Some(pull) = &open.change.pull
        && let Some(reason) = reason_to_distrust(&*open.app.forge(&pull.host)?, pull)?
    {
        job.earlier = None;
        incomplete.push(format!("the verification does not count, since {reason}"));
    }
    let gaps = conversation::refresh(open).map(|conversation| conversation.gaps);
    incomplete.extend(unfinished_parts("reading the pull request", gaps)?);

    let options = VerifyOptions {
        fetch: job.fetch,
        ..VerifyOptions::default()
    };
    if job.verifies {
        // This goes first, so that the model is shown its runs, and its proofs find the dependencies installed.
        incomplete.extend(verify_step(
            open,
            "verification",
            &VerifyRequest::Change,
            options,
            watch,
        )?);
    }

    let has_model = Model::name_in(&open.app.settings.model).is_some();
    let depth = ReviewDepth {
        deep: false,
        verify: job.verifies && has_model,
        fetch: job.fetch,
    };
    let gaps = review::review(open, depth, watch).map(|reviewed| reviewed.incomplete);
    incomplete.extend(unfinished_parts("the review", gaps)?);

    let mut requested = None;
    if job.verifies {
        incomplete.extend(verify_step(
            open,
            "the proofs",
            &VerifyRequest::HighRisk,
            options,
            watch,
        )?);
        if let Some(json) = job.request.filter(|json| !json.trim().is_empty()) {
            let (finding, request) = import_request(open, &json)?;
            incomplete.extend(verify_step(open, "the proof", &request, options, watch)?);
            requested = Some(finding);
        }
    }

    let mut result = collect_result(open, job.verifies)?;
    result.incomplete = incomplete;
    if let Some(requested) = requested {
        use_console_id(&mut result, &requested);
    }
    let mut earlier = job.earlier;
    // Results and job summaries are as public as the repository. A placeholder has an id of its own, so findings
    // are withheld before the two results are compared.
    if let Some(pull) = &open.change.pull {
        result.withhold_security(pull);
        if let Some(earlier) = &mut earlier {
            earlier.withhold_security(pull);
        }
    }
    Ok(match earlier {
        Some(earlier) => combine(earlier, result),
        None => result,
    })
}

/// The text by which `ci report` finds the change again.
fn target_text(change: &Change) -> String {
    match &change.pull {
        Some(pull) => pull.url.clone(),
        None => change.target().to_string(),
    }
}

/// This result keeps the old head, so that publishing it changes nothing.
fn result_for_old_head(change: &Change, earlier: &CiResult) -> CiResult {
    CiResult {
        schema: RESULT_SCHEMA,
        target: target_text(change),
        head: earlier.head.clone(),
        incomplete: vec![format!("the head has moved to {}", change.head.short())],
        ..CiResult::default()
    }
}

/// What a step left undone, or a sentence on its failure. Only bad input stops the job.
fn unfinished_parts(step: &str, outcome: Result<Vec<String>>) -> Result<Vec<String>> {
    match outcome {
        Err(error) if error.kind != ErrorKind::Input => {
            Ok(vec![format!("{step} did not finish: {}", error.message)])
        }
        outcome => outcome,
    }
}

/// Returns what was left undone.
fn verify_step(
    open: &mut OpenChange,
    step: &str,
    request: &VerifyRequest,
    options: VerifyOptions,
    watch: Watch<'_>,
) -> Result<Vec<String>> {
    unfinished_parts(
        step,
        verify::verify(open, request, options, watch).map(|_| Vec::new()),
    )
}

/// Imports the finding that a console sent, and returns the request that runs its proof.
fn import_request(open: &mut OpenChange, json: &str) -> Result<(RequestedFinding, VerifyRequest)> {
    let request: ProofRequest = serde_json::from_str(json).map_err(|error| {
        Error::input(format!("the request is not a finding: {error}")).caused_by(error)
    })?;
    let title = request.raw_finding.title.clone();
    let batch = ImportBatch {
        incoming: vec![received(request.raw_finding).into()],
        ..ImportBatch::default()
    };
    import::import(open, vec![batch])?;
    let finding_set = open.finding_set()?;
    let imported = finding_set
        .findings
        .iter()
        .find(|finding| finding.raw_findings().any(|raw| raw.title == title))
        .ok_or_else(|| Error::input("the finding in the request could not be imported"))?;
    let requested = RequestedFinding {
        id_here: imported.id.clone(),
        id_in_console: request.id,
    };
    let proof_request = VerifyRequest::Finding(imported.id.clone(), Some(request.proof));
    Ok((requested, proof_request))
}

/// This job's findings and runs. A run that another job made is that job's to report.
fn collect_result(open: &mut OpenChange, has_verified: bool) -> Result<CiResult> {
    let finding_set = open.finding_set()?;
    let change = &open.change;
    let mut result = CiResult {
        schema: RESULT_SCHEMA,
        target: target_text(change),
        base: change.base.clone(),
        head: change.head.clone(),
        ..CiResult::default()
    };
    for finding in &finding_set.findings {
        if is_worth_reporting(finding) && (has_verified || !is_from_run(finding.lead())) {
            result.findings.push(outgoing(finding));
        }
    }
    if has_verified {
        let own_runs = finding_set
            .current_runs(change)
            .filter(|run| run.ci.is_none());
        result.runs = own_runs.cloned().collect();
    }
    Ok(result)
}

fn is_worth_reporting(finding: &Finding) -> bool {
    // A bot's finding is on the pull request already, so it is repeated only with a run's evidence.
    let adds_nothing = finding.lead().external_id.is_some() && finding.current_run().is_none();
    // A placeholder here was read from the sticky comment, which keeps it.
    let is_placeholder = seal_in(finding.lead()).is_some();
    !finding.state.is_closed() && !finding.is_own() && !adds_nothing && !is_placeholder
}

/// Renames the requested finding, so that the console recognises it and its proof.
fn use_console_id(result: &mut CiResult, requested: &RequestedFinding) {
    for finding in &mut result.findings {
        if finding.id == requested.id_here {
            finding.id = requested.id_in_console.clone();
        }
    }
    for run in &mut result.runs {
        if run.finding.as_ref() == Some(&requested.id_here) {
            run.finding = Some(requested.id_in_console.clone());
            run.subject = format!("proof: {}", requested.id_in_console);
        }
    }
}

/// Adds this job's result to the earlier job's. The earlier job's word on the target and base is not trusted.
fn combine(mut earlier: CiResult, mut own: CiResult) -> CiResult {
    earlier.target = own.target.clone();
    earlier.base = own.base.clone();
    earlier.incomplete.append(&mut own.incomplete);
    earlier.absorb(own);
    earlier
}
