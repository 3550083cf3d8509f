//! The queue against a model of a repository, in which a commit is the set of heads that it holds.

use std::collections::{BTreeMap, BTreeSet};

use tribunal::domain::ids::{ChangeKey, CommitId};
use tribunal::error::{Error, Result};
use tribunal::land::{
    self, Attempt, BatchResult, LandResult, MergeStep, QueueBackend, QueueEntry, QueueState,
    Readiness, RepairResult,
};

struct Model {
    random: fastrand::Rng,
    base: CommitId,
    passed: BTreeSet<CommitId>,
    pushed: BTreeMap<String, CommitId>,
    saved: BTreeMap<String, QueueEntry>,
    is_stormy: bool,
    lands_singly: bool,
}

fn holds(commit: &CommitId, pick: &QueueEntry) -> bool {
    commit
        .as_str()
        .split('+')
        .any(|head| head == pick.head.as_str())
}

impl Model {
    /// Between any two steps the run may be killed, or someone else may push to the base.
    fn weather(&mut self) -> Result<()> {
        match self.random.u8(..25) {
            0 if self.is_stormy => return Err(Error::unfinished("killed")),
            1 if self.is_stormy => self.base = CommitId::new(format!("{}+other", self.base)),
            _ => {}
        }
        Ok(())
    }
}

impl QueueBackend for Model {
    fn base(&mut self) -> Result<CommitId> {
        self.weather().map(|()| self.base.clone())
    }

    fn standing(&mut self, pick: &QueueEntry) -> Result<Readiness> {
        let moved = self
            .pushed
            .get(pick.key.as_str())
            .filter(|head| **head != pick.head)
            .cloned();
        Ok(if holds(&self.base, pick) {
            Readiness::Landed
        } else {
            moved.map_or(Readiness::Ready, Readiness::Moved)
        })
    }

    fn merge(
        &mut self,
        onto: &CommitId,
        pick: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<tribunal::domain::path::RepoPath>>> {
        assert!(!holds(onto, pick), "{} is merged twice", pick.head);
        let conflicts = pick.head.as_str().contains("clash") && onto.as_str().contains("clash");
        Ok(if conflicts {
            Err(vec!["file".into()])
        } else {
            Ok(CommitId::new(format!("{onto}+{}", pick.head)))
        })
    }

    fn gate(&mut self, _: &CommitId, merged: &CommitId, _: &[&QueueEntry]) -> Result<BatchResult> {
        self.weather()?;
        let has = |kind| merged.as_str().matches(kind).count();
        if has("bad") > 0 || has("rival") > 1 || (has("needy") > 0 && has("good") == 0) {
            return Ok(BatchResult::Fail {
                reason: "a test fails".into(),
                evidence: "its log".into(),
            });
        }
        self.passed.insert(merged.clone());
        Ok(BatchResult::Pass)
    }

    fn lands_singly(&self) -> bool {
        self.lands_singly
    }

    fn land(&mut self, steps: &[MergeStep], _: &[QueueEntry]) -> Result<Vec<LandResult>> {
        let mut landings = Vec::new();
        for push in steps.chunks(if self.lands_singly { 1 } else { steps.len() }) {
            if push[0].before != self.base {
                return Ok([landings, vec![LandResult::Stale]].concat());
            }
            self.base = push[push.len() - 1].after.clone();
            assert!(
                self.passed.contains(&self.base),
                "{} landed without passing",
                self.base
            );
            self.weather()?;
            landings.extend(vec![LandResult::Landed; push.len()]);
        }
        Ok(landings)
    }

    fn repair(&mut self, _: &CommitId, pick: &QueueEntry) -> Result<RepairResult> {
        let fix = |kind: &str| {
            RepairResult::Ready(
                CommitId::new(format!("{kind}{}x{}", pick.key, pick.attempts.len())),
                Attempt::Fixed,
            )
        };
        Ok(match self.random.u8(..5) {
            0 => RepairResult::NoFixer,
            1 => RepairResult::Unchanged,
            2 => RepairResult::GaveUp {
                reason: "it gave up".into(),
                evidence: "its log".into(),
            },
            3 => fix("bad"),
            _ => fix("mended"),
        })
    }

    fn push(&mut self, pick: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>> {
        self.pushed.insert(pick.key.to_string(), commit.clone());
        self.weather().map(Ok)
    }

    fn save(&mut self, pick: &QueueEntry) -> Result<()> {
        self.weather()?;
        self.saved.insert(pick.key.to_string(), pick.clone());
        Ok(())
    }
}

#[test]
fn nothing_lands_that_did_not_pass_the_gate_and_no_pick_vanishes() {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = random.usize(1..8);
        let pick = |number: usize| {
            let head = format!(
                "{}{number}",
                random
                    .choice(["good", "good", "bad", "clash", "rival", "needy"])
                    .unwrap()
            );
            let pick = QueueEntry::new(
                ChangeKey::new(number.to_string()),
                head.parse().unwrap(),
                "main".into(),
                CommitId::new(head),
            );
            (number.to_string(), pick)
        };
        let saved = (0..size).map(pick).collect();
        let mut model = Model {
            random,
            base: CommitId::new("base"),
            passed: BTreeSet::new(),
            pushed: BTreeMap::new(),
            saved,
            is_stormy: true,
            lands_singly: seed % 2 == 0,
        };
        for run in 0..5 {
            model.is_stormy = run < 4;
            let mut picks: Vec<QueueEntry> = model
                .saved
                .values()
                .filter(|pick| pick.is_active())
                .cloned()
                .collect();
            assert!(land::run(&mut model, &mut picks).is_ok() || model.is_stormy);
        }
        assert_eq!(model.saved.len(), size);
        for pick in model.saved.values() {
            assert_eq!(
                pick.state == QueueState::Landed,
                holds(&model.base, pick),
                "seed {seed}: {pick:?}"
            );
            assert!(
                pick.state == QueueState::Landed || !pick.reason.is_empty(),
                "seed {seed}: {pick:?}"
            );
            assert!(pick.state != QueueState::Queued, "seed {seed}: {pick:?}");
        }
    }
}
