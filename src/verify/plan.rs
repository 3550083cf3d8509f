//! Which projects a change can reach, and which of their tests are most likely to show a fault first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ecosystems::{self, command};
use super::file_tree::FileTree;
use super::imports::{imported_names, module_name, subject_of};
use super::project::Project;
use crate::config::Rules;
use crate::domain::path::{RepoPath, below, extension, folder_of};
use crate::error::Result;

/// Every project that has tests on either side. One that the change deletes is left out.
pub fn detected_projects(base: &FileTree, head: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
    let mut projects: Vec<Arc<dyn Project>> = Vec::new();
    for ecosystem in ecosystems::ALL {
        let mut by_root = BTreeMap::new();
        // The base goes last so that its view wins, since a change cannot set the rules that judge it.
        for files in [head, base] {
            by_root.extend(
                ecosystem
                    .projects(files)?
                    .into_iter()
                    .map(|project| (project.root().to_owned(), project)),
            );
        }
        projects.extend(by_root.into_values().filter(|project| {
            head.paths_in(project.root())
                .any(|path| project.is_source(path))
        }));
    }
    if projects.iter().all(|project| !project.root().is_empty()) {
        projects.extend(command::make_project(base, &projects)?);
    }
    Ok(projects)
}

/// The projects to test: those that `changed` can reach, or with `None` all of them, and the settings' commands.
pub fn projects_to_test(
    detected: &[Arc<dyn Project>],
    head: &FileTree,
    rules: &Rules,
    changed: Option<&[RepoPath]>,
) -> Result<Vec<Arc<dyn Project>>> {
    let mut projects = match changed {
        _ if !rules.tests.is_empty() => Vec::new(),
        Some(changed) => reachable(detected, head, changed)?,
        None => detected.to_vec(),
    };
    if !rules.tests.is_empty() || !rules.checks.is_empty() {
        projects.push(command::configured_project(rules, detected));
    }
    Ok(projects)
}

/// The projects that hold `path`: for each ecosystem, the nearest one. Those in the file's language come first.
pub fn holders<'a>(projects: &'a [Arc<dyn Project>], path: &str) -> Vec<&'a Arc<dyn Project>> {
    let mut holders: Vec<_> = projects
        .iter()
        .filter(|project| below(project.root(), path).is_some())
        .collect();
    holders.sort_by_key(|project| {
        (
            !project.is_source(path),
            std::cmp::Reverse(project.root().len()),
        )
    });
    let mut ecosystems = BTreeSet::new();
    holders.retain(|project| ecosystems.insert(project.ecosystem()));
    holders
}

fn reachable(
    projects: &[Arc<dyn Project>],
    head: &FileTree,
    changed: &[RepoPath],
) -> Result<Vec<Arc<dyn Project>>> {
    let mut reached: Vec<Arc<dyn Project>> = Vec::new();
    let mut reach = |project: &Arc<dyn Project>| {
        if !reached.iter().any(|known| Arc::ptr_eq(known, project)) {
            reached.push(project.clone());
        }
    };
    for path in changed {
        let mut holders = holders(projects, path);
        holders.retain(|project| project.is_source(path) || project.has_manifest());
        // Any project may read a file that belongs to none.
        let readers = if holders.is_empty() {
            projects.iter().collect()
        } else {
            holders
        };
        for project in readers {
            reach(project);
        }
    }
    let mut next = 0;
    while let Some(used) = reached.get(next).cloned() {
        next += 1;
        for project in projects
            .iter()
            .filter(|project| project.ecosystem() == used.ecosystem())
        {
            if !reached.iter().any(|known| Arc::ptr_eq(known, project))
                && project.uses(head, used.root())?
            {
                reached.push(project.clone());
            }
        }
    }
    Ok(reached)
}

/// The test files that the change edits, or that are named after a changed file. Failing those, the ones that import
/// a changed file or lie beside it. They run first, and decide nothing about what runs after them.
pub fn related_tests(
    project: &dyn Project,
    head: &FileTree,
    changed: &[RepoPath],
) -> Result<BTreeSet<RepoPath>> {
    let tests: Vec<&RepoPath> = head
        .paths_in(project.root())
        .filter(|path| project.is_test_file(path))
        .collect();
    let sources: Vec<&RepoPath> = changed
        .iter()
        .filter(|path| project.is_source(path))
        .collect();
    let modules: BTreeSet<&str> = sources
        .iter()
        .map(|path| module_name(path).trim_start_matches('_'))
        .collect();
    let is_named =
        |test: &str| changed.iter().any(|path| path == test) || modules.contains(subject_of(test));
    let mut related: BTreeSet<RepoPath> = tests
        .iter()
        .filter(|test| is_named(test))
        .map(|test| (*test).clone())
        .collect();
    if related.is_empty() {
        for test in tests {
            let is_beside = extension(test) == "go"
                && sources
                    .iter()
                    .any(|path| folder_of(path) == folder_of(test));
            let imports = imported_names(test, &head.text(test)?);
            if is_beside
                || imports
                    .iter()
                    .any(|name| modules.contains(name.trim_start_matches('_')))
            {
                related.insert(test.clone());
            }
        }
    }
    Ok(related)
}
