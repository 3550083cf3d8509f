//! What verification needs from each project.

use std::path::PathBuf;

use super::context::RunContext;
use super::file_tree::FileTree;
use super::host::Host;
use super::probing::{Probing, Replaying};
use super::report::Report;
pub use super::suite::{CommandLine, Suite, Variant};
use crate::domain::path::{RepoPath, file_name, join};
use crate::error::Result;

/// A folder that is installed and tested as one. Each method reads the side that it is given, since sides can differ.
pub trait Project: Send + Sync {
    fn ecosystem(&self) -> &'static str;

    /// From the repository's root.
    fn root(&self) -> &str;

    /// Whether a manifest marks out its folder. Without one, it is reached only by files in its own languages.
    fn has_manifest(&self) -> bool {
        true
    }

    /// Whether `path` is in one of the project's languages.
    fn is_source(&self, path: &str) -> bool;

    /// Whether `path` is a file of tests that [`Suite::only`] can name.
    fn is_test_file(&self, path: &str) -> bool;

    /// Whether the runner takes `path` for tests, although neither its name nor its folder is a usual one for them.
    fn holds_unmarked_tests(&self, _files: &FileTree, _path: &str) -> Result<bool> {
        Ok(false)
    }

    /// Most ecosystems detect only the projects that have tests.
    fn may_have_tests(&self, _files: &FileTree) -> Result<bool> {
        Ok(true)
    }

    /// Whether `path` is one of the files that [`Project::dependencies`] reads.
    fn is_manifest(&self, path: &str) -> bool;

    /// What the project needs installed, in any form that is equal exactly when one installation serves both sides.
    fn dependencies(&self, files: &FileTree) -> Result<String>;

    /// Whether it uses the project at `other_root`, in the same ecosystem.
    fn uses(&self, _files: &FileTree, _other_root: &str) -> Result<bool> {
        Ok(false)
    }

    /// Files and folders of the user's whose change makes an installation or a report out of date.
    fn watched_paths(&self, host: &Host) -> Vec<PathBuf>;

    /// The suites to run for a change to `changed`, the main one first. With `None`, those for the whole project.
    fn suites(&self, files: &FileTree, changed: Option<&[RepoPath]>) -> Result<Vec<Suite>>;

    /// The command that runs the tests, where the repository's own files define it.
    fn test_script(&self, _files: &FileTree) -> Result<Option<TestScript>> {
        Ok(None)
    }

    /// Installs the dependencies into the workspace, and records in the context's toolchain how to use them.
    fn install(&self, context: &mut RunContext<'_>) -> Result<()>;

    /// Fills the build caches from a commit that every later side starts from. A failure to build is no error.
    fn build_ahead(&self, _context: &mut RunContext<'_>, _suite: &Suite) -> Result<()> {
        Ok(())
    }

    /// Brings an installed workspace up to date with this side's files, before any of its commands runs.
    /// If the side does not build, returns the report that says so.
    fn activate(&self, _context: &mut RunContext<'_>) -> Result<Option<Report>> {
        Ok(None)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report>;

    /// `None` if its language takes no probes.
    fn probing(&self) -> Option<&dyn Probing> {
        None
    }

    /// `None` if its tests' calls cannot be recorded.
    fn replaying(&self) -> Option<&dyn Replaying> {
        None
    }

    /// What a proof must be, if the runner cannot take one more file of its usual tests.
    fn proof_form(&self) -> Option<&'static str> {
        None
    }

    /// Where a new test file about `near` would be found by the runner. `name` is the file's own name, if it has one.
    fn proof_path(&self, _files: &FileTree, _near: &str, name: Option<&str>) -> RepoPath {
        join(self.root(), file_name(name.unwrap_or("proof"))).into()
    }
}

/// A test command as a file of the repository defines it, such as a package's `test` script.
#[derive(Debug, PartialEq)]
pub struct TestScript {
    pub file: RepoPath,
    pub text: String,
}

/// The text of each of a project's manifests, as a [`Project::dependencies`] for ecosystems that need nothing finer.
pub fn manifest_texts(project: &dyn Project, files: &FileTree) -> Result<String> {
    let mut texts = String::new();
    for path in files.paths_in("").filter(|path| project.is_manifest(path)) {
        texts += &format!("{path}\n{}\n", files.text(path)?);
    }
    Ok(texts)
}
