//! Reading cargo's build messages: which test programs it made, and which of the checkout's files went into them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, Message};

use crate::domain::path::{RepoPath, extension, file_name, folder_of, join};
use crate::error::Result;
use crate::verify::file_tree::FileTree;
use crate::verify::workspace::Workspace;

/// The compiler's code for a feature that only a nightly release has.
const NEEDS_NIGHTLY: &str = "E0554";

/// The languages that a build script can compile. Which of those files it read is not recorded.
const BUILD_SCRIPT_SOURCES: [&str; 5] = ["c", "h", "cc", "cpp", "hpp"];
const KEPT_ERROR_LINES: usize = 400;

#[derive(Default)]
pub struct BuildLog {
    artifacts: Vec<Artifact>,
    pub has_succeeded: bool,
    /// What was printed from the first error on.
    pub errors: Vec<String>,
}

impl BuildLog {
    pub fn needs_nightly(&self) -> bool {
        self.errors.iter().any(|line| line.contains(NEEDS_NIGHTLY))
    }

    /// Returns whether the line is one for people.
    pub fn read(&mut self, line: &str) -> bool {
        let message = if line.starts_with("{\"reason\"") {
            serde_json::from_str(line).ok()
        } else {
            None
        };
        match message {
            Some(Message::CompilerArtifact(artifact)) => self.artifacts.push(artifact),
            Some(Message::BuildFinished(finished)) => self.has_succeeded = finished.success,
            Some(_) => {}
            None => {
                if (line.starts_with("error") || !self.errors.is_empty())
                    && self.errors.len() < KEPT_ERROR_LINES
                {
                    self.errors.push(line.into());
                }
                return true;
            }
        }
        false
    }

    /// The root source file of each test program, by the program's file name.
    pub fn program_sources(&self, workspace: &Workspace) -> HashMap<String, RepoPath> {
        let source_of = |artifact: &Artifact| {
            Some((
                file_name(artifact.executable.as_ref()?.as_str()).into(),
                workspace.repo_path(&artifact.target.src_path)?,
            ))
        };
        self.artifacts.iter().filter_map(source_of).collect()
    }

    /// The files that the compiler read, from the list that it writes beside each artifact.
    pub fn built_files(
        &self,
        workspace: &Workspace,
        files: &FileTree,
        root: &str,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut built = BTreeSet::new();
        for artifact in &self.artifacts {
            let Some(source) = workspace.repo_path(&artifact.target.src_path) else {
                continue;
            };
            if artifact.target.is_custom_build() {
                built.extend(
                    files
                        .paths_in(folder_of(&source))
                        .filter(|path| BUILD_SCRIPT_SOURCES.contains(&extension(path)))
                        .cloned(),
                );
            }
            built.insert(source);
            for list in dependency_lists(artifact, workspace)? {
                for path in parse_dependency_list(&workspace.read_text(list)?) {
                    built.extend(if path.starts_with('/') {
                        workspace.repo_path(&path)
                    } else {
                        Some(join(root, &path).into())
                    });
                }
            }
        }
        Ok(built)
    }
}

/// Where an artifact's `.d` file can be, from the workspace's root. Only those that exist are returned.
fn dependency_lists(artifact: &Artifact, workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut lists = Vec::new();
    for output in artifact.filenames.iter().filter_map(|path| {
        path.as_std_path()
            .strip_prefix(&workspace.sandbox_root)
            .ok()
    }) {
        let folder = output.parent().unwrap_or(Path::new(""));
        let name = output.file_stem().unwrap_or_default().to_string_lossy();
        lists.push(output.with_extension("d"));
        lists.push(folder.join(format!("{}.d", name.strip_prefix("lib").unwrap_or(&name))));
        // A program or a build script is a link, and the list lies beside the file of the same content.
        let Ok(program) = workspace
            .resolve(output)
            .and_then(|real| Ok(real.metadata()?))
        else {
            continue;
        };
        if output.extension().is_none() && !folder.ends_with("deps") {
            let prefix = format!("{}-", artifact.target.name.replace('-', "_"));
            for other in [
                workspace.list(folder)?,
                workspace.list(folder.join("deps"))?,
            ]
            .concat()
            {
                let is_named_alike = other
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(&prefix));
                let is_same = || {
                    workspace.resolve(&other).is_ok_and(|real| {
                        real.metadata().is_ok_and(|file| {
                            file.len() == program.len()
                                && file.modified().ok() == program.modified().ok()
                        })
                    })
                };
                if is_named_alike && is_same() {
                    lists.push(other.with_extension("d"));
                }
            }
        }
    }
    lists.retain(|list| workspace.has(list));
    Ok(lists)
}

/// The prerequisites of the first rule in a make-style list.
fn parse_dependency_list(text: &str) -> Vec<String> {
    let prerequisites = text
        .lines()
        .find_map(|line| line.split_once(": "))
        .map_or("", |(_, paths)| paths);
    prerequisites
        .replace("\\ ", "\0")
        .split_whitespace()
        .map(|path| path.replace('\0', " "))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dependency_list_can_hold_names_with_spaces() {
        let list = "/t/a.d: src/lib.rs src/my\\ file.rs\n\nsrc/lib.rs:\n";
        assert_eq!(
            super::parse_dependency_list(list),
            ["src/lib.rs", "src/my file.rs"]
        );
    }
}
