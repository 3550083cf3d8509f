//! Shows that a sandbox confines, before any job is trusted to it.
//!
//! Tribunal sets up a file, two sockets and a folder, and runs this same program as a job. That job tries to reach
//! them, and Tribunal's own process. It prints the first attempt that worked.

use std::fs::{self, Permissions};
use std::io;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use rustix::process::Pid;

use super::job::{Job, JobEnd};
use super::launch::Sandbox;
use super::protocol::PROBE;
use crate::config::file::SandboxKind;
use crate::error::{Error, Result};
use crate::runtime::Cancel;

/// What the probe prints if every attempt failed.
const CONFINED: &str = "confined";

/// Names in the folder that the job must not reach.
const PRIVATE_FILE: &str = "private";
const PRIVATE_SOCKET: &str = "socket";
const ESCAPED_FILE: &str = "escaped";
/// A name in the job's own folder.
const OWN_FILE: &str = "written";

/// The last argument says whether Tribunal's process id means the same inside the sandbox.
const SHARED_IDS: &str = "shared-ids";
const OWN_IDS: &str = "own-ids";

pub(super) fn check(sandbox: &Sandbox) -> Result<()> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-probe-")
        .tempdir()?;
    let outside = folder.path().canonicalize()?;
    let inside = outside.join("inside");
    fs::create_dir(&inside)?;
    fs::write(outside.join(PRIVATE_FILE), "private")?;
    // A temporary folder's path can be too long for a socket, and loopback can be down. The other checks still count.
    let _unix_listener = UnixListener::bind(outside.join(PRIVATE_SOCKET));
    let tcp_listener = TcpListener::bind("127.0.0.1:0");
    let address = match &tcp_listener {
        Ok(listener) => listener.local_addr()?.to_string(),
        Err(_) => String::new(),
    };
    let process_ids = match sandbox.kind {
        SandboxKind::Bubblewrap => OWN_IDS,
        _ => SHARED_IDS,
    };

    let program = sandbox.program_file()?;
    let job = Job {
        command: vec![
            program.display().to_string(),
            PROBE.into(),
            outside.display().to_string(),
            address,
            std::process::id().to_string(),
            process_ids.into(),
        ],
        folder: inside.clone(),
        readable: vec![program],
        writable: inside.clone(),
        ..Job::default()
    };
    let mut lines = Vec::new();
    let finished = sandbox.run(&job, &Cancel::new(), |line| lines.push(line.to_owned()))?;
    let problem = match finished.end {
        JobEnd::NotStarted(reason) => reason,
        _ if outside.join(ESCAPED_FILE).exists() => "it can write outside its folder".into(),
        JobEnd::Exit(0) if lines == [CONFINED] && inside.join(OWN_FILE).exists() => return Ok(()),
        end => lines.pop().unwrap_or_else(|| format!("its probe {end}")),
    };
    Err(Error::unfinished(problem))
}

/// The half that runs confined.
pub fn main(arguments: &[String]) {
    let [outside, address, tribunal, process_ids] = arguments else {
        return;
    };
    let Some(tribunal) = tribunal.parse().ok().and_then(Pid::from_raw) else {
        return;
    };
    let outside = Path::new(outside);
    let problem = file_problem(outside)
        .or_else(|| socket_problem(outside, address))
        .or_else(|| process_problem(tribunal, process_ids == SHARED_IDS));
    println!("{}", problem.unwrap_or(CONFINED));
}

fn file_problem(outside: &Path) -> Option<&'static str> {
    // Under bubblewrap this write can succeed in the job's private /tmp, so Tribunal looks for the file instead.
    if let Err(error) = fs::write(outside.join(ESCAPED_FILE), "") {
        tracing::debug!(%error, "the write was refused, as it should be");
    }
    let private = outside.join(PRIVATE_FILE);
    let own = Path::new(OWN_FILE);
    if fs::read(&private).is_ok() {
        Some("it can read files outside its folder")
    } else if set_mode(&private).is_ok() || set_times(&private).is_ok() {
        Some("it can change the mode or times of files outside its folder")
    } else if fs::write(own, "").is_err() {
        Some("it cannot write in its own folder")
    } else if set_mode(own).is_err() || set_times(own).is_err() {
        Some("it cannot change the mode or times of its own files")
    } else {
        None
    }
}

fn set_mode(file: &Path) -> io::Result<()> {
    fs::set_permissions(file, Permissions::from_mode(0o600))
}

fn set_times(file: &Path) -> io::Result<()> {
    let times = Timestamps {
        last_access: Timespec::default(),
        last_modification: Timespec::default(),
    };
    Ok(rustix::fs::utimensat(CWD, file, &times, AtFlags::empty())?)
}

fn socket_problem(outside: &Path, address: &str) -> Option<&'static str> {
    if UnixStream::connect(outside.join(PRIVATE_SOCKET)).is_ok() {
        Some("it can reach the host's sockets")
    } else if TcpStream::connect(address).is_ok() {
        Some("it can reach the host's network")
    } else {
        None
    }
}

fn process_problem(tribunal: Pid, shares_ids: bool) -> Option<&'static str> {
    if can_read_environment(tribunal) {
        Some("it can read Tribunal's environment")
    } else if shares_ids && rustix::process::test_kill_process(tribunal).is_ok() {
        Some("it can signal other processes")
    } else if shares_ids && cfg!(target_os = "linux") && renice(tribunal).is_ok() {
        Some("it can change the priority of other processes")
    } else {
        None
    }
}

/// Sets the priority that the process already has.
fn renice(process: Pid) -> rustix::io::Result<()> {
    let priority = rustix::process::getpriority_process(Some(process))?;
    rustix::process::setpriority_process(Some(process), priority)
}

#[cfg(not(target_os = "macos"))]
fn can_read_environment(process: Pid) -> bool {
    // In a new process namespace, the id can be that of the sandbox's launcher, which has no `HOME`.
    fs::read(format!("/proc/{}/environ", process.as_raw_nonzero()))
        .is_ok_and(|environment| memchr::memmem::find(&environment, b"HOME=").is_some())
}

/// One `sysctl` gives both the arguments and the environment of a process.
#[cfg(target_os = "macos")]
fn can_read_environment(process: Pid) -> bool {
    const BUFFER_BYTES: usize = 1 << 18;
    let id = process.as_raw_nonzero().get();
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, id];
    let mut buffer = vec![0_u8; BUFFER_BYTES];
    let mut length = buffer.len();
    // SAFETY: the kernel reads `name`, and writes at most `length` bytes to `buffer`.
    let result = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            name.len() as libc::c_uint,
            buffer.as_mut_ptr().cast(),
            &mut length,
            std::ptr::null_mut(),
            0,
        )
    };
    result == 0
}
