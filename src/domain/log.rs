//! The maintainer's decisions: an append-only log in which undo and redo are entries too.

use serde::{Deserialize, Serialize};

use super::anchor::Pin;
use super::claim::Severity;
use super::ids::{CodeMark, FindingId};
use super::risk::Risk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Confirm,
    Drop,
    Escalate,
    Reopen,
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
    #[serde(with = "replacement", skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Option<String>>,
    pub drop_reason: Option<String>,
    pub owner: Option<String>,
    pub risk: Option<Risk>,
}

/// Keeps `Some(None)` apart from `None`, which plain JSON would not.
mod replacement {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(
        value: &Option<Option<String>>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        value.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Option<String>>, D::Error> {
        Option::deserialize(from).map(Some)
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
    /// `code` is what the maintainer was looking at.
    Decide {
        finding: FindingId,
        decision: Decision,
        code: CodeMark,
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

    /// The events that `entry` would put into or out of force, if it would do anything.
    pub fn effect_of<'a>(&'a self, entry: &'a LogEntry) -> Option<&'a [LogEvent]> {
        let events = match entry {
            LogEntry::Step(events) => Some(events),
            LogEntry::Undo => self.done.last(),
            LogEntry::Redo => self.undone.last(),
        };
        events
            .map(Vec::as_slice)
            .filter(|events| !events.is_empty())
    }

    pub fn in_force(&self) -> impl Iterator<Item = &LogEvent> {
        self.done.iter().flatten()
    }
}
