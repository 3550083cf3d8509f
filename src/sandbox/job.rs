//! A command to run in the sandbox, and how it ended.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

/// One command, with everything that it may use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub command: Vec<String>,
    /// The folder that the command starts in.
    pub folder: PathBuf,
    /// All of the command's variables. It inherits none.
    pub env: BTreeMap<String, String>,
    /// What it may read, besides the system's own folders.
    pub readable: Vec<PathBuf>,
    /// Its scratch folder.
    pub writable: PathBuf,
    /// More folders that it may write, such as a download cache. They must exist, and keep their own paths.
    pub also_writable: Vec<PathBuf>,
    /// The absolute path at which the job sees `writable`, in place of its real path. `folder` and `env` then use
    /// this path. It covers any `readable` path below it. Only a sandbox that `can_remap` accepts it.
    pub sandbox_root: Option<PathBuf>,
    /// Whether it may use the network. Only installs and the fixer may.
    pub network: bool,
    /// A file to read standard input from, by its real path.
    pub input: Option<PathBuf>,
    /// A time limit, used if it is lower than the one in the settings.
    pub timeout_seconds: Option<u64>,
}

impl Job {
    /// The real paths of all the folders that the job may write.
    pub(super) fn writable_folders(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.writable).chain(&self.also_writable)
    }
}

/// The result of a job that was not cancelled.
#[derive(Clone, Debug)]
pub struct Finished {
    pub end: JobEnd,
    pub duration_ms: u64,
    /// What the job tried and the sandbox refused. The sandbox saw this itself; it is not read from the output.
    pub refusals: BTreeSet<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobEnd {
    Exit(i32),
    Signal(i32),
    Limit(Limit),
    NotStarted(String),
}

impl fmt::Display for JobEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::Limit(limit) => write!(f, "was stopped at {limit}"),
            Self::NotStarted(reason) => write!(f, "could not be started: {reason}"),
        }
    }
}

/// Why a job was stopped. A time is in seconds, and a size is in megabytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Limit {
    Time(u64),
    Memory(u64),
    Processes(usize),
    Output(u64),
    Scratch(u64),
    Cancelled,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(seconds) => write!(f, "the time limit of {seconds} s"),
            Self::Memory(megabytes) => write!(f, "the memory limit of {megabytes} MB"),
            Self::Processes(count) => write!(f, "the limit of {count} processes"),
            Self::Output(megabytes) => write!(f, "the output limit of {megabytes} MB"),
            Self::Scratch(megabytes) => write!(f, "the scratch limit of {megabytes} MB"),
            Self::Cancelled => write!(f, "the user's request"),
        }
    }
}

/// Something that a job tried to use, and that the sandbox refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// An address other than loopback, or the look-up of a host name.
    Network,
    /// A socket or port of the host's, or a kind of local socket that the job cannot have. Only Landlock reports it.
    LocalSocket,
    /// A change to a file outside the job's writable folders. Only Landlock reports it, and only for metadata,
    /// semaphores, shared memory and temporary files.
    OutsideFile,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Network => "the network",
            Self::LocalSocket => "a local socket",
            Self::OutsideFile => "a file outside its folders",
        })
    }
}

/// The refusals so far, shared between the supervisor's threads.
#[derive(Clone, Default)]
pub(super) struct RefusalLog(Arc<Mutex<BTreeSet<Refusal>>>);

impl RefusalLog {
    pub fn add(&self, refusal: Refusal) {
        self.lock().insert(refusal);
    }

    pub fn all(&self) -> BTreeSet<Refusal> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<Refusal>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
