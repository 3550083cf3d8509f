//! The GitHub Actions workflows that `ci init` writes.

use std::time::Duration;

use url::Url;

use crate::domain::path::RepoPath;
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::runtime::{block_on, http_client};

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
const INSTALL_STEP: &str = include_str!("workflows/install-step.yml");
const STEP_INDENT: &str = "      ";
const SOURCE_VARIABLE: &str = "${{ vars.TRIBUNAL_SOURCE }}";
/// These would end the quoted URL, or start an expression inside it.
const UNSAFE_IN_WORKFLOW: [char; 3] = ['$', '\'', '{'];
const VERSION: &str = env!("CARGO_PKG_VERSION");
const RELEASE_FILE: &str = "tribunal-x86_64-linux.tar.gz";
const RELEASE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct WorkflowFiles {
    /// Each workflow's path and text.
    pub files: Vec<(RepoPath, String)>,
    /// The URL of the release that they install. With none, they build Tribunal once and keep it.
    pub release: Option<String>,
}

pub fn workflow_path(name: &str) -> String {
    format!(".github/workflows/{name}")
}

/// The workflows get Tribunal from the git URL `source`, or else from the URL in a variable of the repository.
pub fn workflow_files(source: Option<&str>) -> Result<WorkflowFiles> {
    let source = source.map(safe_url).transpose()?;
    let release = source.as_ref().and_then(published_release);
    let (release_url, checksum) = release.clone().unwrap_or_default();
    let install_step = textwrap::indent(INSTALL_STEP, STEP_INDENT);
    let values = [
        (format!("{STEP_INDENT}- INSTALL_STEP\n"), install_step),
        (
            "SOURCE_URL".into(),
            source.map_or(SOURCE_VARIABLE.into(), |url| format!("'{url}'")),
        ),
        ("RELEASE_URL".into(), format!("'{release_url}'")),
        ("RELEASE_CHECKSUM".into(), format!("'{checksum}'")),
        ("OWN_VERSION".into(), VERSION.into()),
        ("RUST_VERSION".into(), env!("CARGO_PKG_RUST_VERSION").into()),
    ];
    let fill = |text: &str| {
        values.iter().fold(text.to_owned(), |text, (name, value)| {
            text.replace(name, value)
        })
    };
    Ok(WorkflowFiles {
        files: WORKFLOWS
            .map(|(name, text)| (workflow_path(name).into(), fill(text)))
            .into(),
        release: release.map(|(url, _)| url),
    })
}

fn safe_url(text: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if !url.as_str().contains(UNSAFE_IN_WORKFLOW) => Ok(url),
        _ => Err(Error::input(format!("`{text}` is not a git URL"))),
    }
}

/// The URL and the SHA-256 of this version's binary, if the repository at `source` has released one.
fn published_release(source: &Url) -> Option<(String, String)> {
    let repository = source
        .as_str()
        .trim_end_matches('/')
        .trim_end_matches(".git");
    let folder = format!("{repository}/releases/download/v{VERSION}");
    let checksums = block_on(async {
        let client = http_client(&folder)
            .redirect(reqwest::redirect::Policy::default())
            .timeout(RELEASE_TIMEOUT)
            .build()?;
        client
            .get(format!("{folder}/SHA256SUMS"))
            .send()
            .await?
            .error_for_status()?
            .text()
            .await
    });
    let checksums = checksums
        .inspect_err(|error| tracing::debug!(%error, "no release was found"))
        .ok()?;
    let line = checksums
        .lines()
        .find(|line| line.ends_with(RELEASE_FILE))?;
    let checksum = pattern!(r"^[0-9a-f]{64}\b").find(line)?;
    Some((format!("{folder}/{RELEASE_FILE}"), checksum.as_str().into()))
}
