//! Runs untrusted code so that it cannot reach the user's files, processes or network.
//!
//! A *job* is one command, with what it may read and write. A [`Sandbox`] runs jobs, and exists only after the
//! *probe* has shown that it confines them. Each job gets a *supervisor*: this same program, started with an empty
//! environment. The supervisor starts the job through a *back end* (bubblewrap, Landlock or Seatbelt), watches its
//! limits, and ends all of its processes, even if Tribunal itself is killed.

mod bubblewrap;
mod job;
#[cfg(target_os = "linux")]
mod landlock;
mod launch;
mod output;
mod policy;
pub mod probe;
mod processes;
mod protocol;
mod seatbelt;
mod select;
pub mod supervisor;

pub use self::job::{Finished, Job, JobEnd, Limit, Refusal};
pub use self::launch::Sandbox;
pub use self::output::{LogTail, plain_text};
pub use self::protocol::{PROBE, SUPERVISE};
