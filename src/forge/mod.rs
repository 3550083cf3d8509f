//! The servers that host pull requests, which are called forges.
//!
//! [`Forge`] is all that the rest of Tribunal knows of one. [`remote`] decides which forge a clone or a target means
//! and connects to it, and [`ci_job`] reads the CI job that Tribunal runs in. Each forge has a folder of its own.

pub mod ci_job;
pub mod github;
mod interface;
pub mod remote;
mod types;

pub use self::interface::{CodeScanning, Forge, HostedCi, MergeQueue};
pub use self::types::{
    CheckReport, CiEvent, CommitStatus, Issue, MergeQueueState, OpenPull, PendingReview, PullFacts,
    PullLinks, Query, StatusState, ThreadState, VerifyInputs, WriteError, WriteResult,
};
