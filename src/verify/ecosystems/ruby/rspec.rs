//! Running RSpec, and reading its JSON report.

use serde::Deserialize;

use super::failure::failure_kind;
use super::run::{ruby_step, typed_command};
use crate::domain::path::{RepoPath, join};
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::formats::events::loaded_files;
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::workspace::Workspace;

const REPORT_FILE: &str = "run/reports/rspec.json";
/// What the `rspec` program does. That program is often not on `PATH`.
const START_RSPEC: &str = "$0 = 'rspec'; require 'rspec/core'; RSpec::Core::Runner.invoke";

#[derive(Deserialize)]
struct RspecReport {
    examples: Vec<RspecExample>,
    summary: RspecSummary,
    #[serde(default)]
    messages: Vec<String>,
}

#[derive(Deserialize)]
struct RspecSummary {
    #[serde(default)]
    errors_outside_of_examples_count: usize,
}

#[derive(Deserialize)]
struct RspecExample {
    /// Its file and its place there, as in `./spec/a_spec.rb[1:2]`.
    id: String,
    full_description: String,
    status: String,
    exception: Option<RspecException>,
}

#[derive(Deserialize)]
struct RspecException {
    class: Option<String>,
    message: String,
    backtrace: Option<Vec<String>>,
}

/// `targets` are files or folders, from the project's root. With none, the project's settings choose.
pub fn run(context: &mut RunContext<'_>, root: &str, targets: &[String]) -> Result<Report> {
    let workspace = context.workspace();
    let step = ruby_step(context, root)?
        .args([
            "-e",
            START_RSPEC,
            "--",
            "--no-fail-fast",
            "--format",
            "progress",
            "--format",
            "json",
            "--out",
        ])
        .arg(workspace.sandbox_path(REPORT_FILE))
        .args(targets)
        .reported_as(&typed_command(context, root, "rspec"), targets);
    let end = context.run(step)?;
    let mut report = Report::default();
    if !workspace.has(REPORT_FILE) {
        report.add_crash(&format!(
            "rspec {end}, and wrote no report\n{}",
            context.tail()
        ));
    } else {
        match serde_json::from_slice(&workspace.read(REPORT_FILE)?) {
            Ok(written) => report = to_report(written, workspace, root),
            Err(error) => report.add_crash(&format!(
                "rspec {end}, and its report is incomplete: {error}\n{}",
                context.tail()
            )),
        }
    }
    report.record_unexplained_end(&end, &[], &context.tail());
    report.exercised.extend(loaded_files(workspace)?);
    Ok(report)
}

fn to_report(mut written: RspecReport, workspace: &Workspace, root: &str) -> Report {
    let mut report = Report::default();
    // Examples that share a name are numbered, so their order must not be random.
    written.examples.sort_by(|one, other| one.id.cmp(&other.id));
    for example in &written.examples {
        let (path, _place) = example.id.rsplit_once('[').unwrap_or((&example.id, ""));
        let file = RepoPath::from(join(root, path));
        // An example with no name is named after its values, whose addresses differ in each run.
        let name = pattern!(r"0x[0-9a-f]{8,}").replace_all(&example.full_description, "0x");
        let case = to_case(example, workspace).in_file(Some(file.clone()));
        report.add(TestId::new(file.as_str(), name.trim()), case);
        // RSpec reads its files with `load`, which keeps them out of `$LOADED_FEATURES`.
        report.exercised.insert(file);
    }
    if written.summary.errors_outside_of_examples_count > 0 {
        // After one file fails to load, RSpec runs no example.
        let case = TestCase::new(TestStatus::Broken, &written.messages.join("\n"));
        report.add(TestId::whole_run(), case);
    }
    report
}

fn to_case(example: &RspecExample, workspace: &Workspace) -> TestCase {
    match (example.status.as_str(), &example.exception) {
        ("passed", _) => TestCase::new(TestStatus::Pass, ""),
        ("pending", _) => TestCase::new(TestStatus::Skip, ""),
        (_, Some(exception)) => failed_case(exception, workspace),
        (_, None) => TestCase::new(TestStatus::Fail, ""),
    }
}

fn failed_case(exception: &RspecException, workspace: &Workspace) -> TestCase {
    let class = exception.class.as_deref().unwrap_or("an exception");
    let own_frames: Vec<RepoPath> = exception
        .backtrace
        .iter()
        .flatten()
        .filter_map(|frame| workspace.repo_path(frame))
        .collect();
    let raised_in = own_frames.first().and_then(|frame| frame.split(':').next());
    let mut detail = format!("{class}: {}", exception.message.trim());
    for frame in &own_frames {
        detail += &format!("\n{frame}");
    }
    TestCase::new(TestStatus::Fail, &detail).failing_by(failure_kind(
        class,
        &exception.message,
        raised_in,
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn statuses(examples: &Value, errors: usize) -> Vec<String> {
        let workspace = Workspace {
            on_disk: "/w".into(),
            sandbox_root: "/w".into(),
        };
        let written =
            json!({"examples": examples, "summary": {"errors_outside_of_examples_count": errors}});
        to_report(serde_json::from_value(written).unwrap(), &workspace, "gem").statuses()
    }

    #[test]
    fn an_example_is_named_by_its_file_and_description() {
        let cases = [
            ("adds", "passed", "gem/spec/a_spec.rb::adds=pass"),
            ("adds", "pending", "gem/spec/a_spec.rb::adds=skip"),
            (
                "is #<A:0x00007f12ab>",
                "failed",
                "gem/spec/a_spec.rb::is #<A:0x>=fail",
            ),
        ];
        for (name, status, expected) in cases {
            let example =
                json!({"id": "./spec/a_spec.rb[1:1]", "full_description": name, "status": status});
            assert_eq!(statuses(&json!([example]), 0), [expected]);
        }
    }

    #[test]
    fn a_file_that_does_not_load_breaks_the_run() {
        assert_eq!(
            statuses(&json!([]), 1),
            [format!("{}=broken", TestId::whole_run())]
        );
    }
}
