//! Running the queues.

use std::sync::Arc;

use super::backend::GitQueue;
use super::quarantine::release_closed;
use super::readiness::resolve_entry;
use super::stored::{PICKS, queue_names};
use crate::app::application::App;
use crate::app::fix::{Consent, FixPermissions};
use crate::app::seen;
use crate::error::Result;
use crate::land::{self, QueueEntry, QueueState};
use crate::verify::Watch;

/// Tests and lands the entries that the maintainer `agreed` to. Any that was picked since then waits for the next run.
pub fn run_queue(
    app: &Arc<App>,
    agreed: &[QueueEntry],
    permissions: FixPermissions,
    consent: Consent<'_>,
    watch: Watch<'_>,
) -> Result<()> {
    let store = app.store()?;
    let has_fixer = !app.settings.agent.command.is_empty();
    for name in queue_names(app)? {
        let _lock = store.lock(&format!("land {name}"))?;
        let mut entries: Vec<QueueEntry> = store
            .all(&PICKS, &name)?
            .into_iter()
            .map(|stored| stored.value)
            .collect();
        entries.retain(|entry| {
            entry.is_active()
                && agreed
                    .iter()
                    .any(|shown| shown.key == entry.key && shown.head == entry.head)
        });
        entries.sort_by(|one, other| one.base_name.cmp(&other.base_name));
        for entries in entries.chunk_by_mut(|one, other| one.base_name == other.base_name) {
            let mut backend = GitQueue {
                home: seen::open_change(app, &resolve_entry(app, &entries[0])?)?,
                base_name: entries[0].base_name.clone(),
                targets: entries.iter().map(|entry| entry.target.clone()).collect(),
                stored: entries
                    .iter()
                    .map(|entry| (entry.key.clone(), entry.clone()))
                    .collect(),
                permissions,
                consent,
                watch,
            };
            release_closed(&backend.home)?;
            // What no fixer will work on is simply tried again, since its base or its checks may have changed.
            for entry in entries
                .iter_mut()
                .filter(|entry| !entry.needs_a_person && (!has_fixer || entry.has_failing_checks))
            {
                entry.state = QueueState::Queued;
            }
            land::run(&mut backend, entries)?;
        }
    }
    Ok(())
}
