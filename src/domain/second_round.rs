//! Judges whether a later head has dealt with a finding.

use std::sync::Arc;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::change::Change;
use super::diff::{FileDiff, Text};
use super::finding::{Evidence, Finding, FindingState};
use super::lines::Lines;
use super::progress::{CodeEdit, FindingProgress, ProgressStatus};
use super::run::{Run, RunKind};

/// An edit this near to a finding's lines counts as an edit of its code.
const NEAR_LINES: u32 = 2;
/// How many lines around a suggestion are compared, to see where it went.
const COMPARED_LINES: u32 = 20;
const MAX_LINES_SHOWN: u32 = 60;

/// How a finding's code differs between the head on which it was decided and the current one.
#[derive(Default)]
pub struct CodeSinceDecision {
    pub has_changed: bool,
    pub edit: Option<CodeEdit>,
    pub has_suggestion_applied: bool,
}

impl CodeSinceDecision {
    /// `lines` are in the diff's old text, and `suggestion` was written to replace them.
    pub fn of(diff: &FileDiff, lines: Lines, suggestion: Option<&str>) -> Self {
        let near = lines.widened(NEAR_LINES);
        let mut edits = diff
            .edits
            .iter()
            .filter(|edit| edit.old.start < near.end && near.start <= edit.old.end);
        let Some(first) = edits.next() else {
            return Self::default();
        };
        let last = edits.next_back().unwrap_or(first);
        let start_of = |text: &Text, start: u32, end: u32| {
            text.slice(&(start..end.min(start + MAX_LINES_SHOWN)))
                .to_owned()
        };
        Self {
            has_changed: true,
            edit: Some(CodeEdit {
                before: start_of(&diff.old, first.old.start, last.old.end),
                after: start_of(&diff.new, first.new.start, last.new.end),
            }),
            has_suggestion_applied: suggestion
                .is_some_and(|suggestion| is_applied(diff, lines, suggestion)),
        }
    }
}

/// Whether the new text has `suggestion` in place of `lines`, whatever else was edited around them.
fn is_applied(diff: &FileDiff, lines: Lines, suggestion: &str) -> bool {
    let around = lines.widened(COMPARED_LINES);
    let old_lines = |start: u32, end: u32| {
        (start..end.min(diff.old.len() + 1)).map(|number| diff.old.line(number))
    };
    let replaced: Vec<&str> = old_lines(lines.start, lines.end + 1).collect();
    let suggested: Vec<&str> = suggestion.lines().collect();
    let mut expected: Vec<&str> = old_lines(around.start, lines.start).collect();
    let place = expected.len()..expected.len() + suggested.len();
    expected.extend(
        suggested
            .iter()
            .copied()
            .chain(old_lines(lines.end + 1, around.end + 1)),
    );
    let first = diff
        .new_line_of(around.start)
        .unwrap_or_else(|edit| edit.new.start + 1);
    let last = diff
        .new_line_of(around.end)
        .unwrap_or_else(|edit| edit.new.end);
    let found: Vec<&str> = diff.new.lines(Lines::new(first, last)).collect();
    let differences = capture_diff_slices(Algorithm::Myers, &expected, &found);
    let contradicts = |operation: &similar::DiffOp| {
        let (tag, old, new) = operation.as_tag_tuple();
        let is_inside = old.start < place.end && place.start < old.end;
        let is_beside = old.start <= place.end && place.start <= old.end;
        // A line beside the suggestion may be one that it was meant to remove, as it was or reworded.
        let may_be_leftover = (suggested.len() < replaced.len() && new.len() > old.len())
            || found[new].iter().any(|line| replaced.contains(line));
        tag != DiffTag::Equal && (is_inside || (is_beside && may_be_leftover))
    };
    suggested != replaced && !differences.iter().any(contradicts)
}

/// Whether a run on a later head has shown that the finding is gone. `runs` are oldest first.
fn is_shown_gone(
    finding: &Finding,
    code: &CodeSinceDecision,
    runs: &[Arc<Run>],
    change: &Change,
) -> bool {
    let evidence_of = |run: &Run| {
        finding
            .claims
            .iter()
            .find_map(|claim| run.evidence_for(claim))
    };
    let Some(latest) = runs
        .iter()
        .filter(|run| evidence_of(run).is_some())
        .max_by_key(|run| run.is_for(change))
    else {
        return false;
    };
    // Anyone can write a proof that passes. It says something only if that same proof has failed.
    let has_failed = latest.kind != RunKind::Proof
        || runs.iter().any(|run| {
            run.kind == RunKind::Proof
                && run.proof == latest.proof
                && evidence_of(run) == Some(Evidence::Reproduced)
        });
    // If the code is back as it was, a pass on some head in between says nothing of it.
    let still_holds = latest.is_for(change) || code.has_changed;
    evidence_of(latest) == Some(Evidence::NotReproduced)
        && finding.decided_at.as_ref() != Some(&latest.head)
        && latest.missed_lines_at(&finding.anchor).is_none()
        && !finding
            .claims
            .iter()
            .any(|claim| latest.lacks_a_test_of(claim))
        && has_failed
        && still_holds
}

/// Sets the progress and the state of a finding that is upheld or addressed.
pub fn judge(finding: &mut Finding, code: CodeSinceDecision, runs: &[Arc<Run>], change: &Change) {
    let is_later_head = finding
        .decided_at
        .as_ref()
        .is_some_and(|head| *head != change.head);
    let is_reproduced = is_later_head && finding.evidence == Evidence::Reproduced;
    let status = if finding.state == FindingState::Addressed && !is_reproduced {
        ProgressStatus::MarkedAddressed
    } else if !is_later_head {
        return;
    } else if code.has_suggestion_applied && !is_reproduced {
        ProgressStatus::SuggestionApplied
    } else if is_shown_gone(finding, &code, runs, change) {
        ProgressStatus::RunPasses
    } else if code.has_changed || finding.code_changed {
        ProgressStatus::Changed
    } else {
        ProgressStatus::Untouched
    };
    if status.is_addressed() {
        finding.state = FindingState::Addressed;
        finding.code_changed = false;
        finding.floor_reason = None;
        finding.is_untested = false;
    } else if finding.state == FindingState::Addressed {
        finding.state = FindingState::Confirmed;
    }
    finding.progress = Some(Box::new(FindingProgress {
        status,
        edit: code.edit,
    }));
}
