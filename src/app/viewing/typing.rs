//! The stored form of text that the maintainer is still writing.

use serde::{Deserialize, Serialize};

use crate::domain::anchor::Pin;
use crate::domain::claim::Severity;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Typing {
    pub text: String,
    /// For a comment, its place.
    pub pin: Option<Pin>,
    /// For a comment, its severity.
    pub severity: Option<Severity>,
}
