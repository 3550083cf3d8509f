//! Git LFS: putting the real content in place of each pointer file.

use std::path::Path;

use fs_err as fs;

use super::git_command::PrivateGit;
use crate::domain::pattern::pattern;
use crate::error::{Error, Result};
use crate::git::git;
use crate::verify::file_tree::FileTree;
use crate::verify::workspace::{TREE, Workspace};

/// LFS itself takes no larger file for a pointer.
const POINTER_LIMIT: usize = 1_024;

pub fn replace_pointers(
    private_git: &PrivateGit,
    workspace: &Workspace,
    files: &FileTree,
) -> Result<()> {
    if !uses_lfs(files)? {
        return Ok(());
    }
    let listed = private_git.run(
        &workspace.resolve(TREE)?,
        &["ls-files", "-z", ":(attr:filter=lfs)"],
        "",
    )?;
    let git_dir = files.repo().common_dir();
    let mut has_fetched = false;
    for path in listed.split_terminator('\0') {
        let Some(id) = object_id(&files.text(path)?) else {
            continue;
        };
        let object = git_dir
            .join("lfs/objects")
            .join(&id[..2])
            .join(&id[2..4])
            .join(&id);
        if !object.exists() && !has_fetched {
            has_fetched = true;
            fetch(files, &git_dir);
        }
        if !object.exists() {
            return Err(
                Error::unfinished(format!("the LFS file {path} is not in this clone")).hint(
                    format!(
                        "Install git-lfs, and run `git lfs fetch origin {}`.",
                        files.commit.short()
                    ),
                ),
            );
        }
        let place = Path::new(TREE).join(path);
        let permissions = fs::metadata(workspace.resolve(&place)?)?.permissions();
        let place = workspace.vacant(place)?;
        fs::copy(object, &place)?;
        fs::set_permissions(place, permissions)?;
    }
    Ok(())
}

fn uses_lfs(files: &FileTree) -> Result<bool> {
    for folder in files.folders_with(".gitattributes") {
        if files
            .text(&crate::domain::path::join(folder, ".gitattributes"))?
            .contains("filter=lfs")
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The server is the one that the user's clone is set up with, and never one that a change names.
fn fetch(files: &FileTree, git_dir: &Path) {
    let remote = files.repo().remotes().into_iter().next();
    if let Some((remote, _)) = remote
        && let Err(error) = git(git_dir, &["lfs", "fetch", &remote, files.commit.as_str()])
    {
        tracing::debug!(%error, "LFS files could not be fetched");
    }
}

fn object_id(pointer: &str) -> Option<String> {
    if pointer.len() > POINTER_LIMIT {
        return None;
    }
    let found =
        pattern!(r"\Aversion https://git-lfs\S+\r?\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\r?\n")
            .captures(pointer)?;
    Some(found[1].into())
}
