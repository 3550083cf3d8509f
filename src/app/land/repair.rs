//! Having the fixer repair a parked pick: merging its base into it, and fixing what then fails.

use super::batch_gate::{GatedBatch, gate_batch};
use super::quarantine::quarantined_tests;
use super::readiness::open_entry;
use crate::app::fix::{self, FixPermissions, RepairTask};
use crate::app::open_change::OpenChange;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::target::Target;
use crate::error::Result;
use crate::git::Repo;
use crate::land::{Attempt, BatchResult, QueueEntry, RepairResult};
use crate::review::prompts;
use crate::verify::Watch;

/// The commit that merges an entry onto `onto`, or the paths that conflict.
pub fn merge_entry(
    repo: &Repo,
    onto: &CommitId,
    entry: &QueueEntry,
) -> Result<Result<CommitId, Vec<RepoPath>>> {
    if repo.try_is_ancestor(onto, &entry.head)? {
        return Ok(Ok(entry.head.clone()));
    }
    let name = match &entry.target {
        Target::Range { head, .. } => head.clone(),

        target => target.to_string(),
    };
    match repo.merge(onto, &entry.head)? {
        Ok(tree) => Ok(Ok(repo.write_commit(
            &tree,
            &[onto.clone(), entry.head.clone()],
            &format!("Merge {name}\n"),
        )?)),
        Err(conflicts) => Ok(Err(conflicts)),
    }
}

/// An agent that cannot even start says nothing of the pick, so that is an error, and the pick stays parked.
pub fn repair(
    home: &OpenChange,
    base: &CommitId,
    entry: &QueueEntry,
    permissions: FixPermissions,
    watch: Watch<'_>,
) -> Result<RepairResult> {
    let mut open = open_entry(home, entry)?;
    if open.app.settings.agent.command.is_empty() || fix::forbids_fixes(&open)? {
        return Ok(RepairResult::NoFixer);
    }
    let (start, conflicts) = open.repo.merge_with_markers(&entry.head, base)?;
    let task = match merge_entry(&open.repo, base, entry)? {
        Ok(merged) => {
            match gate_batch(home, (base, &merged), &[entry], permissions.fetch, watch)? {
                GatedBatch {
                    result: BatchResult::Pass,
                    ..
                } => return Ok(RepairResult::Unchanged),
                GatedBatch {
                    result: BatchResult::Fail { reason, evidence },
                    is_only_untested: false,
                } => prompts::fenced(
                    "Merged with its base, this change fails",
                    &format!("{reason}\n{evidence}"),
                ),
                GatedBatch { .. } => return Ok(RepairResult::NoFixer),
            }
        }
        Err(_) => prompts::fenced(
            "Resolve the conflict markers in these files, keeping the intent of both sides",
            &conflicts.join("\n"),
        ),
    };
    let mut parents = vec![entry.head.clone()];
    if !open.repo.try_is_ancestor(base, &entry.head)? {
        parents.push(base.clone());
    }
    let has_conflicts = !conflicts.is_empty();
    let message = format!(
        "{} {}\n",
        if has_conflicts {
            "Merge"
        } else {
            "Fix the change for"
        },
        entry.base_name
    );
    let repair = RepairTask {
        start,
        parents,
        baseline: base.clone(),
        task,
        message,
        proofs: Vec::new(),
        fixed_origins: Vec::new(),
        quarantined: quarantined_tests(home)?,
        conflicts,
    };
    let fixed = fix::repair_in_rounds(&mut open, &repair, permissions, watch)?;
    if !fixed.passed {
        let evidence = if fixed.evidence.is_empty() {
            entry.evidence.clone()
        } else {
            fixed.evidence
        };
        return Ok(RepairResult::GaveUp {
            reason: format!("the fixer gave up: {}", fixed.reason),
            evidence,
        });
    }
    let attempt = if has_conflicts && fixed.rounds.len() == 1 {
        Attempt::Merged
    } else {
        Attempt::Fixed
    };
    Ok(RepairResult::Ready(fixed.commit, attempt))
}
