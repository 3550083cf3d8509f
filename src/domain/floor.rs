//! Why a finding is below the floor.
//!
//! The *floor* is the lowest confidence that is worth the maintainer's attention. A finding that a machine has set
//! aside, for low confidence or for any other reason, is *below the floor*: it is kept, but it is not shown first.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::fraction;

const UNDER_FLOOR: &str = " under floor ";
const NOT_REPRODUCED: &str = "a run did not reproduce it";
const REFUTED: &str = "refuted: ";
const BAD_ANCHOR: &str = "bad anchor: ";
const OUTDATED: &str = "its code has changed since, and its line may have moved";
const THREAD_RESOLVED: &str = "its thread was resolved";

/// A reason is stored and exported as the text that it displays. Only this file reads that text back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum FloorReason {
    /// The confidence that the source stated is under the floor.
    LowConfidence { confidence: f64, floor: f64 },
    /// A run tried to reproduce the finding, and did not.
    NotReproduced,
    /// A model looked again and disagreed. This holds its explanation.
    Refuted(String),
    /// The finding points at a file or a line that does not exist. This says which.
    BadAnchor(String),
    /// The finding was written for an older commit, which is no longer available.
    Outdated,
    /// Someone resolved the finding's review thread.
    ThreadResolved,
    /// Tribunal's checks raised it on an earlier head, and no longer do.
    Withdrawn,
    /// Any other reason, in the source's own words.
    Stated(String),
}

impl FloorReason {
    /// Such a reason depends on the reader's own floor, so it is not carried over to another store.
    pub fn is_low_confidence(&self) -> bool {
        matches!(self, Self::LowConfidence { .. })
    }

    fn parse_low_confidence(text: &str) -> Option<Self> {
        let (confidence, floor) = text.split_once(UNDER_FLOOR)?;
        let reason = Self::LowConfidence {
            confidence: confidence.parse().ok()?,
            floor: floor.parse().ok()?,
        };
        // A source may write numbers in another way, and its text must not change.
        (reason.to_string() == text).then_some(reason)
    }
}

impl fmt::Display for FloorReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LowConfidence { confidence, floor } => {
                let (confidence, floor) = (fraction(*confidence), fraction(*floor));
                write!(f, "{confidence}{UNDER_FLOOR}{floor}")
            }
            Self::NotReproduced => f.write_str(NOT_REPRODUCED),
            Self::Refuted(explanation) => write!(f, "{REFUTED}{explanation}"),
            Self::BadAnchor(fault) => write!(f, "{BAD_ANCHOR}{fault}"),
            Self::Outdated => f.write_str(OUTDATED),
            Self::ThreadResolved => f.write_str(THREAD_RESOLVED),
            Self::Withdrawn => f.write_str("the checks no longer find it"),
            Self::Stated(words) => f.write_str(words),
        }
    }
}

impl From<&str> for FloorReason {
    fn from(text: &str) -> Self {
        if let Some(explanation) = text.strip_prefix(REFUTED) {
            return Self::Refuted(explanation.into());
        }
        if let Some(fault) = text.strip_prefix(BAD_ANCHOR) {
            return Self::BadAnchor(fault.into());
        }
        match text {
            NOT_REPRODUCED => Self::NotReproduced,
            OUTDATED => Self::Outdated,
            THREAD_RESOLVED => Self::ThreadResolved,
            _ => Self::parse_low_confidence(text).unwrap_or_else(|| Self::Stated(text.into())),
        }
    }
}

impl From<String> for FloorReason {
    fn from(text: String) -> Self {
        Self::from(text.as_str())
    }
}

impl From<FloorReason> for String {
    fn from(reason: FloorReason) -> Self {
        reason.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_is_stored_as_its_text_and_read_back() {
        let low = |confidence, floor| FloorReason::LowConfidence { confidence, floor };
        let stated = |words: &str| FloorReason::Stated(words.into());
        let cases = [
            (".40 under floor .60", low(0.4, 0.6)),
            (".99 under floor 1.0", low(0.99, 1.0)),
            ("a run did not reproduce it", FloorReason::NotReproduced),
            ("refuted: no", FloorReason::Refuted("no".into())),
            ("bad anchor: x", FloorReason::BadAnchor("x".into())),
            (
                "its code has changed since, and its line may have moved",
                FloorReason::Outdated,
            ),
            ("its thread was resolved", FloorReason::ThreadResolved),
            ("0.4 under floor 0.6", stated("0.4 under floor 0.6")),
            ("pipes under floor two", stated("pipes under floor two")),
        ];
        for (text, reason) in cases {
            assert_eq!(FloorReason::from(text), reason);
            assert_eq!(serde_json::to_value(&reason).unwrap(), text);
        }
    }
}
