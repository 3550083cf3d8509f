//! The maintainer's decisions, comments and edits.

use super::Case;
use crate::config::redact;
use crate::domain::anchor::{Anchor, Pin};
use crate::domain::claim::{OWN_SOURCE, Origin, Remark, Severity};
use crate::domain::docket::Docket;
use crate::domain::finding::Finding;
use crate::domain::ids::FindingId;
use crate::domain::log::{Amendment, Decision, Entry, Event};
use crate::domain::risk::Risk;
use crate::domain::text::count;
use crate::error::{Error, Result};

/// A docket after a step, and the findings that the step touched.
pub struct Recorded {
    pub docket: Docket,
    pub touched: Vec<FindingId>,
}

/// What to change in a finding. What is `None` stays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Edit {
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
pub struct Note {
    pub pin: Pin,
    /// A `suggestion` block in it becomes the finding's suggestion.
    pub text: String,
    pub severity: Severity,
}

/// One undoable step that decides all of `findings`.
pub fn step<'a>(findings: impl IntoIterator<Item = &'a Finding>, decision: Decision, detail: &Edit) -> Entry {
    let events = findings.into_iter().flat_map(|finding| {
        let amendment = Amendment {
            drop_reason: detail.drop_reason.clone(),
            owner: detail.owner.clone(),
            risk: detail.risk.clone(),
            ..Amendment::default()
        };
        let amend = (amendment != Amendment::default())
            .then(|| Event::Amend { finding: finding.id.clone(), amendment: amendment.into() });
        [Some(Event::Decide { finding: finding.id.clone(), decision, code: finding.code.clone() }), amend]
    });
    Entry::Step(events.flatten().collect())
}

/// Makes each of a finding's claims a finding of its own.
pub fn split(finding: &Finding) -> Result<Entry> {
    if finding.claims.len() < 2 {
        return Err(Error::input("this finding has one source, so there is nothing to split"));
    }
    Ok(Entry::Step(
        finding
            .claims
            .iter()
            .map(|claim| Event::Regroup { claim: claim.id.clone(), group: claim.id.clone() })
            .collect(),
    ))
}

/// Moves the claims of `others` under `kept`, whose decision then stands for all.
pub fn join<'a>(kept: &'a Finding, others: impl IntoIterator<Item = &'a Finding>) -> Entry {
    let claims = others.into_iter().filter(|other| other.id != kept.id).flat_map(|other| &other.claims);
    Entry::Step(claims.map(|claim| Event::Regroup { claim: claim.id.clone(), group: kept.id.clone() }).collect())
}

fn title_and_body(text: &str) -> (String, String) {
    let text = redact(text.trim());
    let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
    // A first line that opens a code block is no title, and must stay with its block.
    if title.starts_with("```") {
        ("Comment".into(), text.to_string())
    } else {
        (title.trim().into(), body.trim_start_matches(['\r', '\n']).into())
    }
}

impl Case {
    /// Appends to the log. It is on disk when this returns.
    pub fn record(&mut self, entry: &Entry) -> Result<Recorded> {
        self.write(|case| {
            case.catch_up()?;
            let Some(events) = case.read.log.effect_of(entry) else {
                return Err(Error::input(format!(
                    "there is nothing to {}",
                    match entry {
                        Entry::Undo => "undo",
                        Entry::Redo => "redo",
                        Entry::Step(_) => "change",
                    }
                )));
            };
            let mut touched: Vec<FindingId> = events.iter().map(|event| event.finding().clone()).collect();
            touched.dedup();
            let regrouped = events
                .iter()
                .filter_map(|event| if let Event::Regroup { claim, .. } = event { Some(claim.clone()) } else { None });
            let affected: Vec<FindingId> = regrouped.chain(touched.clone()).collect();
            case.store.append(&case.change.key, [entry])?;
            let docket = case.docket()?;
            for id in &affected {
                case.store.set_outcome(&case.change.key, id, docket.get(id).filter(|finding| finding.id == *id))?;
            }
            case.note_undecided(&docket)?;
            case.mark_seen()?;
            Ok(Recorded { docket, touched })
        })
    }

    /// Pins a place in the change, which must exist.
    pub fn pin(&mut self, anchor: Anchor) -> Result<Pin> {
        let span = self.span();
        if let Some(path) = anchor.path() {
            let text = self.locator.text(&self.repo, &span, &anchor);
            let was_deleted = anchor.lines().is_none() && self.repo.entry(&span.base, path).is_some();
            match (text, anchor.lines()) {
                (None, _) if !was_deleted => {
                    return Err(Error::input(format!("the change has no file {path}"))
                        .hint("Give its path from the repository's root."));
                }
                (Some(text), Some(lines)) if lines.end > text.len() => {
                    return Err(Error::input(format!("{path} has only {}", count(text.len() as usize, "line"))));
                }
                _ => {}
            }
        }
        Ok(self.locator.pin(&self.repo, &span, anchor))
    }

    /// Adds the maintainer's comment as a confirmed finding.
    pub fn comment(&mut self, note: Note) -> Result<Recorded> {
        let (text, suggestion) = crate::ingest::bots::without_suggestion(&note.text);
        let (title, body) = match title_and_body(&text) {
            (title, _) if title.is_empty() && suggestion.is_none() => return Err(Error::input("the comment is empty")),
            (title, body) if title.is_empty() => ("Suggested change".into(), body),
            text => text,
        };
        self.write(|case| {
            let docket = case.docket()?;
            let Note { pin, severity, .. } = note;
            let remark = Remark {
                source: OWN_SOURCE.into(),
                origin: Origin::Maintainer,
                confidence: Some(1.0),
                title,
                body,
                suggestion,
                severity,
                ..Remark::default()
            };
            let mut claims = case.admit(&docket, vec![remark.into()])?;
            // One made on code that the head has since rewritten arrives flagged for another look.
            let seen = pin.code.clone();
            (claims[0].remark.anchor, claims[0].pin) = (pin.anchor.clone(), pin);
            let finding = claims[0].id.clone();
            case.file(claims)?;
            case.record(&Entry::Step(vec![Event::Decide { finding, decision: Decision::Confirm, code: seen }]))
        })
    }

    pub fn edit(&mut self, id: &FindingId, edit: Edit) -> Result<Recorded> {
        let docket = self.docket()?;
        let finding = docket.find(id.as_str())?;
        let (title, body) = edit.text.as_deref().map(title_and_body).unzip();
        if title.as_ref().is_some_and(String::is_empty) {
            return Err(Error::input("a finding needs a title").hint("Write it on the first line."));
        }
        // A suggestion replaces exact lines, so a new one is pinned to the lines as they are now.
        let anchor = edit.anchor.or_else(|| matches!(edit.suggestion, Some(Some(_))).then(|| finding.anchor.clone()));
        let pin = anchor.map(|anchor| self.pin(anchor)).transpose()?;
        let decision = finding.state.decision().zip(pin.as_ref()).map(|(decision, pin)| Event::Decide {
            finding: finding.id.clone(),
            decision,
            code: pin.code.clone(),
        });
        let Edit { severity, suggestion, drop_reason, owner, risk, .. } = edit;
        let amendment = Amendment { title, body, severity, pin, suggestion, drop_reason, owner, risk }.into();
        self.record(&Entry::Step(
            [Event::Amend { finding: finding.id.clone(), amendment }].into_iter().chain(decision).collect(),
        ))
    }
}
