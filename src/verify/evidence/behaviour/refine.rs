//! Making the differences that a search found fit to show: small, repeatable, and on the hunk that causes them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::causes::{Row, is_same};
use super::search::{CallSearch, Input, QUICK_CALL_LIMIT_MS, SearchState};
use super::shrink::smaller_scripts;
use crate::domain::observations::DifferenceClass;
use crate::error::Result;
use crate::verify::evidence::blame::{RevertEffect, find_causes};
use crate::verify::evidence::changed_code::Hunk;
use crate::verify::execute::TestedSide;
use crate::verify::probing::{Call, CallBatch, CallEnding, CallResult};

const SHRINK_ROUNDS: u64 = 3;
const SMALLER_INPUTS_PER_ROW: usize = 160;
const SHRINK_BATCH_LIMIT_MS: u64 = 2_000;
/// A call counts as hanging only if it takes this much longer than the other side may.
const SLOW_CALL_LIMIT_MS: u64 = 15 * QUICK_CALL_LIMIT_MS;
/// A coin that is tossed this often in each of four processes does not pass for a steady result.
const REPEATS: usize = 6;
const CONFIRM_BATCH_LIMIT_MS: u64 = 6_000;

impl CallSearch<'_> {
    pub fn shrink(&self, state: &SearchState, rows: &mut [Row], deadline: Instant) -> Result<()> {
        let asserted = state
            .examples
            .values()
            .filter(|example| example.is_asserted);
        let expected: BTreeSet<_> = asserted
            .map(|example| self.cause_of(state, example))
            .collect();
        let mut shrinking: BTreeSet<usize> = (0..rows.len()).collect();
        for round in 0..SHRINK_ROUNDS {
            let mut random = fastrand::Rng::with_seed(round);
            let mut inputs = Vec::new();
            for example in shrinking.iter().map(|index| &rows[*index].example) {
                let scripts = smaller_scripts(&example.script, SMALLER_INPUTS_PER_ROW, &mut random);
                inputs.extend(scripts.into_iter().map(|script| Input {
                    script,
                    seed: example.seed,
                }));
            }
            if inputs.is_empty() || Instant::now() >= deadline {
                break;
            }
            random.shuffle(&mut inputs);
            shrinking.clear();
            for smaller in self
                .compare(inputs, SHRINK_BATCH_LIMIT_MS)?
                .into_iter()
                .filter_map(|comparison| comparison.example)
            {
                let cause = self.cause_of(state, &smaller);
                for (index, row) in rows.iter_mut().enumerate() {
                    let has_same_shape = row.example.shape() == smaller.shape();
                    // A row that stands beside an expected difference must not shrink into that one.
                    let has_same_cause = row.cause == cause && (!row.is_expected || has_same_shape);
                    // An input that runs more code than it needs to can have the wrong line for a suspect.
                    let runs_less = has_same_shape
                        && row.cause.has_kinds_of(&cause)
                        && smaller
                            .probes
                            .iter()
                            .all(|probe| row.example.probes.contains(probe));
                    if (has_same_cause || runs_less) && smaller.size < row.example.size {
                        row.example = smaller.clone();
                        row.cause = cause.clone();
                        row.is_expected = expected.contains(&cause);
                        shrinking.insert(index);
                    }
                }
            }
        }
        rows.sort_by_key(|row| (row.cause.class > DifferenceClass::Value, row.is_expected));
        Ok(())
    }

    /// Keeps the rows that new processes repeat, with no probes and in another order, so that none comes from the time,
    /// an address, chance or an earlier call. `None` if there was no time for that.
    pub fn confirm(&self, mut rows: Vec<Row>) -> Result<Option<Vec<Row>>> {
        for hash_seed in [2, 3] {
            if rows.is_empty() {
                break;
            }
            rows.reverse();
            let hangs = |row: &Row| {
                row.example.base.ending == CallEnding::Hangs
                    || row.example.head.ending == CallEnding::Hangs
            };
            let turns =
                (0..REPEATS).flat_map(|turn| (0..rows.len()).map(move |index| (turn, index)));
            let mut order: Vec<usize> = turns
                .filter(|(turn, index)| *turn == 0 || !hangs(&rows[*index]))
                .map(|(_, index)| index)
                .collect();
            order.sort_by_key(|index| hangs(&rows[*index]));
            let calls: Vec<Call> = order
                .iter()
                .map(|index| rows[*index].example.script.to_call(self.dialect))
                .collect();
            let batch = CallBatch {
                calls: &calls,
                call_limit_ms: SLOW_CALL_LIMIT_MS,
                batch_limit_ms: CONFIRM_BATCH_LIMIT_MS,
                wants_views: true,
                hash_seed,
            };
            let [on_base, on_head] = self.replayer.on_both_sides(&batch, false)?;
            if Instant::now() >= self.replayer.deadline {
                return Ok(None);
            }
            let mut unsteady = BTreeSet::new();
            for (index, (base, head)) in order.into_iter().zip(on_base.into_iter().zip(on_head)) {
                let example = &mut rows[index].example;
                match base.zip(head) {
                    Some((base, head))
                        if is_same(&base.result, &example.base)
                            && is_same(&head.result, &example.head) =>
                    {
                        example.base.view = base.result.view;
                        example.head.view = head.result.view;
                    }
                    _ => unsteady.extend([index]),
                }
            }
            rows = rows
                .into_iter()
                .enumerate()
                .filter(|(index, _)| !unsteady.contains(index))
                .map(|(_, row)| row)
                .collect();
        }
        Ok(Some(rows))
    }

    /// For each row that one hunk explains, by the row's index, that hunk.
    pub fn blame(&self, rows: &[Row], deadline: Instant) -> Result<BTreeMap<usize, Hunk>> {
        let (verifier, probed) = (self.replayer.verifier, self.replayer.probed);
        let reached: BTreeSet<usize> = rows
            .iter()
            .flat_map(|row| &row.example.probes)
            .copied()
            .collect();
        let may_have_run = |hunk: &Hunk| {
            let mut own = probed
                .probes
                .iter()
                .enumerate()
                .filter(|(_, probe)| probe.hunk == *hunk)
                .peekable();
            let has_none = own.peek().is_none();
            has_none
                || own.any(|(id, probe)| reached.contains(&id) || !probed.is_in_function(probe))
        };
        let hunks: Vec<Hunk> = probed.code.hunks().filter(may_have_run).collect();
        if let [hunk] = hunks[..] {
            return Ok((0..rows.len()).map(|index| (index, hunk)).collect());
        }
        find_causes(
            &hunks,
            &Vec::from_iter(0..rows.len()),
            &mut |hunks, indexes| {
                if Instant::now() >= deadline {
                    return Ok(None);
                }
                let examples = || indexes.iter().map(|index| &rows[*index].example);
                let calls: Vec<Call> = examples()
                    .map(|example| example.script.to_call(self.dialect))
                    .collect();
                let batch = CallBatch {
                    calls: &calls,
                    call_limit_ms: QUICK_CALL_LIMIT_MS,
                    batch_limit_ms: SHRINK_BATCH_LIMIT_MS,
                    wants_views: false,
                    hash_seed: 1,
                };
                let files = probed.code.with_reverted(verifier, hunks)?;
                let results = self.replayer.on_side(
                    TestedSide {
                        label: "head without some hunks",
                        files: &files,
                        ..verifier.head_side()
                    },
                    &batch,
                )?;
                let effect = |result: Option<&CallResult>, base: &CallResult, head: &CallResult| {
                    match result {
                        Some(result) if is_same(result, base) => RevertEffect::Cured,
                        Some(result) if is_same(result, head) => RevertEffect::Unchanged,
                        _ => RevertEffect::Other,
                    }
                };
                let effects = examples().zip(&results).map(|(example, replayed)| {
                    effect(
                        replayed.as_ref().map(|one| &one.result),
                        &example.base,
                        &example.head,
                    )
                });
                Ok(Some(effects.collect()))
            },
        )
    }
}
