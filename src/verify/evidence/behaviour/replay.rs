//! Making the same calls on two sides.

use std::collections::BTreeSet;
use std::time::Instant;

use serde::Deserialize;

use crate::domain::path::RepoPath;
use crate::error::Result;
use crate::verify::context::RunContext;
use crate::verify::evidence::probed_code::ProbedCode;
use crate::verify::evidence::tested::TestedSuite;
use crate::verify::execute::TestedSide;
use crate::verify::probing::{
    CallBatch, CallResult, Probing, Replaying, switch_mutants_on, take_files, write_json,
};
use crate::verify::verifier::Verifier;

/// One call's result on one side.
#[derive(Clone, Deserialize)]
pub struct Replayed {
    index: usize,
    #[serde(flatten)]
    pub result: CallResult,
    /// In the order in which they were first reached.
    pub probes: Vec<usize>,
}

/// One entry for each call of a batch. A call that was not made has `None`.
pub type BatchResults = Vec<Option<Replayed>>;

pub struct Replayer<'a> {
    pub verifier: &'a Verifier<'a>,
    pub probed: &'a ProbedCode<'a>,
    pub tested: &'a TestedSuite,
    pub probing: &'a dyn Probing,
    pub replaying: &'a dyn Replaying,
    /// A file of tests that runs on the head, and that the base has too if any does.
    pub test_file: RepoPath,
    pub deadline: Instant,
}

impl Replayer<'_> {
    /// The results on the base and on the head. Only a head `with_probes` says which of them each call reaches.
    pub fn on_both_sides(
        &self,
        batch: &CallBatch<'_>,
        with_probes: bool,
    ) -> Result<[BatchResults; 2]> {
        let sides = [self.verifier.base_side(), self.verifier.head_side()];
        let Self {
            probed,
            probing,
            tested,
            ..
        } = *self;
        let replay = self.replay(batch);
        self.verifier.executor.with_workspaces(
            tested.project.as_ref(),
            &tested.suite,
            sides,
            |side, context| {
                if with_probes && !side.is_base {
                    let mutants: BTreeSet<usize> = probed.mutants().map(|(id, _)| id).collect();
                    probed.install(context, probing, &mutants)?;
                }
                replay(context)
            },
        )
    }

    pub fn on_side(&self, side: TestedSide<'_>, batch: &CallBatch<'_>) -> Result<BatchResults> {
        self.verifier.executor.with_workspace(
            self.tested.project.as_ref(),
            &self.tested.suite,
            side,
            self.replay(batch),
        )
    }

    /// The work for one side's workspace. It holds no handle of the repository, so that two threads can share it.
    fn replay(
        &self,
        batch: &CallBatch<'_>,
    ) -> impl Fn(&mut RunContext<'_>) -> Result<BatchResults> + Sync {
        let Self {
            replaying,
            deadline,
            ref test_file,
            ..
        } = *self;
        let (suite, probe_count) = (&self.tested.suite, self.probed.probes.len());
        move |context| {
            context.side.deadline = Some(deadline);
            switch_mutants_on(context.workspace(), None)?;
            write_json(context.workspace(), "batch.json", batch)?;
            replaying.replay_calls(context, suite, batch, test_file)?;
            let mut results = vec![None; batch.calls.len()];
            for text in take_files(context.workspace(), "results")? {
                for mut replayed in text
                    .lines()
                    .filter_map(|line| serde_json::from_str::<Replayed>(line).ok())
                {
                    replayed.probes.retain(|id| *id < probe_count);
                    if let Some(slot) = results.get_mut(replayed.index) {
                        *slot = Some(replayed);
                    }
                }
            }
            if results.iter().all(Option::is_none) {
                tracing::debug!(output = context.tail(), "no call was replayed");
            }
            Ok(results)
        }
    }
}
