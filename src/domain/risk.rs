//! Risk classes, which decide what is worth a run and what must not be published unasked.

use serde::{Deserialize, Serialize};

use super::claim::RawFinding;
use super::finding::Finding;
use super::pattern::pattern;
use super::role::FileRole;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Risk {
    Security,
    UntestedBehaviour,
    Configuration,
    DataPath,
    /// Naming, layout or documentation: no run can settle it.
    Structural,
    /// A class from the repository's own path rules, or a source's.
    Named(String),
}

impl From<String> for Risk {
    fn from(name: String) -> Self {
        match name.trim().to_lowercase().replace(['-', ' '], "_").as_str() {
            "security" => Self::Security,
            "untested_behaviour" | "untested_behavior" => Self::UntestedBehaviour,
            "configuration" | "config" | "routing" => Self::Configuration,
            "data_path" | "data" => Self::DataPath,
            "structural" => Self::Structural,
            _ => Self::Named(name),
        }
    }
}

impl From<Risk> for String {
    fn from(risk: Risk) -> Self {
        risk.name().into()
    }
}

impl Risk {
    pub fn name(&self) -> &str {
        match self {
            Self::Security => "security",
            Self::UntestedBehaviour => "untested_behaviour",
            Self::Configuration => "configuration",
            Self::DataPath => "data_path",
            Self::Structural => "structural",
            Self::Named(name) => name,
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::UntestedBehaviour => "behaviour change without a test",
            Self::Configuration => "configuration or routing",
            Self::DataPath => "data path",
            other => other.name(),
        }
    }
}

/// Whether a remark speaks of a vulnerability, whatever class its source gave it.
pub fn reads_as_security(raw_finding: &RawFinding) -> bool {
    let words = pattern!(
        r"(?x)
            (?i)\b(security|vulnerab\w+|(sql|command|shell|code|header|template|prompt)\ injection|xss|csrf|ssrf|rce|xxe
            |(path|directory)\ traversal|remote\ code|privilege\ escalation|auth\w*\ bypass|cwe-\d+|cve-\d+
            |(leak\w*|hard-?coded|expos\w+)\ (\w+\ ){0,2}(secret|token|password|credential)s?)\b"
    );
    raw_finding.risk == Some(Risk::Security)
        || [&raw_finding.title, &raw_finding.body]
            .into_iter()
            .any(|text| words.is_match(text))
}

/// A finding's class, or `None` if nothing marks it as risky.
///
/// `by_path` is the class that the repository's own rules give its file, and `is_untested` says whether that file
/// changed with no test touched.
pub fn classify(finding: &Finding, by_path: Option<&str>, is_untested: bool) -> Option<Risk> {
    let path = finding.anchor.path().unwrap_or_default();
    let text = format!(
        "{} {} {}",
        finding.title(),
        finding.body(),
        finding.scenario().unwrap_or_default()
    );
    let structural = pattern!(
        r"(?i)\b(typo|spelling|naming|rename|formatting|whitespace|indentation|docstring|readability|unused|unsorted|line too long|dead code|duplicat\w+ code)\b"
    );
    let configuration = pattern!(
        r"(?i)(\b|_)(config\w*|settings?|toggles?|feature flags?|env(ironment)? var\w*|rout(e|es|er|ing)|endpoints?|middleware)(\b|_)"
    );
    let data = pattern!(
        r"(?i)(\b|_)(migrations?|schema|databases?|sql|quer(y|ies)|tables?|rows?|seriali[sz]\w+|persist\w*|data loss|corrupt\w*|transactions?|storage)(\b|_)"
    );
    match () {
        () if finding.is_security() => Some(Risk::Security),
        () if finding.stated_risk().is_some() => finding.stated_risk().cloned(),
        () if by_path.is_some() => by_path.map(|name| Risk::from(name.to_owned())),
        () if FileRole::of(path) == FileRole::Document
            || (structural.is_match(finding.title()) && finding.scenario().is_none()) =>
        {
            Some(Risk::Structural)
        }
        () if data.is_match(path) || data.is_match(&text) => Some(Risk::DataPath),
        () if configuration.is_match(path) || configuration.is_match(&text) => {
            Some(Risk::Configuration)
        }
        () => is_untested.then_some(Risk::UntestedBehaviour),
    }
}
