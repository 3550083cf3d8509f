//! What a repository's files say of its testing: the commands of its CI, and the code that no test seems tied to.

use std::collections::{BTreeSet, HashSet};

use crate::domain::path::{RepoPath, extension, folder_of, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::{FileRole, is_code};
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::verify::FileTree;
use crate::verify::imports::{imported_names, module_name, subject_of};

const CI_PATH_STARTS: [&str; 9] = [
    ".github/workflows/",
    ".gitea/workflows/",
    ".forgejo/workflows/",
    ".gitlab-ci",
    ".circleci/",
    ".travis",
    "azure-pipelines",
    ".buildkite/",
    ".ci/",
];

pub fn ci_commands(files: &FileTree) -> Result<Vec<String>> {
    let command = pattern!(
        r"(?mx) ^[\ \t-]* (?: run:\ * | script:\ * )? (
            (?: [\w./-]+ \ + )*?
            (?: cargo\ (?:\+\S+\ )?(?:test|nextest|clippy|build|check) | go\ (?:test|vet|build) | pytest | tox | nox | ruff | mypy
              | (?:npm|yarn|pnpm)(?:\ run)?\ (?:test|lint|build) | vitest | jest | eslint | tsc | node\ --test
              | make\ (?:test|check|lint) | mvn | gradle )
            \b.* )$"
    );
    let mut commands = BTreeSet::new();
    for path in files
        .paths_in("")
        .filter(|path| CI_PATH_STARTS.iter().any(|start| path.starts_with(start)))
    {
        commands.extend(
            command
                .captures_iter(&files.text(path)?)
                .map(|found| found[1].trim().to_owned()),
        );
    }
    Ok(commands
        .into_iter()
        .filter(|command| !command.contains("install"))
        .collect())
}

fn code_with_role(files: &FileTree, role: FileRole) -> impl Iterator<Item = &RepoPath> {
    files
        .paths_in("")
        .filter(move |path| FileRole::of(path) == role && is_code(path))
}

/// The product's code, without settings, examples and scripts.
pub fn source_files(files: &FileTree) -> Vec<&RepoPath> {
    let is_beside_product = |path: &str| {
        path.split('/')
            .any(|folder| matches!(folder, "docs" | "examples" | "benches" | "scripts"))
    };
    code_with_role(files, FileRole::Source)
        .filter(|path| {
            !path.starts_with('.') && !path.contains(".config.") && !is_beside_product(path)
        })
        .collect()
}

/// Those of `sources` that no test is named after, imports, or shares a package or a file with.
pub fn untested_files(files: &FileTree, sources: &[&RepoPath]) -> Result<Vec<String>> {
    let mut tested_names: HashSet<String> = HashSet::new();
    let mut tested_packages = HashSet::new();
    for test in code_with_role(files, FileRole::Test) {
        tested_names.insert(subject_of(test).into());
        match extension(test) {
            "go" => tested_packages.extend([folder_of(test)]),
            "rs" => tested_names.extend(identifiers(&files.text(test)?).map(str::to_lowercase)),
            _ => tested_names.extend(imported_names(test, &files.text(test)?)),
        }
    }
    // Tests often import a package, whose index re-exports its modules.
    let is_tested_index = |path: &&RepoPath| {
        matches!(stem(path), "__init__" | "index") && tested_names.contains(module_name(path))
    };
    for index in code_with_role(files, FileRole::Source)
        .filter(is_tested_index)
        .collect::<Vec<_>>()
    {
        tested_names.extend(imported_names(index, &files.text(index)?));
    }
    let mut untested = Vec::new();
    for path in sources.iter().filter(|path| {
        !tested_names.contains(module_name(path)) && !tested_packages.contains(folder_of(path))
    }) {
        if extension(path) != "rs" || !files.text(path)?.contains("#[cfg(test)]") {
            untested.push(path.to_string());
        }
    }
    Ok(untested)
}
