//! Waits for the work tree to be edited, staged or committed.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use walkdir::WalkDir;

use crate::app::application::App;
use crate::error::Result;
use crate::git::Repo;
use crate::git::jj::JjWorkspace;

/// An editor's save, or a formatter's run, is several events in a row.
const QUIET_TIME: Duration = Duration::from_millis(80);
const LONGEST_BURST: Duration = Duration::from_secs(1);
/// How long a wait lasts. Where the system cannot watch every folder, the files are read again this often.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct EditWatcher {
    repo: Repo,
    root: PathBuf,
    /// `None` once the system has refused a watch.
    watcher: Option<RecommendedWatcher>,
    events: Receiver<notify::Result<Event>>,
}

impl EditWatcher {
    pub fn start(app: &App) -> Result<Self> {
        let mut repo = app.clone_here()?;
        if let Some(workspace) = JjWorkspace::around(&app.folder) {
            repo.use_work_tree(&workspace.root)?;
        }
        let (sender, events) = mpsc::channel();
        let watcher = notify::recommended_watcher(sender)
            .inspect_err(|error| tracing::debug!(%error, "the work tree is polled"));
        let mut watching = Self {
            root: repo.work_tree().unwrap_or(repo.git_dir()).into(),
            repo,
            watcher: watcher.ok(),
            events,
        };
        watching.watch_folders();
        Ok(watching)
    }

    /// Returns whether the files may have changed. It returns soon either way, so that the caller can stop.
    pub fn wait(&mut self) -> bool {
        if self.watcher.is_none() {
            std::thread::sleep(LONGEST_WAIT);
            return true;
        }
        let Ok(first) = self.events.recv_timeout(LONGEST_WAIT) else {
            return false;
        };
        if !self.matters(&first) {
            return false;
        }
        let started = Instant::now();
        while started.elapsed() < LONGEST_BURST && self.events.recv_timeout(QUIET_TIME).is_ok() {}
        self.watch_folders();
        true
    }

    fn matters(&self, event: &notify::Result<Event>) -> bool {
        let Ok(event) = event else { return true };
        let matters = |path: &PathBuf| match path.strip_prefix(self.repo.git_dir()) {
            Ok(inside) => inside == Path::new("index") || inside.ends_with("HEAD"),
            Err(_) => !self.is_left_out(path, false),
        };
        event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(matters))
    }

    fn is_left_out(&self, path: &Path, is_folder: bool) -> bool {
        let inside = path
            .strip_prefix(&self.root)
            .unwrap_or(path)
            .to_string_lossy();
        // A file that is tracked counts even if a rule would ignore it.
        path.file_name()
            .is_some_and(|name| name == ".git" || name == ".jj")
            || (!inside.is_empty()
                && self.repo.ignores(&inside, is_folder)
                && !self.repo.tracks(&inside))
    }

    /// Folders are watched one by one, because an ignored one can hold a great many others.
    fn watch_folders(&mut self) {
        let walk = WalkDir::new(&self.root).into_iter().filter_entry(|entry| {
            entry.file_type().is_dir() && !self.is_left_out(entry.path(), true)
        });
        let mut folders: Vec<PathBuf> = walk.flatten().map(walkdir::DirEntry::into_path).collect();
        folders.extend([self.repo.git_dir().into(), self.repo.git_dir().join("logs")]);
        // A folder that was deleted and made again has its old path and no watch, so all are watched anew.
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            if let Some(watcher) = &mut self.watcher
                && let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive)
                && folder.is_dir()
            {
                tracing::debug!(%error, "the work tree is polled");
                self.watcher = None;
            }
        }
    }
}
