//! A change's findings, indexed by file and counted, so that drawing need not search them. A worker builds the index.

use std::collections::HashMap;

use crate::app::OpenChange;
use crate::app::viewing::{self, CommitRange};
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::claim::Severity;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::line_evidence::LineEvidence;
use crate::domain::path::RepoPath;
use crate::domain::run::Run;
use crate::error::Result;
use std::sync::Arc;

/// The line numbers that one row of a diff has on each side.
#[derive(Clone, Copy, Default)]
pub struct LineNumbers {
    pub old: Option<u32>,
    pub new: Option<u32>,
}

impl LineNumbers {
    pub fn on(self, side: Side) -> Option<u32> {
        match side {
            Side::Old => self.old,
            Side::New => self.new,
        }
    }
}

/// The lines that a finding covers in its file.
pub struct CoveredLines {
    pub side: Side,
    pub lines: Lines,
    /// An index into the finding set.
    finding: usize,
}

/// The open findings of one file.
pub struct OpenCount {
    pub count: usize,
    /// Findings come worst first, so this is that of the first.
    pub worst: Severity,
}

#[derive(Default)]
pub struct FindingIndex {
    pub finding_set: FindingSet,
    /// Where each finding is in the part of the change on screen. Empty if the whole change is shown.
    anchors_in_part: HashMap<FindingId, Anchor>,
    covered: HashMap<RepoPath, Vec<CoveredLines>>,
    open_counts: HashMap<RepoPath, OpenCount>,
    state_counts: [usize; FindingState::ALL.len()],
    /// The runs at the current head.
    current_runs: Vec<Arc<Run>>,
    /// The changed lines that no test ran. Empty if an earlier commit is shown.
    missed_lines: HashMap<RepoPath, Vec<u32>>,
    /// How many decided findings need another look.
    pub changed_since_decided: usize,
}

impl FindingIndex {
    /// Indexes the findings as the store has them now. `part` is the part of the change on screen, if not all of it.
    pub fn read(open: &mut OpenChange, part: Option<&CommitRange>) -> Result<Self> {
        let finding_set = open.finding_set()?;
        Self::new(open, finding_set, part)
    }

    pub fn new(
        open: &mut OpenChange,
        finding_set: FindingSet,
        part: Option<&CommitRange>,
    ) -> Result<Self> {
        let mut index = Self::default();
        if let Some(range) = part {
            index.anchors_in_part = viewing::anchors_in(open, &finding_set, range)?;
        }
        for (position, finding) in finding_set.findings.iter().enumerate() {
            index.add(position, finding);
        }
        index.current_runs = finding_set
            .runs
            .iter()
            .filter(|run| run.is_for(&open.change))
            .cloned()
            .collect();
        if part.is_none_or(|part| part.head == open.change.head) {
            let coverage = index.current_runs.iter().flat_map(|run| &run.coverage);
            index.missed_lines = coverage
                .map(|file| (file.path.clone(), file.missed.clone()))
                .collect();
        }
        index.finding_set = finding_set;
        Ok(index)
    }

    fn add(&mut self, position: usize, finding: &Finding) {
        self.state_counts[finding.state as usize] += 1;
        if finding.needs_another_look() {
            self.changed_since_decided += 1;
        }
        let anchor = self
            .anchors_in_part
            .get(&finding.id)
            .unwrap_or(&finding.anchor);
        let Some(path) = anchor.path() else { return };
        if let Some(lines) = anchor.lines() {
            let covered = CoveredLines {
                side: anchor.side(),
                lines,
                finding: position,
            };
            self.covered.entry(path.into()).or_default().push(covered);
        }
        if finding.state == FindingState::Open {
            let first = OpenCount {
                count: 0,
                worst: finding.severity,
            };
            self.open_counts.entry(path.into()).or_insert(first).count += 1;
        }
    }

    pub fn evidence(&self) -> LineEvidence<impl Iterator<Item = &Run> + Clone> {
        LineEvidence(self.current_runs.iter().map(Arc::as_ref))
    }

    pub fn missed_lines(&self, path: &str) -> &[u32] {
        self.missed_lines.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn count(&self, state: FindingState) -> usize {
        self.state_counts[state as usize]
    }

    pub fn open_count(&self, path: &str) -> Option<&OpenCount> {
        self.open_counts.get(path)
    }

    /// Where a finding is in the commits on screen.
    pub fn anchor_of<'a>(&'a self, finding: &'a Finding) -> &'a Anchor {
        self.anchors_in_part
            .get(&finding.id)
            .unwrap_or(&finding.anchor)
    }

    pub fn covered_in(&self, path: &str) -> &[CoveredLines] {
        self.covered.get(path).map_or(&[], Vec::as_slice)
    }

    /// The findings that cover one row of a file, the worst first.
    pub fn on_lines(
        &self,
        path: &str,
        numbers: LineNumbers,
    ) -> impl Iterator<Item = (&CoveredLines, &Finding)> + use<'_> {
        self.covered_in(path)
            .iter()
            .filter(move |covered| {
                numbers
                    .on(covered.side)
                    .is_some_and(|number| covered.lines.contains(number))
            })
            .map(|covered| (covered, &self.finding_set.findings[covered.finding]))
    }
}
