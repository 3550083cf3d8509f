//! The one gate. The suggested verdict, `ci run`, `fix` and `land` all ask it what a change's runs allow.
//!
//! It looks at tests, checks and proofs, and only at their typed results. Other kinds of run only raise findings.

use super::ids::FindingId;
use super::origin::{Origin, RunPart};
use super::path::RepoPath;
use super::run::{Outcome, Run, RunKind, TestClass, TestResult, TestStatus};

#[derive(Clone, Debug, PartialEq)]
pub enum Gate<'a> {
    Open,
    /// The only doubt is that no run built or loaded these files. With none, no test was found at all.
    Untested(Vec<RepoPath>),
    /// This run could not settle anything.
    Incomplete(&'a Run),
    /// These failed before the change too. Only [`GateRules::needs_green_base`] closes the gate on them.
    RedBase(Vec<Objection<'a>>),
    /// The change deletes or skips these tests. Only [`GateRules::keeps_every_test`] closes the gate on them.
    TestsSilenced(Vec<&'a str>),
    /// The change is at fault.
    Blocked(Vec<Objection<'a>>),
}

/// A run that blocks a change, and its failing test, if it names one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Objection<'a> {
    pub run: &'a Run,
    pub test: Option<&'a TestResult>,
}

/// What the caller knows beyond the runs. The default blocks on every regression and on nothing else.
#[derive(Default)]
pub struct GateRules<'a> {
    /// The subjects of the runs whose regression the maintainer has ruled to be no blocker.
    pub excused_runs: Vec<&'a str>,
    /// Flaky tests that count for nothing. A whole file or command always counts.
    pub quarantined: &'a [String],
    /// The findings that block if their proof reproduces.
    pub blocking_findings: Vec<&'a FindingId>,
    /// The findings that are being fixed. Their proofs must pass.
    pub fixed_findings: Vec<&'a FindingId>,
    /// The origins of those findings. A test among them must pass, even though it fails on the base.
    pub fixed_origins: &'a [Origin],
    /// A push or a merge must not build on failing tests.
    pub needs_green_base: bool,
    /// A fix must not get past a test by removing it.
    pub keeps_every_test: bool,
}

pub fn decide<'a>(runs: impl IntoIterator<Item = &'a Run>, rules: &GateRules<'_>) -> Gate<'a> {
    let (proofs, runs): (Vec<&Run>, Vec<&Run>) =
        runs.into_iter().partition(|run| run.kind == RunKind::Proof);
    let judged: Vec<&Run> = runs
        .into_iter()
        .filter(|run| matches!(run.kind, RunKind::Tests | RunKind::Check))
        .collect();
    let (mut blocking, mut old_failures) = (Vec::new(), Vec::new());
    for run in judged.iter().copied() {
        let is_excused = rules.excused_runs.contains(&run.subject.as_str()) && !run.awaits_blame;
        // A result that came from CI may have lost its list of tests to a limit on size.
        if run.outcome == Outcome::Regression
            && run.count(TestClass::Regression) == 0
            && !is_excused
        {
            blocking.push(Objection { run, test: None });
        }
        for test in run
            .tests
            .iter()
            .filter(|test| test.is_group || !rules.quarantined.contains(&test.name))
        {
            let objection = Objection {
                run,
                test: Some(test),
            };
            let must_pass = || test.head >= TestStatus::Fail && rules.is_being_fixed(run, test);
            if (test.class == TestClass::Regression && !is_excused) || must_pass() {
                blocking.push(objection);
            } else if test.class == TestClass::PreExisting && rules.needs_green_base {
                old_failures.push(objection);
            }
        }
    }
    blocking.extend(
        proofs
            .into_iter()
            .filter(|run| rules.is_blocking_proof(run))
            .map(|run| Objection { run, test: None }),
    );

    let mut silenced = Vec::new();
    if rules.keeps_every_test {
        silenced.extend(judged.iter().flat_map(|run| run.silenced_tests()));
    }
    let incomplete = judged.iter().find(|run| {
        run.doubt.is_some()
            || (run.outcome == Outcome::Inconclusive && run.untested_files().is_none())
    });
    let untested: Vec<&[RepoPath]> = judged
        .iter()
        .filter_map(|run| run.untested_files())
        .collect();
    if !old_failures.is_empty() {
        Gate::RedBase(old_failures)
    } else if !blocking.is_empty() {
        Gate::Blocked(blocking)
    } else if !silenced.is_empty() {
        Gate::TestsSilenced(silenced)
    } else if let Some(run) = incomplete {
        Gate::Incomplete(run)
    } else if !untested.is_empty() {
        Gate::Untested(untested.concat())
    } else {
        Gate::Open
    }
}

impl GateRules<'_> {
    fn is_being_fixed(&self, run: &Run, test: &TestResult) -> bool {
        self.fixed_origins
            .iter()
            .any(|origin| match run.part_that_raised(origin) {
                Some(RunPart::Failures { .. }) => true,
                Some(RunPart::Test(name)) => name == test.name,
                Some(RunPart::Tests(names)) => names.contains(&test.name),
                Some(RunPart::Whole | RunPart::Observation(_)) | None => false,
            })
    }

    fn is_blocking_proof(&self, run: &Run) -> bool {
        let Some(finding) = &run.finding else {
            return false;
        };
        if self.fixed_findings.contains(&finding) {
            return run.outcome != Outcome::DoesNotReproduce;
        }
        run.outcome == Outcome::Reproduces && self.blocking_findings.contains(&finding)
    }
}

impl Objection<'_> {
    /// The test's name, or the runner's where the whole run is meant.
    pub fn name(&self) -> &str {
        match self.test {
            Some(test) if !test.is_whole_run() => &test.name,
            _ => &self.run.runner,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(outcome: Outcome, class: TestClass) -> Run {
        let head = if class == TestClass::Pass {
            TestStatus::Pass
        } else {
            TestStatus::Fail
        };
        let test = TestResult {
            name: "a::t".into(),
            class,
            base: TestStatus::Pass,
            head,
            detail: String::new(),
            not_run: None,
            is_group: false,
            file: None,
        };
        Run {
            outcome,
            subject: "tests: pytest".into(),
            runner: "pytest".into(),
            tests: vec![test],
            ..Run::default()
        }
    }

    fn gate_of(runs: &[Run], rules: &GateRules<'_>) -> &'static str {
        match decide(runs, rules) {
            Gate::Open => "open",
            Gate::Untested(_) => "untested",
            Gate::Incomplete(_) => "incomplete",
            Gate::RedBase(_) => "red base",
            Gate::TestsSilenced(_) => "silenced",
            Gate::Blocked(_) => "blocked",
        }
    }

    #[test]
    fn the_gravest_run_decides() {
        let pass = run(Outcome::Pass, TestClass::Pass);
        let inconclusive = run(Outcome::Inconclusive, TestClass::Pass);
        let untested = Run {
            untested: Some(vec!["a.kt".into()]),
            ..inconclusive.clone()
        };
        let regression = run(Outcome::Regression, TestClass::Regression);
        let reverted = Run {
            kind: RunKind::RevertedFix,
            ..inconclusive.clone()
        };
        let cases = [
            (vec![pass.clone(), reverted], "open"),
            (
                vec![run(Outcome::PreExisting, TestClass::PreExisting)],
                "open",
            ),
            (vec![pass.clone(), untested.clone()], "untested"),
            (vec![untested, inconclusive.clone()], "incomplete"),
            (vec![inconclusive, regression.clone(), pass], "blocked"),
            (
                vec![Run {
                    tests: Vec::new(),
                    ..regression
                }],
                "blocked",
            ),
        ];
        for (runs, expected) in cases {
            assert_eq!(gate_of(&runs, &GateRules::default()), expected, "{runs:?}");
        }
    }

    #[test]
    fn the_rules_excuse_or_add_objections() {
        let regression = [run(Outcome::Regression, TestClass::Regression)];
        let old_failure = [run(Outcome::PreExisting, TestClass::PreExisting)];
        assert_eq!(
            gate_of(
                &regression,
                &GateRules {
                    excused_runs: vec!["tests: pytest"],
                    ..GateRules::default()
                }
            ),
            "open"
        );
        assert_eq!(
            gate_of(
                &regression,
                &GateRules {
                    quarantined: &["a::t".into()],
                    ..GateRules::default()
                }
            ),
            "open"
        );
        let strict = GateRules {
            needs_green_base: true,
            ..GateRules::default()
        };
        assert_eq!(gate_of(&old_failure, &strict), "red base");
        let origins = [old_failure[0].origin(Some("a::t"))];
        assert_eq!(
            gate_of(
                &old_failure,
                &GateRules {
                    fixed_origins: &origins,
                    ..strict
                }
            ),
            "blocked"
        );
    }

    #[test]
    fn a_proof_blocks_only_for_the_findings_that_are_named() {
        let id = FindingId::new("f");
        let proof = |outcome| {
            [Run {
                kind: RunKind::Proof,
                outcome,
                finding: Some(id.clone()),
                ..Run::default()
            }]
        };
        let blocking = GateRules {
            blocking_findings: vec![&id],
            ..GateRules::default()
        };
        let fixed = GateRules {
            fixed_findings: vec![&id],
            ..GateRules::default()
        };
        assert_eq!(
            gate_of(&proof(Outcome::Reproduces), &GateRules::default()),
            "open"
        );
        assert_eq!(gate_of(&proof(Outcome::Reproduces), &blocking), "blocked");
        assert_eq!(gate_of(&proof(Outcome::Inconclusive), &blocking), "open");
        assert_eq!(gate_of(&proof(Outcome::Inconclusive), &fixed), "blocked");
    }
}
