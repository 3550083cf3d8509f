//! The use cases, written once for the console and the command line.
//!
//! [`App`] is the user's settings and connections. It opens a target as an [`Opened`] change, which is cheap to
//! send between threads, and each thread works on that through a [`Case`] of its own. Every call blocks.

pub mod assess;
pub mod backlog;
pub mod ci;
pub mod conversation;
pub mod demo;
pub mod doctor;
pub mod fix;
pub mod import;
pub mod land;
pub mod open;
mod open_change;
pub mod post;
pub mod review;
pub mod seen;
mod slots;
pub mod stats;
pub mod triage;
pub mod unfinished;
pub mod verify;
pub mod viewing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub use self::open::ResolvedChange;
pub use self::open_change::OpenChange;
use crate::config::{Folders, Overrides, UserSettings, variable};
use crate::domain::target::RepoName;
use crate::error::{Error, ErrorContext, Result};
use crate::forge::Github;
use crate::forge::remote::{self, Remote};
use crate::git::Repo;
use crate::store::Store;

pub struct App {
    pub folders: Folders,
    pub settings: UserSettings,
    /// Where the user is.
    pub folder: PathBuf,
    connections: Mutex<HashMap<String, Arc<Github>>>,
}

pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl App {
    pub fn start(overrides: Overrides) -> Result<Arc<Self>> {
        let folders = Folders::find()?;
        let settings = UserSettings::load(&folders, overrides)?;
        Ok(Self::new(
            folders,
            settings,
            std::env::current_dir().context("the current folder")?,
        ))
    }

    fn new(folders: Folders, settings: UserSettings, folder: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            folders,
            settings,
            folder,
            connections: Mutex::default(),
        })
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&self.folders.data)
    }

    /// The file that changes whenever anything is written to the store.
    pub fn notify_file(&self) -> Result<PathBuf> {
        let notify_file = self.folders.data.join(crate::store::NOTIFY_FILE);
        crate::files::private_folder(&self.folders.data)?;
        std::fs::File::options()
            .create(true)
            .append(true)
            .open(&notify_file)?;
        Ok(notify_file)
    }

    fn github(&self, host: &str) -> Result<Arc<Github>> {
        let mut connections = self
            .connections
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !connections.contains_key(host) {
            connections.insert(
                host.into(),
                Arc::new(Github::connect(
                    host,
                    &self.settings.github,
                    &self.folders.cache,
                )?),
            );
        }
        Ok(connections[host].clone())
    }

    fn clone_here(&self) -> Result<Repo> {
        Repo::discover(&self.folder)?.ok_or_else(|| {
            Error::input("this folder is not in a git repository")
                .hint("Go into a clone, or name a pull request as owner/repo#128 or by its URL.")
        })
    }

    fn remotes(&self, clone: Option<&Repo>) -> Vec<Remote> {
        remote::recognise(
            &clone.map(Repo::remotes).unwrap_or_default(),
            &self.settings.github,
        )
    }

    /// The host and repository that a bare pull request number means here.
    fn home(&self, remotes: &[Remote]) -> Result<Option<(String, RepoName)>> {
        let named = |name| RepoName::parse(&variable(name)?).map(|repo| (None, repo));
        let found = named("GH_REPO")
            .or(remotes
                .first()
                .map(|remote| (Some(remote.host.as_str()), remote.repo.clone())))
            .or_else(|| named("GITHUB_REPOSITORY"));
        found
            .map(|(host, repo)| Ok((remote::host(host)?, repo)))
            .transpose()
    }

    /// The folders that no sandbox may expose, the home folder first.
    fn private_folders(&self) -> Vec<PathBuf> {
        let Folders {
            home,
            config,
            data,
            cache,
        } = self.folders.clone();
        vec![home, config, data, cache]
    }
}
