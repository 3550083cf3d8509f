//! What every linter says about one place, whatever its format.

use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};
use crate::ingest::batch::IncomingFinding;
use crate::ingest::message::title_and_body;
use crate::ingest::replacement::{Replacement, last_line};

/// The source of a finding whose report does not say which tool wrote it.
pub const UNNAMED_LINTER: &str = "linter";

/// Lines and columns count from 1.
#[derive(Default)]
pub(super) struct Complaint {
    pub tool: Option<&'static str>,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
    pub end_line: Option<u32>,
    pub end_column: Option<u32>,
    /// The notebook cell that the line counts in.
    pub cell: Option<u32>,
    pub severity: Option<Severity>,
    pub rule: Option<String>,
    pub message: String,
    pub url: Option<String>,
    pub quoted_code: Option<String>,
    pub replacements: Vec<Replacement>,
}

/// The tool that a rule's name gives away.
fn tool_of_rule(rule: &str) -> Option<&'static str> {
    let is_numbered = |prefix: &str| {
        rule.strip_prefix(prefix)
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    if is_numbered("TS") {
        Some("tsc")
    } else if is_numbered("SC") {
        Some("shellcheck")
    } else if rule.starts_with("clippy::") {
        Some("clippy")
    } else {
        rule.starts_with("lint/").then_some("biome")
    }
}

impl From<Complaint> for IncomingFinding {
    fn from(complaint: Complaint) -> Self {
        let (title, body) = title_and_body(&complaint.message);
        let tool = complaint
            .tool
            .or_else(|| tool_of_rule(complaint.rule.as_ref()?));
        let end_line = complaint
            .line
            .zip(complaint.end_line)
            .map(|(start, end)| last_line(start, end, complaint.end_column));
        Self {
            raw_finding: RawFinding {
                source: tool.unwrap_or(UNNAMED_LINTER).into(),
                anchor: Anchor::new(complaint.path, complaint.line, end_line),
                severity: complaint.severity.unwrap_or_default(),
                rule: complaint.rule,
                url: complaint.url,
                title,
                body,
                ..RawFinding::default()
            },
            replacements: complaint.replacements,
            column: complaint.column,
            cell: complaint.cell,
            quoted_code: complaint.quoted_code,
            ..Self::default()
        }
    }
}
