//! The history and tags of a repository's trusted commits, which every checkout may read.
//!
//! It is a copy, because the clone's own objects include its stashes and its other branches.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use fs_err as fs;

use super::git_command::{PrivateGit, create_git_dir};
use crate::domain::ids::{CommitId, digest};
use crate::error::Result;
use crate::git::{Repo, git};

pub struct History {
    /// The folder of objects that checkouts borrow.
    pub objects: PathBuf,
    /// The newest commit that it was asked to hold.
    pub tip: CommitId,
    /// The tags of that commit and its ancestors, as git's `packed-refs` file.
    pub tags: String,
}

impl History {
    /// Adds `trusted` and its ancestors to the copy in `folder`, which the caller has locked.
    pub fn extend(folder: &Path, repo: &Repo, trusted: &CommitId) -> Result<Self> {
        let objects = folder.join("shared/objects");
        let all_tags = git(
            repo.git_dir(),
            &[
                "for-each-ref",
                "--format=%(objectname) %(refname)",
                "refs/tags",
            ],
        )?;
        let is_shallow = repo.common_dir().join("shallow").exists();
        let tags_file = folder.join(format!(
            "tags-{}",
            digest([trusted.as_str(), &all_tags, &is_shallow.to_string()])
        ));
        if !tags_file.exists() {
            let merged = format!("--merged={trusted}");
            let tags = git(
                repo.git_dir(),
                &[
                    "for-each-ref",
                    &merged,
                    "--format=%(objectname) %(refname)",
                    "refs/tags",
                ],
            )?;
            copy_objects(folder, repo, trusted, &tags, is_shallow)?;
            fs::write(&tags_file, tags)?;
        }
        Ok(Self {
            objects,
            tip: trusted.clone(),
            tags: fs::read_to_string(tags_file)?,
        })
    }
}

fn copy_objects(
    folder: &Path,
    repo: &Repo,
    trusted: &CommitId,
    tags: &str,
    is_shallow: bool,
) -> Result<()> {
    create_git_dir(&folder.join("shared"), None)?;
    let mut revisions = format!("{trusted}\n");
    for (id, _name) in tags.lines().filter_map(|line| line.split_once(' ')) {
        writeln!(revisions, "{id}").expect("a string takes any text");
    }
    // A shallow clone can be deepened later, so its tip does not stand for all of its ancestors.
    let last_tip_file = folder.join(if is_shallow { "shallow-tip" } else { "tip" });
    if last_tip_file.exists() {
        let last_tip = CommitId::new(fs::read_to_string(&last_tip_file)?);
        if repo.has_commit(&last_tip) && (!is_shallow || repo.is_ancestor(&last_tip, trusted)) {
            revisions += &format!("^{last_tip}\n");
        }
    }
    PrivateGit::create(folder.join("git"), &repo.common_dir())?
        .pack_history(&revisions, &folder.join("shared/objects"))?;
    Ok(fs::write(last_tip_file, trusted.as_str())?)
}
