//! Reading what JavaScript runners reported: jest's and vitest's JSON, and the events of Tribunal's adapters.

use crate::verify::report::TITLE_SEPARATOR;
use serde::Deserialize;

use super::package::is_among_tests;
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::verify::formats::events::{self, AdapterReport, RaisedError};
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::workspace::Workspace;
use serde_json::Value;

/// The report that jest writes, and vitest after it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestReport {
    test_results: Vec<JestFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestFile {
    name: String,
    status: String,
    message: Option<String>,
    assertion_results: Vec<JestTest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JestTest {
    /// Older versions of jest take any value for a title.
    ancestor_titles: Vec<Value>,
    title: Value,
    status: String,
    failure_messages: Option<Vec<String>>,
}

pub fn read_results(workspace: &Workspace, output: &str) -> Result<Report> {
    let AdapterReport {
        mut report,
        was_cut_off,
        ..
    } = events::read_events(workspace, |errors, stack| {
        classify(errors, stack, workspace)
    })?;
    if was_cut_off {
        report.add_crash(&format!("the runner ended before its tests did\n{output}"));
    }
    for path in events::report_files(workspace, "results-")? {
        // A test's output can hold half of a surrogate pair, which strict JSON refuses.
        let text = workspace.read_text(path)?;
        let text = pattern!(r"\\ud[89a-f][0-9a-f]{2}").replace_all(&text, "\\ufffd");
        match serde_json::from_str::<JestReport>(&text) {
            Ok(results) => {
                for file in results.test_results {
                    add_file(&mut report, file, workspace);
                }
            }
            Err(error) => report.add_crash(&format!(
                "the runner's report cannot be read: {error}\n{output}"
            )),
        }
    }
    Ok(report)
}

fn add_file(report: &mut Report, results: JestFile, workspace: &Workspace) {
    let file = workspace.repo_path(&results.name);
    let unit = file.as_deref().unwrap_or(&results.name).to_owned();
    if results.status == "failed"
        && results
            .assertion_results
            .iter()
            .all(|test| test.status != "failed")
    {
        let case = TestCase::new(TestStatus::Broken, results.message.as_deref().unwrap_or(""));
        report
            .cases
            .insert(TestId::of_unit(&unit), case.in_file(file.clone()));
    }
    for test in results.assertion_results {
        let failures = test.failure_messages.unwrap_or_default().join("\n");
        let status = match test.status.as_str() {
            // A test that asks for retries of its own passes with its earlier failures listed.
            "passed" if !failures.is_empty() => TestStatus::Flaky,
            "passed" => TestStatus::Pass,
            "failed" => TestStatus::Fail,
            _ => TestStatus::Skip,
        };
        let titles: Vec<String> = test
            .ancestor_titles
            .into_iter()
            .chain([test.title])
            .map(|title| {
                title
                    .as_str()
                    .map_or_else(|| title.to_string(), String::from)
            })
            .filter(|title| !title.is_empty())
            .collect();
        let case = TestCase::new(status, &failures).failing_by(classify(&[], &failures, workspace));
        report.add(
            TestId::new(&unit, titles.join(TITLE_SEPARATOR)),
            case.in_file(file.clone()),
        );
    }
}

/// `stack` is V8's own form of an error: its class and message, and then its frames.
fn classify(errors: &[RaisedError], stack: &str, workspace: &Workspace) -> FailureKind {
    let is_refused_call = pattern!(
        r"\AError: (?:getaddrinfo EAI_AGAIN|connect ENETUNREACH|(?:listen|connect) EPERM)"
    )
    .is_match(stack);
    if is_refused_call
        || errors
            .iter()
            .any(|error| error.is_sandbox_refusal(workspace))
    {
        return FailureKind::Sandbox;
    }
    let Some(error) =
        pattern!(r"\A(\w+): (.*)\n\s+at (?:.*\()?(?:file://)?([^\n():]+):\d").captures(stack)
    else {
        return FailureKind::Ordinary;
    };
    // The same error from within the product code can be the very bug.
    if !workspace
        .repo_path(&error[3])
        .is_some_and(|path| is_among_tests(&path))
    {
        return FailureKind::Ordinary;
    }
    // JavaScript imports a missing name as `undefined`, and fails where the test first calls it.
    let calls_missing_name =
        error[2].ends_with("is not a function") || error[2].ends_with("is not a constructor");
    match &error[1] {
        "ReferenceError" => FailureKind::MissingName,
        "TypeError" if calls_missing_name => FailureKind::MissingName,
        "TypeError" => FailureKind::BadCall,
        _ => FailureKind::Ordinary,
    }
}
