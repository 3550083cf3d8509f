//! Lending the packages that are installed in the user's clone to a workspace, read-only.

use std::path::Path;

use fs_err as fs;
use fs_err::os::unix::fs::symlink;

use super::package::{MANIFEST, Package};
use crate::domain::path::{folder_and_above, join};
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::workspace::TREE;

/// Links the clone's packages into the workspace, if it has every one that `package` needs.
/// The caller has made sure that the clone's manifests ask for the same packages.
pub fn link(context: &mut RunContext<'_>, package: &Package, work_tree: &Path) -> Result<bool> {
    let modules_above: Vec<_> = folder_and_above(&package.folder)
        .map(|folder| work_tree.join(folder).join("node_modules"))
        .filter(|modules| modules.is_dir())
        .collect();
    let is_installed = |name: &str| {
        modules_above
            .iter()
            .any(|modules| modules.join(name).exists())
    };
    if modules_above.is_empty() || !package.required_names().all(is_installed) {
        return Ok(false);
    }
    let (files, workspace) = (context.files(), context.workspace());
    for folder in files.folders_with(MANIFEST) {
        let path = join(folder, "node_modules");
        let theirs = work_tree.join(&path);
        // One that the commit itself supplies, perhaps as a link out of the tree, is left as it is.
        if theirs.is_dir() && !files.has(&path) && files.paths_in(&path).next().is_none() {
            // It becomes a real folder of links, since some tools write into the folder itself.
            let ours = workspace.make_folder(Path::new(TREE).join(&path))?;
            link_entries(&theirs, &ours, work_tree, &workspace.sandbox_path(TREE))?;
            context.toolchain.readable.push(theirs);
        }
    }
    Ok(true)
}

fn link_entries(theirs: &Path, ours: &Path, work_tree: &Path, shown_tree: &Path) -> Result<()> {
    for entry in fs::read_dir(theirs)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let link = ours.join(entry.file_name());
        // A link that leads nowhere is of no use to a test either.
        let Ok(real) = entry.path().canonicalize() else {
            continue;
        };
        let in_workspace = real
            .strip_prefix(work_tree)
            .ok()
            .filter(|inside| !inside.iter().any(|part| part == "node_modules"));
        if name.starts_with(".vite") || name == ".cache" {
            continue;
        }
        if name.starts_with('@') && real.is_dir() {
            fs::create_dir(&link)?;
            link_entries(&real, &link, work_tree, shown_tree)?;
        } else if let Some(inside) = in_workspace {
            // A package of the workspace must be this side's own, and not the maintainer's checkout of it.
            symlink(shown_tree.join(inside), link)?;
        } else {
            symlink(real, link)?;
        }
    }
    Ok(())
}
