//! Rust as an ecosystem, and one project: a package, or a workspace of them.

use crate::verify::linter::Linter;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::install::{self, add_rust, pinned_channel};
use super::metadata::{self, CargoWorkspace, LOCK_FILE, MANIFEST};
use super::run::{CargoRun, is_integration_test};
use crate::config::variable;
use crate::domain::path::{RepoPath, below, extension, folders_above, join, stem};
use crate::domain::pattern::pattern;
use crate::domain::role::is_sample;
use crate::error::Result;
use crate::files::program;
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::probing::{Probing, Replaying};
use crate::verify::project::{Project, Suite, Variant};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;

pub struct Rust;

impl Ecosystem for Rust {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut roots = BTreeSet::new();
        for folder in files
            .folders_with(MANIFEST)
            .filter(|folder| !is_sample(&join(folder, MANIFEST)))
        {
            roots.insert(workspace_root(files, folder)?);
        }
        let project = |root: &str| -> Arc<dyn Project> {
            let uses_nextest = files.has(&join(root, ".config/nextest.toml"))
                && program("cargo-nextest").is_some();
            Arc::new(RustProject {
                root: root.into(),
                uses_nextest,
            })
        };
        // A fuzzer's package has no tests, and needs another compiler.
        Ok(roots
            .into_iter()
            .filter(|root| !root.ends_with("fuzz"))
            .map(project)
            .collect())
    }

    fn linters(&self, files: &FileTree) -> Result<Vec<Linter>> {
        self.projects(files)?
            .into_iter()
            .filter_map(|project| super::linters::clippy(files, project).transpose())
            .collect()
    }

    fn add_host_tools(&self, host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_rust(host, None, toolchain)
    }

    fn prepare_workspace(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::prepare_workspace(context)
    }
}

/// As cargo finds it: the nearest folder whose manifest has a workspace that does not exclude the package.
fn workspace_root<'a>(files: &FileTree, package: &'a str) -> Result<&'a str> {
    for folder in crate::domain::path::folder_and_above(package) {
        let manifest = files.toml(&join(folder, MANIFEST))?;
        let Some(workspace) = manifest.get("workspace") else {
            continue;
        };
        let excluded = workspace
            .get("exclude")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten()
            .filter_map(toml::Value::as_str);
        if !excluded
            .map(|path| join(folder, path))
            .any(|path| below(&path, package).is_some())
        {
            return Ok(folder);
        }
    }
    Ok(package)
}

pub(super) struct RustProject {
    root: String,
    uses_nextest: bool,
}

fn variants(workspace: &CargoWorkspace, root: &str, members: &[String]) -> Vec<Variant> {
    let build_only = |label: &str, argument: &str| Variant {
        label: label.into(),
        arguments: vec![argument.into()],
        is_build_only: true,
    };
    let packages = || workspace.chosen(members).map(|member| &member.package);
    let mut variants = Vec::new();
    if !workspace.optional_features(root, members).is_empty() {
        variants.push(Variant {
            label: "with optional code".into(),
            ..Variant::default()
        });
    }
    if packages().any(|package| {
        package
            .features
            .get("default")
            .is_some_and(|features| !features.is_empty())
    }) {
        variants.push(build_only(
            "with no default features",
            "--no-default-features",
        ));
    }
    if packages().any(|package| package.targets.iter().any(cargo_metadata::Target::is_bench)) {
        variants.push(build_only("with benchmarks", super::run::BENCHMARKS));
    }
    variants
}

impl Project for RustProject {
    fn ecosystem(&self) -> &'static str {
        Rust.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn is_source(&self, path: &str) -> bool {
        extension(path) == "rs"
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_integration_test(path)
    }

    fn may_have_tests(&self, files: &FileTree) -> Result<bool> {
        let test_or_doc_example = pattern!(r"#\[.*test|```");
        for path in files
            .paths_in(&self.root)
            .filter(|path| self.is_source(path))
        {
            if self.is_test_file(path) || test_or_doc_example.is_match(&files.text(path)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_manifest(&self, path: &str) -> bool {
        metadata::is_manifest(path) || stem(path) == "rust-toolchain"
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        let mut text = format!(
            "{:?}\n{}",
            pinned_channel(files, &self.root)?,
            files.text(&join(&self.root, LOCK_FILE))?
        );
        for folder in files.folders_with(MANIFEST) {
            let manifest = files.toml(&join(folder, MANIFEST))?;
            let sections = manifest.as_table().into_iter().flatten();
            for (name, section) in sections.filter(|(name, _)| {
                name.ends_with("dependencies")
                    || matches!(name.as_str(), "target" | "workspace" | "patch")
            }) {
                text += &format!("{folder} {name} {section}\n");
            }
        }
        Ok(format!("{} {text}", files.has(&join(&self.root, MANIFEST))))
    }

    fn uses(&self, files: &FileTree, other_root: &str) -> Result<bool> {
        for folder in files
            .folders_with(MANIFEST)
            .filter(|folder| below(&self.root, folder).is_some())
        {
            let manifest = files.text(&join(folder, MANIFEST))?;
            let mut used = pattern!(r#"\bpath\s*=\s*"([^"]+)""#)
                .captures_iter(&manifest)
                .map(|found| join(folder, &found[1]));
            let is_others = |package: String| {
                files.has(&join(&package, MANIFEST))
                    && workspace_root(files, &package).is_ok_and(|root| root == other_root)
            };
            if workspace_root(files, folder)? == self.root && used.any(is_others) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        let rustup =
            variable("RUSTUP_HOME").map_or_else(|| host.home.join(".rustup"), PathBuf::from);
        let mut paths = vec![
            rustup.join("settings.toml"),
            rustup.join("toolchains"),
            rustup.join("update-hashes"),
        ];
        paths.extend(program("rustc"));
        paths
    }

    fn suites(&self, files: &FileTree, changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        let mut main = Suite::new(if self.uses_nextest {
            "cargo nextest"
        } else {
            "cargo test"
        });
        let workspace = match CargoWorkspace::read_on_host(files, &self.root) {
            Ok(workspace) => workspace,
            Err(error) => {
                tracing::debug!(%error, "the whole workspace is tested, and the run reports what is wrong");
                return Ok(vec![main]);
            }
        };
        main.members =
            changed.map_or_else(Vec::new, |changed| workspace.reached(&self.root, changed));
        let variants = variants(&workspace, &self.root, &main.members)
            .into_iter()
            .map(|variant| main.with_variant(variant));
        Ok([main.clone()].into_iter().chain(variants).collect())
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root)
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<()> {
        match CargoRun::new(context, &self.root, suite)? {
            Ok(run) => run.build_ahead(context),
            Err(_) => Ok(()),
        }
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        match CargoRun::new(context, &self.root, suite)? {
            Ok(run) => run.run(context, self.uses_nextest),
            Err(report) => Ok(*report),
        }
    }

    fn probing(&self) -> Option<&dyn Probing> {
        Some(self)
    }

    fn replaying(&self) -> Option<&dyn Replaying> {
        Some(self)
    }

    fn proof_path(&self, files: &FileTree, near: &str, name: Option<&str>) -> RepoPath {
        let name = name
            .map_or("finding", stem)
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let package = folders_above(near)
            .find(|folder| files.has(&join(folder, MANIFEST)))
            .unwrap_or(&self.root);
        join(
            package,
            &format!("tests/proof_{}.rs", name.trim_start_matches("proof_")),
        )
        .into()
    }
}
