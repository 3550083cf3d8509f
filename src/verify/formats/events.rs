//! What Tribunal's own adapters write, from inside a Python or JavaScript test runner.
//!
//! Each process has its own files in the reports folder: `events-*.jsonl` with one event on each line, and
//! `loaded-*.txt` with the path of one loaded file on each line. An adapter reports facts and decides nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Deserialize;

use crate::domain::path::RepoPath;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::verify::report::{FailureKind, Report, TestCase, TestId};
use crate::verify::workspace::Workspace;

pub const REPORTS_FOLDER: &str = "run/reports";
pub const ADAPTERS_FOLDER: &str = "run/adapters";

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum AdapterEvent {
    Started,
    Finished,
    Test {
        file: String,
        name: String,
        #[serde(default)]
        case: String,
        status: TestStatus,
        #[serde(default)]
        message: String,
        /// The exception, and then its causes.
        #[serde(default)]
        errors: Vec<RaisedError>,
        /// It is a second failure of a test, such as one in its teardown.
        #[serde(default)]
        is_further_failure: bool,
    },
    /// A test that fails only because one of its subtests does.
    FailingParent {
        file: String,
        name: String,
    },
    /// A file of tests could not be loaded.
    Broken {
        file: String,
        message: String,
    },
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct RaisedError {
    /// Its class, and then that class's ancestors.
    pub types: Vec<String>,
    /// The name of the system's error code, such as `EACCES`.
    pub code: Option<String>,
    /// The file that a system call was about.
    pub path: Option<String>,
    /// The file whose code raised it.
    pub raised_in: Option<String>,
    /// For a missing attribute, the type of the object that lacks it.
    pub owner: Option<String>,
}

impl RaisedError {
    pub fn is_a(&self, name: &str) -> bool {
        self.types.iter().any(|known| known == name)
    }

    /// Whether it is how the sandbox refuses the network, or a file outside the workspace.
    pub fn is_sandbox_refusal(&self, workspace: &Workspace) -> bool {
        let is_outside = |path: &String| {
            path.starts_with('/')
                && !std::path::Path::new(path).starts_with(&workspace.sandbox_root)
        };
        match self.code.as_deref() {
            Some("ENETUNREACH" | "EAI_AGAIN" | "EROFS") => true,
            Some("EACCES" | "EPERM") => self.path.as_ref().is_some_and(is_outside),
            _ => false,
        }
    }
}

/// Writes an ecosystem's adapters into the workspace, with an empty folder for their reports.
pub fn install_adapters(workspace: &Workspace, adapters: &[(&str, &str)]) -> Result<()> {
    for (name, source) in adapters {
        workspace.write(format!("{ADAPTERS_FOLDER}/{name}"), source)?;
    }
    workspace.remove(REPORTS_FOLDER)?;
    workspace.make_folder(REPORTS_FOLDER)?;
    Ok(())
}

/// The files in the reports folder whose names start with `prefix`.
pub fn report_files(workspace: &Workspace, prefix: &str) -> Result<Vec<PathBuf>> {
    let mut files = workspace.list(REPORTS_FOLDER)?;
    files.retain(|path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
    });
    Ok(files)
}

/// The files of the checkout that any process loaded, whether the commit has them or a build step made them.
pub fn loaded_files(workspace: &Workspace) -> Result<BTreeSet<RepoPath>> {
    let mut loaded = BTreeSet::new();
    for file in report_files(workspace, "loaded-")? {
        loaded.extend(
            workspace
                .read_text(file)?
                .lines()
                .filter_map(|line| workspace.repo_path(line)),
        );
    }
    Ok(loaded)
}

pub struct AdapterReport {
    pub report: Report,
    pub has_started: bool,
    /// Some runner started and did not get to its end.
    pub was_cut_off: bool,
}

/// Reads every event. `classify` says why a test in some file failed, from its exceptions and its message.
pub fn read_events(
    workspace: &Workspace,
    classify: impl Fn(&[RaisedError], &str) -> FailureKind,
) -> Result<AdapterReport> {
    let mut report = Report::default();
    let (mut started, mut finished) = (0, 0);
    let tree_prefix = workspace
        .sandbox_tree_path("")
        .join("")
        .display()
        .to_string();
    for path in report_files(workspace, "events-")? {
        for line in workspace.read_text(path)?.lines() {
            match serde_json::from_str(line) {
                Ok(AdapterEvent::Started) => started += 1,
                Ok(AdapterEvent::Finished) => finished += 1,
                Ok(AdapterEvent::Test {
                    file,
                    name,
                    case,
                    status,
                    message,
                    errors,
                    is_further_failure,
                }) => {
                    let file = workspace.repo_path(&file);
                    let unit = file.as_deref().unwrap_or("");
                    // A test can be named after a path, which is nobody's business once the name is posted.
                    let id = TestId::new(unit, name.replace(&tree_prefix, ""))
                        .with_case(case.replace(&tree_prefix, ""));
                    report.add(
                        id,
                        TestCase::new(status, &message)
                            .failing_by(classify(&errors, &message))
                            .sometimes_unlisted(is_further_failure)
                            .in_file(file),
                    );
                }
                Ok(AdapterEvent::FailingParent { file, name }) => {
                    let unit = workspace.repo_path(&file).unwrap_or_default();
                    report
                        .failing_parents
                        .insert(TestId::new(unit.as_str(), name.replace(&tree_prefix, "")));
                }
                Ok(AdapterEvent::Broken { file, message }) => {
                    let file = workspace.repo_path(&file);
                    let id = TestId::of_unit(file.as_deref().unwrap_or(""));
                    report.cases.insert(
                        id,
                        TestCase::new(TestStatus::Broken, &message).in_file(file),
                    );
                }
                Err(error) => report.add_crash(&format!("the runner's report is damaged: {error}")),
            }
        }
    }
    Ok(AdapterReport {
        report,
        has_started: started > 0,
        was_cut_off: finished < started,
    })
}
