//! Checks what Tribunal depends on, and says how to mend each.

use serde::Serialize;

use super::App;
use crate::app::locate::default_repository;
use crate::app::review;
use crate::error::{Error, Result};
use crate::forge::remote;
use crate::git::{Repo, git};
use crate::sandbox::Sandbox;
use crate::store::Store;
use crate::verify::layout::FileTree;
use crate::verify::toolchain::Tools;

/// The first git with `fetch --no-write-fetch-head`.
const OLDEST_GIT: (u32, u32) = (2, 29);

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    pub mend: Option<String>,
}

impl Diagnosis {
    pub fn new(name: &'static str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self {
                name,
                ok: true,
                detail,
                mend: None,
            },
            Err(error) => Self {
                name,
                ok: false,
                detail: error.message,
                mend: error.hint,
            },
        }
    }
}

pub fn diagnose(app: &App) -> Vec<Diagnosis> {
    let repo = Repo::discover(&app.folder).unwrap_or_default();
    let tools = Tools::new(repo.as_ref(), &FileTree::default(), &FileTree::default());
    let tool = |found: crate::verify::toolchain::Found| {
        let missing = |why: String| {
            why.split_once("; ").map_or_else(
                || Error::unfinished(&why),
                |(cause, cure)| {
                    Error::unfinished(cause).hint(format!("To run such tests, {cure}."))
                },
            )
        };
        found
            .map(|toolchain| toolchain.program.display().to_string())
            .map_err(missing)
    };
    let findings = [
        ("git", check_git(app)),
        (
            "store",
            app.store()
                .and_then(|store| store.check())
                .map(|()| Store::file_in(&app.folders.data).display().to_string()),
        ),
        ("token", check_token(app, repo.as_ref())),
        (
            "sandbox",
            Sandbox::find(&app.settings.sandbox, &app.private_folders())
                .map(|sandbox| format!("{} confines", sandbox.kind)),
        ),
        ("runner: cargo", tool(tools.rust())),
        ("runner: pytest", tool(tools.pytest(""))),
        ("runner: go", tool(tools.go())),
        ("runner: node", tool(tools.node(""))),
        ("model", review::check_model(app)),
    ];
    findings
        .into_iter()
        .map(|(name, found)| Diagnosis::new(name, found))
        .collect()
}

fn check_git(app: &App) -> Result<String> {
    let said = git(&app.folder, &["--version"])?.trim().to_owned();
    let mut numbers = said
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    if numbers.next().zip(numbers.next()) < Some(OLDEST_GIT) {
        return Err(
            Error::unfinished(format!("{said} is too old")).hint(format!(
                "Install git {}.{} or newer.",
                OLDEST_GIT.0, OLDEST_GIT.1
            )),
        );
    }
    Ok(said)
}

fn check_token(app: &App, repo: Option<&Repo>) -> Result<String> {
    let host =
        default_repository(app, repo)?.map_or_else(|| remote::host(None), |(host, _)| Ok(host))?;
    let forge = app.forge(&host)?;
    if !forge.has_token() {
        return Err(Error::unfinished(format!(
            "there is none for {host}; local changes need none"
        ))
        .hint(forge.sign_in_hint()));
    }
    Ok(format!("signed in to {host} as {}", forge.viewer()?))
}
