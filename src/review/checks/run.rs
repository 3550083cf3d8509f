//! Runs every check.

use super::leftovers::{conflict_marker, hidden_text};
use super::removed::still_used;
use super::rule::FINDINGS_PER_CHECK;
use super::toggles::pinned_off;
use super::weakened_tests::weakened;
use crate::domain::claim::RawFinding;
use crate::error::Result;
use crate::review::code::CodeUnderReview;

pub fn run(code: &CodeUnderReview) -> Result<Vec<RawFinding>> {
    let subject = &code.subject;
    let by_check = [
        subject.files.iter().filter_map(conflict_marker).collect(),
        subject.files.iter().filter_map(hidden_text).collect(),
        pinned_off(code)?,
        still_used(code)?,
        weakened(subject),
    ];
    let mut raw_findings = Vec::new();
    for found in by_check {
        raw_findings.extend(found.into_iter().take(FINDINGS_PER_CHECK));
    }
    Ok(raw_findings)
}
