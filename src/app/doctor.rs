//! Checks what Tribunal depends on, and says how to put each problem right.

use serde::Serialize;

use super::application::App;
use super::locate::default_repository;
use super::review;
use super::verify::host_of;
use crate::error::{Error, Result};
use crate::forge::remote;
use crate::git::{Repo, git};
use crate::sandbox::Sandbox;
use crate::store::Store;
use crate::verify::ecosystems;

/// The first git with `fetch --no-write-fetch-head`.
const OLDEST_GIT: (u32, u32) = (2, 29);

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub name: String,
    pub ok: bool,
    pub detail: String,
    #[serde(rename = "mend")]
    pub advice: Option<String>,
}

impl Diagnosis {
    pub fn new(name: &str, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self {
                name: name.into(),
                ok: true,
                detail,
                advice: None,
            },
            Err(error) => Self {
                name: name.into(),
                ok: false,
                detail: error.message,
                advice: error.hint,
            },
        }
    }
}

pub fn diagnose(app: &App) -> Vec<Diagnosis> {
    // A repository that cannot be opened is reported under git, and the other checks do without it.
    let (repo, git_result) = match Repo::discover(&app.folder) {
        Ok(repo) => (repo, check_git(app)),
        Err(error) => (None, Err(error)),
    };
    let sandbox = Sandbox::find(&app.settings.sandbox, &app.private_folders());
    let mut diagnoses = vec![
        Diagnosis::new("git", git_result),
        Diagnosis::new("store", check_store(app)),
        Diagnosis::new("token", check_token(app, repo.as_ref())),
        Diagnosis::new(
            "sandbox",
            sandbox.map(|sandbox| format!("{} confines", sandbox.kind)),
        ),
    ];
    for ecosystem in ecosystems::ALL {
        let program = host_of(app, repo.as_ref())
            .and_then(|host| ecosystem.add_host_tools(&host, &mut Default::default()));
        diagnoses.push(Diagnosis::new(
            &format!("runner: {}", ecosystem.name()),
            program.map(|program| program.display().to_string()),
        ));
    }
    diagnoses.push(Diagnosis::new("model", review::check_model(app)));
    diagnoses
}

fn check_git(app: &App) -> Result<String> {
    let version = git(&app.folder, &["--version"])?.trim().to_owned();
    let mut numbers = version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    if numbers.next().zip(numbers.next()) < Some(OLDEST_GIT) {
        return Err(
            Error::unfinished(format!("{version} is too old")).hint(format!(
                "Install git {}.{} or newer.",
                OLDEST_GIT.0, OLDEST_GIT.1
            )),
        );
    }
    Ok(version)
}

fn check_store(app: &App) -> Result<String> {
    app.store()?.check()?;
    Ok(Store::file_in(&app.folders.data).display().to_string())
}

fn check_token(app: &App, repo: Option<&Repo>) -> Result<String> {
    let host = match default_repository(app, repo)? {
        Some((host, _)) => host,
        None => remote::host(None)?,
    };
    let forge = app.forge(&host)?;
    if !forge.has_token() {
        return Err(Error::unfinished(format!(
            "there is none for {host}; local changes need none"
        ))
        .hint(format!(
            "{} It takes {}.",
            forge.sign_in_hint(),
            forge.token_needs()
        )));
    }
    Ok(format!(
        "signed in to {host} as {}. It takes {}",
        forge.viewer()?,
        forge.token_needs()
    ))
}
