//! The search for inputs on which the two sides differ. Its state is kept, so that asking again goes on from there.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::causes::{Agreement, CauseKey, Example, classify, kind_of};
use super::causes::{reading_effort, small_edit};
use super::recording::SeedCall;
use super::replay::Replayer;
use super::script::{Script, hash_of};
use super::vary::Varier;
use super::vocabulary::Vocabulary;
use crate::domain::observations::DifferenceClass;
use crate::error::Result;
use crate::syntax::probes::Dialect;
use crate::verify::probing::{Call, CallBatch, CallEnding};

pub const ROUNDS: u32 = 4;
const CALLS_PER_ROUND: usize = 7_000;
pub const QUICK_CALL_LIMIT_MS: u64 = 100;
const FROM_ANY_SEED_ONE_IN: u32 = 8;
const INPUTS_PER_PATH: usize = 12;
const MOST_EXAMPLES: usize = 6_000;

/// An input, and the seed that it was made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Input {
    pub script: Script,
    pub seed: usize,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SearchState {
    /// `None` until the tests' calls have been recorded.
    pub seeds: Option<Vec<SeedCall>>,
    pub rounds: u32,
    /// How many calls were made on both sides, and how many of those reached changed code.
    pub compared: usize,
    pub reaching: usize,
    pub reached_probes: BTreeSet<usize>,
    /// Inputs worth varying further, by a digest of the way that they take through the changed code.
    by_path: BTreeMap<u64, Vec<Input>>,
    pub agreement: Agreement,
    /// The smallest example for each such way and kind of difference.
    pub examples: BTreeMap<u64, Example>,
}

pub struct CallSearch<'a> {
    pub replayer: &'a Replayer<'a>,
    pub dialect: Dialect,
    pub seeds: &'a [SeedCall],
    pub vocabulary: &'a Vocabulary,
}

/// What both sides made of one input.
pub struct Comparison {
    pub input: Input,
    probes: Vec<usize>,
    /// Tells apart the kinds of result on the head.
    outcome: u64,
    has_changed_word: bool,
    pub example: Option<Example>,
}

impl CallSearch<'_> {
    pub fn cause_of(&self, state: &SearchState, example: &Example) -> CauseKey {
        state
            .agreement
            .cause_of(example, &self.replayer.probed.probes)
    }

    /// Leaves out the inputs that either side did not get to, or could not use.
    pub fn compare(&self, inputs: Vec<Input>, batch_limit_ms: u64) -> Result<Vec<Comparison>> {
        let calls: Vec<Call> = inputs
            .iter()
            .map(|input| input.script.to_call(self.dialect))
            .collect();
        let batch = CallBatch {
            calls: &calls,
            call_limit_ms: QUICK_CALL_LIMIT_MS,
            batch_limit_ms,
            wants_views: false,
            hash_seed: 1,
        };
        let [on_base, on_head] = self.replayer.on_both_sides(&batch, true)?;
        let mut comparisons = Vec::new();
        for ((input, call), results) in inputs
            .into_iter()
            .zip(&calls)
            .zip(on_base.into_iter().zip(on_head))
        {
            let (Some(base), Some(head)) = results else {
                continue;
            };
            if base.result.ending == CallEnding::Unusable
                || head.result.ending == CallEnding::Unusable
                || base.result.ending == CallEnding::Hangs
                    && head.result.ending != CallEnding::Returns
            {
                continue;
            }
            let words = if head.probes.is_empty() {
                self.vocabulary.changed_words_in(&call.expression)
            } else {
                BTreeSet::new()
            };
            let outcome = hash_of((input.script.label(), kind_of(&head.result), &words));
            let example = classify(&base.result, &head.result).and_then(|mut class| {
                if self.vocabulary.has_unusual_type(&input.script) {
                    // That two sides refuse nonsense in different words says nothing.
                    class = (class <= DifferenceClass::Value)
                        .then_some(DifferenceClass::UnusualInput)?;
                }
                let (seed, code) = (&self.seeds[input.seed], call.to_string());
                Some(Example {
                    is_asserted: input.script == seed.script && seed.is_edited,
                    script: input.script.clone(),
                    size: reading_effort(&code),
                    small_edit: small_edit(&seed.script.to_call(self.dialect).to_string(), &code),
                    base: base.result,
                    head: head.result,
                    probes: head.probes.clone(),
                    class,
                    seed: input.seed,
                })
            });
            comparisons.push(Comparison {
                input,
                probes: head.probes,
                outcome,
                has_changed_word: !words.is_empty(),
                example,
            });
        }
        Ok(comparisons)
    }

    /// The first round makes the tests' own calls. Each later one varies the inputs that took a new way through the change.
    pub fn run_round(&self, state: &mut SearchState, batch_limit_ms: u64) -> Result<()> {
        let mut random = Rng::with_seed(state.rounds.into());
        let seeds = self
            .seeds
            .iter()
            .enumerate()
            .map(|(seed, SeedCall { script, .. })| Input {
                script: script.clone(),
                seed,
            });
        let seeds: Vec<Input> = seeds.collect();
        let mut inputs: Vec<Input> = if state.rounds == 0 {
            seeds.clone()
        } else {
            Vec::new()
        };
        let groups: Vec<Vec<Input>> = if state.by_path.is_empty() {
            vec![seeds.clone()]
        } else {
            state.by_path.values().cloned().collect()
        };
        let mut varier = Varier {
            vocabulary: self.vocabulary,
            random: random.fork(),
        };
        let mut seen = HashSet::new();
        for _ in 0..CALLS_PER_ROUND {
            // Some inputs start from any test's call, since a way into the change may not have been found yet.
            let group = if random.u32(..FROM_ANY_SEED_ONE_IN) == 0 {
                Some(&seeds)
            } else {
                random.choice(&groups)
            };
            let Some(parent) = group.and_then(|group| random.choice(group)) else {
                break;
            };
            if let Some(script) = varier.vary(&parent.script)
                && seen.insert(hash_of(script.to_call(self.dialect)))
            {
                inputs.push(Input {
                    script,
                    seed: parent.seed,
                });
            }
        }
        for comparison in self.compare(inputs, batch_limit_ms)? {
            state.learn(comparison, &mut random);
        }
        state.rounds += 1;
        // With no call that reaches the change, there is nothing to vary further. But a changed constant has no probe
        // that a call could reach.
        let probed = self.replayer.probed;
        let is_all_in_functions = !probed.probes.is_empty()
            && probed
                .probes
                .iter()
                .all(|probe| probed.is_in_function(probe));
        if state.rounds > 1 && state.by_path.is_empty() && is_all_in_functions {
            state.rounds = ROUNDS;
        }
        Ok(())
    }
}

impl SearchState {
    fn learn(&mut self, comparison: Comparison, random: &mut Rng) {
        let Comparison {
            input,
            mut probes,
            outcome,
            has_changed_word,
            example,
        } = comparison;
        self.compared += 1;
        self.reaching += usize::from(!probes.is_empty());
        self.reached_probes.extend(&probes);
        probes.sort_unstable();
        let path = hash_of((
            &probes,
            outcome,
            example.as_ref().map(|example| example.class),
        ));
        let is_unusual = example
            .as_ref()
            .is_some_and(|example| example.class == DifferenceClass::UnusualInput);
        if (!probes.is_empty() || has_changed_word || example.is_some()) && !is_unusual {
            let inputs = self.by_path.entry(path).or_default();
            if inputs.len() < INPUTS_PER_PATH {
                inputs.push(input);
            } else if random.u32(..INPUTS_PER_PATH as u32) == 0 {
                inputs[random.usize(..INPUTS_PER_PATH)] = input;
            }
        }
        let Some(example) = example else {
            return self.agreement.add(&probes);
        };
        let key = hash_of((
            path,
            kind_of(&example.base),
            example.shape(),
            example.is_asserted,
            &example.small_edit,
        ));
        let is_better = match self.examples.get(&key) {
            Some(known) => example.size < known.size,
            None => self.examples.len() < MOST_EXAMPLES || example.is_asserted,
        };
        if is_better {
            self.examples.insert(key, example);
        }
    }
}
