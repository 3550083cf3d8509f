//! One rule of one tool. Its findings can be listed together, decided together, and muted.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::claim::RawFinding;
use crate::error::{Error, Result};

/// It is written as `ruff:F401`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ToolRule {
    source: String,
    rule: String,
}

impl ToolRule {
    pub fn of(raw_finding: &RawFinding) -> Option<Self> {
        let (source, rule) = raw_finding.source_and_rule()?;
        Some(Self {
            source: source.replace(':', " ").to_lowercase(),
            rule: rule.into(),
        })
    }

    pub fn covers(&self, raw_finding: &RawFinding) -> bool {
        let has_rule = raw_finding
            .rule
            .as_ref()
            .is_some_and(|rule| rule.eq_ignore_ascii_case(&self.rule));
        has_rule && Self::of(raw_finding).is_some_and(|own| own.source == self.source)
    }
}

impl FromStr for ToolRule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text
            .split_once(':')
            .map(|(source, rule)| (source.trim(), rule.trim()))
        {
            Some((source, rule)) if !source.is_empty() && !rule.is_empty() => Ok(Self {
                source: source.to_lowercase(),
                rule: rule.into(),
            }),
            _ => Err(Error::input(format!("`{text}` names no rule"))
                .hint("Write the tool and its rule, as in ruff:F401.")),
        }
    }
}

impl fmt::Display for ToolRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source, self.rule)
    }
}

impl TryFrom<String> for ToolRule {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<ToolRule> for String {
    fn from(rule: ToolRule) -> Self {
        rule.to_string()
    }
}
