//! Tells whether a file lies in one of the folders that a job may write.

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use super::call::handle_path;
use crate::sandbox::job::Job;

pub struct WritableFolders {
    /// With links resolved.
    real: Vec<PathBuf>,
    /// As the job was told them.
    given: Vec<PathBuf>,
}

impl WritableFolders {
    pub fn of(job: &Job) -> io::Result<Self> {
        let given: Vec<PathBuf> = job.writable_folders().cloned().collect();
        let real = given
            .iter()
            .map(fs_err::canonicalize)
            .collect::<io::Result<_>>()?;
        Ok(Self { real, given })
    }

    /// Asks the kernel where the file is. The answer stays true, since a job can move or link nothing in or out.
    pub fn contain(&self, handle: &OwnedFd) -> io::Result<bool> {
        let path = std::fs::read_link(handle_path(handle))?;
        Ok(self.real.iter().any(|folder| path.starts_with(folder)))
    }

    /// Judges by the path's text alone. That is good enough to report a refusal, but never to allow a call.
    pub fn seem_to_contain(&self, path: &Path) -> bool {
        let mut folders = self.real.iter().chain(&self.given);
        path.is_relative() || folders.any(|folder| path.starts_with(folder))
    }
}
