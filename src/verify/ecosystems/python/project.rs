//! Python as an ecosystem, and one Python project.

use crate::verify::linter::Linter;
use std::path::PathBuf;
use std::sync::Arc;

use super::detect::{PROJECT_FILES, PythonRunner, find_projects, is_named_as_tests};
use super::interpreter::{Interpreter, user_environments, watched_paths};
use super::requirements::{Requirements, is_manifest};
use super::{install, run};
use crate::domain::path::{RepoPath, extension, folder_of, join, stem};
use crate::error::{Error, Result};
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::probing::{Probing, Replaying};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;

pub struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "pytest"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut projects: Vec<Arc<dyn Project>> = Vec::new();
        for (root, runner) in find_projects(files)? {
            let has_manifest = PROJECT_FILES
                .iter()
                .chain(&["requirements.txt"])
                .any(|name| files.has(&join(&root, name)));
            projects.push(Arc::new(PythonProject {
                root,
                runner,
                has_manifest,
            }));
        }
        Ok(projects)
    }

    fn linters(&self, files: &FileTree) -> Result<Vec<Linter>> {
        super::linters::set_up_in(files)
    }

    fn add_host_tools(&self, host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        let interpreter = user_environments(host, "", None)
            .iter()
            .find_map(|python| Interpreter::describe(python));
        let interpreter = interpreter.ok_or_else(|| {
            Error::unfinished("no Python 3.8 or newer was found").hint("Install Python 3.")
        })?;
        interpreter.add_to(toolchain);
        Ok(interpreter.executable)
    }
}

pub(super) struct PythonProject {
    root: String,
    pub runner: PythonRunner,
    has_manifest: bool,
}

impl PythonProject {
    fn requirements(&self, files: &FileTree) -> Result<Requirements> {
        Requirements::of(files, &self.root, self.runner)
    }
}

impl Project for PythonProject {
    fn ecosystem(&self) -> &'static str {
        Python.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn has_manifest(&self) -> bool {
        self.has_manifest
    }

    fn is_source(&self, path: &str) -> bool {
        matches!(extension(path), "py" | "pyi")
    }

    fn is_test_file(&self, path: &str) -> bool {
        let is_named_for_pytest = stem(path).starts_with("test_")
            || stem(path).ends_with("_test")
            || stem(path) == "tests";
        is_named_as_tests(path) && (is_named_for_pytest || self.runner == PythonRunner::Unittest)
    }

    fn holds_unmarked_tests(&self, files: &FileTree, path: &str) -> Result<bool> {
        Ok(self.is_test_file(path) && files.text(path)?.contains("def test"))
    }

    fn is_manifest(&self, path: &str) -> bool {
        is_manifest(path)
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        Ok(format!("{:?}", self.requirements(files)?))
    }

    fn uses(&self, files: &FileTree, other_root: &str) -> Result<bool> {
        Ok(self.requirements(files)?.siblings.contains(other_root))
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        watched_paths(host, &self.root)
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        Ok(vec![Suite::new(self.runner.to_string())])
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root, &self.requirements(context.files())?)
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, _suite: &Suite) -> Result<()> {
        run::compile_ahead(context, &self.root, self.runner)
    }

    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        install::activate(context, &self.root)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        run::run(context, &self.root, self.runner, suite)
    }

    fn probing(&self) -> Option<&dyn Probing> {
        Some(self)
    }

    fn replaying(&self) -> Option<&dyn Replaying> {
        Some(self)
    }

    fn proof_path(&self, files: &FileTree, _near: &str, name: Option<&str>) -> RepoPath {
        let name = name
            .map_or("finding", stem)
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let folders = files
            .paths_in(&self.root)
            .filter(|path| self.is_test_file(path))
            .map(|path| folder_of(path));
        let folder = folders
            .min_by_key(|folder| folder.matches('/').count())
            .unwrap_or(&self.root);
        let path = join(
            folder,
            &format!("test_{}", name.trim_start_matches("test_")),
        );
        let ending = if files.has(&format!("{path}.py")) {
            "_proof.py"
        } else {
            ".py"
        };
        format!("{path}{ending}").into()
    }
}
