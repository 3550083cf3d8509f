//! Reading a change: its files and diffs, its parts, viewed marks and unfinished typing.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::slots::{REVIEWED, TYPING, VIEWED};
use super::{Case, Opened};
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::change::Commit;
use crate::domain::claim::Severity;
use crate::domain::diff::{FileChange, FileDiff, Size};
use crate::domain::docket::Docket;
use crate::domain::ids::FindingId;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::folding::Folding;
pub use crate::git::locator::Span;

/// With this few pairs of a deleted and an added file, looking for renames is too quick to put off.
const QUICK_RENAME_PAIRS: usize = 4;
pub(super) const COMMIT_LIMIT: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Listed {
    pub file: FileChange,
    /// Why it starts folded.
    pub folded: Option<&'static str>,
}

pub struct Listing {
    pub files: Vec<Listed>,
    /// False while renames still show as a deletion and an addition.
    pub is_final: bool,
}

/// Reads files. It needs no store, so it can serve the first frame.
pub struct Reader {
    repo: Repo,
    opened: Opened,
}

impl Reader {
    pub fn new(opened: &Opened) -> Result<Self> {
        Ok(Self { repo: Repo::open(&opened.git_dir)?, opened: opened.clone() })
    }

    /// The files that differ in `span`. Unless `thorough`, slow rename detection is left for a later call.
    pub fn list(&self, span: &Span, thorough: bool) -> Result<Listing> {
        let mut files = self.repo.files_with_moves(&span.base, &span.head)?;
        let pairs = files.iter().filter(|file| file.old.is_none()).count()
            * files.iter().filter(|file| file.new.is_none()).count();
        let is_final = thorough || pairs <= QUICK_RENAME_PAIRS;
        if thorough || (is_final && pairs > 0) {
            files = self.repo.files_with_renames(&span.base, &span.head)?;
        }
        let folding = Folding::of(&self.repo, &self.opened.change.base_tip, &files, &self.opened.rules.generated);
        Ok(Listing {
            files: files.into_iter().map(|file| Listed { folded: folding.reason(&file), file }).collect(),
            is_final,
        })
    }

    pub fn diff(&self, file: &FileChange) -> Result<FileDiff> {
        self.repo.diff(file)
    }

    pub fn sizes(&self, span: &Span) -> Result<Vec<(String, Size)>> {
        self.repo.sizes(&span.base, &span.head)
    }

    /// A file that the change does not touch, as a diff with no edits.
    pub fn unchanged(&self, span: &Span, path: &str) -> Result<FileDiff> {
        let entry = self.repo.entry(&span.head, path).ok_or_else(|| Error::input("the head has no such file"))?;
        let text = Arc::new(self.repo.text(entry)?);
        Ok(FileDiff { old: text.clone(), new: text, ..FileDiff::default() })
    }
}

/// A part of the change to view by itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub label: String,
    pub span: Span,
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

impl Case {
    /// The change's commits, oldest first.
    pub fn commits(&self) -> Result<Vec<Commit>> {
        let mut commits = self.repo.commits(Some(&self.change.base), &self.change.head, COMMIT_LIMIT)?;
        commits.reverse();
        Ok(commits)
    }

    /// What is new since the maintainer's last review, if anything is, and then each commit.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let change = &self.change;
        let mut parts = Vec::new();
        if let Some(reviewed) = self
            .store
            .get(&REVIEWED, self.key(), "")?
            .filter(|last| last.head != change.head && self.repo.has_commit(&last.head))
        {
            let then = reviewed.base.map_or_else(|| self.repo.merge_base(&change.base_tip, &reviewed.head), Ok)?;
            let base = if then == change.base {
                reviewed.head.clone()
            } else {
                self.repo.replayed(&then, &reviewed.head, &change.base)?
            };
            parts.push(Part {
                label: format!("since my last review ({})", reviewed.head.short()),
                span: Span { base, head: change.head.clone() },
            });
        }
        parts.extend(self.commits()?.into_iter().filter_map(|commit| {
            Some(Part {
                label: format!("{} {}", commit.id.short(), commit.subject),
                span: Span { base: commit.parent?, head: commit.id },
            })
        }));
        Ok(parts)
    }

    /// Where each finding stands in one part of the change.
    pub fn anchors_in(&mut self, docket: &Docket, span: &Span) -> HashMap<FindingId, Anchor> {
        let places = docket.findings.iter().map(|finding| {
            let pin = Pin {
                anchor: finding.anchor.clone(),
                commit: self.change.commit_of(finding.anchor.side()).clone(),
                code: finding.code.clone(),
            };
            (finding.id.clone(), self.locator.follow(&self.repo, &pin, span).anchor)
        });
        places.collect()
    }

    pub fn pin_in(&mut self, span: &Span, anchor: Anchor) -> Pin {
        self.locator.pin(&self.repo, span, anchor)
    }

    /// By path, the version of each file that was marked as viewed.
    pub fn viewed(&self) -> Result<HashMap<String, String>> {
        Ok(self.store.all(&VIEWED, self.key())?.into_iter().map(|stored| (stored.name, stored.value)).collect())
    }

    pub fn set_viewed(&self, file: &FileChange, is_viewed: bool) -> Result<()> {
        if is_viewed {
            self.store.put(&VIEWED, self.key(), &file.path, &file.version())
        } else {
            self.store.remove(&VIEWED, self.key(), &file.path)
        }
    }

    pub fn unsaved(&mut self) -> Result<Vec<Unsaved>> {
        let span = self.span();
        let all = self.store.all(&TYPING, self.key())?.into_iter().map(|stored| {
            let now = stored.value.pin.as_ref().map(|pin| self.locator.follow(&self.repo, pin, &span));
            let code_changed =
                now.as_ref().zip(stored.value.pin.as_ref()).is_some_and(|(now, then)| now.code != then.code);
            Unsaved { name: stored.name, typing: stored.value, anchor: now.map(|pin| pin.anchor), code_changed }
        });
        Ok(all.collect())
    }

    /// Keeps `typing` under `name`, or with `None` forgets it.
    pub fn keep_typing(&self, name: &str, typing: Option<Typing>) -> Result<()> {
        match typing {
            Some(typing) => self.store.put(
                &TYPING,
                self.key(),
                name,
                &Typing { text: crate::config::redact(&typing.text).into(), ..typing },
            ),
            None => self.store.remove(&TYPING, self.key(), name),
        }
    }
}
