//! What Tribunal takes from its environment: variables, and the folders for its own files.

use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
    pub home: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self> {
        let project = ProjectDirs::from("", "", "tribunal").ok_or_else(no_home)?;
        let base = BaseDirs::new().ok_or_else(no_home)?;
        Ok(Self {
            config: project.config_dir().into(),
            data: project.data_dir().into(),
            cache: project.cache_dir().into(),
            home: base.home_dir().into(),
        })
    }
}

fn no_home() -> Error {
    Error::input("there is no home folder to keep decisions in").hint("Set HOME.")
}

/// Replaces a leading `~` with `home`.
pub(super) fn expand_home(path: &Path, home: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(below_home) => home.join(below_home),
        Err(_) => path.into(),
    }
}

/// The value of a variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    let Some(text) = value.to_str() else {
        tracing::debug!(name, "ignoring a variable that is not UTF-8");
        return None;
    };
    let text = text.trim();
    (!text.is_empty()).then(|| text.to_owned())
}
