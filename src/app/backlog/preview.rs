//! What the backlog shows of one change before it is opened.

use std::sync::Arc;

use super::results::resolve_without_network;
use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::domain::backlog::BacklogRow;
use crate::domain::change::Change;
use crate::domain::diff::DiffSize;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::path::RepoPath;
use crate::domain::run::Run;
use crate::error::Result;

/// More findings than any preview has room for.
const FINDINGS_KEPT: usize = 100;

pub struct RowPreview {
    pub change: Change,
    pub files: Vec<(RepoPath, DiffSize)>,
    /// The first of `finding_count`, which leaves out the dropped ones.
    pub findings: Vec<Finding>,
    pub finding_count: usize,
    pub runs: Vec<Arc<Run>>,
}

/// It never uses the network, so it is `None` until the row's head has been fetched.
pub fn preview(app: &Arc<App>, row: &BacklogRow) -> Result<Option<RowPreview>> {
    let resolved = resolve_without_network(app, &app.store()?, row)?;
    if resolved.change.head != row.head {
        return Ok(None);
    }
    let mut open = OpenChange::connect(app, &resolved)?;
    let mut finding_set = open.finding_set()?;
    finding_set
        .findings
        .retain(|finding| finding.state != FindingState::Dropped);
    let finding_count = finding_set.findings.len();
    finding_set.findings.truncate(FINDINGS_KEPT);
    Ok(Some(RowPreview {
        files: open.repo.sizes(&open.change.base, &open.change.head)?,
        change: resolved.change,
        findings: finding_set.findings,
        finding_count,
        runs: finding_set.runs,
    }))
}
