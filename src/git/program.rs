//! What only the `git` program does well: talking to remotes with the user's own credentials.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Repo, blob_oid};
use crate::domain::diff::{DiffSize, FileChange, FileMode};
use crate::domain::ids::{BlobId, CommitId};
use crate::domain::path::RepoPath;
use crate::error::{Error, ErrorKind, Result};

/// A token, and the only site that may be given it.
pub struct Credential<'a> {
    pub site: String,
    pub token: &'a str,
}

/// Runs git in `folder` and returns what it printed.
pub fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    finish(command(folder).args(arguments), "")
}

fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .arg("-C")
        .arg(folder)
        .args(["-c", "protocol.ext.allow=never"])
        .env("GIT_TERMINAL_PROMPT", "0");
    for inherited in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(inherited);
    }
    command
}

fn finish(command: &mut Command, input: &str) -> Result<String> {
    let mut child = (command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn())
    .map_err(|error| {
        Error::unfinished(format!("git could not be started: {error}")).hint("Install git.")
    })?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        return Err(Error::unfinished(format!(
            "git failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Repo {
    fn remote_command(&self, credential: Option<&Credential<'_>>) -> Command {
        let mut command = command(self.work_tree().unwrap_or(self.git_dir()));
        if let Some(Credential { site, token }) = credential {
            // Asked after the user's own helpers. The token stays off the command line, where others could read it.
            let helper =
                r#"!f() { echo username=x-access-token; echo "password=$TRIBUNAL_GIT_TOKEN"; }; f"#;
            command
                .arg("-c")
                .arg(format!("credential.{site}.helper={helper}"))
                .env("TRIBUNAL_GIT_TOKEN", token);
        }
        command
    }

    /// Fetches each of `remote`'s refs to a name under `refs/tribunal/`, and changes no other ref.
    pub fn fetch(
        &self,
        remote: &str,
        refs: &[(&str, &str)],
        credential: Option<&Credential<'_>>,
    ) -> Result<()> {
        let mut command = self.remote_command(credential);
        command
            .args(["fetch", "--refmap="])
            .args(QUIET_FETCH)
            .args(["--", remote]);
        command.args(
            refs.iter()
                .map(|(theirs, ours)| format!("+{theirs}:refs/tribunal/{ours}")),
        );
        finish(&mut command, "").map(drop).map_err(|error| {
            Error::new(ErrorKind::Offline, error.message)
                .hint("Check that `git fetch` can reach this repository.")
        })
    }

    pub fn fetched(&self, name: &str) -> Option<CommitId> {
        self.git
            .refname_to_id(&format!("refs/tribunal/{name}"))
            .ok()
            .map(super::commit_id)
    }

    /// Moves `branch` on `remote` from `from` to `to`, and fails if it is anywhere else by now.
    pub fn push(
        &self,
        remote: &str,
        branch: &str,
        from: &CommitId,
        to: &CommitId,
        credential: Option<&Credential<'_>>,
    ) -> Result<()> {
        if !self.is_ancestor(from, to) {
            return Err(Error::unfinished(format!(
                "{} does not follow from {}",
                to.short(),
                from.short()
            )));
        }
        let mut command = self.remote_command(credential);
        // A pre-push hook would run in the user's work tree, on code other than what is pushed.
        command.args([
            "push",
            "--quiet",
            "--no-verify",
            &format!("--force-with-lease=refs/heads/{branch}:{from}"),
        ]);
        finish(
            command.args(["--", remote, &format!("{to}:refs/heads/{branch}")]),
            "",
        )
        .map(drop)
        .map_err(|error| {
            let moved = || {
                Error::unfinished(format!(
                    "the remote's {branch} is not at {}; it has moved, or was never pushed",
                    from.short()
                ))
            };
            if error.message.contains("stale info") {
                moved()
            } else {
                error
            }
        })
    }

    /// The lines added and removed in each file, by its new path. git counts them without holding any file here.
    pub fn sizes(&self, base: &CommitId, head: &CommitId) -> Result<Vec<(RepoPath, DiffSize)>> {
        let counted = git(
            self.git_dir(),
            &[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--numstat",
                "--no-textconv",
                base.as_str(),
                head.as_str(),
            ],
        )?;
        let mut fields = counted.split('\0');
        let sizes = std::iter::from_fn(|| {
            let [added, removed, path] = fields.next()?.splitn(3, '\t').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            // A renamed file's two paths follow as fields of their own.
            let path = if path.is_empty() {
                fields.nth(1)?
            } else {
                path
            };
            Some((
                path.into(),
                DiffSize {
                    added: added.parse().unwrap_or(0),
                    removed: removed.parse().unwrap_or(0),
                },
            ))
        });
        Ok(sizes.collect())
    }

    /// The patch from one commit to another, as `git apply` reads it.
    pub fn patch(&self, from: &CommitId, to: &CommitId) -> Result<String> {
        git(
            self.git_dir(),
            &[
                "diff-tree",
                "-r",
                "--patch",
                "--binary",
                "--no-textconv",
                from.as_str(),
                to.as_str(),
            ],
        )
    }

    pub fn fetch_blobs_of(&self, files: &[FileChange]) -> Result<()> {
        let entries = files.iter().flat_map(|file| [file.old, file.new]).flatten();
        self.fetch_blobs(
            entries
                .filter(|entry| entry.mode != FileMode::Submodule)
                .map(|entry| entry.blob),
        )
    }

    /// In a partial clone, fetches those of `blobs` that it lacks, in one request.
    pub fn fetch_blobs(&self, blobs: impl IntoIterator<Item = BlobId>) -> Result<()> {
        let is_promisor =
            |name: &String| self.setting(&format!("remote.{name}.promisor")).is_some();
        let Some(remote) = self
            .remotes()
            .into_iter()
            .map(|(name, _)| name)
            .find(is_promisor)
        else {
            return Ok(());
        };
        let objects = self.git.odb()?;
        let missing = blobs
            .into_iter()
            .map(blob_oid)
            .filter(|id| !objects.exists_ext(*id, git2::OdbLookupFlags::NO_REFRESH));
        let wanted: String = missing.map(|id| format!("{id}\n")).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let mut command = self.remote_command(None);
        command.args([
            "-c",
            "fetch.negotiationAlgorithm=noop",
            "fetch",
            "--filter=blob:none",
            "--stdin",
        ]);
        finish(command.args(QUIET_FETCH).args(["--", &remote]), &wanted).map_err(|error| {
            error
                .context("this partial clone lacks some files")
                .hint("Make its remote reachable, or clone without `--filter`.")
        })?;
        Ok(objects.refresh()?)
    }
}

const QUIET_FETCH: [&str; 6] = [
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--no-auto-maintenance",
];
