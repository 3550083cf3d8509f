//! The yard in which the queue's rules act on real remotes.

use super::{Consent, GATE_RUNS, PICKS, QUARANTINE, Quarantined, head_on_origin};
use crate::app::Case;
use crate::app::fix::gate::{self, Allowances, Judgement};
use crate::app::fix::{Leave, Repair};
use crate::app::post::Postbag;
use crate::app::verify::{Options, Request, Watch};
use crate::domain::change::PullState;
use crate::domain::conversation::CheckState;
use crate::domain::defuse;
use crate::domain::ids::{CommitId, digest};
use crate::domain::issue::NewIssue;
use crate::domain::review::marker;
use crate::domain::run::{Class, Run, Status};
use crate::domain::target::Target;
use crate::domain::text::{clip, one_line, some_of};
use crate::domain::verdict::blockers;
use crate::error::{Error, Result};
use crate::forge::Unsent;
use crate::land::{self, Attempt, Gate, Landing, Pick, Standing, Step, Yard};
use crate::review::prompts;

pub(super) const CHECKS_FAIL: &str = "its checks fail";

pub(super) struct Remote<'a> {
    /// Any one of the picks, for its repository and forge.
    pub home: Case,
    pub targets: Vec<Target>,
    pub name: String,
    pub base_name: String,
    pub leave: Leave,
    pub consent: Consent<'a>,
    pub watch: Watch<'a>,
}

impl Remote<'_> {
    fn case_of(&self, pick: &Pick) -> Result<Case> {
        let mut case = Case::new(&self.home.app, &self.home.app.open_for_landing(pick)?)?;
        (case.change.head, case.rules) = (pick.head.clone(), self.home.rules.clone());
        Ok(case)
    }

    fn quarantined(&self) -> Result<Vec<String>> {
        Ok(self.home.store.all(&QUARANTINE, &self.name)?.into_iter().map(|stored| stored.name).collect())
    }

    /// A test whose issue has been closed counts again.
    pub(super) fn release_mended(&self) -> Result<()> {
        for stored in self.home.store.all(&QUARANTINE, &self.name)? {
            if let (Some(number), Ok((github, pull))) = (stored.value.issue, self.home.forge())
                && github.issue(&pull.repo, number)?.state == "closed"
            {
                self.home.store.remove(&QUARANTINE, &self.name, &stored.name)?;
            }
        }
        Ok(())
    }

    fn quarantine(&self, run: &Run, test: &crate::domain::run::TestResult) -> Result<()> {
        let (home, mut issue) = (&self.home, None);
        if let Ok((github, pull)) = home.forge() {
            // Its key names the base, so that a test which turns flaky again after its issue closed gets a new one.
            let mark = marker("flaky", &digest([&self.name, &test.name, run.base.as_str()]));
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
            let receipt = Postbag { store: &home.store, scope: &self.name }.file_issue(&github, &pull, &new)?;
            issue = receipt.url.rsplit('/').next().and_then(|number| number.parse().ok());
        }
        home.store.put(&QUARANTINE, &self.name, &test.name, &Quarantined { test: test.name.clone(), issue })
    }

    /// What stands against a pick that is otherwise ready: a ruling since it was picked, or commits that nobody picked.
    fn last_look(&self, case: &mut Case) -> Result<Standing> {
        Ok(if blockers(&case.docket()?) > 0 {
            Standing::Waiting("it has a blocker; drop its confirmed and escalated errors once they are fixed".into())
        } else if case.change.pull.is_none() && !case.repo.is_within(&case.change.base, &self.home.change.base_tip) {
            Standing::Waiting(format!(
                "it starts from commits of {} that `origin` lacks; push those first",
                self.base_name
            ))
        } else {
            Standing::Ready
        })
    }

    /// Where the forge has a merge queue of its own, hands the pick to that.
    fn enqueue(&self, case: &Case, pick: &Pick) -> Result<Option<String>> {
        let (github, pull) = case.forge()?;
        let Some((node, is_queued)) = github.merge_queue(&pull)? else { return Ok(None) };
        match if is_queued { Ok(()) } else { github.enqueue(&node, &pick.head) } {
            Ok(()) => Ok(Some("it is in GitHub's merge queue".into())),
            Err(Unsent::Refused(_, error)) => Ok(Some(error.message)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Yard for Remote<'_> {
    fn base(&mut self) -> Result<CommitId> {
        let home = &mut self.home;
        let tip = match home.change.pull {
            Some(_) => {
                // Any pick that still has this base will do. One that was moved to another is held, and not gated.
                let mut opened = self.targets.iter().map(|target| home.app.open_pull(target, true));
                let found =
                    opened.find(|opened| opened.as_ref().map_or(true, |(_, facts)| facts.base_name == self.base_name));
                found.transpose()?.map_or_else(|| home.change.base_tip.clone(), |(opened, _)| opened.change.base_tip)
            }
            None => {
                let fetched =
                    home.repo.fetch("origin", &[(&format!("refs/heads/{}", self.base_name), "land/base")], None);
                fetched.map_err(|error| {
                    error.hint("Local branches land by a push to `origin`, which must have the base branch.")
                })?;
                home.repo.fetched("land/base").ok_or_else(|| Error::unfinished("the base was not fetched"))?
            }
        };
        home.change.base_tip = tip.clone();
        home.rules = home.app.opened(&home.repo, home.change.clone())?.rules;
        Ok(tip)
    }

    fn standing(&mut self, pick: &Pick) -> Result<Standing> {
        let (home, repo) = (&self.home, &self.home.repo);
        let Target::Range { head: branch, .. } = &pick.target else {
            let (opened, facts) = home.app.open_pull(&pick.target, false)?;
            let checks = home.app.github(&facts.pull.host)?.checks(&facts.pull.repo, &pick.head);
            let those = |state| {
                some_of(
                    &checks.iter().filter(|check| check.state == state).map(|check| &check.name).collect::<Vec<_>>(),
                )
            };
            return Ok(match (facts.pull.state, crate::domain::conversation::overall(&checks)) {
                (PullState::Merged, _) => Standing::Landed,
                (PullState::Closed, _) => Standing::Closed,
                _ if opened.change.head != pick.head => Standing::Moved(opened.change.head),
                _ if facts.base_name != self.base_name => {
                    Standing::Waiting(format!("its base is now {}, which needs a new pick", facts.base_name))
                }
                (PullState::Draft, _) => Standing::Waiting("it is a draft".into()),
                (_, CheckState::Failing) => {
                    Standing::ChecksFailing(format!("{CHECKS_FAIL}: {}", those(CheckState::Failing)))
                }
                (_, state @ (CheckState::Pending | CheckState::Unknown)) => {
                    Standing::Waiting(format!("its checks are {state}: {}", those(state)))
                }
                _ => self.last_look(&mut Case::new(&home.app, &opened)?)?,
            });
        };
        // The branch may have been pushed to here or on `origin`, where it need not exist.
        let branch = branch.trim_start_matches("origin/");
        let moved = head_on_origin(repo, branch)
            .into_iter()
            .chain(repo.resolve(branch).ok().map(|(_, head)| head))
            .find(|head| !repo.is_within(head, &pick.head));
        match moved {
            _ if repo.is_within(&pick.head, &home.change.base_tip) => Ok(Standing::Landed),
            Some(head) => Ok(Standing::Moved(head)),
            None => self.last_look(&mut self.case_of(pick)?),
        }
    }

    fn merge(&mut self, onto: &CommitId, pick: &Pick) -> Result<Result<CommitId, Vec<String>>> {
        let repo = &self.home.repo;
        if repo.is_within(onto, &pick.head) {
            return Ok(Ok(pick.head.clone()));
        }
        let name = if let Target::Range { head, .. } = &pick.target { head.clone() } else { pick.target.to_string() };
        repo.merge(onto, &pick.head)?.map_or_else(
            |paths| Ok(Err(paths)),
            |tree| repo.write_commit(&tree, &[onto.clone(), pick.head.clone()], &format!("Merge {name}\n")).map(Ok),
        )
    }

    fn gate(&mut self, base: &CommitId, merged: &CommitId, picks: &[&Pick]) -> Result<Gate> {
        // Each set of picks has scratch space of its own, since no change may use a cache that another could write.
        let mut gated = self.case_of(picks[0])?.derived(
            &format!("land {}", digest(picks.iter().map(|pick| pick.key.as_str()))),
            base,
            merged,
        )?;
        let mut runs = gated.run_gate(self.watch)?;
        if self.leave.fetch && runs.iter().any(|run| run.wants_fetch.is_some()) {
            gated.verify(&Request::Change, Options { fetch: true, ..Options::default() }, self.watch)?;
            runs = gated.run_gate(self.watch)?;
        }
        let brief: Vec<Run> =
            runs.iter().map(|run| Run { tests: Vec::new(), log: String::new(), ..run.clone() }).collect();
        picks.iter().try_for_each(|pick| self.home.store.put(&GATE_RUNS, pick.key.as_str(), "", &brief))?;
        let (known, touched) = (self.quarantined()?, self.home.repo.files(base, merged)?);
        for (run, test) in runs
            .iter()
            .flat_map(|run| run.tests.iter().map(move |test| (run, test)))
            .filter(|(_, test)| test.class == Class::Flaky && !known.contains(&test.name))
        {
            if test.base == Status::Absent
                || (test.base != Status::Flaky
                    && touched.iter().any(|file| test.name.starts_with(&format!("{}::", file.path))))
            {
                return Ok(Gate::Fail {
                    reason: format!("it makes {} flaky", test.name),
                    evidence: test.detail.clone(),
                });
            }
            self.quarantine(run, test)?;
        }
        Ok(match gate::judge(&runs, &Allowances { quarantined: &self.quarantined()?, ..Allowances::default() }) {
            Judgement::Pass => Gate::Pass,
            Judgement::Fail { reason, evidence } => Gate::Fail { reason, evidence },
            Judgement::Refused(why) => Gate::Unjudged(format!("the base itself is red: {why}")),
            Judgement::Unjudged(why) => Gate::Unjudged(why),
        })
    }

    fn lands_singly(&self) -> bool {
        self.home.change.pull.is_some()
    }

    fn land(&mut self, steps: &[Step], picks: &[Pick]) -> Result<Vec<Landing>> {
        let Some((first, last)) = steps.first().zip(steps.last()) else { return Ok(Vec::new()) };
        if !self.lands_singly() {
            return match self.home.repo.push("origin", &self.base_name, &first.before, &last.after, None) {
                Ok(()) => Ok(vec![Landing::Landed; steps.len()]),
                Err(_) if self.base()? != first.before => Ok(vec![Landing::Stale]),
                Err(error) => Ok(vec![
                    Landing::Waiting(format!("the push was refused: {}", one_line(&error.message)));
                    steps.len()
                ]),
            };
        }
        let mut landings = Vec::new();
        for step in steps {
            let (pick, tip) = (&picks[step.pick], self.base()?);
            let case = self.case_of(pick)?;
            let (github, pull) = case.forge()?;
            if github.pull(&pull.repo, pull.number)?.base_name != self.base_name {
                landings.push(Landing::Stale);
                break;
            }
            let landing = match self.enqueue(&case, pick)? {
                Some(why) => {
                    landings.push(Landing::Waiting(why));
                    continue;
                }
                // GitHub guards the head but not the base, so the base is compared at the last moment.
                None if self.home.repo.tree_id(&tip)? != self.home.repo.tree_id(&step.before)? => Landing::Stale,
                None => match github.merge(&pull, &pick.head, self.home.app.settings.github.merge_method) {
                    Ok(()) => Landing::Landed,
                    Err(Unsent::Refused(status, error)) if status != 409 => Landing::Waiting(error.message),
                    // The next pass asks how it stands before anything is sent again.
                    Err(_) => Landing::Stale,
                },
            };
            landings.push(landing.clone());
            if landing != Landing::Landed {
                break;
            }
        }
        Ok(landings)
    }

    fn repair(&mut self, base: &CommitId, pick: &Pick) -> Result<land::Repair> {
        let mut case = self.case_of(pick)?;
        if case.app.settings.agent.command.is_empty() || case.forbids_fixes()? {
            return Ok(land::Repair::NoFixer);
        }
        let (start, conflicts) = case.repo.merge_with_markers(&pick.head, base)?;
        let task = match self.merge(base, pick)?.map(|merged| self.gate(base, &merged, &[pick])) {
            Ok(Ok(Gate::Pass)) => return Ok(land::Repair::Unchanged),
            Ok(Ok(Gate::Unjudged(_))) => return Ok(land::Repair::NoFixer),
            Ok(Ok(Gate::Fail { reason, evidence })) => {
                prompts::fenced("Merged with its base, this change fails", &format!("{reason}\n{evidence}"))
            }
            Ok(Err(error)) => return Err(error),
            Err(_) => prompts::fenced(
                "Resolve the conflict markers in these files, keeping the intent of both sides",
                &conflicts.join("\n"),
            ),
        };
        let parents = [pick.head.clone()]
            .into_iter()
            .chain((!case.repo.is_within(base, &pick.head)).then(|| base.clone()))
            .collect();
        let message =
            format!("{} {}\n", if conflicts.is_empty() { "Mend the change for" } else { "Merge" }, self.base_name);
        let is_only_a_merge = !conflicts.is_empty();
        let repair = Repair {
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
        Ok(match case.mend(&repair, self.leave, self.watch) {
            Ok(mended) if mended.passed => land::Repair::Ready(
                mended.commit,
                if is_only_a_merge && mended.rounds.len() == 1 { Attempt::Merged } else { Attempt::Fixed },
            ),
            Ok(mended) => land::Repair::GaveUp {
                reason: format!("the fixer gave up: {}", mended.reason),
                evidence: if mended.evidence.is_empty() { pick.evidence.clone() } else { mended.evidence },
            },
            Err(error) if error.message.starts_with("the agent") => {
                land::Repair::GaveUp { reason: error.message, evidence: format!("{}\n{}", pick.reason, pick.evidence) }
            }
            Err(error) => return Err(error),
        })
    }

    fn push(&mut self, pick: &Pick, commit: &CommitId) -> Result<Result<(), String>> {
        let case = self.case_of(pick)?;
        let handback = case.handback(commit)?;
        let pushed =
            if (self.consent)(&handback) { case.push_fix(commit) } else { Err(Error::unfinished("you declined it")) };
        let Err(error) = pushed else { return Ok(Ok(())) };
        Ok(Err(format!(
            "its fix passes, but was not pushed ({}); `tribunal land apply {}` takes it",
            one_line(&clip(&error.message, 200)),
            case.keep_handback(&handback)?.display()
        )))
    }

    fn save(&mut self, pick: &Pick) -> Result<()> {
        // One that the maintainer removed during the run stays removed.
        let store = &self.home.store;
        store.transaction(|| {
            store
                .get(&PICKS, &self.name, pick.key.as_str())?
                .map_or(Ok(()), |_| store.set(&PICKS, &self.name, pick.key.as_str(), pick))
        })
    }
}
