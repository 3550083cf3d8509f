//! Adding claims to the store.

use super::OpenChange;
use super::slots::UNDECIDED;
use crate::app::unfinished;
use crate::domain::backlog::Undecided;
use crate::domain::claim::Claim;
use crate::domain::finding::FindingState;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::error::Result;
use crate::ingest::ImportBatch;
use crate::ingest::admit::Importer;
use std::sync::Arc;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct ImportSummary {
    /// New findings.
    pub added: usize,
    /// How many of those are below the floor.
    pub below_floor: usize,
    /// Claims that joined a finding which another claim leads.
    pub merged: usize,
    /// Claims that were on file already.
    pub known: usize,
    #[serde(skip)]
    pub ids: Vec<FindingId>,
}

/// Files the remarks of `readings`: all of them, or on any failure none.
pub fn import(open: &mut OpenChange, readings: Vec<ImportBatch>) -> Result<ImportSummary> {
    open.write(|open| {
        let mut imported = ImportSummary::default();
        let mut finding_set = open.finding_set()?;
        for reading in readings {
            for (reviewer, why) in &reading.reviewers {
                unfinished::set_unfinished(open, reviewer, why.as_deref())?;
            }
            let offered = reading.incoming.len();
            let claims = admit(open, &finding_set, reading.incoming)?;
            imported.known += offered - claims.len();
            imported.merged += claims
                .iter()
                .filter(|claim| claim.group != claim.id)
                .count();
            imported.ids.extend(
                claims
                    .iter()
                    .filter(|claim| claim.group == claim.id)
                    .map(|claim| claim.id.clone()),
            );
            if !claims.is_empty() {
                append_claims(open, claims)?;
                finding_set = open.finding_set()?;
            }
        }
        imported.added = imported.ids.len();
        imported.below_floor = imported
            .ids
            .iter()
            .filter_map(|id| finding_set.get(id))
            .filter(|f| f.state == FindingState::BelowFloor)
            .count();
        note_undecided(open, &finding_set)?;
        Ok(imported)
    })
}

pub(super) fn admit(
    open: &mut OpenChange,
    finding_set: &FindingSet,
    incoming: Vec<crate::ingest::Incoming>,
) -> Result<Vec<Claim>> {
    let root = open
        .repo
        .work_tree()
        .and_then(|root| root.canonicalize().ok());
    let folder = root
        .and_then(|root| {
            Some(
                open.app
                    .folder
                    .strip_prefix(root)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        })
        .unwrap_or_default();
    let taken = open
        .read
        .claims
        .iter()
        .map(|claim| claim.id.clone())
        .collect();
    Importer {
        repo: &open.repo,
        locator: &mut open.locator,
        change: &open.change,
        finding_set,
        taken,
        folder: &folder,
    }
    .admit(incoming)
}

/// Appends claims within a write, after the last has been read, so they need not be read back.
pub(super) fn append_claims(open: &mut OpenChange, claims: Vec<Claim>) -> Result<()> {
    let mut commits: Vec<_> = claims.iter().map(|claim| &claim.pin.commit).collect();
    commits.dedup();
    commits
        .into_iter()
        .for_each(|commit| open.repo.keep(commit));
    open.read.cursors[0] = open
        .store
        .append(&open.change.key, &claims)?
        .unwrap_or(open.read.cursors[0]);
    open.read.claims.extend(claims.into_iter().map(Arc::new));
    Ok(())
}

/// Keeps the counts that the backlog shows.
pub(super) fn note_undecided(open: &OpenChange, finding_set: &FindingSet) -> Result<()> {
    open.store
        .set(&UNDECIDED, open.key(), "", &Undecided::of(finding_set))
}
