//! What verification needs from each ecosystem.

use std::path::PathBuf;
use std::sync::Arc;

use super::context::RunContext;
use super::file_tree::FileTree;
use super::host::Host;
use super::linter::Linter;
use super::project::Project;
use super::toolchain::Toolchain;
use crate::error::Result;

/// A language with its package managers and test runners.
pub trait Ecosystem: Sync {
    /// Its row in `tribunal doctor`.
    fn name(&self) -> &'static str;

    /// The projects among `files` that have tests.
    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>>;

    /// The linters and type checkers that `files` set up.
    fn linters(&self, _files: &FileTree) -> Result<Vec<Linter>> {
        Ok(Vec::new())
    }

    /// Adds the user's own installation to `toolchain`, and returns its main program.
    /// The error names what is missing, and its hint says how to get it.
    fn add_host_tools(&self, host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf>;

    /// Prepares a workspace so that a command from the settings can use those tools.
    fn prepare_workspace(&self, _context: &mut RunContext<'_>) -> Result<()> {
        Ok(())
    }
}
