//! A change beside its base and beside other open changes: supersession and overlap.

use std::collections::BTreeSet;

use crate::app::OpenChange;
use crate::app::conversation;
use crate::app::open;
use crate::app::open::pull_ref;
use crate::app::viewing::COMMIT_LIMIT;
use crate::domain::change::Commit;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::domain::text::some_of;
use crate::error::Result;
use crate::forge::PullFacts;

/// How many overlapping changes are fetched and merged to see whether they conflict.
const TRIED: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    /// `#12`, or a branch.
    pub name: String,
    pub title: String,
    pub paths: Vec<RepoPath>,
    /// The paths that conflict. Unknown if its commits are not at hand.
    pub conflicts: Option<Vec<RepoPath>>,
}

impl Overlap {
    pub fn description(&self) -> String {
        let consequence = match self.conflicts.as_deref() {
            None => "whether they conflict is unknown".into(),
            Some([]) => "they merge cleanly, so order does not matter".into(),
            Some(paths) => format!(
                "they conflict in {}, so merge order matters",
                some_of(paths)
            ),
        };
        format!(
            "({}) also touches {}: {consequence}",
            self.title,
            some_of(&self.paths)
        )
    }
}

/// Another change's name, title and head, and the paths that it shares with this one.
type Neighbour = (String, String, CommitId, Vec<RepoPath>);

fn paths_of(open: &OpenChange, head: &CommitId) -> Result<BTreeSet<RepoPath>> {
    let files = open
        .repo
        .files(&open.repo.merge_base(&open.change.base_tip, head)?, head)?;
    Ok(files.into_iter().map(|file| file.path).collect())
}

/// The commit with which the base came to hold all of this change.
pub(super) fn superseding_commit(open: &OpenChange) -> Result<Option<Commit>> {
    let (repo, change) = (&open.repo, &open.change);
    let paths = if change.base == change.base_tip {
        BTreeSet::new()
    } else {
        paths_of(open, &change.head)?
    };
    let differs = |one: &CommitId, other: &CommitId| {
        for path in &paths {
            if repo.entry(one, path)? != repo.entry(other, path)? {
                return Ok(true);
            }
        }
        Ok::<_, crate::error::Error>(false)
    };
    let adds_nothing_to = |commit: &CommitId| {
        Ok::<_, crate::error::Error>(
            repo.merge(commit, &change.head)?
                .ok()
                .map(|tree| repo.tree_id(commit).is_ok_and(|own| own == tree)),
        )
    };
    // A conflict at the tip can mean that the base took the change and then built on it.
    if !differs(&change.base, &change.base_tip)?
        || adds_nothing_to(&change.base_tip)? == Some(false)
    {
        return Ok(None);
    }
    let commits = repo
        .commits(Some(&change.base), &change.base_tip, COMMIT_LIMIT)?
        .into_iter()
        .rev();
    let mut touching = Vec::new();
    for commit in commits {
        if touching.len() < TRIED * 4
            && let Some(parent) = &commit.parent
            && differs(parent, &commit.id)?
        {
            touching.push(commit);
        }
    }
    for commit in touching {
        if repo.is_ancestor(&change.base, &commit.id) && adds_nothing_to(&commit.id)? == Some(true)
        {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

pub(super) fn overlap(open: &OpenChange, facts: Option<&PullFacts>) -> Result<Vec<Overlap>> {
    let (repo, change) = (&open.repo, &open.change);
    let ours = paths_of(open, &change.head)?;
    let others = match facts {
        Some(facts) => open_pulls_touching(open, facts, &ours)?,
        None => {
            let is_apart = |head: &CommitId| {
                !repo.is_ancestor(head, &change.base_tip)
                    && !repo.is_ancestor(head, &change.head)
                    && !repo.is_ancestor(&change.head, head)
            };
            let branches = repo
                .branches()?
                .into_iter()
                .filter(|(_, head)| is_apart(head));
            branches
                .map(|(name, head)| Ok((name, repo.commit(&head)?.subject, head, Vec::new())))
                .collect::<Result<_>>()?
        }
    };
    let mut overlaps = Vec::new();
    for (name, title, head, listed) in others {
        let theirs = paths_of(open, &head).unwrap_or_else(|_| listed.into_iter().collect());
        let paths: Vec<RepoPath> = ours.intersection(&theirs).cloned().collect();
        if !paths.is_empty() {
            let merged = (overlaps.len() < TRIED)
                .then(|| repo.merge(&change.head, &head).ok())
                .flatten();
            let conflicts = merged.map(|merged| {
                merged
                    .err()
                    .into_iter()
                    .flatten()
                    .filter(|path| paths.contains(path))
                    .collect()
            });
            overlaps.push(Overlap {
                name,
                title,
                paths,
                conflicts,
            });
        }
    }
    Ok(overlaps)
}

fn open_pulls_touching(
    open: &OpenChange,
    facts: &PullFacts,
    paths: &BTreeSet<RepoPath>,
) -> Result<Vec<Neighbour>> {
    let (github, pull) = conversation::forge_and_pull(open)?;
    let mut others = github.open_changes(&pull.repo, &open.change.base_name)?;
    others.retain(|other| {
        other.number != pull.number
            && (other.has_more || other.paths.iter().any(|path| paths.contains(path)))
    });
    let wanted: Vec<_> = others
        .iter()
        .take(TRIED)
        .filter(|other| !open.repo.has_commit(&other.head))
        .map(|other| pull_ref(facts, other.number))
        .collect();
    if !wanted.is_empty() {
        let (_, source) = open::repository_for(
            &open.app,
            open::locate(&open.app, &open.change.target())?,
            facts,
        )?;
        let refs: Vec<(&str, &str)> = wanted
            .iter()
            .map(|(theirs, ours)| (theirs.as_str(), ours.as_str()))
            .collect();
        // What cannot be fetched is reported as an overlap whose conflicts are unknown.
        let _ = open
            .repo
            .fetch(&source, &refs, github.credential(&facts.clone_url).as_ref());
    }
    Ok(others
        .into_iter()
        .map(|other| {
            (
                format!("#{}", other.number),
                other.title,
                other.head,
                other.paths,
            )
        })
        .collect())
}
