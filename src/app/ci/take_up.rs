//! Taking up CI's result: copying its findings and runs from the sticky comment into the local store.

use std::collections::HashSet;

use super::exchange::{is_from_run, received};
use super::sticky::find_sticky;
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::forge_and_pull;
use crate::app::{import, verify};
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::finding_set::FindingSet;
use crate::domain::floor::FloorReason;
use crate::domain::ids::FindingId;
use crate::domain::run::{Outcome, Run, RunKind};
use crate::domain::unattended::CiResult;
use crate::domain::withheld::{must_withhold, seal, seal_in};
use crate::error::Result;
use crate::ingest::ImportBatch;

/// Does nothing unless `comments` has a trusted sticky comment with a result for this head.
pub(in crate::app) fn take_up_result(open: &mut OpenChange, comments: &[Comment]) -> Result<()> {
    let (forge, pull) = forge_and_pull(open)?;
    let Some((comment, sticky)) = find_sticky(&*forge, &pull, comments) else {
        return Ok(());
    };
    let Some(result) = sticky.result_for(&open.change.head) else {
        return Ok(());
    };
    import_findings(open, &pull, result)?;
    for run in result.runs.iter().filter(|run| run.head == result.head) {
        let run = Run {
            ci: Some(comment.url.clone().unwrap_or_default()),
            wants_fetch: None,
            ..run.clone()
        };
        // A proof names its finding, and no other run may.
        let is_well_formed = (run.kind == RunKind::Proof) == run.finding.is_some();
        if is_well_formed && !has_same_or_better(open, &run) {
            verify::store_run(open, run)?;
        }
    }
    Ok(())
}

fn import_findings(open: &mut OpenChange, pull: &Pull, result: &CiResult) -> Result<()> {
    let finding_set = open.finding_set()?;
    let mut batch = ImportBatch {
        reviewers: vec![(
            "the review in CI".into(),
            result.incomplete.first().cloned(),
        )],
        ..ImportBatch::default()
    };
    let has_placeholders = result
        .findings
        .iter()
        .any(|finding| seal_in(&finding.raw_finding).is_some());
    let known_seals = if has_placeholders {
        seals_of(pull, &finding_set)
    } else {
        HashSet::new()
    };
    for finding in &result.findings {
        let is_known = finding_set.get(&finding.id).is_some() || known_seals.contains(&finding.id);
        // A run's findings are made again here when the run is stored.
        if is_known || is_from_run(&finding.raw_finding) {
            continue;
        }
        let mut raw_finding = received(finding.raw_finding.clone());
        // Low confidence is judged again here, by this maintainer's own floor.
        let reason = finding.below_floor.clone();
        raw_finding.set_aside =
            reason.filter(|reason| !FloorReason::from(reason.as_str()).is_low_confidence());
        batch.incoming.push(raw_finding.into());
    }
    import::import(open, vec![batch])?;
    Ok(())
}

/// The seals of the security findings here. A maintainer who has a finding does not need its placeholder.
fn seals_of(pull: &Pull, finding_set: &FindingSet) -> HashSet<FindingId> {
    let mut seals = HashSet::new();
    for finding in &finding_set.findings {
        if must_withhold(finding) {
            let claims = finding.raw_findings();
            seals.extend(claims.map(|claim| seal(pull, finding.anchor.path(), claim)));
        }
    }
    seals
}

/// A conclusive run on this machine is better evidence than one from CI.
fn has_same_or_better(open: &OpenChange, ci_run: &Run) -> bool {
    open.records.runs.iter().any(|known| {
        let is_better = known.subject == ci_run.subject
            && known.is_for(&open.change)
            && known.ci.is_none()
            && known.outcome != Outcome::Inconclusive;
        is_better || **known == *ci_run
    })
}
