//! The policy as bubblewrap's arguments.

use std::path::Path;
use std::process::Command;

use super::job::Job;

pub(super) fn command(launcher: &Path, job: &Job) -> Command {
    let mut command = Command::new(launcher);
    command.args([
        "--unshare-all",
        "--die-with-parent",
        "--new-session",
        "--cap-drop",
        "ALL",
    ]);
    command.args(job.network.then_some("--share-net"));
    command.args([
        "--proc",
        "/proc",
        "--dev",
        "/dev",
        "--size",
        "1073741824",
        "--tmpfs",
        "/tmp",
    ]);
    for path in &job.readable {
        command.arg("--ro-bind").args([path, path]);
    }
    for path in &job.also_writable {
        command.arg("--bind").args([path, path]);
    }
    let shown_at = job.shown_at.as_ref().unwrap_or(&job.writable);
    command
        .arg("--bind")
        .args([&job.writable, shown_at])
        .args(["--remount-ro", "/"])
        .arg("--chdir")
        .arg(&job.folder);
    command.arg("--").args(&job.command);
    command
}
