//! Pins anchors to their code, and follows them from one commit to another.

use crate::domain::lines::Lines;
use std::collections::HashMap;
use std::sync::Arc;

use super::content::diff_texts;
use super::repo::Repo;
use crate::domain::anchor::{Anchor, Pin, Side, follow};
use crate::domain::change::Change;
use crate::domain::diff::{FileDiff, Text, TreeEntry};
use crate::domain::ids::{BlobId, CodeMark, CommitId, digest};
use crate::domain::path::RepoPath;
use crate::error::Result;

/// The lines that a diff shows on each side of an edit.
const HUNK_CONTEXT: u32 = 3;

/// Each renamed file's new path, by its old one.
pub type Renames = HashMap<RepoPath, RepoPath>;

/// Remembers what it has read, since many findings share a file.
#[derive(Default)]
pub struct Locator {
    entries: HashMap<(CommitId, RepoPath), Option<TreeEntry>>,
    texts: HashMap<BlobId, Arc<Text>>,
    diffs: HashMap<(BlobId, BlobId), Arc<FileDiff>>,
    renames: HashMap<(CommitId, CommitId), Renames>,
    commits_present: HashMap<CommitId, bool>,
}

/// The two commits that a diff is between.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitRange {
    pub base: CommitId,
    pub head: CommitId,
}

impl CommitRange {
    pub fn of(change: &Change) -> Self {
        Self {
            base: change.base.clone(),
            head: change.head.clone(),
        }
    }

    pub fn commit_of(&self, side: Side) -> &CommitId {
        match side {
            Side::Old => &self.base,
            Side::New => &self.head,
        }
    }
}

impl Locator {
    pub fn entry(
        &mut self,
        repo: &Repo,
        commit: &CommitId,
        path: &str,
    ) -> Result<Option<TreeEntry>> {
        let key = (commit.clone(), path.into());
        if let Some(entry) = self.entries.get(&key) {
            return Ok(*entry);
        }
        let entry = repo.entry(commit, path)?;
        self.entries.insert(key, entry);
        Ok(entry)
    }

    fn text_of(&mut self, repo: &Repo, entry: TreeEntry) -> Result<Arc<Text>> {
        if let Some(text) = self.texts.get(&entry.blob) {
            return Ok(text.clone());
        }
        let text = Arc::new(repo.text(entry)?);
        self.texts.insert(entry.blob, text.clone());
        Ok(text)
    }

    /// The text that `anchor`'s line numbers refer to.
    pub fn text(
        &mut self,
        repo: &Repo,
        range: &CommitRange,
        anchor: &Anchor,
    ) -> Result<Option<Arc<Text>>> {
        let Some(path) = anchor.path() else {
            return Ok(None);
        };
        let entry = self.entry_on_side(repo, range, anchor.side(), path)?;
        entry.map(|entry| self.text_of(repo, entry)).transpose()
    }

    /// A renamed file has its new path on both sides, as on a forge.
    fn entry_on_side(
        &mut self,
        repo: &Repo,
        range: &CommitRange,
        side: Side,
        path: &str,
    ) -> Result<Option<TreeEntry>> {
        let entry = self.entry(repo, range.commit_of(side), path)?;
        if entry.is_some() || side == Side::New {
            return Ok(entry);
        }
        let renames = self.renames(repo, &range.base, &range.head)?;
        let Some((old_path, _)) = renames.iter().find(|(_, new_path)| *new_path == path) else {
            return Ok(None);
        };
        let old_path = old_path.clone();
        self.entry(repo, &range.base, &old_path)
    }

    pub fn has_commit(&mut self, repo: &Repo, commit: &CommitId) -> Result<bool> {
        if let Some(is_present) = self.commits_present.get(commit) {
            return Ok(*is_present);
        }
        let is_present = repo.try_has_commit(commit)?;
        self.commits_present.insert(commit.clone(), is_present);
        Ok(is_present)
    }

    fn diff(&mut self, repo: &Repo, old: TreeEntry, new: TreeEntry) -> Result<Arc<FileDiff>> {
        if let Some(diff) = self.diffs.get(&(old.blob, new.blob)) {
            return Ok(diff.clone());
        }
        let old_text = self.text_of(repo, old)?;
        let new_text = self.text_of(repo, new)?;
        let diff = Arc::new(diff_texts(old_text, new_text)?);
        self.diffs.insert((old.blob, new.blob), diff.clone());
        Ok(diff)
    }

    /// How the file of `then` differs from that of `now`. Both must be on the new side. A missing file is empty.
    pub fn diff_between(&mut self, repo: &Repo, then: &Pin, now: &Pin) -> Result<Arc<FileDiff>> {
        let mut entry_of =
            |pin: &Pin| self.entry(repo, &pin.commit, pin.anchor.path().unwrap_or_default());
        match (entry_of(then)?, entry_of(now)?) {
            (Some(old), Some(new)) => self.diff(repo, old, new),
            (Some(old), None) => Ok(Arc::new(diff_texts(
                self.text_of(repo, old)?,
                Arc::default(),
            )?)),
            (None, _) => Ok(Arc::default()),
        }
    }

    /// Whether `anchor` is on lines that no hunk shows.
    pub fn is_outside(
        &mut self,
        repo: &Repo,
        range: &CommitRange,
        anchor: &Anchor,
    ) -> Result<bool> {
        let Anchor::Lines(path, Side::New, lines) = anchor else {
            return Ok(false);
        };
        let old = self.entry_on_side(repo, range, Side::Old, path)?;
        let new = self.entry(repo, &range.head, path)?;
        let (Some(old), Some(new)) = (old, new) else {
            return Ok(false);
        };
        if old.blob == new.blob {
            return Ok(true);
        }
        let near = lines.widened(HUNK_CONTEXT);
        let diff = self.diff(repo, old, new)?;
        let is_in_a_hunk = diff
            .edits
            .iter()
            .any(|edit| edit.new.start < near.end && near.start <= edit.new.end);
        Ok(!is_in_a_hunk)
    }

    pub fn renames(&mut self, repo: &Repo, from: &CommitId, to: &CommitId) -> Result<&Renames> {
        let key = (from.clone(), to.clone());
        if !self.renames.contains_key(&key) {
            let files = repo.files_with_renames(from, to)?;
            let renames = files
                .into_iter()
                .filter_map(|file| Some((file.renamed_from?, file.path)));
            self.renames.insert(key.clone(), renames.collect());
        }
        Ok(&self.renames[&key])
    }

    pub fn pin(&mut self, repo: &Repo, range: &CommitRange, anchor: Anchor) -> Result<Pin> {
        let entry = match anchor.path() {
            Some(path) => self.entry_on_side(repo, range, anchor.side(), path)?,
            None => None,
        };
        let code = match (entry, anchor.lines()) {
            (Some(entry), Some(lines)) => self.text_of(repo, entry)?.mark(lines),
            (Some(entry), None) => CodeMark::new(digest([entry.blob.0])),
            (None, _) => CodeMark::default(),
        };
        Ok(Pin {
            commit: range.commit_of(anchor.side()).clone(),
            anchor,
            code,
        })
    }

    /// The place in the head where the base's `lines` of `path` are, or were removed. `None` if either lacks the file.
    pub fn place_in_head(
        &mut self,
        repo: &Repo,
        range: &CommitRange,
        path: &RepoPath,
        lines: Lines,
    ) -> Result<Option<Pin>> {
        let old = self.entry_on_side(repo, range, Side::Old, path)?;
        let new = self.entry(repo, &range.head, path)?;
        let (Some(old), Some(new)) = (old, new) else {
            return Ok(None);
        };
        let diff = self.diff(repo, old, new)?;
        let anchor = Anchor::Lines(path.clone(), Side::New, follow(&diff, lines));
        self.pin(repo, range, anchor).map(Some)
    }

    /// Where `pin` is in `range`, with the code that is there now.
    pub fn follow(&mut self, repo: &Repo, pin: &Pin, range: &CommitRange) -> Result<Pin> {
        let side = pin.anchor.side();
        let commit = range.commit_of(side);
        let Some(path) = pin.anchor.path() else {
            return Ok(pin.clone());
        };
        if pin.commit == *commit {
            return Ok(pin.clone());
        }
        // A new clone lacks the commits that a force push replaced. The pin then keeps its line numbers.
        let pinned_file = if self.has_commit(repo, &pin.commit)? {
            self.entry(repo, &pin.commit, path)?
        } else {
            None
        };
        let mut current_file = self.entry_on_side(repo, range, side, path)?;
        let mut anchor = pin.anchor.clone();
        // Follow the file to its new name, and then the lines to their new numbers.
        if pinned_file.is_some()
            && current_file.is_none()
            && let Some(renamed) = self.renames(repo, &pin.commit, commit)?.get(path).cloned()
        {
            current_file = self.entry(repo, commit, &renamed)?;
            anchor = anchor.with_path(&renamed);
        }
        if let (Some(old), Some(new), Anchor::Lines(_, _, lines)) =
            (pinned_file, current_file, &mut anchor)
            && old.blob != new.blob
        {
            let diff = self.diff(repo, old, new)?;
            if lines.start <= diff.old.len() {
                *lines = follow(&diff, *lines);
            }
        }
        // An anchor on the old side uses the path that the change gives its file.
        if side == Side::Old
            && self.entry(repo, &range.head, path)?.is_none()
            && let Some(renamed) = self.renames(repo, &range.base, &range.head)?.get(path)
        {
            anchor = anchor.with_path(renamed);
        }
        self.pin(repo, range, anchor)
    }
}
