//! The maintainer's decisions, comments and edits. Each is one *step* in the decision log, and is undone as a whole.

use super::open_change::OpenChange;
use super::{import, seen};
use crate::config::redact;
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::claim::{OWN_SOURCE, Origin, RawFinding, Severity};
use crate::domain::evidence::Evidence;
use crate::domain::finding::Finding;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::log::{Amendment, Decision, LogEntry, LogEvent};
use crate::domain::risk::Risk;
use crate::domain::text::count;
use crate::error::{Error, Result};
use crate::ingest::bots::without_suggestion;

/// The result of recording a step.
pub struct Recorded {
    /// All the findings, after the step.
    pub finding_set: FindingSet,
    /// The findings that the step changed.
    pub touched: Vec<FindingId>,
    /// The findings whose verification should start now.
    pub needs_run: Vec<FindingId>,
}

/// What to change in a finding. A field that is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FindingEdit {
    /// The first line is the title.
    pub text: Option<String>,
    pub severity: Option<Severity>,
    pub anchor: Option<Anchor>,
    /// `Some(None)` removes the suggestion.
    pub suggestion: Option<Option<String>>,
    pub drop_reason: Option<String>,
    pub owner: Option<String>,
    pub risk: Option<Risk>,
}

/// A comment of the maintainer's own.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnComment {
    pub pin: Pin,
    /// A `suggestion` block in it becomes the finding's suggestion.
    pub text: String,
    pub severity: Severity,
}

/// A step that decides all of `findings`. Of `detail`, only the drop reason, the owner and the risk are used.
pub fn step<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    decision: Decision,
    detail: &FindingEdit,
) -> LogEntry {
    let amendment = Amendment {
        drop_reason: detail.drop_reason.clone(),
        owner: detail.owner.clone(),
        risk: detail.risk.clone(),
        ..Amendment::default()
    };
    let mut events = Vec::new();
    for finding in findings {
        events.push(LogEvent::Decide {
            finding: finding.id.clone(),
            decision,
            code: finding.code.clone(),
            head: None,
        });
        if amendment != Amendment::default() {
            events.push(LogEvent::Amend {
                finding: finding.id.clone(),
                amendment: amendment.clone().into(),
            });
        }
    }
    LogEntry::Step(events)
}

/// A step that makes each of a finding's claims a finding of its own.
pub fn split(finding: &Finding) -> Result<LogEntry> {
    if finding.claims.len() < 2 {
        return Err(Error::input(
            "this finding has one source, so there is nothing to split",
        ));
    }
    let events = finding.claims.iter().map(|claim| LogEvent::Regroup {
        claim: claim.id.clone(),
        group: claim.id.clone(),
    });
    Ok(LogEntry::Step(events.collect()))
}

/// A step that moves the claims of `others` into `kept`, whose decision then holds for all of them.
pub fn join<'a>(kept: &'a Finding, others: impl IntoIterator<Item = &'a Finding>) -> LogEntry {
    let mut events = Vec::new();
    for other in others.into_iter().filter(|other| other.id != kept.id) {
        for claim in &other.claims {
            events.push(LogEvent::Regroup {
                claim: claim.id.clone(),
                group: kept.id.clone(),
            });
        }
    }
    LogEntry::Step(events)
}

/// Appends an entry to the decision log. It is on disk when this returns.
pub fn record(open: &mut OpenChange, entry: &LogEntry) -> Result<Recorded> {
    open.write(|open| {
        open.catch_up()?;
        let Some(events) = open.records.log.effect_of(entry) else {
            return Err(nothing_to_do(entry));
        };
        let mut touched = Vec::new();
        let mut moved_claims = Vec::new();
        for event in events {
            touched.push(event.finding().clone());
            if let LogEvent::Regroup { claim, .. } = event {
                moved_claims.push(claim.clone());
            }
        }
        touched.dedup();

        open.store
            .append(&open.change.key, [&entry.made_at(&open.change.head)])?;
        let finding_set = open.finding_set()?;
        for id in moved_claims.iter().chain(&touched) {
            // A claim that is now part of another finding has no outcome of its own.
            let finding = finding_set.get(id).filter(|finding| finding.id == *id);
            open.store.set_outcome(&open.change.key, id, finding)?;
        }
        import::note_undecided(open, &finding_set)?;
        seen::note_triage(open)?;
        Ok(Recorded {
            finding_set,
            touched,
            needs_run: findings_to_run(entry),
        })
    })
}

fn nothing_to_do(entry: &LogEntry) -> Error {
    let verb = match entry {
        LogEntry::Undo => "undo",
        LogEntry::Redo => "redo",
        LogEntry::Step(_) => "change",
    };
    Error::input(format!("there is nothing to {verb}"))
}

/// Escalating one finding starts its verification. Escalating many in one step starts nothing, because each run may
/// take minutes and call a model. Nor does a redo, or an edit, which repeats its finding's decision after amending it.
fn findings_to_run(entry: &LogEntry) -> Vec<FindingId> {
    if let LogEntry::Step(events) = entry
        && let Some(LogEvent::Decide {
            finding,
            decision: Decision::Escalate,
            ..
        }) = events.first()
        && events.iter().all(|event| event.finding() == finding)
    {
        return vec![finding.clone()];
    }
    Vec::new()
}

/// Pins a place in the change. It is an error if the file or the lines do not exist.
pub fn pin(open: &mut OpenChange, anchor: Anchor) -> Result<Pin> {
    check_exists(open, &anchor)?;
    let range = open.range();
    open.locator.pin(&open.repo, &range, anchor)
}

fn check_exists(open: &mut OpenChange, anchor: &Anchor) -> Result<()> {
    let Some(path) = anchor.path() else {
        return Ok(());
    };
    let range = open.range();
    let Some(text) = open.locator.text(&open.repo, &range, anchor)? else {
        // A deleted file can be commented on as a whole.
        if anchor.lines().is_none() && open.repo.entry(&range.base, path)?.is_some() {
            return Ok(());
        }
        return Err(Error::input(format!("the change has no file {path}"))
            .hint("Give its path from the repository's root."));
    };
    if anchor.lines().is_some_and(|lines| lines.end > text.len()) {
        let length = count(text.len() as usize, "line");
        return Err(Error::input(format!("{path} has only {length}")));
    }
    Ok(())
}

fn title_and_body(text: &str) -> (String, String) {
    let text = redact(text.trim());
    // A first line that opens a code block is no title, and must stay with its block.
    if text.starts_with("```") {
        return ("Comment".into(), text.to_string());
    }
    let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
    (
        title.trim().into(),
        body.trim_start_matches(['\r', '\n']).into(),
    )
}

/// Adds the maintainer's comment as a confirmed finding.
pub fn comment(open: &mut OpenChange, comment: OwnComment) -> Result<Recorded> {
    let OwnComment {
        pin,
        text,
        severity,
    } = comment;
    let raw_finding = parse_comment(&text, severity)?;
    open.write(|open| {
        let finding_set = open.finding_set()?;
        let mut claims = import::admit(open, &finding_set, vec![raw_finding.into()])?;
        // The decision is about the code that the comment was written on. If the head has rewritten that code since,
        // the finding shows as changed.
        let confirm = LogEvent::Decide {
            finding: claims[0].id.clone(),
            decision: Decision::Confirm,
            code: pin.code.clone(),
            head: None,
        };
        claims[0].raw_finding.anchor = pin.anchor.clone();
        claims[0].pin = pin;
        import::append_claims(open, claims)?;
        record(open, &LogEntry::Step(vec![confirm]))
    })
}

fn parse_comment(text: &str, severity: Severity) -> Result<RawFinding> {
    let (text, suggestion) = without_suggestion(text);
    let (mut title, body) = title_and_body(&text);
    if title.is_empty() {
        if suggestion.is_none() {
            return Err(Error::input("the comment is empty"));
        }
        title = "Suggested change".into();
    }
    Ok(RawFinding {
        source: OWN_SOURCE.into(),
        origin: Origin::Maintainer,
        confidence: Some(1.0),
        title,
        body,
        suggestion,
        severity,
        ..RawFinding::default()
    })
}

pub fn edit(open: &mut OpenChange, id: &FindingId, edit: FindingEdit) -> Result<Recorded> {
    let finding_set = open.finding_set()?;
    let finding = finding_set.find(id.as_str())?;
    let amendment = amendment_for(open, finding, edit)?;
    let new_code = amendment.pin.as_ref().map(|pin| pin.code.clone());
    let mut events = vec![LogEvent::Amend {
        finding: finding.id.clone(),
        amendment: amendment.into(),
    }];
    // The decision is repeated for the new lines. Otherwise the finding would show as changed since it was decided.
    if let Some(code) = new_code
        && let Some(decision) = finding.state.decision()
    {
        events.push(LogEvent::Decide {
            finding: finding.id.clone(),
            decision,
            code,
            head: None,
        });
    }
    record(open, &LogEntry::Step(events))
}

fn amendment_for(open: &mut OpenChange, finding: &Finding, edit: FindingEdit) -> Result<Amendment> {
    let mut amendment = Amendment {
        severity: edit.severity,
        suggestion: edit.suggestion,
        drop_reason: edit.drop_reason,
        owner: edit.owner,
        risk: edit.risk,
        ..Amendment::default()
    };
    if let Some(text) = &edit.text {
        let (title, body) = title_and_body(text);
        if title.is_empty() {
            return Err(Error::input("a finding needs a title").hint("Write it on the first line."));
        }
        amendment.title = Some(title);
        amendment.body = Some(body);
    }
    // Lowering a failure excuses it for the code that the maintainer sees now.
    let is_ruling_on_a_failure =
        edit.severity.is_some() && finding.evidence == Evidence::Reproduced;
    if let Some(anchor) = edit.anchor {
        amendment.pin = Some(pin(open, anchor)?);
    } else if matches!(amendment.suggestion, Some(Some(_))) {
        // A suggestion replaces exact lines, so a new one is pinned to the lines as they are now.
        amendment.pin = Some(pin(open, finding.anchor.clone())?);
    } else if is_ruling_on_a_failure && finding.suggestion().is_none() {
        amendment.pin = Some(pin(open, finding.anchor.clone())?);
    }
    Ok(amendment)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decide(id: &str, decision: Decision) -> LogEvent {
        LogEvent::Decide {
            finding: FindingId::new(id),
            decision,
            code: Default::default(),
            head: None,
        }
    }

    fn amend(id: &str) -> LogEvent {
        LogEvent::Amend {
            finding: FindingId::new(id),
            amendment: Amendment::default().into(),
        }
    }

    #[test]
    fn only_escalating_one_finding_starts_a_run() {
        let cases = [
            (
                vec![decide("a", Decision::Escalate)],
                vec![FindingId::new("a")],
            ),
            (
                vec![decide("a", Decision::Escalate), amend("a")],
                vec![FindingId::new("a")],
            ),
            (vec![decide("a", Decision::Confirm)], vec![]),
            (
                vec![
                    decide("a", Decision::Escalate),
                    decide("b", Decision::Escalate),
                ],
                vec![],
            ),
            (vec![amend("a"), decide("a", Decision::Escalate)], vec![]),
        ];
        for (events, expected) in cases {
            let entry = LogEntry::Step(events);
            assert_eq!(findings_to_run(&entry), expected, "{entry:?}");
        }
        assert_eq!(findings_to_run(&LogEntry::Redo), []);
    }

    #[test]
    fn a_comment_takes_its_title_from_its_first_line() {
        let cases = [
            (" Too slow \n\nUse a set.", "Too slow", "Use a set.", None),
            ("```\ncode\n```", "Comment", "```\ncode\n```", None),
            (
                "```suggestion\nx = 1\n```",
                "Suggested change",
                "",
                Some("x = 1"),
            ),
        ];
        for (text, title, body, suggestion) in cases {
            let raw = parse_comment(text, Severity::Note).unwrap();
            assert_eq!(
                (
                    raw.title.as_str(),
                    raw.body.as_str(),
                    raw.suggestion.as_deref()
                ),
                (title, body, suggestion)
            );
        }
        assert!(parse_comment(" \n", Severity::Note).is_err());
    }
}
