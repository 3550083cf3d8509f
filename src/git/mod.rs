//! Reading a repository with git2, and fetching and pushing with the `git` program.
//!
//! Nothing here touches the work tree, the index or a branch. Tribunal's refs live under `refs/tribunal/`.

mod content;
pub mod folding;
mod history;
pub mod locator;
mod program;
mod trees;
pub mod trust;
mod writing;

use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

pub use self::content::diff_texts;
pub use self::program::{Credential, git};
pub use self::writing::FileEdits;
use crate::domain::ids::{BlobId, CommitId, TreeId, Treeish};
use crate::error::{Error, ErrorContext, Result};

pub struct Repo {
    git: Repository,
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Error::unfinished(format!("git: {}", error.message())).caused_by(error)
    }
}

/// Stops libgit2 hashing every object that it reads, which git does not do either and which doubles the cost.
///
/// # Safety
/// No other thread may be using git2.
pub unsafe fn trust_stored_objects() {
    unsafe { git2::opts::strict_hash_verification(false) }
}

impl Repo {
    /// The repository around `folder`, if there is one.
    pub fn discover(folder: &Path) -> Result<Option<Self>> {
        match Repository::discover(folder) {
            Ok(git) => Ok(Some(Self { git })),
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            Err(error) => Err(Error::input(format!("this repository cannot be opened: {}", error.message()))
                .hint("Tribunal reads SHA-1 repositories that keep their refs in files and belong to you; clone it again if need be.")),
        }
    }

    pub fn open(git_dir: &Path) -> Result<Self> {
        Ok(Self {
            git: Repository::open(git_dir).context(git_dir.display())?,
        })
    }

    /// Opens the bare repository at `path`, creating it if need be.
    pub fn bare(path: &Path) -> Result<Self> {
        Ok(Self {
            git: Repository::open_bare(path)
                .or_else(|_| Repository::init_bare(path))
                .context(path.display())?,
        })
    }

    /// Maps `items` on every core, each thread with a handle of its own. The order is kept.
    pub fn in_parallel<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&Self, &T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        use rayon::prelude::*;
        const FEW: usize = 48;
        if items.len() <= FEW {
            return items.iter().map(|item| work(self, item)).collect();
        }
        let git_dir = self.git_dir();
        let share = |items: &[T]| {
            Self::open(git_dir).and_then(|repo| {
                items
                    .iter()
                    .map(|item| work(&repo, item))
                    .collect::<Result<Vec<R>>>()
            })
        };
        let shares = items
            .par_chunks(
                items
                    .len()
                    .div_ceil(rayon::current_num_threads() * 4)
                    .max(FEW),
            )
            .map(share);
        Ok(shares
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect())
    }

    pub fn git_dir(&self) -> &Path {
        self.git.path()
    }

    /// The folder that all linked work trees share.
    pub fn common_dir(&self) -> PathBuf {
        self.git
            .commondir()
            .canonicalize()
            .unwrap_or_else(|_| self.git.commondir().into())
    }

    pub fn work_tree(&self) -> Option<&Path> {
        self.git.workdir()
    }

    /// Names and URLs as configured, the likeliest home of pull requests first.
    pub fn remotes(&self) -> Vec<(String, String)> {
        let Ok(names) = self.git.remotes() else {
            return Vec::new();
        };
        let names = names
            .iter_bytes()
            .map(|name| String::from_utf8_lossy(name).into_owned());
        let mut remotes: Vec<_> = names
            .flat_map(|name| {
                // `insteadOf` can rewrite a URL to or from the one that names the forge, so both count.
                let rewritten = self
                    .git
                    .find_remote(&name)
                    .ok()
                    .and_then(|remote| remote.url().ok().map(String::from));
                let written = self
                    .setting(&format!("remote.{name}.url"))
                    .filter(|url| Some(url) != rewritten.as_ref());
                [written, rewritten]
                    .into_iter()
                    .flatten()
                    .map(move |url| (name.clone(), url))
            })
            .collect();
        remotes.sort_by_key(|(name, _)| {
            let chosen_in_gh = self
                .setting(&format!("remote.{name}.gh-resolved"))
                .is_some();
            (
                !chosen_in_gh,
                name != "upstream",
                name != "github",
                name != "origin",
            )
        });
        remotes
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        self.git.config().ok()?.get_string(key).ok()
    }

    /// Keeps `commit` from being collected after a force push, since stored line numbers count in it.
    pub fn keep(&self, commit: &CommitId) {
        let name = format!("refs/tribunal/kept/{commit}");
        if let (Err(_), Ok(id)) = (self.git.find_reference(&name), oid(commit)) {
            // A read-only clone can still be reviewed; its findings are then followed without the old commit.
            let _ = self.git.reference(&name, id, true, "");
        }
    }
}

fn tree_id(oid: Oid) -> TreeId {
    TreeId::new(oid.to_string())
}

fn oid(id: &impl Treeish) -> Result<Oid> {
    Ok(id.hex().parse::<Oid>()?)
}

fn commit_id(oid: Oid) -> CommitId {
    CommitId::new(oid.to_string())
}

fn blob_oid(blob: BlobId) -> Oid {
    Oid::from_bytes(&blob.0).expect("a blob id has an object id's length")
}

fn blob_id(oid: Oid) -> BlobId {
    BlobId(
        oid.as_bytes()
            .try_into()
            .expect("only SHA-1 repositories open"),
    )
}
