//! Listing the backlog: the open pull requests or, where there is no forge, the local branches.

use super::branches::{branch_row, branch_rows};
use crate::app::local_keys::clone_id;
use crate::app::local_keys::work_tree_name;
use crate::app::locate::implied_host;
use crate::app::uncommitted::uncommitted_change;
use crate::domain::target::WorkScope;
use crate::git::jj::JjWorkspace;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::results::stored_results;
use crate::app::application::App;
use crate::app::clock::{now, offline_notice};
use crate::app::locate::default_repository;
use crate::app::slots::{REVIEWED, UNDECIDED};
use crate::app::{conversation, import, open, seen};
use crate::domain::backlog::{self, BacklogRow, RowResults};
use crate::domain::ids::CommitId;
use crate::domain::target::{RepoName, Target};
use crate::error::{Error, Result};
use crate::forge::{Query, remote};
use crate::git::Repo;
use crate::store::{Slot, Store};

/// The rows as they were last read, scoped by their source.
const BACKLOG: Slot<Vec<BacklogRow>> = Slot::cache("backlog");

/// What to list instead of what the settings choose.
#[derive(Clone, Debug, Default)]
pub struct BacklogQuery {
    pub repos: Vec<String>,
    pub search: Option<String>,
    pub local: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    pub title: String,
    /// Its rows all come from one repository, so they need not name it.
    pub is_one_repository: bool,
    /// The most urgent first.
    pub rows: Vec<BacklogRow>,
    /// When the oldest part of it was read. `None` if some part never has been.
    pub read_at: Option<i64>,
    /// Why it could not be read again.
    pub failure: Option<Error>,
    /// The forge's reasons for the rows that it left out.
    pub gaps: Vec<String>,
}

impl Backlog {
    /// Says why the rows are old or missing, if they are.
    pub fn staleness(&self) -> Option<String> {
        let cause = self.failure.as_ref()?;
        Some(match self.read_at {
            Some(read_at) => offline_notice(read_at, cause),
            None => cause.to_string(),
        })
    }
}

enum BacklogSource {
    Forge {
        host: String,
        query: Query,
    },
    Branches(Repo),
    /// At most one row.
    WorkTree(Repo),
}

impl BacklogSource {
    fn title(&self) -> String {
        match self {
            Self::Forge { query, .. } => match query {
                Query::Repository(repo) => repo.to_string(),
                Query::Search(search) => search.clone(),
            },
            Self::Branches(_) => "local branches".into(),
            Self::WorkTree(_) => "uncommitted work".into(),
        }
    }

    /// What its rows are stored under.
    fn scope(&self, store: &Store) -> Result<String> {
        match self {
            Self::Forge { host, .. } => Ok(format!("{host} {}", self.title())),
            Self::Branches(repo) => clone_id(store, repo),
            Self::WorkTree(repo) => Ok(format!(
                "{} uncommitted {}",
                clone_id(store, repo)?,
                work_tree_name(repo)?.display()
            )),
        }
    }
}

fn sources(app: &App, choice: &BacklogQuery) -> Result<Vec<BacklogSource>> {
    let is_chosen = !choice.repos.is_empty() || choice.search.is_some();
    let (repos, search) = if is_chosen {
        (&choice.repos, &choice.search)
    } else {
        (&app.settings.forge.repos, &app.settings.forge.search)
    };
    let mut sources = Vec::new();
    for text in repos {
        sources.push(repository_source(app, text)?);
    }
    if let Some(search) = search {
        sources.push(BacklogSource::Forge {
            host: remote::host(implied_host(app)?.as_deref())?,
            query: Query::Search(search.clone()),
        });
    }
    if sources.is_empty()
        && let Some((host, repo)) = default_repository(app, Repo::discover(&app.folder)?.as_ref())?
    {
        let query = Query::Repository(repo);
        sources.push(BacklogSource::Forge { host, query });
    }
    if sources.is_empty() || choice.local {
        sources = vec![BacklogSource::Branches(app.clone_here()?)];
    }
    // The forge's rows can be listed even from a clone that cannot be read.
    let clone = Repo::discover(&app.folder).ok().flatten();
    if let Some(repo) = clone.filter(|repo| {
        !is_chosen && (repo.work_tree().is_some() || JjWorkspace::around(&app.folder).is_some())
    }) {
        sources.insert(0, BacklogSource::WorkTree(repo));
    }
    Ok(sources)
}

/// Reads `owner/name` or `host/owner/name`.
fn repository_source(app: &App, text: &str) -> Result<BacklogSource> {
    let (host, name) = match text.split_once('/') {
        Some((host, name)) if name.contains('/') => (Some(host.to_owned()), name),
        _ => (implied_host(app)?, text),
    };
    let repo = RepoName::parse(name).ok_or_else(|| {
        Error::input(format!("`{text}` is not a repository"))
            .hint("Give owner/name, or host/owner/name.")
    })?;
    let (host, repo) = match host {
        Some(host) if name != text => remote::host_and_repository(Some(&host), &repo)?,
        implied => (remote::host(implied.as_deref())?, repo),
    };
    Ok(BacklogSource::Forge {
        host,
        query: Query::Repository(repo),
    })
}

/// The backlog as it was last read, with no network.
pub fn cached_backlog(app: &App, choice: &BacklogQuery) -> Result<Backlog> {
    assemble(&app.store()?, &sources(app, choice)?, &[])
}

/// The cached backlog and its stored results. They share one connection to the store, since a first frame waits for them.
pub fn cached_backlog_with_results(
    app: &App,
    choice: &BacklogQuery,
) -> Result<(Backlog, RowResults)> {
    let store = app.store()?;
    let backlog = assemble(&store, &sources(app, choice)?, &[])?;
    Ok((backlog, stored_results(&store)?))
}

/// Reads the backlog again, and passes it to `show` after each page. If reading fails, the known rows stay.
pub fn refresh_backlog(
    app: &App,
    choice: &BacklogQuery,
    show: Option<&dyn Fn(Backlog)>,
) -> Result<Backlog> {
    let store = app.store()?;
    let sources = sources(app, choice)?;
    let mut failure = None;
    let mut gaps = Vec::new();
    let mut rows_of_failed_sources = Vec::new();
    for source in &sources {
        if let BacklogSource::Branches(repo) = source
            && !choice.local
            && let Some(host) = remote::first_host(&repo.remotes())
        {
            gaps.push(format!(
                "{host} is not a known forge, so only local branches are listed. For its pull requests, set GITEA_URL, GITLAB_HOST or GH_HOST"
            ));
        }
        let mut rows = Vec::new();
        let result = read_source(app, &store, source, &mut |page| {
            rows.extend(page);
            // If assembling fails here, it fails again at the end, where the error is returned.
            if let Some(show) = show
                && let Ok(so_far) = assemble(&store, &sources, &rows)
            {
                show(so_far);
            }
        });
        match result {
            Ok(source_gaps) => {
                gaps.extend(source_gaps);
                store.put(&BACKLOG, &source.scope(&store)?, "", &rows)?;
            }
            Err(error) => {
                failure = Some(error);
                rows_of_failed_sources.extend(rows);
            }
        }
    }
    Ok(Backlog {
        failure,
        gaps,
        ..assemble(&store, &sources, &rows_of_failed_sources)?
    })
}

/// Passes the source's rows to `on_page`. Returns the forge's reasons for any rows that it left out.
fn read_source(
    app: &App,
    store: &Store,
    source: &BacklogSource,
    on_page: &mut dyn FnMut(Vec<BacklogRow>),
) -> Result<Vec<String>> {
    match source {
        BacklogSource::Forge { host, query } => app.forge(host)?.backlog(query, on_page),
        BacklogSource::WorkTree(repo) => {
            match uncommitted_change(app, Some(store), repo, WorkScope::All) {
                Ok(change) if repo.tree_id(&change.base)? == repo.tree_id(&change.head)? => {
                    Ok(Vec::new())
                }
                Ok(change) => {
                    on_page(vec![BacklogRow {
                        created_at: now(),
                        is_mine: true,
                        ..branch_row(repo, change, None)?
                    }]);
                    Ok(Vec::new())
                }
                Err(error) => Ok(vec![format!("the uncommitted work is not listed: {error}")]),
            }
        }
        BacklogSource::Branches(repo) => {
            on_page(branch_rows(app, store, repo)?);
            Ok(Vec::new())
        }
    }
}

/// Fetches a change and its bots' findings before the maintainer opens it.
pub fn prefetch(app: &Arc<App>, target: &Target) -> Result<()> {
    let mut open = seen::open_change(app, &open::resolve_fresh(app, target)?)?;
    conversation::refresh(&mut open)?;
    let finding_set = open.finding_set()?;
    import::note_undecided(&open, &finding_set)
}

/// The stored rows of `sources`, with `newer` rows in place of their stored copies, and the local decisions added.
fn assemble(store: &Store, sources: &[BacklogSource], newer: &[BacklogRow]) -> Result<Backlog> {
    let is_work_tree = |source: &BacklogSource| matches!(source, BacklogSource::WorkTree(_));
    let mut rows = newer.to_vec();
    let mut read_at = Some(now());
    for source in sources {
        match store.stored(&BACKLOG, &source.scope(store)?, "")? {
            Some(stored) => {
                read_at = read_at.map(|oldest| oldest.min(stored.at));
                rows.extend(stored.value);
            }
            None if is_work_tree(source) => {}
            None => read_at = None,
        }
    }
    let mut listed = HashSet::new();
    rows.retain(|row| listed.insert(row.key.clone()));

    let undecided = by_change(store, &UNDECIDED)?;
    let local_reviews = by_change(store, &REVIEWED)?;
    for row in &mut rows {
        row.undecided = undecided.get(row.key.as_str()).copied();
        if let Some(review) = local_reviews.get(row.key.as_str()) {
            add_local_review(row, &review.head);
        }
    }
    backlog::sort(&mut rows);
    let sources: Vec<&BacklogSource> = sources
        .iter()
        .filter(|source| !is_work_tree(source))
        .collect();
    let titles: Vec<String> = sources.iter().map(|source| source.title()).collect();
    Ok(Backlog {
        title: titles.join(", "),
        is_one_repository: matches!(
            sources[..],
            [BacklogSource::Branches(_)
                | BacklogSource::Forge {
                    query: Query::Repository(_),
                    ..
                }]
        ),
        rows,
        read_at,
        ..Backlog::default()
    })
}

/// Every value of `slot`, by its change's key.
fn by_change<T: DeserializeOwned>(store: &Store, slot: &Slot<T>) -> Result<HashMap<String, T>> {
    let all = store.everywhere(slot)?.into_iter();
    Ok(all.map(|stored| (stored.scope, stored.value)).collect())
}

/// A stored row can be older than the last review that was posted from this machine.
fn add_local_review(row: &mut BacklogRow, reviewed_head: &CommitId) {
    let is_current = *reviewed_head == row.head;
    if is_current {
        row.review_requested = false;
    }
    if is_current || row.reviewed.is_none() {
        row.reviewed = Some(reviewed_head.clone());
    }
}
