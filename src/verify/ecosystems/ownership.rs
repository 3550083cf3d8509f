//! Whether a folder belongs to a build tool whose files also turn up in projects of other languages.

use crate::domain::path::join;
use crate::domain::role::is_outside_product;
use crate::verify::file_tree::FileTree;

/// Usual names for a folder that holds copies of other projects.
const COPIED_CODE_FOLDERS: &[&str] = &[
    "3rdparty",
    "deps",
    "extern",
    "external",
    "third-party",
    "thirdparty",
    "vendored",
];
const OTHER_MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "go.mod",
    "package.json",
    "pyproject.toml",
    "setup.py",
];

/// Whether `path` is the repository's own code, and not an example, a sample or a copy of another project.
pub fn is_own_code(path: &str) -> bool {
    let is_copied = path
        .split('/')
        .any(|part| COPIED_CODE_FOLDERS.contains(&part));
    !is_copied && !is_outside_product(path)
}

/// Whether `folder` is also the root of a Rust, Go, JavaScript or Python project.
pub fn is_shared_folder(files: &FileTree, folder: &str) -> bool {
    OTHER_MANIFESTS
        .iter()
        .any(|name| files.has(&join(folder, name)))
}
