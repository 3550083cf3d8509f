//! Chooses the sandbox to use on this machine.

use std::path::{Path, PathBuf};

use super::launch::Sandbox;
use super::probe;
use crate::config::file::{SandboxKind, SandboxSettings};
use crate::error::{Error, Result};

const INSTALL_HINT: &str = "Install bubblewrap (`apt install bubblewrap`) and allow it user namespaces, or use Linux 6.2 or newer with Landlock on.";

impl Sandbox {
    /// The first sandbox that passes the probe. Its jobs cannot read the `hidden` folders.
    pub fn find(settings: &SandboxSettings, hidden: &[PathBuf]) -> Result<Self> {
        Self::find_with(None, settings, hidden)
    }

    /// The same, for a caller that is not the `tribunal` program, such as a test. `program` is that program's path.
    pub fn find_with(
        program: Option<&Path>,
        settings: &SandboxSettings,
        hidden: &[PathBuf],
    ) -> Result<Self> {
        let kinds = match settings.kind {
            SandboxKind::Auto if cfg!(target_os = "macos") => vec![SandboxKind::SandboxExec],
            SandboxKind::Auto => vec![SandboxKind::Bubblewrap, SandboxKind::Landlock],
            chosen => vec![chosen],
        };
        // A folder that does not exist has nothing to hide.
        let hidden: Vec<PathBuf> = hidden
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let mut failures = Vec::new();
        for kind in kinds {
            let sandbox = Self::unchecked(kind, settings.clone(), hidden.clone(), program);
            match probe::check(&sandbox) {
                Ok(()) => return Ok(sandbox),
                Err(error) => failures.push(format!("{kind}: {}", error.message)),
            }
        }
        let failures = failures.join("; ");
        let message = format!("no sandbox works here, so nothing was run ({failures})");
        Err(Error::unfinished(message).hint(INSTALL_HINT))
    }
}
