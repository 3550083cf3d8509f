//! The programs around the console: the editor, the browser and the clipboard.

use std::io::{self, Write};
use std::process::{Command, Stdio};

use crossterm::clipboard::CopyToClipboard;
use url::Url;

use crate::config::variable;
use crate::domain::path::file_name;
use crate::domain::text::decode;
use crate::error::{Error, Result};

/// The editors that open a file at line N when given `+N`.
const EDITORS_WITH_LINE_ARGUMENT: [&str; 9] = [
    "vi",
    "vim",
    "nvim",
    "nano",
    "emacs",
    "emacsclient",
    "micro",
    "kak",
    "hx",
];

/// Text for the user's editor. The editor gets a temporary file, so the work tree is never touched.
pub struct EditorFile {
    /// Its extension tells the editor the language.
    pub name: String,
    pub text: String,
    pub line: Option<u32>,
}

/// Returns the text as the editor left it.
pub fn edit(file: &EditorFile) -> Result<String> {
    let folder = tempfile::Builder::new()
        .prefix("tribunal-edit-")
        .tempdir()?;
    let path = folder.path().join(file_name(&file.name));
    fs_err::write(&path, &file.text)?;
    let editor = variable("VISUAL")
        .or_else(|| variable("EDITOR"))
        .unwrap_or_else(|| "vi".into());

    // As in git, the setting is a shell command, and the file is only ever an argument to it.
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{editor} \"$@\""), "editor"]);
    if let Some(line) = file.line
        && takes_line_argument(&editor)
    {
        command.arg(format!("+{line}"));
    }
    if !command.arg(&path).status()?.success() {
        return Err(
            Error::unfinished(format!("`{editor}` failed, so the text is as it was"))
                .hint("Set VISUAL or EDITOR to your editor."),
        );
    }
    Ok(decode(&fs_err::read(&path)?)?.replace("\r\n", "\n"))
}

fn takes_line_argument(editor_command: &str) -> bool {
    let program = editor_command.split_whitespace().next();
    program.is_some_and(|program| EDITORS_WITH_LINE_ARGUMENT.contains(&file_name(program)))
}

pub fn browse(link: &str) -> Result<()> {
    let url = match Url::parse(link) {
        Ok(url) if matches!(url.scheme(), "https" | "http") => url,
        _ => return Err(Error::input("that is not a web link")),
    };
    webbrowser::open(url.as_str()).map_err(|error| {
        Error::unfinished(format!("no browser could be opened for {url}"))
            .hint("Set BROWSER.")
            .caused_by(error)
    })
}

pub fn copy(text: String) -> Result<()> {
    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(&text))?;
    // By default tmux ignores that request, but it passes its own buffers on to the terminal.
    if variable("TMUX").is_some() {
        std::thread::spawn(move || {
            if let Err(error) = copy_through_tmux(&text) {
                tracing::debug!(%error, "copying through tmux failed");
            }
        });
    }
    Ok(())
}

fn copy_through_tmux(text: &str) -> io::Result<()> {
    let mut tmux = Command::new("tmux")
        .args(["load-buffer", "-w", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    if let Some(mut input) = tmux.stdin.take() {
        input.write_all(text.as_bytes())?;
    }
    tmux.wait()?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_editors_are_given_a_line() {
        for (command, expected) in [
            ("vim", true),
            ("/usr/bin/nvim -u NONE", true),
            ("code --wait", false),
            ("", false),
        ] {
            assert_eq!(takes_line_argument(command), expected, "{command}");
        }
    }
}
