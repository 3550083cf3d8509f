//! The maintainer's decisions, comments and edits.

use super::OpenChange;
use crate::app::import;
use crate::app::seen;
use crate::config::redact;
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::claim::{OWN_SOURCE, Origin, RawFinding, Severity};
use crate::domain::finding::Finding;
use crate::domain::finding_set::FindingSet;
use crate::domain::ids::FindingId;
use crate::domain::log::{Amendment, Decision, LogEntry, LogEvent};
use crate::domain::risk::Risk;
use crate::domain::text::count;
use crate::error::{Error, Result};

/// A docket after a step, and the findings that the step touched.
pub struct Recorded {
    pub finding_set: FindingSet,
    pub touched: Vec<FindingId>,
}

/// What to change in a finding. What is `None` stays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FindingEdit {
    /// The first line is the title.
    pub text: Option<String>,
    pub severity: Option<Severity>,
    pub anchor: Option<Anchor>,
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

/// One undoable step that decides all of `findings`.
pub fn step<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    decision: Decision,
    detail: &FindingEdit,
) -> LogEntry {
    let events = findings.into_iter().flat_map(|finding| {
        let amendment = Amendment {
            drop_reason: detail.drop_reason.clone(),
            owner: detail.owner.clone(),
            risk: detail.risk.clone(),
            ..Amendment::default()
        };
        let amend = (amendment != Amendment::default()).then(|| LogEvent::Amend {
            finding: finding.id.clone(),
            amendment: amendment.into(),
        });
        [
            Some(LogEvent::Decide {
                finding: finding.id.clone(),
                decision,
                code: finding.code.clone(),
            }),
            amend,
        ]
    });
    LogEntry::Step(events.flatten().collect())
}

/// Makes each of a finding's claims a finding of its own.
pub fn split(finding: &Finding) -> Result<LogEntry> {
    if finding.claims.len() < 2 {
        return Err(Error::input(
            "this finding has one source, so there is nothing to split",
        ));
    }
    Ok(LogEntry::Step(
        finding
            .claims
            .iter()
            .map(|claim| LogEvent::Regroup {
                claim: claim.id.clone(),
                group: claim.id.clone(),
            })
            .collect(),
    ))
}

/// Moves the claims of `others` under `kept`, whose decision then stands for all.
pub fn join<'a>(kept: &'a Finding, others: impl IntoIterator<Item = &'a Finding>) -> LogEntry {
    let claims = others
        .into_iter()
        .filter(|other| other.id != kept.id)
        .flat_map(|other| &other.claims);
    LogEntry::Step(
        claims
            .map(|claim| LogEvent::Regroup {
                claim: claim.id.clone(),
                group: kept.id.clone(),
            })
            .collect(),
    )
}

fn title_and_body(text: &str) -> (String, String) {
    let text = redact(text.trim());
    let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
    // A first line that opens a code block is no title, and must stay with its block.
    if title.starts_with("```") {
        ("Comment".into(), text.to_string())
    } else {
        (
            title.trim().into(),
            body.trim_start_matches(['\r', '\n']).into(),
        )
    }
}

/// Appends to the log. It is on disk when this returns.
pub fn record(open: &mut OpenChange, entry: &LogEntry) -> Result<Recorded> {
    open.write(|open| {
        open.catch_up()?;
        let Some(events) = open.read.log.effect_of(entry) else {
            return Err(Error::input(format!(
                "there is nothing to {}",
                match entry {
                    LogEntry::Undo => "undo",
                    LogEntry::Redo => "redo",
                    LogEntry::Step(_) => "change",
                }
            )));
        };
        let mut touched: Vec<FindingId> =
            events.iter().map(|event| event.finding().clone()).collect();
        touched.dedup();
        let regrouped = events.iter().filter_map(|event| {
            if let LogEvent::Regroup { claim, .. } = event {
                Some(claim.clone())
            } else {
                None
            }
        });
        let affected: Vec<FindingId> = regrouped.chain(touched.clone()).collect();
        open.store.append(&open.change.key, [entry])?;
        let finding_set = open.finding_set()?;
        for id in &affected {
            open.store.set_outcome(
                &open.change.key,
                id,
                finding_set.get(id).filter(|finding| finding.id == *id),
            )?;
        }
        import::note_undecided(open, &finding_set)?;
        seen::mark_seen(open)?;
        Ok(Recorded {
            finding_set,
            touched,
        })
    })
}

/// Pins a place in the change, which must exist.
pub fn pin(open: &mut OpenChange, anchor: Anchor) -> Result<Pin> {
    let span = open.span();
    if let Some(path) = anchor.path() {
        let text = open.locator.text(&open.repo, &span, &anchor)?;
        let was_deleted = anchor.lines().is_none() && open.repo.entry(&span.base, path)?.is_some();
        match (text, anchor.lines()) {
            (None, _) if !was_deleted => {
                return Err(Error::input(format!("the change has no file {path}"))
                    .hint("Give its path from the repository's root."));
            }
            (Some(text), Some(lines)) if lines.end > text.len() => {
                return Err(Error::input(format!(
                    "{path} has only {}",
                    count(text.len() as usize, "line")
                )));
            }
            _ => {}
        }
    }
    open.locator.pin(&open.repo, &span, anchor)
}

/// Adds the maintainer's comment as a confirmed finding.
pub fn comment(open: &mut OpenChange, note: OwnComment) -> Result<Recorded> {
    let (text, suggestion) = crate::ingest::bots::without_suggestion(&note.text);
    let (title, body) = match title_and_body(&text) {
        (title, _) if title.is_empty() && suggestion.is_none() => {
            return Err(Error::input("the comment is empty"));
        }
        (title, body) if title.is_empty() => ("Suggested change".into(), body),
        text => text,
    };
    open.write(|open| {
        let finding_set = open.finding_set()?;
        let OwnComment { pin, severity, .. } = note;
        let raw_finding = RawFinding {
            source: OWN_SOURCE.into(),
            origin: Origin::Maintainer,
            confidence: Some(1.0),
            title,
            body,
            suggestion,
            severity,
            ..RawFinding::default()
        };
        let mut claims = import::admit(open, &finding_set, vec![raw_finding.into()])?;
        // One made on code that the head has since rewritten arrives flagged for another look.
        let seen = pin.code.clone();
        (claims[0].raw_finding.anchor, claims[0].pin) = (pin.anchor.clone(), pin);
        let finding = claims[0].id.clone();
        import::append_claims(open, claims)?;
        record(
            open,
            &LogEntry::Step(vec![LogEvent::Decide {
                finding,
                decision: Decision::Confirm,
                code: seen,
            }]),
        )
    })
}

pub fn edit(open: &mut OpenChange, id: &FindingId, edit: FindingEdit) -> Result<Recorded> {
    let finding_set = open.finding_set()?;
    let finding = finding_set.find(id.as_str())?;
    let (title, body) = edit.text.as_deref().map(title_and_body).unzip();
    if title.as_ref().is_some_and(String::is_empty) {
        return Err(Error::input("a finding needs a title").hint("Write it on the first line."));
    }
    // A suggestion replaces exact lines, so a new one is pinned to the lines as they are now.
    let anchor = edit
        .anchor
        .or_else(|| matches!(edit.suggestion, Some(Some(_))).then(|| finding.anchor.clone()));
    let pin = anchor.map(|anchor| pin(open, anchor)).transpose()?;
    let decision = finding
        .state
        .decision()
        .zip(pin.as_ref())
        .map(|(decision, pin)| LogEvent::Decide {
            finding: finding.id.clone(),
            decision,
            code: pin.code.clone(),
        });
    let FindingEdit {
        severity,
        suggestion,
        drop_reason,
        owner,
        risk,
        ..
    } = edit;
    let amendment = Amendment {
        title,
        body,
        severity,
        pin,
        suggestion,
        drop_reason,
        owner,
        risk,
    }
    .into();
    record(
        open,
        &LogEntry::Step(
            [LogEvent::Amend {
                finding: finding.id.clone(),
                amendment,
            }]
            .into_iter()
            .chain(decision)
            .collect(),
        ),
    )
}
