//! Maven's commands.

use std::path::PathBuf;

use fs_err as fs;

use super::java::add_build_tool;
use super::maven_settings::shared_settings;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::host::Host;
use crate::verify::step::Step;
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::BUILD;

const SETTINGS_FILE: &str = "env/maven-settings.xml";
const GLOBAL_SETTINGS_FILE: &str = "env/maven-global-settings.xml";
const NO_SETTINGS: &str = "<settings/>";
/// A failing test does not stop the build, so Maven fails only if the build itself does.
const TEST_OPTIONS: [&str; 3] = [
    "-Dmaven.test.failure.ignore=true",
    "-DfailIfNoTests=false",
    "-Dsurefire.failIfNoSpecifiedTests=false",
];
/// Maven downloads its test runner only once it has found a class of tests. This finds each class, and no test in it.
const NO_TEST_METHOD: &str = "-Dtest=*Test*#noTestHasThisName";

pub fn add_maven(toolchain: &mut Toolchain) -> Result<PathBuf> {
    add_build_tool(
        "mvn",
        "Install Maven: `apt install maven` or `brew install maven`.",
        toolchain,
    )
}

pub fn user_settings_file(host: &Host) -> PathBuf {
    host.home.join(".m2/settings.xml")
}

pub fn prepare_workspace(context: &mut RunContext<'_>) {
    let repository = context.workspace().sandbox_path(BUILD).join("maven");
    context.toolchain.set(
        "MAVEN_OPTS",
        format!("-Dmaven.repo.local={}", repository.display()),
    );
}

fn maven_step(context: &RunContext<'_>, root: &str) -> Step {
    let workspace = context.workspace();
    Step::new(root, ["mvn", "--batch-mode", "--fail-at-end", "--settings"])
        .arg(workspace.sandbox_path(SETTINGS_FILE))
        .arg("--global-settings")
        .arg(workspace.sandbox_path(GLOBAL_SETTINGS_FILE))
        .args(TEST_OPTIONS)
}

fn write_settings(context: &mut RunContext<'_>) -> Result<()> {
    let file = user_settings_file(context.side.host);
    let user_settings = if file.exists() {
        fs::read_to_string(file)?
    } else {
        NO_SETTINGS.into()
    };
    let settings = shared_settings(&user_settings)?;
    context.toolchain.readable.extend(settings.local_mirrors);
    context.workspace().write(SETTINGS_FILE, settings.xml)?;
    // The installation's own settings can hold passwords too, so the sandbox may not show them.
    context
        .workspace()
        .write(GLOBAL_SETTINGS_FILE, NO_SETTINGS)?;
    Ok(())
}

/// Maven learns what to download only by building, so this compiles the project too.
pub fn install(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    add_maven(&mut context.toolchain)?;
    prepare_workspace(context);
    write_settings(context)?;
    let mut first_error = None;
    let step = maven_step(context, root)
        .args([NO_TEST_METHOD, "test"])
        .installing();
    let end = context.run_reading(step, |line| {
        if first_error.is_none() && line.starts_with("[ERROR]") {
            first_error = Some(line.to_owned());
        }
        Some(line.into())
    })?;
    let reason = first_error.unwrap_or_else(|| context.tail());
    // The run itself reports code that does not compile.
    if end == JobEnd::Exit(0) || reason.contains("COMPILATION ERROR") {
        return Ok(());
    }
    let message = format!(
        "could not install its dependencies: {}",
        clip(&one_line(&reason), 600)
    );
    Err(Error::unfinished(message).hint("Check that `mvn test` works."))
}

pub fn compile_step(context: &RunContext<'_>, root: &str) -> Step {
    maven_step(context, root).args(["--offline", "-DskipTests", "test"])
}

/// With no `classes`, it runs every test.
pub fn test_step(context: &RunContext<'_>, root: &str, classes: &[String]) -> Step {
    let mut filter = Vec::new();
    if !classes.is_empty() {
        filter.push(format!("-Dtest={}", classes.join(",")));
    }
    maven_step(context, root)
        .args(["--offline", "test"])
        .args(&filter)
        .reported_as("mvn test", &filter)
}
