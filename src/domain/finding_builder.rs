//! Builds findings from what is stored: claims, the maintainer's decisions, runs, and models' answers.

use super::ids::CommitId;
use super::lines::Side;
use super::rule::ToolRule;
use super::run::RunKind;
use std::collections::HashMap;
use std::sync::Arc;

use super::anchor::{Anchor, Pin};
use super::answer::{Answer, Stance};
use super::change::Change;
use super::claim::{Claim, RawFinding, Severity};
use super::confidence::{Confidence, SourceHistory};
use super::evidence::Evidence;
use super::finding::{Finding, FindingState, source_names};
use super::floor::FloorReason;
use super::ids::{CodeMark, FindingId};
use super::log::{Amendment, Decision, DecisionLog, LogEvent};
use super::origin::Origin;
use super::run::Run;
use crate::error::Result;

/// Moves a pin to the change's current commits.
type FollowPin<'a> = dyn FnMut(&Pin) -> Result<Pin> + 'a;

pub struct FindingInputs<'a> {
    pub change: &'a Change,
    pub claims: &'a [Arc<Claim>],
    pub log: &'a DecisionLog,
    /// Oldest first.
    pub runs: &'a [Arc<Run>],
    pub answers: &'a [Answer],
    pub history: &'a SourceHistory,
    pub floor: f64,
    pub muted: &'a [ToolRule],
}

/// The latest of what the maintainer did to each finding.
#[derive(Default)]
struct LatestEvents<'a> {
    /// Each decision, with the code that it was made on.
    decisions: HashMap<&'a FindingId, (Decision, &'a CodeMark)>,
    decided_at: HashMap<&'a FindingId, Option<&'a CommitId>>,
    /// The code that each finding was last confirmed or escalated on.
    upheld_code: HashMap<&'a FindingId, &'a CodeMark>,
    upheld_at: HashMap<&'a FindingId, Option<&'a CommitId>>,
    amendments: HashMap<&'a FindingId, Amendment>,
    /// For each claim that the maintainer merged or split off, the claim that now leads it.
    leaders: HashMap<&'a FindingId, &'a FindingId>,
}

impl<'a> LatestEvents<'a> {
    fn of(log: &'a DecisionLog) -> Self {
        let mut latest = Self::default();
        for event in log.in_force() {
            match event {
                LogEvent::Decide {
                    finding,
                    decision,
                    code,
                    head,
                } => {
                    latest.decisions.insert(finding, (*decision, code));
                    latest.decided_at.insert(finding, head.as_ref());
                    if matches!(decision, Decision::Confirm | Decision::Escalate) {
                        latest.upheld_code.insert(finding, code);
                        latest.upheld_at.insert(finding, head.as_ref());
                    }
                }
                LogEvent::Regroup { claim, group } => {
                    latest.leaders.insert(claim, group);
                }
                LogEvent::Amend { finding, amendment } => {
                    let earlier = latest.amendments.remove(finding).unwrap_or_default();
                    latest
                        .amendments
                        .insert(finding, amendment.clone().over(earlier));
                }
            }
        }
        latest
    }
}

/// The findings, in no particular order.
pub(super) fn build_findings(
    inputs: &FindingInputs<'_>,
    follow: &mut FollowPin<'_>,
) -> Result<Vec<Finding>> {
    let latest = LatestEvents::of(inputs.log);
    let groups = group_claims(inputs.claims, &latest);
    let mut findings = Vec::with_capacity(groups.len());
    for claims in groups {
        findings.push(build_finding(claims, inputs, &latest, follow)?);
    }
    Ok(findings)
}

/// The claims of each finding, with the leading claim first.
fn group_claims(claims: &[Arc<Claim>], latest: &LatestEvents<'_>) -> Vec<Vec<Arc<Claim>>> {
    let mut leader_of: HashMap<&FindingId, &FindingId> = HashMap::with_capacity(claims.len());
    let mut groups: HashMap<&FindingId, Vec<Arc<Claim>>> = HashMap::with_capacity(claims.len());
    for claim in claims {
        // The maintainer's own comment is confirmed in the step that writes it. Undoing that step hides the comment.
        let is_own = claim.raw_finding.origin == Origin::Maintainer;
        if is_own && !latest.decisions.contains_key(&claim.id) {
            continue;
        }
        let chosen = latest.leaders.get(&claim.id);
        let on_arrival = leader_of.get(&claim.group);
        let leader = chosen.or(on_arrival).copied().unwrap_or(&claim.id);
        leader_of.insert(&claim.id, leader);
        let members = groups.entry(leader).or_default();
        if *leader == claim.id {
            members.insert(0, claim.clone());
        } else {
            members.push(claim.clone());
        }
    }
    groups.into_values().collect()
}

fn build_finding(
    claims: Vec<Arc<Claim>>,
    inputs: &FindingInputs<'_>,
    latest: &LatestEvents<'_>,
    follow: &mut FollowPin<'_>,
) -> Result<Finding> {
    let lead = &claims[0];
    let amendment = latest.amendments.get(&lead.id);
    let (decision, decided_code) = latest.decisions.get(&lead.id).copied().unzip();

    let amended_pin = amendment.and_then(|amendment| amendment.pin.as_ref());
    let pin = amended_pin.unwrap_or(&lead.pin);
    let current = follow(pin)?;
    let related = related_places(&claims, &current.anchor, follow)?;
    let is_outside = lead.raw_finding.is_outside && lead.pin.code == current.code;

    let severity = severity(&claims, amendment);
    let sources = source_names(raw_findings(&claims)).len();
    let confidence = Confidence::of(
        raw_findings(&claims),
        severity,
        sources,
        inputs.history,
        is_outside,
    );

    let (run, run_evidence) = best_run(&claims, inputs).unzip();
    let run_is_stale = run.is_some_and(|run| !run.is_for(inputs.change));
    let evidence = match run_evidence.flatten() {
        Some(evidence) if !run_is_stale => evidence,
        _ => evidence_without_a_run(&claims),
    };
    let answer = inputs
        .answers
        .iter()
        .rfind(|answer| answer.head == inputs.change.head && answer.finding == lead.id);

    let sources_reason = sources_floor_reason(&claims, inputs.floor, inputs.muted);
    let was_set_aside = sources_reason.is_some();
    let is_from_proof = run.is_some_and(|run| run.kind == RunKind::Proof);
    let floor_reason = floor_reason(evidence, is_from_proof, severity, answer, sources_reason);
    let faulty_code = latest
        .upheld_code
        .get(&lead.id)
        .copied()
        .unwrap_or(&pin.code);
    let is_fix_undone = decision == Some(Decision::Address)
        && current.code == *faulty_code
        && decided_code != Some(faulty_code);
    let state = state(
        if is_fix_undone {
            Some(Decision::Confirm)
        } else {
            decision
        },
        floor_reason.is_some(),
    );
    let earlier_code = match decided_code {
        Some(code) if state.is_decided() => code,
        _ => &pin.code,
    };
    let raised_at = (pin.anchor.side() == Side::New).then_some(&pin.commit);
    Ok(Finding {
        id: lead.id.clone(),
        amendment: amendment.cloned().map(Arc::new),
        code_changed: *earlier_code != current.code,
        anchor: current.anchor,
        code: current.code,
        related,
        is_outside,
        severity,
        confidence,
        state,

        floor_reason,
        was_set_aside,
        answer: answer.cloned(),
        evidence,
        run: run.cloned(),
        run_is_stale,
        is_untested: false,
        line_facts: Vec::new(),
        decided_at: latest
            .decided_at
            .get(&lead.id)
            .and_then(|head| head.or(raised_at))
            .cloned(),
        upheld_at: latest
            .upheld_at
            .get(&lead.id)
            .copied()
            .flatten()
            .or(raised_at)
            .cloned(),
        progress: None,
        is_posted: false,
        replies: Vec::new(),
        claims,
    })
}

fn raw_findings(claims: &[Arc<Claim>]) -> impl Iterator<Item = &RawFinding> + Clone {
    claims.iter().map(|claim| &claim.raw_finding)
}

/// The other places that the claims name, at the current commits and without repeats.
fn related_places(
    claims: &[Arc<Claim>],
    own_place: &Anchor,
    follow: &mut FollowPin<'_>,
) -> Result<Vec<Anchor>> {
    let mut places = Vec::new();
    for claim in claims {
        for anchor in &claim.raw_finding.related {
            let pin = Pin {
                anchor: anchor.clone(),
                ..claim.pin.clone()
            };
            // The claim's commit is that of its own side, so it cannot place a line of the other.
            let place = if anchor.side() == claim.pin.anchor.side() {
                follow(&pin)?.anchor
            } else {
                pin.anchor
            };
            if place != *own_place && !places.contains(&place) {
                places.push(place);
            }
        }
    }
    Ok(places)
}

/// The severity that the maintainer chose, or else the most serious one that a source gave.
fn severity(claims: &[Arc<Claim>], amendment: Option<&Amendment>) -> Severity {
    let chosen = amendment.and_then(|amendment| amendment.severity);
    let most_serious = raw_findings(claims).map(|raw| raw.severity).min();
    chosen.or(most_serious).unwrap_or_default()
}

/// The run to show for these claims, and what it proves.
///
/// A run for the current commits wins, then a run that proves something, and then the newest run.
fn best_run<'a>(
    claims: &[Arc<Claim>],
    inputs: &FindingInputs<'a>,
) -> Option<(&'a Arc<Run>, Option<Evidence>)> {
    let relevant = inputs.runs.iter().filter_map(|run| {
        let claim = claims.iter().find(|claim| run.is_about(claim))?;
        Some((run, run.evidence_for(claim)))
    });
    relevant.max_by_key(|(run, evidence)| (run.is_for(inputs.change), evidence.is_some()))
}

fn evidence_without_a_run(claims: &[Arc<Claim>]) -> Evidence {
    if raw_findings(claims).any(|raw| raw.scenario.is_some()) {
        Evidence::Traced
    } else if raw_findings(claims).any(|raw| raw.rule.is_some()) {
        Evidence::Pattern
    } else {
        Evidence::None
    }
}

/// The sources put a finding below the floor only if all its claims are there. The leading claim gives the reason.
fn sources_floor_reason(
    claims: &[Arc<Claim>],
    floor: f64,
    muted: &[ToolRule],
) -> Option<FloorReason> {
    let mut reasons = raw_findings(claims).map(|raw| own_floor_reason(raw, floor, muted));
    let lead_reason = reasons.next()??;
    reasons
        .all(|reason| reason.is_some())
        .then_some(lead_reason)
}

fn own_floor_reason(
    raw_finding: &RawFinding,
    floor: f64,
    muted: &[ToolRule],
) -> Option<FloorReason> {
    if let Some(rule) = muted.iter().find(|rule| rule.covers(raw_finding)) {
        return Some(FloorReason::Stated(format!("{rule} is muted")));
    }
    if let Some(reason) = &raw_finding.set_aside {
        return Some(reason.as_str().into());
    }
    let confidence = raw_finding.confidence?;

    (confidence < floor).then_some(FloorReason::LowConfidence { confidence, floor })
}

/// A run counts for more than a model's second look, which counts for more than what the sources first said.
fn floor_reason(
    evidence: Evidence,
    is_from_proof: bool,
    severity: Severity,
    answer: Option<&Answer>,
    sources_reason: Option<FloorReason>,
) -> Option<FloorReason> {
    match (evidence, answer) {
        // A proof shows a difference, and not that it matters. Only the project's own tests show that.
        (Evidence::Reproduced, _) if !is_from_proof => None,
        (_, Some(answer)) if let Some(excuse) = answer.stance.excuse() => {
            Some(FloorReason::Stated(format!("{excuse}: {}", answer.text)))
        }
        (Evidence::NotReproduced, _) => Some(FloorReason::NotReproduced),
        (Evidence::Reproduced, _) if severity >= Severity::Note => sources_reason,
        (Evidence::Reproduced, _) => None,
        (_, Some(answer)) if answer.stance == Stance::Upheld => None,
        (_, Some(answer)) if answer.stance == Stance::Refuted => {
            Some(FloorReason::Refuted(answer.text.clone()))
        }
        _ => sources_reason,
    }
}

fn state(decision: Option<Decision>, is_below_floor: bool) -> FindingState {
    match decision {
        Some(Decision::Confirm) => FindingState::Confirmed,
        Some(Decision::Drop) => FindingState::Dropped,
        Some(Decision::Address) => FindingState::Addressed,
        Some(Decision::Escalate) => FindingState::Escalated,
        Some(Decision::Reopen) | None if is_below_floor => FindingState::BelowFloor,
        Some(Decision::Reopen) | None => FindingState::Open,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::log::LogEntry;

    fn claim(id: &str, group: &str, confidence: Option<f64>) -> Arc<Claim> {
        Arc::new(Claim {
            id: FindingId::new(id),
            group: FindingId::new(group),
            pin: Pin::default(),
            raw_finding: RawFinding {
                confidence,
                ..RawFinding::default()
            },
        })
    }

    #[test]
    fn the_maintainer_can_merge_and_split_claims() {
        let claims = [
            claim("a", "a", None),
            claim("b", "a", None),
            claim("c", "c", None),
        ];
        let cases = [
            (("a", "a"), "ab c"),
            (("b", "b"), "a b c"),
            (("a", "c"), "cab"),
        ];
        for ((moved, leader), expected) in cases {
            let mut log = DecisionLog::default();
            log.push(LogEntry::Step(vec![LogEvent::Regroup {
                claim: FindingId::new(moved),
                group: FindingId::new(leader),
            }]));
            let mut groups: Vec<String> = Vec::new();
            for group in group_claims(&claims, &LatestEvents::of(&log)) {
                groups.push(group.iter().map(|claim| claim.id.as_str()).collect());
            }
            groups.sort();
            assert_eq!(groups.join(" "), expected);
        }
    }

    #[test]
    fn one_claim_above_the_floor_keeps_the_finding_there() {
        let low = FloorReason::LowConfidence {
            confidence: 0.4,
            floor: 0.6,
        };
        for (second, expected) in [(Some(0.5), Some(low)), (Some(0.6), None), (None, None)] {
            let claims = [claim("a", "a", Some(0.4)), claim("b", "a", second)];
            assert_eq!(
                sources_floor_reason(&claims, 0.6, &[]),
                expected,
                "{second:?}"
            );
        }
    }

    #[test]
    fn a_run_counts_for_more_than_the_sources() {
        let cases = [
            (Evidence::Reproduced, None),
            (Evidence::NotReproduced, Some(FloorReason::NotReproduced)),
            (Evidence::Traced, Some(FloorReason::Outdated)),
        ];
        for (evidence, expected) in cases {
            assert_eq!(
                floor_reason(
                    evidence,
                    true,
                    Severity::Warning,
                    None,
                    Some(FloorReason::Outdated)
                ),
                expected
            );
        }
    }
}
