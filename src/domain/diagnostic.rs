//! What a linter or a type checker says about one place.

use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::claim::Severity;
use super::pattern::pattern;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnostic {
    pub anchor: Anchor,
    pub rule: Option<String>,
    pub severity: Severity,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    /// Text to replace the anchored lines with.
    pub suggestion: Option<String>,
    /// Names it in a way that outlasts a push. Only one that a change causes has a key.
    pub key: String,
}

impl Diagnostic {
    /// The rule and the title. Numbers are left out, since a title can quote a line's number or its length.
    pub fn wording(&self) -> String {
        format!(
            "{} {}",
            self.rule.as_deref().unwrap_or(""),
            pattern!(r"\b\d+\b").replace_all(&self.title, "N")
        )
    }

    pub fn line(&self) -> Option<u32> {
        self.anchor.lines().map(|lines| lines.start)
    }

    /// As a linter would print it.
    pub fn as_line(&self) -> String {
        match &self.rule {
            Some(rule) => format!("{}: {} [{rule}]", self.anchor, self.title),
            None => format!("{}: {}", self.anchor, self.title),
        }
    }
}
