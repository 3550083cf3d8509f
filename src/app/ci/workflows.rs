//! The workflows that `ci init` writes.

use std::path::PathBuf;

use crate::app::App;
use crate::error::{Error, ErrorContext, Result};

pub(super) const VERIFY_WORKFLOW: &str = "tribunal-verify.yml";
const WORKFLOWS: [(&str, &str); 2] = [
    (VERIFY_WORKFLOW, include_str!("tribunal-verify.yml")),
    ("tribunal-report.yml", include_str!("tribunal-report.yml")),
];

/// Writes the workflows into this clone, and returns their paths.
pub fn write_workflows(app: &App, source: Option<&str>, may_replace: bool) -> Result<Vec<PathBuf>> {
    let repo = app.clone_here()?;
    let folder = repo
        .work_tree()
        .ok_or_else(|| Error::input("a bare repository has no place for workflows"))?
        .join(".github/workflows");
    let source = source
        .map(|url| {
            url::Url::parse(url)
                .ok()
                .filter(|url| !url.as_str().contains(['$', '\'', '{']))
                .ok_or_else(|| Error::input(format!("`{url}` is not a git URL")))
        })
        .transpose()?;
    let files = WORKFLOWS.map(|(name, text)| {
        (
            folder.join(name),
            source.as_ref().map_or_else(
                || text.into(),
                |url| text.replace("${{ vars.TRIBUNAL_SOURCE }}", &format!("'{url}'")),
            ),
        )
    });
    if let Some((path, _)) = files.iter().find(|(path, text)| {
        !may_replace && std::fs::read_to_string(path).is_ok_and(|there| there != *text)
    }) {
        return Err(
            Error::input(format!("{} exists, and differs", path.display()))
                .hint("Add --force to replace it."),
        );
    }
    std::fs::create_dir_all(&folder)?;
    files
        .into_iter()
        .map(|(path, text)| {
            std::fs::write(&path, text)
                .context(path.display())
                .map(|()| path)
        })
        .collect()
}
