//! Gradle's commands.

use std::path::PathBuf;

use super::java::add_build_tool;
use crate::domain::path::join;
use crate::domain::pattern::pattern;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::ecosystems::first_error::FirstError;
use crate::verify::step::Step;
use crate::verify::toolchain::Toolchain;
use crate::verify::workspace::BUILD;

/// The project's own script, which downloads the version of Gradle that the project asks for.
const WRAPPER_FILES: [&str; 2] = ["gradlew", "gradle/wrapper/gradle-wrapper.jar"];
/// Results must come from this run, and not from one of Gradle's caches.
const OPTIONS: [&str; 5] = [
    "--no-daemon",
    "--console=plain",
    "--continue",
    "--no-build-cache",
    "-Dorg.gradle.configuration-cache=false",
];
/// A setting for each task of tests: download the libraries that it needs, and skip it.
const DOWNLOAD_ONLY: &str = "task.onlyIf { task.classpath.files; false }";
/// With these settings, Gradle fails only if the build itself does.
const RUN_TESTS: &str = "task.ignoreFailures = true; task.filter.failOnNoMatchingTests = false";

pub fn add_gradle(toolchain: &mut Toolchain) -> Result<PathBuf> {
    let how_to_get = "Install Gradle: `brew install gradle` or `sdk install gradle`.";
    add_build_tool("gradle", how_to_get, toolchain)
}

pub fn prepare_workspace(context: &mut RunContext<'_>) {
    let home = context.workspace().sandbox_path(BUILD).join("gradle");
    context.toolchain.set("GRADLE_USER_HOME", home);
}

fn has_wrapper(context: &RunContext<'_>, root: &str) -> bool {
    WRAPPER_FILES
        .iter()
        .all(|name| context.files().has(&join(root, name)))
}

/// Runs the `test` tasks, after `settings` have been applied to each of them.
fn gradle_step(context: &RunContext<'_>, root: &str, settings: &str) -> Result<Step> {
    let script = format!(
        "gradle.taskGraph.whenReady {{ graph ->
            graph.allTasks.findAll {{ it instanceof Test }}.each {{ task -> {settings} }}
        }}"
    );
    let program: &[&str] = if has_wrapper(context, root) {
        &["bash", "gradlew"]
    } else {
        &["gradle"]
    };
    Ok(Step::new(root, program)
        .args(OPTIONS)
        .arg("--init-script")
        .arg(context.workspace().write("run/init.gradle", script)?)
        .arg("test"))
}

/// Gradle learns what to download only by building, so this compiles the project too.
pub fn install(context: &mut RunContext<'_>, root: &str) -> Result<()> {
    if !has_wrapper(context, root) {
        add_gradle(&mut context.toolchain)?;
    }
    prepare_workspace(context);
    let mut has_compile_error = false;
    let step = gradle_step(context, root, DOWNLOAD_ONLY)?.installing();
    let mut error = FirstError::starting_at(pattern!(r"^\* What went wrong"));
    let end = context.run_reading(step, |line| {
        has_compile_error |=
            line.contains("Compilation failed") || line.contains("Compilation error");
        error.read(line);
        Some(line.into())
    })?;
    // The run itself reports code that does not compile.
    if end == JobEnd::Exit(0) || has_compile_error {
        return Ok(());
    }
    let reason = error.text().unwrap_or_else(|| context.tail());
    let message = format!(
        "could not install its dependencies: {}",
        clip(&one_line(&reason), 600)
    );
    Err(Error::unfinished(message).hint("Check that `gradle test` works."))
}

pub fn compile_step(context: &RunContext<'_>, root: &str) -> Result<Step> {
    Ok(gradle_step(context, root, DOWNLOAD_ONLY)?.arg("--offline"))
}

/// With no `classes`, it runs every test.
pub fn test_step(context: &RunContext<'_>, root: &str, classes: &[String]) -> Result<Step> {
    let filter: Vec<String> = classes
        .iter()
        .map(|class| format!("--tests={class}"))
        .collect();
    let typed = if has_wrapper(context, root) {
        "./gradlew test"
    } else {
        "gradle test"
    };
    Ok(gradle_step(context, root, RUN_TESTS)?
        .args(&filter)
        .arg("--offline")
        .reported_as(typed, &filter))
}
