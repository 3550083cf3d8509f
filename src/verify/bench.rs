//! One side's workspace while a runner uses it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::layout::FileTree;
use super::report::Report;
use super::scratch::Workspace;
use super::toolchain::Toolchain;
use super::{Progress, Site, Suite, Trial};
use crate::domain::anchor::Side;
use crate::domain::text::clip;
use crate::error::Result;
use crate::git::Repo;
use crate::sandbox::{Job, JobEnd, LogTail};

/// Marks a fetch folder as complete.
const FETCHED: &str = ".fetched";

pub struct Bench<'a> {
    pub repo: &'a Repo,
    pub layout: &'a FileTree,
    /// The base, whose dependencies are taken to be the installed ones and may be fetched unasked.
    pub trusted: &'a FileTree,
    pub workspace: Workspace,
    /// The runner's, with whatever it adds for this run.
    pub toolchain: Toolchain,
    site: &'a Site<'a>,
    label: &'a str,
    /// Locks on the fetch folders that this side reads.
    borrowed: Vec<File>,
    log: LogTail,
    command: String,
    duration_ms: u64,
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        site: &'a Site<'a>,
        repo: &'a Repo,
        trial: Trial<'a>,
        trusted: &'a FileTree,
    ) -> Result<Self> {
        let workspace = site.scratch.workspace(if trial.side == Side::Old {
            "base"
        } else {
            "head"
        })?;
        let Trial { label, layout, .. } = trial;
        Ok(Self {
            repo,
            layout,
            trusted,
            workspace,
            toolchain: Toolchain::default(),
            site,
            label,
            borrowed: Vec::new(),
            log: LogTail::default(),
            command: String::new(),
            duration_ms: 0,
        })
    }

    /// Runs the suite on a freshly laid tree, fetching its dependencies first if it lacks them and that is allowed.
    pub(super) fn attempt(&mut self, suite: &Suite) -> Result<Report> {
        let report = self.run(suite)?;
        if !report.lacks_dependencies {
            return Ok(report);
        }
        let difference = self.manifest_difference(suite);
        if !difference.is_empty() && !self.site.may_fetch {
            if suite.runner.base_dependencies_may_do(self)
                && self.fetch(suite, self.trusted).is_ok()
            {
                let report = self.run(suite)?;
                if !report.lacks_dependencies {
                    return Ok(report);
                }
            }
            let why = "the change alters its dependencies, and they were not fetched; read the difference, then verify with --fetch";
            return Ok(Report {
                wants_fetch: Some(difference),
                ..Report::unready(why)
            });
        }
        match self.fetch(suite, self.layout) {
            Ok(()) => self.run(suite),
            Err(error) => Ok(Report::unready(format!(
                "its dependencies could not be fetched: {}",
                error.message
            ))),
        }
    }

    fn fetch(&self, suite: &Suite, layout: &FileTree) -> Result<()> {
        (self.site.listener)(Progress::Stage(format!(
            "fetching the dependencies of {}",
            suite.title()
        )));
        suite.runner.fetch(self, suite, layout)
    }

    fn run(&mut self, suite: &Suite) -> Result<Report> {
        let site = self.site;
        let (sandbox, laid_out) = std::thread::scope(|scope| {
            let probe = scope.spawn(|| site.sandbox().map(drop));
            let laid_out = self.workspace.lay_out(self.repo, self.layout);
            (probe.join(), laid_out)
        });
        sandbox
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .and(laid_out)?;
        self.toolchain = match suite.runner.toolchain(&site.tools, &suite.root) {
            Ok(toolchain) => toolchain,
            Err(why) => return Ok(Report::unready(why)),
        };
        (site.listener)(Progress::Stage(format!(
            "{} on {}",
            suite.title(),
            self.label
        )));
        suite.runner.run(self, suite)
    }

    pub(super) fn finish(self, mut report: Report) -> Report {
        for case in report
            .cases
            .values_mut()
            .filter(|case| !case.detail.is_empty())
        {
            case.detail = self.without_host_paths(&case.detail);
        }
        // A test can be named after a path, which differs between the sides.
        let scratch = self.workspace.writable().display().to_string();
        let named_by_path: Vec<_> = report
            .cases
            .extract_if(.., |name, _| name.contains(&scratch))
            .collect();
        report.cases.extend(
            named_by_path
                .into_iter()
                .map(|(name, case)| (self.without_host_paths(&name), case)),
        );
        let log = format!(
            "── {} ──\n{}",
            self.label,
            self.without_host_paths(&self.log.text())
        );
        let unready = report
            .unready
            .as_deref()
            .map(|why| self.without_host_paths(why));
        Report {
            log,
            unready,
            command: self.command,
            duration_ms: self.duration_ms,
            ..report
        }
    }

    /// Logs get posted, and the layout of the maintainer's disk is nobody's business.
    fn without_host_paths(&self, text: &str) -> String {
        let mut text = crate::config::redact(text)
            .replace(&format!("{}/", self.workspace.tree().display()), "");
        let home = self.site.private.first().map(PathBuf::as_path);
        let names = [
            (Some(self.workspace.writable().as_path()), "$SCRATCH"),
            (self.repo.work_tree(), "$CLONE"),
            (home, "~"),
        ]
        .map(|(path, name)| {
            (
                path.map(|path| path.display().to_string().trim_end_matches('/').to_owned()),
                name,
            )
        });
        for (path, name) in names {
            if let Some(path) = path.filter(|path| path.len() > 1) {
                text = text.replace(&format!("{path}/"), &format!("{name}/"));
            }
        }
        text
    }

    fn manifest_difference(&self, suite: &Suite) -> String {
        let is_manifest = |path: &str| suite.runner.is_manifest(path);
        let (before, after) = (
            self.trusted.filtered(is_manifest),
            self.layout.filtered(is_manifest),
        );
        let mut difference = String::new();
        for (path, _) in after
            .iter()
            .filter(|(path, content)| before.get(path) != Some(content))
        {
            let (old, new) = (before.text(self.repo, path), after.text(self.repo, path));
            let _ = write!(
                difference,
                "{}",
                similar::TextDiff::from_lines(&old, &new)
                    .unified_diff()
                    .context_radius(2)
                    .header(path, path)
            );
        }
        clip(&difference, 200_000).into()
    }

    /// A folder that holds `layout` alone, in which a package manager can run outside the sandbox.
    pub fn fetch_folder(&self, layout: &FileTree) -> Result<Workspace> {
        let folder = self.site.scratch.shared(&fetch_name(layout))?;
        folder.lay_out(self.repo, layout)?;
        Ok(folder)
    }

    /// Has `fill` complete a folder that holds `layout`, unless that was done already, perhaps by the other side.
    pub fn fetch_once(
        &self,
        layout: &FileTree,
        fill: impl FnOnce(&Workspace) -> Result<()>,
    ) -> Result<()> {
        let folder = self.site.scratch.shared(&fetch_name(layout))?;
        let mark = folder.tree().join(FETCHED);
        if !mark.exists() {
            folder.lay_out(self.repo, layout)?;
            fill(&folder)?;
            File::create(mark)?;
        }
        Ok(())
    }

    /// The folder that `fetch_once` completed for `layout`. It stays as it is until this side is done.
    pub fn fetched(&mut self, layout: &FileTree) -> Option<PathBuf> {
        let (tree, lock) = self.site.scratch.borrow(&fetch_name(layout), FETCHED)?;
        self.borrowed.push(lock);
        Some(tree)
    }

    /// The base, with the work tree's own copies of those changed files that `is_wanted`.
    pub fn as_in_work_tree(&self, is_wanted: impl Fn(&str) -> bool) -> FileTree {
        let on_disk = |path: &str| std::fs::read_to_string(self.repo.work_tree()?.join(path)).ok();
        let changed = self
            .site
            .files
            .iter()
            .map(|file| &file.path)
            .filter(|path| is_wanted(path) && self.trusted.has(path));
        let copies = changed.filter_map(|path| Some((path, on_disk(path)?)));
        copies.fold(self.trusted.filtered(&is_wanted), |layout, (path, text)| {
            layout.with(path, &text)
        })
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    /// Replaces the command that the run is reported with.
    pub fn report_as(&mut self, command: &str) {
        self.command = command.into();
    }

    pub fn file_in_run(&self, name: &str) -> PathBuf {
        self.workspace.run().join(name)
    }

    /// The last lines printed, for a failure that has no better explanation.
    pub fn tail(&self) -> String {
        self.log
            .lines()
            .skip(self.log.lines().len().saturating_sub(18))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Runs `program` with `shown` and `plumbing` as its arguments; only the first are reported as the command.
    /// `read` sees each line, and gives what the log should have of it.
    pub fn execute(
        &mut self,
        (name, program): (&str, &[String]),
        folder: &str,
        [shown, plumbing]: [&[String]; 2],
        mut read: impl FnMut(&str) -> Option<String>,
    ) -> Result<JobEnd> {
        let words = shown
            .iter()
            .map(|word| shlex::try_quote(word).unwrap_or_default())
            .collect::<Vec<_>>()
            .join(" ");
        self.command = format!(
            "{}{name} {words}",
            if folder.is_empty() {
                String::new()
            } else {
                format!("cd {folder} && ")
            }
        )
        .trim()
        .into();
        let job = Job {
            command: [program, plumbing, shown].concat(),
            folder: self.workspace.tree().join(folder),
            env: environment(&self.toolchain, &self.workspace.run()),
            readable: self.toolchain.readable.clone(),
            writable: self.workspace.writable(),
            ..Job::default()
        };
        let (site, label, log) = (self.site, self.label, &mut self.log);
        let finished = site.sandbox()?.run(&job, site.cancel, |line| {
            if let Some(line) = read(line) {
                log.push(&line);
                (site.listener)(Progress::Line(format!("{label}│ {}", clip(&line, 400))));
            }
        })?;
        self.duration_ms += finished.duration_ms;
        Ok(finished.end)
    }
}

fn fetch_name(layout: &FileTree) -> String {
    format!("fetch-{}", layout.identity())
}

/// All the variables that confined code gets. `NO_COLOR` is not among them, since real suites test for its absence.
pub fn environment(toolchain: &Toolchain, run: &Path) -> BTreeMap<String, String> {
    let folders = toolchain
        .path
        .iter()
        .map(|folder| folder.display().to_string());
    let mut env = toolchain.env.clone();
    env.insert(
        "PATH".into(),
        folders
            .chain(["/usr/local/bin:/usr/bin:/bin".into()])
            .collect::<Vec<_>>()
            .join(":"),
    );
    env.extend(
        [("HOME", "home"), ("TMPDIR", "tmp")]
            .map(|(name, folder)| (name.into(), run.join(folder).display().to_string())),
    );
    env.insert("LANG".into(), "C.UTF-8".into());
    env
}
