//! Jujutsu, which keeps its commits in a git repository and has names of its own for them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::domain::ids::CommitId;
use crate::error::{Error, Result};

pub struct JjWorkspace {
    pub root: PathBuf,
}

impl JjWorkspace {
    /// `None` also for a folder in a git clone that lies inside a workspace.
    pub fn around(folder: &Path) -> Option<Self> {
        let is_workspace = |folder: &Path| folder.join(".jj/repo").exists();
        let root = folder
            .ancestors()
            .find(|folder| is_workspace(folder) || folder.join(".git").exists())?;
        is_workspace(root).then(|| Self { root: root.into() })
    }

    /// The git repository that holds its commits, if that is not the `.git` beside it.
    pub(super) fn separate_git_dir(&self) -> Result<Option<PathBuf>> {
        if self.root.join(".git").exists() {
            return Ok(None);
        }
        Ok(Some(
            self.run(&["--ignore-working-copy", "git", "root"])?
                .trim_end_matches('\n')
                .into(),
        ))
    }

    /// The change id and the commit of one revision. As any jj command does, this first records the working copy.
    pub fn revision(&self, name: &str) -> Result<(String, CommitId)> {
        const TEMPLATE: &str = r#"change_id.short(12) ++ " " ++ commit_id ++ "\n""#;
        let listed = self.run(&[
            "log",
            "--no-graph",
            "--limit=2",
            "--template",
            TEMPLATE,
            &format!("--revisions={name}"),
        ])?;
        match listed.split_whitespace().collect::<Vec<_>>()[..] {
            [change, commit] => Ok((change.into(), CommitId::new(commit))),
            _ => Err(
                Error::input(format!("`{name}` is not exactly one revision"))
                    .hint("Give one, or two as in `main...@`."),
            ),
        }
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new("jj");
        command
            .current_dir(&self.root)
            .args(["--color=never", "--no-pager"])
            .args(arguments)
            .stdin(Stdio::null());
        let output = command.output().map_err(|error| {
            Error::unfinished(format!(
                "this is a jj repository, and jj could not be started: {error}"
            ))
            .hint("Install jj, or name a git branch.")
            .caused_by(error)
        })?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(Error::input(format!(
                "jj: {}",
                complaint.trim().trim_start_matches("Error: ")
            ))
            .hint("`jj log` lists the revisions."));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
