//! What every use case starts from: the user's settings and folders, and connections to the store and to forges.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use crate::config::{Folders, Overrides, UserSettings};
use crate::error::{Error, ErrorContext, Result};
use crate::files::private_folder;
use crate::forge::{Forge, remote};
use crate::git::Repo;
use crate::store::{NOTIFY_FILE, Store};

pub struct App {
    pub folders: Folders,
    pub settings: UserSettings,
    /// The folder that Tribunal was started in.
    pub folder: PathBuf,
    /// By host.
    forges: Mutex<HashMap<String, Arc<dyn Forge>>>,
}

impl App {
    pub fn start(overrides: Overrides) -> Result<Arc<Self>> {
        let folders = Folders::find()?;
        let settings = UserSettings::load(&folders, overrides)?;
        let folder = std::env::current_dir().context("the current folder")?;
        Ok(Self::new(folders, settings, folder))
    }

    pub(super) fn new(folders: Folders, settings: UserSettings, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            folders,
            settings,
            folder,
            forges: Mutex::default(),
        })
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.folders.data)
    }

    /// For the console's first frame, which must not wait for a new store to be made, and shows the diff even if the
    /// store cannot be opened.
    pub(super) fn existing_store(&self) -> Option<Store> {
        let opened = Store::file_in(&self.folders.data)
            .exists()
            .then(|| self.store())?;
        opened
            .inspect_err(
                |error| tracing::debug!(%error, "the change is resolved without the store"),
            )
            .ok()
    }

    /// The file that changes whenever anything is written to the store. It is created, so that it can be watched.
    pub fn notify_file(&self) -> Result<PathBuf> {
        let notify_file = self.folders.data.join(NOTIFY_FILE);
        private_folder(&self.folders.data)?;
        fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(&notify_file)?;
        Ok(notify_file)
    }

    /// The one connection to the forge at `host`.
    pub(super) fn forge(&self, host: &str) -> Result<Arc<dyn Forge>> {
        let mut forges = self.forges.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(forge) = forges.get(host) {
            return Ok(forge.clone());
        }
        let forge = remote::connect(host, &self.settings.forge, &self.folders.cache)?;
        forges.insert(host.into(), forge.clone());
        Ok(forge)
    }

    /// The clone that Tribunal was started in.
    pub(super) fn clone_here(&self) -> Result<Repo> {
        Repo::discover(&self.folder)?.ok_or_else(|| {
            Error::input("this folder is not in a git repository")
                .hint("Go into a clone, or name a pull request as owner/repo#128 or by its URL.")
        })
    }

    /// The folders that no sandbox may expose, the home folder first.
    pub(super) fn private_folders(&self) -> Vec<PathBuf> {
        let Folders {
            home,
            config,
            data,
            cache,
        } = self.folders.clone();
        vec![home, config, data, cache]
    }
}
