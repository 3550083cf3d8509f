//! Overlap: the other open changes that touch the same files as this one, and whether they conflict with it.

use crate::app::stack;
use crate::domain::text::clip;
use crate::forge::PullPaths;
use crate::store::Slot;
use std::collections::BTreeSet;
use std::collections::HashMap;

use crate::app::locate::{local_copy, local_pull_ref, locate};
use crate::app::open_change::OpenChange;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::text::some_of;
use crate::error::Result;
use crate::forge::{Forge, OpenPull, PullFacts};

/// How many overlapping changes are fetched and merged to see whether they conflict.
const MOST_MERGES: usize = 30;
/// Scoped by the repository and the base, and named by the pull request's number.
const LISTED_PATHS: Slot<PullPaths> = Slot::cache("listed-paths");
const LISTED_PATHS_DAYS: i64 = 30;
const TABLE_ROWS: usize = 3;
const NAME_LIMIT: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    /// `#12`, or a branch.
    pub name: String,
    pub title: String,
    /// The paths that both changes touch.
    pub paths: Vec<RepoPath>,
    pub relation: Relation,
}

/// How another change stands to this one, the most important first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// This change has all of its commits.
    IsContained,
    /// In these paths.
    Conflicts(Vec<RepoPath>),
    /// It has all of this change's commits.
    BuildsOnThis,
    /// Each has gone its own way from commits that the base lacks.
    SharesCommits,
    /// The two were not merged to find out.
    Unknown,
    MergesCleanly,
}

impl Overlap {
    pub fn order_matters(&self) -> bool {
        self.relation < Relation::Unknown
    }

    /// The words that follow its name.
    pub fn description(&self) -> String {
        let touches = format!("also touches {}", some_of(&self.paths));
        let words = match &self.relation {
            Relation::IsContained => "is part of this change, so it should merge first".into(),
            Relation::BuildsOnThis => "builds on this change, so it should merge after it".into(),
            Relation::Conflicts(paths) => format!(
                "{touches}: they conflict in {}, so merge order matters",
                some_of(paths)
            ),
            Relation::SharesCommits => {
                "shares commits with this change, so merging either one lands those".into()
            }
            Relation::Unknown => format!("{touches}: whether they conflict is unknown"),
            Relation::MergesCleanly => {
                format!("{touches}: they merge cleanly, so order does not matter")
            }
        };
        format!("({}) {words}", self.title)
    }
}

/// A row for each of the first few, in columns: its name, whether it conflicts, and where.
pub(super) fn table(overlaps: &[Overlap]) -> Vec<String> {
    let shown = &overlaps[..overlaps.len().min(TABLE_ROWS)];
    let names: Vec<_> = shown
        .iter()
        .map(|other| clip(&other.name, NAME_LIMIT))
        .collect();
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .max()
        .unwrap_or(0);
    let row_of = |(other, name): (&Overlap, &_)| {
        let (outcome, paths) = match &other.relation {
            Relation::IsContained => ("part of this", &other.paths),
            Relation::BuildsOnThis => ("built on this", &other.paths),
            Relation::Conflicts(paths) => ("conflicts", paths),
            Relation::SharesCommits => ("same commits", &other.paths),
            Relation::Unknown => ("unknown", &other.paths),
            Relation::MergesCleanly => ("no conflict", &other.paths),
        };
        format!("{name:width$}  {outcome:13}  {}", some_of(paths))
    };
    shown.iter().zip(&names).map(row_of).collect()
}

struct OtherChange {
    name: String,
    title: String,
    head: CommitId,
    /// Its files as the forge lists them, for when its commits are not here.
    listed_paths: Vec<RepoPath>,
}

/// Compares a pull request, which has `facts`, with the other pull requests, and a local change with the branches.
pub(super) fn overlap(open: &OpenChange, facts: Option<&PullFacts>) -> Result<Vec<Overlap>> {
    let our_paths = changed_paths(open, &open.change.head)?;
    let others = match facts {
        Some(facts) => other_pulls(open, facts, &our_paths)?,
        None => other_branches(open)?,
    };
    let mut overlaps = Vec::new();
    for other in others {
        let their_paths = changed_paths(open, &other.head).unwrap_or_else(|error| {
            tracing::debug!(other = other.name, %error, "using the files that the forge lists");
            other.listed_paths.into_iter().collect()
        });
        let paths: Vec<RepoPath> = our_paths.intersection(&their_paths).cloned().collect();
        if paths.is_empty() {
            continue;
        }
        let relation = if overlaps.len() < MOST_MERGES {
            relation_to(open, &other.head, &paths)
        } else {
            Relation::Unknown
        };
        overlaps.push(Overlap {
            name: other.name,
            title: other.title,
            paths,
            relation,
        });
    }
    overlaps.sort_by(|a, b| a.relation.cmp(&b.relation));
    Ok(overlaps)
}

fn changed_paths(open: &OpenChange, head: &CommitId) -> Result<BTreeSet<RepoPath>> {
    let merge_base = open.repo.merge_base(&open.change.base_tip, head)?;
    let files = open.repo.files(&merge_base, head)?;
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// `paths` are those that both changes touch.
fn relation_to(open: &OpenChange, other_head: &CommitId, paths: &[RepoPath]) -> Relation {
    let head = &open.change.head;
    if head != other_head && open.repo.is_ancestor(other_head, head) {
        return Relation::IsContained;
    }
    if head != other_head && open.repo.is_ancestor(head, other_head) {
        return Relation::BuildsOnThis;
    }
    if open
        .repo
        .merge_base(head, other_head)
        .is_ok_and(|shared| !stack::is_merged(open, &shared))
    {
        return Relation::SharesCommits;
    }
    match open.repo.merge(head, other_head) {
        Ok(Ok(_tree)) => Relation::MergesCleanly,
        Ok(Err(mut conflicts)) => {
            conflicts.retain(|path| paths.contains(path));
            if conflicts.is_empty() {
                Relation::MergesCleanly
            } else {
                Relation::Conflicts(conflicts)
            }
        }
        Err(error) => {
            tracing::debug!(%error, "an overlapping change could not be merged");
            Relation::Unknown
        }
    }
}

fn other_branches(open: &OpenChange) -> Result<Vec<OtherChange>> {
    let mut others = Vec::new();
    for (name, head) in stack::other_branches(open)? {
        if head != open.change.head && !stack::is_merged(open, &head) {
            others.push(OtherChange {
                name,
                title: open.repo.commit(&head)?.subject,
                head,
                listed_paths: Vec::new(),
            });
        }
    }
    Ok(others)
}

/// The other pull requests to the same base that may touch `our_paths`.
fn other_pulls(
    open: &OpenChange,
    facts: &PullFacts,
    our_paths: &BTreeSet<RepoPath>,
) -> Result<Vec<OtherChange>> {
    let forge = open.app.forge(&facts.pull.host)?;
    let mut pulls = forge.open_pulls(&facts.pull.repo, &open.change.base_name)?;
    pulls.retain(|other| other.number != facts.pull.number);
    let mut listed = listed_paths(open, &*forge, facts, &pulls)?;
    pulls.retain(|other| {
        listed.get(&other.number).is_some_and(|listed| {
            listed.has_more_paths || listed.paths.iter().any(|path| our_paths.contains(path))
        })
    });
    // A pull request that cannot be fetched is still reported, with its conflicts unknown.
    if let Err(error) = fetch_heads(open, &*forge, facts, &pulls) {
        tracing::debug!(%error, "overlapping pull requests could not be fetched");
    }
    let others = pulls.into_iter().map(|other| OtherChange {
        name: forge.reference(other.number),
        title: other.title,
        head: other.head,
        listed_paths: listed
            .remove(&other.number)
            .map(|listed| listed.paths)
            .unwrap_or_default(),
    });
    Ok(others.collect())
}

/// The files of each of `pulls`, by its number. The forge is asked only about a head that is new.
fn listed_paths(
    open: &OpenChange,
    forge: &dyn Forge,
    facts: &PullFacts,
    pulls: &[OpenPull],
) -> Result<HashMap<u64, PullPaths>> {
    let (pull, base) = (&facts.pull, &open.change.base_name);
    let scope = format!("{}/{} {base}", pull.host, pull.repo);
    let stored = open.store.all(&LISTED_PATHS, &scope)?.into_iter();
    let mut listed: HashMap<u64, PullPaths> = stored
        .map(|stored| (stored.value.number, stored.value))
        .collect();
    let is_unknown = |other: &&OpenPull| {
        listed
            .get(&other.number)
            .is_none_or(|known| known.head != other.head)
    };
    let unknown: Vec<&OpenPull> = pulls.iter().filter(is_unknown).collect();
    if unknown.is_empty() {
        return Ok(listed);
    }
    let found = forge.paths_of(&pull.repo, base, &unknown)?;
    open.store.transaction(|| {
        open.store.expire(&LISTED_PATHS, LISTED_PATHS_DAYS)?;
        found.iter().try_for_each(|paths| {
            open.store
                .put(&LISTED_PATHS, &scope, &paths.number.to_string(), paths)
        })
    })?;
    listed.extend(found.into_iter().map(|paths| (paths.number, paths)));
    Ok(listed)
}

fn fetch_heads(
    open: &OpenChange,
    forge: &dyn Forge,
    facts: &PullFacts,
    pulls: &[OpenPull],
) -> Result<()> {
    let mut missing = Vec::new();
    for other in pulls.iter().take(MOST_MERGES) {
        if !open.repo.has_commit(&other.head) {
            let local_ref = local_pull_ref(&facts.pull.repo, other.number);
            missing.push((forge.head_ref(other.number), local_ref));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let location = locate(&open.app, &open.change.target())?;
    let source = local_copy(&open.app, location, facts)?.source;
    let refs: Vec<(&str, &str)> = missing
        .iter()
        .map(|(forge_ref, local_ref)| (forge_ref.as_str(), local_ref.as_str()))
        .collect();
    let credential = forge.credential(&facts.clone_url);
    open.repo.fetch(&source, &refs, credential.as_ref())
}
