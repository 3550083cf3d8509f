//! What a source reported.
//!
//! A *source* is a tool, a model or a person. A *raw finding* is one statement from one source. Once it is stored, with
//! an id, it is a *claim*. Claims about the same problem are merged into one finding.

use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, Pin};
use super::ids::FindingId;
pub use super::origin::Origin;
use super::path::RepoPath;
use super::pattern::pattern;
use super::risk_class::Risk;

/// The source of the findings that runs give.
pub const VERIFY_SOURCE: &str = "tribunal verify";
/// The source of the maintainer's own comments.
pub const OWN_SOURCE: &str = "you";

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Error,
    #[default]
    Warning,
    Note,
    /// It asks for an answer, and claims no fault.
    Question,
}

impl Severity {
    /// Reads the words that tools use for severity.
    pub fn from_word(word: &str) -> Option<Self> {
        match word.trim().to_lowercase().as_str() {
            "error" | "errors" | "critical" | "blocker" | "fatal" | "failure" | "high"
            | "major" | "important" | "p0" | "p1" => Some(Self::Error),
            "warning" | "warnings" | "warn" | "medium" | "moderate" | "minor" | "spec" | "p2" => {
                Some(Self::Warning)
            }
            "note" | "notes" | "notice" | "info" | "none" | "hint" | "low" | "nit" | "nitpick"
            | "trivial" | "style" | "outofscope" | "pre-existing" | "p3" | "information"
            | "convention" | "refactor" => Some(Self::Note),
            "question" => Some(Self::Question),
            _ => None,
        }
    }
}

/// A test file that should pass on the base and fail on the head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProofFile {
    pub path: RepoPath,
    pub content: String,
}

/// One source's statement, as it was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RawFinding {
    pub source: String,
    pub origin: Origin,
    pub anchor: Anchor,
    pub severity: Severity,
    pub title: String,
    pub body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scenario: Option<String>,
    /// Text to replace the anchored lines with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<Anchor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofFile>,
    /// Why a machine put this below the floor: a `FloorReason`, as text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
    /// What the source says about the state or the evidence. It is shown, and has no effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asserts: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The source's own id for this statement, which shows whether it is a repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_from_ci: bool,
    /// Its lines lay outside the diff when it was stored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_outside: bool,
    /// How many findings before it in its report say the same of the same lines, each at another column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occurrence: Option<u32>,
    /// The id that it had in Tribunal's own output, so that importing that output adds nothing.
    #[serde(skip)]
    pub exported_as: Option<String>,
    /// The first comment of the review thread that holds this statement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<u64>,
    /// The commit that the source counted lines in, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The original text, where it differs from the title and body.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw: Option<String>,
}

impl RawFinding {
    /// Two raw findings with the same identity are the same statement. Not every raw finding has an identity.
    pub fn identity(&self) -> Option<(&str, &str)> {
        match &self.origin {
            Origin::Run(origin) => Some((origin.as_str(), "")),
            _ => Some((self.external_id.as_deref()?, &self.title)),
        }
    }

    /// A bot's comment has none, since what a bot calls a rule is only a broad class such as `logic`.
    pub fn source_and_rule(&self) -> Option<(&str, &str)> {
        let rule = self
            .rule
            .as_deref()
            .filter(|rule| !rule.trim().is_empty())?;
        (self.raw.is_none() && !self.source.trim().is_empty()).then_some((&self.source, rule))
    }

    pub fn original_text(&self) -> String {
        match &self.raw {
            Some(raw) => raw.clone(),
            None => format!("{}\n\n{}", self.title, self.body).trim_end().into(),
        }
    }
}

/// Whether a raw finding speaks of a vulnerability, whatever class its source gave it.
pub fn reads_as_security(raw_finding: &RawFinding) -> bool {
    let words = pattern!(
        r"(?xi)\b(
            security | vulnerab\w+ | xss | csrf | ssrf | rce | xxe | cwe-\d+ | cve-\d+
            | (sql|command|shell|code|header|template|prompt)\ injection
            | (path|directory)\ traversal | remote\ code | privilege\ escalation | auth\w*\ bypass
            | (leak\w*|hard-?coded|expos\w+)\ (\w+\ ){0,2}(secret|token|password|credential)s?
        )\b"
    );
    raw_finding.risk == Some(Risk::Security)
        || words.is_match(&raw_finding.title)
        || words.is_match(&raw_finding.body)
}

/// A raw finding that has been stored. It never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: FindingId,
    /// The claim that this one was merged under on arrival, or its own id.
    pub group: FindingId,
    pub pin: Pin,
    #[serde(rename = "remark")]
    pub raw_finding: RawFinding,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tools_words_for_severity_are_read() {
        let cases = [
            (" Critical ", Some(Severity::Error)),
            ("P2", Some(Severity::Warning)),
            ("nit", Some(Severity::Note)),
            ("urgent", None),
        ];
        for (word, expected) in cases {
            assert_eq!(Severity::from_word(word), expected, "{word}");
        }
    }

    #[test]
    fn a_vulnerability_is_recognised_by_its_words() {
        let cases = [
            ("SQL injection in search", true),
            ("This leaks the admin token", true),
            ("See CVE-2024-1", true),
            ("The source is not closed", false),
            ("Use dependency injection", false),
        ];
        for (body, expected) in cases {
            let raw_finding = RawFinding {
                body: body.into(),
                ..RawFinding::default()
            };
            assert_eq!(reads_as_security(&raw_finding), expected, "{body}");
        }
    }
}
