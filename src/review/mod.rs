//! Tribunal's own review.
//!
//! [`Subject`] is the change, read once. [`checks`] need no model. [`context`] finds, in the [`corpus`], the code
//! that a diff hides, [`chunks`] and [`prompts`] put both before a model, and [`replies`] checks what comes back.

pub mod checks;
pub mod chunks;
pub mod context;
pub mod corpus;
mod names;
pub mod prompts;
pub mod replies;

use std::collections::{HashMap, HashSet};

use globset::GlobSet;

use crate::config::Rules;
use crate::domain::anchor::Side;
use crate::domain::change::Change;
use crate::domain::diff::{FileChange, FileDiff};
use crate::domain::path::RepoPath;
use crate::domain::path::{extension, file_name};
use crate::error::Result;
use crate::git::Repo;
use crate::git::folding::{Folding, path_patterns};

pub struct Changed {
    pub file: FileChange,
    pub diff: FileDiff,
    /// Why no model is shown it.
    pub withheld: Option<&'static str>,
}

pub struct Subject {
    pub files: Vec<Changed>,
    by_path: HashMap<RepoPath, usize>,
    secrets: GlobSet,
}

impl Changed {
    pub fn lines(&self, wanted: Side) -> impl Iterator<Item = (u32, &str)> {
        self.diff
            .changed_lines()
            .filter(move |(side, ..)| *side == wanted)
            .map(|(_, number, line)| (number, line))
    }

    pub fn adds(&self, line: u32) -> bool {
        let edits = &self.diff.edits;
        edits
            .get(edits.partition_point(|edit| edit.new.end < line))
            .is_some_and(|edit| edit.new.start < line)
    }
}

impl Subject {
    pub fn read(repo: &Repo, change: &Change, rules: &Rules) -> Result<Self> {
        let listed = repo.files_with_renames(&change.base, &change.head)?;
        let folding = Folding::of(repo, &change.base_tip, &listed, &rules.generated);
        let mut subject = Self {
            files: Vec::new(),
            by_path: HashMap::new(),
            secrets: path_patterns(rules.secret.iter().map(|pattern| ("", pattern.as_str())))
                .unwrap_or_default(),
        };
        for (diff, file) in repo
            .in_parallel(&listed, Repo::diff)?
            .into_iter()
            .zip(listed)
        {
            let is_secret = subject.is_secret(&file.path) || subject.is_secret(file.old_path());
            subject
                .by_path
                .insert(file.path.clone(), subject.files.len());
            subject.files.push(Changed {
                withheld: is_secret
                    .then_some("may hold secrets")
                    .or(folding.reason(&file)),
                diff,
                file,
            });
        }
        Ok(subject)
    }

    pub fn file(&self, path: &str) -> Option<&Changed> {
        self.by_path.get(path).map(|at| &self.files[*at])
    }

    /// The files that are written by hand and hold no secrets.
    pub fn open_files(&self) -> impl Iterator<Item = &Changed> {
        self.files
            .iter()
            .filter(|changed| changed.withheld.is_none())
    }

    /// Every name on a line that the change adds.
    pub fn added_names(&self) -> HashSet<&str> {
        self.files
            .iter()
            .flat_map(|changed| changed.lines(Side::New))
            .flat_map(|(_, line)| crate::domain::text::identifiers(line))
            .collect()
    }

    pub fn is_secret(&self, path: &str) -> bool {
        let (name, ending) = (
            file_name(path).to_lowercase(),
            extension(path).to_lowercase(),
        );
        let holds_data = !crate::domain::role::is_code(path);
        [".env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"]
            .iter()
            .any(|start| name.starts_with(start))
            || [
                "env", "pem", "key", "p12", "pfx", "jks", "keystore", "ppk", "tfvars", "tfstate",
                "npmrc", "pypirc", "netrc", "pgpass", "htpasswd",
            ]
            .contains(&ending.as_str())
            || (holds_data
                && [
                    "secret",
                    "credential",
                    "service-account",
                    "service_account",
                    "kubeconfig",
                ]
                .iter()
                .any(|word| path.to_lowercase().contains(word)))
            || self.secrets.is_match(path)
    }
}
