//! The landing queue of a repository. A *pick* is a change in the queue, at the head that the maintainer reviewed.

mod backend;
mod batch_gate;
mod entries;
mod quarantine;
mod readiness;
mod repair;
mod run;
mod stored;

pub use self::entries::{
    Queue, add_to_queue, apply_to_pick, deliver_fix, queue, remove_from_queue, runs_of,
};
pub use self::quarantine::release;
pub use self::run::run_queue;
pub use self::stored::Quarantined;
pub use crate::land::{QueueEntry, QueueState};
