//! The maintainer's decisions: an append-only log in which undo and redo are entries too.

use std::collections::HashMap;

use super::ids::CommitId;
use serde::{Deserialize, Serialize};

use super::anchor::Pin;
use super::claim::Severity;
use super::ids::{CodeMark, FindingId};
use super::risk_class::Risk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Confirm,
    Drop,
    Escalate,
    Reopen,
    /// A later head has dealt with the finding.
    Address,
}

/// The fields that the maintainer rewrote. The sources keep their own text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Amendment {
    pub title: Option<String>,
    pub body: Option<String>,
    pub severity: Option<Severity>,
    pub pin: Option<Pin>,
    /// `Some(None)` removes the source's suggestion.
    #[serde(with = "nested_option", skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Option<String>>,
    pub drop_reason: Option<String>,
    pub owner: Option<String>,
    pub risk: Option<Risk>,
}

/// Keeps `Some(None)` apart from `None`, which plain JSON would not.
mod nested_option {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(
        value: &Option<Option<String>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        value.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Option<String>>, D::Error> {
        Option::deserialize(deserializer).map(Some)
    }
}

impl Amendment {
    /// This amendment, with `earlier` filling the fields that it leaves alone.
    pub fn over(self, earlier: Self) -> Self {
        Self {
            title: self.title.or(earlier.title),
            body: self.body.or(earlier.body),
            severity: self.severity.or(earlier.severity),
            pin: self.pin.or(earlier.pin),
            suggestion: self.suggestion.or(earlier.suggestion),
            drop_reason: self.drop_reason.or(earlier.drop_reason),
            owner: self.owner.or(earlier.owner),
            risk: self.risk.or(earlier.risk),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEvent {
    /// `code` identifies the code that the maintainer saw when deciding.
    Decide {
        finding: FindingId,
        decision: Decision,
        code: CodeMark,
        /// It is filled in as the decision is recorded. Store format 1 may lack it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        head: Option<CommitId>,
    },
    Amend {
        finding: FindingId,
        amendment: Box<Amendment>,
    },
    /// Moves a claim under another, or under itself to split it off.
    Regroup { claim: FindingId, group: FindingId },
}

impl LogEvent {
    pub fn finding(&self) -> &FindingId {
        match self {
            Self::Decide { finding, .. }
            | Self::Amend { finding, .. }
            | Self::Regroup { group: finding, .. } => finding,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    /// Events that are undone together.
    Step(Vec<LogEvent>),
    Undo,
    Redo,
}

impl LogEntry {
    /// The same entry, with `head` as the head on which its decisions were made.
    pub fn made_at(&self, head: &CommitId) -> Self {
        let mut entry = self.clone();
        if let Self::Step(events) = &mut entry {
            for event in events {
                if let LogEvent::Decide {
                    head: decided_at, ..
                } = event
                {
                    *decided_at = Some(head.clone());
                }
            }
        }
        entry
    }
}

/// The log after all its entries: the steps that are in effect, and the steps that can be redone.
#[derive(Clone, Debug, Default)]
pub struct DecisionLog {
    done: Vec<Vec<LogEvent>>,
    undone: Vec<Vec<LogEvent>>,
}

impl DecisionLog {
    pub fn push(&mut self, entry: LogEntry) {
        match entry {
            LogEntry::Step(events) => {
                self.done.push(events);
                self.undone.clear();
            }
            LogEntry::Undo => self.undone.extend(self.done.pop()),
            LogEntry::Redo => self.done.extend(self.undone.pop()),
        }
    }

    /// The events that `entry` would apply or take back. `None` if it would do nothing.
    pub fn effect_of<'a>(&'a self, entry: &'a LogEntry) -> Option<&'a [LogEvent]> {
        let events = match entry {
            LogEntry::Step(events) => events,
            LogEntry::Undo => self.done.last()?,
            LogEntry::Redo => self.undone.last()?,
        };
        (!events.is_empty()).then_some(events)
    }

    /// For each finding, its events in force, each once. Applying them again changes neither the finding nor this list.
    pub fn current_events(&self) -> HashMap<&FindingId, Vec<LogEvent>> {
        let mut by_finding: HashMap<&FindingId, Vec<LogEvent>> = HashMap::new();
        for event in self.in_force() {
            let events = by_finding.entry(event.finding()).or_default();
            events.retain(|earlier| earlier != event);
            events.push(event.clone());
        }
        by_finding
    }

    /// The events that have not been undone, oldest first.
    pub fn in_force(&self) -> impl Iterator<Item = &LogEvent> {
        self.done.iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::LogEntry::{Redo, Undo};
    use super::*;

    fn step(id: &str) -> LogEntry {
        LogEntry::Step(vec![LogEvent::Decide {
            finding: FindingId::new(id),
            decision: Decision::Drop,
            code: CodeMark::default(),
            head: None,
        }])
    }

    #[test]
    fn undo_and_redo_move_whole_steps() {
        let cases = [
            (vec![step("a"), step("b"), Undo], "a"),
            (vec![step("a"), step("b"), Undo, Undo, Redo], "a"),
            (vec![step("a"), Undo, step("b"), Redo], "b"),
            (vec![Undo, step("a"), Redo], "a"),
        ];
        for (entries, expected) in cases {
            let mut log = DecisionLog::default();
            for entry in &entries {
                log.push(entry.clone());
            }
            let ids: String = log
                .in_force()
                .map(|event| event.finding().as_str())
                .collect();
            assert_eq!(ids, expected, "{entries:?}");
        }
    }

    #[test]
    fn a_removed_suggestion_is_stored_apart_from_an_unchanged_one() {
        for suggestion in [None, Some(None), Some(Some("x".to_owned()))] {
            let amendment = Amendment {
                suggestion,
                ..Amendment::default()
            };
            let json = serde_json::to_string(&amendment).unwrap();
            assert_eq!(serde_json::from_str::<Amendment>(&json).unwrap(), amendment);
        }
    }
}
