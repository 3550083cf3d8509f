//! Copies findings from one change to another, with their decisions, proofs and answers. Doing it again adds nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::Serialize;
use serde::de::DeserializeOwned;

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

/// For each finding that was copied, a digest of each version of its decisions that has been copied.
const COPIED_DECISIONS: Slot<BTreeMap<FindingId, BTreeSet<String>>> = Slot::new("copied-decisions");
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
    let mut events: HashMap<&FindingId, Vec<LogEvent>> = HashMap::new();
    for event in log.in_force() {
        events
            .entry(event.finding())
            .or_default()
            .push(event.clone());
    }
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
    open.write(|open| {
        open.catch_up()?;
        let ids: HashSet<FindingId> = claims.iter().map(|claim| claim.id.clone()).collect();
        copy_decisions(open, &claims, &events)?;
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

fn copy_decisions(
    open: &OpenChange,
    claims: &[Claim],
    events: &HashMap<&FindingId, Vec<LogEvent>>,
) -> Result<()> {
    let mut copied = open
        .store
        .get(&COPIED_DECISIONS, open.key(), "")?
        .unwrap_or_default();
    let decided_here: HashSet<&FindingId> =
        open.records.log.in_force().map(LogEvent::finding).collect();
    for (id, events) in claims
        .iter()
        .filter_map(|claim| events.get_key_value(&claim.id))
    {
        let versions = copied.entry((*id).clone()).or_default();
        let was_decided_here_first = versions.is_empty() && decided_here.contains(id);
        let version = digest([serde_json::to_vec(events).map_err(std::io::Error::from)?]);
        if versions.insert(version) && !was_decided_here_first {
            open.store
                .append(&open.change.key, [&LogEntry::Step(events.clone())])?;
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
