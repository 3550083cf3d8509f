//! What Tribunal and a job's supervisor tell each other, as JSON.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::job::{Job, JobEnd, Refusal};
use crate::config::file::SandboxKind;

/// The hidden first argument that makes this program a supervisor.
pub const SUPERVISE: &str = "__supervise";
/// The hidden first argument that makes this program the probe, which runs confined.
pub const PROBE: &str = "__probe";

/// The one line that the supervisor reads from its standard input.
#[derive(Serialize, Deserialize)]
pub(super) struct SupervisorRequest {
    pub job: Job,
    pub kind: SandboxKind,
    /// The path of `bwrap` or `sandbox-exec`, if the back end needs it and it is installed.
    pub launcher: Option<PathBuf>,
    pub limits: JobLimits,
    /// Whether to guard signals as on a kernel whose Landlock cannot.
    pub assume_old_kernel: bool,
}

/// The limits that the supervisor enforces.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct JobLimits {
    pub timeout_seconds: u64,
    pub memory_mb: u64,
    pub processes: usize,
    pub scratch_mb: u64,
}

/// What the supervisor prints on its standard output when the job is over.
#[derive(Serialize, Deserialize)]
pub(super) struct SupervisorReport {
    pub end: JobEnd,
    pub refusals: BTreeSet<Refusal>,
}

impl SupervisorReport {
    pub fn not_started(reason: String) -> Self {
        Self {
            end: JobEnd::NotStarted(reason),
            refusals: BTreeSet::new(),
        }
    }
}
