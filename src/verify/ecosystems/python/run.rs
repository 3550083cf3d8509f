//! Running pytest or unittest through Tribunal's adapters, and reading what they report.

use super::tox::{self, PytestArguments};
use std::collections::BTreeSet;

use super::detect::{PythonRunner, has_plain_test_functions, is_named_as_tests};
use super::install::{PYTHON_FACT, is_built};
use crate::domain::path::{RepoPath, below, extension, file_name, folders_above, join};
use crate::domain::role::{FileRole, is_outside_product};
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::events::{self, ADAPTERS_FOLDER, AdapterReport, RaisedError};
use crate::verify::probing::PROBES_FOLDER;
use crate::verify::project::Suite;
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::step::Step;
use crate::verify::workspace::Workspace;

const ADAPTERS: [(&str, &str); 4] = [
    (
        "sitecustomize.py",
        include_str!("adapters/sitecustomize.py"),
    ),
    (
        "tribunal_events.py",
        include_str!("adapters/tribunal_events.py"),
    ),
    (
        "tribunal_pytest.py",
        include_str!("adapters/tribunal_pytest.py"),
    ),
    (
        "tribunal_unittest.py",
        include_str!("adapters/tribunal_unittest.py"),
    ),
];
const PYTEST_OPTIONS: [&str; 5] = [
    "-ptribunal_pytest",
    // These override a project's `-x`, and keep one broken file from hiding the others.
    "--maxfail=0",
    "--continue-on-collection-errors",
    "--color=no",
    // The pytest here may be newer than the project's, and what it deprecates is no fault of a change.
    "-Wdefault::pytest.PytestDeprecationWarning",
];
const PYTEST_INTERRUPTED: i32 = 2;
const PYTEST_INTERNAL_ERROR: i32 = 3;
const PYTEST_NO_TESTS: i32 = 5;
/// The languages that an extension module can be built from.
const EXTENSION_SOURCES: [&str; 8] = ["c", "h", "cc", "cpp", "hpp", "pyx", "pxd", "rs"];

pub fn python_step(context: &RunContext<'_>, root: &str) -> Step {
    let adapters = context.workspace().sandbox_path(ADAPTERS_FOLDER);
    let import_path = context
        .toolchain
        .env
        .get("PYTHONPATH")
        .map_or("", String::as_str);
    Step::new(
        root,
        [context.toolchain.fact(PYTHON_FACT).unwrap_or("python3")],
    )
    .env(
        "PYTHONPATH",
        format!("{}:{import_path}", adapters.display()),
    )
}

/// Imports the tests without running them, which leaves every module compiled for the sides that follow.
pub fn compile_ahead(context: &mut RunContext<'_>, root: &str, runner: PythonRunner) -> Result<()> {
    if runner == PythonRunner::Pytest && context.toolchain.env.contains_key("VIRTUAL_ENV") {
        let step = python_step(context, root).args([
            "-m",
            "pytest",
            "--collect-only",
            "-qq",
            "-pno:cacheprovider",
        ]);
        context.run_reading(step, |_| None)?;
    }
    Ok(())
}

pub fn run(
    context: &mut RunContext<'_>,
    root: &str,
    mut runner: PythonRunner,
    suite: &Suite,
) -> Result<Report> {
    let (files, workspace) = (context.files(), context.workspace());
    let mut targets = Vec::new();
    for path in suite.only.iter().filter(|path| files.has(path)) {
        if has_plain_test_functions(&files.text(path)?) {
            runner = PythonRunner::Pytest;
        }
        let inside = below(root, path).unwrap_or(path);
        // A leading `./` keeps a name from reading as an option.
        targets.push(if inside.starts_with(['-', '@']) {
            format!("./{inside}")
        } else {
            inside.to_owned()
        });
    }
    if targets.is_empty() && !suite.only.is_empty() {
        return Ok(Report::default());
    }
    events::install_adapters(workspace, &ADAPTERS)?;
    let step = python_step(context, root)
        .envs(tox::variables(files, root)?)
        .arg("-m");
    let step = match runner {
        PythonRunner::Pytest => {
            let PytestArguments { options, paths } = tox::pytest_arguments(files, root)?;
            let targets = if targets.is_empty() { paths } else { targets };
            step.arg("pytest")
                .args(&options)
                .args(PYTEST_OPTIONS)
                .args(
                    workspace
                        .has(PROBES_FOLDER)
                        .then_some("-ptribunal_pytest_probes"),
                )
                .args(&targets)
                .reported_as("pytest", &[options, targets].concat())
        }
        PythonRunner::Unittest => {
            let folders = discovery_folders(files, root, &suite.only);
            step.arg("tribunal_unittest")
                .args(folders)
                .arg("--")
                .args(&targets)
                .reported_as("python -m unittest", &targets)
        }
    };
    let end = context.run(step)?;
    let output = context.tail();
    let AdapterReport {
        mut report,
        has_started,
        was_cut_off,
    } = events::read_events(workspace, |errors, _| classify(errors, workspace))?;
    match end {
        // As when a `conftest.py` cannot be imported.
        JobEnd::Exit(1..128) if !has_started => report.add(
            TestId::whole_run(),
            TestCase::new(TestStatus::Broken, &output),
        ),
        JobEnd::Exit(code)
            if was_cut_off
                || !has_started
                || code == PYTEST_INTERNAL_ERROR
                || (code == PYTEST_INTERRUPTED && report.ran()) =>
        {
            report.add_crash(&format!("the runner {end} before its tests did\n{output}"));
        }
        _ => report.record_unexplained_end(&end, &[PYTEST_NO_TESTS], &output),
    }
    report.exercised = exercised_files(context, root)?;
    // A file that skips itself as it is imported has been loaded, though Python keeps no trace of it.
    let skipped = report
        .cases
        .values()
        .filter(|case| case.status == TestStatus::Skip);
    report
        .exercised
        .extend(skipped.filter_map(|case| case.file.clone()));
    if suite.only.is_empty() {
        check_changed_stubs(context, root, &mut report)?;
    }
    Ok(report)
}

/// unittest looks into packages only, so a folder of tests that is no package needs a discovery of its own.
fn discovery_folders(files: &FileTree, root: &str, only: &BTreeSet<RepoPath>) -> BTreeSet<String> {
    let is_wanted = |path: &&RepoPath| {
        only.contains(*path)
            || (only.is_empty() && is_named_as_tests(path) && !is_outside_product(path))
    };
    let mut folders = BTreeSet::new();
    for path in files.paths_in(root).filter(is_wanted) {
        let top = folders_above(path)
            .find(|folder| *folder == root || !files.has(&join(folder, "__init__.py")));
        folders.insert(format!(
            "./{}",
            top.and_then(|top| below(root, top)).unwrap_or("")
        ));
    }
    folders
}

fn classify(errors: &[RaisedError], workspace: &Workspace) -> FailureKind {
    let Some(error) = errors.first() else {
        return FailureKind::Ordinary;
    };
    let is_refusal = |error: &RaisedError| {
        let raised_in = error.raised_in.as_deref().map_or("", file_name);
        let is_denied_socket_or_lock = error.is_a("PermissionError")
            && matches!(
                raised_in,
                "socket.py" | "socketserver.py" | "synchronize.py"
            );
        error.is_sandbox_refusal(workspace) || error.is_a("gaierror") || is_denied_socket_or_lock
    };
    if errors.iter().any(is_refusal) {
        return FailureKind::Sandbox;
    }
    // The same error from within the product code can be the very bug.
    let raised_in = error
        .raised_in
        .as_ref()
        .and_then(|path| workspace.repo_path(path));
    let is_in_tests =
        raised_in.is_some_and(|path| FileRole::of(&path).is_test() || is_named_as_tests(&path));
    let lacks_definition =
        error.is_a("AttributeError") && matches!(error.owner.as_deref(), Some("module"));
    if error.is_a("FixtureLookupError")
        || (is_in_tests
            && (error.is_a("ImportError") || error.is_a("NameError") || lacks_definition))
    {
        FailureKind::MissingName
    } else if is_in_tests && (error.is_a("AttributeError") || error.is_a("TypeError")) {
        FailureKind::BadCall
    } else {
        FailureKind::Ordinary
    }
}

fn exercised_files(context: &RunContext<'_>, root: &str) -> Result<BTreeSet<RepoPath>> {
    let files = context.files();
    let mut exercised = events::loaded_files(context.workspace())?;
    // Which sources went into an extension module is the build's own business, so it vouches for all of them.
    if exercised
        .iter()
        .any(|path| extension(path) == "so" && !files.has(path))
    {
        exercised.extend(
            files
                .paths_in(root)
                .filter(|path| EXTENSION_SOURCES.contains(&extension(path)))
                .cloned(),
        );
    }
    if is_built(context) {
        exercised.insert(join(root, "setup.py").into());
    }
    exercised.retain(|path| files.has(path));
    Ok(exercised)
}

/// No test loads a file of types, so mypy reads those that changed. Only whether it can read them counts here.
fn check_changed_stubs(
    context: &mut RunContext<'_>,
    root: &str,
    report: &mut Report,
) -> Result<()> {
    const FOUND_TYPE_ERRORS: i32 = 1;
    let changed = context
        .side
        .changed_since_build
        .iter()
        .filter(|file| file.new.is_some())
        .map(|file| &file.path);
    let stubs: Vec<RepoPath> = changed
        .filter(|path| extension(path) == "pyi" && below(root, path).is_some())
        .cloned()
        .collect();
    if stubs.is_empty()
        || context.run(python_step(context, root).args(["-c", "import mypy"]))? != JobEnd::Exit(0)
    {
        return Ok(());
    }
    let paths = stubs
        .iter()
        .map(|path| context.workspace().sandbox_tree_path(path));
    let step = python_step(context, root)
        .args([
            "-m",
            "mypy",
            "--follow-imports=skip",
            "--ignore-missing-imports",
        ])
        .args(paths);
    if matches!(context.run(step)?, JobEnd::Exit(0 | FOUND_TYPE_ERRORS)) {
        report.exercised.extend(stubs);
    }
    Ok(())
}
