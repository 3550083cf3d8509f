//! The yard in which the queue's rules act on real remotes.

use super::{Consent, GATE_RUNS, PICKS, QUARANTINE, Quarantined, head_on_origin};
use crate::app::OpenChange;
use crate::app::fix;
use crate::app::fix::gate::{self, Allowances, Judgement};
use crate::app::fix::{FixPermissions, RepairTask};
use crate::app::land::open_for_landing;
use crate::app::open::{self, BaseFetch};
use crate::app::post::journal::WriteJournal;
use crate::app::pull_forge::forge_and_pull;
use crate::app::verify;
use crate::app::verify::{VerifyOptions, VerifyRequest, Watch};
use crate::domain::change::PullState;
use crate::domain::conversation::CheckState;
use crate::domain::ids::{CommitId, digest};
use crate::domain::issue::NewIssue;
use crate::domain::path::RepoPath;
use crate::domain::run::{Run, TestClass, TestStatus};
use crate::domain::target::Target;
use crate::domain::text::{clip, one_line, some_of};
use crate::domain::verdict::blockers;
use crate::error::{Error, Result};
use crate::forge::{QueueState, WriteError};
use crate::land::{
    self, Attempt, BatchResult, LandResult, MergeStep, QueueBackend, QueueEntry, Readiness,
};
use crate::render::defuse;
use crate::render::marker::Marker;
use crate::review::prompts;

pub(super) const CHECKS_FAIL: &str = "its checks fail";

pub(super) struct GitQueue<'a> {
    /// Any one of the picks, for its repository and forge.
    pub home: OpenChange,
    pub targets: Vec<Target>,
    pub name: String,
    pub base_name: String,
    pub permissions: FixPermissions,
    pub consent: Consent<'a>,
    pub watch: Watch<'a>,
}

impl GitQueue<'_> {
    fn open_entry(&self, pick: &QueueEntry) -> Result<OpenChange> {
        let mut open = OpenChange::new(&self.home.app, &open_for_landing(&self.home.app, pick)?)?;
        (open.change.head, open.rules) = (pick.head.clone(), self.home.rules.clone());
        Ok(open)
    }

    fn quarantined(&self) -> Result<Vec<String>> {
        Ok(self
            .home
            .store
            .all(&QUARANTINE, &self.name)?
            .into_iter()
            .map(|stored| stored.name)
            .collect())
    }

    /// A test whose issue has been closed counts again.
    pub(super) fn release_mended(&self) -> Result<()> {
        for stored in self.home.store.all(&QUARANTINE, &self.name)? {
            if let (Some(number), Ok((forge, pull))) =
                (stored.value.issue, forge_and_pull(&self.home))
                && forge.issue(&pull.repo, number)?.is_closed
            {
                self.home
                    .store
                    .remove(&QUARANTINE, &self.name, &stored.name)?;
            }
        }
        Ok(())
    }

    fn quarantine(&self, run: &Run, test: &crate::domain::run::TestResult) -> Result<()> {
        let (home, mut issue) = (&self.home, None);
        if let Ok((forge, pull)) = forge_and_pull(&home) {
            // Its key names the base, so that a test which turns flaky again after its issue closed gets a new one.
            let mark = Marker::Flaky.line(&digest([&self.name, &test.name, run.base.as_str()]));
            let said = format!(
                "`{}` failed and then passed on the same code, so the landing queue ignores it until this issue is closed.",
                one_line(&test.name).replace('`', "'")
            );
            let body = format!(
                "{}\n\n{}\n\n{mark}",
                defuse::foreign(&said),
                defuse::fenced("text", &clip(&test.detail, 3_000))
            );
            let new = NewIssue {
                title: defuse::plain(&format!("Flaky test: {}", clip(&one_line(&test.name), 200))),
                body,
                assignees: Vec::new(),
            };
            let receipt = WriteJournal {
                store: &home.store,
                scope: &self.name,
            }
            .file_issue(&*forge, &pull, &new)?;
            issue = receipt.issue_number;
        }
        home.store.put(
            &QUARANTINE,
            &self.name,
            &test.name,
            &Quarantined {
                test: test.name.clone(),
                issue,
            },
        )
    }

    /// What stands against a pick that is otherwise ready: a ruling since it was picked, or commits that nobody picked.
    fn last_look(&self, open: &mut OpenChange) -> Result<Readiness> {
        Ok(if blockers(&open.finding_set()?) > 0 {
            Readiness::Waiting(
                "it has a blocker; drop its confirmed and escalated errors once they are fixed"
                    .into(),
            )
        } else if open.change.pull.is_none()
            && !open
                .repo
                .is_ancestor(&open.change.base, &self.home.change.base_tip)
        {
            Readiness::Waiting(format!(
                "it starts from commits of {} that `origin` lacks; push those first",
                self.base_name
            ))
        } else {
            Readiness::Ready
        })
    }

    /// Where the forge has a merge queue of its own, hands the pick to that.
    fn enqueue(&self, open: &OpenChange, pick: &QueueEntry) -> Result<Option<String>> {
        let (forge, pull) = forge_and_pull(open)?;
        let Some(queue) = forge.merge_queue() else {
            return Ok(None);
        };
        let added = match queue.state(&pull)? {
            QueueState::NoQueue => return Ok(None),
            QueueState::Queued => Ok(()),
            QueueState::NotQueued(handle) => queue.enqueue(&handle, &pick.head),
        };
        match added {
            Ok(()) => Ok(Some(format!("it is in {}'s merge queue", forge.name()))),
            Err(WriteError::Refused(error) | WriteError::Stale(error)) => Ok(Some(error.message)),
            Err(error) => Err(error.into()),
        }
    }
}

impl QueueBackend for GitQueue<'_> {
    fn base(&mut self) -> Result<CommitId> {
        let home = &mut self.home;
        let tip = match home.change.pull {
            Some(_) => {
                // Any pick that still has this base will do. One that was moved to another is held, and not gated.
                let mut opened = self
                    .targets
                    .iter()
                    .map(|target| open::resolve_pull(&home.app, target, BaseFetch::Always));
                let found = opened.find(|opened| {
                    opened
                        .as_ref()
                        .map_or(true, |(_, facts)| facts.base_name == self.base_name)
                });
                match found.transpose()? {
                    Some((opened, _)) => {
                        home.change.base_is_protected = opened.change.base_is_protected;
                        home.change.default_branch_tip = opened.change.default_branch_tip;
                        opened.change.base_tip
                    }
                    None => home.change.base_tip.clone(),
                }
            }
            None => {
                let fetched = home.repo.fetch(
                    "origin",
                    &[(&format!("refs/heads/{}", self.base_name), "land/base")],
                    None,
                );
                fetched.map_err(|error| {
                    error.hint("Local branches land by a push to `origin`, which must have the base branch.")
                })?;
                let tip = home
                    .repo
                    .fetched("land/base")
                    .ok_or_else(|| Error::unfinished("the base was not fetched"))?;
                let is_default_branch =
                    open::is_default_branch(&home.app, &home.repo, &self.base_name)?;
                if is_default_branch {
                    home.change.default_branch_tip = Some(tip.clone());
                }
                tip
            }
        };
        home.change.base_tip = tip.clone();
        home.rules = open::with_rules(&home.app, &home.repo, home.change.clone())?.rules;
        Ok(tip)
    }

    fn standing(&mut self, pick: &QueueEntry) -> Result<Readiness> {
        let (home, repo) = (&self.home, &self.home.repo);
        let Target::Range { head: branch, .. } = &pick.target else {
            let (opened, facts) =
                open::resolve_pull(&home.app, &pick.target, BaseFetch::IfMissing)?;
            let checks = home
                .app
                .forge(&facts.pull.host)?
                .checks(&facts.pull.repo, &pick.head);
            let those = |state| {
                some_of(
                    &checks
                        .iter()
                        .filter(|check| check.state == state)
                        .map(|check| &check.name)
                        .collect::<Vec<_>>(),
                )
            };
            return Ok(
                match (
                    facts.pull.state,
                    crate::domain::conversation::overall(&checks),
                ) {
                    (PullState::Merged, _) => Readiness::Landed,
                    (PullState::Closed, _) => Readiness::Closed,
                    _ if opened.change.head != pick.head => Readiness::Moved(opened.change.head),
                    _ if facts.base_name != self.base_name => Readiness::Waiting(format!(
                        "its base is now {}, which needs a new pick",
                        facts.base_name
                    )),
                    (PullState::Draft, _) => Readiness::Waiting("it is a draft".into()),
                    (_, CheckState::Failing) => Readiness::ChecksFailing(format!(
                        "{CHECKS_FAIL}: {}",
                        those(CheckState::Failing)
                    )),
                    (_, state @ (CheckState::Pending | CheckState::Unknown)) => {
                        Readiness::Waiting(format!("its checks are {state}: {}", those(state)))
                    }
                    _ => self.last_look(&mut OpenChange::new(&home.app, &opened)?)?,
                },
            );
        };
        // The branch may have been pushed to here or on `origin`, where it need not exist.
        let branch = branch.trim_start_matches("origin/");
        let moved = head_on_origin(repo, branch)
            .into_iter()
            .chain(repo.resolve(branch).ok().map(|(_, head)| head))
            .find(|head| !repo.is_ancestor(head, &pick.head));
        match moved {
            _ if repo.is_ancestor(&pick.head, &home.change.base_tip) => Ok(Readiness::Landed),
            Some(head) => Ok(Readiness::Moved(head)),
            None => self.last_look(&mut self.open_entry(pick)?),
        }
    }

    fn merge(
        &mut self,
        onto: &CommitId,
        pick: &QueueEntry,
    ) -> Result<Result<CommitId, Vec<RepoPath>>> {
        let repo = &self.home.repo;
        if repo.is_ancestor(onto, &pick.head) {
            return Ok(Ok(pick.head.clone()));
        }
        let name = if let Target::Range { head, .. } = &pick.target {
            head.clone()
        } else {
            pick.target.to_string()
        };
        repo.merge(onto, &pick.head)?.map_or_else(
            |paths| Ok(Err(paths)),
            |tree| {
                repo.write_commit(
                    &tree,
                    &[onto.clone(), pick.head.clone()],
                    &format!("Merge {name}\n"),
                )
                .map(Ok)
            },
        )
    }

    fn gate(
        &mut self,
        base: &CommitId,
        merged: &CommitId,
        picks: &[&QueueEntry],
    ) -> Result<BatchResult> {
        // Each set of picks has scratch space of its own, since no change may use a cache that another could write.
        let mut gated = fix::derived_change(
            &self.open_entry(picks[0])?,
            &format!(
                "land {}",
                digest(picks.iter().map(|pick| pick.key.as_str()))
            ),
            base,
            merged,
        )?;
        let mut runs = fix::run_gate(&mut gated, self.watch)?;
        if self.permissions.fetch && runs.iter().any(|run| run.wants_fetch.is_some()) {
            verify::verify(
                &mut gated,
                &VerifyRequest::Change,
                VerifyOptions {
                    fetch: true,
                    ..VerifyOptions::default()
                },
                self.watch,
            )?;
            runs = fix::run_gate(&mut gated, self.watch)?;
        }
        let brief: Vec<Run> = runs
            .iter()
            .map(|run| Run {
                tests: Vec::new(),
                log: String::new(),
                ..run.clone()
            })
            .collect();
        picks.iter().try_for_each(|pick| {
            self.home
                .store
                .put(&GATE_RUNS, pick.key.as_str(), "", &brief)
        })?;
        let (known, touched) = (self.quarantined()?, self.home.repo.files(base, merged)?);
        for (run, test) in runs
            .iter()
            .flat_map(|run| run.tests.iter().map(move |test| (run, test)))
            .filter(|(_, test)| test.class == TestClass::Flaky && !known.contains(&test.name))
        {
            if test.base == TestStatus::Absent
                || (test.base != TestStatus::Flaky
                    && touched
                        .iter()
                        .any(|file| test.name.starts_with(&format!("{}::", file.path))))
            {
                return Ok(BatchResult::Fail {
                    reason: format!("it makes {} flaky", test.name),
                    evidence: test.detail.clone(),
                });
            }
            self.quarantine(run, test)?;
        }
        Ok(
            match gate::judge(
                &runs,
                &Allowances {
                    quarantined: &self.quarantined()?,
                    ..Allowances::default()
                },
            ) {
                Judgement::Pass => BatchResult::Pass,
                Judgement::Fail { reason, evidence } => BatchResult::Fail { reason, evidence },
                Judgement::Refused(why) => {
                    BatchResult::Unjudged(format!("the base itself is red: {why}"))
                }
                Judgement::Unjudged(why) => BatchResult::Unjudged(why),
            },
        )
    }

    fn lands_singly(&self) -> bool {
        self.home.change.pull.is_some()
    }

    fn land(&mut self, steps: &[MergeStep], picks: &[QueueEntry]) -> Result<Vec<LandResult>> {
        let Some((first, last)) = steps.first().zip(steps.last()) else {
            return Ok(Vec::new());
        };
        if !self.lands_singly() {
            return match self.home.repo.push(
                "origin",
                &self.base_name,
                &first.before,
                &last.after,
                None,
            ) {
                Ok(()) => Ok(vec![LandResult::Landed; steps.len()]),
                Err(_) if self.base()? != first.before => Ok(vec![LandResult::Stale]),
                Err(error) => Ok(vec![
                    LandResult::Waiting(format!(
                        "the push was refused: {}",
                        one_line(&error.message)
                    ));
                    steps.len()
                ]),
            };
        }
        let mut landings = Vec::new();
        for step in steps {
            let (pick, tip) = (&picks[step.pick], self.base()?);
            let open = self.open_entry(pick)?;
            let (forge, pull) = forge_and_pull(&open)?;
            if forge.pull(&pull.repo, pull.number)?.base_name != self.base_name {
                landings.push(LandResult::Stale);
                break;
            }
            let landing = match self.enqueue(&open, pick)? {
                Some(why) => {
                    landings.push(LandResult::Waiting(why));
                    continue;
                }
                // GitHub guards the head but not the base, so the base is compared at the last moment.
                None if self.home.repo.tree_id(&tip)?
                    != self.home.repo.tree_id(&step.before)? =>
                {
                    LandResult::Stale
                }
                None => match forge.merge(
                    &pull,
                    &pick.head,
                    self.home.app.settings.github.merge_method,
                ) {
                    Ok(()) => LandResult::Landed,
                    Err(WriteError::Refused(error)) => LandResult::Waiting(error.message),
                    // The next pass asks how it stands before anything is sent again.
                    Err(_) => LandResult::Stale,
                },
            };
            landings.push(landing.clone());
            if landing != LandResult::Landed {
                break;
            }
        }
        Ok(landings)
    }

    fn repair(&mut self, base: &CommitId, pick: &QueueEntry) -> Result<land::RepairResult> {
        let mut open = self.open_entry(pick)?;
        if open.app.settings.agent.command.is_empty() || fix::forbids_fixes(&open)? {
            return Ok(land::RepairResult::NoFixer);
        }
        let (start, conflicts) = open.repo.merge_with_markers(&pick.head, base)?;
        let task = match self
            .merge(base, pick)?
            .map(|merged| self.gate(base, &merged, &[pick]))
        {
            Ok(Ok(BatchResult::Pass)) => return Ok(land::RepairResult::Unchanged),
            Ok(Ok(BatchResult::Unjudged(_))) => return Ok(land::RepairResult::NoFixer),
            Ok(Ok(BatchResult::Fail { reason, evidence })) => prompts::fenced(
                "Merged with its base, this change fails",
                &format!("{reason}\n{evidence}"),
            ),
            Ok(Err(error)) => return Err(error),
            Err(_) => prompts::fenced(
                "Resolve the conflict markers in these files, keeping the intent of both sides",
                &conflicts.join("\n"),
            ),
        };
        let parents = [pick.head.clone()]
            .into_iter()
            .chain((!open.repo.is_ancestor(base, &pick.head)).then(|| base.clone()))
            .collect();
        let message = format!(
            "{} {}\n",
            if conflicts.is_empty() {
                "Mend the change for"
            } else {
                "Merge"
            },
            self.base_name
        );
        let is_only_a_merge = !conflicts.is_empty();
        let repair = RepairTask {
            start,
            parents,
            baseline: base.clone(),
            task,
            message,
            proofs: Vec::new(),
            to_mend: Vec::new(),
            quarantined: self.quarantined()?,
            conflicts,
        };
        Ok(
            match fix::repair_in_rounds(&mut open, &repair, self.permissions, self.watch) {
                Ok(fixed) if fixed.passed => land::RepairResult::Ready(
                    fixed.commit,
                    if is_only_a_merge && fixed.rounds.len() == 1 {
                        Attempt::Merged
                    } else {
                        Attempt::Fixed
                    },
                ),
                Ok(fixed) => land::RepairResult::GaveUp {
                    reason: format!("the fixer gave up: {}", fixed.reason),
                    evidence: if fixed.evidence.is_empty() {
                        pick.evidence.clone()
                    } else {
                        fixed.evidence
                    },
                },
                Err(error) if error.message.starts_with("the agent") => {
                    land::RepairResult::GaveUp {
                        reason: error.message,
                        evidence: format!("{}\n{}", pick.reason, pick.evidence),
                    }
                }
                Err(error) => return Err(error),
            },
        )
    }

    fn push(&mut self, pick: &QueueEntry, commit: &CommitId) -> Result<Result<(), String>> {
        let open = self.open_entry(pick)?;
        let handback = fix::make_handback(&open, commit)?;
        let pushed = if (self.consent)(&handback) {
            fix::push_fix(&open, commit)
        } else {
            Err(Error::unfinished("you declined it"))
        };
        let Err(error) = pushed else {
            return Ok(Ok(()));
        };
        Ok(Err(format!(
            "its fix passes, but was not pushed ({}); `tribunal land apply {}` takes it",
            one_line(&clip(&error.message, 200)),
            fix::keep_handback(&open, &handback)?.display()
        )))
    }

    fn save(&mut self, pick: &QueueEntry) -> Result<()> {
        // One that the maintainer removed during the run stays removed.
        let store = &self.home.store;
        store.transaction(|| {
            store
                .get(&PICKS, &self.name, pick.key.as_str())?
                .map_or(Ok(()), |_| {
                    store.set(&PICKS, &self.name, pick.key.as_str(), pick)
                })
        })
    }
}
