//! The policy as a profile for macOS's `sandbox-exec`. It has never been run; the probe decides whether it is used.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::job::Job;
use super::policy::DEVICES;

pub(super) fn command(launcher: &Path, job: &Job) -> Command {
    let mut profile = String::from(
        r#"(version 1) (deny default) (allow process-exec process-fork sysctl-read file-read-metadata)
        (allow signal process-info* (target same-sandbox)) (allow file-read* (literal "/") (subpath "/private/var/db/dyld"))
        (allow file-read* file-write* (subpath (param "WRITABLE")))"#,
    );
    let mut command = Command::new(launcher);
    // Paths go in as parameters, so that none can be read as part of the profile.
    command.arg(format!("-DWRITABLE={}", job.writable.display()));
    for (index, path) in job.readable.iter().enumerate() {
        command.arg(format!("-DR{index}={}", path.display()));
        let _ = write!(
            profile,
            r#"(allow file-read* file-map-executable (subpath (param "R{index}")))"#
        );
    }
    for device in DEVICES {
        let _ = write!(
            profile,
            r#"(allow file-read* file-write-data (literal "{device}"))"#
        );
    }
    if job.network {
        profile.push_str(
            r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder")) (allow system-socket)"#,
        );
    }
    command.arg("-p").arg(profile).args(&job.command);
    command
}
