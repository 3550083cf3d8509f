//! Probes and mutants in a Go module. Each changed package gets one more file, which holds the probes' runtime.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::project::GoModule;
use super::run::{build_step, tag_options};
use crate::domain::path::{RepoPath, below, folder_of, join};
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::sandbox::JobEnd;
use crate::verify::context::RunContext;
use crate::verify::probing::{
    BuildError, Probing, Trial, TrialEnd, run_trial_step, run_trials_in_turn, write_runtime,
};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::step::Step;
use crate::verify::workspace::TREE;

/// Writes an adapter as the file `name` of the package that `neighbour` is in.
pub fn write_in_package(
    context: &RunContext<'_>,
    neighbour: &str,
    name: &str,
    adapter: &str,
) -> Result<()> {
    let source = context.files().text(neighbour)?;
    // A generator beside a package is a program of its own, and no build includes it.
    if let Some(clause) = pattern!(r"(?m)^package \w+")
        .find(&source)
        .filter(|_| !source.contains("//go:build ignore"))
    {
        let path = format!("{TREE}/{}", join(folder_of(neighbour), name));
        write_runtime(
            context.workspace(),
            &path,
            &adapter.replacen("package probes", clause.as_str(), 1),
        )?;
    }
    Ok(())
}

impl Probing for GoModule {
    fn install_probes(&self, context: &mut RunContext<'_>, files: &[&RepoPath]) -> Result<PathBuf> {
        context.toolchain.set("GOFLAGS", "-vet=off");
        for path in files {
            write_in_package(
                context,
                path,
                "tribunal_probes.go",
                include_str!("adapters/probes.go"),
            )?;
        }
        Ok(PathBuf::new())
    }

    fn build_errors(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
    ) -> Result<Option<Vec<BuildError>>> {
        let mut errors = Vec::new();
        let step = build_step(self.root(), &tag_options(context, self.root(), suite)?.0);
        let end = context.run_reading(step, |line| {
            errors.extend(
                pattern!(r"^(\S+\.go):(\d+):")
                    .captures(line)
                    .and_then(|place| BuildError::at(&place)),
            );
            Some(line.into())
        })?;
        // A package that the head itself does not build is named with no place in a changed file.
        Ok((end != JobEnd::Exit(0) && !errors.is_empty()).then_some(errors))
    }

    fn run_trials(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _baseline: &Report,
        trials: &[Trial],
    ) -> Result<Vec<TrialEnd>> {
        let (options, _) = tag_options(context, self.root(), suite)?;
        run_trials_in_turn(context, trials, |context, trial| {
            let names: Vec<&str> = trial.tests.iter().map(|test| test.name.as_str()).collect();
            let folders = trial
                .tests
                .iter()
                .filter_map(|test| below(self.root(), folder_of(test.file.as_ref()?)));
            let packages: BTreeSet<String> = folders.map(|folder| format!("./{folder}")).collect();
            let step =
                Step::new(self.root(), ["go", "test", "-count=1", "-failfast"]).args(&options);
            let step = step
                .arg(format!("-run=^({})$", names.join("|")))
                .args(packages);
            run_trial_step(context, step, pattern!(r"^--- FAIL: (\w+)"))
        })
    }
}
