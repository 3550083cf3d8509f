//! The landing queue of a repository. A *pick* is a change in the queue, at the head that the maintainer reviewed.

mod backend;
mod batch_gate;
mod entries;
mod outside_fixes;
mod quarantine;
mod readiness;
mod repair;
mod run;
mod stored;

pub use self::entries::{Queue, add_to_queue, queue, remove_from_queue, runs_of};
pub use self::outside_fixes::{apply_to_pick, deliver_fix};
pub use self::quarantine::release;
pub use self::run::run_queue;
pub use self::stored::Quarantined;
pub use crate::land::{QueueEntry, QueueState};
