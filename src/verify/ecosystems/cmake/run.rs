//! Configuring and building a project, running ctest, and reading its report.

use crate::domain::path::RepoPath;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::built_files::built_files;
use super::scripts::{is_script, own_scripts, test_options};
use crate::domain::ids::digest;
use crate::domain::pattern::pattern;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::ecosystems::first_error::FirstError;
use crate::verify::formats::junit::{self, JunitCase};
use crate::verify::report::{Report, TestCase, TestId};
use crate::verify::step::Step;
use crate::verify::workspace::BUILD;

const REPORT_FILE: &str = "run/ctest.xml";
const PROOF_SCRIPT: &str = "run/proof.cmake";
/// The name of the program and of the test that `PROOF_SCRIPT` adds.
const PROOF_TARGET: &str = "finding_proof";

/// From the workspace's root. CMake refuses a folder that another project has used.
fn build_folder(root: &str) -> PathBuf {
    Path::new(BUILD).join(format!("cmake-{}", &digest([root])[..6]))
}

pub fn configure_step(context: &RunContext<'_>, root: &str) -> Result<Step> {
    let options: Vec<String> = test_options(&own_scripts(context.files(), root)?)
        .iter()
        .map(|name| format!("-D{name}=ON"))
        .collect();
    // Ninja deletes the depfiles, which say what was built.
    Ok(
        Step::new(root, ["cmake", "-G", "Unix Makefiles", "-S", ".", "-B"])
            .arg(context.workspace().sandbox_path(build_folder(root)))
            .arg("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
            .arg("-DFETCHCONTENT_UPDATES_DISCONNECTED=ON")
            // Without this, CMake 4 refuses a project that was written for a version before 3.5.
            .env("CMAKE_POLICY_VERSION_MINIMUM", "3.5")
            .args(&options)
            .reported_as("cmake -B build", &options),
    )
}

pub fn build_step(context: &RunContext<'_>, root: &str) -> Step {
    let jobs = std::thread::available_parallelism().map_or(1, usize::from);
    Step::new(root, ["cmake", "--build"])
        .arg(context.workspace().sandbox_path(build_folder(root)))
        .args(["--parallel", &jobs.to_string()])
        .reported_as("cmake --build build", &[])
}

/// Configures and builds. If the side does not build, returns the report that says so.
pub fn build(
    context: &mut RunContext<'_>,
    root: &str,
    proof: Option<&RepoPath>,
) -> Result<Option<Report>> {
    let changed = &context.side.changed_since_build;
    if changed.iter().any(|file| is_script(&file.path)) {
        // The cache would keep the base's value for an option whose default has changed.
        let cache = build_folder(root).join("CMakeCache.txt");
        context.workspace().remove(cache)?;
    }
    let mut configure = configure_step(context, root)?;
    let mut build = build_step(context, root);
    if let Some(proof) = proof {
        let workspace = context.workspace();
        workspace.write(PROOF_SCRIPT, include_str!("proof.cmake"))?;
        configure = configure
            .arg(format!(
                "-DCMAKE_PROJECT_INCLUDE={}",
                workspace.sandbox_path(PROOF_SCRIPT).display()
            ))
            .arg(format!(
                "-DFINDING_PROOF={}",
                workspace.sandbox_tree_path(proof).display()
            ));
        build = build.args(["--target", PROOF_TARGET]);
    }
    for step in [configure, build] {
        let mut error =
            FirstError::starting_at(pattern!(r"\berror: |^CMake Error|undefined reference"));
        let end = context.run_reading(step, |line| {
            error.read(line);
            Some(line.into())
        })?;
        if end == JobEnd::Exit(0) {
            continue;
        }
        let detail = error.text().unwrap_or_else(|| context.tail());
        let mut report = Report::default();
        if matches!(end, JobEnd::Exit(..128)) {
            report.add(
                TestId::whole_run(),
                TestCase::new(TestStatus::Broken, &detail),
            );
        }
        report.record_unexplained_end(&end, &[], &detail);
        return Ok(Some(report));
    }
    Ok(None)
}

/// With `proof`, the path of a program's source, only that program is built and run.
pub fn run(context: &mut RunContext<'_>, root: &str, proof: Option<&RepoPath>) -> Result<Report> {
    if let Some(does_not_build) = build(context, root, proof)? {
        return Ok(does_not_build);
    }
    let workspace = context.workspace();
    let exercised = built_files(workspace, &build_folder(root))?;
    let mut step = Step::new(root, ["ctest", "--output-on-failure", "--test-dir"])
        .arg(workspace.sandbox_path(build_folder(root)))
        .arg("--output-junit")
        .arg(workspace.sandbox_path(REPORT_FILE))
        .reported_as("ctest --test-dir build", &[]);
    if proof.is_some() {
        step = step.args(["--tests-regex", &format!("^{PROOF_TARGET}$")]);
    }
    let mut not_started = BTreeSet::new();
    let end = context.run_reading(step, |line| {
        not_started.extend(test_that_did_not_start(line));
        Some(line.into())
    })?;
    let mut report = Report::default();
    if workspace.has(REPORT_FILE) {
        match junit::parse(&workspace.read(REPORT_FILE)?) {
            Ok(cases) => report = to_report(cases, &not_started),
            Err(error) => report.add_crash(&format!("ctest {end}, and {}", error.message)),
        }
    }
    report.record_unexplained_end(&end, &[], &context.tail());
    report.exercised = exercised;
    Ok(report)
}

/// Reads a line of ctest's list of failures. The JUnit report calls such a test skipped.
fn test_that_did_not_start(line: &str) -> Option<String> {
    let found = pattern!(r"^\s+\d+ - (.+) \(Not Run\)").captures(line)?;
    Some(found[1].into())
}

fn to_report(cases: Vec<JunitCase>, not_started: &BTreeSet<String>) -> Report {
    let mut report = Report::default();
    for case in cases {
        let result = if case.status == TestStatus::Skip && not_started.contains(&case.name) {
            let reason = "ctest could not start it: its program, a file or a fixture is missing";
            TestCase::new(TestStatus::Broken, reason)
        } else {
            TestCase::new(case.status, &case.detail)
        };
        report.add(TestId::new("", case.name), result);
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_cannot_start_is_broken_and_not_skipped() {
        let xml = "<testsuite><testcase name='adds' status='run'/>\
            <testcase name='no program' status='notrun'><skipped/></testcase>\
            <testcase name='skips' status='notrun'><skipped/></testcase></testsuite>";
        let not_started = ["\t  2 - no program (Not Run)", "\t  3 - skips (Skipped)"]
            .into_iter()
            .filter_map(test_that_did_not_start)
            .collect();
        let report = to_report(junit::parse(xml.as_bytes()).unwrap(), &not_started);
        assert_eq!(
            report.statuses(),
            ["adds=pass", "no program=broken", "skips=skip"]
        );
    }
}
