//! Running a stranger's code.
//!
//! A [`Sandbox`] exists only once a probe has shown that it confines. Each [`Job`] goes to a supervisor, which is
//! this same program started with an empty environment: it applies the [`policy`] through one of the back ends,
//! watches the limits, and ends the whole process tree, even if Tribunal itself is killed.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod output;
mod policy;
pub mod probe;
mod seatbelt;
pub mod supervisor;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

pub use self::output::{LogTail, plain_text};
use crate::config::file::{self, SandboxKind};
use crate::error::{Error, Result};
use crate::runtime::{Cancel, block_on};

/// The hidden first argument that makes this program a supervisor.
pub const SUPERVISE: &str = "__supervise";
/// The one that makes it the probe, which runs confined.
pub const PROBE: &str = "__probe";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub env: BTreeMap<String, String>,
    /// Besides the system's own folders.
    pub readable: Vec<PathBuf>,
    pub writable: PathBuf,
    /// Only the fixer's agent has it.
    pub network: bool,
    /// A file to read standard input from.
    pub input: Option<PathBuf>,
}

/// What the supervisor is told.
#[derive(Serialize, Deserialize)]
struct SupervisorRequest {
    job: Job,
    kind: SandboxKind,
    launcher: Option<PathBuf>,
    timeout_seconds: u64,
    memory_mb: u64,
    processes: usize,
    scratch_mb: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobEnd {
    Exit(i32),
    Signal(i32),
    /// It was stopped at a limit, which this names.
    Limit(String),
    NotStarted(String),
}

impl std::fmt::Display for JobEnd {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exit(code) => write!(f, "exited with {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::Limit(limit) => write!(f, "was stopped at {limit}"),
            Self::NotStarted(why) => write!(f, "could not be started: {why}"),
        }
    }
}

pub struct Finished {
    pub end: JobEnd,
    pub duration_ms: u64,
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    pub kind: SandboxKind,
    pub settings: file::SandboxSettings,
    /// Out of reach even where they lie inside something readable.
    hidden: Vec<PathBuf>,
}

/// On Linux this names the running program even after an upgrade has replaced its file.
fn this_program() -> std::io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

impl Sandbox {
    /// The first sandbox that passes the probe.
    pub fn find(settings: &file::SandboxSettings, hidden: &[PathBuf]) -> Result<Self> {
        let kinds = match settings.kind {
            SandboxKind::Auto if cfg!(target_os = "macos") => vec![SandboxKind::SandboxExec],
            SandboxKind::Auto => vec![SandboxKind::Bubblewrap, SandboxKind::Landlock],
            chosen => vec![chosen],
        };
        let hidden: Vec<PathBuf> = hidden
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let mut failures = Vec::new();
        for kind in kinds {
            let sandbox = Self {
                kind,
                settings: settings.clone(),
                hidden: hidden.clone(),
            };
            match probe::check(&sandbox) {
                Ok(()) => return Ok(sandbox),
                Err(error) => failures.push(format!("{kind}: {}", error.message)),
            }
        }
        Err(Error::unfinished(format!("no sandbox works here, so nothing was run ({})", failures.join("; "))).hint(
            "Install bubblewrap (`apt install bubblewrap`) and allow it user namespaces, or use Linux 6.2 or newer with Landlock on.",
        ))
    }

    /// The same sandbox, with more that it keeps out of reach.
    pub fn hiding(&self, more: &[PathBuf]) -> Self {
        Self {
            hidden: [&self.hidden, more].concat(),
            ..self.clone()
        }
    }

    /// Runs `job` to its end, and hands over each line that it prints.
    pub fn run(
        &self,
        job: &Job,
        cancel: &Cancel,
        mut each_line: impl FnMut(&str),
    ) -> Result<Finished> {
        let mut job = job.clone();
        job.readable = policy::readable(
            job.readable.iter().chain(&self.settings.readable),
            &self.hidden,
            job.network,
        );
        job.env.extend(self.settings.env.clone());
        let launcher = crate::files::program(if self.kind == SandboxKind::Bubblewrap {
            "bwrap"
        } else {
            "sandbox-exec"
        });
        let file::SandboxSettings {
            timeout_seconds,
            memory_mb,
            processes,
            output_mb,
            scratch_mb,
            ..
        } = self.settings;
        let order = SupervisorRequest {
            job,
            kind: self.kind,
            launcher,
            timeout_seconds,
            memory_mb,
            processes,
            scratch_mb,
        };
        let order = serde_json::to_string(&order)
            .map_err(|error| Error::input(format!("a path is not UTF-8: {error}")))?
            + "\n";

        let started = Instant::now();
        let end = block_on(async {
            let mut command = tokio::process::Command::new(this_program()?);
            command.arg(SUPERVISE).env_clear().current_dir("/");
            let mut supervisor = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let (Some(mut leash), Some(mut printed)) =
                (supervisor.stdin.take(), supervisor.stderr.take())
            else {
                unreachable!("both are piped")
            };
            leash.write_all(order.as_bytes()).await?;
            let mut lines = output::LineSplitter::default();
            let (mut chunk, mut total) = (vec![0; 1 << 16], 0);
            let mut stopped = None;
            while let Some(read) = cancel.run_until_cancelled(printed.read(&mut chunk)).await {
                let length = read?;
                total += length as u64;
                lines.feed(&chunk[..length], &mut each_line);
                stopped = (total > output_mb << 20)
                    .then(|| JobEnd::Limit(format!("the output limit of {output_mb} MB")));
                if length == 0 || stopped.is_some() {
                    break;
                }
            }
            // The supervisor ends the tree when its input closes.
            drop(leash);
            let report = supervisor.wait_with_output().await?.stdout;
            let lost = || JobEnd::NotStarted("its supervisor ended without a report".into());
            Ok::<_, Error>(
                stopped
                    .or_else(|| serde_json::from_slice(&report).ok())
                    .unwrap_or_else(lost),
            )
        })?;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        Ok(Finished {
            end,
            duration_ms: started.elapsed().as_millis() as u64,
        })
    }
}
