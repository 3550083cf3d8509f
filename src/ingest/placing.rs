//! Checks the place of each incoming finding against the repository, and pins the finding to its code.

use super::batch::IncomingFinding;
use super::paths::PathResolver;
use super::quoted_code::line_with;
use super::replacement::{Replacement, apply};
use crate::domain::anchor::{Anchor, Lines, Pin, Side};
use crate::domain::claim::{Claim, RawFinding};
use crate::domain::finding::Finding;
use crate::domain::finding_set::FindingSet;
use crate::domain::floor::FloorReason;
use crate::domain::ids::CommitId;
use crate::domain::text::count;
use crate::error::Result;
use crate::git::Repo;
use crate::git::locator::{CommitRange, Locator};

/// An incoming finding whose place has been checked.
pub(super) struct PlacedFinding {
    pub raw_finding: RawFinding,
    pub pin: Pin,
    /// Where its code is at the current head.
    pub current_anchor: Anchor,
}

/// A claim that was imported earlier.
pub(super) struct StoredClaim<'a> {
    pub claim: &'a Claim,
    pub finding: &'a Finding,
    /// Where its code is at the current head.
    pub current_anchor: Anchor,
}

pub(super) struct Placer<'a> {
    pub repo: &'a Repo,
    pub locator: &'a mut Locator,
    /// The change's base and its current head.
    pub current: CommitRange,
    pub paths: PathResolver<'a>,
}

impl Placer<'_> {
    /// A finding with a bad place is kept, but set aside.
    pub fn place(&mut self, incoming: IncomingFinding) -> Result<PlacedFinding> {
        let IncomingFinding {
            mut raw_finding,
            mut replacements,
            is_outdated,
            quoted_code,
            report_folder,
            ..
        } = incoming;
        self.resolve_paths(&mut raw_finding, report_folder.as_deref())?;

        // The commits that the source counted its lines in.
        let mut range = self.current.clone();
        if let Some(older_head) = self.older_head_of(&raw_finding) {
            range.head = older_head;
        } else if is_outdated && raw_finding.set_aside.is_none() {
            raw_finding.set_aside = Some(FloorReason::Outdated.into());
        }

        let mut anchor = raw_finding.anchor.clone();
        let mut fault = None;
        if let Some(quote) = quoted_code {
            fault = self.move_to_quoted_code(&mut anchor, &quote, &range)?;
            if fault.is_some() || anchor != raw_finding.anchor {
                // The fix counts its lines in the other commit too.
                replacements.clear();
            }
        }
        let fault = fault.or(self.correct_anchor(&mut anchor, &range)?);
        if raw_finding.set_aside.is_none() {
            raw_finding.set_aside = fault.map(Into::into);
        }
        if raw_finding.suggestion.is_none() && !replacements.is_empty() {
            raw_finding.suggestion = self.suggestion_from(&replacements, &anchor, &range)?;
        }
        raw_finding.is_outside = self.locator.is_outside(self.repo, &range, &anchor)?;
        let pin = self.locator.pin(self.repo, &range, anchor)?;
        Ok(PlacedFinding {
            current_anchor: self.current_anchor(&pin)?,
            raw_finding,
            pin,
        })
    }

    pub fn locate_stored<'f>(
        &mut self,
        finding_set: &'f FindingSet,
    ) -> Result<Vec<StoredClaim<'f>>> {
        let mut stored = Vec::new();
        for finding in &finding_set.findings {
            for claim in &finding.claims {
                stored.push(StoredClaim {
                    claim,
                    finding,
                    current_anchor: self.current_anchor(&claim.pin)?,
                });
            }
        }
        Ok(stored)
    }

    fn current_anchor(&mut self, pin: &Pin) -> Result<Anchor> {
        Ok(self.locator.follow(self.repo, pin, &self.current)?.anchor)
    }

    /// A related place in an unknown file is dropped. The finding's own path is kept, to be reported.
    fn resolve_paths(
        &mut self,
        raw_finding: &mut RawFinding,
        report_folder: Option<&str>,
    ) -> Result<()> {
        let mut related = Vec::new();
        for anchor in &raw_finding.related {
            related.extend(self.with_resolved_path(anchor, report_folder)?);
        }
        raw_finding.related = related;
        if let Some(anchor) = self.with_resolved_path(&raw_finding.anchor, report_folder)? {
            raw_finding.anchor = anchor;
        }
        Ok(())
    }

    fn with_resolved_path(
        &mut self,
        anchor: &Anchor,
        report_folder: Option<&str>,
    ) -> Result<Option<Anchor>> {
        let Some(written) = anchor.path() else {
            return Ok(None);
        };
        Ok(self
            .paths
            .resolve(written, report_folder)?
            .map(|path| anchor.with_path(&path)))
    }

    /// The commit that the finding's place is in, if that is not the current head and the repository has it.
    fn older_head_of(&self, raw_finding: &RawFinding) -> Option<CommitId> {
        let commit = CommitId::new(raw_finding.commit.as_ref()?);
        if raw_finding.anchor == Anchor::Change || commit == self.current.head {
            return None;
        }
        self.repo.has_commit(&commit).then_some(commit)
    }

    /// Returns a reason to set the finding aside if its file no longer has that code.
    fn move_to_quoted_code(
        &mut self,
        anchor: &mut Anchor,
        quote: &str,
        range: &CommitRange,
    ) -> Result<Option<FloorReason>> {
        let text = self.locator.text(self.repo, range, anchor)?;
        let (Some(text), Anchor::Lines(path, _, lines)) = (text, anchor) else {
            return Ok(None);
        };
        if let Some(start) = line_with(quote, &text, lines.start) {
            *lines = Lines::new(start, start.saturating_add(lines.end - lines.start));
            return Ok(None);
        }
        // Scanners also quote code with its secrets masked, so a quote counts as gone only if the base has it.
        let on_base = Anchor::Lines(path.clone(), Side::Old, *lines);
        let base_text = self.locator.text(self.repo, range, &on_base)?;
        let is_gone = base_text.is_some_and(|text| line_with(quote, &text, lines.start).is_some());
        Ok(is_gone.then(|| {
            FloorReason::BadAnchor(format!("the code that it quotes is no longer in {path}"))
        }))
    }

    /// Fits `anchor` to the diff. Returns what is wrong with it if its file or its first line does not exist.
    fn correct_anchor(
        &mut self,
        anchor: &mut Anchor,
        range: &CommitRange,
    ) -> Result<Option<FloorReason>> {
        let Some(path) = anchor.path() else {
            return Ok(None);
        };
        if self.locator.entry(self.repo, &range.head, path)?.is_none() {
            if self.locator.entry(self.repo, &range.base, path)?.is_none() {
                return Ok(Some(FloorReason::BadAnchor(format!(
                    "the repository has no file {path}"
                ))));
            }
            // The file was deleted or renamed. A diff shows its old lines under its new name.
            let renames = self.locator.renames(self.repo, &range.base, &range.head)?;
            let new_path = renames.get(path).map_or(path, |renamed| renamed.as_str());
            *anchor = anchor.with_path(new_path).on_side(Side::Old);
        }

        let text = self.locator.text(self.repo, range, anchor)?;
        let line_count = text.map_or(0, |text| text.len());
        if let Anchor::Lines(path, _, Lines { start: 1, .. }) = anchor
            && line_count == 0
        {
            // A complaint about a whole file is made at its first line, even if the file is empty.
            *anchor = Anchor::File(path.clone());
        }
        if let Anchor::Lines(path, _, lines) = anchor {
            // A parser reports an unexpected end of the file on the line after the last.
            if lines.start - 1 > line_count {
                let fault = format!(
                    "{path} has {}, not {}",
                    count(line_count as usize, "line"),
                    lines.start
                );
                return Ok(Some(FloorReason::BadAnchor(fault)));
            }
            *lines = Lines::new(lines.start.min(line_count), lines.end.min(line_count));
        }
        Ok(None)
    }

    fn suggestion_from(
        &mut self,
        replacements: &[Replacement],
        anchor: &Anchor,
        range: &CommitRange,
    ) -> Result<Option<String>> {
        let Some(lines) = anchor.lines() else {
            return Ok(None);
        };
        let text = self.locator.text(self.repo, range, anchor)?;
        Ok(text.and_then(|text| apply(replacements, &text, lines)))
    }
}
