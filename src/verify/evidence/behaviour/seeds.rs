//! Running the tests that reach the change, to record their calls.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use super::recording::{SeedCall, read_seeds};
use super::replay::Replayer;
use crate::domain::path::RepoPath;
use crate::domain::role::{FileRole, is_outside_product};
use crate::error::Result;
use crate::syntax::probes::Dialect;
use crate::verify::evidence::hits::Hits;
use crate::verify::evidence::probed_code::ProbedCode;
use crate::verify::probing::{TestRef, switch_mutants_on};
use crate::verify::project::Project;
use crate::verify::test_split::TestSplit;
use crate::verify::verifier::Verifier;

const MOST_TESTS: usize = 1_500;
const MOST_SEEDS: usize = 2_500;

/// The calls of the head's tests, and of the base's version of those that the change rewrites.
pub fn record_seeds(
    replayer: &Replayer<'_>,
    hits: &Hits,
    dialect: Dialect,
    deadline: Instant,
) -> Result<Vec<SeedCall>> {
    let Replayer {
        verifier,
        probed,
        tested,
        replaying,
        ..
    } = *replayer;
    let project = tested.project.as_ref();
    let tests = tests_that_reach_the_change(replayer, hits);
    let product = product_files(verifier, project, probed);
    let mut rewritten = Vec::new();
    for file in verifier
        .changed
        .iter()
        .filter(|file| file.old.is_some() && file.new.is_some() && project.is_test_file(&file.path))
    {
        if verifier.repo.diff(file)?.size().removed > 0 {
            rewritten.push(file.path.clone());
        }
    }
    let mut seeds = verifier.executor.with_workspace(
        project,
        &tested.suite,
        verifier.head_side(),
        |context| {
            context.side.deadline = Some(deadline);
            switch_mutants_on(context.workspace(), None)?;
            let files: BTreeSet<RepoPath> =
                tests.iter().filter_map(|test| test.file.clone()).collect();
            replaying.record_calls(
                context,
                &tested.suite.restricted_to(files),
                &tests,
                &product,
            )?;
            read_seeds(context.workspace())
        },
    )?;
    let edited = TestSplit::of_change(verifier)?.tests;
    let edits_shared_data = edited.iter().any(|path| !project.is_test_file(path));
    for seed in &mut seeds {
        // Compiled code does not know which test calls it, so any edited test may have.
        seed.is_edited = edits_shared_data
            || edited
                .iter()
                .any(|path| *path == seed.test_file || seed.test_file.is_empty());
    }
    if !rewritten.is_empty() && Instant::now() < deadline {
        seeds.extend(verifier.executor.with_workspace(
            project,
            &tested.suite,
            verifier.base_side(),
            |context| {
                context.side.deadline = Some(deadline);
                switch_mutants_on(context.workspace(), None)?;
                replaying.record_calls(
                    context,
                    &tested.suite.restricted_to(rewritten.clone()),
                    &[],
                    &product,
                )?;
                read_seeds(context.workspace())
            },
        )?);
    }
    let mut seen = HashSet::new();
    let on_one_side = || {
        verifier
            .changed
            .iter()
            .filter(|file| file.old.is_none() || file.new.is_none())
    };
    seeds.retain(|seed| {
        let call = seed.script.to_call(dialect);
        let needs_missing_file = call
            .imports
            .iter()
            .any(|import| on_one_side().any(|file| replaying.imports_file(import, &file.path)));
        !needs_missing_file && seen.insert(call)
    });
    Ok(evenly(
        seeds,
        |seed| (!seed.is_edited, seed.script.label().to_owned()),
        MOST_SEEDS,
    ))
}

/// The files whose functions count as the project's own, and not as its tests'.
pub fn product_files<'a>(
    verifier: &'a Verifier<'_>,
    project: &dyn Project,
    probed: &ProbedCode<'a>,
) -> Vec<&'a RepoPath> {
    let is_product = |path: &&RepoPath| {
        project.is_source(path)
            && FileRole::of(path) == FileRole::Source
            && !project.is_test_file(path)
            && !is_outside_product(path)
    };
    let unchanged = verifier.head.paths_in(project.root()).filter(is_product);
    unchanged
        .chain(probed.changed_files().map(|(_, file)| file.path()))
        .collect()
}

/// None, which stands for all, if the change is to code that runs as its file is loaded.
fn tests_that_reach_the_change(replayer: &Replayer<'_>, hits: &Hits) -> Vec<TestRef> {
    let probed = replayer.probed;
    let in_functions = probed
        .probes
        .iter()
        .enumerate()
        .filter(|(_, probe)| probed.is_in_function(probe));
    let tests: BTreeSet<&TestRef> = in_functions.flat_map(|(id, _)| hits.tests_of(id)).collect();
    let function_of = |test: &&TestRef| {
        (
            test.file.clone(),
            test.name.split('[').next().map(String::from),
        )
    };
    evenly(Vec::from_iter(tests), function_of, MOST_TESTS)
        .into_iter()
        .cloned()
        .collect()
}

/// At most `most` of `items`, taken from each group in turn, and from all over each group.
fn evenly<T, K: Ord>(items: Vec<T>, group_of: impl Fn(&T) -> K, most: usize) -> Vec<T> {
    let mut groups: BTreeMap<K, Vec<T>> = BTreeMap::new();
    for item in items {
        groups.entry(group_of(&item)).or_default().push(item);
    }
    let mut random = fastrand::Rng::with_seed(0);
    let mut in_turns = Vec::new();
    for mut group in groups.into_values() {
        random.shuffle(&mut group);
        in_turns.extend(group.into_iter().enumerate());
    }
    in_turns.sort_by_key(|(turn, _)| *turn);
    in_turns
        .into_iter()
        .take(most)
        .map(|(_, item)| item)
        .collect()
}
