//! Pins anchors to their code, and follows them from one commit to another.

use std::collections::HashMap;
use std::sync::Arc;

use super::Repo;
use super::content::diff_texts;
use crate::domain::anchor::{Anchor, Pin, Side, follow};
use crate::domain::diff::{Entry, FileDiff, Text};
use crate::domain::ids::{BlobId, CodeMark, CommitId, digest};

/// Remembers what it has read, since many findings share a file.
#[derive(Default)]
pub struct Locator {
    entries: HashMap<(CommitId, String), Option<Entry>>,
    texts: HashMap<BlobId, Arc<Text>>,
    diffs: HashMap<(BlobId, BlobId), Arc<FileDiff>>,
    /// For two commits, each renamed file's old and new name.
    renames: HashMap<(CommitId, CommitId), HashMap<String, String>>,
}

/// The two commits that a diff is between.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub base: CommitId,
    pub head: CommitId,
}

impl Span {
    pub fn of(change: &crate::domain::change::Change) -> Self {
        Self { base: change.base.clone(), head: change.head.clone() }
    }

    fn commit_of(&self, side: Side) -> &CommitId {
        if side == Side::Old { &self.base } else { &self.head }
    }
}

impl Locator {
    pub fn entry(&mut self, repo: &Repo, commit: &CommitId, path: &str) -> Option<Entry> {
        *self.entries.entry((commit.clone(), path.into())).or_insert_with(|| repo.entry(commit, path))
    }

    fn text_of(&mut self, repo: &Repo, entry: Entry) -> Arc<Text> {
        self.texts.entry(entry.blob).or_insert_with(|| Arc::new(repo.text(entry).unwrap_or_default())).clone()
    }

    /// The text that `anchor` counts its lines in. A removed line goes by its file's new name, as on GitHub.
    pub fn text(&mut self, repo: &Repo, span: &Span, anchor: &Anchor) -> Option<Arc<Text>> {
        let entry = self.entry_on(repo, span, anchor.side(), anchor.path()?)?;
        Some(self.text_of(repo, entry))
    }

    fn entry_on(&mut self, repo: &Repo, span: &Span, side: Side, path: &str) -> Option<Entry> {
        self.entry(repo, span.commit_of(side), path).or_else(|| {
            let mut renames = (side == Side::Old).then(|| self.renames(repo, &span.base, &span.head).iter())?;
            let old_path = renames.find(|(_, new)| *new == path)?.0.clone();
            self.entry(repo, &span.base, &old_path)
        })
    }

    fn diff(&mut self, repo: &Repo, then: Entry, now: Entry) -> &FileDiff {
        let (old, new) = (self.text_of(repo, then), self.text_of(repo, now));
        self.diffs.entry((then.blob, now.blob)).or_insert_with(|| Arc::new(diff_texts(old, new).unwrap_or_default()))
    }

    /// Whether `anchor` is on lines that no hunk shows.
    pub fn is_outside(&mut self, repo: &Repo, span: &Span, anchor: &Anchor) -> bool {
        const CONTEXT: u32 = 3;
        let Anchor::Lines(path, Side::New, lines) = anchor else { return false };
        let entries = self.entry_on(repo, span, Side::Old, path).zip(self.entry(repo, &span.head, path));
        let Some((then, now)) = entries else { return false };
        let near = lines.widened(CONTEXT);
        then.blob == now.blob
            || !self
                .diff(repo, then, now)
                .edits
                .iter()
                .any(|edit| edit.new.start < near.end && near.start <= edit.new.end)
    }

    pub fn renames(&mut self, repo: &Repo, from: &CommitId, to: &CommitId) -> &HashMap<String, String> {
        self.renames.entry((from.clone(), to.clone())).or_insert_with(|| {
            let files = repo.files_with_renames(from, to).unwrap_or_default();
            files.into_iter().filter_map(|file| Some((file.renamed_from?, file.path))).collect()
        })
    }

    pub fn pin(&mut self, repo: &Repo, span: &Span, anchor: Anchor) -> Pin {
        let entry = anchor.path().and_then(|path| self.entry_on(repo, span, anchor.side(), path));
        let code = match (entry, anchor.lines()) {
            (Some(entry), Some(lines)) => self.text_of(repo, entry).mark(lines),
            (Some(entry), None) => CodeMark::new(digest([entry.blob.0])),
            (None, _) => CodeMark::default(),
        };
        Pin { commit: span.commit_of(anchor.side()).clone(), anchor, code }
    }

    /// Where `pin` stands in `span`, with the code that is there now.
    pub fn follow(&mut self, repo: &Repo, pin: &Pin, span: &Span) -> Pin {
        let side = pin.anchor.side();
        let commit = span.commit_of(side);
        let Some(path) = pin.anchor.path().filter(|_| pin.commit != *commit) else { return pin.clone() };
        let mut anchor = pin.anchor.clone();
        let then = self.entry(repo, &pin.commit, path);
        let mut now = self.entry_on(repo, span, side, path);
        if then.is_some()
            && now.is_none()
            && let Some(renamed) = self.renames(repo, &pin.commit, commit).get(path).cloned()
        {
            now = self.entry(repo, commit, &renamed);
            anchor = anchor.with_path(&renamed);
        }
        if let (Some(then), Some(now), Anchor::Lines(_, _, lines)) = (then, now, &mut anchor)
            && then.blob != now.blob
        {
            let diff = self.diff(repo, then, now);
            if lines.start <= diff.old.len() {
                *lines = follow(diff, *lines);
            }
        }
        if side == Side::Old
            && self.entry(repo, &span.head, path).is_none()
            && let Some(renamed) = self.renames(repo, &span.base, &span.head).get(path)
        {
            anchor = anchor.with_path(renamed);
        }
        self.pin(repo, span, anchor)
    }
}
