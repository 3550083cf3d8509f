//! The strict gate, for fixes and for landing: every test and check, or the `pre_push` commands in their place.

use crate::app::verify;
use crate::app::verify::{VerifyOptions, Watch};
use crate::app::{OpenChange, ResolvedChange};
use crate::domain::change::Change;
use crate::domain::claim::Origin;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::run::{Outcome, Run, RunPart, TestClass, TestResult, TestStatus};
use crate::domain::text::{clip, some_of};
use crate::error::Result;
use crate::verify::runners::gate_suite;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::app) enum Judgement {
    Pass,
    /// The candidate is at fault, and can be mended.
    Fail {
        reason: String,
        evidence: String,
    },
    /// No more rounds would help.
    Refused(String),
    /// The gate could not finish.
    Unjudged(String),
}

#[derive(Default)]
pub(in crate::app) struct Allowances<'a> {
    /// Runs and tests whose failure on the baseline is the very thing to mend, as findings' origins name them.
    pub to_mend: &'a [Origin],
    pub quarantined: &'a [String],
    /// A test that no longer runs fails the gate.
    pub keeps_tests: bool,
}

impl Judgement {
    pub(in crate::app) fn reason(&self) -> String {
        match self {
            Self::Pass => "the gate passed".into(),
            Self::Fail { reason, .. } | Self::Refused(reason) | Self::Unjudged(reason) => {
                reason.clone()
            }
        }
    }
}

/// A change of its own between two commits, whose runs and findings stay apart from this one's.
pub(in crate::app) fn derived_change(
    open: &OpenChange,
    name: &str,
    base: &CommitId,
    head: &CommitId,
) -> Result<OpenChange> {
    let change = Change {
        key: ChangeKey::new(format!("{} {name}", open.key())),
        base: base.clone(),
        head: head.clone(),
        pull: None,
        ..open.change.clone()
    };
    OpenChange::new(
        &open.app,
        &ResolvedChange {
            change,
            ..open.opened()
        },
    )
}

/// Stores a run so that an identical one is reused. It raises no findings.
pub(in crate::app) fn keep_run(open: &mut OpenChange, run: Run) -> Result<Run> {
    open.store.append(&open.change.key, [&run])?;
    Ok(run)
}

pub(in crate::app) fn run_gate(open: &mut OpenChange, watch: Watch<'_>) -> Result<Vec<Run>> {
    verify::with_verifier(
        open,
        VerifyOptions {
            everything: true,
            is_gate: true,
            ..VerifyOptions::default()
        },
        watch,
        |open, verifier| {
            let mut runs = Vec::new();
            match open.rules.pre_push.clone() {
                commands if commands.is_empty() => {
                    verifier.verify(|run| keep_run(open, run).map(|run| runs.push(run)))?
                }
                commands => commands.iter().try_for_each(|command| {
                    keep_run(open, verifier.compare(&gate_suite(command))?)
                        .map(|run| runs.push(run))
                })?,
            }
            Ok(runs)
        },
    )
}

pub(in crate::app) fn judge(runs: &[Run], allowances: &Allowances<'_>) -> Judgement {
    let tests = || {
        runs.iter()
            .flat_map(|run| run.tests.iter().map(move |test| (run, test)))
            .filter(|(_, test)| !allowances.quarantined.contains(&test.name))
    };
    let is_to_mend = |run: &Run, test: &TestResult| {
        allowances
            .to_mend
            .iter()
            .any(|origin| match run.part_behind(origin) {
                Some(RunPart::Failures { .. }) => true,
                Some(RunPart::Test(name)) => {
                    name == test.name || name.starts_with(&format!("{}/", test.name))
                }
                Some(RunPart::Whole) | None => false,
            })
    };
    let fails_on_both =
        |test: &TestResult| test.base >= TestStatus::Fail && test.head >= TestStatus::Fail;
    let names = |found: &[(&Run, &TestResult)]| {
        some_of(
            &found
                .iter()
                .map(|(run, test)| {
                    if test.name == crate::verify::WHOLE {
                        &run.runner
                    } else {
                        &test.name
                    }
                })
                .collect::<Vec<_>>(),
        )
    };

    let old: Vec<_> = tests()
        .filter(|(run, test)| test.class == TestClass::PreExisting && !is_to_mend(run, test))
        .collect();
    if !old.is_empty() {
        return Judgement::Refused(format!(
            "{} failed before this too; fix that by hand first",
            names(&old)
        ));
    }
    let silenced: Vec<&str> = runs
        .iter()
        .filter(|_| allowances.keeps_tests)
        .flat_map(|run| crate::verify::silenced(&run.tests))
        .collect();
    let is_new = |(run, test): &(&Run, &TestResult)| {
        test.class == TestClass::Regression
            || (fails_on_both(test) && is_to_mend(run, test))
            || (test.class == TestClass::Flaky && test.head == TestStatus::Fail)
    };
    let new: Vec<_> = tests().filter(is_new).collect();
    if !new.is_empty() {
        let evidence = new
            .iter()
            .take(10)
            .map(|(run, test)| {
                format!(
                    "$ {}\n{}\n{}\n",
                    clip(&run.command, 200),
                    test.name,
                    test.detail
                )
            })
            .collect();
        return Judgement::Fail {
            reason: format!("the gate fails: {}", names(&new)),
            evidence,
        };
    }
    match runs.iter().find(|run| run.outcome == Outcome::Inconclusive) {
        Some(run) => Judgement::Unjudged(format!("the gate could not be judged: {}", run.summary)),
        None if !silenced.is_empty() => Judgement::Fail {
            reason: format!("it deletes or skips {}", some_of(&silenced)),
            evidence: String::new(),
        },
        None => Judgement::Pass,
    }
}
