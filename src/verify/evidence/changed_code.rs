//! The product files that a change edits, and their hunks.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::anchor::{Anchor, follow};
use crate::domain::diff::{Edit, FileChange, FileDiff, FileMode};
use crate::domain::ids::digest;
use crate::domain::lines::{Lines, Side};
use crate::domain::observations::FileCoverage;
use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::git::FileEdits;
use crate::verify::file_tree::FileTree;
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::Verifier;

pub struct ProductFile {
    pub change: FileChange,
    /// From the tested base to the tested head.
    pub diff: FileDiff,
    /// From the tested head to the change's own, if the merge with the base alters the file.
    to_own_head: Option<FileDiff>,
}

/// One edit of one file, by their indexes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Hunk {
    pub file: usize,
    pub edit: usize,
}

pub struct ChangedCode {
    pub files: Vec<ProductFile>,
}

impl ProductFile {
    pub fn path(&self) -> &RepoPath {
        &self.change.path
    }

    pub fn is_added_line(&self, line: u32) -> bool {
        self.diff.edit_that_adds(line).is_some()
    }

    /// The new lines of an edit, or for a deletion, the line that follows it.
    pub fn lines_of(&self, edit: &Edit) -> Lines {
        let last = self.diff.new.len();
        Lines::new(
            (edit.new.start + 1).min(last),
            edit.new.end.max(edit.new.start + 1).min(last),
        )
    }

    /// Coverage of lines of the tested head, with those lines as the maintainer sees them numbered.
    pub fn coverage(&self, executed: &BTreeSet<u32>, missed: &BTreeSet<u32>) -> FileCoverage {
        let shown = |lines: &BTreeSet<u32>| {
            Vec::from_iter(BTreeSet::from_iter(
                lines.iter().map(|line| self.shown_line(*line)),
            ))
        };
        FileCoverage {
            path: self.path().clone(),
            executed: shown(executed),
            missed: shown(missed),
            tests: Vec::new(),
            missed_code: digest(missed.iter().map(|line| self.diff.new.line(*line))),
        }
    }

    /// A line of the tested head, as the maintainer sees it numbered.
    pub fn shown_line(&self, line: u32) -> u32 {
        self.to_own_head
            .as_ref()
            .map_or(line, |diff| follow(diff, Lines::new(line, line)).start)
    }
}

impl ChangedCode {
    pub fn of(verifier: &Verifier<'_>) -> Result<Self> {
        let product = TestSplit::of_change(verifier)?.product;
        let mut files = Vec::new();
        for change in verifier
            .changed
            .iter()
            .filter(|file| product.contains(&file.path))
        {
            let mut entries = change.old.iter().chain(&change.new);
            if !entries.all(|entry| matches!(entry.mode, FileMode::File | FileMode::Executable)) {
                continue;
            }
            let own = verifier.repo.entry(&verifier.change.head, &change.path)?;
            let mut to_own_head = None;
            if own != change.new {
                to_own_head = Some(verifier.repo.diff(&FileChange {
                    old: change.new,
                    new: own,
                    ..change.clone()
                })?);
            }
            files.push(ProductFile {
                change: change.clone(),
                diff: verifier.repo.diff(change)?,
                to_own_head,
            });
        }
        Ok(Self { files })
    }

    pub fn hunks(&self) -> impl Iterator<Item = Hunk> {
        let files = self.files.iter().enumerate();
        files.flat_map(|(file, changed)| {
            (0..changed.diff.edits.len()).map(move |edit| Hunk { file, edit })
        })
    }

    pub fn lines_of(&self, hunk: Hunk) -> Lines {
        let file = &self.files[hunk.file];
        file.lines_of(&file.diff.edits[hunk.edit])
    }

    pub fn anchor_of(&self, hunk: Hunk) -> Anchor {
        let (file, lines) = (&self.files[hunk.file], self.lines_of(hunk));
        if file.change.new.is_none() {
            return Anchor::File(file.path().clone());
        }
        Anchor::Lines(
            file.path().clone(),
            Side::New,
            Lines::new(file.shown_line(lines.start), file.shown_line(lines.end)),
        )
    }

    /// The head, with `hunks` as the base has them.
    pub fn with_reverted(&self, verifier: &Verifier<'_>, hunks: &[Hunk]) -> Result<FileTree> {
        let mut by_file: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for hunk in hunks {
            by_file.entry(hunk.file).or_default().push(hunk.edit);
        }
        let mut edits = FileEdits::new();
        for (index, reverted) in by_file {
            let ProductFile { change, diff, .. } = &self.files[index];
            let content = change
                .old
                .map(|old| (old.mode, revert_edits(diff, &reverted).into_bytes()));
            edits.insert(change.path.clone(), content);
        }
        verifier.edited(&verifier.head, &edits)
    }
}

fn revert_edits(diff: &FileDiff, reverted: &[usize]) -> String {
    let (old, new) = (&diff.old, &diff.new);
    let (mut text, mut copied) = (String::new(), 0);
    for (_, edit) in diff
        .edits
        .iter()
        .enumerate()
        .filter(|(index, _)| reverted.contains(index))
    {
        text += &new.content()[copied..new.offset_of(edit.new.start + 1)];
        text += &old.content()[old.offset_of(edit.old.start + 1)..old.offset_of(edit.old.end + 1)];
        copied = new.offset_of(edit.new.end + 1);
    }
    text + &new.content()[copied..]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::domain::diff::Text;

    #[test]
    fn reverting_every_hunk_gives_the_base_and_reverting_none_gives_the_head() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut text = || {
                (0..random.usize(..30))
                    .map(|_| ["a\n", "b\n", "c\r\n", "d"][random.usize(..4)])
                    .collect::<String>()
            };
            let (old, new) = (text(), text());
            let diff = crate::git::diff_texts(
                Arc::new(Text::new(old.clone())),
                Arc::new(Text::new(new.clone())),
            )
            .unwrap();
            assert_eq!(
                revert_edits(&diff, &Vec::from_iter(0..diff.edits.len())),
                old
            );
            assert_eq!(revert_edits(&diff, &[]), new);
        }
    }
}
