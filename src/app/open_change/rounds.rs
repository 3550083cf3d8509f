//! Adds to each finding what has happened since it was decided: its post, its replies, and the edits to its code.

use crate::domain::floor::FloorReason;
use std::collections::HashMap;

use crate::app::slots::{
    ANSWERS, CHECKED, Checked, POSTED, PostedFindings, THREAD_REPLIES, ThreadReplies,
};
use crate::domain::anchor::{Anchor, Pin, Side};
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::{CommitId, FindingId};
use crate::domain::progress::FindingReply;
use crate::domain::second_round::CodeSinceDecision;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};
use crate::store::Store;

/// A copy in memory of what was posted, replied and withdrawn.
#[derive(Default, PartialEq)]
pub struct RoundRecords {
    pub posted: PostedFindings,
    threads: Vec<ThreadReplies>,
    answers: Vec<(FindingId, FindingReply)>,
    checked: Option<Checked>,
}

impl RoundRecords {
    pub fn read(store: &Store, key: &str) -> Result<Self> {
        Ok(Self {
            posted: store.get(&POSTED, key, "")?.unwrap_or_default(),
            threads: store.get(&THREAD_REPLIES, key, "")?.unwrap_or_default(),
            checked: store.get(&CHECKED, key, "")?,
            answers: store
                .all(&ANSWERS, key)?
                .into_iter()
                .map(|stored| stored.value)
                .collect(),
        })
    }

    /// An open finding that the checks did not raise when they last ran goes below the floor.
    pub fn set_aside_withdrawn(&self, finding_set: &mut FindingSet) {
        for id in self.checked.iter().flat_map(|checked| &checked.withdrawn) {
            if let Some(finding) = finding_set.get_mut(id)
                && finding.state == FindingState::Open
            {
                finding.state = FindingState::BelowFloor;
                finding.floor_reason = Some(FloorReason::Withdrawn);
            }
        }
    }

    pub fn add_to(&self, finding_set: &mut FindingSet) {
        let in_threads = self
            .threads
            .iter()
            .filter_map(|thread| thread.posted_finding.as_ref());
        for id in self.posted.posted.iter().chain(in_threads) {
            if let Some(finding) = finding_set.get_mut(id) {
                finding.is_posted = true;
            }
        }
        let mut by_bot_thread: HashMap<u64, FindingId> = HashMap::new();
        if !self.threads.is_empty() {
            for finding in &finding_set.findings {
                by_bot_thread.extend(
                    finding
                        .raw_findings()
                        .filter_map(|raw| Some((raw.thread?, finding.id.clone()))),
                );
            }
        }
        let from_threads = self.threads.iter().filter_map(|thread| {
            Some((
                thread
                    .posted_finding
                    .as_ref()
                    .or(by_bot_thread.get(&thread.thread))?,
                &thread.replies[..],
            ))
        });
        let answers = self
            .answers
            .iter()
            .map(|(id, reply)| (id, std::slice::from_ref(reply)));
        for (id, replies) in from_threads.chain(answers) {
            if let Some(finding) = finding_set.get_mut(id) {
                finding.replies.extend_from_slice(replies);
            }
        }
    }
}

/// Whether the code of a finding that was marked as addressed has gone back to what it was when it was upheld.
pub fn is_fix_reverted(
    locator: &mut Locator,
    repo: &Repo,
    range: &CommitRange,
    finding: &Finding,
) -> Result<bool> {
    let (FindingState::Addressed, Some(upheld), Some(addressed)) =
        (finding.state, &finding.upheld_at, &finding.decided_at)
    else {
        return Ok(false);
    };
    if !locator.has_commit(repo, upheld)? || !locator.has_commit(repo, addressed)? {
        return Ok(false);
    }
    let now = repo.tree_id(&range.head)?;
    if now == repo.tree_id(upheld)? && now != repo.tree_id(addressed)? {
        return Ok(true);
    }
    Ok(
        code_since(locator, repo, range, finding, Some(addressed))?.has_changed
            && !code_since(locator, repo, range, finding, Some(upheld))?.has_changed,
    )
}

/// Nothing is known if `earlier_head` is the head of `range`, or a commit that this clone lacks.
pub fn code_since(
    locator: &mut Locator,
    repo: &Repo,
    range: &CommitRange,
    finding: &Finding,
    earlier_head: Option<&CommitId>,
) -> Result<CodeSinceDecision> {
    let Some(decided_at) = earlier_head.filter(|head| **head != range.head) else {
        return Ok(CodeSinceDecision::default());
    };
    if !locator.has_commit(repo, decided_at)? {
        return Ok(CodeSinceDecision::default());
    }
    let decided = CommitRange {
        head: decided_at.clone(),
        ..range.clone()
    };
    let then = match &finding.anchor {
        Anchor::Lines(_, Side::New, _) => Some(locator.follow(repo, finding.pin(), &decided)?),
        Anchor::Lines(path, Side::Old, lines) => {
            locator.place_in_head(repo, &decided, path, *lines)?
        }
        _ => None,
    };
    let Some(then) = then else {
        let has_changed = match finding.anchor.path() {
            Some(path) => {
                locator.entry(repo, decided_at, path)? != locator.entry(repo, &range.head, path)?
            }
            None => repo.tree_id(decided_at)? != repo.tree_id(&range.head)?,
        };
        return Ok(CodeSinceDecision {
            has_changed,
            ..CodeSinceDecision::default()
        });
    };
    let now = Pin {
        anchor: finding.anchor.clone(),
        commit: range.head.clone(),
        code: finding.code.clone(),
    };
    let diff = locator.diff_between(repo, &then, &now)?;
    let suggestion = finding
        .suggestion()
        .filter(|_| *finding.code_to_replace() == then.code);
    Ok(then
        .anchor
        .lines()
        .map(|lines| CodeSinceDecision::of(&diff, lines, suggestion))
        .unwrap_or_default())
}
