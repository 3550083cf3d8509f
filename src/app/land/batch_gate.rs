//! Testing some picks merged together onto their base, and asking the gate about the result.

use super::quarantine::{quarantine, quarantined_tests};
use super::readiness::open_entry;
use super::stored::GATE_RUNS;
use crate::app::fix::{derived_change, describe_objections, gate_runs, names_of};
use crate::app::open_change::OpenChange;
use crate::domain::gate::{self, Gate, GateRules};
use crate::domain::ids::{CommitId, digest};
use crate::domain::path::RepoPath;
use crate::domain::run::{Run, TestClass};
use crate::domain::text::some_of;
use crate::error::Result;
use crate::land::{BatchResult, QueueEntry};
use crate::verify::Watch;

pub struct GatedBatch {
    pub result: BatchResult,
    /// It fails only because no run exercised some files. That is for the maintainer to accept, and not for the fixer.
    pub is_only_untested: bool,
}

pub fn gate_batch(
    home: &OpenChange,
    (base, merged): (&CommitId, &CommitId),
    entries: &[&QueueEntry],
    fetch: bool,
    watch: Watch<'_>,
) -> Result<GatedBatch> {
    // Each set of picks is a change of its own, since no change may use what another could write.
    let name = format!(
        "land {}",
        digest(entries.iter().map(|entry| entry.key.as_str()))
    );
    let runs = gate_runs(
        &mut derived_change(&open_entry(home, entries[0])?, &name, base, merged)?,
        fetch,
        watch,
    )?;
    let summaries: Vec<Run> = runs
        .iter()
        .map(|run| Run {
            tests: Vec::new(),
            log: String::new(),
            ..run.clone()
        })
        .collect();
    for entry in entries {
        home.store
            .put(&GATE_RUNS, entry.key.as_str(), "", &summaries)?;
    }
    // A test that the change itself makes flaky is a regression, and never gets here.
    let known = quarantined_tests(home)?;
    for run in &runs {
        for test in run.tests.iter().filter(|test| {
            test.class == TestClass::Flaky && !test.is_group && !known.contains(&test.name)
        }) {
            quarantine(home, run, test)?;
        }
    }

    let rules = GateRules {
        quarantined: &quarantined_tests(home)?,
        needs_green_base: true,
        ..GateRules::default()
    };
    let gate = gate::decide(&runs, &rules);
    let is_only_untested = matches!(gate, Gate::Untested(_));
    let mut result = match gate {
        Gate::Open => BatchResult::Pass,
        Gate::Untested(files) => match unaccepted_files(home, base, entries, files)?.as_slice() {
            [] => BatchResult::Pass,
            files => {
                let reason = format!(
                    "no run built or loaded {}; `tribunal land add --accept-untested` lets it land",
                    some_of(files)
                );
                BatchResult::Fail {
                    reason,
                    evidence: String::new(),
                }
            }
        },
        Gate::Blocked(objections) => {
            let (reason, evidence) = describe_objections(&objections);
            BatchResult::Fail { reason, evidence }
        }
        Gate::TestsSilenced(tests) => BatchResult::Fail {
            reason: format!("it deletes or skips {}", some_of(&tests)),
            evidence: String::new(),
        },
        Gate::RedBase(failures) => BatchResult::RedBase(format!(
            "the base fails by itself: {} failed before this too; fix that by hand first",
            names_of(&failures)
        )),
        Gate::Incomplete(run) => BatchResult::Unjudged(format!(
            "the gate could not be judged: {}",
            run.why_unsettled()
        )),
    };
    let silences_tests = runs.iter().any(|run| !run.silenced_tests().is_empty());
    if result == BatchResult::Pass && entries.len() > 1 && silences_tests {
        result = BatchResult::PassWithFewerTests;
    }
    Ok(GatedBatch {
        result,
        is_only_untested,
    })
}

/// Those of the unexercised `files` that the maintainer has not accepted for every pick that changes them.
fn unaccepted_files(
    home: &OpenChange,
    base: &CommitId,
    entries: &[&QueueEntry],
    mut files: Vec<RepoPath>,
) -> Result<Vec<RepoPath>> {
    let (mut accepted, mut unaccepted) = (Vec::new(), Vec::new());
    for entry in entries {
        let changed = home
            .repo
            .files(&home.repo.merge_base(base, &entry.head)?, &entry.head)?;
        let list = if entry.accepts_untested {
            &mut accepted
        } else {
            &mut unaccepted
        };
        list.extend(changed.into_iter().map(|file| file.path));
    }
    files.retain(|path| unaccepted.contains(path) || !accepted.contains(path));
    Ok(files)
}
