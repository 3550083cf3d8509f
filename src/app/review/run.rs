//! Runs the steps of a review in order.

use super::checks::run_checks;
use super::common::read_code;
use super::first_pass::{MODEL_SOURCE, first_pass};
use super::proofs::prove_findings;
use super::report::ReviewReport;
use super::second_looks::second_looks;
use super::session::{ModelSession, expire_old_replies};
use crate::app::OpenChange;
use crate::app::unfinished::set_unfinished;
use crate::app::verify::{Progress, VerifyOptions, VerifyRequest, Watch, verify};
use crate::domain::text::some_of;
use crate::error::Result;
use crate::review::code::CodeUnderReview;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewDepth {
    /// Review each chunk again through each lens.
    pub deep: bool,
    /// Have the model write proofs for the errors and warnings, and run them.
    pub verify: bool,
}

pub fn review(open: &mut OpenChange, depth: ReviewDepth, watch: Watch<'_>) -> Result<ReviewReport> {
    let mut report = add_findings(open, depth, watch)?;
    if depth.verify {
        let runs = verify(
            open,
            &VerifyRequest::HighRisk,
            VerifyOptions::default(),
            watch,
        )?
        .runs;
        report
            .runs
            .retain(|earlier| runs.iter().all(|run| run.subject != earlier.subject));
        report.runs.extend(runs);
    }
    Ok(report)
}

fn add_findings(
    open: &mut OpenChange,
    depth: ReviewDepth,
    watch: Watch<'_>,
) -> Result<ReviewReport> {
    let session = ModelSession::start(open, watch)?;
    (watch.listener)(Progress::Stage("running the checks".into()));
    let code = read_code(open)?;
    let added_by_checks = run_checks(open, &code)?;
    let mut report = match session {
        Some(session) => review_with_model(open, session, &code, depth)?,
        None => ReviewReport::default(),
    };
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
