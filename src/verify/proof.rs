//! A finding's proof: a test that should pass on the base and fail on the head.

use std::collections::HashSet;

use super::layout::FileTree;
use super::report::{Case, Report, is_within};
use super::reverted::TestSplit;
use super::{Suite, Trial, Verifier, judge, mutation, runners, switches};
use crate::domain::anchor::Side;
use crate::domain::claim::ProofFile;
use crate::domain::ids::FindingId;
use crate::domain::path::{below, file_name};
use crate::domain::pattern::pattern;
use crate::domain::role::FileRole;
use crate::domain::run::{Outcome, Run, RunKind, TestStatus};
use crate::domain::text::identifiers;
use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// A file to lay at its path. A bare name goes wherever the runner keeps such tests.
    File { file: ProofFile, is_placed: bool },
    /// One of the head's own tests, by the name that runs report.
    Existing(String),
}

struct Plan {
    suite: Suite,
    path: String,
    base: FileTree,
    head: FileTree,
    /// The tests that make up the proof, as files or as names.
    units: Vec<String>,
}

/// Whether the test called `name` failed in its own file for want of a fixture or a name.
fn is_own_mistake(name: &str, detail: &str) -> bool {
    let raised = pattern!(
        r"(?:([^\s/]+):\d+: (?:NameError|UnboundLocalError)\s*\z|ReferenceError: .*\n\s*at .*?([^\s/(]+):\d+:\d+)"
    );
    let file = raised
        .captures(detail)
        .and_then(|found| found.get(1).or(found.get(2)));
    pattern!(r"(?m)^E +fixture '.*' not found").is_match(detail)
        || file.is_some_and(|file| name.split("::").next().map(file_name) == Some(file.as_str()))
}

impl Verifier<'_> {
    /// Where a proof for a finding in `near` would go, and the runner that would run it.
    pub fn proof_place(&self, near: Option<&str>) -> Option<(String, String)> {
        let paths = near
            .into_iter()
            .chain(self.files.iter().map(|file| file.path.as_str()));
        paths.into_iter().find_map(|path| {
            let (runner, root) = runners::owner(&self.project(), path)?;
            Some((
                runner.place_proof(&self.project(), &root, path, None),
                runner.name().to_owned(),
            ))
        })
    }

    fn plan_proof(&self, proof: &Proof, near: Option<&str>) -> Result<Plan> {
        let project = self.project();
        let (path, base, head) = match proof {
            Proof::Existing(name) => {
                let path = runners::file_of(&project, name).ok_or_else(|| {
                    Error::input(format!("the head has no test `{name}`"))
                        .hint("Give a name as `tribunal verify --format json` prints it.")
                })?;
                let halves =
                    TestSplit::among(self.setting.repo, &self.files, |path| self.head.has(path));
                (path, halves.revert(&self.head), self.head.clone())
            }
            Proof::File { file, is_placed } => {
                let place = || {
                    let near = near
                        .into_iter()
                        .chain(self.files.iter().map(|file| file.path.as_str()))
                        .chain([file.path.as_str()]);
                    let mut owners =
                        near.filter_map(|near| Some((runners::owner(&project, near)?, near)));
                    let ((runner, root), near) =
                        owners.find(|((runner, _), _)| runner.claims(&file.path))?;
                    Some(runner.place_proof(&project, &root, near, Some(file)))
                };
                let is_runnable = *is_placed
                    && runners::owner(&project, &file.path)
                        .is_none_or(|(runner, _)| runner.runs_in_place(&file.path));
                let path = if is_runnable {
                    file.path.to_string()
                } else {
                    place().unwrap_or_else(|| file.path.to_string())
                };
                let is_product = |path: &str| {
                    (self.head.has(path) || self.base.has(path))
                        && FileRole::of(path) != FileRole::Test
                };
                // A copy of a product file would take the head's code along to the base.
                let path = if *is_placed && is_product(&file.path) {
                    file.path.to_string()
                } else {
                    path
                };
                if !crate::domain::path::is_inside_checkout(&path) || is_product(&path) {
                    return Err(Error::input(format!("a proof cannot be laid at {path}"))
                        .hint("Make it a test file of its own, inside the repository."));
                }
                (
                    path.clone(),
                    self.base.with(&path, &file.content),
                    self.head.with(&path, &file.content),
                )
            }
        };
        let with_proof = runners::Project {
            head: &head,
            ..project
        };
        let (runner, root) = runners::owner(&with_proof, &path).ok_or_else(|| {
            Error::input(format!("no test runner here takes {path}")).hint("Write the proof for pytest, cargo test, go test, vitest, jest or node --test, whichever the project uses.")
        })?;
        let (mut suite, mut units) = runner.clone().proof_suite(&with_proof, root, &path);
        suite.switches = switches::needed_by(&with_proof, &path, || {
            let text = with_proof.text(&path);
            let lines = (1..=text.lines().count() as u32).collect();
            [(text, lines)]
        });
        let is_its_subject = |changed: &str| {
            Some(changed) == near
                && suite
                    .targets
                    .iter()
                    .any(|folder| below(folder, changed).is_some())
        };
        let needed = self.switched(&suite, is_its_subject);
        suite
            .switches
            .extend(needed.into_iter().flat_map(|needed| needed.switches));
        if let Proof::Existing(name) = proof {
            units = vec![name.clone()];
        }
        Ok(Plan {
            suite,
            path,
            base,
            head,
            units,
        })
    }

    pub fn prove(&self, finding: &FindingId, near: Option<&str>, proof: &Proof) -> Result<Run> {
        let plan = self.plan_proof(proof, near)?;
        let mut run = self.blank(
            RunKind::Proof,
            format!("proof: {finding}"),
            Some(&plan.suite),
            &[&plan.base, &plan.head],
        );
        run.finding = Some(finding.clone());
        run.fingerprint = crate::domain::ids::digest(plan.units.iter().chain([&run.fingerprint]));
        if let Some(earlier) = self.reusable(&run) {
            return Ok(earlier);
        }
        self.begin()?;
        let narrowed = |mut report: Report| {
            report.narrow_to(|name| plan.units.iter().any(|unit| is_within(name, unit)));
            report
        };
        let (base, head) = self.reports(
            &plan.suite,
            Trial::base(&plan.base),
            Trial::head(&plan.head),
        )?;
        let (base, mut head, mut layout) = (narrowed(base), narrowed(head), plan.head.clone());
        let fails = |report: &Report| report.with(TestStatus::Fail).next().is_some();
        if let Some((unmasked, set_ups)) =
            self.with_base_set_up(&plan.head).filter(|_| !fails(&head))
        {
            let report = narrowed(self.report(
                &plan.suite,
                Trial {
                    label: "head with the base's set-up",
                    side: Side::New,
                    layout: &unmasked,
                },
            )?);
            if report
                .with(TestStatus::Fail)
                .any(|(_, case)| !judge::is_outdated_set_up(&case.detail))
            {
                run.notes.push(format!(
                    "It fails with the base's test set-up; the change's own {set_ups} silences it."
                ));
                (head, layout) = (report, unmasked);
            }
        }
        run.tests = judge::compare(&base, &head);
        let decisive = self.judge_proof(&mut run, &base, &head);
        if let Some((name, case)) = decisive {
            run.excerpt = judge::excerpt([(name.as_str(), case.detail.as_str())].into_iter());
            if run.outcome == Outcome::Reproduces {
                self.check_mutant(&mut run, &plan, &layout, name, case)?;
            }
        }
        self.sign(&mut run, &[&base, &head]);
        Ok(run)
    }

    /// Sets the outcome and summary, and returns the failure that decided them.
    fn judge_proof<'r>(
        &self,
        run: &mut Run,
        base: &Report,
        head: &'r Report,
    ) -> Option<(&'r String, &'r Case)> {
        let verdict = |(name, case): (&'r String, &'r Case)| {
            let on_base = base.case(name);
            let (outcome, said) = match (
                on_base.map_or(TestStatus::Absent, |case| case.status),
                case.status,
            ) {
                (_, TestStatus::Flaky) | (TestStatus::Flaky, _) => {
                    (Outcome::Inconclusive, "is flaky")
                }
                _ if judge::was_refused(&case.detail) => (
                    Outcome::Inconclusive,
                    "needs a socket, the network or a path that the sandbox refuses",
                ),
                (TestStatus::Pass | TestStatus::Absent, TestStatus::Broken)
                    if case.crashed
                        && base.ran()
                        && base.with(TestStatus::Fail).next().is_none() =>
                {
                    (Outcome::Reproduces, "base passes, head crashes or hangs")
                }
                (_, TestStatus::Broken) => (
                    Outcome::Inconclusive,
                    "does not build, load or finish on the head",
                ),
                (TestStatus::Pass, _) => (Outcome::Reproduces, "base passes, head fails"),
                _ if is_own_mistake(name, &case.detail) => {
                    (Outcome::Inconclusive, "fails through a mistake of its own")
                }
                _ if on_base.is_some_and(|on_base| self.lacks_new_code(on_base, case)) => (
                    Outcome::Reproduces,
                    "head fails; the base lacks the new code, so the head alone decides",
                ),
                (TestStatus::Fail, _) => (Outcome::PreExisting, "fails on the base too"),
                _ => (
                    Outcome::Inconclusive,
                    "fails on the head, and did not run on the base",
                ),
            };
            (outcome, format!("{name}, {said}"), (name, case))
        };
        let failures = head
            .cases
            .iter()
            .filter(|(_, case)| case.status > TestStatus::Pass)
            .map(verdict);
        let decided = failures.min_by_key(|(outcome, ..)| {
            (
                *outcome != Outcome::Reproduces,
                *outcome != Outcome::PreExisting,
            )
        });
        let passed = head
            .with(TestStatus::Pass)
            .next()
            .filter(|_| head.with(TestStatus::Skip).next().is_none());
        (run.outcome, run.summary) = match (&decided, &head.unready, passed) {
            (_, Some(why), _) => (Outcome::Inconclusive, why.clone()),
            (Some((outcome, summary, _)), ..) => (*outcome, summary.clone()),
            (None, _, Some((name, _))) => {
                (Outcome::DoesNotReproduce, format!("{name}, head passes"))
            }
            (None, ..) => (
                Outcome::Inconclusive,
                "the proof was skipped, or has no test that ran".into(),
            ),
        };
        decided.map(|(.., failure)| failure)
    }

    /// Whether the base failed for want of a name that the change adds, and the head for some other reason.
    fn lacks_new_code(&self, on_base: &Case, on_head: &Case) -> bool {
        let missing = pattern!(
            r"(?x)
            ImportError|ModuleNotFoundError|AttributeError|NameError|unexpected\ keyword|positional\ argument
            |error\[E0(061|412|422|425|432|433|560|599|603|609)\]|undefined:\ |undefined\ \(|unknown\ field|no\ required\ module|too\ many\ arguments
            |is\ not\ a\ (function|constructor)|is\ not\ defined|Cannot\ find\ module|does\ not\ provide\ an\ export|Failed\ to\ (resolve|load)"
        );
        if on_base.status < TestStatus::Fail || !missing.is_match(&on_base.detail) {
            return false;
        }
        let complaints: Vec<&str> = on_base
            .detail
            .lines()
            .filter(|line| missing.is_match(line) && !on_head.detail.contains(line))
            .collect();
        let wanted: HashSet<&str> = complaints
            .iter()
            .flat_map(|line| identifiers(line))
            .collect();
        // A short name could as well be a word of the message.
        let is_quoted = |name: &str| {
            complaints.iter().any(|line| {
                line.contains(&format!("'{name}'")) || line.contains(&format!(" {name}()"))
            })
        };
        let does_not_build = on_base.status == TestStatus::Broken && !on_base.crashed;
        !complaints.is_empty()
            && (does_not_build
                || self.files.iter().any(|file| {
                    let diff = self.setting.repo.diff(file).unwrap_or_default();
                    let added = diff
                        .changed_lines()
                        .filter(|(side, ..)| *side == Side::New)
                        .flat_map(|(.., line)| identifiers(line));
                    added
                        .chain(identifiers(&file.path).filter(|_| file.old.is_none()))
                        .any(|name| wanted.contains(name) && (name.len() > 2 || is_quoted(name)))
                }))
    }

    /// Inverts the failing assertion. If that fails in the same place too, the proof fails whatever the code does.
    fn check_mutant(
        &self,
        run: &mut Run,
        plan: &Plan,
        layout: &FileTree,
        name: &str,
        failure: &Case,
    ) -> Result<()> {
        let source = layout.text(self.setting.repo, &plan.path);
        let note = match mutation::invert(&plan.path, &source, &failure.detail) {
            Err(why) => format!("No mutation check: {why}."),
            Ok(mutant) => {
                let layout = layout.with(&plan.path, &mutant.source);
                let report = self.report(
                    &plan.suite,
                    Trial {
                        label: "mutant",
                        side: Side::New,
                        layout: &layout,
                    },
                )?;
                match report.case(name) {
                    Some(case) if case.status == TestStatus::Pass => {
                        "Mutation check: with its assertion inverted, the proof passes.".into()
                    }
                    Some(case)
                        if case.status == TestStatus::Fail
                            && mutation::failing_line(&plan.path, &case.detail)
                                == Some(mutant.line)
                            && !mutant.is_repeated =>
                    {
                        run.outcome = Outcome::Inconclusive;
                        run.summary = format!("{name} fails even with its assertion inverted");
                        "Mutation check: it fails either way, so not for the reason that it claims."
                            .into()
                    }
                    Some(case) if case.status == TestStatus::Fail => {
                        "Mutation check: with its assertion inverted, the proof gets past it."
                            .into()
                    }
                    _ => "No mutation check: the mutant did not run.".to_owned(),
                }
            }
        };
        run.notes.push(note);
        Ok(())
    }
}
