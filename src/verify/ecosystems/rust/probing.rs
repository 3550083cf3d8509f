//! Probes and mutants in a Rust project. Only the changed crates are built again, and only once for all mutants.

use std::path::PathBuf;

use super::project::RustProject;
use super::run::CargoRun;
use crate::domain::path::RepoPath;
use crate::domain::pattern::pattern;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::probing::{
    BuildError, PROBES_FOLDER, Probing, Trial, TrialEnd, run_trial_step, run_trials_in_turn,
    write_runtime,
};
use crate::verify::project::{Project, Suite};
use crate::verify::report::Report;
use crate::verify::step::Step;

/// With more tests than this, naming each would overflow a command line.
const MOST_NAMED_TESTS: usize = 2_000;

impl Probing for RustProject {
    fn install_probes(
        &self,
        context: &mut RunContext<'_>,
        _files: &[&RepoPath],
    ) -> Result<PathBuf> {
        write_runtime(
            context.workspace(),
            &format!("{PROBES_FOLDER}/probes.rs"),
            include_str!("adapters/probes.rs"),
        )
    }

    fn build_errors(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
    ) -> Result<Option<Vec<BuildError>>> {
        let Ok(cargo) = CargoRun::new(context, self.root(), suite)? else {
            return Ok(Some(Vec::new()));
        };
        let log = cargo.build_tests(context)?;
        let output = log.errors.join("\n");
        let places = pattern!(r"(?m)^error.*\n\s*--> (.+?):(\d+):").captures_iter(&output);
        Ok((!log.has_succeeded)
            .then(|| places.filter_map(|place| BuildError::at(&place)).collect()))
    }

    fn run_trials(
        &self,
        context: &mut RunContext<'_>,
        suite: &Suite,
        _baseline: &Report,
        trials: &[Trial],
    ) -> Result<Vec<TrialEnd>> {
        let Ok(cargo) = CargoRun::new(context, self.root(), suite)? else {
            return Ok(Vec::new());
        };
        let arguments = cargo.package_arguments(context)?;
        run_trials_in_turn(context, trials, |context, trial| {
            let mut step = Step::new(self.root(), ["cargo", "test", "--tests"]).args(&arguments);
            if trial.tests.len() <= MOST_NAMED_TESTS {
                step = step
                    .args(["--", "--exact"])
                    .args(trial.tests.iter().map(|test| &test.name));
            }
            run_trial_step(context, step, pattern!(r"^test (\S+) .*\.\.\. FAILED"))
        })
    }
}
