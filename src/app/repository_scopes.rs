//! The scopes under which a whole repository's data is stored: its clone's id, and its name on a forge.

use super::application::App;
use super::local_keys::clone_id;
use super::locate::default_repository;
use crate::domain::change::Change;
use crate::domain::target::RepoName;
use crate::error::Result;
use crate::git::Repo;
use crate::store::Store;

pub(super) fn forge_scope(host: &str, repo: &RepoName) -> String {
    format!("{host}/{repo}").to_lowercase()
}

/// Those of the repository that `change` is in or, with no change, of the clone. The clone's id comes first.
pub(super) fn repository_scopes(
    app: &App,
    store: &Store,
    repo: &Repo,
    change: Option<&Change>,
) -> Result<Vec<String>> {
    let on_forge = match change.and_then(|change| change.pull.as_ref()) {
        Some(pull) => Some((pull.host.clone(), pull.repo.clone())),
        // A local change opens whatever its remotes are.
        None => default_repository(app, Some(repo)).unwrap_or_else(|error| {
            tracing::debug!(%error, "the clone goes by its own id alone");
            None
        }),
    };
    let mut scopes = vec![clone_id(store, repo)?];
    scopes.extend(on_forge.map(|(host, name)| forge_scope(&host, &name)));
    Ok(scopes)
}
