//! Taking up CI's result: copying its findings and runs from the sticky comment into the local store.

use super::exchange::{is_from_run, received};
use super::sticky::find_sticky;
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::forge_and_pull;
use crate::app::{import, verify};
use crate::domain::conversation::Comment;
use crate::domain::floor::FloorReason;
use crate::domain::run::{Outcome, Run, RunKind};
use crate::domain::unattended::CiResult;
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
    import_findings(open, result)?;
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

fn import_findings(open: &mut OpenChange, result: &CiResult) -> Result<()> {
    let finding_set = open.finding_set()?;
    let mut batch = ImportBatch {
        reviewers: vec![(
            "the review in CI".into(),
            result.incomplete.first().cloned(),
        )],
        ..ImportBatch::default()
    };
    for finding in &result.findings {
        // A run's findings are made again here when the run is stored.
        if is_from_run(&finding.raw_finding) || finding_set.get(&finding.id).is_some() {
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

/// A conclusive run on this machine is better evidence than one from CI.
fn has_same_or_better(open: &OpenChange, ci_run: &Run) -> bool {
    open.read.runs.iter().any(|known| {
        let is_better = known.subject == ci_run.subject
            && known.is_for(&open.change)
            && known.ci.is_none()
            && known.outcome != Outcome::Inconclusive;
        is_better || **known == *ci_run
    })
}
