//! Importing: turns what other tools reported into claims, and adds them to the store.

use std::collections::HashSet;
use std::path::Path;

use super::open_change::OpenChange;
use super::slots::UNDECIDED;
use super::unfinished;
use crate::domain::backlog::Undecided;
use crate::domain::claim::Claim;
use crate::domain::finding::FindingState;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::path::{RepoPath, file_name};
use crate::domain::text::some_of;
use crate::error::{ErrorContext, Result};
use crate::ingest::admit::Importer;
use crate::ingest::{ImportBatch, IncomingFinding};

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct ImportSummary {
    /// New findings.
    pub added: usize,
    /// How many of those are below the floor.
    pub below_floor: usize,
    /// Claims that were merged into another claim's finding.
    pub merged: usize,
    /// Claims that were in the store already.
    pub known: usize,
    /// The new findings.
    #[serde(skip)]
    pub ids: Vec<FindingId>,
}

impl ImportSummary {
    fn count_claims(&mut self, offered: usize, new_claims: &[Claim]) {
        self.known += offered - new_claims.len();
        for claim in new_claims {
            if claim.group == claim.id {
                self.added += 1;
                self.ids.push(claim.id.clone());
            } else {
                self.merged += 1;
            }
        }
    }
}

/// Imports all of `batches`, or on any failure none of them.
pub fn import(open: &mut OpenChange, batches: Vec<ImportBatch>) -> Result<ImportSummary> {
    open.write(|open| {
        let mut summary = ImportSummary::default();
        let mut finding_set = open.finding_set()?;
        for batch in batches {
            for (reviewer, reason) in &batch.reviewers {
                unfinished::set_unfinished(open, reviewer, reason.as_deref())?;
            }
            let offered = batch.incoming.len();
            let claims = admit(open, &finding_set, batch.incoming)?;
            summary.count_claims(offered, &claims);
            if !claims.is_empty() {
                append_claims(open, claims)?;
                finding_set = open.finding_set()?;
            }
        }
        let new_findings = summary.ids.iter().filter_map(|id| finding_set.get(id));
        summary.below_floor = new_findings
            .filter(|finding| finding.state == FindingState::BelowFloor)
            .count();
        note_undecided(open, &finding_set)?;
        Ok(summary)
    })
}

/// Tells each finding where in the work tree its report lies. A linter's report from elsewhere counts as made here.
pub fn note_report_folder(open: &OpenChange, report: &Path, batch: &mut ImportBatch) -> Result<()> {
    let own_folder = open.repo.work_tree().and_then(|root| {
        let report = report.canonicalize().ok()?;
        let inside = report
            .parent()?
            .strip_prefix(root.canonicalize().ok()?)
            .ok()?;
        inside.to_str().map(String::from)
    });
    let folder = match own_folder {
        None if batch.is_from_linter => current_folder(open)?,
        own_folder => own_folder.unwrap_or_default(),
    };
    let folder = (!folder.is_empty()).then(|| RepoPath::from(folder));
    for incoming in &mut batch.incoming {
        incoming.report_folder.clone_from(&folder);
    }
    Ok(())
}

/// A linter counts lines in whatever is checked out. Says so if that differs from the head in a file that it names.
pub fn other_checkout_warning(open: &OpenChange, batch: &ImportBatch) -> Result<Option<String>> {
    let head = &open.change.head;
    if !batch.is_from_linter || open.repo.work_tree().is_none() {
        return Ok(None);
    }
    let Some((name, checked_out)) = open.repo.find_revision("HEAD")? else {
        return Ok(None);
    };
    let unplaced = batch
        .incoming
        .iter()
        .filter(|incoming| incoming.quoted_code.is_none() && incoming.raw_finding.commit.is_none());
    let written: HashSet<&str> = unplaced
        .filter_map(|incoming| incoming.raw_finding.anchor.path())
        .map(file_name)
        .collect();
    let mut differing: Vec<RepoPath> = open
        .repo
        .files(&checked_out, head)?
        .into_iter()
        .map(|file| file.path)
        .collect();
    differing.retain(|path| written.contains(file_name(path)));
    Ok((!differing.is_empty()).then(|| {
        format!("the checkout is at {name}, which is another commit than the change's head, {}; if the tool ran here, its lines in {} may be wrong", head.short(), some_of(&differing))
    }))
}

/// Makes a claim of each incoming finding that is not known yet. It stores nothing.
pub(super) fn admit(
    open: &mut OpenChange,
    finding_set: &FindingSet,
    incoming: Vec<IncomingFinding>,
) -> Result<Vec<Claim>> {
    let folder = current_folder(open)?;
    let importer = Importer {
        repo: &open.repo,
        locator: &mut open.locator,
        change: &open.change,
        finding_set,
        used_ids: open
            .records
            .claims
            .iter()
            .map(|claim| claim.id.clone())
            .collect(),
        folder: &folder,
    };
    importer.admit(incoming)
}

/// The user's folder from the repository's root, which a tool's paths may be relative to. If the user is outside the
/// work tree, or there is none, it is the root.
fn current_folder(open: &OpenChange) -> Result<String> {
    let Some(work_tree) = open.repo.work_tree() else {
        return Ok(String::new());
    };
    let root = work_tree.canonicalize().context(work_tree.display())?;
    match open.app.folder.strip_prefix(root) {
        Ok(folder) => Ok(folder.to_string_lossy().into_owned()),
        Err(_) => Ok(String::new()),
    }
}

/// Call this within a write, after the findings have been read.
pub(super) fn append_claims(open: &mut OpenChange, claims: Vec<Claim>) -> Result<()> {
    // A claim is followed from the commit that it was made on, so git must never collect that commit.
    for same_commit in claims.chunk_by(|a, b| a.pin.commit == b.pin.commit) {
        open.repo.keep(&same_commit[0].pin.commit);
    }
    open.records
        .append_claims(&open.store, &open.change.key, claims)
}

/// Stores the counts of undecided findings that the backlog shows.
pub(super) fn note_undecided(open: &OpenChange, finding_set: &FindingSet) -> Result<()> {
    open.store
        .set(&UNDECIDED, open.key(), "", &Undecided::of(finding_set))
}
