//! Maven and Gradle as ecosystems, and one project of either.

use std::path::PathBuf;
use std::sync::Arc;

use super::detect::{self, BuildTool, is_test_class};
use super::java::{self, add_java};
use super::results::{main_class, module_outputs};
use super::{gradle, maven};
use crate::config::variable;
use crate::domain::path::{RepoPath, below, file_name, folder_of, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::files::program;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::ecosystem::Ecosystem;
use crate::verify::ecosystems::first_error::FirstError;
use crate::verify::ecosystems::ownership::is_shared_folder;
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::project::{Project, Suite, manifest_texts};
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::step::Step;
use crate::verify::toolchain::Toolchain;

/// The commit that the install step compiled.
const COMPILED_COMMIT: &str = "jvm compiled commit";

impl Ecosystem for BuildTool {
    fn name(&self) -> &'static str {
        match self {
            Self::Maven => "maven",
            Self::Gradle => "gradle",
        }
    }

    fn projects(&self, files: &FileTree) -> Result<Vec<Arc<dyn Project>>> {
        let mut projects: Vec<Arc<dyn Project>> = Vec::new();
        for root in self.project_roots(files)? {
            let owns_folder = !is_shared_folder(files, &root);
            projects.push(Arc::new(JvmProject {
                tool: *self,
                root,
                owns_folder,
            }));
        }
        Ok(projects)
    }

    fn add_host_tools(&self, _host: &Host, toolchain: &mut Toolchain) -> Result<PathBuf> {
        add_java(toolchain)?;
        match self {
            Self::Maven => maven::add_maven(toolchain),
            Self::Gradle => gradle::add_gradle(toolchain),
        }
    }

    fn prepare_workspace(&self, context: &mut RunContext<'_>) -> Result<()> {
        java::prepare_workspace(context);
        match self {
            Self::Maven => maven::prepare_workspace(context),
            Self::Gradle => gradle::prepare_workspace(context),
        }
        Ok(())
    }
}

struct JvmProject {
    tool: BuildTool,
    root: String,
    owns_folder: bool,
}

impl JvmProject {
    /// Maven keeps the output of a deleted file, and does not compile again for a new compiler setting.
    fn remove_outdated_classes(&self, context: &RunContext<'_>) -> Result<()> {
        let mut changed = context.side.changed_since_build.iter();
        let is_outdated = changed.any(|file| file.new.is_none() || self.is_manifest(&file.path));
        if self.tool == BuildTool::Maven && is_outdated {
            for output in
                module_outputs(self.tool, context.workspace(), context.files(), &self.root)
            {
                output.remove_classes()?;
            }
        }
        Ok(())
    }
}

impl Project for JvmProject {
    fn ecosystem(&self) -> &'static str {
        self.tool.name()
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn has_manifest(&self) -> bool {
        self.owns_folder
    }

    fn is_source(&self, path: &str) -> bool {
        detect::is_source(path)
            || self.is_manifest(path)
            || path.contains("src/main/resources/")
            || path.contains("src/test/resources/")
    }

    fn is_test_file(&self, path: &str) -> bool {
        is_test_class(path)
    }

    fn is_manifest(&self, path: &str) -> bool {
        self.tool.is_manifest(path) && below(&self.root, path).is_some()
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        manifest_texts(self, files)
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        let programs = ["javac", "mvn", "gradle"].into_iter().filter_map(program);
        let mut paths: Vec<PathBuf> = programs.collect();
        paths.extend(variable("JAVA_HOME").map(PathBuf::from));
        paths.push(maven::user_settings_file(host));
        paths
    }

    fn suites(&self, _files: &FileTree, _changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        Ok(vec![Suite::new(self.tool.name())])
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        add_java(&mut context.toolchain)?;
        java::prepare_workspace(context);
        match self.tool {
            BuildTool::Maven => maven::install(context, &self.root)?,
            BuildTool::Gradle => gradle::install(context, &self.root)?,
        }
        let commit = context.files().commit.to_string();
        context.toolchain.set_fact(COMPILED_COMMIT, commit);
        Ok(())
    }

    fn build_ahead(&self, context: &mut RunContext<'_>, _suite: &Suite) -> Result<()> {
        if context.toolchain.fact(COMPILED_COMMIT) == Some(&context.files().commit.to_string()) {
            return Ok(());
        }
        let step = match self.tool {
            BuildTool::Maven => maven::compile_step(context, &self.root),
            BuildTool::Gradle => gradle::compile_step(context, &self.root)?,
        };
        context.run(step)?;
        Ok(())
    }

    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        self.remove_outdated_classes(context)?;
        Ok(None)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        let files = context.files();
        let mut classes = Vec::new();
        for path in suite.only.iter().filter(|path| files.has(path)) {
            classes.push(main_class(path, &files.text(path)?));
        }
        if classes.is_empty() && !suite.only.is_empty() {
            return Ok(Report::default());
        }
        let outputs = module_outputs(self.tool, context.workspace(), files, &self.root);
        for output in &outputs {
            output.remove_reports()?;
        }
        let step = match self.tool {
            BuildTool::Maven => maven::test_step(context, &self.root, &classes),
            BuildTool::Gradle => gradle::test_step(context, &self.root, &classes)?,
        };
        let mut report = run_build(context, step)?;
        for output in &outputs {
            report.absorb(output.report()?);
        }
        Ok(report)
    }

    /// A class must be in a file of its own name, and in the folder of its package.
    fn proof_path(&self, _files: &FileTree, near: &str, name: Option<&str>) -> RepoPath {
        let folder = pattern!(r"(^|/)src/main(/|$)").replace(folder_of(near), "${1}src/test${2}");
        join(&folder, name.map_or("FindingProofTest.java", file_name)).into()
    }
}

/// Runs the tests, and reports only a failure of the build or the death of a JVM.
fn run_build(context: &mut RunContext<'_>, step: Step) -> Result<Report> {
    let mut error = FirstError::starting_at(pattern!(
        r"^\[ERROR\] (?:COMPILATION|Failed to execute)|:\d+: error: |^e: |^\* What went wrong"
    ));
    let mut crash = None;
    let end = context.run_reading(step, |line| {
        error.read(line);
        if crash.is_none() && is_crash(line) {
            crash = Some(line.to_owned());
        }
        Some(line.into())
    })?;
    let detail = error.text().unwrap_or_else(|| context.tail());
    let mut report = Report::default();
    if let Some(line) = crash {
        report.add_crash(&line);
    } else if matches!(end, JobEnd::Exit(1..128)) {
        report.add(
            TestId::whole_run(),
            TestCase::new(TestStatus::Broken, &detail),
        );
    }
    report.record_unexplained_end(&end, &[], &detail);
    Ok(report)
}

/// A build that ignores failing tests can ignore the death of their JVM too.
fn is_crash(line: &str) -> bool {
    pattern!(
        r"forked VM terminated|There was (?:an error|a timeout).* in the fork|Gradle Test Executor \d+' finished with non-zero"
    )
    .is_match(line)
}
