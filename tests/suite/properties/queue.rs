//! The queue against a model of a repository, in which a commit is the set of heads that it holds.
//!
//! A head's name says how it behaves. A `good` one passes and a `bad` one fails. Two `clash` heads conflict, two `rival`
//! heads fail together, a `needy` one passes only with a `good` one, and the gate cannot judge a `vague` one.

use std::collections::{BTreeMap, BTreeSet};

use tribunal::domain::ids::{ChangeKey, CommitId};
use tribunal::domain::path::RepoPath;
use tribunal::error::{Error, Result};
use tribunal::land::{
    self, Attempt, BatchResult, LandResult, MergeStep, QueueBackend, QueueEntry, QueueState,
    Readiness, RepairResult,
};

const HEAD_KINDS: [&str; 7] = ["good", "good", "bad", "clash", "rival", "needy", "vague"];

struct Model {
    random: fastrand::Rng,
    base: CommitId,
    passed: BTreeSet<CommitId>,
    pushed: BTreeMap<String, CommitId>,
    saved: BTreeMap<String, QueueEntry>,
    is_unreliable: bool,
    lands_singly: bool,
}

fn holds(commit: &CommitId, entry: &QueueEntry) -> bool {
    commit
        .as_str()
        .split('+')
        .any(|head| head == entry.head.as_str())
}

impl Model {
    fn with_random_entries(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut saved = BTreeMap::new();
        for number in 0..random.usize(1..8) {
            let head = format!("{}{number}", random.choice(HEAD_KINDS).unwrap());
            let key = ChangeKey::new(number.to_string());
            let entry = QueueEntry::new(
                key,
                head.parse().unwrap(),
                "main".into(),
                CommitId::new(head),
            );
            saved.insert(number.to_string(), entry);
        }
        Self {
            random,
            base: CommitId::new("base"),
            passed: BTreeSet::new(),
            pushed: BTreeMap::new(),
            saved,
            is_unreliable: true,
            lands_singly: seed.is_multiple_of(2),
        }
    }

    fn run_queue(&mut self) -> Result<()> {
        let active = self.saved.values().filter(|entry| entry.is_active());
        let mut entries: Vec<QueueEntry> = active.cloned().collect();
        land::run(self, &mut entries)
    }

    /// Between any two steps the run may be killed, or someone else may push to the base.
    fn maybe_interfere(&mut self) -> Result<()> {
        match self.random.u8(..25) {
            0 if self.is_unreliable => return Err(Error::unfinished("killed")),
            1 if self.is_unreliable => self.base = CommitId::new(format!("{}+other", self.base)),
            _ => {}
        }
        Ok(())
    }
}

impl QueueBackend for Model {
    fn base(&mut self) -> Result<CommitId> {
        self.maybe_interfere()?;
        Ok(self.base.clone())
    }

    fn readiness(&mut self, entry: &QueueEntry) -> Result<Readiness> {
        if holds(&self.base, entry) {
            return Ok(Readiness::Landed);
        }
        match self.pushed.get(entry.key.as_str()) {
            Some(head) if *head != entry.head => Ok(Readiness::Moved(head.clone())),
            _ => Ok(Readiness::Ready),
        }
    }

    fn merge(
        &mut self,
        onto: &CommitId,
        entry: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<RepoPath>>> {
        assert!(!holds(onto, entry), "{} is merged twice", entry.head);
        let conflicts = entry.head.as_str().contains("clash") && onto.as_str().contains("clash");
        Ok(if conflicts {
            Err(vec!["file".into()])
        } else {
            Ok(CommitId::new(format!("{onto}+{}", entry.head)))
        })
    }

    fn gate(&mut self, _: &CommitId, merged: &CommitId, _: &[&QueueEntry]) -> Result<BatchResult> {
        self.maybe_interfere()?;
        let has = |kind| merged.as_str().matches(kind).count();
        if has("vague") > 0 {
            return Ok(BatchResult::Unjudged("a run was inconclusive".into()));
        }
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
        let steps_per_push = if self.lands_singly { 1 } else { steps.len() };
        for push in steps.chunks(steps_per_push) {
            if push[0].before != self.base {
                landings.push(LandResult::Stale);
                break;
            }
            self.base = push[push.len() - 1].after.clone();
            assert!(
                self.passed.contains(&self.base),
                "{} landed without passing",
                self.base
            );
            self.maybe_interfere()?;
            landings.extend(vec![LandResult::Landed; push.len()]);
        }
        Ok(landings)
    }

    fn repair(&mut self, _: &CommitId, entry: &QueueEntry) -> Result<RepairResult> {
        let fix = |kind: &str| {
            RepairResult::Ready(
                CommitId::new(format!("{kind}{}x{}", entry.key, entry.attempts.len())),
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
            _ => fix("fixed"),
        })
    }

    fn push(&mut self, entry: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>> {
        self.pushed.insert(entry.key.to_string(), commit.clone());
        self.maybe_interfere()?;
        Ok(Ok(()))
    }

    fn save(&mut self, entry: &QueueEntry) -> Result<()> {
        self.maybe_interfere()?;
        self.saved.insert(entry.key.to_string(), entry.clone());
        Ok(())
    }
}

#[test]
fn nothing_lands_that_did_not_pass_the_gate_and_no_entry_vanishes() {
    let mut kills = 0;
    let mut final_states = Vec::new();
    for seed in 0..500 {
        let mut model = Model::with_random_entries(seed);
        let size = model.saved.len();
        for _ in 0..4 {
            if model.run_queue().is_err() {
                kills += 1;
            }
        }
        model.is_unreliable = false;
        model.run_queue().unwrap();

        assert_eq!(model.saved.len(), size);
        for entry in model.saved.values() {
            let has_landed = entry.state == QueueState::Landed;
            assert_eq!(
                has_landed,
                holds(&model.base, entry),
                "seed {seed}: {entry:?}"
            );
            assert!(
                has_landed || !entry.reason.is_empty(),
                "seed {seed}: {entry:?}"
            );
            assert_eq!(
                entry.state == QueueState::Queued,
                entry.head.as_str().contains("vague"),
                "seed {seed}: {entry:?}"
            );
            final_states.push(entry.state);
        }
    }
    // A queue that parked everything would satisfy all the rules above.
    assert!(kills > 0);
    for state in [
        QueueState::Landed,
        QueueState::Parked,
        QueueState::HandedBack,
    ] {
        assert!(final_states.contains(&state), "no entry ended as {state}");
    }
}
