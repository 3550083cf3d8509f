//! The process that starts a job, watches its limits and ends all of its processes.
//!
//! It reads its request as one line, passes the job's output on as its own standard error, and prints a report. When
//! its input closes, because the run was cancelled or Tribunal died, it stops the job.

use std::error::Error;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::bubblewrap::{self, NetworkCounters};
use super::job::{Job, JobEnd, Limit, Refusal, RefusalLog};
#[cfg(target_os = "linux")]
use super::landlock;
use super::processes::ProcessScanner;
use super::protocol::{JobLimits, SupervisorReport, SupervisorRequest};
use super::seatbelt;
use crate::config::file::SandboxKind;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const KILL_INTERVAL: Duration = Duration::from_millis(1);

type SupervisorResult<T> = Result<T, Box<dyn Error>>;

pub fn main() {
    let report =
        supervise().unwrap_or_else(|error| SupervisorReport::not_started(error.to_string()));
    if let Err(error) = serde_json::to_writer(io::stdout(), &report) {
        tracing::debug!(%error, "Tribunal ended before its supervisor");
    }
}

fn supervise() -> SupervisorResult<SupervisorReport> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let request: SupervisorRequest = serde_json::from_str(&line)?;
    // The job gets no terminal to type into, and Ctrl-C cannot leave it unwatched.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    close_fds::set_fds_cloexec(3, &[]);

    let refusals = RefusalLog::default();
    let outcome = run(&request, &refusals);
    end_all_processes()?;
    let (end, counters) = outcome?;
    if counters.saw_refusal()? {
        refusals.add(Refusal::Network);
    }
    Ok(SupervisorReport {
        end,
        refusals: refusals.all(),
    })
}

/// Starts the job, and returns when its first process ends or it must be stopped.
fn run(
    request: &SupervisorRequest,
    refusals: &RefusalLog,
) -> SupervisorResult<(JobEnd, NetworkCounters)> {
    let mut watch = LimitWatch::new(request)?;
    let (child, counters) = start(request, refusals)?;
    let first_process = Pid::from_child(&child);

    let (exit_sender, ends) = mpsc::channel();
    let cancel_sender = exit_sender.clone();
    std::thread::spawn(move || exit_sender.send(wait_for(first_process)));
    std::thread::spawn(move || {
        let closed = io::copy(&mut io::stdin(), &mut io::sink());
        cancel_sender.send(closed.map(|_| JobEnd::Limit(Limit::Cancelled)))
    });
    let end = loop {
        if let Ok(end) = ends.recv_timeout(WATCH_INTERVAL) {
            break end?;
        }
        if let Some(limit) = watch.passed_limit()? {
            break JobEnd::Limit(limit);
        }
    };
    // Only Linux hands orphans to the supervisor. Elsewhere their process group is the way to reach them.
    if !cfg!(target_os = "linux") {
        kill(first_process);
    }
    Ok((end, counters))
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn start(
    request: &SupervisorRequest,
    refusals: &RefusalLog,
) -> SupervisorResult<(Child, NetworkCounters)> {
    let job = &request.job;
    let launcher = request.launcher.as_deref().ok_or("it is not installed");
    let child = match request.kind {
        SandboxKind::Bubblewrap => return Ok(bubblewrap::start(command(launcher?, job)?, job)?),
        SandboxKind::SandboxExec => command(launcher?, job)?
            .args(seatbelt::arguments(job)?)
            .current_dir(&job.folder)
            .spawn()?,
        #[cfg(target_os = "linux")]
        SandboxKind::Landlock => {
            let (program, arguments) = job.command.split_first().ok_or("the command is empty")?;
            let mut command = command(Path::new(program), job)?;
            command.args(arguments).current_dir(&job.folder);
            landlock::start(command, request, refusals)?
        }
        _ => return Err("this system does not have it".into()),
    };
    Ok((child, NetworkCounters::default()))
}

/// `program` with the job's variables, input and output.
fn command(program: &Path, job: &Job) -> io::Result<Command> {
    let input = match &job.input {
        Some(path) => Stdio::from(std::fs::File::open(path)?),
        None => Stdio::null(),
    };
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(&job.env)
        .process_group(0)
        .stdin(input)
        .stdout(io::stderr().as_fd().try_clone_to_owned()?);
    Ok(command)
}

/// Waits for `process` to end. It also collects the orphans that end before it, which would otherwise look alive.
fn wait_for(process: Pid) -> io::Result<JobEnd> {
    loop {
        let ended = rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty()))?;
        let Some((id, status)) = ended else {
            continue;
        };
        if id != process {
            continue;
        }
        if let Some(code) = status.exit_status() {
            return Ok(JobEnd::Exit(code));
        }
        if let Some(signal) = status.terminating_signal() {
            return Ok(JobEnd::Signal(signal));
        }
    }
}

struct LimitWatch<'a> {
    limits: JobLimits,
    scratch: &'a Path,
    started: Instant,
    free_bytes_at_start: u64,
    scanner: ProcessScanner,
}

impl<'a> LimitWatch<'a> {
    fn new(request: &'a SupervisorRequest) -> io::Result<Self> {
        let scratch = &request.job.writable;
        Ok(Self {
            limits: request.limits,
            scratch,
            started: Instant::now(),
            free_bytes_at_start: free_bytes(scratch)?,
            scanner: ProcessScanner::default(),
        })
    }

    fn passed_limit(&mut self) -> io::Result<Option<Limit>> {
        let limits = self.limits;
        if self.started.elapsed().as_secs() >= limits.timeout_seconds {
            return Ok(Some(Limit::Time(limits.timeout_seconds)));
        }
        let processes = self.scanner.descendants()?;
        if processes.len() > limits.processes {
            return Ok(Some(Limit::Processes(limits.processes)));
        }
        let memory: u64 = processes.iter().map(|process| process.resident_bytes).sum();
        if memory > limits.memory_mb << 20 {
            return Ok(Some(Limit::Memory(limits.memory_mb)));
        }
        let written = self
            .free_bytes_at_start
            .saturating_sub(free_bytes(self.scratch)?);
        if written > limits.scratch_mb << 20 {
            return Ok(Some(Limit::Scratch(limits.scratch_mb)));
        }
        Ok(None)
    }
}

fn free_bytes(folder: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(disk.f_bavail * disk.f_frsize)
}

/// Orphans become children of this process, so the job is gone exactly when this process has no children left.
fn end_all_processes() -> io::Result<()> {
    let mut scanner = ProcessScanner::default();
    let mut has_waited = false;
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) | Err(Errno::INTR) => continue,
            Ok(None) => {}
            Err(Errno::CHILD) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
        // Bubblewrap's own helper is usually about to end, and a short wait costs less than a scan.
        if has_waited {
            let processes = scanner.descendants()?;
            for id in processes
                .iter()
                .filter_map(|process| Pid::from_raw(process.id))
            {
                kill(id);
            }
        }
        std::thread::sleep(KILL_INTERVAL);
        has_waited = true;
    }
}

/// Kills a process, and its group if it leads one.
fn kill(id: Pid) {
    let group = rustix::process::kill_process_group(id, Signal::KILL);
    if let Err(error) = rustix::process::kill_process(id, Signal::KILL).or(group) {
        tracing::debug!(%error, "a process ended before it was killed");
    }
}
