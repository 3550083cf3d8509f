//! Runs the checks that need no model, and stores their findings.

use super::common::{read_code, store_findings};
use crate::app::OpenChange;
use crate::app::slots::{CHECKED, Checked};
use crate::domain::agreement::places_agree;
use crate::domain::claim::{Origin, RawFinding};
use crate::domain::finding::Finding;
use crate::error::Result;
use crate::review::checks;
use crate::review::code::CodeUnderReview;

/// Runs the checks, unless they have already run at these commits. Returns how many findings are new.
pub fn run_checks_once(open: &mut OpenChange) -> Result<usize> {
    let checked = open.store.get(&CHECKED, open.key(), "")?;
    if checked
        .is_some_and(|checked| checked.base == open.change.base && checked.head == open.change.head)
    {
        return Ok(0);
    }
    let code = read_code(open)?;
    run_checks(open, &code)
}

pub(super) fn run_checks(open: &mut OpenChange, code: &CodeUnderReview) -> Result<usize> {
    let mut by_check = checks::run(code)?;
    open.write(|open| {
        let mut earlier = open.finding_set()?.findings;
        earlier.retain(|finding| is_withdrawn(finding, &by_check));
        let checked = Checked {
            base: open.change.base.clone(),
            head: open.change.head.clone(),
            withdrawn: earlier.into_iter().map(|finding| finding.id).collect(),
        };
        open.store.put(&CHECKED, open.key(), "", &checked)?;
        for found in &mut by_check {
            found.truncate(checks::FINDINGS_PER_CHECK);
        }
        store_findings(open, by_check.concat())
    })
}

/// Whether only the checks raised `finding`, and they now find nothing like it.
fn is_withdrawn(finding: &Finding, by_check: &[Vec<RawFinding>]) -> bool {
    let is_found_again = |old: &RawFinding| {
        by_check.iter().any(|found| {
            // A check that reached its limit may have stopped before this one.
            let is_full = found.len() >= checks::FINDINGS_PER_CHECK;
            found.iter().any(|new| {
                let has_same_words =
                    new.title == old.title && new.anchor.path() == finding.anchor.path();
                new.rule == old.rule
                    && (is_full || has_same_words || places_agree(&new.anchor, &finding.anchor))
            })
        })
    };
    finding.raw_findings().all(|old| {
        old.origin == Origin::Review && old.source == checks::SOURCE && !is_found_again(old)
    })
}
