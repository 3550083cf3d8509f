//! Whether a pick may land now, as its branch, its pull request and the maintainer's decisions stand.

use std::sync::Arc;

use crate::app::application::App;
use crate::app::open::{self, BaseFetch, ResolvedChange};
use crate::app::open_change::OpenChange;
use crate::app::seen;
use crate::domain::change::{PullState, branch_name};
use crate::domain::conversation::{CheckState, overall};
use crate::domain::gate::Gate;
use crate::domain::ids::CommitId;
use crate::domain::run::RunKind;
use crate::domain::target::Target;
use crate::domain::text::some_of;
use crate::domain::verdict::{blockers, gate_of};
use crate::error::Result;
use crate::git::Repo;
use crate::land::{QueueEntry, Readiness};

/// `None` if `origin` has no such branch, or cannot be reached.
pub fn head_on_origin(repo: &Repo, branch: &str) -> Option<CommitId> {
    let name = format!("refs/heads/{}", branch_name(branch));
    if let Err(error) = repo.fetch("origin", &[(&name, "land/head")], None) {
        tracing::debug!(%error, branch, "the branch was not fetched");
        return None;
    }
    repo.fetched("land/head")
}

/// A local branch may have been deleted since it was picked. Its commit is kept.
pub fn resolve_entry(app: &Arc<App>, entry: &QueueEntry) -> Result<ResolvedChange> {
    open::resolve_fresh(app, &entry.target).or_else(|error| match entry.target {
        Target::Range { .. } => open::resolve_fresh(
            app,
            &Target::Range {
                base: Some(entry.base_name.clone()),
                head: entry.head.to_string(),
            },
        ),
        _ => Err(error),
    })
}

/// Opens an entry at the head that was picked, with the base and the rules that `home` has just read.
pub fn open_entry(home: &OpenChange, entry: &QueueEntry) -> Result<OpenChange> {
    let mut open = seen::open_change(&home.app, &resolve_entry(&home.app, entry)?)?;
    open.change.head = entry.head.clone();
    open.change.base_tip = home.change.base_tip.clone();
    open.change.base_is_protected = home.change.base_is_protected;
    open.change.default_branch_tip = home.change.default_branch_tip.clone();
    open.rules = home.rules.clone();
    Ok(open)
}

pub fn readiness(home: &OpenChange, entry: &QueueEntry) -> Result<Readiness> {
    match &entry.target {
        Target::Range { head: branch, .. } => branch_readiness(home, entry, branch_name(branch)),
        _ => pull_readiness(home, entry),
    }
}

fn branch_readiness(home: &OpenChange, entry: &QueueEntry, branch: &str) -> Result<Readiness> {
    let repo = &home.repo;
    if repo.try_is_ancestor(&entry.head, &home.change.base_tip)? {
        return Ok(Readiness::Landed);
    }
    if let Some(head) = moved_head(repo, entry, branch)? {
        return Ok(Readiness::Moved(head));
    }
    let mut open = open_entry(home, entry)?;
    if !repo.try_is_ancestor(&open.change.base, &home.change.base_tip)?
        && blockers(&open.finding_set()?) == 0
    {
        return Ok(Readiness::Waiting(format!(
            "it starts from commits of {} that `origin` lacks; push those first",
            entry.base_name
        )));
    }
    ready_unless_blocked(&mut open)
}

/// The branch may have been pushed to here or on `origin`, and need not exist in either place.
fn moved_head(repo: &Repo, entry: &QueueEntry, branch: &str) -> Result<Option<CommitId>> {
    let on_origin = head_on_origin(repo, branch);
    if entry.was_pushed && on_origin.as_ref().is_some_and(|head| *head != entry.head) {
        return Ok(on_origin);
    }
    let local = repo.find_revision(branch)?.map(|(_, head)| head);
    let heads: Vec<CommitId> = on_origin.into_iter().chain(local).collect();
    // One copy may only be behind the other. If neither has the pick, it was taken off the branch.
    let has_pick = heads.contains(&entry.head);
    for head in heads {
        if !has_pick || !repo.try_is_ancestor(&head, &entry.head)? {
            return Ok(Some(head));
        }
    }
    Ok(None)
}

fn pull_readiness(home: &OpenChange, entry: &QueueEntry) -> Result<Readiness> {
    let (resolved, facts) = open::resolve_pull(&home.app, &entry.target, BaseFetch::IfMissing)?;
    let checks = home
        .app
        .forge(&facts.pull.host)?
        .checks(&facts.pull, &entry.head);
    let names_in = |state| {
        some_of(
            &checks
                .iter()
                .filter(|check| check.state == state)
                .map(|check| &check.name)
                .collect::<Vec<_>>(),
        )
    };
    Ok(match (facts.pull.state, overall(&checks)) {
        (PullState::Merged, _) => Readiness::Landed,
        (PullState::Closed, _) => Readiness::Closed,
        _ if resolved.change.head != entry.head => Readiness::Moved(resolved.change.head),
        _ if facts.base_name != entry.base_name => Readiness::Waiting(format!(
            "its base is now {}, which needs a new pick",
            facts.base_name
        )),
        (PullState::Draft, _) => Readiness::Waiting("it is a draft".into()),
        (_, CheckState::Failing) => Readiness::ChecksFailing(format!(
            "its checks fail: {}",
            names_in(CheckState::Failing)
        )),
        (_, state @ (CheckState::Pending | CheckState::Unknown)) => {
            Readiness::Waiting(format!("its checks are {state}: {}", names_in(state)))
        }
        _ => ready_unless_blocked(&mut seen::open_change(&home.app, &resolved)?)?,
    })
}

/// The maintainer may have confirmed an error since the change was picked.
fn ready_unless_blocked(open: &mut OpenChange) -> Result<Readiness> {
    let finding_set = open.finding_set()?;
    if blockers(&finding_set) > 0 {
        return Ok(Readiness::Waiting(
            "it has a blocker; drop its confirmed and escalated errors once they are fixed".into(),
        ));
    }
    // The queue runs the tests again by itself, but not the proofs.
    if let Gate::Blocked(objections) = gate_of(&open.change, &finding_set)
        && objections
            .iter()
            .any(|objection| objection.run.kind == RunKind::Proof)
    {
        return Ok(Readiness::Waiting(
            "a proof reproduces an error that you have not dropped".into(),
        ));
    }
    Ok(Readiness::Ready)
}
