//! One project's scratch folder: its seeds, and the workspaces that are made from them.

use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::mirror::mirror;
use super::scratch::LockedFolder;
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::{RUN, Workspace, remove_all};

/// There is at most one seed of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum SeedKind {
    /// Made from a trusted commit. Every change may start from it.
    Trusted,
    /// For a base with dependencies of its own, as in a stack. Only that change may use it.
    OwnBase,
    /// For a head with dependencies of its own. Only that change may use it.
    OwnHead,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Seed {
    /// A digest of all that decides what was installed.
    pub key: String,
    /// The commit that is checked out in it.
    pub commit: CommitId,
    pub toolchain: Toolchain,
    /// The suites that have been built at that commit.
    pub built: Vec<String>,
}

/// A place for one workspace. With a sandbox that can remap paths there are two, so that both sides run at once.
pub struct WorkspaceSlot {
    pub workspace: Workspace,
    /// The git folder that holds the checkout's index, outside the sandbox.
    pub private_git_dir: PathBuf,
    folder: PathBuf,
}

pub struct ProjectFolder {
    locked: LockedFolder,
}

impl ProjectFolder {
    pub fn new(locked: LockedFolder) -> Self {
        Self { locked }
    }

    pub fn downloads(&self) -> Result<PathBuf> {
        let folder = self.locked.path.join("downloads");
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    pub fn slot(&self, number: usize) -> Result<WorkspaceSlot> {
        let folder = self.locked.path.join(number.to_string());
        let workspace = Workspace {
            on_disk: folder.join("w"),
            sandbox_root: self.locked.path.join("0/w"),
        };
        let private_git_dir = folder.join("git");
        fs::create_dir_all(&workspace.on_disk)?;
        fs::create_dir_all(&private_git_dir)?;
        // A killed run can leave git's lock behind.
        remove_all(&private_git_dir.join("index.lock"))?;
        Ok(WorkspaceSlot {
            workspace,
            private_git_dir,
            folder,
        })
    }

    fn seed_folder(&self, kind: SeedKind) -> PathBuf {
        self.locked.path.join(format!("seed-{kind}"))
    }

    /// `None` if there is none, or if it is incomplete or another version of Tribunal made it.
    pub fn seed(&self, kind: SeedKind) -> Option<Seed> {
        serde_json::from_slice(&std::fs::read(self.seed_folder(kind).join("seed.json")).ok()?).ok()
    }

    /// Makes the slot's workspace an exact copy of a seed.
    pub fn restore(&self, kind: SeedKind, slot: &WorkspaceSlot) -> Result<()> {
        let seed_folder = self.seed_folder(kind);
        let size = mirror(
            &seed_folder.join("w"),
            &slot.workspace.on_disk,
            &slot.folder.join("mirror"),
        )?;
        copy_index(&seed_folder, &slot.private_git_dir)?;
        // The seed, two workspaces and the downloads are each about this large.
        self.locked.note_use(size * 4)?;
        slot.reset_run_folder()
    }

    /// Makes a seed from the slot's workspace.
    pub fn save(&self, kind: SeedKind, slot: &WorkspaceSlot, seed: &Seed) -> Result<()> {
        let seed_folder = self.seed_folder(kind);
        // Without this file, a seed that a kill leaves half written is not used.
        let description = seed_folder.join("seed.json");
        remove_all(&description)?;
        slot.workspace.remove(RUN)?;
        mirror(
            &slot.workspace.on_disk,
            &seed_folder.join("w"),
            &slot.folder.join("mirror"),
        )?;
        copy_index(&slot.private_git_dir, &seed_folder)?;
        Ok(fs::write(
            description,
            serde_json::to_vec(seed).map_err(std::io::Error::from)?,
        )?)
    }
}

impl WorkspaceSlot {
    /// Removes all that is in the workspace.
    pub fn clear(&self) -> Result<()> {
        remove_all(&self.workspace.on_disk)?;
        fs::create_dir(&self.workspace.on_disk)?;
        self.reset_run_folder()
    }

    fn reset_run_folder(&self) -> Result<()> {
        self.workspace.remove(RUN)?;
        self.workspace.make_folder("run/home")?;
        self.workspace.make_folder("run/tmp")?;
        Ok(())
    }
}

/// Keeps the index's time too, since git compares it with its files' times to catch an edit in the same second.
fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let (from, to) = (from.join("index"), to.join("index"));
    fs::copy(&from, &to)?;
    Ok(fs::File::open(to)?
        .file()
        .set_modified(fs::metadata(from)?.modified()?)?)
}
