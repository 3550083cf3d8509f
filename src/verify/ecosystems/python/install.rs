//! Giving a workspace a Python environment with the project's requirements, and then the project itself.

use std::path::Path;

use super::interpreter::{Interpreter, other_interpreters, user_environments};
use super::requirements::Requirements;
use super::uv;
use crate::domain::diff::FileChange;
use crate::domain::path::{extension, file_name, folder_of, join};
use crate::domain::role::FileRole;
use crate::domain::run::TestStatus;
use crate::error::{Error, ErrorKind, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::{InstallAccess, RunContext};
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::step::Step;
use crate::verify::workspace::BUILD;
use crate::verify::workspace::TREE;

const VENV: &str = "env/venv";
/// The Python that runs the tests.
pub const PYTHON_FACT: &str = "python";
/// uv's path, if the project itself is installed and so must be built again when its files change.
const BUILDER_FACT: &str = "python builder";
/// The folders of the repository to put on the import path, one on each line.
const FOLDERS_FACT: &str = "python folders";

pub fn install(context: &mut RunContext<'_>, root: &str, needs: &Requirements) -> Result<()> {
    let host = context.side.host;
    let mut working = Vec::new();
    for interpreter in user_environments(host, root, Some(context.files()))
        .iter()
        .filter_map(|python| Interpreter::describe(python))
    {
        // A change to the lock file is only tested by the versions that it locks.
        let constraints = if context.side.access == InstallAccess::Trusted {
            None
        } else {
            Some(&needs.locked)
        };
        if interpreter.satisfies(needs.python.as_deref())
            && interpreter.has_packages(&needs.packages, constraints.into_iter().flatten())
        {
            return use_own_environment(context, root, needs, &interpreter);
        }
        working.push(interpreter);
    }
    if context.side.access == InstallAccess::Offline {
        return Err(Error::unfinished("its requirements are not installed"));
    }
    let suits = |interpreter: &Interpreter| interpreter.satisfies(needs.python.as_deref());
    let with_pytest = working
        .iter()
        .position(|interpreter| interpreter.has_packages([&"pytest".to_owned()], []));
    let other;
    let interpreter = match working.iter().find(|interpreter| suits(interpreter)) {
        Some(interpreter) => interpreter,
        None => {
            other = other_interpreters(host)
                .iter()
                .filter_map(|python| Interpreter::describe(python))
                .find(suits);
            other.as_ref().ok_or_else(|| {
                let version = needs.python.as_deref().unwrap_or(">=3.8");
                Error::unfinished(format!("no Python {version} was found")).hint(format!(
                    "Install one, for instance with `uv python install '{version}'`."
                ))
            })?
        }
    };
    match (
        make_environment(context, root, needs, interpreter),
        with_pytest,
    ) {
        // With no way to download, tests that need only what the user has can still give an answer.
        (Err(error), Some(index))
            if error.kind != ErrorKind::Cancelled
                && context.side.access == InstallAccess::Trusted =>
        {
            context.toolchain.notes.push(format!(
                "Your own Python was used, though it lacks some requirements: {}.",
                error.message
            ));
            use_directly(context, root, needs, &working[index]);
            Ok(())
        }
        (result, _) => result,
    }
}

fn use_directly(
    context: &mut RunContext<'_>,
    root: &str,
    needs: &Requirements,
    interpreter: &Interpreter,
) {
    interpreter.add_to(&mut context.toolchain);
    let folders = [
        vec![root.to_owned()],
        needs.siblings.iter().cloned().collect(),
        interpreter.editable_folders(context.side.host),
    ];
    context
        .toolchain
        .set_fact(FOLDERS_FACT, folders.concat().join("\n"));
    context
        .toolchain
        .set_fact(PYTHON_FACT, interpreter.executable.display().to_string());
}

/// The user's environment is never written to. A package is installed into an environment that is layered over it.
fn use_own_environment(
    context: &mut RunContext<'_>,
    root: &str,
    needs: &Requirements,
    interpreter: &Interpreter,
) -> Result<()> {
    use_directly(context, root, needs, interpreter);
    if needs.build.is_none() {
        return Ok(());
    }
    let uv = match uv::find_or_install(context.side.host, &interpreter.executable) {
        Ok(uv) => uv,
        Err(error) => {
            context.toolchain.notes.push(format!(
                "The project itself was not installed: {}.",
                error.message
            ));
            return Ok(());
        }
    };
    create_venv(context, &uv, interpreter)?;
    let folders = interpreter.package_folders().map(|folder| {
        format!(
            "import site; site.addsitedir({:?})\n",
            folder.display().to_string()
        )
    });
    let layer = format!(
        "{VENV}/lib/python3.{}/site-packages/zz-users-packages.pth",
        interpreter.minor_version()
    );
    context
        .workspace()
        .write(layer, folders.collect::<String>())?;
    install_project(context, root, &uv, &["--no-deps", "--editable", "."])
}

fn create_venv(context: &mut RunContext<'_>, uv: &Path, interpreter: &Interpreter) -> Result<()> {
    let venv = context.workspace().sandbox_path(VENV);
    context.toolchain.add_program(uv);
    context
        .toolchain
        .readable
        .extend(uv::pip_certificates(context.side.host));
    let create = uv_step(context, "", uv, &["venv", "--no-project", "--python"])
        .arg(&interpreter.executable)
        .arg(&venv);
    context.run_required("make a virtual environment", create)?;
    context.toolchain.prepend_path(venv.join("bin"));
    context.toolchain.set("VIRTUAL_ENV", &venv);
    context
        .toolchain
        .set_fact(PYTHON_FACT, venv.join("bin/python").display().to_string());
    Ok(())
}

/// The cache that this uses holds only what builds the project, since every side must be able to do that offline.
fn uv_step(context: &RunContext<'_>, root: &str, uv: &Path, arguments: &[&str]) -> Step {
    let mut step = Step::new(root, [uv])
        .args(["--no-config", "--no-python-downloads"])
        .args(arguments);
    if let Some(certificates) = uv::pip_certificates(context.side.host) {
        step = step.env("SSL_CERT_FILE", certificates);
    }
    // A hard link would let tests write into the cache.
    step.env("UV_LINK_MODE", "copy")
        .env(
            "UV_CACHE_DIR",
            context.workspace().sandbox_path(BUILD).join("uv"),
        )
        .envs(uv::index_variables(context.side.host, false))
}

fn make_environment(
    context: &mut RunContext<'_>,
    root: &str,
    needs: &Requirements,
    interpreter: &Interpreter,
) -> Result<()> {
    let uv = uv::find_or_install(context.side.host, &interpreter.executable)?;
    use_directly(context, root, needs, interpreter);
    create_venv(context, &uv, interpreter)?;
    let mut packages: Vec<String> = needs.packages.iter().cloned().collect();
    // pytest also runs proofs in a unittest project, and mypy builds changed files of types.
    packages.push("pytest".into());
    if context
        .files()
        .paths_in(root)
        .any(|path| extension(path) == "pyi")
    {
        packages.push("mypy".into());
    }
    let versions = if needs.locked.is_empty() {
        format!("--exclude-newer={}", resolution_date(context, interpreter)?)
    } else {
        let pins: Vec<&str> = needs.locked.iter().map(String::as_str).collect();
        format!(
            "--constraint={}",
            context
                .workspace()
                .write("run/locked.txt", pins.join("\n"))?
                .display()
        )
    };
    install_packages(context, &uv, &packages, &versions)?;
    if needs.locked.is_empty() {
        add_setuptools_as_venv_does(context, &uv, interpreter)?;
    }
    if needs.build.is_none() {
        return Ok(());
    }
    let extras: Vec<&str> = needs.extras.iter().map(String::as_str).collect();
    // With the network, this also brings the requirements that only running `setup.py` reveals.
    let target = if extras.is_empty() {
        ".".to_owned()
    } else {
        format!(".[{}]", extras.join(","))
    };
    let has_every_requirement =
        context.side.access != InstallAccess::Trusted || !needs.siblings.is_empty();
    let dependencies = if has_every_requirement {
        "--no-deps"
    } else {
        "--no-sources"
    };
    install_project(context, root, &uv, &[dependencies, "--editable", &target])
}

/// Before Python 3.12 a new environment had setuptools, so old packages import `pkg_resources` without asking for it.
fn add_setuptools_as_venv_does(
    context: &mut RunContext<'_>,
    uv: &Path,
    interpreter: &Interpreter,
) -> Result<()> {
    let minor = interpreter.minor_version();
    if minor < 12
        && !context.workspace().has(format!(
            "{VENV}/lib/python3.{minor}/site-packages/setuptools"
        ))
    {
        // Later versions warn at that import. Most projects do without it, so a failure is no error.
        let step = uv_step(
            context,
            "",
            uv,
            &["pip", "install", "--no-build", "setuptools<67"],
        )
        .env("UV_CACHE_DIR", context.download_cache("uv"))
        .envs(uv::index_variables(context.side.host, true));
        context.run(step.downloading())?;
    }
    Ok(())
}

/// Packages are resolved as of the commit's date, but no earlier than they could support this Python.
fn resolution_date(context: &RunContext<'_>, interpreter: &Interpreter) -> Result<String> {
    // Python 3.N came out in October of the year 2011 + N.
    let python_is_supported = format!("{}-03-01T00:00:00Z", 2012 + interpreter.minor_version());
    Ok(context.commit_date()?.max(python_is_supported))
}

/// Tries looser and looser ways. Only a trusted commit may build from source, and only wheels may use credentials.
fn install_packages(
    context: &mut RunContext<'_>,
    uv: &Path,
    packages: &[String],
    versions: &str,
) -> Result<()> {
    let step = |context: &RunContext<'_>, options: &[&str], packages: &[String]| {
        uv_step(context, "", uv, &["pip", "install"])
            .args(options)
            .arg("--")
            .args(packages)
            .env("UV_CACHE_DIR", context.download_cache("uv"))
    };
    let wheels_only = |context: &RunContext<'_>, options: &[&str]| {
        step(context, &[options, &["--no-build"]].concat(), packages)
            .envs(uv::index_variables(context.side.host, true))
            .downloading()
    };
    let is_trusted = context.side.access == InstallAccess::Trusted;
    // Wheels alone can resolve to older versions than the project's own install gets, so they come second.
    if is_trusted
        && context.run(step(context, &[versions], packages).installing())? == JobEnd::Exit(0)
    {
        return Ok(());
    }
    if context.run(wheels_only(context, &[versions]))? == JobEnd::Exit(0) {
        return Ok(());
    }
    if !is_trusted {
        return context.run_required(
            "install its requirements from wheels",
            wheels_only(context, &[]),
        );
    }
    if context.run(wheels_only(context, &[]))? == JobEnd::Exit(0)
        || context.run(step(context, &[], packages).installing())? == JobEnd::Exit(0)
    {
        context.toolchain.notes.push("The newest versions of its requirements were used, since those of its own time could not be installed.".into());
        return Ok(());
    }
    context.run_required(
        "install pytest",
        step(context, &[], &["pytest".into()]).installing(),
    )?;
    let mut missing = Vec::new();
    for package in packages {
        if context.run(step(context, &[], std::slice::from_ref(package)).installing())?
            != JobEnd::Exit(0)
        {
            missing.push(package);
        }
    }
    if !missing.is_empty() {
        context.toolchain.notes.push(format!(
            "These requirements could not be installed: {}.",
            crate::domain::text::some_of(&missing)
        ));
    }
    Ok(())
}

fn project_step(context: &RunContext<'_>, root: &str, uv: &Path, arguments: &[&str]) -> Step {
    let step = uv_step(context, root, uv, &["pip", "install"])
        .args(arguments)
        .installing();
    if context.side.access == InstallAccess::Trusted {
        step
    } else {
        step.env("UV_OFFLINE", "1")
    }
}

/// Installs the project for its metadata, entry points, version file and extensions. Many run well without.
fn install_project(
    context: &mut RunContext<'_>,
    root: &str,
    uv: &Path,
    arguments: &[&str],
) -> Result<()> {
    match context.run_required(
        "install the project itself",
        project_step(context, root, uv, arguments),
    ) {
        Ok(()) => context
            .toolchain
            .set_fact(BUILDER_FACT, uv.display().to_string()),
        Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
        Err(error) => context.toolchain.notes.push(format!(
            "Its tests ran from the source folder, since Tribunal {}.",
            error.message
        )),
    }
    Ok(())
}

/// Makes the environment serve this side's files. Returns a report if the project no longer builds.
pub fn activate(context: &mut RunContext<'_>, root: &str) -> Result<Option<Report>> {
    let (files, workspace) = (context.files(), context.workspace());
    let mut import_path = Vec::new();
    for folder in context
        .toolchain
        .fact(FOLDERS_FACT)
        .unwrap_or("")
        .split('\n')
    {
        let source = join(folder, "src");
        if files.paths_in(&source).next().is_some() && !files.has(&join(&source, "__init__.py")) {
            import_path.push(workspace.sandbox_tree_path(&source));
        }
        import_path.push(workspace.sandbox_tree_path(folder));
    }
    context.toolchain.set(
        "PYTHONPATH",
        std::env::join_paths(import_path).map_err(std::io::Error::other)?,
    );

    let mut needs_build = false;
    for file in &context.side.changed_since_build {
        // Python takes a compiled file as current if its source has the same size and was saved in the same second.
        workspace.remove(
            Path::new(TREE)
                .join(folder_of(&file.path))
                .join("__pycache__"),
        )?;
        needs_build = needs_build || affects_the_build(context, file)?;
    }
    let Some(uv) = context.toolchain.fact(BUILDER_FACT).map(String::from) else {
        return Ok(None);
    };
    let rebuild = project_step(
        context,
        root,
        Path::new(&uv),
        &["--no-deps", "--reinstall", "--editable", "."],
    );
    // The build backend must find its own dependencies, even if the project has the name of one.
    if !needs_build || context.run(rebuild.env("PYTHONPATH", ""))? == JobEnd::Exit(0) {
        return Ok(None);
    }
    let mut report = Report::default();
    report.add(
        TestId::whole_run(),
        TestCase::new(
            TestStatus::Broken,
            &format!("the project does not build\n{}", context.tail()),
        ),
    );
    Ok(Some(report))
}

/// An editable install serves an edited module as it is, unless the build reads the version from it.
fn affects_the_build(context: &RunContext<'_>, file: &FileChange) -> Result<bool> {
    if file.new.is_none() || file_name(&file.path) == "setup.py" {
        return Ok(true);
    }
    if matches!(
        FileRole::of(&file.path),
        FileRole::Test | FileRole::TestSetUp | FileRole::Document
    ) {
        return Ok(false);
    }
    if extension(&file.path) != "py" {
        return Ok(true);
    }
    let diff = context.files().repo().diff(file)?;
    Ok(diff
        .changed_lines()
        .any(|(_, _, line)| line.to_lowercase().contains("version")))
}

/// Whether the project itself is installed, which ran its `setup.py` if it has one.
pub fn is_built(context: &RunContext<'_>) -> bool {
    context.toolchain.fact(BUILDER_FACT).is_some()
}
