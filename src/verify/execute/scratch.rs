//! Scratch space: locked folders that are kept between runs, and removed when they are old or there are too many.
//!
//! It lives under the temporary folder and not the home folder, because tools look for settings in every folder
//! above their own, and the sandbox would refuse them.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use fs_err as fs;

use crate::error::{Error, ErrorContext, Result};
use crate::verify::progress::Watch;
use crate::verify::workspace::remove_all;

const KEPT_FOR: Duration = Duration::from_secs(3 * 86_400);
const LOCK_RETRY: Duration = Duration::from_millis(50);
/// The file in which a folder notes its size in bytes. It is written at each use, so its time is that of the last use.
const SIZE_FILE: &str = "size";

pub struct Scratch {
    root: PathBuf,
    limit_bytes: u64,
}

/// A folder of the scratch space that no other Tribunal changes or removes while this value lives.
pub struct LockedFolder {
    pub path: PathBuf,
    lock: File,
}

impl Scratch {
    pub fn open(limit_mb: u64) -> Result<Self> {
        let user = rustix::process::getuid().as_raw();
        let temporary = std::env::temp_dir()
            .canonicalize()
            .context("the temporary folder")?;
        let root = temporary.join(format!("tribunal-{user}"));
        crate::files::private_folder(&root).context(root.display())?;
        let metadata = fs::symlink_metadata(&root)?;
        if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
            return Err(Error::unfinished(format!(
                "{} is not a folder of yours alone",
                root.display()
            ))
            .hint("Remove it, or set TMPDIR to another folder."));
        }
        Ok(Self {
            root,
            limit_bytes: limit_mb << 20,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Waits for the sole use of the folder called `name`.
    pub fn lock(&self, name: &str, watch: Watch<'_>) -> Result<LockedFolder> {
        let path = self.root.join(name);
        let mut has_said_so = false;
        loop {
            if let Some(lock) = try_lock(&path)? {
                fs::create_dir_all(&path)?;
                return Ok(LockedFolder { path, lock });
            }
            if watch.cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            if !has_said_so {
                watch.stage("waiting for another run in this repository");
                has_said_so = true;
            }
            std::thread::sleep(LOCK_RETRY);
        }
    }

    /// Removes what is old, and then the least recently used until the rest fits. The newest folder always stays.
    pub fn sweep(&self) -> Result<()> {
        let mut folders = Vec::new();
        for entry in fs::read_dir(&self.root)? {
            let path = entry?.path();
            if path.is_dir() {
                let (last_used, size) = usage_of(&path)?;
                folders.push((last_used.elapsed().unwrap_or(Duration::ZERO), size, path));
            }
        }
        folders.sort();
        let mut total = 0;
        for (rank, (idle, size, path)) in folders.into_iter().enumerate() {
            total += size;
            let is_unwanted = idle > KEPT_FOR || (total > self.limit_bytes && rank > 0);
            if is_unwanted && let Some(_lock) = try_lock(&path)? {
                remove_all(&path)?;
                remove_all(&path.with_extension("lock"))?;
            }
        }
        Ok(())
    }
}

impl LockedFolder {
    /// Records that the folder was used now, and how large it is.
    pub fn note_use(&self, bytes: u64) -> Result<()> {
        Ok(fs::write(self.path.join(SIZE_FILE), bytes.to_string())?)
    }

    /// Lets others lock the folder while this process goes on reading it. It was just used, so no sweep removes it.
    pub fn unlock(self) -> Result<PathBuf> {
        self.lock.unlock()?;
        Ok(self.path)
    }
}

fn usage_of(folder: &Path) -> Result<(SystemTime, u64)> {
    let size_file = folder.join(SIZE_FILE);
    if !size_file.exists() {
        return Ok((fs::metadata(folder)?.modified()?, 0));
    }
    // Another process may be writing the number at this moment.
    let size = fs::read_to_string(&size_file)?.parse().unwrap_or(0);
    Ok((fs::metadata(size_file)?.modified()?, size))
}

/// `None` if another process has the folder, or if a sweep removed the lock's file meanwhile.
fn try_lock(folder: &Path) -> Result<Option<File>> {
    let file = File::create(folder.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok((file.metadata()?.nlink() > 0).then_some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
