//! The verification lane: choosing what to run, running it on both sides, and judging it by test name.
//!
//! A [`runners::Runner`] picks a [`Suite`] and turns its output into a [`report::Report`]. The [`Lane`] lays a
//! [`layout::Layout`] out in a [`scratch::Workspace`] for each side, and [`judge`] compares the two reports.

mod agent;
mod bench;
mod comparison;
mod judge;
mod junit;
pub mod layout;
mod mutation;
mod proof;
mod report;
mod reverted;
pub mod runners;
pub mod scratch;
pub mod selection;
mod set_up;
mod switches;
pub mod toolchain;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use self::bench::Bench;
pub use self::judge::{deciding_lines, silenced};
use self::layout::FileTree;
pub use self::proof::Proof;
use self::report::Report;
pub use self::report::WHOLE;
pub use self::reverted::TestSplit;
use self::runners::Runner;
use self::scratch::Scratch;
use self::switches::Switch;
use self::toolchain::Tools;
use crate::config::{Rules, file};
use crate::domain::anchor::Side;
use crate::domain::change::Change;
use crate::domain::diff::FileChange;
use crate::domain::ids::digest;
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::runtime::Cancel;
use crate::sandbox::Sandbox;
use crate::store::{Slot, Store};

/// Reports of the base, which a push does not change.
const REPORTS: Slot<Report> = Slot::cache("report");

/// What a run says while it works.
#[derive(Clone, Debug)]
pub enum Progress {
    Stage(String),
    Line(String),
}

pub type Listener<'a> = &'a (dyn Fn(Progress) + Sync);

/// One runner's tests in one project of the repository.
#[derive(Clone)]
pub struct Suite {
    pub runner: Arc<dyn Runner>,
    /// The project's folder, from the repository's root.
    pub root: String,
    /// Test files or packages, as the runner names them. None means all of them.
    pub targets: BTreeSet<String>,
    /// For a proof, its file.
    pub only: Option<String>,
    switches: BTreeSet<Switch>,
    pub reason: String,
}

impl Suite {
    /// All the tests of the project at `root`.
    fn whole(runner: Arc<dyn Runner>, root: String, reason: String) -> Self {
        Self {
            runner,
            root,
            targets: BTreeSet::new(),
            only: None,
            switches: BTreeSet::new(),
            reason,
        }
    }

    pub fn title(&self) -> String {
        let place = if self.root.is_empty() {
            String::new()
        } else {
            format!(" in {}", self.root)
        };
        format!(
            "{}{place}{}",
            self.runner.name(),
            if self.switches.is_empty() {
                ""
            } else {
                ", with optional code"
            }
        )
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VerifyOptions {
    /// Run again what could be reused.
    pub again: bool,
    /// The maintainer agrees to fetch the dependencies that the change asks for.
    pub fetch: bool,
    /// Run every test, as a gate does, and not only those that the change touches.
    pub everything: bool,
    /// A gate has rules of its own for tests that are skipped.
    pub is_gate: bool,
}

/// What the lane needs from its caller.
pub struct Setting<'a> {
    pub repo: &'a Repo,
    pub store: &'a Store,
    pub change: &'a Change,
    pub rules: &'a Rules,
    pub limits: &'a file::SandboxSettings,
    /// Folders that the sandbox must never expose.
    pub private: Vec<PathBuf>,
    /// Runs that may be reused.
    pub earlier: Vec<Arc<Run>>,
    pub options: VerifyOptions,
    pub cancel: &'a Cancel,
    pub listener: Listener<'a>,
}

pub struct Verifier<'a> {
    setting: Setting<'a>,
    files: Arc<[FileChange]>,
    base: FileTree,
    head: FileTree,
    site: Site<'a>,
}

/// The part of a lane that the two sides share across threads.
struct Site<'a> {
    git_dir: PathBuf,
    files: Arc<[FileChange]>,
    scratch: Scratch,
    tools: Tools,
    sandbox: OnceLock<Result<Sandbox>>,
    limits: &'a file::SandboxSettings,
    private: Vec<PathBuf>,
    may_fetch: bool,
    runs: AtomicUsize,
    cancel: &'a Cancel,
    listener: Listener<'a>,
}

impl Site<'_> {
    fn sandbox(&self) -> Result<&Sandbox> {
        self.sandbox
            .get_or_init(|| Sandbox::find(self.limits, &self.private))
            .as_ref()
            .map_err(Clone::clone)
    }
}

/// One layout to run a suite on, and the side whose workspace it uses.
#[derive(Clone, Copy)]
struct Trial<'a> {
    label: &'a str,
    side: Side,
    layout: &'a FileTree,
}

impl<'a> Verifier<'a> {
    pub fn new(setting: Setting<'a>) -> Result<Self> {
        let Setting { repo, change, .. } = setting;
        let (base, head) = (
            FileTree::of(repo, &change.base)?,
            FileTree::of(repo, &change.head)?,
        );
        let scratch = Scratch::open(change.key.as_str(), setting.limits.scratch_mb)?;
        let mut private = setting.private.clone();
        private.extend(
            [repo.common_dir(), scratch.root().into()]
                .into_iter()
                .chain(repo.work_tree().map(Into::into)),
        );
        let files: Arc<[FileChange]> = repo.files(&change.base, &change.head)?.into();
        let site = Site {
            files: files.clone(),
            git_dir: repo.git_dir().into(),
            tools: Tools::new(Some(repo), &base, &head),
            scratch,
            sandbox: OnceLock::new(),
            limits: setting.limits,
            private,
            may_fetch: setting.options.fetch,
            runs: AtomicUsize::new(0),
            cancel: setting.cancel,
            listener: setting.listener,
        };
        Ok(Self {
            files,
            base,
            head,
            site,
            setting,
        })
    }

    fn project(&self) -> runners::Project<'_> {
        runners::Project {
            repo: self.setting.repo,
            base: &self.base,
            head: &self.head,
        }
    }

    /// The suites that the change touches, or all of them.
    pub fn suites(&self) -> Vec<Suite> {
        let changed: Vec<&str> = self.files.iter().map(|file| file.path.as_str()).collect();
        runners::suites(
            &self.project(),
            self.setting.rules,
            Some(changed.as_slice()).filter(|_| !self.setting.options.everything),
        )
    }

    /// A run with everything but its result filled in.
    fn blank(
        &self,
        kind: RunKind,
        subject: String,
        suite: Option<&Suite>,
        layouts: &[&FileTree],
    ) -> Run {
        let given = suite
            .iter()
            .map(|suite| self.identity(suite))
            .chain(layouts.iter().map(|layout| layout.identity()));
        Run {
            kind,
            fingerprint: digest(given.chain([subject.clone()])),
            subject,
            runner: suite.map(Suite::title).unwrap_or_default(),
            selection: suite.map(|suite| suite.reason.clone()).unwrap_or_default(),
            base: self.setting.change.base.clone(),
            head: self.setting.change.head.clone(),
            ..Run::default()
        }
    }

    /// All that decides a suite's result on a given layout.
    fn identity(&self, suite: &Suite) -> String {
        let tools = suite
            .runner
            .toolchain(&self.site.tools, &suite.root)
            .map(|toolchain| toolchain.identity());
        let setting = format!(
            "{:?}",
            (
                self.setting.limits,
                &suite.only,
                &suite.switches,
                tools.ok(),
                suite.runner.identity()
            )
        );
        digest([&suite.root, &setting].into_iter().chain(&suite.targets))
    }

    /// An earlier run of the very same thing, if it settled the question.
    fn reusable(&self, blank: &Run) -> Option<Run> {
        let is_settled = |run: &&Arc<Run>| {
            !matches!(run.outcome, Outcome::Inconclusive | Outcome::Flaky) && run.ci.is_none()
        };
        let earlier = self
            .setting
            .earlier
            .iter()
            .rev()
            .find(|run| run.fingerprint == blank.fingerprint)
            .filter(is_settled)?;
        let run = Run {
            base: blank.base.clone(),
            head: blank.head.clone(),
            finding: blank.finding.clone(),
            ..Run::clone(earlier)
        };
        (!self.setting.options.again).then_some(run)
    }

    /// Counts a new run against the cap.
    fn begin(&self) -> Result<()> {
        let limit = self.setting.limits.runs;
        if self.site.runs.fetch_add(1, Ordering::Relaxed) >= limit {
            return Err(Error::unfinished(format!(
                "this needs more than {limit} runs, the most allowed at once"
            ))
            .hint("Run it again to go on where it stopped, or raise `runs` under [sandbox]."));
        }
        Ok(())
    }

    fn report(&self, suite: &Suite, trial: Trial<'_>) -> Result<Report> {
        self.site.report(suite, trial, &self.base)
    }

    /// Runs both sides, at once if the cap on jobs allows. The base's report is kept for the next push.
    fn reports(&self, suite: &Suite, base: Trial<'_>, head: Trial<'_>) -> Result<(Report, Report)> {
        let Setting {
            store,
            change,
            options,
            ..
        } = self.setting;
        let name = digest([self.identity(suite), base.layout.identity()]);
        if let Some(kept) = store
            .get(&REPORTS, change.key.as_str(), &name)?
            .filter(|_| !options.again)
        {
            return Ok((
                Report {
                    duration_ms: 0,
                    ..kept
                },
                self.report(suite, head)?,
            ));
        }
        let (site, trusted) = (&self.site, &self.base);
        let mut reports = crate::runtime::concurrently(site.limits.jobs, &[base, head], |trial| {
            site.report(suite, *trial, trusted)
        });
        let (head, base) = (reports.remove(1)?, reports.remove(0)?);
        if base.ran()
            && base
                .with(TestStatus::Broken)
                .chain(base.with(TestStatus::Flaky))
                .next()
                .is_none()
        {
            store.expire(&REPORTS, 30)?;
            store.put(&REPORTS, change.key.as_str(), &name, &base)?;
        }
        Ok((base, head))
    }

    /// Fills in what the reports say of how they were made. The last one supplies the command.
    fn sign(&self, run: &mut Run, reports: &[&Report]) {
        run.sandbox = self
            .site
            .sandbox()
            .map(|sandbox| sandbox.kind.to_string())
            .unwrap_or_default();
        run.duration_ms = reports
            .iter()
            .map(|report| report.duration_ms)
            .max()
            .unwrap_or_default();
        run.command = reports
            .iter()
            .rev()
            .map(|report| report.command.clone())
            .find(|command| !command.is_empty())
            .unwrap_or_default();
        run.log = reports
            .iter()
            .map(|report| report.log.as_str())
            .collect::<Vec<_>>()
            .join("\n");
        run.wants_fetch = reports.iter().find_map(|report| report.wants_fetch.clone());
    }
}

impl Site<'_> {
    /// Runs a suite, and again in a new sandbox if anything fails: what then passes is flaky.
    /// All of it runs again, since a test that fails through an earlier one would pass alone.
    fn report(&self, suite: &Suite, trial: Trial<'_>, trusted: &FileTree) -> Result<Report> {
        let repo = Repo::open(&self.git_dir)?;
        let mut bench = Bench::new(self, &repo, trial, trusted)?;
        let mut report = bench.attempt(suite)?;
        if report.deserves_rerun() {
            (self.listener)(Progress::Stage(format!(
                "{} on {}, again",
                suite.title(),
                trial.label
            )));
            report.allow_for(bench.attempt(suite)?);
        }
        Ok(bench.finish(report))
    }
}
