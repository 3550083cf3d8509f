//! What the runs of each change in the backlog show.
//!
//! Asking the gate means reading all of a change's records, so its answer is cached until more records are appended.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::app::application::App;
use crate::app::open::{self, ResolvedChange};
use crate::app::open_change::OpenChange;
use crate::app::slots::{PULL, UNFINISHED};
use crate::app::verify::{CHECKS_WORK, TESTS_WORK};
use crate::domain::backlog::{BacklogRow, RowResult, RowResults};
use crate::domain::claim::Claim;
use crate::domain::ids::{ChangeKey, CommitId};
use crate::domain::log::LogEntry;
use crate::domain::run::Run;
use crate::domain::target::Target;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::store::{Slot, Store};

const GATE_ANSWERS: Slot<GateAnswer> = Slot::cache("gate-answer");

/// The gate's answer for one change, and what that answer was based on.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct GateAnswer {
    head: CommitId,
    base_name: String,
    last_records: LastRecords,
    result: RowResult,
}

impl GateAnswer {
    fn is_for(&self, row: &BacklogRow) -> bool {
        self.head == row.head && self.base_name == row.base_name
    }
}

/// For each kind of record that the gate depends on, the store's number for a change's newest one.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct LastRecords {
    run: i64,
    claim: i64,
    log_entry: i64,
}

impl LastRecords {
    /// The numbers as they are now. `None` if the change has never been run.
    fn updated(mut self, store: &Store, key: &ChangeKey) -> Result<Option<Self>> {
        store.appended::<Run>(key, &mut self.run)?;
        if self.run == 0 {
            return Ok(None);
        }
        store.appended::<Claim>(key, &mut self.claim)?;
        store.appended::<LogEntry>(key, &mut self.log_entry)?;
        Ok(Some(self))
    }
}

/// The results as they were last worked out. This is quick enough for a first frame.
pub(super) fn stored_results(store: &Store) -> Result<RowResults> {
    results_from(store, stored_answers(store)?)
}

/// The results of `rows` as the store has them now. It never uses the network.
pub fn current_results(app: &Arc<App>, rows: &[BacklogRow]) -> Result<RowResults> {
    let store = app.store()?;
    let mut stored = stored_answers(&store)?;
    let mut answers = HashMap::new();
    for row in rows {
        if let Some(answer) = current_answer(app, &store, row, stored.remove(&row.key))? {
            answers.insert(row.key.clone(), answer);
        }
    }
    results_from(&store, answers)
}

/// The result of a change whose verification has just run to its end.
pub(super) fn result_of(open: &mut OpenChange) -> Result<RowResult> {
    let finding_set = open.finding_set()?;
    let result = RowResult::of(&open.change, &finding_set);
    with_unfinished_work(&open.store, &open.change.key, &open.change.head, result)
}

fn stored_answers(store: &Store) -> Result<HashMap<ChangeKey, GateAnswer>> {
    let all = store.everywhere(&GATE_ANSWERS)?.into_iter();
    Ok(all
        .map(|stored| (ChangeKey::new(stored.scope), stored.value))
        .collect())
}

/// `None` if the change has never been run.
fn current_answer(
    app: &Arc<App>,
    store: &Store,
    row: &BacklogRow,
    stored: Option<GateAnswer>,
) -> Result<Option<GateAnswer>> {
    let known = stored
        .as_ref()
        .map_or_else(LastRecords::default, |answer| answer.last_records);
    // These are read before the gate is asked, so that a record that arrives meanwhile counts as new next time.
    let Some(last_records) = known.updated(store, &row.key)? else {
        return Ok(None);
    };
    if let Some(answer) = stored
        && answer.is_for(row)
        && known == last_records
    {
        return Ok(Some(answer));
    }
    let answer_with = |result| GateAnswer {
        head: row.head.clone(),
        base_name: row.base_name.clone(),
        last_records,
        result,
    };
    match ask_gate(app, store, row) {
        Ok(result) => {
            let answer = answer_with(result);
            store.set(&GATE_ANSWERS, row.key.as_str(), "", &answer)?;
            Ok(Some(answer))
        }
        // One change that cannot be read must not hide the results of the others.
        Err(error) => {
            let reason = format!("its runs could not be read: {}", error.message);
            Ok(Some(answer_with(RowResult::inconclusive(reason))))
        }
    }
}

fn ask_gate(app: &Arc<App>, store: &Store, row: &BacklogRow) -> Result<RowResult> {
    let resolved = resolve_without_network(app, store, row)?;
    if resolved.change.head != row.head || resolved.change.base_name != row.base_name {
        return Ok(RowResult::default());
    }
    let finding_set = OpenChange::connect(app, &resolved)?.finding_set()?;
    Ok(RowResult::of(&resolved.change, &finding_set))
}

pub(super) fn resolve_without_network(
    app: &App,
    store: &Store,
    row: &BacklogRow,
) -> Result<ResolvedChange> {
    if !matches!(row.target, Target::Pull { .. }) {
        return open::resolve_fresh(app, &row.target);
    }
    let Some((change, git_dir)) = store.get(&PULL, row.key.as_str(), "")? else {
        return Err(Error::unfinished(
            "the pull request must be opened again first",
        ));
    };
    open::with_rules(app, &Repo::open(&git_dir)?, change)
}

fn results_from(store: &Store, answers: HashMap<ChangeKey, GateAnswer>) -> Result<RowResults> {
    let mut results = RowResults::default();
    for (key, answer) in answers {
        let result = with_unfinished_work(store, &key, &answer.head, answer.result)?;
        results.insert(key, answer.head, result);
    }
    Ok(results)
}

/// Runs are stored as they end, so a verification that was stopped can leave only passing runs behind.
fn with_unfinished_work(
    store: &Store,
    key: &ChangeKey,
    head: &CommitId,
    result: RowResult,
) -> Result<RowResult> {
    for name in [TESTS_WORK, CHECKS_WORK] {
        if let Some((unfinished_head, reason)) = store.get(&UNFINISHED, key.as_str(), name)?
            && unfinished_head == *head
        {
            return Ok(result.unfinished(&reason));
        }
    }
    Ok(result)
}
