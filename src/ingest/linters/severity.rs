//! A confirmed error blocks a change. Some linters call every complaint an error, so theirs are graded here.

use std::collections::{BTreeSet, HashMap};

use crate::domain::claim::{RawFinding, Severity};
use crate::domain::pattern::pattern;
use crate::ingest::batch::IncomingFinding;

/// A tool that gives this many different rules the level `error`, and hardly any another level, does not grade them.
const RULES_THAT_SHOW_NO_GRADING: usize = 5;
/// Hardly any means fewer than one complaint for this many errors.
const ERRORS_PER_OTHER_LEVEL: usize = 20;

/// For the tools that are known to say `error` of everything: whether this one means that the code cannot work.
fn means_broken_code(finding: &RawFinding) -> Option<bool> {
    let rule = finding.rule.as_deref().unwrap_or("");
    Some(match finding.source.to_lowercase().as_str() {
        // Bad syntax, impossible comparisons and statements, and undefined names.
        "ruff" => pattern!(r"^(?:$|invalid-syntax|syntax-error|E9|F63|F7|F82)").is_match(rule),
        // All but missing annotations and leftovers.
        "mypy" => !pattern!(r"untyped|^no-any|^unused|^redundant|^(?:type-arg|var-annotated|unreachable|ignore-without-code)$").is_match(rule),
        "tsc" => !pattern!(r"^TS(?:6133|6138|619\d|2578|70\d\d)$").is_match(rule),
        "pyright" | "rustc" => true,
        _ => return None,
    })
}

#[derive(Default)]
struct Levels<'a> {
    error_rules: BTreeSet<&'a str>,
    errors: usize,
    others: usize,
}

/// Makes a warning of each error that its tool would have said of anything.
pub(in crate::ingest) fn regrade(incoming: &mut [IncomingFinding]) {
    let mut levels: HashMap<&str, Levels<'_>> = HashMap::new();
    for IncomingFinding { raw_finding, .. } in incoming.iter() {
        let of_tool = levels.entry(&raw_finding.source).or_default();
        if raw_finding.severity == Severity::Error {
            of_tool.error_rules.extend(raw_finding.rule.as_deref());
            of_tool.errors += 1;
        } else {
            of_tool.others += 1;
        }
    }
    levels.retain(|_, of_tool| {
        of_tool.error_rules.len() >= RULES_THAT_SHOW_NO_GRADING
            && of_tool.others * ERRORS_PER_OTHER_LEVEL < of_tool.errors
    });
    let ungraded: Vec<String> = levels.into_keys().map(String::from).collect();
    for IncomingFinding { raw_finding, .. } in incoming {
        if raw_finding.severity != Severity::Error || raw_finding.risk.is_some() {
            continue;
        }
        let is_graded = raw_finding.rule.is_none() || !ungraded.contains(&raw_finding.source);
        if !means_broken_code(raw_finding).unwrap_or(is_graded) {
            raw_finding.severity = Severity::Warning;
        }
    }
}
