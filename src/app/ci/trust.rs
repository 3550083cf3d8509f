//! Whether the workflow run that started this job can be believed. A pull request can edit the workflow that it runs.

use crate::domain::change::Pull;
use crate::error::Result;
use crate::forge::{Forge, ci_job};

/// `None` if that run can be believed, or if no run started this job.
pub(super) fn reason_to_distrust(forge: &dyn Forge, pull: &Pull) -> Result<Option<String>> {
    match (forge.ci(), ci_job::triggering_run()?) {
        (Some(ci), Some(run)) => ci.reason_to_distrust(&pull.repo, &run),
        _ => Ok(None),
    }
}
