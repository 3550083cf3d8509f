//! The back end that runs a job under `bwrap`, in new namespaces with only the allowed paths mounted.
//!
//! A job without the network gets a network namespace that has only loopback. The kernel counts each attempt to reach
//! an address with no route there, which tells the supervisor that the job wanted the network.

use std::fs::File;
use std::io::{self, BufReader, PipeReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::process::{Child, Command};

use rustix::io::FdFlags;
use serde::Deserialize;

use super::job::Job;

const TMP_BYTES: u64 = 1 << 30;

/// A name server with no route to it, so that a look-up is counted too. The address is reserved for documentation.
const OFFLINE_RESOLV_CONF: &str = "nameserver 192.0.2.1\n";

/// Adds bubblewrap's arguments to `bwrap`, and starts it.
pub(super) fn start(mut bwrap: Command, job: &Job) -> io::Result<(Child, NetworkCounters)> {
    bwrap.args(["--unshare-all", "--die-with-parent", "--new-session"]);
    bwrap.args(["--cap-drop", "ALL"]);
    if job.network {
        bwrap.arg("--share-net");
        add_mounts_and_command(&mut bwrap, job);
        return Ok((bwrap.spawn()?, NetworkCounters::default()));
    }

    let (resolv_conf, mut resolv_conf_writer) = io::pipe()?;
    resolv_conf_writer.write_all(OFFLINE_RESOLV_CONF.as_bytes())?;
    drop(resolv_conf_writer);
    let (info, info_writer) = io::pipe()?;
    let (blocker, release) = io::pipe()?;
    bwrap.args(["--file", &inherit(&resolv_conf)?, "/etc/resolv.conf"]);
    bwrap.args(["--info-fd", &inherit(&info_writer)?]);
    bwrap.args(["--block-fd", &inherit(&blocker)?]);
    add_mounts_and_command(&mut bwrap, job);
    let child = bwrap.spawn()?;
    drop(info_writer);
    // If bubblewrap fails before it makes the namespace, its own message and exit code say why.
    let counters = NetworkCounters::open(info).unwrap_or_default();
    // The job waits for this, so it cannot end before the counters are open.
    drop(release);
    Ok((child, counters))
}

/// Lets the next child inherit a descriptor, and gives its number.
fn inherit(descriptor: &impl AsFd) -> io::Result<String> {
    rustix::io::fcntl_setfd(descriptor, FdFlags::empty())?;
    Ok(descriptor.as_fd().as_raw_fd().to_string())
}

/// A later mount covers an earlier one.
fn add_mounts_and_command(bwrap: &mut Command, job: &Job) {
    bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
    bwrap.args(["--size", &TMP_BYTES.to_string(), "--tmpfs", "/tmp"]);
    for path in &job.readable {
        bwrap.arg("--ro-bind").args([path, path]);
    }
    for path in &job.also_writable {
        bwrap.arg("--bind").args([path, path]);
    }
    let sandbox_root = job.sandbox_root.as_ref().unwrap_or(&job.writable);
    bwrap.arg("--bind").args([&job.writable, sandbox_root]);
    bwrap.args(["--remount-ro", "/"]);
    bwrap.arg("--chdir").arg(&job.folder);
    bwrap.arg("--").args(&job.command);
}

/// The open counter files of a job's network namespace. They stay readable after the job has ended.
#[derive(Default)]
pub(super) struct NetworkCounters(Vec<File>);

#[derive(Deserialize)]
struct BubblewrapInfo {
    #[serde(rename = "child-pid")]
    child: u32,
}

impl NetworkCounters {
    fn open(info: PipeReader) -> io::Result<Self> {
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(info));
        let folder = format!(
            "/proc/{}/net",
            BubblewrapInfo::deserialize(&mut json)?.child
        );
        let mut files = vec![File::open(Path::new(&folder).join("snmp"))?];
        // A kernel without IPv6 has no second file.
        if let Ok(file) = File::open(Path::new(&folder).join("snmp6")) {
            files.push(file);
        }
        Ok(Self(files))
    }

    /// Whether the job tried to reach an address other than loopback.
    pub(super) fn saw_refusal(self) -> io::Result<bool> {
        for file in self.0 {
            if unrouted_count(&io::read_to_string(file)?).is_some_and(|count| count > 0) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// `snmp6` has a name and its value on each line. `snmp` starts with a line of names, and then a line of values.
fn unrouted_count(counters: &str) -> Option<u64> {
    let ipv6 = counters
        .lines()
        .find_map(|line| line.strip_prefix("Ip6OutNoRoutes"));
    if let Some(value) = ipv6 {
        return value.trim().parse().ok();
    }
    let mut lines = counters.lines();
    let column = lines
        .next()?
        .split(' ')
        .position(|name| name == "OutNoRoutes")?;
    lines.next()?.split(' ').nth(column)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_of_counters_are_read() {
        for (counters, expected) in [
            ("Ip: Forwarding OutNoRoutes FragOKs\nIp: 2 5 0\n", Some(5)),
            ("Ip6InNoRoutes  \t9\nIp6OutNoRoutes  \t3\n", Some(3)),
            ("", None),
        ] {
            assert_eq!(unrouted_count(counters), expected, "{counters}");
        }
    }
}
