//! The queue against a model of a repository, in which a commit is the set of heads that it holds.

use std::collections::{BTreeMap, BTreeSet};

use tribunal::domain::ids::{ChangeKey, CommitId};
use tribunal::error::{Error, Result};
use tribunal::land::{self, Attempt, Gate, Landing, Pick, Repair, Standing, State, Step, Yard};

struct Model {
    random: fastrand::Rng,
    base: CommitId,
    passed: BTreeSet<CommitId>,
    pushed: BTreeMap<String, CommitId>,
    saved: BTreeMap<String, Pick>,
    is_stormy: bool,
    lands_singly: bool,
}

fn holds(commit: &CommitId, pick: &Pick) -> bool {
    commit.as_str().split('+').any(|head| head == pick.head.as_str())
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

impl Yard for Model {
    fn base(&mut self) -> Result<CommitId> {
        self.weather().map(|()| self.base.clone())
    }

    fn standing(&mut self, pick: &Pick) -> Result<Standing> {
        let moved = self.pushed.get(pick.key.as_str()).filter(|head| **head != pick.head).cloned();
        Ok(if holds(&self.base, pick) { Standing::Landed } else { moved.map_or(Standing::Ready, Standing::Moved) })
    }

    fn merge(&mut self, onto: &CommitId, pick: &Pick) -> Result<Result<CommitId, Vec<String>>> {
        assert!(!holds(onto, pick), "{} is merged twice", pick.head);
        let conflicts = pick.head.as_str().contains("clash") && onto.as_str().contains("clash");
        Ok(if conflicts { Err(vec!["file".into()]) } else { Ok(CommitId::new(format!("{onto}+{}", pick.head))) })
    }

    fn gate(&mut self, _: &CommitId, merged: &CommitId, _: &[&Pick]) -> Result<Gate> {
        self.weather()?;
        let has = |kind| merged.as_str().matches(kind).count();
        if has("bad") > 0 || has("rival") > 1 || (has("needy") > 0 && has("good") == 0) {
            return Ok(Gate::Fail { reason: "a test fails".into(), evidence: "its log".into() });
        }
        self.passed.insert(merged.clone());
        Ok(Gate::Pass)
    }

    fn lands_singly(&self) -> bool {
        self.lands_singly
    }

    fn land(&mut self, steps: &[Step], _: &[Pick]) -> Result<Vec<Landing>> {
        let mut landings = Vec::new();
        for push in steps.chunks(if self.lands_singly { 1 } else { steps.len() }) {
            if push[0].before != self.base {
                return Ok([landings, vec![Landing::Stale]].concat());
            }
            self.base = push[push.len() - 1].after.clone();
            assert!(self.passed.contains(&self.base), "{} landed without passing", self.base);
            self.weather()?;
            landings.extend(vec![Landing::Landed; push.len()]);
        }
        Ok(landings)
    }

    fn repair(&mut self, _: &CommitId, pick: &Pick) -> Result<Repair> {
        let fix = |kind: &str| {
            Repair::Ready(CommitId::new(format!("{kind}{}x{}", pick.key, pick.attempts.len())), Attempt::Fixed)
        };
        Ok(match self.random.u8(..5) {
            0 => Repair::NoFixer,
            1 => Repair::Unchanged,
            2 => Repair::GaveUp { reason: "it gave up".into(), evidence: "its log".into() },
            3 => fix("bad"),
            _ => fix("mended"),
        })
    }

    fn push(&mut self, pick: &Pick, commit: &CommitId) -> Result<Result<(), String>> {
        self.pushed.insert(pick.key.to_string(), commit.clone());
        self.weather().map(Ok)
    }

    fn save(&mut self, pick: &Pick) -> Result<()> {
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
            let head =
                format!("{}{number}", random.choice(["good", "good", "bad", "clash", "rival", "needy"]).unwrap());
            let pick = Pick::new(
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
            let mut picks: Vec<Pick> = model.saved.values().filter(|pick| pick.is_active()).cloned().collect();
            assert!(land::run(&mut model, &mut picks).is_ok() || model.is_stormy);
        }
        assert_eq!(model.saved.len(), size);
        for pick in model.saved.values() {
            assert_eq!(pick.state == State::Landed, holds(&model.base, pick), "seed {seed}: {pick:?}");
            assert!(pick.state == State::Landed || !pick.reason.is_empty(), "seed {seed}: {pick:?}");
            assert!(pick.state != State::Queued, "seed {seed}: {pick:?}");
        }
    }
}
