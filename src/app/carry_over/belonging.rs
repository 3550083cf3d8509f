//! Decides whether a finding on some earlier work is about the code of the open change.
//!
//! The changed lines decide, because commits are reworded, squashed and split. git's log of `HEAD` helps only where
//! the work was rewritten beyond recognition just before it was committed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::app::open_change::OpenChange;
use crate::domain::anchor::{Anchor, Pin, Side};
use crate::domain::diff::FileChange;
use crate::domain::ids::CommitId;
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::CommitRange;

const COMMITS_SEARCHED: usize = 1_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct WorkReview {
    pub work_tree: PathBuf,
    /// The work as it was last opened.
    pub base: CommitId,
    pub head: CommitId,
    /// Every file that the work has changed.
    pub paths: BTreeSet<RepoPath>,
    /// The commits that had been made from `base` before the review began.
    pub earlier_commits: Vec<CommitId>,
}

/// The removed and added lines of a file, less those with no letter or digit.
type EditedLines = HashSet<(Side, String)>;

/// Compares one review's work with the open change, and remembers what it has read.
pub(super) struct WorkMatcher<'a> {
    review: &'a WorkReview,
    /// The files of the open change.
    paths: &'a BTreeSet<RepoPath>,
    edited_lines: HashMap<(CommitId, CommitId, String), EditedLines>,
    was_committed: Option<bool>,
}

impl<'a> WorkMatcher<'a> {
    pub fn new(review: &'a WorkReview, paths: &'a BTreeSet<RepoPath>) -> Self {
        Self {
            review,
            paths,
            edited_lines: HashMap::new(),
            was_committed: None,
        }
    }

    pub fn belongs(&mut self, open: &mut OpenChange, pin: &Pin) -> Result<bool> {
        let Some(path) = pin
            .anchor
            .path()
            .filter(|path| self.review.paths.contains(*path))
        else {
            // It is about the work as a whole, or about a file that the work left alone.
            for path in self.review.paths.intersection(self.paths) {
                if self.has_work_on(open, path, pin)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        };
        if !self.paths.contains(path) {
            return Ok(false);
        }
        if self.has_work_on(open, path, pin)? {
            return Ok(true);
        }
        // The change may have only the finding's own part of the file, as it was or rewritten.
        let range = open.range();
        let now = open.locator.follow(&open.repo, pin, &range)?;
        let Anchor::Lines(_, Side::New, lines) = now.anchor else {
            return Ok(false);
        };
        let text = open
            .locator
            .text(&open.repo, &range, &now.anchor)?
            .unwrap_or_default();
        let edited = self.edited(&open.repo, &range, path)?;
        let adds_its_code = now.code == pin.code
            && text
                .lines(lines)
                .any(|line| edited.contains(&(Side::New, line.trim().into())));
        Ok(adds_its_code
            || (now.code != pin.code
                && !open.locator.is_outside(&open.repo, &range, &now.anchor)?
                && self.was_committed(open)?))
    }

    /// Whether the open change has most of the work on a file, as that was when `pin` was made or when last seen.
    fn has_work_on(&mut self, open: &OpenChange, path: &str, pin: &Pin) -> Result<bool> {
        let repo = &open.repo;
        let mut versions = vec![CommitRange {
            base: self.review.base.clone(),
            head: self.review.head.clone(),
        }];
        if pin.anchor.side() == Side::New && repo.has_commit(&pin.commit) {
            versions.extend(repo.commit(&pin.commit)?.parent.map(|base| CommitRange {
                base,
                head: pin.commit.clone(),
            }));
        }
        let in_change = self.edited(repo, &open.range(), path)?.clone();
        for version in versions
            .iter()
            .filter(|version| repo.has_commit(&version.base) && repo.has_commit(&version.head))
        {
            let in_work = self.edited(repo, version, path)?;
            if in_work.intersection(&in_change).count() * 2 > in_work.len() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn edited(&mut self, repo: &Repo, range: &CommitRange, path: &str) -> Result<&EditedLines> {
        let key = (range.base.clone(), range.head.clone(), path.to_owned());
        if !self.edited_lines.contains_key(&key) {
            let file = FileChange {
                path: path.into(),
                renamed_from: None,
                old: repo.entry(&range.base, path)?,
                new: repo.entry(&range.head, path)?,
            };
            let diff = repo.diff(&file)?;
            let telling = diff
                .changed_lines()
                .filter(|(.., line)| line.contains(char::is_alphanumeric));
            self.edited_lines.insert(
                key.clone(),
                telling
                    .map(|(side, _, line)| (side, line.trim().into()))
                    .collect(),
            );
        }
        Ok(&self.edited_lines[&key])
    }

    /// Whether the open change has a commit that was made in the review's work tree, on top of its base.
    fn was_committed(&mut self, open: &OpenChange) -> Result<bool> {
        if let Some(known) = self.was_committed {
            return Ok(known);
        }
        let git_dir = open.repo.common_dir().join(&self.review.work_tree);
        // A linked work tree may have been removed, and its log with it.
        let mut made = if git_dir.exists() {
            Repo::open(&git_dir)?.commits_made_at(&self.review.base)?
        } else {
            Vec::new()
        };
        made.retain(|commit| !self.review.earlier_commits.contains(commit));
        let commits =
            open.repo
                .commits(Some(&open.change.base), &open.change.head, COMMITS_SEARCHED)?;
        Ok(*self
            .was_committed
            .insert(commits.iter().any(|commit| made.contains(&commit.id))))
    }
}
