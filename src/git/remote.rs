//! Fetching and pushing. The `git` program does both, so that the user's own credentials and proxies apply.

use std::process::Command;

use git2::OdbLookupFlags;

use super::credential::Credential;
use super::ids::{blob_oid, commit_id};
use super::program::{git_command, run};
use super::repo::{Repo, optional, or_logged};
use crate::domain::diff::{FileChange, FileMode};
use crate::domain::ids::{BlobId, CommitId};
use crate::error::{Error, ErrorKind, Result};

/// With these, a fetch changes nothing but the objects and the refs that it names.
const QUIET_FETCH: [&str; 6] = [
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--no-auto-maintenance",
];

/// What git prints, in every language, when `--force-with-lease` finds the branch at another commit.
const LEASE_REFUSED: &str = "stale info";

impl Repo {
    fn remote_command(&self, credential: Option<&Credential<'_>>) -> Command {
        let mut command = git_command(self.command_folder());
        if let Some(credential) = credential {
            credential.offer_to(&mut command);
        }
        command
    }

    /// Fetches from `remote`. Each of `refs` is a name there, and the name that it gets under `refs/tribunal/`.
    pub fn fetch(
        &self,
        remote: &str,
        refs: &[(&str, &str)],
        credential: Option<&Credential<'_>>,
    ) -> Result<()> {
        let mut command = self.remote_command(credential);
        command.args(["fetch", "--refmap="]).args(QUIET_FETCH);
        command.args(["--", remote]);
        for (theirs, ours) in refs {
            command.arg(format!("+{theirs}:refs/tribunal/{ours}"));
        }
        run(&mut command, "").map_err(|error| {
            let offline = Error {
                kind: ErrorKind::Offline,
                ..error
            };
            offline.hint("Check that `git fetch` can reach this repository.")
        })?;
        Ok(())
    }

    /// The commit that an earlier fetch stored as `name`.
    pub fn fetched(&self, name: &str) -> Option<CommitId> {
        let id = optional(self.git.refname_to_id(&format!("refs/tribunal/{name}")));
        or_logged(id, "read a fetched ref").map(commit_id)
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
        if !self.try_is_ancestor(from, to)? {
            let message = format!("{} does not follow from {}", to.short(), from.short());
            return Err(Error::unfinished(message));
        }
        let mut command = self.remote_command(credential);
        // A pre-push hook would run in the user's work tree, on other code than what is pushed.
        command.args(["push", "--quiet", "--no-verify"]);
        command.arg(format!("--force-with-lease=refs/heads/{branch}:{from}"));
        command.args(["--", remote, &format!("{to}:refs/heads/{branch}")]);
        match run(&mut command, "") {
            Ok(_) => Ok(()),
            Err(error) if error.message.contains(LEASE_REFUSED) => {
                let message = format!(
                    "the remote's {branch} is not at {}; it has moved, or was never pushed",
                    from.short()
                );
                Err(Error::unfinished(message).caused_by(error))
            }
            Err(error) => Err(error),
        }
    }

    /// In a partial clone, fetches both sides of `files`.
    pub fn fetch_blobs_of(&self, files: &[FileChange]) -> Result<()> {
        let entries = files.iter().flat_map(|file| [file.old, file.new]).flatten();
        let with_content = entries.filter(|entry| entry.mode != FileMode::Submodule);
        self.fetch_blobs(with_content.map(|entry| entry.blob))
    }

    /// In a partial clone, fetches those of `blobs` that it lacks, in one request.
    pub fn fetch_blobs(&self, blobs: impl IntoIterator<Item = BlobId>) -> Result<()> {
        self.fetch_objects(blobs.into_iter().map(blob_oid))
    }

    /// As [`Self::fetch_blobs`]. A tree comes with the trees below it.
    pub(super) fn fetch_objects(&self, ids: impl IntoIterator<Item = git2::Oid>) -> Result<()> {
        let Some(remote) = self.promisor_remote()? else {
            return Ok(());
        };
        let objects = self.git.odb()?;
        let mut missing = String::new();
        for id in ids {
            if !objects.exists_ext(id, OdbLookupFlags::NO_REFRESH) {
                missing += &format!("{id}\n");
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        let mut command = self.remote_command(None);
        command.args(["-c", "fetch.negotiationAlgorithm=noop"]);
        command.args(["fetch", "--filter=blob:none", "--stdin"]);
        command.args(QUIET_FETCH).args(["--", &remote]);
        run(&mut command, &missing).map_err(|error| {
            error
                .context("this partial clone lacks some files")
                .hint("Make its remote reachable, or clone without `--filter`.")
        })?;
        Ok(objects.refresh()?)
    }

    /// The remote that a partial clone gets its missing objects from. A full clone has none.
    fn promisor_remote(&self) -> Result<Option<String>> {
        for (name, _) in self.remotes() {
            if self
                .try_setting(&format!("remote.{name}.promisor"))?
                .is_some()
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}
