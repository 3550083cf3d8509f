//! Opening a repository, and reading its settings. The files beside this one add the other methods of [`Repo`].

use super::bulk_reader::BulkReader;
use super::jj::JjWorkspace;
use std::cell::RefCell;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Repository};
use rayon::prelude::*;

use super::ids::oid;
use crate::domain::ids::CommitId;
use crate::error::{Error, ErrorContext, Result};

/// Fewer items than this do not repay the cost of opening the repository on another thread.
const SMALLEST_PARALLEL_CHUNK: usize = 48;
/// With several chunks for each thread, one slow chunk does not leave the other threads idle.
const CHUNKS_PER_THREAD: usize = 4;

pub struct Repo {
    pub(super) git: Repository,
    /// If there is one, it reads the content of files in place of git2.
    pub(super) bulk_reader: Option<RefCell<BulkReader>>,
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Error::unfinished(format!("git: {}", error.message())).caused_by(error)
    }
}

/// Turns git2's "not found" into `None`, and keeps every other error.
pub(super) fn optional<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// For a method that cannot return an error: logs the error, and answers "no" or "none".
pub(super) fn or_logged<T: Default>(result: Result<T>, action: &str) -> T {
    result.unwrap_or_else(|error| {
        tracing::debug!(%error, "git could not {action}");
        T::default()
    })
}

/// Stops libgit2 from hashing every object that it reads. git does not do that either, and it doubles the cost.
///
/// # Safety
/// No other thread may be using git2.
pub unsafe fn trust_stored_objects() {
    unsafe { git2::opts::strict_hash_verification(false) }
}

impl Repo {
    fn new(git: Repository) -> Self {
        Self {
            git,
            bulk_reader: None,
        }
    }

    /// The repository around `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        const HINT: &str = "Tribunal reads repositories that use SHA-1 and belong to you; clone it again if need be.";
        if let Some(workspace) = JjWorkspace::around(folder)
            && let Some(git_dir) = workspace.separate_git_dir()?
        {
            return Self::open(&git_dir).map(Some);
        }
        match Repository::discover(folder) {
            Ok(git) => {
                let repo = Self::new(git);
                if repo
                    .try_setting("extensions.objectformat")?
                    .is_some_and(|format| format.eq_ignore_ascii_case("sha256"))
                {
                    return Err(
                        Error::input("this repository names its objects by SHA-256").hint(HINT)
                    );
                }
                Ok(Some(repo))
            }
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => {
                let message = format!("this repository cannot be opened: {}", error.message());
                Err(Error::input(message).hint(HINT).caused_by(error))
            }
        }
    }

    pub fn open(git_dir: &Path) -> Result<Self> {
        let git = Repository::open(git_dir).context(git_dir.display())?;
        Ok(Self::new(git))
    }

    /// A handle for reading hundreds of files once. The memory that this takes is given back when it is dropped.
    pub fn open_for_bulk_reading(git_dir: &Path) -> Result<Self> {
        Ok(Self {
            bulk_reader: Some(BulkReader::start(git_dir)?.into()),
            ..Self::open(git_dir)?
        })
    }

    /// Opens the bare repository at `path`, and creates it first if necessary.
    pub fn bare(path: &Path) -> Result<Self> {
        let git = Repository::open_bare(path)
            .or_else(|_| Repository::init_bare(path))
            .context(path.display())?;
        Ok(Self::new(git))
    }

    /// Maps `items` on every core, and keeps their order. Each thread opens the repository for itself.
    pub fn in_parallel<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&Self, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if items.len() <= SMALLEST_PARALLEL_CHUNK {
            return items.iter().map(|item| work(self, item)).collect();
        }
        let git_dir = self.git_dir();
        let open = if self.bulk_reader.is_some() {
            Self::open_for_bulk_reading
        } else {
            Self::open
        };
        let chunk_count = rayon::current_num_threads() * CHUNKS_PER_THREAD;
        let chunk_size = items
            .len()
            .div_ceil(chunk_count)
            .max(SMALLEST_PARALLEL_CHUNK);
        let chunks: Vec<Vec<R>> = items
            .par_chunks(chunk_size)
            .map(|chunk| {
                let repo = open(git_dir)?;
                chunk.iter().map(|item| work(&repo, item)).collect()
            })
            .collect::<Result<_>>()?;
        Ok(chunks.into_iter().flatten().collect())
    }

    pub fn git_dir(&self) -> &Path {
        self.git.path()
    }

    /// The folder that all linked work trees share.
    pub fn common_dir(&self) -> PathBuf {
        let folder = self.git.commondir();
        folder.canonicalize().unwrap_or_else(|error| {
            tracing::debug!(%error, ?folder, "using the folder without resolving its links");
            folder.into()
        })
    }

    pub fn work_tree(&self) -> Option<&Path> {
        self.git.workdir()
    }

    /// Lends this handle a work tree, so that it can read that tree's ignore rules. Nothing is written.
    pub fn use_work_tree(&mut self, folder: &Path) -> Result<()> {
        Ok(self.git.set_workdir(folder, false)?)
    }

    /// The folder to run the `git` program in.
    pub(super) fn command_folder(&self) -> &Path {
        self.work_tree().unwrap_or(self.git_dir())
    }

    fn remote_names(&self) -> Result<Vec<String>> {
        let names = self.git.remotes()?;
        let names = names.iter_bytes().map(String::from_utf8_lossy);
        Ok(names.map(String::from).collect())
    }

    /// Each remote's name and URL. The remote that most likely has the pull requests comes first.
    pub fn remotes(&self) -> Vec<(String, String)> {
        let mut names = or_logged(self.remote_names(), "list the remotes");
        names.sort_by_cached_key(|name| {
            let is_chosen_in_gh = self
                .setting(&format!("remote.{name}.gh-resolved"))
                .is_some();
            (
                !is_chosen_in_gh,
                name != "upstream",
                name != "github",
                name != "origin",
            )
        });
        let mut remotes = Vec::new();
        for name in names {
            // `insteadOf` can rewrite a URL to or from the one that names the forge, so both URLs are listed.
            let written = self.setting(&format!("remote.{name}.url"));
            let rewritten = or_logged(self.rewritten_url(&name), "read a remote's URL");
            if let Some(url) = written
                && Some(&url) != rewritten.as_ref()
            {
                remotes.push((name.clone(), url));
            }
            if let Some(url) = rewritten {
                remotes.push((name, url));
            }
        }
        remotes
    }

    fn rewritten_url(&self, remote: &str) -> Result<Option<String>> {
        match optional(self.git.find_remote(remote))? {
            Some(remote) => Ok(Some(remote.url()?.into())),
            None => Ok(None),
        }
    }

    /// A value from git's configuration, or `None` if it is not set.
    pub fn try_setting(&self, key: &str) -> Result<Option<String>> {
        optional(self.git.config()?.get_string(key))
    }

    /// Like `try_setting`, but an error is only logged.
    pub fn setting(&self, key: &str) -> Option<String> {
        or_logged(self.try_setting(key), "read a setting")
    }

    /// Keeps git from deleting `commit` after a force push, because stored line numbers refer to it.
    ///
    /// A failure is only logged. A read-only clone can still be reviewed, and its findings keep their line numbers.
    pub fn keep(&self, commit: &CommitId) {
        or_logged(self.add_keeping_ref(commit), "keep a commit");
    }

    fn add_keeping_ref(&self, commit: &CommitId) -> Result<()> {
        let name = format!("refs/tribunal/kept/{commit}");
        if self.git.find_reference(&name).is_err() {
            self.git.reference(&name, oid(commit)?, true, "")?;
        }
        Ok(())
    }
}
