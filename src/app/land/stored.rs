//! What the queues keep in the store, and the names of the queues.

use crate::app::local_keys::clone_id;
use crate::app::repository_scopes::forge_scope;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::app::application::App;
use crate::app::locate::default_repository;
use crate::app::open_change::OpenChange;
use crate::domain::ids::CommitId;
use crate::domain::run::Run;
use crate::error::Result;
use crate::git::Repo;
use crate::land::QueueEntry;
use crate::store::Slot;

/// Scoped by queue, and named by change.
pub const PICKS: Slot<QueueEntry> = Slot::new("pick");
/// Scoped by change.
pub const GATE_RUNS: Slot<Vec<Run>> = Slot::cache("gate-runs");
/// A fix that was pushed. Scoped by change, and named by the head that it fixes.
pub const PUSHED_FIX: Slot<CommitId> = Slot::cache("pushed-fix");
/// Scoped by queue, and named by test.
pub const QUARANTINE: Slot<Quarantined> = Slot::new("quarantine");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quarantined {
    pub test: String,
    /// Its follow-up issue. Without a forge there is none, and the test stays until it is released.
    pub issue: Option<u64>,
}

/// The queue that a change belongs in: its forge repository's, or for a local change its clone's.
pub fn queue_name(open: &OpenChange) -> String {
    match &open.change.pull {
        Some(pull) => forge_scope(&pull.host, &pull.repo),
        None => open.repository_scopes[0].clone(),
    }
}

/// The queues that belong here: this clone's and its forge's. Where no forge is known, every forge's.
pub fn queue_names(app: &App) -> Result<Vec<String>> {
    let repo = Repo::discover(&app.folder)?;
    let store = app.store()?;
    let mut names: Vec<String> = repo
        .iter()
        .map(|repo| clone_id(&store, repo))
        .collect::<Result<_>>()?;
    match default_repository(app, repo.as_ref())? {
        Some((host, name)) => names.push(forge_scope(&host, &name)),
        None => {
            let scopes = store
                .everywhere(&PICKS)?
                .into_iter()
                .map(|stored| stored.scope);
            names.extend(
                scopes
                    .filter(|name| name.contains('/'))
                    .collect::<BTreeSet<_>>(),
            );
        }
    }
    Ok(names)
}
