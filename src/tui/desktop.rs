//! The programs around the console: the editor, the browser and the clipboard.

use std::io::Write;
use std::process::{Command, Stdio};

use crossterm::clipboard::CopyToClipboard;

use crate::config::variable;
use crate::domain::path::file_name;
use crate::domain::text::decode;
use crate::error::{Error, Result};

/// Text for the user's editor. It gets a copy, so the work tree is never touched.
pub struct Document {
    /// Its ending tells the editor the language.
    pub name: String,
    pub text: String,
    pub line: Option<u32>,
}

/// Returns the text as the editor left it.
pub fn edit(document: &Document) -> Result<String> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-edit-")
        .tempdir()?;
    let path = folder.path().join(file_name(&document.name));
    std::fs::write(&path, &document.text)?;
    let editor = variable("VISUAL")
        .or_else(|| variable("EDITOR"))
        .unwrap_or_else(|| "vi".into());
    let program = editor
        .split_whitespace()
        .next()
        .map(file_name)
        .unwrap_or_default();
    let takes_a_line = [
        "vi",
        "vim",
        "nvim",
        "nano",
        "emacs",
        "emacsclient",
        "micro",
        "kak",
        "hx",
    ]
    .contains(&program);
    // As git does it: the setting is a shell command, and the file is only ever an argument.
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{editor} \"$@\""), "editor"])
        .args(
            document
                .line
                .filter(|_| takes_a_line)
                .map(|line| format!("+{line}")),
        );
    if !command.arg(&path).status()?.success() {
        return Err(
            Error::unfinished(format!("`{editor}` failed, so the text is as it was"))
                .hint("Set VISUAL or EDITOR to your editor."),
        );
    }
    Ok(decode(&std::fs::read(&path)?)?.replace("\r\n", "\n"))
}

pub fn browse(url: &str) -> Result<()> {
    let url = url::Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "https" | "http"))
        .ok_or_else(|| Error::input("that is not a web link"))?;
    webbrowser::open(url.as_str()).map_err(|_| {
        Error::unfinished(format!("no browser could be opened for {url}")).hint("Set BROWSER.")
    })
}

pub fn copy(text: String) -> Result<()> {
    crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(&text))?;
    // By default tmux ignores a program's own request, but passes its buffers on to the terminal.
    if variable("TMUX").is_some() {
        std::thread::spawn(move || {
            let mut tmux = Command::new("tmux")
                .args(["load-buffer", "-w", "-"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            tmux.stdin
                .take()
                .map(|mut input| input.write_all(text.as_bytes()))
                .transpose()?;
            tmux.wait()
        });
    }
    Ok(())
}
