//! All the findings of one change, with the runs that go with them.

use std::collections::HashMap;
use std::sync::Arc;

use super::anchor::Pin;
use super::change::Change;
use super::finding::{Finding, FindingState};
pub use super::finding_builder::FindingInputs;
use super::finding_builder::build_findings;
use super::ids::FindingId;
use super::line_evidence::LineEvidence;
use super::log::LogEntry;
use super::origin::Origin;
use super::run::Run;
use crate::error::{Error, Result};

/// A shorter start of an id could match a finding by accident.
const SHORTEST_ID_PREFIX: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct FindingSet {
    /// In rank order.
    pub findings: Vec<Finding>,
    /// The newest run on each subject, current ones first.
    pub runs: Vec<Arc<Run>>,
    /// A finding with less confidence than this is set aside until the maintainer decides it.
    pub floor: f64,
    pub can_undo: bool,
    pub can_redo: bool,
    /// A finding merges the claims of several sources. This maps each claim's id to its finding's position.
    index: HashMap<FindingId, usize>,
}

impl FindingSet {
    /// `follow` moves a pin to the change's current commits.
    pub fn new(
        inputs: &FindingInputs<'_>,
        mut follow: impl FnMut(&Pin) -> Result<Pin>,
    ) -> Result<Self> {
        let mut findings = build_findings(inputs, &mut follow)?;
        findings.sort_unstable_by(Finding::by_rank);
        let runs = newest_runs(inputs);
        let current = runs
            .iter()
            .map(Arc::as_ref)
            .filter(|run| run.is_for(inputs.change));
        if current.clone().next().is_some() {
            let evidence = LineEvidence(current);
            for finding in findings
                .iter_mut()
                .filter(|finding| !matches!(finding.lead().origin, Origin::Run(_)))
            {
                finding.is_untested = finding.current_run().is_none() && !finding.is_own();
                finding.line_facts = evidence.facts_at(&finding.anchor);
            }
        }
        let mut index = HashMap::with_capacity(inputs.claims.len());
        for (position, finding) in findings.iter().enumerate() {
            for claim in &finding.claims {
                index.insert(claim.id.clone(), position);
            }
        }
        Ok(Self {
            index,
            findings,
            runs,
            floor: inputs.floor,
            can_undo: inputs.log.effect_of(&LogEntry::Undo).is_some(),
            can_redo: inputs.log.effect_of(&LogEntry::Redo).is_some(),
        })
    }

    pub fn position(&self, id: &FindingId) -> Option<usize> {
        self.index.get(id).copied()
    }

    pub fn get(&self, id: &FindingId) -> Option<&Finding> {
        self.position(id).map(|position| &self.findings[position])
    }

    pub fn get_mut(&mut self, id: &FindingId) -> Option<&mut Finding> {
        self.position(id)
            .map(|position| &mut self.findings[position])
    }

    /// Finds by an id as typed: whole, or its unambiguous start.
    pub fn find(&self, typed: &str) -> Result<&Finding> {
        let typed = typed.trim().to_lowercase();
        if let Some(finding) = self.get(&FindingId::new(&typed)) {
            return Ok(finding);
        }
        let mut matches = self.findings.iter().filter(|finding| {
            typed.len() >= SHORTEST_ID_PREFIX && finding.id.as_str().starts_with(&typed)
        });
        match (matches.next(), matches.next()) {
            (Some(finding), None) => Ok(finding),
            (Some(_), Some(_)) => {
                let message = format!("several findings start with `{typed}`");
                Err(Error::input(message).hint("Give the whole id."))
            }
            (None, _) => {
                let message = format!("this change has no finding `{typed}`");
                Err(Error::input(message).hint("`tribunal findings` lists the ids."))
            }
        }
    }

    /// The findings in the group of `finding`, or that finding alone if it is in none.
    pub fn group_of<'a>(&'a self, finding: &'a Finding) -> Vec<&'a Finding> {
        match finding.group() {
            Some(group) => self
                .findings
                .iter()
                .filter(|other| other.group() == Some(group))
                .collect(),
            None => vec![finding],
        }
    }

    pub fn count(&self, state: FindingState) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.state == state)
            .count()
    }

    pub fn current_runs<'a>(&'a self, change: &'a Change) -> impl Iterator<Item = &'a Run> + Clone {
        self.runs
            .iter()
            .map(Arc::as_ref)
            .filter(|run| run.is_for(change))
    }
}

/// The newest run on each subject. A run for the current commits is never replaced by a run for other commits.
fn newest_runs(inputs: &FindingInputs<'_>) -> Vec<Arc<Run>> {
    let mut newest: Vec<Arc<Run>> = Vec::new();
    for run in inputs.runs {
        match newest.iter_mut().find(|kept| kept.subject == run.subject) {
            Some(kept) if kept.is_for(inputs.change) && !run.is_for(inputs.change) => {}
            Some(kept) => *kept = run.clone(),
            None => newest.push(run.clone()),
        }
    }
    newest.sort_by_key(|run| !run.is_for(inputs.change));
    newest
}
