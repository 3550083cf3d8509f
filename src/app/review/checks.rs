//! Runs the checks that need no model, and stores their findings.

use super::common::{read_code, store_findings};
use crate::app::OpenChange;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::review::checks;
use crate::review::code::CodeUnderReview;
use crate::store::Slot;

/// The base and the head at which the checks last ran.
const CHECKED: Slot<(CommitId, CommitId)> = Slot::cache("checked");

/// Runs the checks, unless they have already run at these commits. Returns how many findings are new.
pub fn run_checks_once(open: &mut OpenChange) -> Result<usize> {
    if open.store.get(&CHECKED, open.key(), "")? == Some(base_and_head(open)) {
        return Ok(0);
    }
    let code = read_code(open)?;
    run_checks(open, &code)
}

pub(super) fn run_checks(open: &mut OpenChange, code: &CodeUnderReview) -> Result<usize> {
    let raw_findings = checks::run(code)?;
    open.write(|open| {
        open.store
            .put(&CHECKED, open.key(), "", &base_and_head(open))?;
        store_findings(open, raw_findings)
    })
}

fn base_and_head(open: &OpenChange) -> (CommitId, CommitId) {
    (open.change.base.clone(), open.change.head.clone())
}
