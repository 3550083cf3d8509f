//! Tribunal's side of a job: starts the supervisor, and reads the job's output and the supervisor's report.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, Command};

use super::job::{Finished, Job, JobEnd, Limit};
use super::output::LineSplitter;
use super::policy;
use super::protocol::{JobLimits, SUPERVISE, SupervisorReport, SupervisorRequest};
use crate::config::file::{SandboxKind, SandboxSettings};
use crate::error::{Error, Result};
use crate::files;
use crate::runtime::{Cancel, block_on};

const READ_BYTES: usize = 1 << 16;

/// A way to run jobs that is known to confine them. [`Sandbox::find`] makes one.
#[derive(Clone, Debug)]
pub struct Sandbox {
    pub kind: SandboxKind,
    pub settings: SandboxSettings,
    /// Folders that stay out of reach, even where they lie inside something readable.
    hidden: Vec<PathBuf>,
    /// The `tribunal` program, if that is not the running one.
    program: Option<PathBuf>,
    assume_old_kernel: bool,
}

impl Sandbox {
    /// A sandbox that has not passed the probe yet.
    pub(super) fn unchecked(
        kind: SandboxKind,
        settings: SandboxSettings,
        hidden: Vec<PathBuf>,
        program: Option<&Path>,
    ) -> Self {
        Self {
            kind,
            settings,
            hidden,
            program: program.map(Path::to_owned),
            assume_old_kernel: false,
        }
    }

    /// The same sandbox, which guards signals as it must before Linux 6.12. Tests use it to cover that code.
    pub fn assuming_old_kernel(&self) -> Self {
        Self {
            assume_old_kernel: true,
            ..self.clone()
        }
    }

    /// The same sandbox, with more folders that it keeps out of reach.
    pub fn hiding(&self, more: &[PathBuf]) -> Self {
        Self {
            hidden: [&self.hidden, more].concat(),
            ..self.clone()
        }
    }

    /// Whether a job may set [`Job::shown_at`].
    pub fn can_remap(&self) -> bool {
        self.kind == SandboxKind::Bubblewrap
    }

    /// Runs `job` to its end, and passes each line that it prints to `each_line`.
    pub fn run(
        &self,
        job: &Job,
        cancel: &Cancel,
        mut each_line: impl FnMut(&str),
    ) -> Result<Finished> {
        if job.sandbox_root.is_some() && !self.can_remap() {
            let message = format!("{} cannot show a folder at another path", self.kind);
            return Err(Error::unfinished(message));
        }
        let request = serde_json::to_string(&self.request_for(job))
            .map_err(|error| Error::input(format!("a path is not UTF-8: {error}")))?;
        let started = Instant::now();
        let report = block_on(self.supervise(request, cancel, &mut each_line))?;
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        Ok(Finished {
            end: report.end,
            duration_ms: started.elapsed().as_millis() as u64,
            refusals: report.refusals,
        })
    }

    /// The path of the `tribunal` program's file.
    pub(super) fn program_file(&self) -> io::Result<PathBuf> {
        if let Some(program) = &self.program {
            return Ok(program.clone());
        }
        let path = std::env::current_exe()?;
        // Linux marks the name of a program that an upgrade has replaced. The new file serves as well.
        match path
            .to_str()
            .and_then(|path| path.strip_suffix(" (deleted)"))
        {
            Some(replacement) => Ok(replacement.into()),
            None => Ok(path),
        }
    }

    fn supervisor_program(&self) -> io::Result<PathBuf> {
        // This names the running version even after an upgrade, so both sides speak the same protocol.
        if cfg!(target_os = "linux") && self.program.is_none() {
            return Ok("/proc/self/exe".into());
        }
        self.program_file()
    }

    fn request_for(&self, job: &Job) -> SupervisorRequest {
        let settings = &self.settings;
        let mut job = job.clone();
        let wanted = job.readable.iter().chain(&settings.readable);
        job.readable = policy::readable(wanted, &self.hidden, job.network);
        // Git stops if it can see its system configuration and cannot read it.
        if self.kind != SandboxKind::Bubblewrap {
            for name in ["GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"] {
                job.env.entry(name.into()).or_insert("1".into());
            }
        }
        job.env.extend(settings.env.clone());
        let launcher = match self.kind {
            SandboxKind::Bubblewrap => files::program("bwrap"),
            SandboxKind::SandboxExec => files::program("sandbox-exec"),
            SandboxKind::Landlock | SandboxKind::Auto => None,
        };
        let job_timeout = job.timeout_seconds.unwrap_or(u64::MAX);
        SupervisorRequest {
            job,
            kind: self.kind,
            launcher,
            assume_old_kernel: self.assume_old_kernel,
            limits: JobLimits {
                timeout_seconds: job_timeout.min(settings.timeout_seconds),
                memory_mb: settings.memory_mb,
                processes: settings.processes,
                scratch_mb: settings.scratch_mb,
            },
        }
    }

    async fn supervise(
        &self,
        request: String,
        cancel: &Cancel,
        each_line: &mut impl FnMut(&str),
    ) -> Result<SupervisorReport> {
        let mut supervisor = Command::new(self.supervisor_program()?)
            .arg(SUPERVISE)
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut input = supervisor.stdin.take().expect("it is piped");
        let mut output = supervisor.stderr.take().expect("it is piped");
        input.write_all(format!("{request}\n").as_bytes()).await?;
        let output_limit = self.read_output(&mut output, cancel, each_line).await?;

        // The supervisor ends the job when its input closes.
        drop(input);
        let printed = supervisor.wait_with_output().await?.stdout;
        let mut report = serde_json::from_slice(&printed).unwrap_or_else(|error| {
            tracing::debug!(%error, "the supervisor's report cannot be read");
            SupervisorReport::not_started("its supervisor ended without a report".into())
        });
        if let Some(limit) = output_limit {
            report.end = JobEnd::Limit(limit);
        }
        Ok(report)
    }

    /// Reads until the output ends, the run is cancelled, or the output limit is passed. Returns that limit if so.
    async fn read_output(
        &self,
        output: &mut ChildStderr,
        cancel: &Cancel,
        each_line: &mut impl FnMut(&str),
    ) -> Result<Option<Limit>> {
        let limit_mb = self.settings.output_mb;
        let mut lines = LineSplitter::default();
        let mut chunk = vec![0; READ_BYTES];
        let mut total_bytes = 0;
        while let Some(read) = cancel.run_until_cancelled(output.read(&mut chunk)).await {
            let length = read?;
            lines.feed(&chunk[..length], each_line);
            total_bytes += length as u64;
            if total_bytes > limit_mb << 20 {
                return Ok(Some(Limit::Output(limit_mb)));
            }
            if length == 0 {
                break;
            }
        }
        Ok(None)
    }
}
