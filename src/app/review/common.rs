//! What every step of a review needs: the code to read, and a way to store its findings.

use crate::app::OpenChange;
use crate::app::import::import;
use crate::domain::claim::RawFinding;
use crate::error::Result;
use crate::git::Repo;
use crate::ingest::ImportBatch;
use crate::review::code::CodeUnderReview;

/// The result has handles of its own, so that `open` can be written to while the code is in use.
pub(super) fn read_code(open: &OpenChange) -> Result<CodeUnderReview> {
    let repo = Repo::open(open.repo.git_dir())?;
    CodeUnderReview::read(repo, open.store.clone(), &open.change, &open.rules)
}

/// Returns how many of the findings are new.
pub(super) fn store_findings(
    open: &mut OpenChange,
    raw_findings: Vec<RawFinding>,
) -> Result<usize> {
    let batch = ImportBatch {
        incoming: raw_findings.into_iter().map(Into::into).collect(),
        ..ImportBatch::default()
    };
    Ok(import(open, vec![batch])?.added)
}
