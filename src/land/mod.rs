//! The rules of the landing queue, with no I/O: nothing lands without passing the gate, and no change is lost.
//!
//! An *entry* is one change in the queue. The *gate* is the tests and checks that must pass. A *batch* is several
//! entries that are merged one onto another and tested together. The *fixer* tries to repair an entry that fails.
//!
//! [`run`] decides what to do, and a [`QueueBackend`] does it. Each step is saved, and each run first asks for the
//! current state of every entry, so a run that was killed can simply be started again.

mod backend;
mod entry;
mod queue;

pub use self::backend::{
    BatchResult, LandResult, MergeStep, QueueBackend, Readiness, RepairResult,
};
pub use self::entry::{Attempt, QueueEntry, QueueState};
pub use self::queue::run;
