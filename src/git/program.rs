//! Runs the `git` program, for the work that it does better than git2.

use std::io::Write;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};

use crate::error::{Error, Result};

/// These would point git at another repository than the one in its folder.
const REPOSITORY_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// Runs git in `folder` and returns what it printed.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    run(git_command(folder).args(arguments), "")
}

/// A git command that never asks a question on the terminal.
pub(super) fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command.args(["-c", "protocol.ext.allow=never"]);
    command.env("GIT_TERMINAL_PROMPT", "0");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // With `safe.bareRepository=explicit`, git opens a git folder only if it is named.
    if folder.join("HEAD").is_file() && !folder.join(".git").exists() {
        command.arg("--git-dir=.");
    }
    command
}

/// Starts `command` with its standard input and output piped.
pub(super) fn start(command: &mut Command) -> Result<Child> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.spawn().map_err(|error| {
        Error::unfinished(format!("git could not be started: {error}"))
            .hint("Install git.")
            .caused_by(error)
    })
}

/// Runs `command` with `input` on its standard input, and returns what it printed.
pub(super) fn run(command: &mut Command, input: &str) -> Result<String> {
    let mut child = start(command.stderr(Stdio::piped()))?;
    let stdin = child.stdin.take().expect("standard input is piped");
    // Another thread writes, because git may print before it has read all of its input.
    let output = std::thread::scope(|scope| {
        scope.spawn(|| send_input(stdin, input));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Error::unfinished(format!(
            "git failed: {}",
            complaint.trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Writing fails only if git has ended, and then git's exit code says more.
fn send_input(mut stdin: ChildStdin, input: &str) {
    if let Err(error) = stdin.write_all(input.as_bytes()) {
        tracing::debug!(%error, "git did not read all of its input");
    }
}
