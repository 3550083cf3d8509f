//! `ci init`: writing the workflow files into a clone.

use crate::app::locate::implied_host;
use crate::app::pull_forge::require_ci;
use std::path::{Path, PathBuf};

use crate::app::application::App;
use crate::error::{Error, Result};
use crate::forge::ci_job::workflow_files;

pub struct WrittenWorkflows {
    pub paths: Vec<PathBuf>,
    /// The URL of the release that they install, if there is one.
    pub release: Option<String>,
}

/// Writes the workflows. Unless `may_replace`, nothing is written if one exists and differs.
pub fn write_workflows(
    app: &App,
    source: Option<&str>,
    may_replace: bool,
) -> Result<WrittenWorkflows> {
    let repo = app.clone_here()?;
    let root = repo
        .work_tree()
        .ok_or_else(|| Error::input("a bare repository has no place for workflows"))?;
    if let Some(host) = implied_host(app)? {
        require_ci(&*app.forge(&host)?)?;
    }
    let workflows = workflow_files(source)?;
    let mut files = Vec::new();
    for (path, text) in workflows.files {
        let path = root.join(path.as_str());
        if !may_replace && has_other_content(&path, &text)? {
            return Err(
                Error::input(format!("{} exists, and differs", path.display()))
                    .hint("Add --force to replace it."),
            );
        }
        files.push((path, text));
    }
    for (path, text) in &files {
        if let Some(folder) = path.parent() {
            fs_err::create_dir_all(folder)?;
        }
        fs_err::write(path, text)?;
    }
    Ok(WrittenWorkflows {
        paths: files.into_iter().map(|(path, _)| path).collect(),
        release: workflows.release,
    })
}

fn has_other_content(path: &Path, text: &str) -> Result<bool> {
    Ok(path.exists() && fs_err::read(path)? != text.as_bytes())
}
