//! Setting up a verifier for an open change.

use crate::app::application::App;
use crate::app::open_change::OpenChange;
use crate::error::Result;
use crate::git::Repo;
use crate::verify::{Host, Verifier, VerifierInputs, VerifyOptions, Watch};

pub fn host_of(app: &App, repo: Option<&Repo>) -> Result<Host> {
    Ok(Host {
        work_tree: repo
            .and_then(Repo::work_tree)
            .map(std::path::Path::canonicalize)
            .transpose()?,
        home: app.folders.home.clone(),
        cache: app.folders.cache.clone(),
    })
}

/// Calls `work` with a verifier. The verifier has its own copies, so that `work` can store runs as they end.
pub fn with_verifier<T>(
    open: &mut OpenChange,
    options: VerifyOptions,
    watch: Watch<'_>,
    work: impl FnOnce(&mut OpenChange, &Verifier<'_>) -> Result<T>,
) -> Result<T> {
    let app = open.app.clone();
    let change = open.change.clone();
    let rules = open.rules.clone();
    let repo = Repo::open(open.repo.git_dir())?;
    let verifier = Verifier::new(VerifierInputs {
        host: host_of(&app, Some(&repo))?,
        repo: &repo,
        change: &change,
        rules: &rules,
        limits: &app.settings.sandbox,
        private_folders: app.private_folders(),
        options,
        watch,
    })?;
    work(open, &verifier)
}
