//! Scratch space: one workspace for each side of each change, kept between runs so that builds are incremental.
//!
//! It lives under the temporary folder and not the home folder, because tools look for settings in every folder
//! above their own, and the sandbox would refuse them. No change ever uses another's workspace.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::layout::{Content, FileTree};
use crate::domain::diff::FileMode;
use crate::domain::ids::digest;
use crate::domain::path::{folder_of, folders_above};
use crate::error::{Error, ErrorContext, Result};
use crate::git::Repo;

const KEPT_FOR: Duration = Duration::from_secs(3 * 86_400);
const REPORT_LIMIT: u64 = 128_000_000;
/// Present while a workspace is in use, so one left behind marks a run that was killed.
const BUSY: &str = "busy";
/// A workspace's size in bytes when it was last used.
const SIZE: &str = "size";

pub struct Scratch {
    root: PathBuf,
    change: String,
    limit: u64,
}

impl Scratch {
    pub fn open(change: &str, limit_mb: u64) -> Result<Self> {
        let user = rustix::process::getuid().as_raw();
        let root = std::env::temp_dir()
            .canonicalize()
            .context("the temporary folder")?
            .join(format!("tribunal-{user}"));
        crate::files::private_folder(&root).context(root.display())?;
        let found = fs::symlink_metadata(&root)?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(Error::unfinished(format!(
                "{} is not a folder of yours alone",
                root.display()
            ))
            .hint("Remove it, or set TMPDIR to another folder."));
        }
        Ok(Self {
            root,
            change: digest([change]),
            limit: limit_mb << 20,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Waits for the sole use of this change's workspace called `name`.
    pub fn workspace(&self, name: &str) -> Result<Workspace> {
        self.shared(&format!("{}-{name}", &self.change[..10]))
    }

    /// The same for a folder that belongs to no one change. No sandbox may ever be given it to write.
    pub fn shared(&self, name: &str) -> Result<Workspace> {
        let folder = self.root.join(name);
        let lock = lock(&folder, File::lock)?;
        if folder.join(BUSY).exists() {
            remove(&folder)?;
        }
        fs::create_dir_all(folder.join("w"))?;
        File::create(folder.join(BUSY))?;
        Ok(Workspace {
            folder,
            _lock: lock,
        })
    }

    /// The tree of a shared folder that has the file `mark`, and a lock that keeps it from being changed or swept.
    pub fn borrow(&self, name: &str, mark: &str) -> Option<(PathBuf, File)> {
        let folder = self.root.join(name);
        let lock = folder
            .exists()
            .then(|| lock(&folder, File::lock_shared))?
            .ok()?;
        let tree = folder.join("w/tree");
        // The sweep goes by a folder's time.
        File::open(&folder)
            .and_then(|folder| folder.set_modified(SystemTime::now()))
            .ok()?;
        (tree.join(mark).exists() && !folder.join(BUSY).exists()).then_some((tree, lock))
    }

    /// Removes what killed runs left, what is old, and then the least recently used until the rest fits.
    fn sweep(&self) -> io::Result<()> {
        let mut kept = Vec::new();
        for folder in fs::read_dir(&self.root)?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
        {
            let size = fs::read_to_string(folder.join(SIZE))
                .ok()
                .and_then(|size| size.parse::<u64>().ok());
            let idle = SystemTime::now()
                .duration_since(fs::metadata(&folder)?.modified()?)
                .unwrap_or_default();
            kept.push((idle, size.filter(|_| !folder.join(BUSY).exists()), folder));
        }
        kept.sort();
        let mut total = 0;
        for (idle, size, folder) in kept {
            total += size.unwrap_or(0);
            if (size.is_none() || idle > KEPT_FOR || total > self.limit)
                && let Ok(_lock) = lock(&folder, |file| Ok(file.try_lock()?))
            {
                remove(&folder)?;
                remove(&folder.with_extension("lock"))?;
            }
        }
        Ok(())
    }
}

/// Locks a folder. A sweep may remove the lock's file meanwhile, and then the lock is taken again.
fn lock(folder: &Path, take: impl Fn(&File) -> io::Result<()>) -> io::Result<File> {
    loop {
        let file = File::create(folder.with_extension("lock"))?;
        take(&file)?;
        if file.metadata()?.nlink() > 0 {
            return Ok(file);
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is tried again after the next run.
        let _ = self.sweep();
    }
}

/// Confined code can write everything under `w`, so nothing there is believed, followed or run outside the sandbox.
pub struct Workspace {
    folder: PathBuf,
    _lock: File,
}

/// For each file laid out, a digest of its content's id and of the inode facts that any later write would change.
type Ledger = HashMap<String, String>;

fn seal(content: &Content, found: &Metadata) -> String {
    let facts = [
        found.ino(),
        found.size(),
        found.ctime().cast_unsigned(),
        found.ctime_nsec().cast_unsigned(),
    ];
    digest([
        content.identity().as_slice(),
        facts.map(u64::to_le_bytes).as_flattened(),
    ])
}

impl Workspace {
    pub fn writable(&self) -> PathBuf {
        self.folder.join("w")
    }

    pub fn tree(&self) -> PathBuf {
        self.folder.join("w/tree")
    }

    /// Build caches, which last from run to run.
    pub fn build(&self) -> PathBuf {
        self.folder.join("w/build")
    }

    /// Home, temporary files and reports, which are new for every run.
    pub fn run(&self) -> PathBuf {
        self.folder.join("w/run")
    }

    /// Makes the tree exactly `layout`. Files that are right already keep their times, and all others get new ones.
    pub fn lay_out(&self, repo: &Repo, layout: &FileTree) -> Result<()> {
        self.sync(repo, layout).context("the scratch folder")
    }

    fn sync(&self, repo: &Repo, layout: &FileTree) -> Result<()> {
        fs::set_permissions(self.writable(), fs::Permissions::from_mode(0o700))?;
        for entry in fs::read_dir(self.writable())?.flatten() {
            if !(entry.file_type()?.is_dir() && [self.tree(), self.build()].contains(&entry.path()))
            {
                remove(&entry.path())?;
            }
        }
        for folder in [
            self.tree(),
            self.build(),
            self.run().join("home"),
            self.run().join("tmp"),
        ] {
            fs::create_dir_all(folder)?;
        }
        let ledger_file = self.folder.join("ledger");
        let old: Ledger = fs::read(&ledger_file)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        let folders: BTreeSet<&str> = layout
            .iter()
            .flat_map(|(path, _)| folders_above(path))
            .collect();
        let mut ledger = self.prune(layout, &folders, &old)?;

        let missing: Vec<_> = layout
            .iter()
            .filter(|(path, _)| !ledger.contains_key(*path) && !folders.contains(path))
            .collect();
        let tree = self.tree();
        for folder in missing
            .iter()
            .map(|(path, _)| folder_of(path))
            .collect::<HashSet<_>>()
        {
            fs::create_dir_all(tree.join(folder))?;
            // Python takes a compiled file as current if its source has the same size and second.
            remove(&tree.join(folder).join("__pycache__"))?;
        }
        let stored = missing.iter().filter_map(|(_, content)| match content {
            Content::Stored(entry) if entry.mode != FileMode::Submodule => Some(entry.blob),
            _ => None,
        });
        repo.fetch_blobs(stored)?;
        ledger.extend(repo.in_parallel(&missing, |repo, (path, content)| {
            Ok((
                (*path).to_owned(),
                write(repo, &tree.join(path), content).context(path)?,
            ))
        })?);
        if ledger != old {
            fs::write(ledger_file, serde_json::to_vec(&ledger).unwrap_or_default())?;
        }
        Ok(())
    }

    /// Removes whatever is not exactly as it was laid out, and returns the ledger of the rest.
    fn prune(
        &self,
        layout: &FileTree,
        folders: &BTreeSet<&str>,
        old: &Ledger,
    ) -> io::Result<Ledger> {
        let mut ledger = Ledger::with_capacity(old.len());
        let mut pending = vec![(String::new(), self.tree())];
        while let Some((folder, at)) = pending.pop() {
            fs::set_permissions(&at, fs::Permissions::from_mode(0o755))?;
            let mut was_pruned = false;
            for entry in fs::read_dir(&at)? {
                let entry = entry?;
                let path = crate::domain::path::join(&folder, &entry.file_name().to_string_lossy());
                let found = entry.metadata()?;
                match layout.get(&path).map(|content| seal(content, &found)) {
                    _ if found.is_dir() && folders.contains(path.as_str()) => {
                        pending.push((path, entry.path()))
                    }
                    Some(seal) if old.get(&path) == Some(&seal) => drop(ledger.insert(path, seal)),
                    None if found.is_dir() && entry.file_name() == "__pycache__" => {}
                    _ => was_pruned = remove(&entry.path()).map(|()| true)?,
                }
            }
            if was_pruned && !folder.is_empty() {
                remove(&at.join("__pycache__"))?;
            }
        }
        Ok(ledger)
    }

    /// Reads a file that confined code wrote: a regular one of sane size, reached through no link.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        let found = fs::symlink_metadata(path).map_err(|_| "it wrote no report")?;
        if !found.is_file()
            || path.canonicalize().ok().as_deref() != Some(path)
            || !path.starts_with(self.writable())
        {
            return Err("its report is a link or a special file".into());
        }
        if found.len() > REPORT_LIMIT {
            return Err(format!(
                "its report is larger than {} MB",
                REPORT_LIMIT / 1_000_000
            ));
        }
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|mut file| file.read_to_end(&mut bytes))
            .map_err(|error| format!("its report cannot be read: {error}"))?;
        Ok(bytes)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // If any of this fails the workspace stays marked as busy, and the next sweep removes it.
        let _ = remove(&self.run())
            .and_then(|()| fs::write(self.folder.join(SIZE), size_of(&self.folder).to_string()))
            .and_then(|()| fs::remove_file(self.folder.join(BUSY)));
    }
}

fn write(repo: &Repo, path: &Path, content: &Content) -> Result<String> {
    let create = |mode, bytes: &[u8]| {
        File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)?
            .write_all(bytes)
    };
    match content {
        Content::Written(text) => create(0o644, text.as_bytes())?,
        Content::Stored(entry) => match entry.mode {
            FileMode::File => create(0o644, repo.blob(entry.blob)?.content())?,
            FileMode::Executable => create(0o755, repo.blob(entry.blob)?.content())?,
            FileMode::Symlink => std::os::unix::fs::symlink(
                std::ffi::OsStr::from_bytes(repo.blob(entry.blob)?.content()),
                path,
            )?,
            FileMode::Submodule => fs::create_dir(path)?,
        },
    }
    Ok(seal(content, &fs::symlink_metadata(path)?))
}

/// Everything under `root`, without following links. Folders are opened up first, since tests can lock them.
pub fn walk(root: &Path, mut enter: impl FnMut(&Path, &Metadata) -> bool) {
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = entry.metadata() else {
                continue;
            };
            if enter(&entry.path(), &found) && found.is_dir() {
                if found.mode() & 0o700 != 0o700 {
                    let _ = fs::set_permissions(entry.path(), fs::Permissions::from_mode(0o700));
                }
                pending.push(entry.path());
            }
        }
    }
}

fn size_of(folder: &Path) -> u64 {
    let mut size = 0;
    walk(folder, |_, found| {
        size += found.blocks() * 512;
        true
    });
    size
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
            walk(path, |_, _| true);
            fs::remove_dir_all(path)
        }),
    }
}
