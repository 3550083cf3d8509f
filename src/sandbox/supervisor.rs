//! The process that starts a job, watches its limits and ends its whole tree.
//!
//! It reads its order as one line, passes the job's output on as its own standard error, and prints how the job
//! ended. When its input closes, because the run was cancelled or Tribunal died, it stops the job.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::job::{JobEnd, Limit};
use super::protocol::{JobLimits, SupervisorReport, SupervisorRequest};
use super::{bubblewrap, seatbelt};
use crate::config::file::SandboxKind;

const WATCH_EVERY: Duration = Duration::from_millis(100);

pub fn main() {
    let end = supervise().unwrap_or_else(|error| JobEnd::NotStarted(error.to_string()));
    let report = SupervisorReport {
        end,
        refusals: Default::default(),
    };
    // Nobody is listening if Tribunal was killed.
    let _ = serde_json::to_writer(std::io::stdout(), &report);
}

fn supervise() -> Result<JobEnd, Box<dyn std::error::Error>> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let order: SupervisorRequest = serde_json::from_str(&line)?;
    // No terminal to type into, and no Ctrl-C that would leave the job unwatched.
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    close_fds::set_fds_cloexec(3, &[]);

    let mut system = System::new()?;
    let scratch = order.job.writable.clone();
    let free_space =
        || rustix::fs::statvfs(&scratch).map_or(0, |disk| disk.f_bavail * disk.f_frsize);
    let (ended, ending) = mpsc::channel();
    let cancelled = ended.clone();
    std::thread::spawn(move || {
        let _ = std::io::stdin().read_to_end(&mut Vec::new());
        cancelled.send(JobEnd::Limit(Limit::Cancelled))
    });
    let JobLimits {
        timeout_seconds: timeout,
        memory_mb,
        processes,
        scratch_mb,
    } = order.limits;
    // The built-in sandbox confines the thread that starts the job, so that this one can still watch.
    std::thread::spawn(move || {
        let status = start(&order).and_then(|mut child| Ok(child.wait()?));
        ended.send(match status {
            Ok(status) => status.code().map_or_else(
                || JobEnd::Signal(status.signal().unwrap_or_default()),
                JobEnd::Exit,
            ),
            Err(error) => JobEnd::NotStarted(error.to_string()),
        })
    });

    let (started, free_at_start) = (Instant::now(), free_space());
    let end = loop {
        if let Ok(end) = ending.recv_timeout(WATCH_EVERY) {
            break end;
        }
        let tree = descendants(&mut system);
        if started.elapsed().as_secs() >= timeout {
            break JobEnd::Limit(Limit::Time(timeout));
        } else if tree.len() > processes {
            break JobEnd::Limit(Limit::Processes(processes));
        } else if tree.iter().map(|(_, memory)| memory).sum::<u64>() > memory_mb << 20 {
            break JobEnd::Limit(Limit::Memory(memory_mb));
        } else if free_at_start.saturating_sub(free_space()) > scratch_mb << 20 {
            break JobEnd::Limit(Limit::Scratch(scratch_mb));
        }
    };
    end_tree(&mut system);
    Ok(end)
}

fn start(order: &SupervisorRequest) -> Result<Child, Box<dyn std::error::Error>> {
    let job = &order.job;
    let launcher = || order.launcher.as_deref().ok_or("it is not installed");
    let input = job
        .input
        .as_ref()
        .map(std::fs::File::open)
        .transpose()?
        .map_or_else(Stdio::null, Stdio::from);
    let mut command = match order.kind {
        SandboxKind::Bubblewrap => bubblewrap::command(launcher()?, job),
        SandboxKind::SandboxExec => seatbelt::command(launcher()?, job),
        #[cfg(target_os = "linux")]
        SandboxKind::Landlock => {
            super::landlock::confine_this_thread(job)?;
            let (program, arguments) = job.command.split_first().ok_or("the command is empty")?;
            let mut command = Command::new(program);
            command.args(arguments);
            command
        }
        _ => return Err("this system does not have it".into()),
    };
    // Bubblewrap changes folder itself, after it has made the mounts.
    if order.kind != SandboxKind::Bubblewrap {
        command.current_dir(&job.folder);
    }
    command.env_clear().envs(&job.env).process_group(0);
    Ok(command
        .stdin(input)
        .stdout(std::io::stderr().as_fd().try_clone_to_owned()?)
        .spawn()?)
}

/// Every process below this one, with its resident memory.
fn descendants(system: &mut System) -> Vec<(sysinfo::Pid, u64)> {
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().without_tasks().with_memory(),
    );
    let mut children: HashMap<sysinfo::Pid, Vec<_>> = HashMap::new();
    for (id, process) in system.processes() {
        children
            .entry(process.parent().unwrap_or(*id))
            .or_default()
            .push((*id, process.memory()));
    }
    let mut tree = children
        .remove(&sysinfo::Pid::from_u32(std::process::id()))
        .unwrap_or_default();
    let mut next = 0;
    while let Some((id, _)) = tree.get(next).copied() {
        tree.extend(children.remove(&id).unwrap_or_default());
        next += 1;
    }
    tree
}

/// Orphans come back to this process, so the tree is gone exactly when it has no children left.
fn end_tree(system: &mut System) {
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        for id in descendants(system)
            .into_iter()
            .filter_map(|(id, _)| Pid::from_raw(id.as_u32().cast_signed()))
        {
            // Either may find its target gone already.
            let _ = rustix::process::kill_process_group(id, Signal::KILL);
            let _ = rustix::process::kill_process(id, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
