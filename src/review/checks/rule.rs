//! How a check turns what it found into a finding.

use crate::domain::anchor::Anchor;
use crate::domain::claim::{Origin, RawFinding, Severity};

/// The source name of every check's findings.
pub const SOURCE: &str = "tribunal checks";
/// The most findings that one check gives, so that a very large change does not bury the other findings.
pub const FINDINGS_PER_CHECK: usize = 12;

/// A rule's name, and how its findings are rated.
#[derive(Clone, Copy)]
pub(super) struct CheckRule {
    pub name: &'static str,
    pub severity: Severity,
    pub confidence: f64,
}

impl CheckRule {
    /// The same rule for a case that is probably intended. Its findings are notes below the default floor.
    pub fn probably_intended(self) -> Self {
        Self {
            severity: Severity::Note,
            confidence: 0.4,
            ..self
        }
    }

    pub fn finding(self, anchor: Anchor, title: impl Into<String>) -> RawFinding {
        RawFinding {
            source: SOURCE.into(),
            origin: Origin::Review,
            rule: Some(self.name.into()),
            severity: self.severity,
            confidence: Some(self.confidence),
            anchor,
            title: title.into(),
            ..RawFinding::default()
        }
    }
}

pub(super) fn line_anchor(path: &str, number: u32) -> Anchor {
    Anchor::new(Some(path.into()), Some(number), None)
}
