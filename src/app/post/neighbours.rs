//! A change beside its base and beside other open changes: supersession and overlap.

use std::collections::BTreeSet;

use crate::app::Case;
use crate::app::open::pull_ref;
use crate::app::viewing::COMMIT_LIMIT;
use crate::domain::change::Commit;
use crate::domain::ids::CommitId;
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
    pub paths: Vec<String>,
    /// The paths that conflict. Unknown if its commits are not at hand.
    pub conflicts: Option<Vec<String>>,
}

impl Overlap {
    pub fn description(&self) -> String {
        let consequence = match self.conflicts.as_deref() {
            None => "whether they conflict is unknown".into(),
            Some([]) => "they merge cleanly, so order does not matter".into(),
            Some(paths) => format!("they conflict in {}, so merge order matters", some_of(paths)),
        };
        format!("({}) also touches {}: {consequence}", self.title, some_of(&self.paths))
    }
}

/// Another change's name, title and head, and the paths that it shares with this one.
type Neighbour = (String, String, CommitId, Vec<String>);

impl Case {
    fn paths_of(&self, head: &CommitId) -> Result<BTreeSet<String>> {
        let files = self.repo.files(&self.repo.merge_base(&self.change.base_tip, head)?, head)?;
        Ok(files.into_iter().map(|file| file.path).collect())
    }

    /// The commit with which the base came to hold all of this change.
    pub(super) fn superseding_commit(&self) -> Result<Option<Commit>> {
        let (repo, change) = (&self.repo, &self.change);
        let paths = if change.base == change.base_tip { BTreeSet::new() } else { self.paths_of(&change.head)? };
        let differs = |one: &CommitId, other: &CommitId| {
            paths.iter().any(|path| repo.entry(one, path) != repo.entry(other, path))
        };
        let adds_nothing_to = |commit: &CommitId| {
            Ok::<_, crate::error::Error>(
                repo.merge(commit, &change.head)?.ok().map(|tree| repo.tree_id(commit).is_ok_and(|own| own == tree)),
            )
        };
        // A conflict at the tip can mean that the base took the change and then built on it.
        if !differs(&change.base, &change.base_tip) || adds_nothing_to(&change.base_tip)? == Some(false) {
            return Ok(None);
        }
        let commits = repo.commits(Some(&change.base), &change.base_tip, COMMIT_LIMIT)?.into_iter().rev();
        for commit in commits
            .filter(|commit| commit.parent.as_ref().is_some_and(|parent| differs(parent, &commit.id)))
            .take(TRIED * 4)
        {
            if repo.is_within(&change.base, &commit.id) && adds_nothing_to(&commit.id)? == Some(true) {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    pub(super) fn overlap(&self, facts: Option<&PullFacts>) -> Result<Vec<Overlap>> {
        let (repo, change) = (&self.repo, &self.change);
        let ours = self.paths_of(&change.head)?;
        let others = match facts {
            Some(facts) => self.open_pulls_touching(facts, &ours)?,
            None => {
                let is_apart = |head: &CommitId| {
                    !repo.is_within(head, &change.base_tip)
                        && !repo.is_within(head, &change.head)
                        && !repo.is_within(&change.head, head)
                };
                let branches = repo.branches()?.into_iter().filter(|(_, head)| is_apart(head));
                branches
                    .map(|(name, head)| Ok((name, repo.commit(&head)?.subject, head, Vec::new())))
                    .collect::<Result<_>>()?
            }
        };
        let mut overlaps = Vec::new();
        for (name, title, head, listed) in others {
            let theirs = self.paths_of(&head).unwrap_or_else(|_| listed.into_iter().collect());
            let paths: Vec<String> = ours.intersection(&theirs).cloned().collect();
            if !paths.is_empty() {
                let merged = (overlaps.len() < TRIED).then(|| repo.merge(&change.head, &head).ok()).flatten();
                let conflicts = merged
                    .map(|merged| merged.err().into_iter().flatten().filter(|path| paths.contains(path)).collect());
                overlaps.push(Overlap { name, title, paths, conflicts });
            }
        }
        Ok(overlaps)
    }

    fn open_pulls_touching(&self, facts: &PullFacts, paths: &BTreeSet<String>) -> Result<Vec<Neighbour>> {
        let (github, pull) = self.forge()?;
        let mut others = github.open_changes(&pull.repo, &self.change.base_name)?;
        others.retain(|other| {
            other.number != pull.number && (other.has_more || other.paths.iter().any(|path| paths.contains(path)))
        });
        let wanted: Vec<_> = others
            .iter()
            .take(TRIED)
            .filter(|other| !self.repo.has_commit(&other.head))
            .map(|other| pull_ref(facts, other.number))
            .collect();
        if !wanted.is_empty() {
            let (_, source) = self.app.repository_for(self.app.locate(&self.change.target())?, facts)?;
            let refs: Vec<(&str, &str)> =
                wanted.iter().map(|(theirs, ours)| (theirs.as_str(), ours.as_str())).collect();
            // What cannot be fetched is reported as an overlap whose conflicts are unknown.
            let _ = self.repo.fetch(&source, &refs, github.credential(&facts.clone_url).as_ref());
        }
        Ok(others
            .into_iter()
            .map(|other| (format!("#{}", other.number), other.title, other.head, other.paths))
            .collect())
    }
}
