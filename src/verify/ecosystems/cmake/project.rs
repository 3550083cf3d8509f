//! CMake as an ecosystem, and one CMake project.

use crate::domain::path::{file_name, join};
use std::path::PathBuf;
use std::sync::Arc;

use super::install::add_cmake;
use super::run;
use super::scripts::is_source_of_test_program;
use super::scripts::{downloads, is_script, own_scripts, project_roots};
use crate::domain::path::{RepoPath, extension};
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

const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inl", "ipp",
];

pub struct CMake;

impl Ecosystem for CMake {
    fn name(&self) -> &'static str {
        "cmake"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut projects: Vec<Arc<dyn Project>> = Vec::new();
        for root in project_roots(files)? {
            let owns_folder = !is_shared_folder(files, &root);
            projects.push(Arc::new(CMakeProject { root, owns_folder }));
        }
        Ok(projects)
    }

    fn add_host_tools(&self, _host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_cmake(toolchain)
    }
}

struct CMakeProject {
    root: String,
    owns_folder: bool,
}

impl Project for CMakeProject {
    fn ecosystem(&self) -> &'static str {
        CMake.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn has_manifest(&self) -> bool {
        self.owns_folder
    }

    fn is_source(&self, path: &str) -> bool {
        SOURCE_EXTENSIONS.contains(&extension(path)) || is_script(path)
    }

    /// ctest knows tests by name, and not by file.
    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    fn holds_unmarked_tests(&self, files: &FileTree, path: &str) -> Result<bool> {
        Ok(is_source_of_test_program(
            &own_scripts(files, &self.root)?,
            path,
        ))
    }

    fn is_manifest(&self, path: &str) -> bool {
        is_script(path)
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        Ok(downloads(&own_scripts(files, &self.root)?).join("\n"))
    }

    fn watched_paths(&self, _host: &Host) -> Vec<PathBuf> {
        let programs = ["cmake", "cc", "c++"].into_iter().filter_map(program);
        // Installing a library changes one of these folders.
        let libraries = ["/usr/include", "/usr/local/include"].map(PathBuf::from);
        programs.chain(libraries).collect()
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        Ok(vec![Suite::new("ctest")])
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        add_cmake(&mut context.toolchain)?;
        if self.dependencies(context.files())?.is_empty() {
            return Ok(());
        }
        let configure = run::configure_step(context, &self.root)?;
        context.run_required("download what CMake needs", configure.installing())?;
        // An external project is downloaded during the build. The run itself reports a build that fails.
        context.run(run::build_step(context, &self.root).installing())?;
        Ok(())
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, _suite: &Suite) -> Result<()> {
        run::build(context, &self.root, None)?;
        Ok(())
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        run::run(context, &self.root, suite.only.first())
    }

    fn proof_form(&self) -> Option<&'static str> {
        Some(
            "ctest, as a program with its own `main` that is linked with the project's libraries, and fails by its exit code",
        )
    }

    fn proof_path(&self, files: &FileTree, near: &str, name: Option<&str>) -> RepoPath {
        let has_cpp = files
            .paths_in(&self.root)
            .any(|path| matches!(extension(path), "cc" | "cpp" | "cxx"));
        let usual = if has_cpp && extension(near) != "c" {
            "finding_proof.cpp"
        } else {
            "finding_proof.c"
        };
        join(&self.root, name.map_or(usual, file_name)).into()
    }
}
