//! The GitHub Actions workflows that `ci init` writes.

use url::Url;

use crate::domain::path::RepoPath;
use crate::error::{Error, Result};

pub const VERIFY_WORKFLOW: &str = "tribunal-verify.yml";
const WORKFLOWS: [(&str, &str); 2] = [
    (
        VERIFY_WORKFLOW,
        include_str!("workflows/tribunal-verify.yml"),
    ),
    (
        "tribunal-report.yml",
        include_str!("workflows/tribunal-report.yml"),
    ),
];
const SOURCE_VARIABLE: &str = "${{ vars.TRIBUNAL_SOURCE }}";
/// These would end the quoted URL, or start an expression inside it.
const UNSAFE_IN_WORKFLOW: [char; 3] = ['$', '\'', '{'];

/// Each workflow's path and text. They install Tribunal from the git URL `source`, or else from a variable.
pub fn workflow_files(source: Option<&str>) -> Result<Vec<(RepoPath, String)>> {
    let source = match source {
        Some(url) => quoted_url(url)?,
        None => SOURCE_VARIABLE.into(),
    };
    let mut files = Vec::new();
    for (name, text) in WORKFLOWS {
        let path = RepoPath::from(format!(".github/workflows/{name}"));
        files.push((path, text.replace(SOURCE_VARIABLE, &source)));
    }
    Ok(files)
}

fn quoted_url(text: &str) -> Result<String> {
    match Url::parse(text) {
        Ok(url) if !url.as_str().contains(UNSAFE_IN_WORKFLOW) => Ok(format!("'{url}'")),
        _ => Err(Error::input(format!("`{text}` is not a git URL"))),
    }
}
