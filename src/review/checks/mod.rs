//! Checks that need no model. Each would rather miss a case than raise a false one.

mod leftovers;
mod removed;
mod tests;
mod toggles;

use super::Subject;
use super::corpus::Corpus;
use crate::domain::anchor::Anchor;
use crate::domain::claim::{Origin, RawFinding, Severity};
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::git::Repo;

pub const SOURCE: &str = "tribunal checks";
/// The most findings that one check gives, since a sweeping change would otherwise bury the rest.
const EACH: usize = 12;

pub struct Inspection<'a, 'c> {
    pub repo: &'a Repo,
    pub head: &'a CommitId,
    pub subject: &'a Subject,
    /// Reads the whole head, and so is called only when a check needs it.
    pub corpus: &'a dyn Fn() -> Result<&'c Corpus<'c>>,
}

pub fn run(inspection: &Inspection<'_, '_>) -> Result<Vec<RawFinding>> {
    let subject = inspection.subject;
    let test_paths = inspection
        .repo
        .listing(inspection.head)?
        .into_iter()
        .filter(|(path, _)| crate::domain::role::FileRole::of(path).is_test());
    let test_files: Vec<_> = test_paths.collect();
    let found = [
        leftovers::conflict_markers(subject),
        leftovers::hidden_text(subject),
        toggles::pinned_off(inspection, &test_files),
        removed::still_used(inspection)?,
        tests::weakened(subject),
        tests::untouched(subject, !test_files.is_empty()),
    ];
    Ok(found
        .into_iter()
        .flat_map(|raw_findings| raw_findings.into_iter().take(EACH))
        .collect())
}

fn raw_finding(
    rule: &str,
    (severity, confidence): (Severity, f64),
    anchor: Anchor,
    title: String,
    body: String,
) -> RawFinding {
    RawFinding {
        source: SOURCE.into(),
        origin: Origin::Review,
        rule: Some(rule.into()),
        severity,
        confidence: Some(confidence),
        anchor,
        title,
        body,
        ..RawFinding::default()
    }
}

fn line_of(path: &str, line: u32) -> Anchor {
    Anchor::new(Some(path.into()), Some(line), None)
}
