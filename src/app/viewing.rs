//! Reading a change: its files and diffs, its parts, viewed marks and unfinished typing.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::slots::{REVIEWED, TYPING, VIEWED};
use super::{OpenChange, ResolvedChange};
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::change::Commit;
use crate::domain::claim::Severity;
use crate::domain::diff::{DiffSize, FileChange, FileDiff};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::path::RepoPath;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::folding::Folding;
pub use crate::git::locator::CommitRange;

/// With this few pairs of a deleted and an added file, looking for renames is too quick to put off.
const QUICK_RENAME_PAIRS: usize = 4;
pub(super) const COMMIT_LIMIT: usize = 10_000;

#[derive(Clone, Debug)]
pub struct ListedFile {
    pub file: FileChange,
    /// Why it starts folded.
    pub folded: Option<&'static str>,
}

pub struct Listing {
    pub files: Vec<ListedFile>,
    /// False while renames still show as a deletion and an addition.
    pub is_final: bool,
}

/// Reads files. It needs no store, so it can serve the first frame.
pub struct FileReader {
    repo: Repo,
    opened: ResolvedChange,
}

impl FileReader {
    pub fn new(opened: &ResolvedChange) -> Result<Self> {
        Ok(Self {
            repo: Repo::open(&opened.git_dir)?,
            opened: opened.clone(),
        })
    }

    /// The files that differ in `span`. Unless `thorough`, slow rename detection is left for a later call.
    pub fn list(&self, span: &CommitRange, thorough: bool) -> Result<Listing> {
        let mut files = self.repo.files_with_moves(&span.base, &span.head)?;
        let pairs = files.iter().filter(|file| file.old.is_none()).count()
            * files.iter().filter(|file| file.new.is_none()).count();
        let is_final = thorough || pairs <= QUICK_RENAME_PAIRS;
        if thorough || (is_final && pairs > 0) {
            files = self.repo.files_with_renames(&span.base, &span.head)?;
        }
        let folding = Folding::of(
            &self.repo,
            &self.opened.change.base_tip,
            &files,
            &self.opened.rules.generated,
        );
        Ok(Listing {
            files: files
                .into_iter()
                .map(|file| ListedFile {
                    folded: folding.reason(&file),
                    file,
                })
                .collect(),
            is_final,
        })
    }

    pub fn diff(&self, file: &FileChange) -> Result<FileDiff> {
        self.repo.diff(file)
    }

    pub fn sizes(&self, span: &CommitRange) -> Result<Vec<(RepoPath, DiffSize)>> {
        self.repo.sizes(&span.base, &span.head)
    }

    /// A file that the change does not touch, as a diff with no edits.
    pub fn unchanged(&self, span: &CommitRange, path: &str) -> Result<FileDiff> {
        let entry = self
            .repo
            .entry(&span.head, path)?
            .ok_or_else(|| Error::input("the head has no such file"))?;
        let text = Arc::new(self.repo.text(entry)?);
        Ok(FileDiff {
            old: text.clone(),
            new: text,
            ..FileDiff::default()
        })
    }
}

/// A part of the change to view by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangePart {
    pub label: String,
    pub span: CommitRange,
}

/// Text that is being written, saved as it is typed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Typing {
    pub text: String,
    /// For a comment, its place.
    pub pin: Option<Pin>,
    /// For a comment.
    pub severity: Option<Severity>,
}

/// Unfinished typing as it stands at the current head.
#[derive(Clone, Debug, PartialEq)]
pub struct Unsaved {
    pub name: String,
    pub typing: Typing,
    pub anchor: Option<Anchor>,
    pub code_changed: bool,
}

/// The change's commits, oldest first.
pub fn commits(open: &OpenChange) -> Result<Vec<Commit>> {
    let mut commits =
        open.repo
            .commits(Some(&open.change.base), &open.change.head, COMMIT_LIMIT)?;
    commits.reverse();
    Ok(commits)
}

/// What is new since the maintainer's last review, if anything is, and then each commit.
pub fn parts(open: &OpenChange) -> Result<Vec<ChangePart>> {
    let change = &open.change;
    let mut parts = Vec::new();
    if let Some(reviewed) = open
        .store
        .get(&REVIEWED, open.key(), "")?
        .filter(|last| last.head != change.head && open.repo.has_commit(&last.head))
    {
        let then = reviewed.base.map_or_else(
            || open.repo.merge_base(&change.base_tip, &reviewed.head),
            Ok,
        )?;
        let base = if then == change.base {
            reviewed.head.clone()
        } else {
            open.repo.replayed(&then, &reviewed.head, &change.base)?
        };
        parts.push(ChangePart {
            label: format!("since my last review ({})", reviewed.head.short()),
            span: CommitRange {
                base,
                head: change.head.clone(),
            },
        });
    }
    parts.extend(commits(open)?.into_iter().filter_map(|commit| {
        Some(ChangePart {
            label: format!("{} {}", commit.id.short(), commit.subject),
            span: CommitRange {
                base: commit.parent?,
                head: commit.id,
            },
        })
    }));
    Ok(parts)
}

/// Where each finding stands in one part of the change.
pub fn anchors_in(
    open: &mut OpenChange,
    finding_set: &FindingSet,
    span: &CommitRange,
) -> Result<HashMap<FindingId, Anchor>> {
    let places = finding_set.findings.iter().map(|finding| {
        let pin = Pin {
            anchor: finding.anchor.clone(),
            commit: open.change.commit_of(finding.anchor.side()).clone(),
            code: finding.code.clone(),
        };
        Ok((
            finding.id.clone(),
            open.locator.follow(&open.repo, &pin, span)?.anchor,
        ))
    });
    places.collect()
}

pub fn pin_in(open: &mut OpenChange, span: &CommitRange, anchor: Anchor) -> Result<Pin> {
    open.locator.pin(&open.repo, span, anchor)
}

/// By path, the version of each file that was marked as viewed.
pub fn viewed(open: &OpenChange) -> Result<HashMap<RepoPath, String>> {
    Ok(open
        .store
        .all(&VIEWED, open.key())?
        .into_iter()
        .map(|stored| (stored.name.into(), stored.value))
        .collect())
}

pub fn set_viewed(open: &OpenChange, file: &FileChange, is_viewed: bool) -> Result<()> {
    if is_viewed {
        open.store
            .put(&VIEWED, open.key(), &file.path, &file.version())
    } else {
        open.store.remove(&VIEWED, open.key(), &file.path)
    }
}

pub fn unsaved(open: &mut OpenChange) -> Result<Vec<Unsaved>> {
    let span = open.span();
    let all = open
        .store
        .all(&TYPING, open.key())?
        .into_iter()
        .map(|stored| {
            let now = stored
                .value
                .pin
                .as_ref()
                .map(|pin| open.locator.follow(&open.repo, pin, &span))
                .transpose()?;
            let code_changed = now
                .as_ref()
                .zip(stored.value.pin.as_ref())
                .is_some_and(|(now, then)| now.code != then.code);
            Ok(Unsaved {
                name: stored.name,
                typing: stored.value,
                anchor: now.map(|pin| pin.anchor),
                code_changed,
            })
        });
    all.collect()
}

/// Keeps `typing` under `name`, or with `None` forgets it.
pub fn keep_typing(open: &OpenChange, name: &str, typing: Option<Typing>) -> Result<()> {
    match typing {
        Some(typing) => open.store.put(
            &TYPING,
            open.key(),
            name,
            &Typing {
                text: crate::config::redact(&typing.text).into(),
                ..typing
            },
        ),
        None => open.store.remove(&TYPING, open.key(), name),
    }
}
