//! Running one project's suite on one side: from the cache of reports if it can, and otherwise from a seed.

mod seeding;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::report_cache::ReportCache;
use super::scratch::Scratch;
use super::seed::{ProjectFolder, Seed, SeedKind, WorkspaceSlot};
use crate::config::file::SandboxSettings;
use crate::domain::ids::{ChangeKey, CommitId, digest};
use crate::error::{Error, ErrorKind, Result};
use crate::sandbox::Sandbox;
use crate::verify::checkout::{Checkout, History};
use crate::verify::context::{InstallAccess, RunContext, RunSetting};
use crate::verify::file_tree::FileTree;
use crate::verify::host::Host;
use crate::verify::options::VerifyOptions;
use crate::verify::progress::Watch;
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::toolchain::Toolchain;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Changes whenever the layout of a seed or the meaning of a report does.
const CACHE_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-4");
/// A side's first run and the run that confirms its failures are kept. Later ones only look for flaky tests.
const CACHED_ATTEMPTS: u32 = 2;

/// A commit to run a suite on.
#[derive(Clone, Copy)]
pub struct TestedSide<'a> {
    /// Its name in progress messages and logs.
    pub label: &'a str,
    pub files: &'a FileTree,
    /// The base or the head, whichever has the dependencies that this side runs with.
    pub dependencies_of: &'a FileTree,
    pub is_base: bool,
    /// Counts from 0. Each attempt is a separate run of the same thing.
    pub attempt: u32,
    /// A time limit below that of the settings.
    pub timeout_seconds: Option<u64>,
}

pub struct ExecutorInputs<'a> {
    pub change_key: ChangeKey,
    /// The newest trusted commit that the base contains. Seeds are made from it.
    pub trusted: FileTree,
    /// Further commits that are trusted, and so may have their own dependencies installed unasked.
    pub also_trusted: Vec<CommitId>,
    pub host: Host,
    pub limits: &'a SandboxSettings,
    /// Folders that the sandbox must never expose.
    pub private_folders: Vec<PathBuf>,
    pub options: VerifyOptions,
    pub watch: Watch<'a>,
}

pub struct Executor<'a> {
    inputs: ExecutorInputs<'a>,
    /// Stands for the repository in the names of scratch folders and in cache keys.
    repository: String,
    scratch: Scratch,
    cache: ReportCache,
    sandbox: OnceLock<Result<Sandbox>>,
    history: OnceLock<Result<History>>,
    /// With `--again`, the keys of the reports that this verification has made itself.
    fresh_reports: Mutex<Vec<String>>,
    /// Keys of seeds that could not be installed, so that it is not tried again for each side.
    failed_installs: Mutex<Vec<(String, Report)>>,
    runs_started: AtomicUsize,
}

/// A seed for a side, or the report that says why there is none.
type Prepared = Result<(SeedKind, Seed), Box<Report>>;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Executor<'a> {
    pub fn new(mut inputs: ExecutorInputs<'a>) -> Result<Self> {
        let scratch = Scratch::open(inputs.limits.scratch_mb)?;
        let git_dir = inputs.trusted.repo().common_dir();
        inputs
            .private_folders
            .extend([git_dir.clone(), scratch.root().into()]);
        inputs.private_folders.extend(inputs.host.work_tree.clone());
        Ok(Self {
            repository: digest([git_dir.as_os_str().as_encoded_bytes()]),
            cache: ReportCache::new(&inputs.host.cache),
            scratch,
            sandbox: OnceLock::new(),
            history: OnceLock::new(),
            fresh_reports: Mutex::default(),
            failed_installs: Mutex::default(),
            runs_started: AtomicUsize::new(0),
            inputs,
        })
    }

    pub fn host(&self) -> &Host {
        &self.inputs.host
    }

    pub fn trusted(&self) -> &FileTree {
        &self.inputs.trusted
    }

    pub fn watch(&self) -> Watch<'a> {
        self.inputs.watch
    }

    /// The first sandbox that passes its probe.
    pub fn sandbox(&self) -> Result<&Sandbox> {
        let found = self
            .sandbox
            .get_or_init(|| Sandbox::find(self.inputs.limits, &self.inputs.private_folders));
        found.as_ref().map_err(Clone::clone)
    }

    fn history(&self) -> Result<&History> {
        let extend = || {
            let folder = self
                .scratch
                .lock(&format!("history-{}", self.repository), self.inputs.watch)?;
            let trusted = &self.inputs.trusted;
            let history = History::extend(&folder.path, &trusted.repo(), &trusted.commit)?;
            folder.note_use(0)?;
            folder.unlock()?;
            Ok(history)
        };
        self.history
            .get_or_init(extend)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn report(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<Report> {
        let [report] = self.reports(project, suite, [side])?;
        Ok(report)
    }

    /// Runs a suite on each of `sides`, at the same time if the sandbox and the settings allow.
    pub fn reports<const N: usize>(
        &self,
        project: &dyn Project,
        suite: &Suite,
        sides: [TestedSide<'_>; N],
    ) -> Result<[Report; N]> {
        let mut reports = [const { None }; N];
        for (report, side) in reports.iter_mut().zip(sides) {
            *report = self.cached(project, suite, side)?;
        }
        let missing: Vec<usize> = (0..N).filter(|index| reports[*index].is_none()).collect();
        if !missing.is_empty() {
            let to_run: Vec<TestedSide<'_>> = missing.iter().map(|index| sides[*index]).collect();
            for (index, report) in missing
                .into_iter()
                .zip(self.run_sides(project, suite, &to_run)?)
            {
                reports[index] = Some(report);
            }
        }
        Ok(reports.map(|report| report.expect("each side was cached or has run")))
    }

    pub fn cached(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<Option<Report>> {
        if side.files.paths_in(project.root()).next().is_none() {
            // The change adds the project, so its base has no tests.
            return Ok(Some(Report::default()));
        }
        Ok(self.saved(&self.report_key(project, suite, side)?))
    }

    /// Drops a side's reports, once they have turned out not to be repeatable.
    pub fn forget(&self, project: &dyn Project, suite: &Suite, side: TestedSide<'_>) -> Result<()> {
        for attempt in 0..CACHED_ATTEMPTS {
            self.cache.remove(&self.report_key(
                project,
                suite,
                TestedSide { attempt, ..side },
            )?)?;
        }
        Ok(())
    }

    /// How long the suite took when it last ran, on any commit.
    pub fn last_duration_ms(&self, project: &dyn Project, suite: &Suite) -> Option<u64> {
        self.cache.get(&self.suite_key(project, suite))
    }

    /// Work that an earlier verification left under `key`. With `--again`, only this one's counts.
    pub fn saved<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let is_usable = !self.inputs.options.again
            || locked(&self.fresh_reports).iter().any(|fresh| fresh == key);
        is_usable.then(|| self.cache.get(key)).flatten()
    }

    pub fn save(&self, key: &str, value: &impl Serialize) -> Result<()> {
        locked(&self.fresh_reports).push(key.into());
        self.cache.put(key, value)
    }

    fn project_key(&self, project: &dyn Project) -> String {
        digest([
            CACHE_VERSION,
            &self.repository,
            project.ecosystem(),
            project.root(),
        ])
    }

    fn suite_key(&self, project: &dyn Project, suite: &Suite) -> String {
        digest([self.project_key(project), format!("{suite:?}")])
    }

    /// Changes when one of the user's tools that the project uses does, or their settings for the sandbox.
    fn machine_key(&self, project: &dyn Project) -> String {
        let paths = project.watched_paths(self.host());
        let times: Vec<_> = paths
            .iter()
            .map(|path| path.metadata().and_then(|file| file.modified()).ok())
            .collect();
        digest([format!(
            "{paths:?} {times:?} {:?} {:?}",
            self.inputs.limits.env, self.inputs.limits.readable
        )])
    }

    pub fn report_key(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<String> {
        let tree = side.files.repo().tree_id(&side.files.commit)?;
        let dependency_tree = side.files.repo().tree_id(&side.dependencies_of.commit)?;
        let particulars = format!(
            "{tree} {dependency_tree} {} {:?}",
            side.attempt, self.inputs.limits
        );
        Ok(digest([
            self.suite_key(project, suite),
            self.machine_key(project),
            particulars,
        ]))
    }

    fn run_sides(
        &self,
        project: &dyn Project,
        suite: &Suite,
        sides: &[TestedSide<'_>],
    ) -> Result<Vec<Report>> {
        if sides.iter().any(|side| side.attempt == 0 && !side.is_base) {
            self.count_run()?;
        }
        self.in_workspaces(project, suite, sides, |side, context| {
            let mut context = match context {
                Ok(context) => context,
                Err(report) => return Ok(*report),
            };
            let again = if side.attempt > 0 { ", again" } else { "" };
            let scope = if suite.only.is_empty() {
                ""
            } else {
                ", related tests"
            };
            self.inputs.watch.stage(format!(
                "{}{scope} on {}{again}",
                suite.title(project.root()),
                side.label
            ));
            let report = match project.activate(&mut context)? {
                Some(does_not_build) => does_not_build,
                None => project.run(&mut context, suite)?,
            };
            let report = context.finish(report);
            self.remember(project, suite, side, &report)?;
            Ok(report)
        })
    }

    /// Calls `work` for each side, at the same time if the sandbox and the settings allow.
    fn in_workspaces<T: Send>(
        &self,
        project: &dyn Project,
        suite: &Suite,
        sides: &[TestedSide<'_>],
        work: impl Fn(TestedSide<'_>, Result<RunContext<'_>, Box<Report>>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let folder = self.lock_folder(project)?;
        let mut seeds = Vec::new();
        for side in sides {
            seeds.push(self.prepare(&folder, project, suite, *side)?);
        }
        let is_parallel =
            self.sandbox()?.can_remap() && self.inputs.limits.jobs > 1 && sides.len() > 1;
        let work_on = |index: &usize| {
            let slot = folder.slot(if is_parallel { *index } else { 0 })?;
            work(
                sides[*index],
                self.enter_from_seed(&folder, &slot, sides[*index], &seeds[*index])?,
            )
        };
        let threads = if is_parallel { sides.len() } else { 1 };
        crate::runtime::concurrently(threads, &Vec::from_iter(0..sides.len()), work_on)
            .into_iter()
            .collect()
    }

    fn count_run(&self) -> Result<()> {
        let limit = self.inputs.limits.runs;
        if self.runs_started.fetch_add(1, Ordering::Relaxed) >= limit {
            return Err(Error::unfinished(format!(
                "this needs more than {limit} runs, the most allowed at once"
            ))
            .hint("Run it again to go on where it stopped, or raise `runs` under [sandbox]."));
        }
        Ok(())
    }

    fn lock_folder(&self, project: &dyn Project) -> Result<ProjectFolder> {
        // The probe and the copy of the history each take a moment, and neither needs the other.
        let (sandbox, history) = rayon::join(|| self.sandbox(), || self.history());
        sandbox.and(history)?;
        // A short name leaves room for the path of a socket in a test's temporary folder.
        Ok(ProjectFolder::new(self.scratch.lock(
            &self.project_key(project)[..10],
            self.inputs.watch,
        )?))
    }

    fn remember(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
        report: &Report,
    ) -> Result<()> {
        if report.not_ready.is_some() || report.hit_limit || side.attempt >= CACHED_ATTEMPTS {
            return Ok(());
        }
        self.save(&self.report_key(project, suite, side)?, report)?;
        if report.ran() {
            self.cache
                .put(&self.suite_key(project, suite), &report.duration_ms)?;
        }
        Ok(())
    }

    /// Calls `work` in a workspace that is ready for `side`'s commands.
    pub fn with_workspace<T>(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
        work: impl FnOnce(&mut RunContext<'_>) -> Result<T>,
    ) -> Result<T> {
        let folder = self.lock_folder(project)?;
        let seed = self.prepare(&folder, project, suite, side)?;
        let slot = folder.slot(0)?;
        work(&mut activated(
            project,
            self.enter_from_seed(&folder, &slot, side, &seed)?,
        )?)
    }

    /// As [`Self::with_workspace`], for two sides at once.
    pub fn with_workspaces<T: Send>(
        &self,
        project: &dyn Project,
        suite: &Suite,
        sides: [TestedSide<'_>; 2],
        work: impl Fn(TestedSide<'_>, &mut RunContext<'_>) -> Result<T> + Sync,
    ) -> Result<[T; 2]> {
        let mut results = self.in_workspaces(project, suite, &sides, |side, context| {
            work(side, &mut activated(project, context)?)
        })?;
        Ok([results.remove(0), results.remove(0)])
    }

    /// The error is the report that says why the side cannot run.
    fn enter_from_seed<'c>(
        &'c self,
        folder: &ProjectFolder,
        slot: &'c WorkspaceSlot,
        side: TestedSide<'c>,
        seed: &Prepared,
    ) -> Result<Result<RunContext<'c>, Box<Report>>> {
        let (kind, seed) = match seed {
            Ok(prepared) => prepared,
            Err(report) => return Ok(Err(report.clone())),
        };
        folder.restore(*kind, slot)?;
        match self.enter(folder, slot, side, Some(seed), InstallAccess::Offline) {
            Ok(context) => Ok(Ok(context)),
            Err(error) => Ok(Err(Box::new(not_ready(error)?))),
        }
    }

    /// Checks `side` out in a slot, which holds `seed` or else no checkout at all.
    fn enter<'c>(
        &'c self,
        folder: &ProjectFolder,
        slot: &'c WorkspaceSlot,
        side: TestedSide<'c>,
        seed: Option<&Seed>,
        access: InstallAccess,
    ) -> Result<RunContext<'c>> {
        let files = side.files;
        let changed = match seed {
            Some(seed) => Some(files.repo().files(&seed.commit, &files.commit)?),
            None => None,
        };
        if seed.is_none_or(|seed| seed.commit != files.commit) {
            let checkout = Checkout {
                workspace: &slot.workspace,
                private_git_dir: &slot.private_git_dir,
                history: self.history()?,
                submodule_cache: &self.host().cache.join("submodules"),
                trusted: &self.inputs.trusted,
            };
            checkout.switch_to(files, changed.as_deref())?;
        }
        let setting = RunSetting {
            files,
            workspace: &slot.workspace,
            host: self.host(),
            sandbox: self.sandbox()?,
            watch: self.inputs.watch,
            label: side.label,
            changed_since_build: changed.unwrap_or_default(),
            access,
            downloads: folder.downloads()?,
            history: self.history()?.objects.clone(),
            timeout_seconds: side.timeout_seconds,
            deadline: None,
        };
        Ok(RunContext::new(
            setting,
            seed.map_or_else(Toolchain::default, |seed| seed.toolchain.clone()),
        ))
    }
}

impl Drop for Executor<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is tried again after the next run.
        if let Err(error) = self.scratch.sweep().and_then(|()| self.cache.remove_old()) {
            tracing::debug!(%error, "old scratch folders and reports were not removed");
        }
    }
}

fn activated<'c>(
    project: &dyn Project,
    context: Result<RunContext<'c>, Box<Report>>,
) -> Result<RunContext<'c>> {
    let mut context =
        context.map_err(|report| Error::unfinished(report.not_ready.unwrap_or_default()))?;
    // A side that does not build is still worth working on.
    project.activate(&mut context)?;
    Ok(context)
}

/// A failure to check out or to install is a result of its own, and not a failure of the whole verification.
fn not_ready(error: Error) -> Result<Report> {
    if error.kind == ErrorKind::Cancelled {
        return Err(error);
    }
    tracing::debug!(?error, "a side is not ready to run");
    Ok(Report::not_ready(error.to_string()))
}
