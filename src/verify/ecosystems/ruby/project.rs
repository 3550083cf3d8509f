//! Ruby as an ecosystem, and one Ruby project.

use std::path::PathBuf;
use std::sync::Arc;

use super::detect::{self, RubyRunner, TestFolders, is_named_as_tests, test_folder_of};
use super::install::{self, add_ruby};
use super::{minitest, rspec};
use crate::domain::path::{RepoPath, below, extension, file_name, join, stem};
use crate::error::Result;
use crate::files::program;
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::ecosystems::ownership::is_shared_folder;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;

/// Rails leaves these out of its ordinary run, since they need a browser or are a sample application.
const SEPARATE_TEST_FOLDERS: [&str; 2] = ["test/system", "test/dummy"];

pub struct Ruby;

impl Ecosystem for Ruby {
    fn name(&self) -> &'static str {
        "ruby"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut projects: Vec<Arc<dyn Project>> = Vec::new();
        for (root, test_folders) in detect::find_projects(files)? {
            let has_gemfile = detect::gemfile(files, &root).is_some();
            let owns_folder = detect::has_gemspec(files, &root)
                || files.has(&join(&root, "config.ru"))
                || (has_gemfile && !is_shared_folder(files, &root));
            projects.push(Arc::new(RubyProject {
                root,
                test_folders,
                owns_folder,
            }));
        }
        Ok(projects)
    }

    fn add_host_tools(&self, _host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_ruby(toolchain)
    }

    fn prepare_workspace(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::prepare_workspace(context);
        Ok(())
    }
}

struct RubyProject {
    root: String,
    test_folders: TestFolders,
    owns_folder: bool,
}

impl RubyProject {
    fn runners(&self) -> Vec<RubyRunner> {
        let mut runners: Vec<RubyRunner> = self.test_folders.values().copied().collect();
        runners.sort();
        runners.dedup();
        runners
    }

    /// The runner of a file of tests. Any other file has none.
    fn runner_of(&self, path: &str) -> Option<RubyRunner> {
        let runner = *self.test_folders.get(test_folder_of(path)?)?;
        let is_separate = SEPARATE_TEST_FOLDERS
            .iter()
            .any(|folder| below(&join(&self.root, folder), path).is_some());
        let has_runners_name = runner == RubyRunner::Minitest || path.ends_with("_spec.rb");
        (is_named_as_tests(path) && has_runners_name && !is_separate).then_some(runner)
    }

    /// The files that `suite` asks `runner` to run, from the project's root.
    fn test_files(&self, files: &FileTree, suite: &Suite, runner: RubyRunner) -> Vec<String> {
        files
            .paths_in(&self.root)
            .filter(|path| self.runner_of(path) == Some(runner))
            .filter(|path| suite.only.is_empty() || suite.only.contains(*path))
            .filter_map(|path| below(&self.root, path))
            .map(String::from)
            .collect()
    }
}

impl Project for RubyProject {
    fn ecosystem(&self) -> &'static str {
        Ruby.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn has_manifest(&self) -> bool {
        self.owns_folder
    }

    fn is_source(&self, path: &str) -> bool {
        extension(path) == "rb"
    }

    fn is_test_file(&self, path: &str) -> bool {
        self.runner_of(path).is_some()
    }

    fn is_manifest(&self, path: &str) -> bool {
        detect::is_manifest(path)
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        detect::dependencies(files, &self.root)
    }

    fn uses(&self, files: &FileTree, other_root: &str) -> Result<bool> {
        detect::uses(files, &self.root, other_root)
    }

    fn watched_paths(&self, _host: &Host) -> Vec<PathBuf> {
        program("ruby").into_iter().collect()
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        let runners = self.runners().into_iter();
        Ok(runners
            .map(|runner| Suite::new(runner.to_string()))
            .collect())
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root, &self.runners())
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        let runner = if suite.runner == RubyRunner::Rspec.to_string() {
            RubyRunner::Rspec
        } else {
            RubyRunner::Minitest
        };
        let tests = self.test_files(context.files(), suite, runner);
        if tests.is_empty() {
            return Ok(Report::default());
        }
        // RSpec finds the files in `spec` by itself, and then follows the project's own patterns.
        let is_all_of_spec =
            suite.only.is_empty() && tests.iter().all(|path| path.starts_with("spec/"));
        match runner {
            RubyRunner::Rspec if is_all_of_spec => rspec::run(context, &self.root, &[]),
            RubyRunner::Rspec => rspec::run(context, &self.root, &tests),
            RubyRunner::Minitest => minitest::run(context, &self.root, &tests),
        }
    }

    fn proof_path(&self, _files: &FileTree, _near: &str, name: Option<&str>) -> RepoPath {
        let name = name.map_or("finding", stem);
        let folder = self.test_folders.keys().next().unwrap_or(&self.root);
        let ending = if self.test_folders.get(folder) == Some(&RubyRunner::Rspec) {
            "spec"
        } else {
            file_name(folder)
        };
        join(folder, &format!("{name}_proof_{ending}.rb")).into()
    }
}
