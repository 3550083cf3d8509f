//! Drops incoming findings that are already stored, so that importing something again adds nothing.

use super::batch::IncomingFinding;
use std::collections::{HashMap, HashSet};

use super::placing::{PlacedFinding, StoredClaim};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{Origin, RawFinding};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;

/// Two findings with equal keys say the same thing about the same place.
#[derive(PartialEq, Eq, Hash)]
struct RepeatKey<'a> {
    source: &'a str,
    title: &'a str,
    body: &'a str,
    rule: Option<&'a str>,
    occurrence: Option<u32>,
    severity: u8,
    confidence_bits: Option<u64>,
    anchor: &'a Anchor,
}

impl<'a> RepeatKey<'a> {
    fn at(raw_finding: &'a RawFinding, anchor: &'a Anchor) -> Self {
        Self {
            source: &raw_finding.source,
            title: &raw_finding.title,
            body: &raw_finding.body,
            rule: raw_finding.rule.as_deref(),
            occurrence: raw_finding.occurrence,
            severity: raw_finding.severity as u8,
            confidence_bits: raw_finding.confidence.map(f64::to_bits),
            anchor,
        }
    }

    /// The key with the place that the source gave, even if the code has moved since.
    fn as_written(raw_finding: &'a RawFinding) -> Self {
        Self::at(raw_finding, &raw_finding.anchor)
    }
}

/// Numbers the findings that differ only in their column. A number outlasts a change of indentation.
pub(super) fn number_occurrences(incoming: &mut [IncomingFinding]) {
    let mut columns_seen: HashMap<RepeatKey<'_>, HashMap<u32, u32>> = HashMap::new();
    let mut occurrences = Vec::new();
    for (index, finding) in incoming.iter().enumerate() {
        let Some(column) = finding.column else {
            continue;
        };
        let columns = columns_seen
            .entry(RepeatKey::as_written(&finding.raw_finding))
            .or_default();
        let next = columns.len() as u32;
        occurrences.push((index, *columns.entry(column).or_insert(next)));
    }
    for (index, occurrence) in occurrences {
        incoming[index].raw_finding.occurrence = (occurrence > 0).then_some(occurrence);
    }
}

pub(super) fn without_repeats(
    mut placed: Vec<PlacedFinding>,
    stored: &[StoredClaim<'_>],
    finding_set: &FindingSet,
) -> Vec<PlacedFinding> {
    let identities: HashSet<_> = stored
        .iter()
        .filter_map(|stored| stored.claim.raw_finding.identity())
        .collect();
    placed.retain(|PlacedFinding { raw_finding, .. }| {
        let has_known_identity = raw_finding
            .identity()
            .is_some_and(|identity| identities.contains(&identity));
        !has_known_identity && !is_own_export(raw_finding, finding_set)
    });

    let mut repeats = repeats_by_content(&placed, stored).into_iter();
    placed.retain(|_| repeats.next() == Some(false));
    placed
}

/// Whether the finding comes from Tribunal's own output for this change.
fn is_own_export(raw_finding: &RawFinding, finding_set: &FindingSet) -> bool {
    let Some(id) = &raw_finding.exported_as else {
        return false;
    };
    finding_set
        .get(&FindingId::new(id))
        .is_some_and(|finding| finding.title() == raw_finding.title)
}

/// For each of `placed`, whether it repeats a stored claim or an earlier one of `placed`.
///
/// After a push, a new report gives a claim's current place, while an old report still gives its original place.
fn repeats_by_content(placed: &[PlacedFinding], stored: &[StoredClaim<'_>]) -> Vec<bool> {
    let by_original_place: HashMap<RepeatKey<'_>, &FindingId> = stored
        .iter()
        .map(|stored| {
            (
                RepeatKey::as_written(&stored.claim.raw_finding),
                &stored.claim.id,
            )
        })
        .collect();
    let is_old_report = placed.iter().all(|PlacedFinding { raw_finding, .. }| {
        raw_finding.origin == Origin::Outside
            && by_original_place.contains_key(&RepeatKey::as_written(raw_finding))
    });
    if is_old_report {
        return vec![true; placed.len()];
    }

    let by_current_place: HashMap<RepeatKey<'_>, &FindingId> = stored
        .iter()
        .map(|stored| {
            (
                RepeatKey::at(&stored.claim.raw_finding, &stored.current_anchor),
                &stored.claim.id,
            )
        })
        .collect();
    // If a claim is repeated at its current place, then the same words at its original place are a new finding.
    let repeated_at_current_place: HashSet<&FindingId> = placed
        .iter()
        .filter_map(|placed| by_current_place.get(&current_key(placed)).copied())
        .collect();

    let mut seen = HashSet::new();
    let mut repeats = Vec::with_capacity(placed.len());
    for finding in placed {
        if matches!(
            finding.raw_finding.origin,
            Origin::Maintainer | Origin::Run(_)
        ) {
            repeats.push(false);
            continue;
        }
        let key = current_key(finding);
        let is_at_original_place = by_original_place
            .get(&RepeatKey::as_written(&finding.raw_finding))
            .is_some_and(|id| !repeated_at_current_place.contains(id));
        let is_stored = is_at_original_place || by_current_place.contains_key(&key);
        repeats.push(is_stored || !seen.insert(key));
    }
    repeats
}

fn current_key(placed: &PlacedFinding) -> RepeatKey<'_> {
    RepeatKey::at(&placed.raw_finding, &placed.current_anchor)
}
