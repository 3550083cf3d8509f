//! What an ecosystem is given to work on one side: its files, its workspace, and a way to run commands in the sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::file_tree::FileTree;
use super::host::{Host, network_settings};
use super::progress::{Progress, Watch};
use super::report::Report;
use super::step::{Step, StepKind, as_typed};
use super::toolchain::Toolchain;
use super::workspace::Workspace;
use crate::config::redact;
use crate::domain::diff::FileChange;
use crate::domain::pattern::pattern;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};
use crate::files::program;
use crate::sandbox::{Job, JobEnd, LogTail, Refusal, Sandbox};
use std::time::{Duration, Instant};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
/// How many of its last lines stand for a command that failed with no better explanation.
const TAIL_LINES: usize = 18;
const COMPLAINT_LENGTH: usize = 600;
const SHOWN_LINE_LENGTH: usize = 400;

/// How far an install step may use the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstallAccess {
    /// The commit is trusted, so its install scripts have the network too.
    Trusted,
    /// The maintainer agreed to a change's dependencies. Only downloads that run no code have the network.
    DownloadOnly,
    /// Nothing may be downloaded.
    Offline,
}

/// What is fixed for one side's commands.
pub struct RunSetting<'a> {
    pub files: &'a FileTree,
    pub workspace: &'a Workspace,
    pub host: &'a Host,
    pub sandbox: &'a Sandbox,
    pub watch: Watch<'a>,
    /// The side's name in logs, such as `base`.
    pub label: &'a str,
    /// How this side's files differ from those that were last installed and built in the workspace.
    pub changed_since_build: Vec<FileChange>,
    pub access: InstallAccess,
    /// The package managers' cache. Only a trusted commit's install step may write it.
    pub downloads: PathBuf,
    /// The git objects that the checkout borrows.
    pub history: PathBuf,
    pub timeout_seconds: Option<u64>,
    /// No command runs past this.
    pub deadline: Option<Instant>,
}

pub struct RunContext<'a> {
    pub side: RunSetting<'a>,
    pub toolchain: Toolchain,
    log: LogTail,
    last_output: LogTail,
    commands: Vec<String>,
    refusals: BTreeSet<Refusal>,
    duration_ms: u64,
}

impl<'a> RunContext<'a> {
    pub fn new(side: RunSetting<'a>, toolchain: Toolchain) -> Self {
        Self {
            side,
            toolchain,
            log: LogTail::default(),
            last_output: LogTail::default(),
            commands: Vec::new(),
            refusals: BTreeSet::new(),
            duration_ms: 0,
        }
    }

    pub fn files(&self) -> &'a FileTree {
        self.side.files
    }

    pub fn workspace(&self) -> &'a Workspace {
        self.side.workspace
    }

    /// A folder for one package manager's downloads, as its install steps see it.
    pub fn download_cache(&self, manager: &str) -> PathBuf {
        match self.side.access {
            InstallAccess::Trusted => self.side.downloads.join(manager),
            _ => self.workspace().sandbox_path("run/downloads").join(manager),
        }
    }

    /// When this side's commit was made, in the form of RFC 3339.
    pub fn commit_date(&self) -> Result<String> {
        let seconds = self.files().repo().commit(&self.files().commit)?.time;
        let date = jiff::Timestamp::from_second(seconds)
            .map_err(|error| Error::input("the commit has an impossible date").caused_by(error))?;
        Ok(date.to_string())
    }

    /// Reports a command that several steps carry out together.
    pub fn report_command(&mut self, folder: &str, command: &str, arguments: &[String]) {
        self.commands.push(as_typed(folder, command, arguments));
    }

    /// Opens each program that a shell command names, since one of the user's may be outside the system's folders.
    pub fn add_programs_of(&mut self, command: &str) {
        let words = shlex::split(command).unwrap_or_default();
        for program in words
            .iter()
            .filter(|word| !word.contains('/'))
            .filter_map(|word| program(word))
        {
            self.toolchain.add_program(&program);
        }
    }

    pub fn run(&mut self, step: Step) -> Result<JobEnd> {
        self.run_reading(step, |line| Some(line.into()))
    }

    /// Runs a step that must succeed. `purpose` completes the words "could not".
    pub fn run_required(&mut self, purpose: &str, step: Step) -> Result<()> {
        match self.run(step)? {
            JobEnd::Exit(0) => Ok(()),
            JobEnd::Exit(_) => Err(Error::unfinished(format!(
                "could not {purpose}: {}",
                self.error_summary()
            ))),
            end => Err(Error::unfinished(format!(
                "could not {purpose}: the command {end}"
            ))),
        }
    }

    /// Runs a step. `read` sees each line of its output, and returns what the log should show of it.
    pub fn run_reading(
        &mut self,
        mut step: Step,
        mut read: impl FnMut(&str) -> Option<String>,
    ) -> Result<JobEnd> {
        self.commands.extend(step.reported_as.take());
        let job = self.job(step);
        tracing::debug!(side = self.side.label, command = %redact(&job.command.join(" ")), network = job.network);
        self.last_output = LogTail::default();
        let RunSetting {
            sandbox,
            watch,
            label,
            ..
        } = self.side;
        let finished = sandbox.run(&job, watch.cancel, |line| {
            if let Some(line) = read(line) {
                self.log.push(&line);
                self.last_output.push(&line);
                (watch.listener)(Progress::Line(format!(
                    "{label}│ {}",
                    clip(&redact(&line), SHOWN_LINE_LENGTH)
                )));
            }
        })?;
        self.duration_ms += finished.duration_ms;
        self.refusals.extend(finished.refusals);
        Ok(finished.end)
    }

    pub fn job(&self, step: Step) -> Job {
        let workspace = self.workspace();
        let mut job = Job {
            folder: workspace.sandbox_tree_path(&step.folder),
            env: self.environment(),
            readable: [
                &self.toolchain.readable[..],
                std::slice::from_ref(&self.side.history),
            ]
            .concat(),
            writable: workspace.on_disk.clone(),
            sandbox_root: (workspace.sandbox_root != workspace.on_disk)
                .then(|| workspace.sandbox_root.clone()),
            timeout_seconds: self.time_limit_seconds(),
            command: step.words,
            ..Job::default()
        };
        job.network = match self.side.access {
            InstallAccess::Trusted => step.kind != StepKind::Offline,
            InstallAccess::DownloadOnly => step.kind == StepKind::Download,
            InstallAccess::Offline => false,
        };
        if job.network {
            let (env, certificates) = network_settings();
            job.env.extend(env);
            job.readable.extend(certificates);
            if self.side.access == InstallAccess::Trusted {
                job.also_writable.push(self.side.downloads.clone());
            }
        }
        job.env.extend(step.env);
        job
    }

    fn time_limit_seconds(&self) -> Option<u64> {
        let left = self
            .side
            .deadline
            .map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs() + 1);
        left.into_iter().chain(self.side.timeout_seconds).min()
    }

    pub fn has_time_for(&self, milliseconds: u64) -> bool {
        self.side
            .deadline
            .is_none_or(|deadline| Instant::now() + Duration::from_millis(milliseconds) < deadline)
    }

    pub fn is_out_of_time(&self) -> bool {
        !self.has_time_for(0)
    }

    /// All the variables that confined code gets. `NO_COLOR` is not among them, since real suites test for its absence.
    fn environment(&self) -> BTreeMap<String, String> {
        let text = |path: &Path| path.display().to_string();
        let mut path: Vec<String> = self
            .toolchain
            .path
            .iter()
            .map(|folder| text(folder))
            .collect();
        path.push(SYSTEM_PATH.into());
        let mut env = self.toolchain.env.clone();
        env.insert("PATH".into(), path.join(":"));
        env.insert(
            "HOME".into(),
            text(&self.workspace().sandbox_path("run/home")),
        );
        env.insert(
            "TMPDIR".into(),
            text(&self.workspace().sandbox_path("run/tmp")),
        );
        env.insert("LANG".into(), "C.UTF-8".into());
        env.insert("CI".into(), "true".into());
        env
    }

    /// The last lines that the last step printed.
    pub fn tail(&self) -> String {
        let lines: Vec<&str> = self.last_output.lines().collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }

    /// The end of the last step's output, on one line. A package manager names the cause after all its progress.
    fn error_summary(&self) -> String {
        let tail = self.without_host_paths(&self.tail());
        let first_error = pattern!(r"(?im)^\W*(?:npm )?(?:err|error|fatal|×)")
            .find(&tail)
            .map(|found| found.start());
        let start = first_error.unwrap_or_else(|| {
            tail.floor_char_boundary(tail.len().saturating_sub(COMPLAINT_LENGTH))
        });
        clip(&one_line(&tail[start..]), COMPLAINT_LENGTH).into()
    }

    /// Adds to `report` how it was made.
    pub fn finish(mut self, mut report: Report) -> Report {
        for case in report
            .cases
            .values_mut()
            .filter(|case| !case.detail.is_empty())
        {
            case.detail = self.without_host_paths(&case.detail);
        }
        report.not_ready = report
            .not_ready
            .map(|reason| self.without_host_paths(&reason));
        report.log = format!(
            "── {} ──\n{}",
            self.side.label,
            self.without_host_paths(&self.log.text())
        );
        report.notes.append(&mut self.toolchain.notes);
        self.commands.dedup();
        report.command = self.commands.join("; ");
        report.sandbox = self.side.sandbox.kind.to_string();
        report.refusals = self.refusals;
        report.duration_ms = self.duration_ms;
        report
    }

    /// Logs get posted, so they must not show the layout of the maintainer's disk.
    pub fn without_host_paths(&self, text: &str) -> String {
        let (workspace, host) = (self.workspace(), self.side.host);
        let replacements = [
            (Some(workspace.sandbox_tree_path("")), ""),
            (Some(workspace.sandbox_root.clone()), "$SCRATCH/"),
            (Some(workspace.on_disk.clone()), "$SCRATCH/"),
            (self.side.downloads.parent().map(PathBuf::from), "$SCRATCH/"),
            (host.work_tree.clone(), "$CLONE/"),
            (Some(host.home.clone()), "~/"),
        ];
        let mut text = redact(text).into_owned();
        for (folder, name) in replacements {
            if let Some(folder) = folder.filter(|folder| folder.parent().is_some()) {
                text = text.replace(&folder.join("").display().to_string(), name);
            }
        }
        text
    }
}
