//! Field types that several formats share. Each checks its value while it is parsed, so that an error has a place.

use serde::Deserialize;

use crate::domain::claim::Severity;

/// A number from 0 to 1.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct StatedConfidence(pub f64);

impl TryFrom<f64> for StatedConfidence {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=1.0).contains(&value) {
            Ok(Self(value))
        } else {
            Err(format!("the confidence {value} is not between 0 and 1"))
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct SeverityWord(pub Severity);

impl TryFrom<String> for SeverityWord {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        match Severity::from_word(&word) {
            Some(severity) => Ok(Self(severity)),
            None => Err(format!(
                "`{word}` is not a severity; give error, warning or note"
            )),
        }
    }
}

/// Trimmed text that is not empty.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct RequiredTitle(pub String);

impl TryFrom<String> for RequiredTitle {
    type Error = &'static str;

    fn try_from(title: String) -> Result<Self, &'static str> {
        match title.trim() {
            "" => Err("the title is empty"),
            trimmed => Ok(Self(trimmed.into())),
        }
    }
}

pub(super) fn non_blank(text: String) -> Option<String> {
    if text.trim().is_empty() {
        None
    } else {
        Some(text)
    }
}
