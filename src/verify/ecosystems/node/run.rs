//! Running one package's tests: through its own `test` script, and directly if that script reports no test.

use std::collections::BTreeSet;

use super::install::MANAGER_FACT;
use super::package::{NodeRunner, Package, is_among_tests, is_js_source};
use super::results::read_results;
use crate::domain::path::{RepoPath, below, folder_and_above, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::formats::events::{self, ADAPTERS_FOLDER};
use crate::verify::formats::tap::TapReader;
use crate::verify::report::{FailureKind, Report, TestCase, TestId, keep_output};
use crate::verify::step::Step;

const ADAPTERS: [(&str, &str); 3] = [
    ("events.cjs", include_str!("adapters/events.cjs")),
    (
        "node_reporter.cjs",
        include_str!("adapters/node_reporter.cjs"),
    ),
    ("preload.cjs", include_str!("adapters/preload.cjs")),
];
/// The scripts that an install runs for the project itself. They often build it.
const LIFECYCLE_SCRIPTS: [&str; 2] = ["postinstall", "prepare"];

fn manager(context: &RunContext<'_>) -> String {
    context.toolchain.fact(MANAGER_FACT).unwrap_or("npm").into()
}

fn script_step(context: &RunContext<'_>, package: &Package, script: &str) -> Step {
    Step::new(&package.folder, [manager(context).as_str(), "run", script])
}

/// Runs the project's own install scripts on this side's files. One that fails, as a hook installer can, is passed over.
pub fn run_lifecycle_scripts(context: &mut RunContext<'_>, package: &Package) -> Result<()> {
    for script in LIFECYCLE_SCRIPTS {
        if package
            .script(script)
            .is_some_and(|command| !command.starts_with("husky"))
        {
            context.run(script_step(context, package, script))?;
        }
    }
    Ok(())
}

/// Runs the `build` script. Returns the report of its failure, or `None` if it worked.
pub fn build(context: &mut RunContext<'_>, package: &Package) -> Result<Option<Report>> {
    let name = format!("{} run build", manager(context));
    if context.run(script_step(context, package, "build").reported_as(&name, &[]))?
        == JobEnd::Exit(0)
    {
        return Ok(None);
    }
    let mut report = Report::default();
    report.add(
        TestId::of_unit(join(&package.folder, &name)),
        TestCase::new(TestStatus::Broken, &context.tail()).failing_by(FailureKind::BuildForTests),
    );
    Ok(Some(report))
}

/// Runs one file with Node itself, and the adapters loaded.
pub fn run_script_file(context: &mut RunContext<'_>, package: &Package, file: &str) -> Result<()> {
    let step =
        Step::new(&package.folder, ["node"]).arg(context.workspace().sandbox_tree_path(file));
    PackageTests {
        package,
        runner: None,
        only: &[],
    }
    .run_reporting(context, step)?;
    Ok(())
}

/// vitest and jest report these only in their output. Beside a failing test, the exit code does not show them.
fn is_failure_outside_tests(line: &str) -> bool {
    pattern!(r"Vitest caught \d+ unhandled error|coverage threshold .* not met|overage .*does not meet .*threshold").is_match(line)
}

struct RunnerEnd {
    report: Report,
    end: JobEnd,
    /// The first line of the output that reports a failure outside any test.
    other_failure: Option<String>,
    /// The start of the output.
    printed: String,
}

pub struct PackageTests<'a> {
    pub package: &'a Package,
    pub runner: Option<NodeRunner>,
    /// The only test files to run. None means all of them.
    pub only: &'a [RepoPath],
}

impl PackageTests<'_> {
    pub fn run(&self, context: &mut RunContext<'_>) -> Result<Report> {
        let is_narrowed_by_adapter = matches!(
            self.runner,
            Some(NodeRunner::Vitest | NodeRunner::Jest | NodeRunner::Mocha | NodeRunner::NodeTest)
        );
        if !self.package.has_test_script() || !(self.only.is_empty() || is_narrowed_by_adapter) {
            return self.run_directly(context);
        }
        let command = format!("{} test", manager(context));
        let name = join(&self.package.folder, &command);
        let step =
            script_step(context, self.package, "test").reported_as(&command, &self.own_paths());
        let RunnerEnd {
            mut report,
            end,
            other_failure,
            printed,
        } = self.run_reporting(context, step)?;
        let output = context.tail();
        let stopped_script =
            (end != JobEnd::Exit(0) && self.package.has_step_after(self.runner)).then_some(command);
        // A script that starts no runner cannot be narrowed, and so reports other tests than those asked for.
        let is_asked_for = |case: &TestCase| {
            case.status == TestStatus::Broken
                || case
                    .file
                    .as_ref()
                    .is_some_and(|file| self.only.contains(file))
        };
        if !self.only.is_empty() && !report.cases.values().any(is_asked_for) {
            report.cases.clear();
        }
        if report.cases.is_empty()
            && self.runner.is_some()
            && matches!(end, JobEnd::Exit(_))
            && (end != JobEnd::Exit(0) || !self.only.is_empty())
        {
            // The script stopped before its runner, as at a linter's complaint, or did not find the files asked for.
            report = self.run_directly(context)?;
            // A test that failed before must not hide that the script now stops earlier.
            if report.ran() && self.only.is_empty() {
                let printed = context.without_host_paths(&printed);
                report.add_script(&name, &end, &output, &printed, FailureKind::Ordinary);
                report.stopped_script = stopped_script;
                return Ok(report);
            }
        } else if report.cases.is_empty() {
            report.add_command(&name, &end, &output);
            if report.exercised.is_empty() {
                // Nothing could be measured, so the command vouches for its whole project.
                report
                    .exercised
                    .extend(context.files().paths_in(&self.package.folder).cloned());
            }
            return Ok(report);
        }
        report.stopped_script = stopped_script;
        match end {
            // The script's other steps are about the whole suite, as a threshold of coverage is.
            JobEnd::Exit(1..128) if !report.has_failures() && self.only.is_empty() => {
                let printed = context.without_host_paths(&printed);
                report.add_script(&name, &end, &output, &printed, FailureKind::AfterTests)
            }
            JobEnd::Exit(1..128)
                if let Some(line) = other_failure
                    && self.only.is_empty() =>
            {
                report.add_script(&name, &end, &line, &line, FailureKind::Ordinary)
            }
            JobEnd::Exit(..128) => {}
            _ => report.record_unexplained_end(&end, &[], &output),
        }
        Ok(report)
    }

    /// The files of `only`, from the package's folder.
    fn own_paths(&self) -> Vec<String> {
        let inside = self
            .only
            .iter()
            .filter_map(|path| below(&self.package.folder, path));
        inside
            .map(|path| {
                if path.starts_with('-') {
                    format!("./{path}")
                } else {
                    path.into()
                }
            })
            .collect()
    }

    pub fn run_directly(&self, context: &mut RunContext<'_>) -> Result<Report> {
        let mut paths = self.own_paths();
        let is_given_files = matches!(self.runner, Some(NodeRunner::NodeTest | NodeRunner::Tape));
        if paths.is_empty() && is_given_files {
            let tests = context
                .files()
                .paths_in(&self.package.folder)
                .filter(|path| is_among_tests(path));
            paths.extend(
                tests.filter_map(|path| Some(format!("./{}", below(&self.package.folder, path)?))),
            );
        }
        if paths.is_empty() && (is_given_files || self.runner.is_none()) {
            return Ok(Report::default());
        }
        let command = self.runner.unwrap_or(NodeRunner::NodeTest).to_string();
        let mut step = Step::new(&self.package.folder, command.split(' '))
            .reported_as(&command, &self.own_paths());
        // The adapter gives these runners their files.
        if !matches!(self.runner, Some(NodeRunner::Vitest | NodeRunner::Jest)) {
            step = step.args(paths);
        }
        for folder in folder_and_above(&self.package.folder)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            context.toolchain.prepend_path(
                context
                    .workspace()
                    .sandbox_tree_path(&join(folder, "node_modules/.bin")),
            );
        }
        let RunnerEnd {
            mut report, end, ..
        } = self.run_reporting(context, step)?;
        if report.cases.is_empty() && matches!(end, JobEnd::Exit(1..128)) {
            // As when mocha cannot load a file of tests.
            report.add(
                TestId::whole_run(),
                TestCase::new(TestStatus::Broken, &context.tail()),
            );
        }
        report.record_unexplained_end(&end, &[], &context.tail());
        Ok(report)
    }

    /// Runs a step with the adapters loaded into each of its Node processes.
    fn run_reporting(&self, context: &mut RunContext<'_>, step: Step) -> Result<RunnerEnd> {
        let workspace = context.workspace();
        events::install_adapters(workspace, &ADAPTERS)?;
        let only: Vec<_> = self
            .only
            .iter()
            .map(|path| workspace.sandbox_tree_path(path))
            .collect();
        workspace.write(
            format!("{ADAPTERS_FOLDER}/only.json"),
            serde_json::json!(only).to_string(),
        )?;
        let preload = workspace.sandbox_path(ADAPTERS_FOLDER).join("preload.cjs");
        let mut tap = TapReader::default();
        let mut other_failure = None;
        let mut printed = String::new();
        let end = context.run_reading(
            step.env(
                "NODE_OPTIONS",
                format!("--require={:?}", preload.display().to_string()),
            ),
            |line| {
                tap.read(line);
                keep_output(&mut printed, line);
                if other_failure.is_none() && is_failure_outside_tests(line) {
                    other_failure = Some(line.to_owned());
                }
                Some(line.into())
            },
        )?;
        let mut report = read_results(workspace, &context.tail())?;
        if report.cases.is_empty() {
            report = tap
                .finish(&self.package.folder, self.runner == Some(NodeRunner::Tape))
                .unwrap_or_default();
        }
        report.exercised = self.exercised_files(context)?;
        Ok(RunnerEnd {
            report,
            end,
            other_failure,
            printed,
        })
    }

    fn exercised_files(&self, context: &RunContext<'_>) -> Result<BTreeSet<RepoPath>> {
        let files = context.files();
        let (mut exercised, built): (BTreeSet<RepoPath>, BTreeSet<RepoPath>) =
            events::loaded_files(context.workspace())?
                .into_iter()
                .partition(|path| files.has(path));
        // The tests loaded the output of a build step. That step cannot be measured, so it vouches for its package.
        let is_build_output = |path: &&RepoPath| {
            !path.contains(".timestamp-")
                && !path
                    .split('/')
                    .any(|part| part.starts_with(".yarn") || part.starts_with(".pnp"))
        };
        for output in built.iter().filter(is_build_output) {
            let package = crate::domain::path::folders_above(output)
                .find(|folder| files.has(&join(folder, "package.json")))
                .unwrap_or("");
            exercised.extend(
                files
                    .paths_in(package)
                    .filter(|path| is_js_source(path))
                    .cloned(),
            );
        }
        Ok(exercised)
    }
}
