//! The servers that host pull requests, which are called forges.
//!
//! [`Forge`] is all that the rest of Tribunal knows of one. [`remote`] decides which forge a clone or a target means
//! and connects to it, and [`ci_job`] reads the CI job that Tribunal runs in. Each forge has a folder of its own, and
//! `http` has what they share.

mod accounts;
pub mod ci_job;
mod gitea;
pub mod github;
mod gitlab;
mod http;
mod interface;
pub mod remote;
mod rows;
mod server;
mod types;

pub use self::interface::{CodeScanning, Forge, HostedCi, MergeQueue, ThreadResolver};
pub use self::types::{
    CheckReport, CiEvent, CommitStatus, Issue, MergeQueueState, OpenPull, PendingReview, PullFacts,
    PullLinks, PullPaths, Query, StatusState, ThreadState, VerifyInputs, WorkflowRun, WriteError,
    WriteResult,
};
