//! The folder that one side's commands may write.
//!
//! Confined code can write all of it, so nothing in it is believed, followed or run outside the sandbox.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::domain::path::RepoPath;
use crate::error::{Error, Result};

/// The checkout.
pub const TREE: &str = "tree";
/// Installed dependencies that live outside the checkout.
pub const ENV: &str = "env";
/// Build caches. They are kept when the dependencies change.
pub const BUILD: &str = "build";
/// The home folder, temporary files and reports, which are new for every run.
pub const RUN: &str = "run";

const REPORT_LIMIT: u64 = 128_000_000;

/// Its methods take paths from the workspace's own root, such as `run/report.xml`.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// Where it is on disk.
    pub on_disk: PathBuf,
    /// Where commands see it. This is the same for every side, since build caches hold absolute paths.
    pub sandbox_root: PathBuf,
}

impl Workspace {
    /// A path as commands see it.
    pub fn sandbox_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.sandbox_root.join(path).components().collect()
    }

    /// A repository path as commands see it.
    pub fn sandbox_tree_path(&self, path: &str) -> PathBuf {
        self.sandbox_path(Path::new(TREE).join(path))
    }

    /// The repository path of a file that a command named, if that is in the checkout.
    pub fn repo_path(&self, shown: impl AsRef<Path>) -> Option<RepoPath> {
        let inside = shown
            .as_ref()
            .strip_prefix(self.sandbox_root.join(TREE))
            .ok()?;
        Some(crate::domain::path::join("", inside.to_str()?).into())
    }

    /// The real place of `path`, which must exist and must not lead out of the workspace through a link.
    pub fn resolve(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        // A link that confined code made points to a path as that code sees it.
        let (mut resolved, mut links) = (self.on_disk.clone(), 0);
        for part in path.components() {
            resolved.push(part);
            while let Ok(target) = std::fs::read_link(&resolved)
                && let Ok(inside) = target.strip_prefix(&self.sandbox_root)
                && links < 40
            {
                resolved = self.on_disk.join(inside);
                links += 1;
            }
        }
        match resolved.canonicalize() {
            Ok(real) if real.starts_with(&self.on_disk) => Ok(real),
            Ok(_) => Err(Error::unfinished(format!(
                "{} leads out of the scratch folder",
                path.display()
            ))),
            Err(error) => Err(
                Error::unfinished(format!("{} was not written", path.display())).caused_by(error),
            ),
        }
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.resolve(path).is_ok()
    }

    /// Reads a file that confined code wrote.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let name = path.as_ref().display();
        let real = self.resolve(&path)?;
        let metadata = fs::metadata(&real)?;
        if !metadata.is_file() {
            return Err(Error::unfinished(format!("{name} is not an ordinary file")));
        }
        if metadata.len() > REPORT_LIMIT {
            return Err(Error::unfinished(format!(
                "{name} is larger than {} MB",
                REPORT_LIMIT / 1_000_000
            )));
        }
        Ok(fs::read(real)?)
    }

    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read(path)?).into_owned())
    }

    /// The paths in a folder, sorted. A folder that does not exist has none.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        if let Ok(real) = self.resolve(&folder)
            && real.is_dir()
        {
            for entry in fs::read_dir(real)? {
                paths.push(folder.as_ref().join(entry?.file_name()));
            }
        }
        paths.sort();
        Ok(paths)
    }

    /// Makes a folder and those above it, and returns its real place.
    pub fn make_folder(&self, folder: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = folder.as_ref();
        if !self.has(folder)
            && let (Some(parent), Some(name)) = (folder.parent(), folder.file_name())
        {
            fs::create_dir(self.make_folder(parent)?.join(name))?;
        }
        self.resolve(folder)
    }

    /// The real place for a new file or link at `path`. Whatever was there is removed.
    pub fn vacant(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        let name = path
            .file_name()
            .ok_or_else(|| Error::unfinished(format!("{} names no file", path.display())))?;
        let place = self
            .make_folder(path.parent().unwrap_or(Path::new("")))?
            .join(name);
        remove_all(&place)?;
        Ok(place)
    }

    /// Writes a file, and returns its path as commands see it.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::File::create_new(self.vacant(&path)?)?.write_all(content.as_ref())?;
        Ok(self.sandbox_path(path))
    }

    /// Replaces a file's content, and keeps its permissions.
    pub fn overwrite(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let permissions = fs::metadata(self.resolve(&path)?)?.permissions();
        self.write(&path, content)?;
        Ok(fs::set_permissions(self.resolve(path)?, permissions)?)
    }

    pub fn remove(&self, path: impl AsRef<Path>) -> Result<()> {
        if path
            .as_ref()
            .parent()
            .is_some_and(|parent| self.has(parent))
        {
            self.vacant(path)?;
        }
        Ok(())
    }
}

/// Removes a file, link or folder if it is there, even a folder that a test made read-only.
pub fn remove_all(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error.into()),
        Ok(metadata) if !metadata.is_dir() => Ok(fs::remove_file(path)?),
        Ok(_) if fs::remove_dir_all(path).is_ok() => Ok(()),
        Ok(_) => {
            fs::set_permissions(path, std::fs::Permissions::from_mode(0o700))?;
            for entry in fs::read_dir(path)? {
                remove_all(&entry?.path())?;
            }
            Ok(fs::remove_dir(path)?)
        }
    }
}
