//! Probes, mutants and recorded calls in a Node project. All of them go through the project's own runner, so that its
//! TypeScript, its aliases and its set-up apply.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::package::{MANIFEST, NodeRunner, Package};
use super::project::{NodeProject, TestStarter};
use super::run::run_script_file;
use super::test_source::TestSource;
use super::tracking::with_tracked_calls;
use crate::domain::claim::ProofFile;
use crate::domain::path::{RepoPath, extension, folders_above, join, stem};
use crate::domain::run::TestStatus;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::file_tree::FileTree;
use crate::verify::formats::events::{ADAPTERS_FOLDER, install_adapters};
use crate::verify::probing::PROBES_FOLDER;
use crate::verify::probing::{
    Call, CallBatch, CallResult, Import, Probing, Replaying, TestRef, Trial, TrialEnd,
    run_trials_in_turn, trial_end, write_json,
};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::workspace::TREE;
use std::sync::atomic::Ordering;

const ADAPTERS: [(&str, &str); 3] = [
    ("probes.cjs", include_str!("adapters/probes.cjs")),
    ("record.cjs", include_str!("adapters/record.cjs")),
    ("replay.cjs", include_str!("adapters/replay.cjs")),
];

impl NodeProject {
    fn test_files<'a>(&'a self, files: &'a FileTree) -> impl Iterator<Item = &'a RepoPath> {
        files
            .paths_in(self.root())
            .filter(|path| self.is_test_file(path))
    }

    /// Starting the runner alone saves a second or more each time, and is enough for most projects.
    fn run_quickly(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        has_worked: impl Fn(&RunContext<'_>, &Report) -> bool,
    ) -> Result<Report> {
        if !self.needs_its_script.load(Ordering::Relaxed) {
            let report = self.run_packages(context, suite, TestStarter::Runner)?;
            if report.hit_limit || has_worked(context, &report) {
                return Ok(report);
            }
        }
        let report = self.run(context, suite)?;
        self.needs_its_script
            .fetch_or(has_worked(context, &report), Ordering::Relaxed);
        Ok(report)
    }

    fn runner_of(&self, files: &FileTree, test_file: &str) -> Result<NodeRunner> {
        Ok(package_of(files, test_file)?
            .runner(files)?
            .or(self.runner)
            .unwrap_or(NodeRunner::NodeTest))
    }
}

fn package_of(files: &FileTree, path: &str) -> Result<Package> {
    Package::read(
        files,
        folders_above(path)
            .find(|folder| files.has(&join(folder, MANIFEST)))
            .unwrap_or(""),
    )
}

impl Probing for NodeProject {
    fn install_probes(
        &self,
        context: &mut RunContext<'_>,
        _files: &[&RepoPath],
    ) -> Result<PathBuf> {
        let workspace = context.workspace();
        install_adapters(workspace, &ADAPTERS)?;
        let tests: Vec<PathBuf> = self
            .test_files(context.files())
            .map(|path| workspace.sandbox_tree_path(path))
            .collect();
        write_json(workspace, "test-files.json", &tests)?;
        Ok(workspace.sandbox_path(ADAPTERS_FOLDER))
    }

    fn run_trials(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        baseline: &Report,
        trials: &[Trial],
    ) -> Result<Vec<TrialEnd>> {
        // An old failure would end the run before it got to a test that notices the mutant.
        if !baseline.has_failures() {
            context
                .workspace()
                .write(format!("{PROBES_FOLDER}/stop-at-first-failure"), "")?;
        }
        run_trials_in_turn(context, trials, |context, trial| {
            let files = trial.tests.iter().filter_map(|test| test.file.clone());
            let report = self.run_quickly(context, &suite.restricted_to(files), |_, report| {
                report.ran() && !report.has_status(TestStatus::Broken)
            })?;
            // With no result, the whole suite decides.
            Ok(trial_end(baseline, &report).or(Some(TrialEnd::Failed(None))))
        })
    }
}

impl Replaying for NodeProject {
    fn record_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _tests: &[TestRef],
        _product: &[&RepoPath],
    ) -> Result<()> {
        let files = context.files();
        self.install_probes(context, &[])?;
        for path in self
            .test_files(files)
            .filter(|path| suite.only.is_empty() || suite.only.contains(*path))
        {
            if let Some(tracked) =
                with_tracked_calls(path, &files.text(path)?, package_of(files, path)?.name())
            {
                context
                    .workspace()
                    .overwrite(format!("{TREE}/{path}"), tracked)?;
            }
        }
        self.run(context, suite)?;
        Ok(())
    }

    fn replay_calls(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        batch: &CallBatch<'_>,
        test_file: &RepoPath,
    ) -> Result<()> {
        let files = context.files();
        let Some(test_file) = self.test_files(files).max_by_key(|path| *path == test_file) else {
            return Ok(());
        };
        self.install_probes(context, &[])?;
        let modules: BTreeSet<&str> = batch
            .calls
            .iter()
            .flat_map(|call| &call.imports)
            .map(|import| import.module.as_str())
            .collect();
        let runner = self.runner_of(files, test_file)?;
        let driver = TestSource::like(&files.text(test_file)?, runner, test_file)
            .replay_driver(&Vec::from_iter(modules));
        // The runner is sure to pick up a file that it runs already.
        context
            .workspace()
            .overwrite(format!("{TREE}/{test_file}"), driver)?;
        if runner == NodeRunner::Tap && extension(test_file).ends_with("js") {
            // tap's own command takes seconds to start, and adds nothing to a plain script.
            return run_script_file(context, &package_of(files, test_file)?, test_file);
        }
        let has_results = |context: &RunContext<'_>, _: &Report| {
            context
                .workspace()
                .has(format!("{PROBES_FOLDER}/results.jsonl"))
        };
        self.run_quickly(
            context,
            &suite.restricted_to([test_file.clone()]),
            has_results,
        )?;
        Ok(())
    }

    fn imports_file(&self, import: &Import, path: &str) -> bool {
        let without_ending = |path: &str| join(crate::domain::path::folder_of(path), stem(path));
        let module = import.module.trim_start_matches("./");
        without_ending(module) == without_ending(path)
            || join(module, "index") == without_ending(path)
    }

    fn write_test(
        &self,
        files: &FileTree,
        test_file: &RepoPath,
        call: &Call,
        base: &CallResult,
        head: &CallResult,
    ) -> Result<Option<ProofFile>> {
        let path = self.proof_path(
            files,
            test_file,
            Some(&format!("behaviour.{}", extension(test_file))),
        );
        let content = TestSource::like(
            &files.text(test_file)?,
            self.runner_of(files, test_file)?,
            &path,
        )
        .test_of(call, base, head);
        Ok(content.map(|content| ProofFile { path, content }))
    }
}
