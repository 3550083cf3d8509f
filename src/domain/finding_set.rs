//! Folds claims, decisions and runs into the findings of one change.

use std::collections::HashMap;
use std::sync::Arc;

use super::anchor::Pin;
use super::answer::{Answer, Stance};
use super::change::Change;
use super::claim::{Claim, Origin};
use super::confidence::{Confidence, SourceHistory};
use super::finding::{Evidence, Finding, FindingState, source_names};
use super::floor::FloorReason;
use super::ids::{CodeMark, FindingId};
use super::log::{Amendment, Decision, DecisionLog, LogEntry, LogEvent};
use super::run::Run;
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct FindingSet {
    /// In rank order.
    pub findings: Vec<Finding>,
    /// The newest run on each subject, current ones first.
    pub runs: Vec<Arc<Run>>,
    pub floor: f64,
    pub can_undo: bool,
    pub can_redo: bool,
    /// The finding that each claim belongs to.
    index: HashMap<FindingId, usize>,
}

/// What a docket is made from.
pub struct FindingInputs<'a> {
    pub change: &'a Change,
    pub claims: &'a [Arc<Claim>],
    pub log: &'a DecisionLog,
    /// Oldest first.
    pub runs: &'a [Arc<Run>],
    pub answers: &'a [Answer],
    pub record: &'a SourceHistory,
    pub floor: f64,
}

#[derive(Default)]
struct Decisions<'a> {
    decisions: HashMap<&'a FindingId, (Decision, &'a CodeMark)>,
    amendments: HashMap<&'a FindingId, Amendment>,
    groups: HashMap<&'a FindingId, &'a FindingId>,
}

impl<'a> Decisions<'a> {
    fn of(log: &'a DecisionLog) -> Self {
        let mut rulings = Self::default();
        for event in log.in_force() {
            match event {
                LogEvent::Decide {
                    finding,
                    decision,
                    code,
                } => drop(rulings.decisions.insert(finding, (*decision, code))),
                LogEvent::Regroup { claim, group } => drop(rulings.groups.insert(claim, group)),
                LogEvent::Amend { finding, amendment } => {
                    let earlier = rulings.amendments.remove(finding).unwrap_or_default();
                    rulings
                        .amendments
                        .insert(finding, amendment.clone().over(earlier));
                }
            }
        }
        rulings
    }
}

impl FindingSet {
    /// `follow` moves a pin to the change's current commits.
    pub fn new(
        papers: &FindingInputs<'_>,
        mut follow: impl FnMut(&Pin) -> Result<Pin>,
    ) -> Result<Self> {
        let rulings = Decisions::of(papers.log);
        let groups = groups(papers.claims, &rulings);
        let mut findings: Vec<Finding> = groups
            .into_iter()
            .map(|claims| finding(claims, papers, &rulings, &mut follow))
            .collect::<Result<_>>()?;
        findings.sort_unstable_by(Finding::by_rank);
        let members = findings
            .iter()
            .enumerate()
            .flat_map(|(at, f)| f.claims.iter().map(move |c| (c.id.clone(), at)));
        Ok(Self {
            index: members.collect(),
            findings,
            runs: newest_runs(papers),
            floor: papers.floor,
            can_undo: papers.log.effect_of(&LogEntry::Undo).is_some(),
            can_redo: papers.log.effect_of(&LogEntry::Redo).is_some(),
        })
    }

    pub fn position(&self, id: &FindingId) -> Option<usize> {
        self.index.get(id).copied()
    }

    pub fn get(&self, id: &FindingId) -> Option<&Finding> {
        self.position(id).map(|at| &self.findings[at])
    }

    /// Finds by an id as typed: whole, or its unambiguous start.
    pub fn find(&self, typed: &str) -> Result<&Finding> {
        let typed = typed.trim().to_lowercase();
        if let Some(finding) = self.get(&FindingId::new(&typed)) {
            return Ok(finding);
        }
        let mut matches = self
            .findings
            .iter()
            .filter(|f| typed.len() >= 3 && f.id.as_str().starts_with(&typed));
        match (matches.next(), matches.next()) {
            (Some(finding), None) => Ok(finding),
            (Some(_), Some(_)) => Err(Error::input(format!(
                "several findings start with `{typed}`"
            ))
            .hint("Give the whole id.")),
            _ => Err(
                Error::input(format!("this change has no finding `{typed}`"))
                    .hint("`tribunal findings` lists the ids."),
            ),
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

/// The claims of each finding, the leading one first.
fn groups(claims: &[Arc<Claim>], rulings: &Decisions<'_>) -> Vec<Vec<Arc<Claim>>> {
    let mut leader_of: HashMap<&FindingId, &FindingId> = HashMap::with_capacity(claims.len());
    let mut groups: HashMap<&FindingId, Vec<Arc<Claim>>> = HashMap::with_capacity(claims.len());
    for claim in claims {
        // A comment of the maintainer's exists only while the step that wrote it is in force.
        if claim.raw_finding.origin == Origin::Maintainer
            && !rulings.decisions.contains_key(&claim.id)
        {
            continue;
        }
        let leader = rulings
            .groups
            .get(&claim.id)
            .or_else(|| leader_of.get(&claim.group))
            .copied()
            .unwrap_or(&claim.id);
        leader_of.insert(&claim.id, leader);
        let members = groups.entry(leader).or_default();
        members.insert(
            if *leader == claim.id {
                0
            } else {
                members.len()
            },
            claim.clone(),
        );
    }
    groups.into_values().collect()
}

fn finding(
    claims: Vec<Arc<Claim>>,
    papers: &FindingInputs<'_>,
    rulings: &Decisions<'_>,
    follow: &mut impl FnMut(&Pin) -> Result<Pin>,
) -> Result<Finding> {
    let lead = &claims[0];
    let raw_findings = claims.iter().map(|claim| &claim.raw_finding);
    let amendment = rulings.amendments.get(&lead.id);
    let decision = rulings.decisions.get(&lead.id);

    let pin = amendment
        .and_then(|amendment| amendment.pin.as_ref())
        .unwrap_or(&lead.pin);
    let now = follow(pin)?;
    let mut related = Vec::new();
    for claim in &claims {
        for anchor in &claim.raw_finding.related {
            let place = follow(&Pin {
                anchor: anchor.clone(),
                ..claim.pin.clone()
            })?
            .anchor;
            if place != now.anchor && !related.contains(&place) {
                related.push(place);
            }
        }
    }

    let gravest = raw_findings
        .clone()
        .map(|raw_finding| raw_finding.severity)
        .min()
        .unwrap_or_default();
    let severity = amendment
        .and_then(|amendment| amendment.severity)
        .unwrap_or(gravest);
    let (run, shown) = newest_evidence(&claims, papers).unzip();
    let run_is_stale = run.is_some_and(|run| !run.is_for(papers.change));
    let evidence = shown
        .flatten()
        .filter(|_| !run_is_stale)
        .unwrap_or_else(|| unproven_evidence(&claims));
    let answer = papers
        .answers
        .iter()
        .rfind(|answer| answer.head == papers.change.head && answer.finding == lead.id);
    let set_aside = set_aside(&claims, papers.floor);
    // A run outweighs a model's second look, which outweighs what the sources first said.
    let below_floor = match (evidence, answer.map(|answer| (answer.stance, &answer.text))) {
        (Evidence::NotReproduced, _) => Some(FloorReason::NotReproduced),
        (Evidence::Reproduced, _) | (_, Some((Stance::Upheld, _))) => None,
        (_, Some((Stance::Refuted, why))) => Some(FloorReason::Refuted(why.clone())),
        _ => set_aside.clone(),
    };
    let state = match decision.map(|(decision, _)| decision) {
        Some(Decision::Confirm) => FindingState::Confirmed,
        Some(Decision::Drop) => FindingState::Dropped,
        Some(Decision::Escalate) => FindingState::Escalated,
        _ if below_floor.is_some() => FindingState::BelowFloor,
        _ => FindingState::Open,
    };
    let ruled_on = decision
        .filter(|_| state.is_decided())
        .map(|(_, code)| *code);
    let is_outside = lead.raw_finding.is_outside && lead.pin.code == now.code;
    Ok(Finding {
        id: lead.id.clone(),
        is_outside,
        confidence: Confidence::of(
            raw_findings.clone(),
            severity,
            source_names(raw_findings).len(),
            papers.record,
            is_outside,
        ),
        amendment: amendment.cloned().map(Arc::new),
        code_changed: *ruled_on.unwrap_or(&pin.code) != now.code,
        anchor: now.anchor,
        code: now.code,
        related,
        severity,
        state,
        below_floor: below_floor.as_ref().map(FloorReason::to_string),
        floor_reason: below_floor,
        was_set_aside: set_aside.is_some(),
        answer: answer.cloned(),
        evidence,
        run: run.cloned(),
        run_is_stale,
        claims,
    })
}

/// The run to show for these claims, and what it proves. A run at this head wins, and then one that proves something.
fn newest_evidence<'a>(
    claims: &[Arc<Claim>],
    papers: &FindingInputs<'a>,
) -> Option<(&'a Arc<Run>, Option<Evidence>)> {
    let bearing = papers
        .runs
        .iter()
        .filter_map(|run| Some((run, claims.iter().find_map(|claim| run.bearing_on(claim))?)));
    bearing.max_by_key(|(run, shown)| (run.is_for(papers.change), shown.is_some()))
}

fn unproven_evidence(claims: &[Arc<Claim>]) -> Evidence {
    if claims
        .iter()
        .any(|claim| claim.raw_finding.scenario.is_some())
    {
        Evidence::Traced
    } else if claims.iter().any(|claim| claim.raw_finding.rule.is_some()) {
        Evidence::Pattern
    } else {
        Evidence::None
    }
}

/// Why its sources put a finding below the floor, which takes every one of its claims.
fn set_aside(claims: &[Arc<Claim>], floor: f64) -> Option<FloorReason> {
    let reason = |claim: &Arc<Claim>| {
        let low = claim
            .raw_finding
            .confidence
            .filter(|stated| *stated < floor);
        let under = || low.map(|confidence| FloorReason::LowConfidence { confidence, floor });
        claim
            .raw_finding
            .set_aside
            .as_deref()
            .map(FloorReason::from)
            .or_else(under)
    };
    claims
        .iter()
        .map(reason)
        .collect::<Option<Vec<_>>>()?
        .into_iter()
        .next()
}

fn newest_runs(papers: &FindingInputs<'_>) -> Vec<Arc<Run>> {
    let mut newest: Vec<Arc<Run>> = Vec::new();
    for run in papers.runs {
        match newest.iter_mut().find(|kept| kept.subject == run.subject) {
            Some(kept) if kept.is_for(papers.change) && !run.is_for(papers.change) => {}
            Some(kept) => *kept = run.clone(),
            None => newest.push(run.clone()),
        }
    }
    newest.sort_by_key(|run| !run.is_for(papers.change));
    newest
}
