//! Running minitest through Tribunal's adapter, since minitest has no report format of its own.

use super::failure::failure_kind;
use super::run::{MINITEST_ADAPTER, ruby_step, typed_command};
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::formats::events::{ADAPTERS_FOLDER, RaisedError, loaded_files, read_events};
use crate::verify::report::{FailureKind, Report};
use crate::verify::workspace::Workspace;

const LOAD_PATH: &str = "-Ilib:test:spec:.";

/// `tests` are the files to run, from the project's root.
pub fn run(context: &mut RunContext<'_>, root: &str, tests: &[String]) -> Result<Report> {
    let workspace = context.workspace();
    let by_hand = format!("ruby {LOAD_PATH} -e 'ARGV.each {{ |file| require file }}'");
    let step = ruby_step(context, root)?
        .arg(LOAD_PATH)
        .arg(
            workspace
                .sandbox_path(ADAPTERS_FOLDER)
                .join(MINITEST_ADAPTER),
        )
        .args(tests)
        // Both sides then shuffle their tests in the same way.
        .env("SEED", "1")
        .reported_as(&typed_command(context, root, &by_hand), tests);
    let end = context.run(step)?;
    let events = read_events(workspace, |errors, message| {
        classify(workspace, errors, message)
    })?;
    let mut report = events.report;
    if events.was_cut_off || !events.has_started {
        report.add_crash(&format!(
            "minitest {end} before its last test\n{}",
            context.tail()
        ));
    }
    report.record_unexplained_end(&end, &[], &context.tail());
    report.exercised = loaded_files(workspace)?;
    Ok(report)
}

fn classify(workspace: &Workspace, errors: &[RaisedError], message: &str) -> FailureKind {
    let Some(error) = errors.first() else {
        return FailureKind::Ordinary;
    };
    let raised_in = error
        .raised_in
        .as_ref()
        .and_then(|path| workspace.repo_path(path));
    error
        .types
        .iter()
        .map(|class| failure_kind(class, message, raised_in.as_deref()))
        .find(|kind| *kind != FailureKind::Ordinary)
        .unwrap_or(FailureKind::Ordinary)
}
