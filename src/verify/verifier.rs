//! One verification of one change: the two sides to compare, and the executor that runs them.

use std::path::PathBuf;
use std::sync::Arc;

use super::execute::{Executor, ExecutorInputs, TestedSide};
use super::file_tree::FileTree;
use super::host::Host;
use super::judge::merge_attempts;
use super::options::VerifyOptions;
use super::plan::detected_projects;
use super::plan::holders;
use super::progress::Watch;
use super::project::{Project, Suite};
use super::report::Report;
use crate::config::Rules;
use crate::config::file::SandboxSettings;
use crate::domain::change::Change;
use crate::domain::diff::FileChange;
use crate::domain::ids::CommitId;
use crate::domain::ids::digest;
use crate::domain::path::RepoPath;
use crate::domain::role::FileRole;
use crate::domain::run::{Run, RunKind};
use crate::domain::text::some_of;
use crate::error::Result;
use crate::git::trust::trusted_commit;
use crate::git::{FileEdits, Repo};
use std::time::Instant;

/// A later run of the same tests gets this many times as long as the first took, and these seconds more.
const RERUN_TIME_FACTOR: u64 = 3;
const RERUN_EXTRA_SECONDS: u64 = 20;

pub struct VerifierInputs<'a> {
    pub repo: &'a Repo,
    pub change: &'a Change,
    pub rules: &'a Rules,
    pub limits: &'a SandboxSettings,
    pub host: Host,
    /// Folders that the sandbox must never expose.
    pub private_folders: Vec<PathBuf>,
    pub options: VerifyOptions,
    pub watch: Watch<'a>,
}

pub struct Verifier<'a> {
    pub(super) repo: &'a Repo,
    pub(super) change: &'a Change,
    pub(super) rules: &'a Rules,
    pub(super) options: VerifyOptions,
    /// The base's tip, or the merge base if the two sides do not merge.
    pub(super) base: FileTree,
    /// What would land: the head, merged into the base if that has moved.
    pub(super) head: FileTree,
    /// How `head` differs from `base`.
    pub(super) changed: Vec<FileChange>,
    pub(super) projects: Vec<Arc<dyn Project>>,
    pub(super) executor: Executor<'a>,
    /// The files in which the change conflicts with its base's tip.
    conflicts: Vec<RepoPath>,
}

impl<'a> Verifier<'a> {
    pub fn new(inputs: VerifierInputs<'a>) -> Result<Self> {
        let VerifierInputs {
            repo,
            change,
            rules,
            options,
            watch,
            ..
        } = inputs;
        let (base, head, conflicts) = commits_to_compare(repo, change)?;
        let trusted_tip = trusted_commit(repo, change)?;
        let newest_trusted = if repo.is_ancestor(&base, &trusted_tip) {
            base.clone()
        } else {
            repo.merge_base(&base, &trusted_tip)?
        };
        let is_on_default_branch = |commit: &&CommitId| {
            change
                .default_branch_tip
                .as_ref()
                .is_some_and(|tip| repo.is_ancestor(commit, tip))
        };
        let executor = Executor::new(ExecutorInputs {
            change_key: change.key.clone(),
            trusted: FileTree::of(repo, &newest_trusted)?,
            also_trusted: [&head]
                .into_iter()
                .filter(is_on_default_branch)
                .cloned()
                .collect(),
            host: inputs.host,
            limits: inputs.limits,
            private_folders: inputs.private_folders,
            options,
            watch,
        })?;
        let changed = repo.files(&base, &head)?;
        let (base, head) = (FileTree::of(repo, &base)?, FileTree::of(repo, &head)?);
        let projects = detected_projects(&base, &head)?;
        Ok(Self {
            repo,
            change,
            rules,
            options,
            base,
            head,
            changed,
            projects,
            executor,
            conflicts,
        })
    }

    pub(super) fn changed_paths(&self) -> Vec<RepoPath> {
        self.changed.iter().map(|file| file.path.clone()).collect()
    }

    pub(super) fn changes_file(&self, path: &str) -> bool {
        self.changed.iter().any(|file| file.path == path)
    }

    /// What a file is for, by its path and by what its project's runner takes for tests.
    pub(super) fn role_of(&self, path: &str) -> Result<FileRole> {
        let role = FileRole::of(path);
        if role == FileRole::Source {
            for project in holders(&self.projects, path) {
                if project.holds_unmarked_tests(&self.head, path)? {
                    return Ok(FileRole::Test);
                }
            }
        }
        Ok(role)
    }

    pub(super) fn base_side(&self) -> TestedSide<'_> {
        TestedSide {
            label: "base",
            files: &self.base,
            dependencies_of: &self.base,
            is_base: true,
            attempt: 0,
            timeout_seconds: None,
        }
    }

    pub(super) fn head_side(&self) -> TestedSide<'_> {
        TestedSide {
            label: "head",
            files: &self.head,
            dependencies_of: &self.head,
            is_base: false,
            ..self.base_side()
        }
    }

    /// `files` with some of them replaced, as a commit that no branch points to.
    pub(super) fn edited(&self, files: &FileTree, edits: &FileEdits) -> Result<FileTree> {
        let tree = self.repo.edited_tree(&files.commit, edits)?;
        FileTree::of(
            self.repo,
            &self
                .repo
                .write_scratch_commit(&tree, std::slice::from_ref(&files.commit))?,
        )
    }

    /// Runs a side once more, and marks as flaky whatever does not repeat.
    /// The whole suite runs again, since a test that fails because of an earlier one would pass alone.
    pub(super) fn confirm(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
        first: &Report,
    ) -> Result<Report> {
        let again = TestedSide {
            attempt: 1,
            timeout_seconds: Some(rerun_time_limit(first)),
            ..side
        };
        let second = self.executor.report(project, suite, again)?;
        let merged = merge_attempts(first, &second);
        if merged.cases != first.cases {
            self.executor.forget(project, suite, side)?;
        }
        Ok(merged)
    }

    /// Runs a side, and confirms any failure.
    pub(super) fn confirmed_report(
        &self,
        project: &dyn Project,
        suite: &Suite,
        side: TestedSide<'_>,
    ) -> Result<Report> {
        let report = self.executor.report(project, suite, side)?;
        if report.deserves_rerun() {
            self.confirm(project, suite, side, &report)
        } else {
            Ok(report)
        }
    }

    /// Names unfinished `work` on a suite, for as long as both sides and the tools stay the same.
    pub(super) fn progress_key(
        &self,
        project: &dyn Project,
        suite: &Suite,
        work: &str,
    ) -> Result<String> {
        let key_of = |side| self.executor.report_key(project, suite, side);
        Ok(digest([
            key_of(self.base_side())?,
            key_of(self.head_side())?,
            work.into(),
        ]))
    }

    /// A run with no result yet.
    pub(super) fn new_run(&self, kind: RunKind, subject: String, runner: String) -> Run {
        let mut run = Run {
            kind,
            subject,
            runner,
            base: self.change.base.clone(),
            head: self.change.head.clone(),
            ..Run::default()
        };
        if self.base.commit != self.change.base {
            run.merged_onto = Some(self.base.commit.clone());
        }
        if !self.conflicts.is_empty() {
            let (base, files) = (&self.change.base_name, some_of(&self.conflicts));
            run.notes.push(format!("It conflicts with {base} in {files}, so it was compared with the commit that it branched from."));
        }
        run
    }
}

/// What to test as the base and as the head, and the conflicts that keep the two from being merged.
fn commits_to_compare(repo: &Repo, change: &Change) -> Result<(CommitId, CommitId, Vec<RepoPath>)> {
    let as_branched = |conflicts| (change.base.clone(), change.head.clone(), conflicts);
    let has_moved =
        change.base_tip != change.base && repo.is_ancestor(&change.base, &change.base_tip);
    if !has_moved || repo.is_ancestor(&change.head, &change.base_tip) {
        return Ok(as_branched(Vec::new()));
    }
    Ok(match repo.merge(&change.base_tip, &change.head)? {
        Ok(tree) => {
            let merge =
                repo.write_scratch_commit(&tree, &[change.base_tip.clone(), change.head.clone()])?;
            (change.base_tip.clone(), merge, Vec::new())
        }
        Err(conflicts) => as_branched(conflicts),
    })
}

/// The time limit for running the same tests again, on this side or on one that may hang.
pub(super) fn rerun_time_limit(first: &Report) -> u64 {
    first.duration_ms.div_ceil(1_000) * RERUN_TIME_FACTOR + RERUN_EXTRA_SECONDS
}

/// The moment at which `share` of the time from now until `deadline` has passed.
pub(super) fn share_of_time(deadline: Instant, share: f64) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now).mul_f64(share)
}

/// Fills in how a run was made. The last report supplies the command.
pub(super) fn record_reports(run: &mut Run, reports: &[&Report]) {
    for report in reports {
        run.duration_ms = run.duration_ms.max(report.duration_ms);
        if !report.command.is_empty() {
            run.command.clone_from(&report.command);
        }
        if !report.sandbox.is_empty() {
            run.sandbox.clone_from(&report.sandbox);
        }
        if run.wants_fetch.is_none() {
            run.wants_fetch.clone_from(&report.wants_fetch);
        }
        for note in &report.notes {
            if !run.notes.contains(note) {
                run.notes.push(note.clone());
            }
        }
    }
    let logs: Vec<&str> = reports
        .iter()
        .map(|report| report.log.as_str())
        .filter(|log| !log.is_empty())
        .collect();
    run.log = logs.join("\n");
}
