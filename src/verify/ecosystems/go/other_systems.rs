//! Building for another system than this one, where a changed file is for it.

use std::collections::{BTreeMap, BTreeSet};

use super::constraints::other_system;
use crate::domain::path::{RepoPath, below, extension, folder_of, join};
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::project::{Suite, Variant};
use crate::verify::step::Step;

/// Few modules mean all their packages for WebAssembly.
fn is_wasm(system: &str) -> bool {
    matches!(system, "js" | "wasip1")
}

/// A variant for each system that one of `changed` is for. Its arguments are the system, and any folders to keep to.
pub fn variants<'a>(
    files: &FileTree,
    root: &str,
    changed: impl Iterator<Item = &'a RepoPath>,
) -> Result<Vec<Variant>> {
    let mut folders_by_system: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for path in changed {
        if let Some(system) = other_system(path, &files.text(path)?) {
            let folder = below(root, folder_of(path)).unwrap_or("");
            folders_by_system
                .entry(system)
                .or_default()
                .extend(is_wasm(system).then_some(folder));
        }
    }
    let variants = folders_by_system
        .into_iter()
        .map(|(system, folders)| Variant {
            label: format!("for {system}"),
            arguments: [system]
                .into_iter()
                .chain(folders)
                .map(String::from)
                .collect(),
            is_build_only: true,
        });
    Ok(variants.collect())
}

fn has_file_for(system: &str, files: &FileTree, folder: &str) -> Result<bool> {
    let is_own = |path: &&RepoPath| folder_of(path) == folder && extension(path) == "go";
    for path in files.paths_in(folder).filter(is_own) {
        if other_system(path, &files.text(path)?) == Some(system) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What `go` builds for one suite, on one side.
pub struct BuildTarget<'a> {
    variables: Vec<(&'static str, &'a str)>,
    /// Empty if this side has none of the suite's folders.
    pub packages: Vec<String>,
}

impl<'a> BuildTarget<'a> {
    pub fn of(files: &FileTree, root: &str, suite: &'a Suite) -> Result<Self> {
        let mut target = Self {
            variables: Vec::new(),
            packages: vec!["./...".into()],
        };
        let [system, folders @ ..] = suite.variant_arguments() else {
            return Ok(target);
        };
        target.variables.push(("GOOS", system));
        if is_wasm(system) {
            target.variables.push(("GOARCH", "wasm"));
            target.packages.clear();
            for folder in folders {
                if has_file_for(system, files, join(root, folder).trim_end_matches('/'))? {
                    target.packages.push(format!("./{folder}"));
                }
            }
        } else {
            target.variables.push(("CGO_ENABLED", "0"));
        }
        Ok(target)
    }

    pub fn add_to(&self, step: Step) -> Step {
        self.variables
            .iter()
            .fold(step.args(&self.packages), |step, (name, value)| {
                step.env(name, *value)
            })
    }

    /// Builds the packages and their test programs, and runs none.
    pub fn build_step(&self, root: &str) -> Step {
        let variables: String = self
            .variables
            .iter()
            .map(|(name, value)| format!("{name}={value} "))
            .collect();
        self.add_to(Step::new(root, ["go", "test", "-exec=true"]))
            .reported_as(&format!("{variables}go test -exec=true"), &self.packages)
    }
}
