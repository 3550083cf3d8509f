//! Decides which finding each new claim joins. A *group* is the id of the finding that a claim belongs to.
//!
//! `domain::agreement` compares two claims. This file chooses which claims to compare, and adds the rules that depend
//! on their sources.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use super::placing::{PlacedFinding, StoredClaim};
use crate::domain::agreement::{NEAR_LINES, Wording, places_agree};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{Origin, RawFinding};
use crate::domain::finding::FindingState;
use crate::domain::ids::{CommitId, FindingId};

/// How many claims in each direction are compared with a new one, so that many claims on one line stay fast.
const NEIGHBOUR_LIMIT: usize = 40;
/// How far above a new claim a claim of many lines may start, and still be compared with it.
const LINES_ABOVE: u32 = 60;
/// A distance of this many lines takes 1 off a score, so that the nearer of two equal matches wins.
const LINES_PER_POINT: f64 = 100.0;

/// The group of each of `new`: the finding that it joins, or else its own id from `ids`.
pub(super) fn assign_groups(
    new: &[PlacedFinding],
    ids: &[FindingId],
    stored: &[StoredClaim<'_>],
) -> Vec<FindingId> {
    let mut merger = Merger::default();
    for claim in stored {
        if can_merge(&claim.claim.raw_finding) {
            merger.insert(MergeCandidate::stored(claim));
        }
    }
    let mut groups = Vec::with_capacity(new.len());
    for (placed, id) in new.iter().zip(ids) {
        let group = if can_merge(&placed.raw_finding) {
            merger.add(MergeCandidate::new(placed, id))
        } else {
            id
        };
        groups.push(group.clone());
    }
    groups
}

/// The maintainer's comments and the results of runs always stand alone.
fn can_merge(raw_finding: &RawFinding) -> bool {
    !matches!(raw_finding.origin, Origin::Maintainer | Origin::Run(_))
}

struct MergeCandidate<'a> {
    raw_finding: &'a RawFinding,
    anchor: &'a Anchor,
    commit: &'a CommitId,
    group: &'a FindingId,
    /// It is part of this import.
    is_new: bool,
    is_dropped: bool,
    wording: OnceCell<Wording>,
}

impl<'a> MergeCandidate<'a> {
    fn new(placed: &'a PlacedFinding, id: &'a FindingId) -> Self {
        Self {
            raw_finding: &placed.raw_finding,
            anchor: &placed.current_anchor,
            commit: &placed.pin.commit,
            group: id,
            is_new: true,
            is_dropped: false,
            wording: OnceCell::new(),
        }
    }

    fn stored(stored: &'a StoredClaim<'_>) -> Self {
        Self {
            raw_finding: &stored.claim.raw_finding,
            anchor: &stored.current_anchor,
            commit: &stored.claim.pin.commit,
            group: &stored.finding.id,
            is_new: false,
            is_dropped: stored.finding.state == FindingState::Dropped,
            wording: OnceCell::new(),
        }
    }

    /// 0 for a claim about a whole file or the whole change.
    fn first_line(&self) -> u32 {
        self.anchor.lines().map_or(0, |lines| lines.start)
    }

    fn wording(&self) -> &Wording {
        self.wording.get_or_init(|| Wording::of(self.raw_finding))
    }

    /// How well this new claim matches `other`, or `None` if they must stay apart.
    fn score(&self, other: &Self) -> Option<f64> {
        if !places_agree(self.anchor, other.anchor) {
            return None;
        }
        let has_same_source = self.raw_finding.source == other.raw_finding.source;
        if has_same_source && self.source_tells_apart(other) {
            return None;
        }
        let agreement = self.wording().agreement(other.wording())?;
        // A claim that joins a dropped finding is never seen. For another source's claim, a title is not enough.
        if other.is_dropped && !has_same_source && self.wording().bodies_differ(other.wording()) {
            return None;
        }
        let distance = self.first_line().abs_diff(other.first_line());
        Some(agreement - f64::from(distance) / LINES_PER_POINT)
    }

    /// For two claims of one source: whether that source treats them as different problems.
    fn source_tells_apart(&self, other: &Self) -> bool {
        if self.raw_finding.rule != other.raw_finding.rule
            || self.raw_finding.occurrence != other.raw_finding.occurrence
        {
            return true;
        }
        let has_same_title = self.raw_finding.title == other.raw_finding.title;
        let lines_differ = match (self.anchor.lines(), other.anchor.lines()) {
            (Some(own), Some(others)) => own.distance(others) > 0,
            _ => false,
        };
        // A rule or a fixed title on other lines is another occurrence.
        if lines_differ && (self.raw_finding.rule.is_some() || has_same_title) {
            return true;
        }
        // Two entries of one report are two problems, unless a bot posted one entry in two comments.
        let is_in_same_report = other.is_new && self.commit == other.commit;
        let is_posted_twice = has_same_title && self.raw_finding.url != other.raw_finding.url;
        is_in_same_report && !is_posted_twice
    }
}

#[derive(Default)]
struct Merger<'a> {
    /// By path, first line, and order of insertion.
    candidates: BTreeMap<(Option<&'a str>, u32, usize), MergeCandidate<'a>>,
    /// The title that each report, which is a source and a commit, has put into each group.
    titles: HashMap<(&'a FindingId, &'a str, &'a CommitId), &'a str>,
}

impl<'a> Merger<'a> {
    fn insert(&mut self, candidate: MergeCandidate<'a>) {
        let key = (
            candidate.anchor.path(),
            candidate.first_line(),
            self.candidates.len(),
        );
        self.candidates.insert(key, candidate);
    }

    /// Adds a new claim, and returns its group.
    fn add(&mut self, mut new: MergeCandidate<'a>) -> &'a FindingId {
        let group = self.best_group(&new).unwrap_or(new.group);
        new.group = group;
        self.titles.insert(
            (group, &new.raw_finding.source, new.commit),
            &new.raw_finding.title,
        );
        self.insert(new);
        group
    }

    fn best_group(&self, new: &MergeCandidate<'a>) -> Option<&'a FindingId> {
        let mut best = None;
        let mut best_score = f64::NEG_INFINITY;
        for other in self.neighbours(new) {
            if let Some(score) = new.score(other)
                && score >= best_score
                && !self.has_other_entry_of_report(other.group, new)
            {
                best = Some(other.group);
                best_score = score;
            }
        }
        best
    }

    /// A report that names two problems cannot have both join one finding.
    fn has_other_entry_of_report(&self, group: &'a FindingId, new: &MergeCandidate<'a>) -> bool {
        let title = self
            .titles
            .get(&(group, new.raw_finding.source.as_str(), new.commit));
        title.is_some_and(|title| *title != new.raw_finding.title)
    }

    /// The claims in the same file that are worth comparing with `new`.
    fn neighbours(&self, new: &MergeCandidate<'a>) -> impl Iterator<Item = &MergeCandidate<'a>> {
        let path = new.anchor.path();
        let first_line = new.first_line();
        let last_line = new
            .anchor
            .lines()
            .map_or(u32::MAX, |lines| lines.end.saturating_add(NEAR_LINES));
        let highest_line = first_line.saturating_sub(LINES_ABOVE);

        let below = self
            .candidates
            .range((path, first_line, 0)..=(path, last_line, usize::MAX));
        let above = self
            .candidates
            .range((path, highest_line, 0)..(path, first_line, 0));
        // Claims about the whole file are at line 0. This range is empty if `above` already reaches that line.
        let whole_file = self
            .candidates
            .range((path, 0, 0)..(path, highest_line.min(1), 0));
        below
            .take(NEIGHBOUR_LIMIT)
            .chain(above.rev().take(NEIGHBOUR_LIMIT))
            .chain(whole_file.take(NEIGHBOUR_LIMIT))
            .map(|(_, candidate)| candidate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::anchor::Pin;

    fn placed(source: &str, place: &str, title: &str) -> PlacedFinding {
        PlacedFinding {
            raw_finding: RawFinding {
                source: source.into(),
                title: title.into(),
                ..RawFinding::default()
            },
            pin: Pin::default(),
            current_anchor: Anchor::parse(place),
        }
    }

    #[test]
    fn a_claim_joins_another_source_at_the_same_place() {
        let title = "The retry loop never stops";
        let cases = [
            ("first", "a.py:100", "a.py:103", true),
            ("first", "a.py:100", "a.py:104", false),
            ("first", "a.py:100", "b.py:100", false),
            ("first", "a.py:50-100", "a.py:100", true),
            ("first", "a.py", "a.py:100", true),
            ("second", "a.py:100", "a.py:100", false),
        ];
        let ids = [FindingId::new("1"), FindingId::new("2")];
        for (source, place, second_place, expected) in cases {
            let new = [
                placed(source, place, title),
                placed("second", second_place, title),
            ];
            let groups = assign_groups(&new, &ids, &[]);
            assert_eq!(
                groups[1] == ids[0],
                expected,
                "{source} {place} {second_place}"
            );
        }
    }
}
