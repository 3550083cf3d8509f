//! The landing queue of a repository.

mod backend;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::backend::{CHECKS_FAIL, GitQueue};
use super::fix::{FixPermissions, Handback};
use super::verify::Watch;
use super::{App, OpenChange};
use crate::app::fix;
use crate::app::locate::default_repository;
use crate::app::open;
use crate::app::seen;
use crate::domain::ids::{CommitId, digest};
use crate::domain::run::Run;
use crate::domain::target::Target;
use crate::domain::verdict::blockers;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::land::{self, Attempt};
pub use crate::land::{QueueEntry, QueueState};
use crate::store::Slot;

/// Scoped by repository, and named by change.
const PICKS: Slot<QueueEntry> = Slot::new("pick");
/// Scoped by change.
const GATE_RUNS: Slot<Vec<Run>> = Slot::cache("gate-runs");
/// A fix that was pushed. Scoped by change, and named by the head that it mends.
const PUSHED_FIX: Slot<CommitId> = Slot::cache("pushed-fix");
/// Scoped by repository, and named by test.
const QUARANTINE: Slot<Quarantined> = Slot::new("quarantine");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quarantined {
    pub test: String,
    /// Its follow-up issue. Without a forge there is none, and it stays until it is released.
    pub issue: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Queue {
    pub picks: Vec<QueueEntry>,
    pub quarantined: Vec<Quarantined>,
}

/// Shows a fix to the maintainer, and says whether it may be pushed.
pub type Consent<'a> = &'a dyn Fn(&Handback) -> bool;

fn queue_name(open: &OpenChange) -> String {
    open.change.pull.as_ref().map_or_else(
        || local_queue(&open.repo),
        |pull| format!("{}/{}", pull.host, pull.repo).to_lowercase(),
    )
}

/// Picks this change at its head, which must be the one that the maintainer reviewed, if they have reviewed any.
pub fn add_to_queue(open: &mut OpenChange) -> Result<QueueEntry> {
    let change = open.change.clone();
    let was_reviewed = open.finding_set()?.can_undo
        || open
            .store
            .get(&super::slots::REVIEWED, open.key(), "")?
            .is_some();
    if was_reviewed && seen::seen_head(open)?.is_some_and(|seen| seen != change.head) {
        return Err(Error::input(format!(
            "its head has moved to {} since you looked",
            change.head.short()
        ))
        .hint(format!(
            "Look at it in the console, or accept it with `--head {}`.",
            change.head.short()
        )));
    }
    if blockers(&open.finding_set()?) > 0 {
        return Err(Error::input("it has a blocker, so it cannot be picked")
            .hint("Drop its confirmed and escalated errors first, once they are fixed."));
    }
    if change.pull.is_none() && change.base_name == change.head_name {
        return Err(
            Error::input("this is the base itself").hint("Name the branch that is to land on it.")
        );
    }
    // A local branch that has not been pulled since `fix` pushed to it is behind the fix.
    let fix = open
        .store
        .get(&PUSHED_FIX, open.key(), change.head.as_str())?
        .filter(|fix| {
            change.pull.is_none()
                && head_on_origin(&open.repo, &change.head_name).as_ref() == Some(fix)
        });
    let pick = QueueEntry::new(
        change.key.clone(),
        change.target(),
        change.base_name.trim_start_matches("origin/").into(),
        fix.unwrap_or(change.head),
    );
    open.repo.keep(&pick.head);
    open.store
        .put(&PICKS, &queue_name(open), open.key(), &pick)
        .map(|()| pick)
}

/// Pushes a fix made outside the queue. It is the fixer's push, so a pick of the head that it mends follows it.
pub fn push_fix_and_requeue(open: &OpenChange, commit: &CommitId) -> Result<()> {
    fix::push_fix(open, commit)?;
    open.store
        .put(&PUSHED_FIX, open.key(), open.change.head.as_str(), commit)?;
    let picked = open.store.get(&PICKS, &queue_name(open), open.key())?;
    picked
        .filter(|pick| pick.is_active() && pick.head == open.change.head)
        .map_or(Ok(()), |mut pick| {
            pick.requeue_at(commit.clone(), Attempt::Fixed);
            open.store.put(&PICKS, &queue_name(open), open.key(), &pick)
        })
}

pub fn remove_from_queue(open: &OpenChange) -> Result<()> {
    let missing = || {
        Error::input(format!("{} is not in the queue", open.change.target()))
            .hint("`tribunal land status` lists it.")
    };
    open.store
        .get(&PICKS, &queue_name(open), open.key())?
        .ok_or_else(missing)?;
    open.store.remove(&PICKS, &queue_name(open), open.key())
}

fn head_on_origin(repo: &Repo, branch: &str) -> Option<CommitId> {
    let name = format!("refs/heads/{}", branch.trim_start_matches("origin/"));
    repo.fetch("origin", &[(&name, "land/head")], None)
        .ok()
        .and_then(|()| repo.fetched("land/head"))
}

fn local_queue(repo: &Repo) -> String {
    digest([repo.common_dir().as_os_str().as_encoded_bytes()])
}

/// The queues that belong here: this clone's and its forge's. Where neither is known, every forge's.
fn queue_names(app: &App) -> Result<Vec<String>> {
    let repo = Repo::discover(&app.folder)?;
    let mut names: Vec<String> = repo.iter().map(local_queue).collect();
    match default_repository(app, repo.as_ref())? {
        Some((host, name)) => names.push(format!("{host}/{name}").to_lowercase()),
        None => names.extend(
            app.store()?
                .everywhere(&PICKS)?
                .into_iter()
                .map(|stored| stored.scope)
                .filter(|name| name.contains('/'))
                .collect::<std::collections::BTreeSet<_>>(),
        ),
    }
    Ok(names)
}

pub fn queue(app: &App) -> Result<Queue> {
    let (store, mut queue) = (app.store()?, Queue::default());
    for name in queue_names(app)? {
        queue.picks.extend(
            store
                .all(&PICKS, &name)?
                .into_iter()
                .map(|stored| stored.value),
        );
        queue.quarantined.extend(
            store
                .all(&QUARANTINE, &name)?
                .into_iter()
                .map(|stored| stored.value),
        );
    }
    Ok(queue)
}

/// The runs of the last gate that a pick was in.
pub fn runs_of(app: &App, pick: &QueueEntry) -> Result<Vec<Run>> {
    Ok(app
        .store()?
        .get(&GATE_RUNS, pick.key.as_str(), "")?
        .unwrap_or_default())
}

pub fn release(app: &App, test: &str) -> Result<()> {
    if !queue(app)?
        .quarantined
        .iter()
        .any(|known| known.test == test)
    {
        return Err(Error::input(format!("{test} is not in quarantine"))
            .hint("`tribunal land status` lists those that are."));
    }
    queue_names(app)?
        .iter()
        .try_for_each(|name| app.store()?.remove(&QUARANTINE, name, test))
}

/// Applies a handed-back commit, pushes it, and queues its pick again.
pub fn apply_to_pick(app: &Arc<App>, handback: &Handback) -> Result<QueueEntry> {
    let found = queue(app)?.picks.into_iter().find(|pick| {
        pick.target.to_string() == handback.target && handback.parents.first() == Some(&pick.head)
    });
    let mut pick = found.ok_or_else(|| {
        Error::input(format!(
            "no pick of {} is at the head that this fix was made on",
            handback.target
        ))
        .hint("`tribunal fix apply` applies it without the queue.")
    })?;
    let (commit, mut open) = (
        fix::apply(app, handback)?,
        OpenChange::new(app, &open::resolve_fresh(app, &pick.target)?)?,
    );
    open.change.head = pick.head.clone();
    fix::push_fix(&open, &commit).map_err(|error| {
        error.context(format!(
            "it is applied to {} here, but was not pushed",
            handback.branch
        ))
    })?;
    let attempt = pick
        .pushing
        .as_ref()
        .map_or(Attempt::Fixed, |(_, attempt)| *attempt);
    pick.requeue_at(commit, attempt);
    open.store
        .put(&PICKS, &queue_name(&open), pick.key.as_str(), &pick)
        .map(|()| pick)
}

/// Tests and lands the picks that the maintainer `agreed` to. Any picked since then waits for the next run.
pub fn run_queue(
    app: &Arc<App>,
    agreed: &[QueueEntry],
    permissions: FixPermissions,
    consent: Consent<'_>,
    watch: Watch<'_>,
) -> Result<Queue> {
    let store = app.store()?;
    for name in queue_names(app)? {
        let _alone = store.lock(&format!("land {name}"))?;
        let mut picks: Vec<QueueEntry> = store
            .all(&PICKS, &name)?
            .into_iter()
            .map(|stored| stored.value)
            .filter(QueueEntry::is_active)
            .collect();
        picks.retain(|pick| {
            agreed
                .iter()
                .any(|shown| (&shown.key, &shown.head) == (&pick.key, &pick.head))
        });
        picks.sort_by(|a, b| a.base_name.cmp(&b.base_name));
        for picks in picks.chunk_by_mut(|a, b| a.base_name == b.base_name) {
            let mut backend = GitQueue {
                home: OpenChange::new(app, &open_for_landing(app, &picks[0])?)?,
                base_name: picks[0].base_name.clone(),
                targets: picks.iter().map(|pick| pick.target.clone()).collect(),
                name: name.clone(),
                permissions,
                consent,
                watch,
            };
            backend.release_mended()?;
            // With no fixer, what was parked is simply tried again: the base may have changed.
            for pick in picks.iter_mut().filter(|pick| {
                !pick.needs_a_person
                    && (app.settings.agent.command.is_empty()
                        || pick.reason.starts_with(CHECKS_FAIL))
            }) {
                pick.state = QueueState::Queued;
            }
            land::run(&mut backend, picks)?;
        }
    }
    queue(app)
}

/// A local branch may have been deleted since it was picked; its commit is kept.
fn open_for_landing(app: &App, pick: &QueueEntry) -> Result<super::ResolvedChange> {
    open::resolve_fresh(app, &pick.target).or_else(|error| match pick.target {
        Target::Range { .. } => open::resolve_fresh(
            app,
            &Target::Range {
                base: Some(pick.base_name.clone()),
                head: pick.head.to_string(),
            },
        ),
        Target::Pull { .. } => Err(error),
    })
}
