//! Uses an agent program as the model: the prompt goes to its standard input, and the reply is its output.

use std::path::PathBuf;
use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};

use super::exchange::{Prompt, failure};
use crate::error::{Error, Result};
use crate::files;
use crate::forge::remote::token_variables;

// These turn each program's tools off, as far as its flags allow.
const CLAUDE_ARGUMENTS: &[&str] = &[
    "-p",
    "--tools",
    "",
    "--strict-mcp-config",
    "--no-session-persistence",
];
const CODEX_ARGUMENTS: &[&str] = &[
    "exec",
    "--skip-git-repo-check",
    "--sandbox",
    "read-only",
    "--ephemeral",
    "--disable",
    "shell_tool",
    "-",
];
const GEMINI_ARGUMENTS: &[&str] = &[
    // It starts in a new, empty folder, and refuses to work in one that it does not trust.
    "--skip-trust",
    "--approval-mode",
    "default",
    "--extensions",
    "none",
    "-p",
    "Answer the request above.",
];

pub(super) struct AgentProgram {
    path: PathBuf,
    arguments: Vec<String>,
}

impl AgentProgram {
    pub fn new(program: &str, arguments: Vec<String>) -> Result<Self> {
        let path = files::program(program).ok_or_else(|| {
            Error::input(format!("`{program}` is not on PATH"))
                .hint("Install it, or choose another model.")
        })?;
        Ok(Self { path, arguments })
    }

    /// `None` if Tribunal does not know which arguments `program` needs.
    pub fn known(program: &str) -> Result<Option<Self>> {
        let arguments = match program {
            "claude" => CLAUDE_ARGUMENTS,
            "codex" => CODEX_ARGUMENTS,
            "gemini" => GEMINI_ARGUMENTS,
            _ => return Ok(None),
        };
        let arguments = arguments.iter().copied().map(String::from).collect();
        Self::new(program, arguments).map(Some)
    }

    pub async fn ask(&self, prompt: &Prompt<'_>) -> Result<String> {
        // Such programs run the hooks and follow the instruction files in their folder, so it must be empty.
        let folder = tempfile::Builder::new()
            .prefix("tribunal-agent-")
            .tempdir()?;
        let mut command = Command::new(&self.path);
        command
            .args(&self.arguments)
            .current_dir(folder.path())
            .env("PWD", folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        for name in token_variables() {
            command.env_remove(name);
        }
        let mut child = command.spawn()?;
        let input = child.stdin.take().expect("standard input is piped");
        let ((), output) = tokio::join!(write_prompt(input, prompt), child.wait_with_output());
        let output = output?;
        if !output.status.success() {
            // Some print their errors as output, and some start with a banner.
            let details = [&output.stdout, &output.stderr]
                .map(|printed| last_lines(&String::from_utf8_lossy(printed)));
            return Err(failure("the agent", &details.join(" ")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

/// A program may exit before it has read everything. Its exit status then says whether it failed.
async fn write_prompt(mut input: ChildStdin, prompt: &Prompt<'_>) {
    let text = format!("{}\n\n{}", prompt.system, prompt.user);
    if let Err(error) = input.write_all(text.as_bytes()).await {
        tracing::debug!(%error, "the agent did not read the whole prompt");
    }
}

fn last_lines(printed: &str) -> String {
    const LINES_QUOTED: usize = 2;
    let lines: Vec<&str> = printed
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    lines[lines.len().saturating_sub(LINES_QUOTED)..].join(" ")
}
