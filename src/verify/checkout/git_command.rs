//! Running git on a scratch checkout, with none of the user's settings and none of the checkout's.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use fs_err as fs;

use crate::domain::text::one_line;
use crate::error::{Error, ErrorContext, Result};

/// Copies of a checkout keep their files' sizes and times, and nothing else that git would compare.
const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tcheckStat = minimal\n\ttrustctime = false\n[gc]\n\tauto = 0\n";

/// Makes an empty git folder that borrows the objects in `borrowed`, if any.
pub fn create_git_dir(git_dir: &Path, borrowed: Option<&Path>) -> Result<()> {
    for folder in ["objects/info", "objects/pack", "refs/heads", "refs/tags"] {
        fs::create_dir_all(git_dir.join(folder))?;
    }
    fs::write(git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(git_dir.join("config"), CONFIG)?;
    if let Some(objects) = borrowed {
        fs::write(
            git_dir.join("objects/info/alternates"),
            format!("{}\n", objects.display()),
        )?;
    }
    Ok(())
}

/// A git folder outside every sandbox, which reads a repository's objects.
///
/// Checkouts go through this and not through their own `.git`, where confined code could plant a hook or a filter.
pub struct PrivateGit {
    git_dir: PathBuf,
}

impl PrivateGit {
    /// `source` is the git folder that has the objects.
    pub fn create(git_dir: PathBuf, source: &Path) -> Result<Self> {
        create_git_dir(&git_dir, Some(&source.join("objects")))?;
        copy_shallow_list(source, &git_dir)?;
        Ok(Self { git_dir })
    }

    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    fn command(&self, work_tree: &Path) -> Command {
        let mut command = Command::new("git");
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", work_tree);
        command.current_dir(work_tree);
        command
    }

    pub fn run(&self, work_tree: &Path, arguments: &[&str], input: &str) -> Result<String> {
        // A file cannot fill up and block, as a pipe could.
        let mut input_file = tempfile::tempfile()?;
        input_file.write_all(input.as_bytes())?;
        input_file.rewind()?;
        let output = self
            .command(work_tree)
            .args(arguments)
            .stdin(input_file)
            .output()
            .context("git")?;
        if !output.status.success() {
            let complaint = one_line(&String::from_utf8_lossy(&output.stderr));
            return Err(Error::unfinished(format!(
                "git {} failed: {complaint}",
                arguments[0]
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Makes the tracked files of `work_tree` those of `commit`. Files that are right already keep their times.
    pub fn check_out(&self, work_tree: &Path, commit: &str) -> Result<()> {
        self.run(
            work_tree,
            &[
                "read-tree",
                "--reset",
                "-u",
                "--no-recurse-submodules",
                commit,
            ],
            "",
        )?;
        Ok(())
    }

    /// Copies objects into the folder `objects`. `revisions` has one on each line, and `^` excludes one.
    pub fn pack_history(&self, revisions: &str, objects: &Path) -> Result<()> {
        // A partial clone lacks old files' contents, and tests do without them.
        self.pack(&["--revs", "--missing=allow-any"], revisions, objects)
    }

    /// Copies exactly the objects that are listed, one on each line.
    pub fn pack_objects(&self, ids: &str, objects: &Path) -> Result<()> {
        self.pack(&[], ids, objects)
    }

    fn pack(&self, options: &[&str], input: &str, objects: &Path) -> Result<()> {
        let prefix = objects.join("pack/pack").display().to_string();
        // Existing deltas are reused, and no new ones are looked for.
        let arguments = [
            &[
                "pack-objects",
                "--quiet",
                "--non-empty",
                "--window=0",
                "--delta-base-offset",
            ],
            options,
            &[&prefix],
        ];
        self.run(&self.git_dir, &arguments.concat(), input)?;
        Ok(())
    }
}

/// Tells `git_dir` where the history of a shallow clone ends.
pub fn copy_shallow_list(source: &Path, git_dir: &Path) -> Result<()> {
    if source.join("shallow").exists() {
        fs::copy(source.join("shallow"), git_dir.join("shallow"))?;
    } else if git_dir.join("shallow").exists() {
        fs::remove_file(git_dir.join("shallow"))?;
    }
    Ok(())
}
