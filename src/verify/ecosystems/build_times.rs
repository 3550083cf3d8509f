//! Telling a build's own output from output that an earlier build left in the workspace.

use std::path::Path;

use fs_err as fs;

use crate::error::Result;
use crate::verify::workspace::{TREE, Workspace};

/// Whether `output` exists and was written after the repository's file `source` last changed.
pub fn is_built_from(workspace: &Workspace, output: &Path, source: &str) -> Result<bool> {
    let source = Path::new(TREE).join(source);
    if !workspace.has(output) || !workspace.has(&source) {
        return Ok(false);
    }
    let built_at = fs::metadata(workspace.resolve(output)?)?.modified()?;
    let changed_at = fs::metadata(workspace.resolve(source)?)?.modified()?;
    Ok(built_at >= changed_at)
}
