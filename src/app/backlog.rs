//! The backlog: open pull requests, or where there is no forge, local branches.

use std::collections::HashMap;
use std::sync::Arc;

use super::slots::{BACKLOG, REVIEWED, UNDECIDED};
use super::{App, OpenChange, now};
use crate::app::conversation;
use crate::app::import;
use crate::app::open;
use crate::domain::backlog::{self, BacklogRow, Mergeable};
use crate::domain::conversation::CheckState;
use crate::domain::ids::digest;
use crate::domain::target::{RepoName, Target};
use crate::domain::text::{age, clip};
use crate::error::{Error, Result};
use crate::forge::{Query, remote};
use crate::git::Repo;
use crate::store::Store;

/// What to list instead of the settings' choice.
#[derive(Clone, Debug, Default)]
pub struct BacklogQuery {
    pub repos: Vec<String>,
    pub search: Option<String>,
    pub local: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    pub title: String,
    /// In order of need.
    pub rows: Vec<BacklogRow>,
    /// When the oldest part of it was read. `None` if some part never has been.
    pub read_at: Option<i64>,
    /// Why it could not be read afresh.
    pub failure: Option<Error>,
    /// What GitHub said of the rows that it left out.
    pub gaps: Vec<String>,
}

impl Backlog {
    pub fn staleness(&self) -> Option<String> {
        let cause = self.failure.as_ref()?;
        Some(self.read_at.map_or_else(
            || cause.to_string(),
            |at| {
                format!(
                    "offline, showing data from {} ago ({})",
                    age(now() - at),
                    cause.message
                )
            },
        ))
    }
}

enum BacklogSource {
    Forge(String, Query),
    Branches(Repo),
}

impl BacklogSource {
    fn title(&self) -> String {
        match self {
            Self::Forge(_, Query::Repository(repo)) => repo.to_string(),
            Self::Forge(_, Query::Search(search)) => search.clone(),
            Self::Branches(_) => "local branches".into(),
        }
    }

    fn scope(&self) -> String {
        match self {
            Self::Forge(host, _) => format!("{host} {}", self.title()),
            Self::Branches(repo) => digest([repo.common_dir().as_os_str().as_encoded_bytes()]),
        }
    }
}

fn sources(app: &App, choice: &BacklogQuery) -> Result<Vec<BacklogSource>> {
    let is_chosen = !choice.repos.is_empty() || choice.search.is_some();
    let (repos, search) = if is_chosen {
        (&choice.repos, &choice.search)
    } else {
        (&app.settings.github.repos, &app.settings.github.search)
    };
    let mut sources = Vec::new();
    for text in repos {
        let (host, name) = text
            .split_once('/')
            .filter(|(_, rest)| rest.contains('/'))
            .map_or((None, text.as_str()), |(host, name)| (Some(host), name));
        let repo = RepoName::parse(name).ok_or_else(|| {
            Error::input(format!("`{text}` is not a repository"))
                .hint("Give owner/name, or host/owner/name.")
        })?;
        sources.push(BacklogSource::Forge(
            remote::host(host)?,
            Query::Repository(repo),
        ));
    }
    if let Some(search) = search {
        sources.push(BacklogSource::Forge(
            remote::host(None)?,
            Query::Search(search.clone()),
        ));
    }
    if sources.is_empty() {
        let home = app.home(&app.remotes(Repo::discover(&app.folder)?.as_ref()))?;
        sources
            .extend(home.map(|(host, repo)| BacklogSource::Forge(host, Query::Repository(repo))));
    }
    Ok(if sources.is_empty() || choice.local {
        vec![BacklogSource::Branches(app.clone_here()?)]
    } else {
        sources
    })
}

/// The backlog as it was last read, with no network.
pub fn cached_backlog(app: &App, choice: &BacklogQuery) -> Result<Backlog> {
    assemble(&app.store()?, &sources(app, choice)?, &[])
}

/// Reads the backlog again, showing it page by page. If that fails, the rows that were known stay.
pub fn refresh_backlog(
    app: &App,
    choice: &BacklogQuery,
    show: Option<&dyn Fn(Backlog)>,
) -> Result<Backlog> {
    let (store, sources) = (app.store()?, sources(app, choice)?);
    let (mut failure, mut gaps, mut partial) = (None, Vec::new(), Vec::new());
    for source in &sources {
        let known = store
            .get(&BACKLOG, &source.scope(), "")?
            .unwrap_or_default();
        let mut rows: Vec<BacklogRow> = Vec::new();
        let mut each = |page: Vec<BacklogRow>| {
            rows.extend(page);
            if let Some((show, so_far)) =
                show.and_then(|show| Some((show, assemble(&store, &sources, &rows).ok()?)))
            {
                show(so_far);
            }
        };
        let read = match source {
            BacklogSource::Forge(host, query) => {
                app.github(host)
                    .and_then(|github| match github.has_token() {
                        true => github.backlog(query, &mut each),
                        false => Err(Error::input("listing pull requests needs a GitHub token")
                            .hint(format!(
                                "{} `tribunal list --local` needs none.",
                                remote::sign_in_hint(host)
                            ))),
                    })
            }
            BacklogSource::Branches(repo) => branch_rows(app, repo, &known)
                .map(&mut each)
                .map(|()| Vec::new()),
        };
        match read {
            Ok(missing) => {
                gaps.extend(missing);
                store.put(&BACKLOG, &source.scope(), "", &rows)?;
            }
            Err(error) => {
                failure = Some(error);
                partial.extend(rows);
            }
        }
    }
    Ok(Backlog {
        failure,
        gaps,
        ..assemble(&store, &sources, &partial)?
    })
}

fn branch_rows(app: &App, repo: &Repo, known: &[BacklogRow]) -> Result<Vec<BacklogRow>> {
    let (base, tip) = repo.resolve(&open::default_branch(app, repo)?)?;
    // The queue lands branches on `origin`, which the local base may be behind.
    let pushed_tip = repo
        .resolve(&format!("origin/{base}"))
        .map_or_else(|_| tip.clone(), |(_, tip)| tip);
    let is_merged = |head: &_| repo.is_ancestor(head, &tip) || repo.is_ancestor(head, &pushed_tip);
    let email = repo.setting("user.email");
    let mut rows = Vec::new();
    for (name, head) in repo
        .branches()?
        .into_iter()
        .filter(|(name, head)| !is_merged(head) && base.strip_prefix("origin/") != Some(name))
    {
        // A branch with no history in common with the base is not a change to it.
        let Ok(super::ResolvedChange { change, .. }) =
            open::open_range(app, repo, Some(&base), &name)
        else {
            continue;
        };
        let (last, files) = (repo.commit(&head)?, repo.files(&change.base, &head)?);
        let same = known
            .iter()
            .find(|row| row.key == change.key && row.head == head && row.files == files.len());
        let measure = || {
            repo.sizes(&change.base, &head)
                .map(|sizes| sizes.into_iter().map(|(_, size)| size).sum())
        };
        let merges = change.base == tip || repo.merge(&tip, &head)?.is_ok();
        rows.push(BacklogRow {
            target: change.target(),
            key: change.key,
            title: change.title,
            preview: clip(&change.description, 600).into(),
            author: change.author,
            url: None,
            base_name: base.clone(),
            size: same.map_or_else(measure, |row| Ok(row.size))?,
            head,
            created_at: last.time,
            files: files.len(),
            checks: CheckState::None,
            mergeable: if merges {
                Mergeable::Clean
            } else {
                Mergeable::Conflicts
            },
            is_draft: false,
            is_mine: Some(last.email) == email,
            review_requested: false,
            reviewed: None,
            undecided: None,
        });
    }
    Ok(rows)
}

/// Fetches a change and its bots' findings ahead of time. It does not count as having seen it.
pub fn prefetch(app: &Arc<App>, target: &Target) -> Result<()> {
    let mut open = OpenChange::new(app, &open::resolve_fresh(app, target)?)?;
    conversation::refresh(&mut open)?;
    let finding_set = open.finding_set()?;
    import::note_undecided(&open, &finding_set)
}

/// The stored rows of `sources`, with `newer` laid over them and the local decisions added.
fn assemble(store: &Store, sources: &[BacklogSource], newer: &[BacklogRow]) -> Result<Backlog> {
    let mut rows = newer.to_vec();
    let mut read_at = Some(now());
    for source in sources {
        let stored = store.stored(&BACKLOG, &source.scope(), "")?;
        read_at = read_at
            .zip(stored.as_ref())
            .map(|(oldest, stored)| oldest.min(stored.at));
        rows.extend(stored.into_iter().flat_map(|stored| stored.value));
    }
    let mut listed = std::collections::HashSet::new();
    rows.retain(|row| listed.insert(row.key.clone()));
    let undecided: HashMap<_, _> = store
        .everywhere(&UNDECIDED)?
        .into_iter()
        .map(|stored| (stored.scope, stored.value))
        .collect();
    let reviewed: HashMap<_, _> = store
        .everywhere(&REVIEWED)?
        .into_iter()
        .map(|stored| (stored.scope, stored.value.head))
        .collect();
    for row in &mut rows {
        row.undecided = undecided.get(row.key.as_str()).copied();
        let here = reviewed.get(row.key.as_str());
        row.review_requested &= here != Some(&row.head);
        row.reviewed = here
            .filter(|head| **head == row.head)
            .or(row.reviewed.as_ref())
            .or(here)
            .cloned();
    }
    backlog::sort(&mut rows);
    Ok(Backlog {
        title: sources
            .iter()
            .map(BacklogSource::title)
            .collect::<Vec<_>>()
            .join(", "),
        rows,
        read_at,
        ..Backlog::default()
    })
}
