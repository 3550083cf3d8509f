//! Finding and reading the JUnit files that a command wrote, from a path, a folder or a glob.

use std::path::{Path, PathBuf};

use globset::Glob;

use super::junit::{self, JunitCase};
use crate::error::{Error, Result};
use crate::verify::workspace::{TREE, Workspace};

/// How many folders deep `**` goes. Links can lead in a circle.
const DEPTH_LIMIT: usize = 12;

/// The files that `pattern` names, from the repository's root. A folder stands for the XML files below it.
pub fn matching(workspace: &Workspace, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut paths = vec![PathBuf::from(TREE)];
    for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let mut next = Vec::new();
        for path in &paths {
            next.extend(expand(workspace, path, part)?);
        }
        paths = next;
    }
    let mut files = Vec::new();
    for path in paths {
        if !is_folder(workspace, &path) {
            files.push(path);
            continue;
        }
        for folder in expand(workspace, &path, "**")? {
            files.extend(expand(workspace, &folder, "*.xml")?);
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn is_folder(workspace: &Workspace, path: &Path) -> bool {
    workspace.resolve(path).is_ok_and(|real| real.is_dir())
}

/// What one part of a pattern names in `folder`.
fn expand(workspace: &Workspace, folder: &Path, part: &str) -> Result<Vec<PathBuf>> {
    if part == "**" {
        let mut folders = vec![folder.to_owned()];
        let mut next = 0;
        while let Some(parent) = folders.get(next).cloned() {
            next += 1;
            if parent.components().count() < folder.components().count() + DEPTH_LIMIT {
                let is_searched = |path: &PathBuf| {
                    !path.ends_with(".git")
                        && !path.ends_with("node_modules")
                        && is_folder(workspace, path)
                };
                folders.extend(workspace.list(&parent)?.into_iter().filter(is_searched));
            }
        }
        return Ok(folders);
    }
    if workspace.has(folder.join(part)) {
        return Ok(vec![folder.join(part)]);
    }
    let glob = Glob::new(part).map_err(|error| {
        Error::input(format!("`{part}` is not a valid pattern")).caused_by(error)
    })?;
    let matcher = glob.compile_matcher();
    let mut paths = workspace.list(folder)?;
    paths.retain(|path| path.file_name().is_some_and(|name| matcher.is_match(name)));
    Ok(paths)
}

/// Removes the reports that are there before a run, since one that a change commits must not be taken for the run's.
pub fn remove_matching(workspace: &Workspace, pattern: &str) -> Result<()> {
    for path in matching(workspace, pattern)? {
        if workspace
            .read(&path)
            .is_ok_and(|bytes| junit::parse(&bytes).is_ok())
        {
            workspace.remove(path)?;
        }
    }
    Ok(())
}

/// The tests in every report that `pattern` names. Other XML files beside the reports are passed over.
pub fn read_junit(workspace: &Workspace, pattern: &str) -> Result<Vec<JunitCase>> {
    let mut cases = Vec::new();
    let mut has_report = false;
    for path in matching(workspace, pattern)? {
        let bytes = workspace.read(&path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        if text.contains("<testsuite") || text.trim().is_empty() {
            cases.extend(junit::parse(&bytes)?);
            has_report = true;
        }
    }
    if has_report {
        Ok(cases)
    } else {
        Err(Error::unfinished("it wrote no report"))
    }
}
