//! Verifying the changes of a backlog, one after another.

use std::sync::Arc;

use super::results::result_of;
use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::app::verify::{self, VerifyOptions, VerifyRequest, Watch};
use crate::app::{conversation, open};
use crate::domain::backlog::{BacklogRow, RowResult};
use crate::domain::ids::CommitId;
use crate::domain::run::Run;
use crate::error::{Error, Result};

pub enum BacklogEvent<'a> {
    Started(&'a BacklogRow),
    /// An error means that this change could not be verified. The other changes still are.
    Finished(&'a BacklogRow, Result<VerifiedRow>),
}

pub struct VerifiedRow {
    /// The head that was run. It differs from the row's if the change has moved since it was listed.
    pub head: CommitId,
    pub result: RowResult,
    pub runs: Vec<Run>,
}

/// Verifies `rows` in their order. It stops early only if it is cancelled, or if `on_event` fails.
pub fn verify_backlog(
    app: &Arc<App>,
    rows: &[BacklogRow],
    options: VerifyOptions,
    watch: Watch<'_>,
    on_event: &mut dyn FnMut(BacklogEvent<'_>) -> Result<()>,
) -> Result<()> {
    // Gathering evidence would keep each later row waiting, and no row shows it.
    let options = VerifyOptions {
        kinds: options.kinds.or_without_evidence(),
        ..options
    };
    for row in rows {
        if watch.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        on_event(BacklogEvent::Started(row))?;
        let verified = verify_row(app, row, options, watch);
        if verified.is_err() && watch.cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        on_event(BacklogEvent::Finished(row, verified))?;
    }
    Ok(())
}

fn verify_row(
    app: &Arc<App>,
    row: &BacklogRow,
    options: VerifyOptions,
    watch: Watch<'_>,
) -> Result<VerifiedRow> {
    watch.stage("reading the change");
    let resolved = open::resolve(app, &row.target)?;
    // The maintainer is not looking at this change, so its head must not be marked as seen.
    let mut open = OpenChange::connect(app, &resolved)?;
    // Storing a run also counts the row's undecided findings, so the bots' findings should be on file by then.
    if open.change.pull.is_some()
        && !open.is_offline
        && let Err(error) = conversation::refresh(&mut open)
    {
        tracing::debug!(target = %row.target, %error, "verifying without the conversation");
    }
    let verified = verify::verify(&mut open, &VerifyRequest::Change, options, watch)?;
    Ok(VerifiedRow {
        result: result_of(&mut open)?,
        head: resolved.change.head,
        runs: verified.runs,
    })
}
