//! An agent program as the model. It starts in an empty folder, since such programs obey the hooks and instruction
//! files of the folder that they start in.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::Prompt;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::forge::remote::TOKEN_VARIABLES;

/// Each with its tools off, or as near to that as its flags allow.
pub(super) fn usual_command(program: &str) -> Option<Vec<String>> {
    let words: &[&str] = match program {
        "claude" => &[
            "claude",
            "-p",
            "--tools",
            "",
            "--strict-mcp-config",
            "--no-session-persistence",
        ],
        "codex" => &[
            "codex",
            "exec",
            "--skip-git-repo-check",
            "--sandbox",
            "read-only",
            "-c",
            "features.shell_tool=false",
            "-",
        ],
        "gemini" => &[
            "gemini",
            "--approval-mode",
            "default",
            "--extensions",
            "none",
            "-p",
            "Answer the request above.",
        ],
        _ => return None,
    };
    Some(words.iter().map(|word| (*word).into()).collect())
}

pub(super) fn installed(mut command: Vec<String>) -> Result<Vec<String>> {
    let path = crate::files::program(&command[0]).ok_or_else(|| {
        Error::input(format!("`{}` is not on PATH", command[0]))
            .hint("Install it, or choose another model.")
    })?;
    command[0] = path.display().to_string();
    Ok(command)
}

pub(super) async fn ask(command: &[String], prompt: &Prompt<'_>) -> Result<String> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-agent-")
        .tempdir()?;
    let mut program = tokio::process::Command::new(&command[0]);
    program
        .args(&command[1..])
        .current_dir(folder.path())
        .env("PWD", folder.path())
        .kill_on_drop(true);
    for name in TOKEN_VARIABLES {
        program.env_remove(name);
    }
    let mut child = program
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let (input, text) = (
        child.stdin.take(),
        format!("{}\n\n{}", prompt.system, prompt.user),
    );
    let write = async { input?.write_all(text.as_bytes()).await.ok() };
    let output = tokio::join!(write, child.wait_with_output()).1?;
    if !output.status.success() {
        return Err(Error::unfinished(format!(
            "the agent failed: {}",
            clip(&one_line(&String::from_utf8_lossy(&output.stderr)), 300)
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
