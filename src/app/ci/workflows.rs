//! `ci init`: writing the workflow files into a clone.

use std::path::{Path, PathBuf};

use crate::app::application::App;
use crate::error::{Error, Result};
use crate::forge::ci_job::workflow_files;

/// Writes the workflows and returns their paths. Unless `may_replace`, nothing is written if one exists and differs.
pub fn write_workflows(app: &App, source: Option<&str>, may_replace: bool) -> Result<Vec<PathBuf>> {
    let repo = app.clone_here()?;
    let root = repo
        .work_tree()
        .ok_or_else(|| Error::input("a bare repository has no place for workflows"))?;
    let mut files = Vec::new();
    for (path, text) in workflow_files(source)? {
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
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn has_other_content(path: &Path, text: &str) -> Result<bool> {
    Ok(path.exists() && fs_err::read(path)? != text.as_bytes())
}
