//! An environment for one tool from PyPI. It is apart from the tests', so that neither changes the other's versions.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::install;
use super::interpreter::watched_paths;
use super::requirements::{Requirements, is_manifest};
use crate::domain::path::{RepoPath, extension};
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::workspace::TREE;

pub struct ToolEnvironment {
    /// The tool's name on PyPI.
    pub package: &'static str,
    pub root: String,
    /// The tool follows imports, so it needs the project's dependencies and their types.
    pub checks_types: bool,
}

impl ToolEnvironment {
    fn requirements(&self, files: &FileTree) -> Result<Requirements> {
        Requirements::for_tool(files, &self.root, self.package, self.checks_types)
    }
}

impl Project for ToolEnvironment {
    fn ecosystem(&self) -> &'static str {
        self.package
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn is_source(&self, _path: &str) -> bool {
        false
    }

    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &str) -> bool {
        is_manifest(path) || path == super::pre_commit::SETTINGS_FILE
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        Ok(format!("{:?}", self.requirements(files)?))
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        watched_paths(host, &self.root)
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        Ok(Vec::new())
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root, &self.requirements(context.files())?)
    }

    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        let workspace = context.workspace();
        context
            .toolchain
            .set("MYPY_CACHE_DIR", workspace.sandbox_path("build/mypy"));
        // mypy takes its cache as current if a file has the same size and was saved in the same second.
        for file in context
            .side
            .changed_since_build
            .iter()
            .filter(|file| matches!(extension(&file.path), "py" | "pyi"))
        {
            if let Ok(path) = workspace.resolve(Path::new(TREE).join(&file.path)) {
                File::open(path)?.set_modified(SystemTime::now() + Duration::from_secs(1))?;
            }
        }
        Ok(None)
    }

    fn run(&self, _context: &mut RunContext<'_>, _suite: &Suite) -> Result<Report> {
        Ok(Report::default())
    }
}
