//! Go as an ecosystem, and one module.

use crate::verify::linter::Linter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::install::{self, MANIFEST, add_go};
use super::other_systems;
use super::run::{self, module_path, module_tags};
use super::standard_library;
use crate::domain::path::{RepoPath, below, extension, folder_and_above, folder_of, join, stem};
use crate::domain::role::is_sample;
use crate::error::Result;
use crate::files::program;
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::probing::{Probing, Replaying};
use crate::verify::project::{Project, Suite, Variant, manifest_texts};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;

pub struct Go;

impl Ecosystem for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let roots = files
            .folders_with(MANIFEST)
            .filter(|folder| !is_sample(&join(folder, MANIFEST)));
        Ok(roots
            .map(|root| -> Arc<dyn Project> { Arc::new(GoModule { root: root.into() }) })
            .collect())
    }

    fn linters(&self, files: &FileTree) -> Result<Vec<Linter>> {
        Ok(self
            .projects(files)?
            .into_iter()
            .map(super::linters::vet)
            .collect())
    }

    fn add_host_tools(&self, _host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_go(Path::new("/"), false, toolchain)
    }

    fn prepare_workspace(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::prepare_workspace(context);
        Ok(())
    }
}

pub(super) struct GoModule {
    root: String,
}

impl Project for GoModule {
    fn ecosystem(&self) -> &'static str {
        Go.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn is_source(&self, path: &str) -> bool {
        extension(path) == "go"
    }

    fn is_test_file(&self, path: &str) -> bool {
        path.ends_with("_test.go")
    }

    fn is_manifest(&self, path: &str) -> bool {
        install::is_manifest(path)
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        manifest_texts(self, files)
    }

    fn uses(&self, files: &FileTree, other_root: &str) -> Result<bool> {
        // The modules of a workspace can import each other without saying so.
        let shares_workspace = folder_and_above(&self.root).any(|folder| {
            files.has(&join(folder, "go.work")) && below(folder, other_root).is_some()
        });
        let Some(other) = module_path(files, other_root)? else {
            return Ok(false);
        };
        // Without a replacement, a module gets the published version of another.
        let manifest = files.text(&join(&self.root, MANIFEST))?;
        Ok(shares_workspace
            || manifest.lines().any(|line| {
                line.contains("=>") && line.split_whitespace().any(|word| word == other)
            }))
    }

    fn watched_paths(&self, _host: &Host) -> Vec<PathBuf> {
        program("go").into_iter().collect()
    }

    fn suites(&self, files: &FileTree, changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        let main = Suite::new("go test");
        let mut suites = vec![main.clone()];
        if !module_tags(files, &self.root)?.is_empty() {
            suites.push(main.with_variant(Variant {
                label: "with optional code".into(),
                ..Variant::default()
            }));
        }
        let sources = changed.into_iter().flatten().filter(|path| {
            self.is_source(path) && files.has(path) && below(&self.root, path).is_some()
        });
        for variant in other_systems::variants(files, &self.root, sources)? {
            suites.push(main.with_variant(variant));
        }
        Ok(suites)
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root)?;
        if let Err(error) = standard_library::copy_compiled_packages(context, &self.root) {
            tracing::debug!(%error, "the sandbox compiles the standard library itself");
        }
        Ok(())
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<()> {
        run::build_ahead(context, &self.root, suite)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        run::run(context, &self.root, suite)
    }

    fn probing(&self) -> Option<&dyn Probing> {
        Some(self)
    }

    fn replaying(&self) -> Option<&dyn Replaying> {
        Some(self)
    }

    fn proof_path(&self, _files: &FileTree, near: &str, name: Option<&str>) -> RepoPath {
        let name = name.map_or("finding", |name| stem(name).trim_end_matches("_test"));
        join(folder_of(near), &format!("{name}_proof_test.go")).into()
    }
}
