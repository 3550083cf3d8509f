//! Runs every check.

use super::leftovers::{conflict_marker, hidden_text};
use super::removed::still_used;
use super::toggles::pinned_off;
use super::weakened_tests::weakened;
use crate::domain::claim::RawFinding;
use crate::error::Result;
use crate::review::code::CodeUnderReview;

/// One list for each check.
pub fn run(code: &CodeUnderReview) -> Result<Vec<Vec<RawFinding>>> {
    let subject = &code.subject;
    Ok(vec![
        subject.files.iter().filter_map(conflict_marker).collect(),
        subject.files.iter().filter_map(hidden_text).collect(),
        pinned_off(code)?,
        still_used(code)?,
        weakened(subject),
    ])
}
