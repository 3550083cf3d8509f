//! Finding the hunk that causes a symptom, by reverting half of the hunks at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::changed_code::{ChangedCode, Hunk};
use crate::domain::observations::Cause;
use crate::domain::path::RepoPath;
use crate::domain::role::is_code;
use crate::domain::run::{Run, TestClass, TestStatus};
use crate::error::Result;
use crate::verify::execute::TestedSide;
use crate::verify::project::{Project, Suite};
use crate::verify::report::{Report, TestId};
use crate::verify::verifier::{Verifier, rerun_time_limit};

/// What reverting some hunks does to one symptom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RevertEffect {
    Cured,
    Unchanged,
    /// As when the code no longer builds. The cause may still be among those hunks.
    Other,
}

/// Gives the effect of reverting some hunks on some symptoms, or `None` once there is no more time.
type Revert<'a> = dyn FnMut(&[Hunk], &[usize]) -> Result<Option<Vec<RevertEffect>>> + 'a;

/// The hunk that explains each of `symptoms` by itself, where one does.
pub fn find_causes(
    hunks: &[Hunk],
    symptoms: &[usize],
    revert: &mut Revert<'_>,
) -> Result<BTreeMap<usize, Hunk>> {
    let mut causes = BTreeMap::new();
    let mut pending: Vec<(&[Hunk], Vec<usize>)> = halves(hunks)
        .map(|half| (half, symptoms.to_vec()))
        .collect();
    while let Some((hunks, mut symptoms)) = pending.pop() {
        symptoms.retain(|symptom| !causes.contains_key(symptom));
        if symptoms.is_empty() {
            continue;
        }
        let Some(effects) = revert(hunks, &symptoms)? else {
            break;
        };
        let mut affected = Vec::new();
        for (symptom, effect) in symptoms.into_iter().zip(effects) {
            match (effect, hunks) {
                (RevertEffect::Cured, [hunk]) => causes.extend([(symptom, *hunk)]),
                (RevertEffect::Unchanged, _) | (_, [_]) => {}
                _ => affected.push(symptom),
            }
        }
        pending.extend(halves(hunks).map(|half| (half, affected.clone())));
    }
    Ok(causes)
}

/// The second half is tried first, since imports and new helpers tend to come early and break the rest when reverted.
fn halves(hunks: &[Hunk]) -> impl Iterator<Item = &[Hunk]> {
    hunks.chunks(hunks.len().div_ceil(2).max(1))
}

/// The hunks that explain a suite's regressions. `announce` is called first if that will take runs.
pub fn blame_regressions(
    verifier: &Verifier<'_>,
    project: &dyn Project,
    suite: &Suite,
    (run, head): (&Run, &Report),
    deadline: Instant,
    announce: &mut dyn FnMut() -> Result<()>,
) -> Result<Vec<Cause>> {
    let names: BTreeSet<&str> = run
        .tests
        .iter()
        .filter(|test| test.class == TestClass::Regression)
        .map(|test| test.name.as_str())
        .collect();
    let tests: Vec<&TestId> = head
        .cases
        .keys()
        .filter(|id| names.contains(id.to_string().as_str()))
        .collect();
    let code = ChangedCode::of(verifier)?;
    let may_have_run = |hunk: &Hunk| {
        let file = &code.files[hunk.file];
        !head.ran()
            || !is_code(file.path())
            || file.change.new.is_none()
            || head.exercised.contains(file.path())
    };
    let hunks: Vec<Hunk> = code.hunks().filter(may_have_run).collect();
    let symptoms = Vec::from_iter(0..tests.len());
    let key = verifier.progress_key(project, suite, &format!("blame {tests:?}"))?;
    let causes = if let ([hunk], [_]) = (&hunks[..], &verifier.changed[..])
        && code.hunks().count() == 1
    {
        // Without its one hunk, the head is the base.
        symptoms.iter().map(|symptom| (*symptom, *hunk)).collect()
    } else if let Some(causes) = verifier.executor.saved(&key) {
        causes
    } else {
        if Instant::now() < deadline && !hunks.is_empty() {
            announce()?;
        }
        let mut reverted = RevertedRun {
            verifier,
            project,
            suite,
            head,
            code: &code,
            deadline,
            alone: BTreeMap::new(),
        };
        let causes = find_causes(&hunks, &symptoms, &mut |hunks, symptoms| {
            let failing: Vec<&TestId> = symptoms.iter().map(|symptom| tests[*symptom]).collect();
            reverted.effects(hunks, &failing)
        })?;
        if Instant::now() < deadline {
            verifier.executor.save(&key, &causes)?;
        }
        causes
    };
    let mut by_hunk: BTreeMap<Hunk, Vec<String>> = BTreeMap::new();
    for (symptom, hunk) in causes {
        by_hunk
            .entry(hunk)
            .or_default()
            .push(tests[symptom].to_string());
    }
    Ok(by_hunk
        .into_iter()
        .map(|(hunk, tests)| Cause {
            hunk: code.anchor_of(hunk),
            tests,
        })
        .collect())
}

struct RevertedRun<'a> {
    verifier: &'a Verifier<'a>,
    project: &'a dyn Project,
    suite: &'a Suite,
    head: &'a Report,
    code: &'a ChangedCode,
    deadline: Instant,
    /// For some files of tests, the head's report when only they run.
    alone: BTreeMap<BTreeSet<RepoPath>, Report>,
}

impl RevertedRun<'_> {
    fn effects(
        &mut self,
        hunks: &[Hunk],
        failing: &[&TestId],
    ) -> Result<Option<Vec<RevertEffect>>> {
        if Instant::now() >= self.deadline {
            return Ok(None);
        }
        self.verifier
            .executor
            .watch()
            .stage("finding the hunk that causes the regression");
        let suite = self.smallest_suite_that_shows(failing)?;
        let report = self.run_without(hunks, &suite)?;
        Ok(Some(
            failing
                .iter()
                .map(|id| effect_on(id, self.head, &report))
                .collect(),
        ))
    }

    /// A test that fails because of an earlier one passes when its file runs alone, whichever hunk is reverted.
    fn smallest_suite_that_shows(&mut self, failing: &[&TestId]) -> Result<Suite> {
        let own_file = |id: &&TestId| {
            self.head.cases[*id]
                .file
                .clone()
                .filter(|file| self.project.is_test_file(file))
        };
        let Some(files) = failing
            .iter()
            .map(own_file)
            .collect::<Option<BTreeSet<_>>>()
        else {
            return Ok(self.suite.clone());
        };
        let narrowed = self.suite.restricted_to(files.clone());
        if !self.alone.contains_key(&files) {
            self.alone
                .insert(files.clone(), self.run_without(&[], &narrowed)?);
        }
        let still_fails =
            |id: &&TestId| effect_on(id, self.head, &self.alone[&files]) != RevertEffect::Cured;
        Ok(if failing.iter().all(still_fails) {
            narrowed
        } else {
            self.suite.clone()
        })
    }

    fn run_without(&self, hunks: &[Hunk], suite: &Suite) -> Result<Report> {
        let files = self.code.with_reverted(self.verifier, hunks)?;
        let side = TestedSide {
            label: "head without some hunks",
            files: &files,
            timeout_seconds: Some(rerun_time_limit(self.head)),
            ..self.verifier.head_side()
        };
        self.verifier
            .executor
            .with_workspace(self.project, self.suite, side, |context| {
                context.side.deadline = Some(self.deadline);
                self.project.run(context, suite)
            })
    }
}

fn effect_on(id: &TestId, head: &Report, reverted: &Report) -> RevertEffect {
    let on_head = &head.cases[id];
    // Line numbers shift when a hunk is reverted.
    let wording = |detail: &str| detail.replace(|c: char| c.is_ascii_digit(), "");
    match reverted.case(id) {
        Some(case) if case.status == TestStatus::Pass => RevertEffect::Cured,
        None if on_head.status == TestStatus::Broken && reverted.ran() => RevertEffect::Cured,
        Some(case)
            if case.status == TestStatus::Fail
                && wording(&case.detail) == wording(&on_head.detail) =>
        {
            RevertEffect::Unchanged
        }
        _ => RevertEffect::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_is_found_even_where_reverting_another_hunk_breaks_the_build() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let hunks: Vec<Hunk> = (0..random.usize(2..60))
                .map(|edit| Hunk { file: 0, edit })
                .collect();
            let needed = hunks[0];
            let truth: BTreeMap<usize, Hunk> = (0..3)
                .map(|symptom| (symptom, hunks[random.usize(1..hunks.len())]))
                .collect();
            let mut runs = 0;
            let found = find_causes(&hunks, &[0, 1, 2], &mut |reverted, symptoms| {
                runs += 1;
                let effect = |symptom: &usize| match (
                    reverted.contains(&needed),
                    reverted.contains(&truth[symptom]),
                ) {
                    (true, _) => RevertEffect::Other,
                    (false, true) => RevertEffect::Cured,
                    (false, false) => RevertEffect::Unchanged,
                };
                Ok(Some(symptoms.iter().map(effect).collect()))
            });
            assert_eq!(found.unwrap(), truth);
            assert!(runs <= 4 * 2 * 6, "{runs}");
        }
    }
}
