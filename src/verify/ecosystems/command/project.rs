//! A project whose suites are shell commands, which may use any of the user's tools and the repository's dependencies.

use crate::domain::path::{extension, file_name};
use crate::domain::run::RunKind;
use crate::domain::run::TestStatus;
use crate::verify::formats::diagnostics::read_diagnostics;
use crate::verify::report::keep_output;
use crate::verify::report::{TestCase, TestId};
use std::path::PathBuf;
use std::sync::Arc;

use super::makefile;
use crate::config::PathPatterns;
use crate::domain::path::RepoPath;
use crate::domain::path::join;
use crate::error::{ErrorKind, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::{InstallAccess, RunContext};
use crate::verify::ecosystems::list::ALL;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::line_coverage::{self, LineHits};
use crate::verify::formats::tap::TapReader;
use crate::verify::formats::{junit, report_files};
use crate::verify::host::Host;
use crate::verify::project::TestScript;
use crate::verify::project::{CommandLine, Project, Suite};
use crate::verify::report::Report;
use crate::verify::step::Step;
use crate::verify::workspace::TREE;

pub struct CommandProject {
    suites: Vec<Suite>,
    /// For each ecosystem, the detected project nearest to the root. Their dependencies are installed for the commands.
    installed: Vec<Arc<dyn Project>>,
}

impl CommandProject {
    pub fn new(suites: Vec<Suite>, detected: &[Arc<dyn Project>]) -> Self {
        let nearest = |name: &str| {
            detected
                .iter()
                .filter(|project| project.ecosystem() == name)
                .min_by_key(|project| project.root().len())
                .cloned()
        };
        Self {
            suites,
            installed: ALL
                .iter()
                .filter_map(|ecosystem| nearest(ecosystem.name()))
                .collect(),
        }
    }
}

/// Those of `paths` that a command is for. With no patterns of its own, it is for all.
fn covered<'a>(
    command: &CommandLine,
    paths: impl Iterator<Item = &'a RepoPath>,
) -> Result<Vec<RepoPath>> {
    let patterns = PathPatterns::new(&command.paths)?;
    Ok(paths
        .filter(|path| command.paths.is_empty() || patterns.is_match(path))
        .cloned()
        .collect())
}

/// A report names files from the root, from some source folder, or in full.
fn read_coverage(context: &RunContext<'_>, path: &str) -> Result<LineHits<RepoPath>> {
    let (workspace, files) = (context.workspace(), context.files());
    let changed = &context.side.changed_since_build;
    let mut line_hits = LineHits::new();
    for (named, lines) in line_coverage::parse(&workspace.read(format!("{TREE}/{path}"))?)? {
        let named = workspace
            .repo_path(&named)
            .unwrap_or_else(|| join("", &named).into());
        let ending = format!("/{named}");
        let is_meant = |path: &&RepoPath| {
            if files.has(&named) {
                **path == named
            } else {
                path.ends_with(&ending)
            }
        };
        if changed.iter().any(|file| is_meant(&&file.path))
            && let [path] = files.paths_in("").filter(is_meant).collect::<Vec<_>>()[..]
        {
            line_hits.insert(path.clone(), lines);
        }
    }
    Ok(line_hits)
}

fn has_several_steps(command: &str, files: &FileTree) -> Result<bool> {
    Ok(match makefile::test_target(files)? {
        // A rule's first line names its target.
        Some((own, rule)) if own == command => {
            rule.text.lines().count() > 2 || rule.text.contains("&&")
        }
        _ => command.contains("&&"),
    })
}

/// A command cannot be given one more test, so a proof is a script of its own.
fn run_proof_script(context: &mut RunContext<'_>, path: &RepoPath) -> Result<Report> {
    if extension(path) != "sh" {
        return Ok(Report::not_ready(
            "a proof for a make target must be a shell script, with a name that ends in .sh",
        ));
    }
    let end = context.run(Step::new("", ["sh", &format!("./{path}")]))?;
    let mut report = Report::default();
    match end {
        JobEnd::Exit(2..128) => report.add(
            TestId::of_unit(path.as_str()),
            TestCase::new(TestStatus::Broken, &context.tail()),
        ),
        _ => report.add_command(path, &end, &context.tail()),
    }
    report.exercised = context.files().paths_in("").cloned().collect();
    Ok(report)
}

fn installed_fact(project: &dyn Project) -> String {
    format!("{} is installed", project.ecosystem())
}

impl Project for CommandProject {
    fn ecosystem(&self) -> &'static str {
        "command"
    }

    fn root(&self) -> &str {
        ""
    }

    fn has_manifest(&self) -> bool {
        false
    }

    fn is_source(&self, path: &str) -> bool {
        crate::domain::role::is_code(path)
            && !self.installed.iter().any(|project| project.is_source(path))
    }

    fn is_test_file(&self, _path: &str) -> bool {
        false
    }

    fn is_manifest(&self, path: &str) -> bool {
        self.installed
            .iter()
            .any(|project| project.is_manifest(path))
    }

    fn dependencies(&self, files: &FileTree) -> Result<String> {
        self.installed
            .iter()
            .map(|project| project.dependencies(files))
            .collect()
    }

    fn watched_paths(&self, host: &Host) -> Vec<PathBuf> {
        let folders_on_path =
            std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect::<Vec<_>>());
        self.installed
            .iter()
            .flat_map(|project| project.watched_paths(host))
            .chain(folders_on_path.into_iter().flatten())
            .collect()
    }

    fn suites(&self, _files: &FileTree, changed: Option<&[RepoPath]>) -> Result<Vec<Suite>> {
        let mut suites = Vec::new();
        for suite in &self.suites {
            let is_called_for = match (&suite.command, changed) {
                (Some(command), Some(changed)) if !command.paths.is_empty() => {
                    !covered(command, changed.iter())?.is_empty()
                }
                _ => true,
            };
            if is_called_for {
                suites.push(suite.clone());
            }
        }
        Ok(suites)
    }

    fn test_script(&self, files: &FileTree) -> Result<Option<TestScript>> {
        let Some((command, script)) = makefile::test_target(files)? else {
            return Ok(None);
        };
        let mut commands = self
            .suites
            .iter()
            .filter_map(|suite| suite.command.as_ref());
        Ok(commands.any(|own| own.text == command).then_some(script))
    }

    fn install(&self, context: &mut RunContext<'_>) -> Result<()> {
        for ecosystem in ALL {
            if let Some(project) = self
                .installed
                .iter()
                .find(|project| project.ecosystem() == ecosystem.name())
            {
                match project.install(context) {
                    Ok(()) => {
                        context
                            .toolchain
                            .set_fact(installed_fact(project.as_ref()), "");
                        continue;
                    }
                    Err(error)
                        if error.kind == ErrorKind::Cancelled
                            || context.side.access != InstallAccess::Trusted =>
                    {
                        return Err(error);
                    }
                    // The command may not need that project at all.
                    Err(error) => context
                        .toolchain
                        .notes
                        .push(format!("Not everything could be installed: {error}")),
                }
            }
            match ecosystem.add_host_tools(context.side.host, &mut context.toolchain) {
                Ok(_) => ecosystem.prepare_workspace(context)?,
                Err(error) => {
                    tracing::debug!(%error, "a command will have to do without {}", ecosystem.name())
                }
            }
        }
        Ok(())
    }

    fn proof_form(&self) -> Option<&'static str> {
        Some(
            "sh, as a script that starts in the repository's root, builds what it needs, and exits 0 to pass, 1 to fail, and 2 if it cannot build",
        )
    }

    fn proof_path(&self, _files: &FileTree, _near: &str, name: Option<&str>) -> RepoPath {
        name.map_or("finding_proof.sh", file_name).into()
    }

    fn activate(&self, context: &mut RunContext<'_>) -> Result<Option<Report>> {
        for project in &self.installed {
            if context
                .toolchain
                .fact(&installed_fact(project.as_ref()))
                .is_some()
                && let Some(does_not_build) = project.activate(context)?
            {
                return Ok(Some(does_not_build));
            }
        }
        Ok(None)
    }

    fn run(&self, context: &mut RunContext<'_>, suite: &Suite) -> Result<Report> {
        let Some(command) = &suite.command else {
            return Ok(Report::default());
        };
        context.add_programs_of(&command.text);
        if let Some(proof) = suite.only.first() {
            return run_proof_script(context, proof);
        }
        let workspace = context.workspace();
        if let Some(pattern) = &command.junit {
            report_files::remove_matching(workspace, pattern)?;
        }
        if let Some(path) = &command.coverage {
            workspace.remove(format!("{TREE}/{path}"))?;
        }
        let mut tap = TapReader::default();
        let mut printed = String::new();
        let end = context.run_reading(
            Step::shell("", &command.text).reported_as(&command.text, &[]),
            |line| {
                tap.read(line);
                if suite.kind == RunKind::Check {
                    keep_output(&mut printed, line);
                }
                Some(line.into())
            },
        )?;
        let output = context.tail();
        let mut report = Report::default();
        if let Some(pattern) = &command.junit {
            match report_files::read_junit(workspace, pattern) {
                Ok(cases) => report = junit::to_report(cases),
                Err(error) if matches!(end, JobEnd::Exit(_)) => report.add_crash(&format!(
                    "the runner {end}, and {}\n{output}",
                    error.message
                )),
                Err(_) => {}
            }
            report.record_unexplained_end(&end, &[], &output);
        } else if let Some(tests) = tap
            .finish("", false)
            .filter(|_| suite.kind == RunKind::Tests)
        {
            report = tests;
            report.record_unexplained_end(&end, &[], &output);
        } else {
            report.add_command(&suite.runner, &end, &output);
            if report.has_failures() && !printed.is_empty() {
                report.diagnostics = read_diagnostics(context, &suite.runner, "", &printed)?;
                report.output = context.without_host_paths(&printed);
            }
        }
        let names_tests = report.cases.keys().any(|id| !id.function.is_empty());
        if end != JobEnd::Exit(0)
            && names_tests
            && has_several_steps(&command.text, context.files())?
        {
            report.stopped_script = Some(command.text.clone());
        }
        if let Some(path) = &command.coverage {
            match read_coverage(context, path) {
                Ok(line_hits) => report.line_hits = line_hits,
                Err(error) => report.notes.push(format!(
                    "Its coverage in {path} was not read: {}.",
                    error.message
                )),
            }
        }
        // What a command builds or loads cannot be measured, so it vouches for its paths.
        report.exercised = covered(command, context.files().paths_in(""))?
            .into_iter()
            .collect();
        Ok(report)
    }
}
