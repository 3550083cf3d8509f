//! Carrying out a request to verify.

use super::fixes::fixes_to_try;
use super::proofs::{keep_proof, proof_of};
use super::request::{Verified, VerifyRequest};
use super::risks::{not_high_risk, risks};
use super::storing::{store_run, without_home_folder};
use super::verifier::with_verifier;
use crate::app::open_change::OpenChange;
use crate::app::unfinished::set_unfinished;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::run::{Run, RunKind};
use crate::error::{Error, ErrorKind, Result};
use crate::verify::{self, Progress, Proof, ProofSubject, Verifier, VerifyOptions, Watch};

/// The names under which unfinished work is on file. Each is cleared only when that same work finishes.
pub(in crate::app) const TESTS_WORK: &str = "a run";
pub(in crate::app) const CHECKS_WORK: &str = "verification";

/// What a request comes to.
#[derive(Default)]
struct VerifyPlan<'a> {
    runs_tests: bool,
    proofs: Vec<(&'a Finding, Proof)>,
}

pub fn verify(
    open: &mut OpenChange,
    request: &VerifyRequest,
    options: VerifyOptions,
    watch: Watch<'_>,
) -> Result<Verified> {
    let finding_set = open.finding_set()?;
    let mut verified = Verified::default();
    let plan = plan(open, &finding_set, request, &mut verified)?;
    let mut change_work = Vec::new();
    if plan.runs_tests && options.kinds.contains(RunKind::Tests) {
        change_work.push(TESTS_WORK);
    }
    if plan.runs_tests && options.kinds.contains(RunKind::Check) {
        change_work.push(CHECKS_WORK);
    }
    with_verifier(open, options, watch, |open, verifier| {
        let mut tested = None;
        if plan.runs_tests {
            let mut change = recording_progress(open, &change_work, |open| {
                verify::verify_change(verifier, &mut |run| publish(open, run, watch))
            })?;
            verified
                .runs
                .extend(change.runs.drain(..).map(without_home_folder));
            tested = Some(change);
        }
        let proofs = if options.kinds.contains(RunKind::Proof) {
            &plan.proofs[..]
        } else {
            &[]
        };
        for (finding, proof) in proofs {
            let work = format!("the proof of {}", finding.id);
            match recording_progress(open, &[&work], |open| {
                prove(open, verifier, finding, proof, watch)
            }) {
                Ok(run) => verified.runs.push(without_home_folder(run)),
                Err(error) if error.kind == ErrorKind::Input => {
                    // A proof that cannot be used was never begun.
                    set_unfinished(open, &work, None)?;
                    if matches!(request, VerifyRequest::Finding(..)) {
                        return Err(error);
                    }
                    verified.skipped.push((finding.id.clone(), error.message));
                }
                Err(error) => return Err(error),
            }
        }
        // No gate waits for linters or for evidence, so they are never on file as unfinished.
        if *request == VerifyRequest::Change && options.kinds.contains(RunKind::Lint) {
            let runs = verify::lint_change(verifier, &mut |run| publish(open, run, watch))?;
            verified
                .runs
                .extend(runs.into_iter().map(without_home_folder));
        }
        if let Some(tested) = tested
            && *request == VerifyRequest::Change
        {
            let runs =
                verify::gather_evidence(verifier, &tested, &mut |run| publish(open, run, watch))?;
            verified
                .runs
                .extend(runs.into_iter().map(without_home_folder));
        }
        Ok(())
    })?;
    Ok(verified)
}

/// Has `work` on file as unfinished until it succeeds, so that no post during it or after a kill takes it as done.
fn recording_progress<T>(
    open: &mut OpenChange,
    names: &[&str],
    work: impl FnOnce(&mut OpenChange) -> Result<T>,
) -> Result<T> {
    let set_all = |open: &OpenChange, reason: Option<&str>| {
        open.store.transaction(|| {
            names
                .iter()
                .try_for_each(|name| set_unfinished(open, name, reason))
        })
    };
    set_all(open, Some("it is still going, or was stopped"))?;
    let result = work(open);
    set_all(
        open,
        result.as_ref().err().map(|error| error.message.as_str()),
    )?;
    result
}

fn publish(open: &mut OpenChange, run: &Run, watch: Watch<'_>) -> Result<()> {
    store_run(open, run.clone())?;
    (watch.listener)(Progress::Result(format!(
        "{}: {} — {}",
        run.kind, run.outcome, run.summary
    )));
    Ok(())
}

fn prove(
    open: &mut OpenChange,
    verifier: &Verifier<'_>,
    finding: &Finding,
    proof: &Proof,
    watch: Watch<'_>,
) -> Result<Run> {
    let run = verify::prove(
        verifier,
        &ProofSubject {
            finding: &finding.id,
            path: finding.anchor.path(),
            fixes: fixes_to_try(open, finding)?,
        },
        proof,
    )?;
    keep_proof(open, &finding.id, proof)?;
    publish(open, &run, watch)?;
    Ok(run)
}

/// The findings that the request passes over go into `verified`.
fn plan<'a>(
    open: &OpenChange,
    finding_set: &'a FindingSet,
    request: &VerifyRequest,
    verified: &mut Verified,
) -> Result<VerifyPlan<'a>> {
    let mut plan = VerifyPlan::default();
    match request {
        VerifyRequest::Finding(id, given) => {
            let finding = finding_set.find(id.as_str())?;
            let proof = given.clone().or(proof_of(open, finding)?).ok_or_else(|| {
                Error::input(format!("finding {} has no proof", finding.id))
                    .hint("Give a test file with --proof, or an existing test with --test.")
            })?;
            plan.proofs.push((finding, proof));
        }
        VerifyRequest::Change => {
            plan.runs_tests = true;
            // A proof that ran on an earlier head can tell whether this one deals with its finding.
            let is_due = |finding: &&Finding| {
                finding.state == FindingState::Escalated
                    || (finding.progress.is_some() && finding.run.is_some())
            };
            for finding in finding_set.findings.iter().filter(is_due) {
                plan.proofs
                    .extend(proof_of(open, finding)?.map(|proof| (finding, proof)));
            }
        }
        VerifyRequest::HighRisk => {
            let risks = risks(open)?;
            for finding in &finding_set.findings {
                if let Some(reason) = not_high_risk(finding, &risks) {
                    verified.skipped.push((finding.id.clone(), reason.into()));
                } else if let Some(proof) = proof_of(open, finding)? {
                    plan.proofs.push((finding, proof));
                } else {
                    plan.runs_tests = true;
                    verified.skipped.push((
                        finding.id.clone(),
                        "it is high-risk but has no proof, so only the change's tests ran".into(),
                    ));
                }
            }
        }
    }
    Ok(plan)
}
