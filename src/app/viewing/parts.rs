//! The *parts* of a change that can be viewed alone: each commit, and what is new since the maintainer's last review.

use crate::app::stack::ContainedChange;
use crate::domain::ids::CommitId;
use std::collections::HashMap;

use crate::app::open_change::OpenChange;
use crate::app::slots::REVIEWED;
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::change::Commit;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::error::Result;
use crate::git::locator::CommitRange;

pub(in crate::app) const COMMIT_LIMIT: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct ChangePart {
    pub label: String,
    pub range: CommitRange,
}

impl ChangePart {
    /// `None` for a commit with no parent to compare it with.
    pub fn of_commit(commit: &Commit) -> Option<Self> {
        Some(Self {
            label: format!("{} {}", commit.id.short(), commit.subject),
            range: CommitRange {
                base: commit.parent.clone()?,
                head: commit.id.clone(),
            },
        })
    }
}

/// The change's commits, oldest first.
pub fn commits(open: &OpenChange) -> Result<Vec<Commit>> {
    let change = &open.change;
    let mut commits = open
        .repo
        .commits(Some(&change.base), &change.head, COMMIT_LIMIT)?;
    commits.reverse();
    Ok(commits)
}

/// What is new since the last review, if anything is, and then each commit.
pub fn parts(open: &OpenChange) -> Result<Vec<ChangePart>> {
    let mut parts = Vec::new();
    if let Some(part) = since_last_review(open)? {
        parts.push(part);
    }
    parts.extend(commits(open)?.iter().filter_map(ChangePart::of_commit));
    Ok(parts)
}

fn since_last_review(open: &OpenChange) -> Result<Option<ChangePart>> {
    let change = &open.change;
    let Some(reviewed) = open.store.get(&REVIEWED, open.key(), "")? else {
        return Ok(None);
    };
    if reviewed.head == change.head || !open.repo.has_commit(&reviewed.head) {
        return Ok(None);
    }
    let label = format!("since my last review ({})", reviewed.head.short());
    part_after(open, &reviewed.head, reviewed.base, label).map(Some)
}

/// What a change adds to another that it contains.
pub fn own_part(open: &OpenChange, contained: &ContainedChange) -> Result<ChangePart> {
    part_after(
        open,
        &contained.head,
        None,
        format!("its own part, on top of {}", contained.name),
    )
}

/// What the change has beyond the work from `old_base` to `old_head`.
fn part_after(
    open: &OpenChange,
    old_head: &CommitId,
    old_base: Option<CommitId>,
    label: String,
) -> Result<ChangePart> {
    let change = &open.change;
    let old_base = match old_base {
        Some(base) => base,
        None => open.repo.merge_base(&change.base_tip, old_head)?,
    };
    // After a rebase, the earlier work is replayed on the new base, so that the base's own changes do not show.
    let base = if old_base == change.base {
        old_head.clone()
    } else {
        open.repo.replayed(&old_base, old_head, &change.base)?
    };
    Ok(ChangePart {
        label,
        range: CommitRange {
            base,
            head: change.head.clone(),
        },
    })
}

/// Where each finding is in one part of the change.
pub fn anchors_in(
    open: &mut OpenChange,
    finding_set: &FindingSet,
    range: &CommitRange,
) -> Result<HashMap<FindingId, Anchor>> {
    let mut anchors = HashMap::new();
    for finding in &finding_set.findings {
        let pin = Pin {
            anchor: finding.anchor.clone(),
            commit: open.change.commit_of(finding.anchor.side()).clone(),
            code: finding.code.clone(),
        };
        let in_part = open.locator.follow(&open.repo, &pin, range)?;
        anchors.insert(finding.id.clone(), in_part.anchor);
    }
    Ok(anchors)
}
