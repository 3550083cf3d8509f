//! Turns incoming findings into claims: checks their places, skips repeats, and merges those that agree.

use std::collections::HashSet;

use super::batch::IncomingFinding;
use super::merging::assign_groups;
use super::paths::PathResolver;
use super::placing::Placer;
use super::repeats::{number_occurrences, without_repeats};
use crate::domain::change::Change;
use crate::domain::claim::{Claim, OWN_SOURCE, Origin, RawFinding};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::{FindingId, digest};
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};

const ID_LENGTH: usize = 10;

pub struct Importer<'a> {
    pub repo: &'a Repo,
    pub locator: &'a mut Locator,
    pub change: &'a Change,
    pub finding_set: &'a FindingSet,
    /// Every id in the store, including those of comments that were undone.
    pub used_ids: HashSet<FindingId>,
    /// The folder that the import was started in, from the repository's root.
    pub folder: &'a str,
}

impl Importer<'_> {
    /// The new claims among `incoming`.
    pub fn admit(mut self, mut incoming: Vec<IncomingFinding>) -> Result<Vec<Claim>> {
        number_occurrences(&mut incoming);
        let mut placer = Placer {
            repo: self.repo,
            locator: self.locator,
            current: CommitRange::of(self.change),
            paths: PathResolver::new(self.repo, self.change, self.folder),
        };
        let mut placed = Vec::with_capacity(incoming.len());
        for mut finding in incoming {
            clean_up(&mut finding.raw_finding);
            placed.push(placer.place(finding)?);
        }
        let stored = placer.locate_stored(self.finding_set)?;

        let new = without_repeats(placed, &stored, self.finding_set);
        let ids: Vec<FindingId> = new
            .iter()
            .map(|placed| new_id(&placed.raw_finding, &mut self.used_ids))
            .collect();
        let groups = assign_groups(&new, &ids, &stored);

        let mut claims = Vec::with_capacity(new.len());
        for ((placed, id), group) in new.into_iter().zip(ids).zip(groups) {
            claims.push(Claim {
                id,
                group,
                pin: placed.pin,
                raw_finding: placed.raw_finding,
            });
        }
        Ok(claims)
    }
}

/// Makes line endings uniform, and stops an outside source from passing as the maintainer or as Tribunal.
fn clean_up(raw_finding: &mut RawFinding) {
    let has_reserved_name =
        raw_finding.source == OWN_SOURCE || raw_finding.source.starts_with("tribunal ");
    if raw_finding.origin == Origin::Outside && has_reserved_name {
        raw_finding.source = format!("imported as {}", raw_finding.source);
    }
    for text in [&mut raw_finding.title, &mut raw_finding.body] {
        if text.contains('\r') {
            *text = text.replace("\r\n", "\n");
        }
    }
}

/// An id made from the finding's content, so that it is the same on every machine. It is added to `used_ids`.
fn new_id(raw_finding: &RawFinding, used_ids: &mut HashSet<FindingId>) -> FindingId {
    let mut hash = digest([
        &raw_finding.source,
        &raw_finding.anchor.to_string(),
        &raw_finding.title,
        &raw_finding.body,
    ]);
    loop {
        let id = FindingId::new(&hash[..ID_LENGTH]);
        if used_ids.insert(id.clone()) {
            return id;
        }
        hash = digest([hash, used_ids.len().to_string()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outside_source_cannot_take_a_reserved_name() {
        let cases = [
            (Origin::Outside, "you", "imported as you"),
            (
                Origin::Outside,
                "tribunal verify",
                "imported as tribunal verify",
            ),
            (Origin::Outside, "ruff", "ruff"),
            (Origin::Review, "tribunal review", "tribunal review"),
        ];
        for (origin, source, expected) in cases {
            let mut raw_finding = RawFinding {
                origin,
                source: source.into(),
                ..RawFinding::default()
            };
            clean_up(&mut raw_finding);
            assert_eq!(raw_finding.source, expected);
        }
    }

    #[test]
    fn an_id_is_repeatable_but_never_given_twice() {
        let raw_finding = RawFinding::default();
        let mut used_ids = HashSet::new();
        let first = new_id(&raw_finding, &mut used_ids);
        assert_eq!(new_id(&raw_finding, &mut HashSet::new()), first);
        assert_ne!(new_id(&raw_finding, &mut used_ids), first);
    }
}
