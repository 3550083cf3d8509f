//! Saving a step of triage. The screen shows the step's result only once it is on disk.

use super::running;
use crate::app::OpenChange;
use crate::app::triage::{self, Recorded};
use crate::domain::ids::FindingId;
use crate::domain::log::LogEntry;
use crate::error::Result;
use crate::tui::console::Ui;
use crate::tui::findings::FindingIndex;
use crate::tui::review::ReviewScreen;
use crate::tui::runs::RunJob;

/// Runs `write` on the store. Then shows the findings as they now are, starts any run that they need, and calls
/// `after` with the findings that the step touched.
pub fn save(
    review: &ReviewScreen,
    ui: &mut Ui,
    write: impl FnOnce(&mut OpenChange) -> Result<Recorded> + Send + 'static,
    after: impl FnOnce(&mut ReviewScreen, &mut Ui, &[FindingId]) + Send + 'static,
) {
    let part = review.shown_part();
    ui.store_job(move |open, outbox| {
        let Recorded {
            finding_set,
            touched,
            needs_run,
        } = write(open)?;
        let index = FindingIndex::new(open, finding_set, part.as_ref())?;
        outbox.reply_to_review(move |review, ui| {
            review.findings.saving.retain(|id| !touched.contains(id));
            review.set_findings(index);
            for id in needs_run {
                running::start(review, ui, RunJob::VerifyFinding(id));
            }
            after(review, ui, &touched);
        });
        Ok(())
    });
}

/// [`save`], for an entry of the decision log.
pub fn save_entry(
    review: &ReviewScreen,
    ui: &mut Ui,
    entry: LogEntry,
    after: impl FnOnce(&mut ReviewScreen, &mut Ui, &[FindingId]) + Send + 'static,
) {
    save(review, ui, move |open| triage::record(open, &entry), after);
}
