//! Node as an ecosystem, and one project: a package, or a workspace of packages that are installed together.

use crate::verify::linter::Linter;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::manager::{Manager, add_node};
use super::package::{
    MANIFEST, NodeRunner, Package, is_among_tests, is_js_source, is_marked_as_test,
};
use super::run::{PackageTests, build, run_lifecycle_scripts};
use super::{install, types};
use crate::domain::path::{RepoPath, below, extension, folder_and_above, folder_of, join, stem};
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::files::program;
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::probing::{Probing, Replaying};
use crate::verify::project::TestScript;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;
use std::sync::atomic::AtomicBool;

pub struct Node;

impl Ecosystem for Node {
    fn name(&self) -> &'static str {
        "node"
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut packages = Package::all_in(files, "")?;
        if !files.has(MANIFEST) {
            packages.push(Package::read(files, "")?);
        }
        packages.sort_by_key(|package| package.folder.len());
        let mut projects: Vec<Arc<dyn Project>> = Vec::new();
        for package in packages {
            let root = package.install_root(files)?;
            if projects.iter().all(|project| project.root() != root) && package.has_tests(files)? {
                projects.push(Arc::new(NodeProject::new(
                    files,
                    root,
                    package.runner(files)?,
                )?));
            }
        }
        Ok(projects)
    }

    fn linters(&self, files: &FileTree) -> Result<Vec<Linter>> {
        super::linters::set_up_in(files, |root| {
            Ok(Arc::new(NodeProject::new(files, root.into(), None)?))
        })
    }

    fn add_host_tools(&self, _host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_node(toolchain)
    }
}

pub(super) struct NodeProject {
    root: String,
    has_manifest: bool,
    pub runner: Option<NodeRunner>,
    runner_name: String,
    /// Its runner has turned out not to work unless the `test` script starts it.
    pub needs_its_script: AtomicBool,
}

/// How a package's tests are started.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TestStarter {
    Script,
    /// With none of the script's other steps and options.
    Runner,
}

impl NodeProject {
    fn new(files: &FileTree, root: String, runner: Option<NodeRunner>) -> Result<Self> {
        let manager = Manager::of(files, &Package::read(files, &root)?)?;
        Ok(Self {
            has_manifest: files.has(&join(&root, MANIFEST)),
            runner_name: runner.map_or_else(
                || format!("{} test", manager.program()),
                |runner| runner.to_string(),
            ),
            needs_its_script: AtomicBool::new(false),
            root,
            runner,
        })
    }

    /// The packages whose tests are run one by one. A root with tests of its own stands for its whole workspace.
    fn members(&self, files: &FileTree) -> Result<Vec<Package>> {
        let root = Package::read(files, &self.root)?;
        let mut members = Vec::new();
        if root.is_workspace_root(files) && !root.has_test_script() {
            for package in Package::all_in(files, &self.root)? {
                if package.folder != self.root && package.install_root(files)? == self.root {
                    members.push(package);
                }
            }
        }
        if !members.iter().any(Package::has_test_script) && root.has_tests(files)? {
            members.clear();
        }
        Ok(members)
    }

    pub fn run_packages(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        start: TestStarter,
    ) -> Result<Report> {
        let files = context.files();
        let mut packages = self.members(files)?;
        let is_single = packages.is_empty();
        if is_single {
            packages.push(Package::read(files, &self.root)?);
        }
        let mut report = Report::default();
        for package in packages.iter().filter(|package| {
            is_single || suite.members.is_empty() || suite.members.contains(&package.folder)
        }) {
            let only: Vec<RepoPath> = suite
                .only
                .iter()
                .filter(|path| files.has(path) && below(&package.folder, path).is_some())
                .cloned()
                .collect();
            let runner = package
                .runner(files)?
                .or(if is_single { self.runner } else { None });
            if (suite.only.is_empty() || !only.is_empty())
                && (runner.is_some() || package.has_test_script())
            {
                let tests = PackageTests {
                    package,
                    runner,
                    only: &only,
                };
                report.absorb(match start {
                    TestStarter::Script => tests.run(context)?,
                    TestStarter::Runner => tests.run_directly(context)?,
                });
            }
        }
        Ok(report)
    }
}

/// The members that hold a changed file or depend on one that does. None means all of them.
fn reached_members(members: &[Package], changed: &[RepoPath]) -> Vec<String> {
    let mut reached = BTreeSet::new();
    for path in changed {
        let holders = members
            .iter()
            .enumerate()
            .filter(|(_, member)| below(&member.folder, path).is_some());
        match holders.max_by_key(|(_, member)| member.folder.len()) {
            Some((index, _)) => reached.insert(index),
            None => return Vec::new(),
        };
    }
    let mut pending: Vec<usize> = reached.iter().copied().collect();
    while let Some(used) = pending.pop() {
        for (index, member) in members.iter().enumerate() {
            if members[used]
                .name()
                .is_some_and(|name| member.dependency_names().contains(name))
                && reached.insert(index)
            {
                pending.push(index);
            }
        }
    }
    reached
        .into_iter()
        .map(|index| members[index].folder.clone())
        .collect()
}

impl Project for NodeProject {
    fn ecosystem(&self) -> &'static str {
        Node.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn has_manifest(&self) -> bool {
        self.has_manifest
    }

    fn is_source(&self, path: &str) -> bool {
        is_js_source(path)
    }

    fn is_test_file(&self, path: &str) -> bool {
        match self.runner {
            Some(NodeRunner::Vitest | NodeRunner::Jest) => is_marked_as_test(path),
            Some(_) => is_among_tests(path),
            None => false,
        }
    }

    fn is_manifest(&self, path: &str) -> bool {
        install::is_manifest(path)
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        install::dependencies(files, &self.root, |path| files.text(path))
    }

    fn uses(&self, files: &FileTree, other_root: &str) -> Result<bool> {
        let (own, other) = (
            Package::read(files, &self.root)?,
            Package::read(files, other_root)?,
        );
        Ok(other
            .name()
            .is_some_and(|name| own.dependency_names().contains(name)))
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        let modules = host.work_tree.iter().flat_map(|work_tree| {
            folder_and_above(&self.root).map(|folder| work_tree.join(folder).join("node_modules"))
        });
        modules.chain(program("node")).collect()
    }

    fn suites(&self, files: &FileTree, changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        let members = match changed {
            Some(changed) => reached_members(&self.members(files)?, changed),
            None => Vec::new(),
        };
        Ok(vec![Suite {
            members,
            ..Suite::new(&self.runner_name)
        }])
    }

    fn test_script(&self, files: &FileTree) -> Result<Option<TestScript>> {
        let text = Package::read(files, &self.root)?.test_commands();
        Ok(Some(TestScript {
            file: join(&self.root, MANIFEST).into(),
            text,
        }))
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        install::install(context, &self.root)
    }

    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        let programs = context
            .workspace()
            .sandbox_tree_path(&join(&self.root, "node_modules/.bin"));
        context.toolchain.prepend_path(programs);
        Ok(None)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        let root = Package::read(context.files(), &self.root)?;
        run_lifecycle_scripts(context, &root)?;
        let mut report = self.run_packages(context, suite, TestStarter::Script)?;
        // CI often builds before it tests. That is only worth its time where some test cannot load without it.
        let may_need_build = report.has_status(TestStatus::Broken)
            || (report.has_failures() && !report.has_status(TestStatus::Pass));
        if may_need_build && root.script("build").is_some() && !report.hit_limit {
            match build(context, &root)? {
                Some(failure) => report.absorb(failure),
                None => report = self.run_packages(context, suite, TestStarter::Script)?,
            }
            report.has_tried_build = true;
        }
        if suite.only.is_empty() {
            report
                .exercised
                .extend(types::build_changed_types(context, &self.root)?);
        }
        Ok(report)
    }

    fn probing(&self) -> Option<&dyn Probing> {
        Some(self)
    }

    fn replaying(&self) -> Option<&dyn Replaying> {
        Some(self)
    }

    fn proof_form(&self) -> Option<&'static str> {
        self.runner.is_none().then_some("node --test")
    }

    fn proof_path(&self, files: &FileTree, near: &str, name: Option<&str>) -> RepoPath {
        let package = crate::domain::path::folders_above(near)
            .find(|folder| files.has(&join(folder, MANIFEST)))
            .unwrap_or(&self.root);
        let tests_in = |folder| {
            files
                .paths_in(folder)
                .filter(|path| {
                    self.is_test_file(path) || (self.runner.is_none() && is_among_tests(path))
                })
                .min_by_key(|path| path.matches('/').count())
        };
        let example = tests_in(package).or_else(|| tests_in(&self.root));
        let folder = example.map_or(package, |path| folder_of(path));
        let mark = if example.is_some_and(|path| path.contains(".spec.")) {
            "spec"
        } else {
            "test"
        };
        let extension = extension(name.or(example.map(|path| path.as_str())).unwrap_or(near));
        join(
            folder,
            &format!("{}-proof.{mark}.{extension}", name.map_or("finding", stem)),
        )
        .into()
    }
}
