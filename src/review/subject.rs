//! The subject of a review: every changed file with its diff, read once.

use std::collections::{HashMap, HashSet};

use super::secret_files::SecretFiles;
use crate::config::Rules;
use crate::domain::anchor::Side;
use crate::domain::change::Change;
use crate::domain::diff::{Edit, FileChange, FileDiff};
use crate::domain::path::RepoPath;
use crate::domain::role::FileRole;
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::git::Repo;
use crate::git::folding::Folding;

pub struct ChangedFile {
    pub file: FileChange,
    pub diff: FileDiff,
    /// Why no model is shown this file, in words for the user.
    pub withheld: Option<&'static str>,
}

impl ChangedFile {
    pub fn path(&self) -> &str {
        &self.file.path
    }

    pub fn role(&self) -> FileRole {
        FileRole::of(&self.file.path)
    }

    /// The added lines, each with its number in the new text.
    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        self.changed_lines(Side::New)
    }

    /// The removed lines, each with its number in the old text.
    pub fn removed_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        self.changed_lines(Side::Old)
    }

    fn changed_lines(&self, wanted: Side) -> impl Iterator<Item = (u32, &str)> {
        self.diff
            .changed_lines()
            .filter(move |(side, ..)| *side == wanted)
            .map(|(_, number, line)| (number, line))
    }

    /// The text of the lines that `edit` removes.
    pub fn removed_by(&self, edit: &Edit) -> impl Iterator<Item = &str> + use<'_> {
        edit.old.clone().map(|index| self.diff.old.line(index + 1))
    }

    /// The text of the lines that `edit` adds.
    pub fn added_by(&self, edit: &Edit) -> impl Iterator<Item = &str> + use<'_> {
        edit.new.clone().map(|index| self.diff.new.line(index + 1))
    }

    /// Whether the change adds line `number` of the new text.
    pub fn adds(&self, number: u32) -> bool {
        let edits = &self.diff.edits;
        let index = edits.partition_point(|edit| edit.new.end < number);
        edits.get(index).is_some_and(|edit| edit.new.start < number)
    }
}

#[cfg(test)]
impl ChangedFile {
    /// A modified file with the given texts and edits.
    pub(super) fn example(path: &str, old: &str, new: &str, edits: Vec<Edit>) -> Self {
        use crate::domain::diff::{FileMode, Text, TreeEntry};
        use crate::domain::ids::BlobId;

        let entry = TreeEntry {
            blob: BlobId([0; 20]),
            mode: FileMode::File,
        };
        Self {
            file: FileChange {
                path: path.into(),
                renamed_from: None,
                old: Some(entry),
                new: Some(entry),
            },
            diff: FileDiff {
                old: Text::new(old.into()).into(),
                new: Text::new(new.into()).into(),
                edits,
                notes: Vec::new(),
            },
            withheld: None,
        }
    }
}

/// Some or all of the edits of one file.
#[derive(Clone)]
pub struct EditGroup<'a> {
    pub changed: &'a ChangedFile,
    pub edits: Vec<Edit>,
}

pub struct Subject {
    pub files: Vec<ChangedFile>,
    index_by_path: HashMap<RepoPath, usize>,
    secret_files: SecretFiles,
}

impl Subject {
    pub fn read(repo: &Repo, change: &Change, rules: &Rules) -> Result<Self> {
        let secret_files = SecretFiles::new(&rules.secret)?;
        let file_changes = repo.files_with_renames(&change.base, &change.head)?;
        let folding = Folding::of(repo, &change.base_tip, &file_changes, &rules.generated);
        let diffs = repo.in_parallel(&file_changes, Repo::diff)?;

        let mut files = Vec::new();
        let mut index_by_path = HashMap::new();
        for (file, diff) in file_changes.into_iter().zip(diffs) {
            let withheld =
                if secret_files.contains(&file.path) || secret_files.contains(file.old_path()) {
                    Some("may hold secrets")
                } else {
                    folding.reason(&file)
                };
            index_by_path.insert(file.path.clone(), files.len());
            files.push(ChangedFile {
                file,
                diff,
                withheld,
            });
        }
        Ok(Self {
            files,
            index_by_path,
            secret_files,
        })
    }

    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        self.index_by_path
            .get(path)
            .map(|index| &self.files[*index])
    }

    /// The files that are not generated and hold no secrets.
    pub fn reviewable_files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.files
            .iter()
            .filter(|changed| changed.withheld.is_none())
    }

    /// The reviewable files that are product code, and so not tests, documents or data.
    pub fn source_files(&self) -> impl Iterator<Item = &ChangedFile> {
        self.reviewable_files()
            .filter(|changed| changed.role() == FileRole::Source)
    }

    /// The text of every line that the change adds.
    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .flat_map(ChangedFile::added_lines)
            .map(|(_, line)| line)
    }

    /// Every name on a line that the change adds.
    pub fn added_names(&self) -> HashSet<&str> {
        self.added_lines().flat_map(identifiers).collect()
    }

    pub fn is_secret(&self, path: &str) -> bool {
        self.secret_files.contains(path)
    }
}
