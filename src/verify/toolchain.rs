//! The programs that a project's commands need, and the least of the disk that must be readable to use them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The parts of an installation's prefix that programs use. The prefix itself can be as wide as `~/.local`.
const PREFIX_PARTS: [&str; 8] = [
    "bin",
    "lib",
    "lib64",
    "libexec",
    "include",
    "ssl",
    "share/zoneinfo",
    "pyvenv.cfg",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Toolchain {
    /// Folders for `PATH`, ahead of the system's.
    pub path: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// What the install step learned, for the same ecosystem to use in later runs.
    pub facts: BTreeMap<String, String>,
    /// What the maintainer should know about this installation.
    pub notes: Vec<String>,
}

impl Toolchain {
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env
            .insert(name.into(), value.as_ref().to_string_lossy().into_owned());
    }

    /// Puts `folder` first on `PATH`.
    pub fn prepend_path(&mut self, folder: impl Into<PathBuf>) {
        let folder = folder.into();
        self.path.retain(|known| *known != folder);
        self.path.insert(0, folder);
    }

    /// Opens an installation such as `/opt/node`.
    pub fn add_prefix(&mut self, prefix: &Path) {
        self.readable
            .extend(PREFIX_PARTS.map(|part| prefix.join(part)));
    }

    /// Opens one program, and makes it available by name. It never hides a program that is on `PATH` already.
    pub fn add_program(&mut self, program: &Path) {
        self.readable.push(program.into());
        self.path.extend(program.parent().map(Path::to_owned));
    }

    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts.get(name).map(String::as_str)
    }

    pub fn set_fact(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.facts.insert(name.into(), value.into());
    }
}
