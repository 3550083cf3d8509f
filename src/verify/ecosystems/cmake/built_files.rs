//! The repository's files that a build compiled or included.
//!
//! Beside each object file the compiler writes a *depfile*: a make rule that lists every file that it read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::domain::path::RepoPath;
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::verify::ecosystems::build_times::is_built_from;
use crate::verify::workspace::Workspace;

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct CompileCommand {
    directory: PathBuf,
    command: String,
}

/// Starts from the build's list of commands, since the folder can still hold objects that only the base builds.
pub fn built_files(workspace: &Workspace, build_folder: &Path) -> Result<BTreeSet<RepoPath>> {
    let mut built = BTreeSet::new();
    let list = build_folder.join("compile_commands.json");
    if !workspace.has(&list) {
        tracing::debug!("the CMake project compiles nothing");
        return Ok(built);
    }
    let commands: Vec<CompileCommand> = serde_json::from_slice(&workspace.read(list)?)
        .map_err(|error| Error::unfinished("compile_commands.json is damaged").caused_by(error))?;
    for command in commands {
        let Some(object) = object_file(workspace, &command) else {
            tracing::debug!("a compile command writes no object file in the workspace");
            continue;
        };
        let depfile = object.with_added_extension("d");
        // A target outside the default build has a command, and was not compiled.
        if !workspace.has(&depfile) {
            continue;
        }
        for input in inputs_of(&workspace.read_text(depfile)?) {
            if let Some(path) = workspace.repo_path(command.directory.join(input))
                && !built.contains(&path)
                && is_built_from(workspace, &object, &path)?
            {
                built.insert(path);
            }
        }
    }
    Ok(built)
}

/// From the workspace's root.
fn object_file(workspace: &Workspace, command: &CompileCommand) -> Option<PathBuf> {
    let words = shlex::split(&command.command)?;
    let option = words.iter().rposition(|word| word == "-o")?;
    let shown = command.directory.join(words.get(option + 1)?);
    let inside = shown.strip_prefix(&workspace.sandbox_root).ok()?;
    Some(inside.into())
}

fn inputs_of(depfile: &str) -> Vec<String> {
    pattern!(r"(?:\\[ #]|[^\s\\])+")
        .find_iter(depfile)
        .map(|word| word.as_str().replace('\\', "").replace("$$", "$"))
        .filter(|word| !word.ends_with(':'))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_depfile_lists_its_inputs() {
        let cases: [(&str, &[&str]); 3] = [
            ("a.o: /t/a.c \\\n /t/a.h\n", &["/t/a.c", "/t/a.h"]),
            ("a.o: /t/my\\ file.c /t/$$.h", &["/t/my file.c", "/t/$.h"]),
            ("", &[]),
        ];
        for (depfile, expected) in cases {
            assert_eq!(inputs_of(depfile), expected, "{depfile}");
        }
    }
}
