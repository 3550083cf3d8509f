//! One comparison of behaviour from its start to its run.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::causes::merge_rows_with_the_same_results;
use super::causes::{Example, further_examples};
use super::causes::{Row, rank};
use super::replay::Replayer;
use super::search::{CallSearch, ROUNDS, SearchState};
use super::seeds::record_seeds;
use super::vocabulary::Vocabulary;
use crate::domain::observations::CallResults;
use crate::domain::observations::Difference;
use crate::domain::observations::DifferenceClass;
use crate::domain::run::{Outcome, Run, TestStatus};
use crate::domain::text::{clip, count};
use crate::error::Result;
use crate::syntax::Language;
use crate::syntax::probes::Dialect;
use crate::verify::evidence::changed_code::Hunk;
use crate::verify::evidence::hits::Hits;
use crate::verify::evidence::probed_code::{Probe, ProbedCode};
use crate::verify::evidence::tested::TestedSuite;
use crate::verify::probing::CallEnding;
use crate::verify::verifier::{Verifier, share_of_time};

/// Each stage gets this much of the time that is left when it starts.
const RECORDING_SHARE: f64 = 0.35;
const SEARCH_SHARE: f64 = 0.45;
const SHRINKING_SHARE: f64 = 0.3;
const BLAME_SHARE: f64 = 0.5;
const LONGEST_BATCH_MS: u64 = 3_000;
const SHAPES_PER_CAUSE: usize = 3;
const FURTHER_EXAMPLES: usize = 3;
const ROWS_TRIED: usize = 24;
const ROWS_SHOWN: usize = 12;
const TEXT_LIMIT: usize = 2_000;

#[derive(Default, Serialize, Deserialize)]
struct SavedSearch {
    state: SearchState,
    /// What the search so far comes to. `None` until that has been confirmed.
    differences: Option<Vec<Difference>>,
    duration_ms: u64,
}

/// Fills in a behaviour run.
pub fn find_differences(
    run: &mut Run,
    verifier: &Verifier<'_>,
    probed: &ProbedCode<'_>,
    tested: &TestedSuite,
    hits: &Hits,
    deadline: Instant,
) -> Result<()> {
    let project = tested.project.as_ref();
    let passing = tested
        .head
        .cases
        .values()
        .filter(|case| case.status == TestStatus::Pass);
    let files = passing
        .filter_map(|case| case.file.as_ref())
        .filter(|file| project.is_test_file(file));
    let reaching: BTreeSet<_> = (0..probed.probes.len())
        .flat_map(|id| hits.tests_of(id))
        .filter_map(|test| test.file.as_ref())
        .collect();
    // Some runners do not say which file a test is in.
    let test_file = files
        .chain(reaching.iter().copied())
        .max_by_key(|file| (verifier.base.has(file), reaching.contains(file)));
    let test_file = test_file.or_else(|| {
        verifier
            .head
            .paths_in(project.root())
            .find(|file| project.is_test_file(file))
    });
    let test_file =
        test_file.or_else(|| probed.changed_files().next().map(|(_, file)| file.path()));
    let dialect = probed
        .changed_files()
        .find_map(|(_, file)| Dialect::of(Language::of(file.path())?));
    let (Some(probing), Some(replaying), Some(test_file), Some(dialect)) =
        (project.probing(), project.replaying(), test_file, dialect)
    else {
        run.summary = "its tests' calls cannot be recorded".into();
        return Ok(());
    };
    let replayer = Replayer {
        verifier,
        probed,
        tested,
        probing,
        replaying,
        test_file: test_file.clone(),
        deadline,
    };
    let key = verifier.progress_key(project, &tested.suite, "behaviour")?;
    let mut saved: SavedSearch = verifier.executor.saved(&key).unwrap_or_default();
    if !saved.is_finished() && Instant::now() < deadline {
        let started = Instant::now();
        saved.go_on(&replayer, hits, dialect)?;
        saved.duration_ms += started.elapsed().as_millis() as u64;
        verifier.executor.save(&key, &saved)?;
    }
    saved.conclude(run, probed);
    Ok(())
}

impl SavedSearch {
    fn is_finished(&self) -> bool {
        self.state.rounds >= ROUNDS && self.differences.is_some()
    }

    fn go_on(&mut self, replayer: &Replayer<'_>, hits: &Hits, dialect: Dialect) -> Result<()> {
        let (watch, deadline) = (replayer.verifier.executor.watch(), replayer.deadline);
        let state = &mut self.state;
        let seeds = match state.seeds.clone() {
            Some(seeds) => seeds,
            None => {
                watch.stage("recording the tests' calls");
                let until = share_of_time(deadline, RECORDING_SHARE);
                let seeds = record_seeds(replayer, hits, dialect, until)?;
                if seeds.is_empty() && Instant::now() >= until {
                    return Ok(());
                }
                state.seeds.insert(seeds).clone()
            }
        };
        let vocabulary = Vocabulary::new(seeds.iter().map(|seed| &seed.script), replayer.probed);
        let search = CallSearch {
            replayer,
            dialect,
            seeds: &seeds,
            vocabulary: &vocabulary,
        };
        if seeds.is_empty() {
            state.rounds = ROUNDS;
        }
        let until = share_of_time(deadline, SEARCH_SHARE);
        while state.rounds < ROUNDS {
            // With nothing to shrink or confirm, the search may use their time too.
            let until = if state.examples.is_empty() {
                share_of_time(deadline, SEARCH_SHARE)
            } else {
                until
            };
            let time_left_ms = until.saturating_duration_since(Instant::now()).as_millis() as u64;
            if time_left_ms < LONGEST_BATCH_MS / 3 {
                break;
            }
            watch.stage(format!(
                "comparing calls on both sides, round {} of {ROUNDS}",
                state.rounds + 1
            ));
            search.run_round(state, LONGEST_BATCH_MS.min(time_left_ms / 2))?;
        }

        let mut rows = rank(
            state.examples.values(),
            |example| search.cause_of(state, example),
            SHAPES_PER_CAUSE,
        );
        rows.truncate(ROWS_TRIED);
        if !rows.is_empty() {
            watch.stage("shrinking and confirming the differences");
        }
        search.shrink(state, &mut rows, share_of_time(deadline, SHRINKING_SHARE))?;
        rows.extend(further_examples(
            state.examples.values(),
            |example| search.cause_of(state, example),
            &rows,
            FURTHER_EXAMPLES,
        ));
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.example.script.to_call(dialect)));
        let Some(rows) = search.confirm(rows)? else {
            return Ok(());
        };
        let (mut further, mut rows): (Vec<Row>, Vec<Row>) =
            rows.into_iter().partition(|row| row.is_further_example);
        merge_rows_with_the_same_results(&mut rows);
        rows.truncate(ROWS_SHOWN);
        let hunks = search.blame(&rows, share_of_time(deadline, BLAME_SHARE))?;
        let mut differences: Vec<Difference> = Vec::new();
        let mut causes = HashSet::new();
        for (index, row) in rows.iter().enumerate() {
            let mut difference = describe(&search, state, row, hunks.get(&index).copied())?;
            let own = further.extract_if(.., |other| other.cause == row.cause);
            difference.further_examples = own.map(|other| shown(&other.example, dialect)).collect();
            // On a line that has a telling difference, a minor one adds nothing unless a call used to work.
            let is_on_its_line = |earlier: &Difference| {
                earlier.anchor() == difference.anchor() && earlier.class <= DifferenceClass::Value
            };
            let breaks_a_call = row.example.base.ending == CallEnding::Returns
                && row.example.head.ending != CallEnding::Returns;
            let adds_nothing = difference.class > DifferenceClass::Value
                && !breaks_a_call
                && differences.iter().any(is_on_its_line);
            if !adds_nothing && causes.insert((difference.key.clone(), row.example.shape())) {
                differences.push(difference);
            }
        }
        self.differences = Some(differences);
        Ok(())
    }

    fn conclude(self, run: &mut Run, probed: &ProbedCode<'_>) {
        let SearchState {
            compared,
            reaching,
            seeds,
            ..
        } = &self.state;
        let calls = count(*compared, "call");
        let is_unreached = |(id, probe): &(usize, &Probe)| {
            probed.is_in_function(probe) && !self.state.reached_probes.contains(id)
        };
        let unreached = probed
            .probes
            .iter()
            .enumerate()
            .filter(is_unreached)
            .map(|(_, probe)| probe.lines.len())
            .sum();
        run.duration_ms = self.duration_ms;
        run.has_more_to_do = !self.is_finished();
        if let Some(seeds) = seeds.as_ref().filter(|_| *compared > 0) {
            run.selection = format!(
                "{calls}, varied from {} in the tests; {reaching} reached the changed code",
                seeds.len()
            );
        }
        let is_confirmed = self.differences.is_some();
        run.differences = self.differences.unwrap_or_default();
        let expected = run
            .differences
            .iter()
            .filter(|difference| difference.expected)
            .count();
        (run.outcome, run.summary) = if !run.differences.is_empty() {
            let found = count(run.differences.len(), "difference");
            let summary = match expected {
                0 => format!("{found} in {calls}"),
                _ => format!(
                    "{found} in {calls}, {expected} of a kind that the change's tests expect"
                ),
            };
            (Outcome::Differs, summary)
        } else if !is_confirmed || (run.has_more_to_do && *reaching == 0) {
            (
                Outcome::Inconclusive,
                "the time ran out before any difference was confirmed".into(),
            )
        } else if *compared == 0 {
            (
                Outcome::Inconclusive,
                "no call of the tests could be recorded and then made on both sides".into(),
            )
        } else if *reaching == 0 {
            (
                Outcome::Inconclusive,
                format!("no difference in {calls}, but none is known to reach the changed code"),
            )
        } else if unreached > 0 {
            (
                Outcome::Same,
                format!(
                    "no difference in {calls}, though none reached {}",
                    count(unreached, "changed line")
                ),
            )
        } else {
            (Outcome::Same, format!("no difference in {calls}"))
        };
    }
}

fn shown(example: &Example, dialect: Dialect) -> CallResults {
    CallResults {
        call: clip(&example.script.to_call(dialect).to_string(), TEXT_LIMIT).into(),
        base: clip(&example.base.text, TEXT_LIMIT).into(),
        head: clip(&example.head.text, TEXT_LIMIT).into(),
    }
}

/// `hunk` is the one whose reverting cures the difference, if any does.
fn describe(
    search: &CallSearch<'_>,
    state: &SearchState,
    row: &Row,
    hunk: Option<Hunk>,
) -> Result<Difference> {
    let Replayer {
        verifier,
        probed,
        replaying,
        ..
    } = *search.replayer;
    let example = &row.example;
    let in_hunk = example
        .probes
        .iter()
        .copied()
        .filter(|id| hunk.is_none_or(|hunk| probed.probes[*id].hunk == hunk));
    let probe = state.agreement.suspect(in_hunk, &probed.probes);
    let first_hunk = probed
        .changed_files()
        .map(|(file, _)| Hunk { file, edit: 0 })
        .next();
    let hunk = hunk
        .or(probe.map(|probe| probe.hunk))
        .or(first_hunk)
        .expect("a search needs a changed file");
    let file = &probed.code.files[hunk.file];
    let line = probe
        .and_then(|probe| probe.lines.first().copied())
        .unwrap_or(probed.code.lines_of(hunk).start);
    let mut passes_through = Vec::new();
    for probe in example.probes.iter().map(|id| &probed.probes[*id]) {
        let file = &probed.code.files[probe.hunk.file];
        passes_through.extend(
            probe
                .lines
                .iter()
                .map(|line| (file.path().clone(), file.shown_line(*line))),
        );
    }
    let call = example.script.to_call(search.dialect);
    let code = file.diff.new.line(line).trim();
    let same_lines_above = (1..line)
        .filter(|above| file.diff.new.line(*above).trim() == code)
        .count();
    // A test that sees the same on both sides would prove nothing.
    let test = match &example.base.view {
        Some(view)
            if example.head.ending != CallEnding::Returns
                || example.head.view.as_ref() != Some(view) =>
        {
            replaying.write_test(
                &verifier.head,
                &search.seeds[example.seed].test_file,
                &call,
                &example.base,
                &example.head,
            )?
        }
        _ => None,
    };
    Ok(Difference {
        example: shown(example, search.dialect),
        further_examples: Vec::new(),
        path: file.path().clone(),
        line: file.shown_line(line),
        class: example.class,
        expected: row.is_expected,
        passes_through,
        test,
        key: format!(
            "{}\n{code}\n{same_lines_above}\n{}",
            file.path(),
            row.cause.kinds()
        ),
    })
}
