//! Runs the steps of a review in order.

use super::checks::run_checks;
use super::common::read_code;
use super::differences::sort_differences;
use super::first_pass::{MODEL_SOURCE, first_pass};
use super::proofs::prove_findings;
use super::report::ReviewReport;
use super::second_looks::second_looks;
use super::session::{ModelSession, expire_old_replies};
use crate::app::OpenChange;
use crate::app::unfinished::set_unfinished;
use crate::app::verify::{Progress, VerifyOptions, VerifyRequest, Watch, verify};
use crate::domain::run::Run;
use crate::domain::text::some_of;
use crate::error::Result;
use crate::review::code::CodeUnderReview;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewDepth {
    /// Review each chunk again through each lens.
    pub deep: bool,
    /// Verify the change first, and then have the model write a proof and a fix for each error and warning.
    pub verify: bool,
    /// The maintainer agrees to fetch the dependencies that the change asks for.
    pub fetch: bool,
}

pub fn review(open: &mut OpenChange, depth: ReviewDepth, watch: Watch<'_>) -> Result<ReviewReport> {
    let options = VerifyOptions {
        fetch: depth.fetch,
        ..VerifyOptions::default()
    };
    let session = ModelSession::start(open, watch)?;
    (watch.listener)(Progress::Stage("running the checks".into()));
    let code = read_code(open)?;
    let added_by_checks = run_checks(open, &code)?;
    let run_if_asked = |open: &mut OpenChange, request: VerifyRequest| -> Result<Vec<Run>> {
        if !depth.verify {
            return Ok(Vec::new());
        }
        Ok(verify(open, &request, options, watch)?.runs)
    };
    let mut report = ReviewReport::default();
    if let Some(mut session) = session {
        session.verify_options = options;
        // The model is shown what these runs observe.
        let mut runs = run_if_asked(open, VerifyRequest::Change)?;
        report = review_with_model(open, session, &code, depth)?;
        runs.retain(|earlier| report.runs.iter().all(|run| run.subject != earlier.subject));
        report.runs.extend(runs);
    } else {
        report.runs = run_if_asked(open, VerifyRequest::HighRisk)?;
    }
    report.added += added_by_checks;
    report.complete = report.incomplete.is_empty();
    Ok(report)
}

fn review_with_model(
    open: &mut OpenChange,
    mut session: ModelSession<'_>,
    code: &CodeUnderReview,
    depth: ReviewDepth,
) -> Result<ReviewReport> {
    // If the process is killed from here on, the verdict must not treat the review as finished.
    set_unfinished(open, MODEL_SOURCE, Some("it was stopped"))?;
    let finder = code.context_finder()?;
    first_pass(open, &mut session, &finder, depth.deep)?;
    sort_differences(open, &mut session, &finder)?;
    second_looks(open, &mut session, &finder)?;
    if depth.verify {
        session.report.runs = prove_findings(open, &mut session, &finder)?;
    }

    let report = session.report;
    if report.incomplete.is_empty() {
        set_unfinished(open, MODEL_SOURCE, None)?;
    } else {
        set_unfinished(open, MODEL_SOURCE, Some(&some_of(&report.incomplete)))?;
    }
    expire_old_replies(open)?;
    Ok(report)
}
