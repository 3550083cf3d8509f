//! Carrying out the jobs of the runs pane, one at a time, and showing their progress and results.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::excerpts::show_excerpts;
use super::{fixing, loading};
use crate::app::review::{self, ReviewDepth};
use crate::app::verify::KindSet;
use crate::app::verify::{self, Cancel, Progress, Verified, VerifyOptions, VerifyRequest, Watch};
use crate::app::{OpenChange, viewing};
use crate::domain::ids::FindingId;
use crate::domain::text::{count, one_line};
use crate::error::Result;
use crate::tui::console::{Console, Ui};
use crate::tui::message::Outbox;
use crate::tui::overlay::{Editor, Pager};
use crate::tui::review::{Pane, ReviewScreen};
use crate::tui::runs::{ProgressBatch, RunJob};

/// Progress is shown in batches this far apart, so that a flood of output costs only a few frames.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(40);
/// A batch ends even if the output never pauses.
const MAX_BATCH: usize = 1_000_000;

/// Runs the change's tests, and then the selected finding's proof. Finished runs are reused unless `again` is set.
pub fn verify_change(review: &mut ReviewScreen, ui: &mut Ui, again: bool) {
    let selected = review.findings.selected.clone();
    start(review, ui, RunJob::VerifyChange { selected, again });
}

/// Starts `job`, or queues it behind the job that is running.
pub fn start(review: &mut ReviewScreen, ui: &mut Ui, job: RunJob) {
    let label = job.label();
    if review.runs.has_job(&label) {
        ui.say(format!("{label}: already under way"));
        return;
    }
    review.runs.enqueue(job);
    start_next(review, ui);
}

fn start_next(review: &mut ReviewScreen, ui: &mut Ui) {
    let Some((job, cancel)) = review.runs.begin_next() else {
        return;
    };
    ui.task(move |open, outbox| {
        let result = run_with_progress(open, job, &cancel, outbox);
        outbox.reply_to_review(|review, ui| {
            if let Err(error) = &result {
                ui.fail(error);
            }
            review.runs.finish(result);
            loading::reload(review, ui);
            start_next(review, ui);
        });
        Ok(())
    });
}

fn run_with_progress(
    open: &mut OpenChange,
    job: RunJob,
    cancel: &Cancel,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let (sender, reports) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || forward_progress(&reports, outbox));
        let listener = move |progress| {
            if sender.send(progress).is_err() {
                tracing::debug!("a run's progress was dropped");
            }
        };
        run(
            open,
            job,
            Watch {
                cancel,
                listener: &listener,
            },
            outbox,
        )
    })
}

fn forward_progress(reports: &Receiver<Progress>, outbox: &Outbox<Console>) {
    while let Ok(first) = reports.recv() {
        let mut batch = ProgressBatch::default();
        batch.add(first);
        for progress in reports.try_iter().take(MAX_BATCH) {
            batch.add(progress);
        }
        outbox.reply_to_review(|review, ui| {
            if batch.has_result {
                loading::reload(review, ui);
            }
            review.runs.show_progress(batch);
        });
        std::thread::sleep(PROGRESS_INTERVAL);
    }
}

fn run(
    open: &mut OpenChange,
    job: RunJob,
    watch: Watch<'_>,
    outbox: &Outbox<Console>,
) -> Result<()> {
    match job {
        RunJob::VerifyChange { selected, again } => run_tests_and_proof(
            open,
            selected,
            VerifyOptions {
                again,
                ..VerifyOptions::default()
            },
            watch,
            outbox,
        ),
        RunJob::VerifyFinding(id) => {
            let request = review::proof_request(open, &id, watch)?.unwrap_or(VerifyRequest::Change);
            verify_and_show(open, request, VerifyOptions::default(), watch, outbox)
        }
        RunJob::Verify(request, options) => verify_and_show(open, request, options, watch, outbox),
        RunJob::WrittenProof {
            id,
            proof,
            draft_name,
        } => {
            let request = VerifyRequest::Finding(id, Some(proof));
            let verified = verify_and_show(open, request, VerifyOptions::default(), watch, outbox);
            let result = verified.and_then(|()| viewing::store_draft(open, &draft_name, None));
            outbox.reply_to_review(|_, ui| Editor::reload_drafts(ui));
            result
        }
        RunJob::Review { deep } => {
            let report = review::review(
                open,
                ReviewDepth {
                    deep,
                    ..ReviewDepth::default()
                },
                watch,
            )?;
            outbox.reply_to_review(move |_, ui| ui.say(report.summary()));
            Ok(())
        }
        RunJob::LookUp(id) => {
            let excerpts = review::look_up(open, &id, watch)?;
            outbox.reply_to_review(|_, ui| show_excerpts(ui, "What the finding names", excerpts));
            Ok(())
        }
        RunJob::Fix => fixing::fix_and_offer_push(open, watch, outbox),
    }
}

/// What the Run action does. The finding's proof runs if it has one, or if a model can write one.
fn run_tests_and_proof(
    open: &mut OpenChange,
    selected: Option<FindingId>,
    mut options: VerifyOptions,
    watch: Watch<'_>,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let proof = match selected {
        Some(id) => review::proof_request(open, &id, watch)?,
        None => None,
    };
    if let Some(proof) = proof {
        // The proof need not wait for the evidence, which then starts from these same runs of the tests.
        let without_evidence = VerifyOptions {
            kinds: options.kinds.or_without_evidence(),
            ..options
        };
        verify_and_show(open, VerifyRequest::Change, without_evidence, watch, outbox)?;
        verify_and_show(open, proof, options, watch, outbox)?;
        options.kinds = KindSet::only(&KindSet::EVIDENCE);
    }
    verify_and_show(open, VerifyRequest::Change, options, watch, outbox)
}

fn verify_and_show(
    open: &mut OpenChange,
    request: VerifyRequest,
    options: VerifyOptions,
    watch: Watch<'_>,
    outbox: &Outbox<Console>,
) -> Result<()> {
    let Verified { runs, skipped } = verify::verify(open, &request, options, watch)?;
    outbox.reply_to_review(move |review, ui| {
        if !runs.is_empty() && !review.shows(Pane::Runs) {
            let outcomes: Vec<String> = runs
                .iter()
                .map(|run| format!("{}: {}", run.kind, run.outcome))
                .collect();
            ui.say(outcomes.join(" · "));
        }
        if let Some(difference) = runs.iter().find_map(|run| run.wants_fetch.clone()) {
            let retry = RunJob::Verify(
                request,
                VerifyOptions {
                    fetch: true,
                    ..options
                },
            );
            ask_to_fetch(ui, difference, retry);
        } else if !skipped.is_empty() && ui.overlays.is_empty() {
            show_skipped(review, ui, runs.len(), &skipped);
        }
    });
    Ok(())
}

fn ask_to_fetch(ui: &mut Ui, difference: String, retry: RunJob) {
    let pager = Pager::patch(
        "Its dependencies differ from the trusted base's. Fetch them?",
        difference,
    );
    ui.show_behind(pager.on_enter_then_yes("fetch them and run", |console| {
        console.with_review(|review, ui| start(review, ui, retry));
    }));
}

fn show_skipped(
    review: &ReviewScreen,
    ui: &mut Ui,
    run_count: usize,
    skipped: &[(FindingId, String)],
) {
    let mut text = String::new();
    for (id, reason) in skipped {
        if let Some(finding) = review.findings.get(id) {
            text += &format!(
                "{}  {}\n  {reason}\n",
                finding.anchor.brief(),
                one_line(finding.title())
            );
        }
    }
    let title = format!(
        "{}; no proof was run for {}",
        count(run_count, "run"),
        count(skipped.len(), "finding")
    );
    ui.show(Pager::plain(&title, text));
}
