//! What coverage, mutants and behaviour differences need from an ecosystem.
//!
//! The changed files get [probes and mutants](crate::syntax::probes), and their runtime works through files in
//! [`PROBES_FOLDER`]. It reads the numbers of the mutants to switch on from `mutants`. For each test that reaches a
//! probe, it appends the probe's number, the test's file and the test's name to a file `hits-*`, with tabs between them.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::context::RunContext;
use super::file_tree::FileTree;
use super::report::{Report, TestId};
use super::step::Step;
use super::suite::Suite;
use super::workspace::Workspace;
use crate::domain::claim::ProofFile;
use crate::domain::path::RepoPath;
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::syntax::plain_functions::PlainType;

pub const PROBES_FOLDER: &str = "run/probes";

/// A test, as the probes' runtime names it. With no name it is the whole file, or with no file either, any test.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestRef {
    pub file: Option<RepoPath>,
    pub name: String,
}

/// Some tests, run with a mutant switched on.
#[derive(Clone, Debug)]
pub struct Trial {
    /// `None` runs the tests with the code as it is.
    pub mutant: Option<usize>,
    pub tests: Vec<TestRef>,
    pub limit_seconds: u64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialEnd {
    Passed,
    /// This holds the name of the first test that failed, if the runner gives it.
    Failed(Option<String>),
    TimedOut,
}

/// A place that a compiler complains of. Its path may start from any folder.
pub struct BuildError {
    pub path: String,
    pub line: u32,
}

impl BuildError {
    /// From a pattern that captures a path and then a line.
    pub fn at(place: &regex::Captures<'_>) -> Option<Self> {
        Some(Self {
            path: place[1].into(),
            line: place[2].parse().ok()?,
        })
    }
}

pub trait Probing: Sync {
    /// Writes the probes' runtime for `files`, and returns its path as commands see it.
    fn install_probes(&self, context: &mut RunContext<'_>, files: &[&RepoPath]) -> Result<PathBuf>;

    /// Builds the code, and returns the errors if that fails.
    fn build_errors(
        &self,
        _context: &mut RunContext<'_>,
        _suite: &Suite,
    ) -> Result<Option<Vec<BuildError>>> {
        Ok(None)
    }

    /// Runs trials in order, until the context's deadline. `baseline` is the suite's report with no mutant.
    fn run_trials(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        baseline: &Report,
        trials: &[Trial],
    ) -> Result<Vec<TrialEnd>>;
}

/// Writes a runtime that is compiled into the project, with the probes' folder in place of the word `PROBES_FOLDER`.
pub fn write_runtime(workspace: &Workspace, path: &str, source: &str) -> Result<PathBuf> {
    let folder = format!(
        "{:?}",
        workspace.sandbox_path(PROBES_FOLDER).display().to_string()
    );
    workspace.write(path, source.replace("\"PROBES_FOLDER\"", &folder))
}

pub fn switch_mutants_on(
    workspace: &Workspace,
    mutants: impl IntoIterator<Item = usize>,
) -> Result<()> {
    let numbers: Vec<String> = mutants.into_iter().map(|id| id.to_string()).collect();
    workspace.write(format!("{PROBES_FOLDER}/mutants"), numbers.join(" "))?;
    Ok(())
}

/// Runs each trial by a command of its own. `run` returns `None` if the command shows nothing, which ends the trials.
pub fn run_trials_in_turn(
    context: &mut RunContext<'_>,
    trials: &[Trial],
    mut run: impl FnMut(&mut RunContext<'_>, &Trial) -> Result<Option<TrialEnd>>,
) -> Result<Vec<TrialEnd>> {
    let mut ends = Vec::new();
    for trial in trials {
        if context.is_out_of_time() {
            break;
        }
        switch_mutants_on(context.workspace(), trial.mutant)?;
        context.side.timeout_seconds = Some(trial.limit_seconds);
        let end = run(context, trial)?;
        context.side.timeout_seconds = None;
        match end {
            Some(TrialEnd::TimedOut) if context.is_out_of_time() => break,
            Some(end) => ends.push(end),
            None => break,
        }
    }
    Ok(ends)
}

/// Runs a trial that is judged by its exit code. `failed_test` captures a test's name from a line of output.
pub fn run_trial_step(
    context: &mut RunContext<'_>,
    step: Step,
    failed_test: &regex::Regex,
) -> Result<Option<TrialEnd>> {
    let mut name = None;
    let end = context.run_reading(step, |line| {
        if name.is_none() {
            name = failed_test.captures(line).map(|found| found[1].to_owned());
        }
        None
    })?;
    Ok(match end {
        JobEnd::Exit(0) => Some(TrialEnd::Passed),
        JobEnd::Exit(_) | JobEnd::Signal(_) => Some(TrialEnd::Failed(name)),
        JobEnd::Limit(_) => Some(TrialEnd::TimedOut),
        JobEnd::NotStarted(_) => None,
    })
}

/// Judges a trial by its report: only a failure that `baseline` lacks counts.
pub fn trial_end(baseline: &Report, report: &Report) -> Option<TrialEnd> {
    if report.hit_limit {
        return Some(TrialEnd::TimedOut);
    }
    let mut failures = report
        .cases
        .iter()
        .filter(|(_, case)| case.status >= TestStatus::Fail);
    match failures.find(|(id, _)| baseline.status(id) < TestStatus::Flaky) {
        Some((id, _)) => Some(TrialEnd::Failed(Some(id.name_in_unit()))),
        None => report.ran().then_some(TrialEnd::Passed),
    }
}

/// A name that a call takes from a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    /// `None` stands for the module itself.
    pub member: Option<String>,
    pub local: String,
    /// The repository's folder in which the tests found the module, where the language has a search path.
    pub found_in: Option<String>,
}

/// A call as source code, with all that must come before it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Call {
    pub imports: Vec<Import>,
    /// Classes and functions that a test defined.
    pub definitions: Vec<String>,
    pub statements: Vec<String>,
    pub expression: String,
    /// The arguments, if it is one call and they are all plain.
    #[serde(skip)]
    pub plain_arguments: Option<Vec<(PlainType, String)>>,
}

/// The calls for one process to make. The adapter appends a [`CallResult`] for each to `results.jsonl`.
#[derive(Serialize)]
pub struct CallBatch<'a> {
    pub calls: &'a [Call],
    pub call_limit_ms: u64,
    /// No further call starts after this long.
    pub batch_limit_ms: u64,
    /// Whether each result is to have its [`View`], which takes time to work out.
    pub wants_views: bool,
    /// Decides the order of sets, where a language leaves that to chance.
    pub hash_seed: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallEnding {
    Returns,
    Raises,
    Hangs,
    /// This side has no such name or parameter.
    Unusable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub ending: CallEnding,
    /// The type of the value or the exception.
    #[serde(rename = "type")]
    pub type_name: String,
    /// As a programmer would print it.
    pub text: String,
    /// How a test gets from the value to `text`. `None` if it cannot.
    pub view: Option<View>,
    /// The module that defines the exception, unless that is built in.
    pub module: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// Code with `{}` in place of the call, such as `list({})`.
    pub of_call: String,
    /// A literal that equals that code's value, or the text of what it raises.
    pub equals: String,
}

pub trait Replaying: Sync {
    /// Whether any function in `product` is of a kind that can be recorded.
    fn has_calls_to_try(&self, _files: &FileTree, _product: &[&RepoPath]) -> Result<bool> {
        Ok(true)
    }

    /// Runs `tests`, or with none all of `suite`, and leaves their calls into `product` in files `calls-*.jsonl`.
    fn record_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        tests: &[TestRef],
        product: &[&RepoPath],
    ) -> Result<()>;

    /// Makes the calls in `batch.json`. `test_file` is a file of tests that runs on the head.
    fn replay_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        batch: &CallBatch<'_>,
        test_file: &RepoPath,
    ) -> Result<()>;

    /// Whether `import` is of the file at `path`, where that would keep every call from loading on a side without it.
    fn imports_file(&self, _import: &Import, _path: &str) -> bool {
        false
    }

    /// A test that passes if `call` gives `base` and fails if it gives `head`, in the style of `test_file`.
    fn write_test(
        &self,
        _files: &FileTree,
        _test_file: &RepoPath,
        _call: &Call,
        _base: &CallResult,
        _head: &CallResult,
    ) -> Result<Option<ProofFile>> {
        Ok(None)
    }
}

/// Writes a file for an adapter to read.
pub fn write_json(workspace: &Workspace, name: &str, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).map_err(std::io::Error::from)?;
    workspace.write(format!("{PROBES_FOLDER}/{name}"), json)?;
    Ok(())
}

/// The text of each file in the probes' folder whose name starts with `prefix`. The files are removed.
pub fn take_files(workspace: &Workspace, prefix: &str) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for path in workspace.list(PROBES_FOLDER)? {
        if path
            .file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with(prefix))
        {
            texts.push(workspace.read_text(&path)?);
            workspace.remove(path)?;
        }
    }
    Ok(texts)
}

impl fmt::Display for TestRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}",
            TestId::new(self.file.as_deref().unwrap_or(""), &self.name)
        )
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for definition in &self.definitions {
            writeln!(f, "{definition}")?;
        }
        for statement in &self.statements {
            write!(f, "{statement}; ")?;
        }
        f.write_str(&self.expression)
    }
}
