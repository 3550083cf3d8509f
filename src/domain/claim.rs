//! What a source said.

use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, Pin};
use super::ids::FindingId;
use super::path::RepoPath;
use super::risk::Risk;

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
            | "trivial" | "style" | "outofscope" | "pre-existing" | "p3" => Some(Self::Note),
            _ => None,
        }
    }
}

/// Who stands behind a claim. Nothing that is imported can be more than `Outside`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Outside,
    Maintainer,
    /// Tribunal's own review.
    Review,
    /// A run of Tribunal's, and what it was about: a test's name, or a run's subject.
    Run(String),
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
    /// Why a machine put this below the floor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<String>,
    /// The source's own word on state or evidence, which counts for nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asserts: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The source's own name for this statement, which tells a repeat from a new one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_from_ci: bool,
    /// Its lines lay outside the diff when it was filed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_outside: bool,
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
    /// What makes two remarks the same one, where their source or their origin says so.
    pub fn identity(&self) -> Option<(&str, &str)> {
        match &self.origin {
            Origin::Run(about) => Some((about, "")),
            _ => Some((self.external_id.as_deref()?, &self.title)),
        }
    }
    pub fn original_text(&self) -> String {
        self.raw
            .clone()
            .unwrap_or_else(|| format!("{}\n\n{}", self.title, self.body).trim_end().into())
    }
}

/// A remark on file. It never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub id: FindingId,
    /// The claim that this one was merged under on arrival, or its own id.
    pub group: FindingId,
    pub pin: Pin,
    #[serde(rename = "remark")]
    pub raw_finding: RawFinding,
}
