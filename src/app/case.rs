//! One thread's hold on an open change: its papers from the store, and the writes that add to them.

use std::rc::Rc;
use std::sync::Arc;

use super::slots::{CONVERSATION, PULL, SEEN, Seen, UNDECIDED, UNFINISHED};
use super::{App, Opened};
use crate::config::Rules;
use crate::domain::answer::Answer;
use crate::domain::backlog::Undecided;
use crate::domain::change::Change;
use crate::domain::claim::Claim;
use crate::domain::confidence::Record;
use crate::domain::conversation::overall;
use crate::domain::docket::{Docket, Papers};
use crate::domain::finding::State;
use crate::domain::ids::{CommitId, FindingId, digest};
use crate::domain::log::{Entry, Log};
use crate::domain::run::Run;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::locator::{Locator, Span};
use crate::ingest::Reading;
use crate::ingest::admit::Clerk;
use crate::store::Store;

pub struct Case {
    pub app: Arc<App>,
    pub change: Change,
    pub rules: Rules,
    /// The forge did not answer, and the change is as it was last read.
    pub is_offline: bool,
    pub(super) repo: Repo,
    pub(super) store: Rc<Store>,
    pub(super) locator: Locator,
    pub(super) read: Read,
    /// Read once, so that deciding one finding does not reshuffle the others.
    record: Record,
}

/// What has been read from the store so far.
#[derive(Default)]
pub(super) struct Read {
    claims: Vec<Arc<Claim>>,
    pub log: Log,
    pub runs: Vec<Arc<Run>>,
    answers: Vec<Answer>,
    cursors: [i64; 4],
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Imported {
    /// New findings.
    pub added: usize,
    /// How many of those are below the floor.
    pub below_floor: usize,
    /// Claims that joined a finding which another claim leads.
    pub merged: usize,
    /// Claims that were on file already.
    pub known: usize,
    #[serde(skip)]
    pub ids: Vec<FindingId>,
}

impl Case {
    pub fn new(app: &Arc<App>, opened: &Opened) -> Result<Self> {
        let store = Rc::new(app.store()?);
        let mut record = Record::default();
        for outcome in store.outcomes()? {
            record.add(&outcome.source, outcome.rule.as_deref(), outcome.tally);
        }
        let Opened { change, rules, .. } = opened.clone();
        let repo = Repo::open(&opened.git_dir)?;
        let case = Self {
            app: app.clone(),
            change,
            rules,
            is_offline: opened.offline.is_some(),
            repo,
            store,
            locator: Locator::default(),
            read: Read::default(),
            record,
        };
        // Until the maintainer views or decides, the head that Tribunal first met is the one that a post is for.
        if case.seen()?.is_none() {
            case.mark_seen()?;
        }
        Ok(case)
    }

    pub(super) fn key(&self) -> &str {
        self.change.key.as_str()
    }

    pub fn opened(&self) -> Opened {
        Opened {
            change: self.change.clone(),
            rules: self.rules.clone(),
            git_dir: self.repo.git_dir().into(),
            cached_at: None,
            offline: None,
        }
    }

    /// The head that the change is known to have moved on to, without asking the forge.
    pub fn newer_head(&self) -> Option<CommitId> {
        let head = match self.change.pull {
            Some(_) => self.store.get(&PULL, self.key(), "").ok()??.0.head,
            None => self.repo.resolve(&self.change.head_name).ok()?.1,
        };
        (head != self.change.head).then_some(head)
    }

    pub fn span(&self) -> Span {
        Span::of(&self.change)
    }

    /// The findings and runs as the store has them now.
    pub fn docket(&mut self) -> Result<Docket> {
        self.catch_up()?;
        let Self { change, repo, locator, read, record, rules, .. } = self;
        let span = Span::of(change);
        let papers = Papers {
            change,
            claims: &read.claims,
            log: &read.log,
            runs: &read.runs,
            answers: &read.answers,
            record,
            floor: rules.floor,
        };
        Ok(Docket::new(&papers, |pin| locator.follow(repo, pin, &span)))
    }

    /// Reads what has been appended since the last look, and says whether there was anything.
    pub fn catch_up(&mut self) -> Result<bool> {
        let (store, key, mut cursors) = (&self.store, &self.change.key, self.read.cursors);
        let [claims_at, log_at, runs_at, answers_at] = &mut cursors;
        let (claims, entries, runs, answers): (Vec<Claim>, Vec<Entry>, Vec<Run>, Vec<Answer>) =
            store.snapshot(|| {
                Ok((
                    store.appended(key, claims_at)?,
                    store.appended(key, log_at)?,
                    store.appended(key, runs_at)?,
                    store.appended(key, answers_at)?,
                ))
            })?;
        self.read.answers.extend(answers);
        self.read.claims.extend(claims.into_iter().map(Arc::new));
        self.read.runs.extend(runs.into_iter().map(Arc::new));
        entries.into_iter().for_each(|entry| self.read.log.push(entry));
        Ok(std::mem::replace(&mut self.read.cursors, cursors) != cursors)
    }

    /// Runs `work` as the store's only writer. If it fails, nothing is saved and nothing of it is remembered.
    pub(super) fn write<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = self.store.clone().transaction(|| work(self));
        if result.is_err() {
            self.read = Read::default();
        }
        result
    }

    /// Files the remarks of `readings`: all of them, or on any failure none.
    pub fn import(&mut self, readings: Vec<Reading>) -> Result<Imported> {
        self.write(|case| {
            let mut imported = Imported::default();
            let mut docket = case.docket()?;
            for reading in readings {
                for (reviewer, why) in &reading.reviewers {
                    case.set_unfinished(reviewer, why.as_deref())?;
                }
                let offered = reading.incoming.len();
                let claims = case.admit(&docket, reading.incoming)?;
                imported.known += offered - claims.len();
                imported.merged += claims.iter().filter(|claim| claim.group != claim.id).count();
                imported
                    .ids
                    .extend(claims.iter().filter(|claim| claim.group == claim.id).map(|claim| claim.id.clone()));
                if !claims.is_empty() {
                    case.file(claims)?;
                    docket = case.docket()?;
                }
            }
            imported.added = imported.ids.len();
            imported.below_floor =
                imported.ids.iter().filter_map(|id| docket.get(id)).filter(|f| f.state == State::BelowFloor).count();
            case.note_undecided(&docket)?;
            Ok(imported)
        })
    }

    pub(super) fn admit(&mut self, docket: &Docket, incoming: Vec<crate::ingest::Incoming>) -> Result<Vec<Claim>> {
        let root = self.repo.work_tree().and_then(|root| root.canonicalize().ok());
        let folder = root
            .and_then(|root| Some(self.app.folder.strip_prefix(root).ok()?.to_str()?.to_owned()))
            .unwrap_or_default();
        let taken = self.read.claims.iter().map(|claim| claim.id.clone()).collect();
        Ok(Clerk { repo: &self.repo, locator: &mut self.locator, change: &self.change, docket, taken, folder: &folder }
            .admit(incoming))
    }

    /// Appends claims within a write, after the last has been read, so they need not be read back.
    pub(super) fn file(&mut self, claims: Vec<Claim>) -> Result<()> {
        let mut commits: Vec<_> = claims.iter().map(|claim| &claim.pin.commit).collect();
        commits.dedup();
        commits.into_iter().for_each(|commit| self.repo.keep(commit));
        self.read.cursors[0] = self.store.append(&self.change.key, &claims)?.unwrap_or(self.read.cursors[0]);
        self.read.claims.extend(claims.into_iter().map(Arc::new));
        Ok(())
    }

    /// Keeps the counts that the backlog shows.
    pub(super) fn note_undecided(&self, docket: &Docket) -> Result<()> {
        self.store.set(&UNDECIDED, self.key(), "", &Undecided::of(docket))
    }

    /// Records that a reviewer's or a run's work at this head did not finish, or with `None`, that it did.
    pub(super) fn set_unfinished(&self, who: &str, why: Option<&str>) -> Result<()> {
        match why {
            Some(why) => self.store.set(&UNFINISHED, self.key(), who, &(self.change.head.clone(), why.into())),
            None => self.store.remove(&UNFINISHED, self.key(), who),
        }
    }

    /// A sentence for each review or run that did not finish at this head.
    pub fn unfinished(&self) -> Result<Vec<String>> {
        let current =
            self.store.all(&UNFINISHED, self.key())?.into_iter().filter(|stored| stored.value.0 == self.change.head);
        Ok(current.map(|stored| format!("{} did not finish: {}", stored.name, stored.value.1)).collect())
    }

    pub(super) fn seen(&self) -> Result<Option<Seen>> {
        self.store.get(&SEEN, self.key(), "")
    }

    pub fn seen_head(&self) -> Result<Option<CommitId>> {
        Ok(self.seen()?.map(|seen| seen.head))
    }

    /// Takes the maintainer's word that they have reviewed `typed`, which must be the head.
    pub fn accept_head(&self, typed: &str) -> Result<()> {
        if typed.len() < 7 || !self.change.head.as_str().starts_with(&typed.to_lowercase()) {
            return Err(Error::unfinished(format!("the head is {}, not {typed}", self.change.head.short()))
                .hint("Look at it, and give seven or more of its digits."));
        }
        self.mark_seen()
    }

    /// The change as it stands, in the terms that a post compares.
    pub(super) fn sight(&self) -> Result<Seen> {
        let change = &self.change;
        let conversation = self.store.get(&CONVERSATION, self.key(), "")?;
        Ok(Seen {
            head: change.head.clone(),
            base_name: change.base_name.clone(),
            base_tip: change.base_tip.clone(),
            state: change.pull.as_ref().map(|pull| pull.state),
            description: digest([&change.title, &change.description]),
            context: conversation
                .map(|found| (overall(&found.checks), digest(found.issues.iter().map(|issue| format!("{issue:?}"))))),
        })
    }

    /// Records that the maintainer has this head in view, which makes it the one that a post is for.
    pub fn mark_seen(&self) -> Result<()> {
        self.repo.keep(&self.change.head);
        self.store.set(&SEEN, self.key(), "", &self.sight()?)
    }
}
