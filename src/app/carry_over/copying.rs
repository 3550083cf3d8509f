//! Copies findings from one change to another, with their decisions, proofs and answers. Doing it again adds nothing.

use serde_json::json;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::app::import;
use crate::app::open_change::OpenChange;
use crate::app::slots::{ANSWERS, PROOFS, TYPING, VIEWED};
use crate::domain::anchor::Pin;
use crate::domain::claim::{Claim, Origin};
use crate::domain::ids::{ChangeKey, FindingId, digest};
use crate::domain::log::{DecisionLog, LogEntry, LogEvent};
use crate::domain::run::{Run, RunKind};
use crate::error::Result;
use crate::store::{Slot, Stored};

/// Digests of each finding's decisions: as they last were in each other change, and as they were last copied here.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct CopiedDecisions {
    last_seen: BTreeMap<String, BTreeMap<FindingId, String>>,
    last_copied: BTreeMap<FindingId, String>,
}

const COPIED_DECISIONS: Slot<CopiedDecisions> = Slot::new("copied-decisions");
/// Named by the change that they came from. They are copied once, so that a deleted draft does not come back.
const COPIED_DRAFTS: Slot<bool> = Slot::new("copied-drafts");

/// `belongs` says whether something at a place is to be copied.
pub(super) fn copy_review(
    open: &mut OpenChange,
    from: &ChangeKey,
    mut belongs: impl FnMut(&mut OpenChange, &Pin) -> Result<bool>,
) -> Result<()> {
    let mut log = DecisionLog::default();
    for entry in open.store.appended::<LogEntry>(from, &mut 0)? {
        log.push(entry);
    }
    let events = log.current_events();
    let mut claims = Vec::new();
    for claim in open.store.appended::<Claim>(from, &mut 0)? {
        // What a run or a check raised, and nobody decided, is raised again if it still holds.
        let is_worth_keeping = claim.raw_finding.origin == Origin::Outside
            || events.contains_key(&claim.id)
            || events.contains_key(&claim.group);
        if is_worth_keeping && belongs(open, &claim.pin)? {
            claims.push(claim);
        }
    }
    let mut drafts = HashSet::new();
    for draft in open.store.all(&TYPING, from.as_str())? {
        if let Some(pin) = &draft.value.pin
            && belongs(open, pin)?
        {
            drafts.insert(draft.name);
        }
    }
    if claims.is_empty() && drafts.is_empty() {
        return Ok(());
    }
    open.write(|open| {
        open.catch_up()?;
        let ids: HashSet<FindingId> = claims.iter().map(|claim| claim.id.clone()).collect();
        copy_decisions(open, from, &claims, &events)?;
        copy_new_claims(open, from, claims)?;
        copy_slot(open, from, &PROOFS, |proof| {
            ids.contains(&FindingId::new(&proof.name))
        })?;
        copy_slot(open, from, &ANSWERS, |answer| ids.contains(&answer.value.0))?;
        if open
            .store
            .get(&COPIED_DRAFTS, open.key(), from.as_str())?
            .is_none()
        {
            copy_slot(open, from, &TYPING, |draft| drafts.contains(&draft.name))?;
            copy_slot(open, from, &VIEWED, |_| true)?;
            open.store
                .put(&COPIED_DRAFTS, open.key(), from.as_str(), &true)?;
        }
        Ok(())
    })
}

/// A decision that was made here first stands, until the other change's decision changes.
fn copy_decisions(
    open: &OpenChange,
    from: &ChangeKey,
    claims: &[Claim],
    events: &HashMap<&FindingId, Vec<LogEvent>>,
) -> Result<()> {
    let digest_of = |events: &Vec<LogEvent>| digest([json!(events).to_string()]);
    let mut copied = open
        .store
        .get(&COPIED_DECISIONS, open.key(), "")?
        .unwrap_or_default();
    let last_seen = copied.last_seen.entry(from.to_string()).or_default();
    let own_events = open.records.log.current_events();
    for (id, events) in claims
        .iter()
        .filter_map(|claim| Some((&claim.id, events.get(&claim.id)?)))
    {
        let theirs = digest_of(events);
        let ours = own_events.get(id).map(digest_of);
        let is_news = match last_seen.insert(id.clone(), theirs.clone()) {
            Some(earlier) => earlier != theirs,
            None => ours.is_none() || ours.as_ref() == copied.last_copied.get(id),
        };
        if is_news && ours.as_ref() != Some(&theirs) {
            open.store
                .append(&open.change.key, [&LogEntry::Step(events.clone())])?;
            copied.last_copied.insert(id.clone(), theirs);
        }
    }
    open.store.set(&COPIED_DECISIONS, open.key(), "", &copied)
}

/// The runs about them come too, since they tell whether a finding has been addressed.
fn copy_new_claims(open: &mut OpenChange, from: &ChangeKey, mut claims: Vec<Claim>) -> Result<()> {
    let known: HashSet<&FindingId> = open.records.claims.iter().map(|claim| &claim.id).collect();
    claims.retain(|claim| !known.contains(&claim.id));
    if claims.is_empty() {
        return Ok(());
    }
    let mut runs: Vec<Run> = open.store.appended(from, &mut 0)?;
    let mut later_subjects = HashSet::new();
    runs.reverse();
    runs.retain(|run| {
        claims.iter().any(|claim| run.is_about(claim))
            && (run.kind == RunKind::Proof || later_subjects.insert(run.subject.clone()))
    });
    open.store.append(&open.change.key, runs.iter().rev())?;
    import::append_claims(open, claims)
}

fn copy_slot<T: Serialize + DeserializeOwned>(
    open: &OpenChange,
    from: &ChangeKey,
    slot: &Slot<T>,
    is_wanted: impl Fn(&Stored<T>) -> bool,
) -> Result<()> {
    for stored in open
        .store
        .all(slot, from.as_str())?
        .into_iter()
        .filter(is_wanted)
    {
        if open.store.get(slot, open.key(), &stored.name)?.is_none() {
            open.store
                .put(slot, open.key(), &stored.name, &stored.value)?;
        }
    }
    Ok(())
}
