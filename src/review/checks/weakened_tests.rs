//! Checks for tests that a change deletes, skips or weakens.

use std::collections::HashSet;

use super::rule::{CheckRule, line_anchor};
use super::test_code::{
    first_test_line, is_assertion, is_exact, is_skip, is_vague, test_defined_at,
};
use crate::domain::anchor::Side;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::{Edit, FileDiff, Text};
use crate::domain::risk::Risk;
use crate::domain::role::is_code;
use crate::domain::text::{count, identifiers, some_of};
use crate::review::names::{is_comment, is_compound, is_indented, may_define};
use crate::review::subject::{ChangedFile, Subject};

const TEST_DELETED: CheckRule = CheckRule {
    name: "test-deleted",
    severity: Severity::Warning,
    confidence: 0.75,
};
const TEST_SKIPPED: CheckRule = CheckRule {
    name: "test-skipped",
    severity: Severity::Warning,
    confidence: 0.85,
};
const TEST_WEAKENED: CheckRule = CheckRule {
    name: "test-weakened",
    severity: Severity::Warning,
    confidence: 0.75,
};
/// A change that shrinks the product code by more lines than this may rightly remove tests too.
const FEW_LINES: i64 = 3;

pub(super) fn weakened(subject: &Subject) -> Vec<RawFinding> {
    let facts = ChangeFacts::of(subject);
    let mut raw_findings = Vec::new();
    for changed in subject.reviewable_files() {
        if let Some(first_line) = first_test_line(changed.path(), &changed.diff.old) {
            raw_findings.extend(check_file(changed, first_line, &facts));
        }
    }
    for raw_finding in &mut raw_findings {
        raw_finding.risk = Some(Risk::UntestedBehaviour);
    }
    raw_findings
}

/// Facts about the whole change, which tell a lost test from one that moved or is no longer needed.
struct ChangeFacts<'a> {
    /// Every added line, trimmed.
    added_lines: HashSet<&'a str>,
    removes_product_code: bool,
    /// The change removes more assertions than it adds.
    loses_assertions: bool,
    removed_definitions: HashSet<&'a str>,
}

impl<'a> ChangeFacts<'a> {
    fn of(subject: &'a Subject) -> Self {
        let code_files = subject
            .reviewable_files()
            .filter(|changed| is_code(changed.path()));
        let loses_assertions = net_added_lines(code_files, is_assertion) < 0;
        let product_growth = net_added_lines(subject.source_files(), |line| !is_comment(line));
        Self {
            added_lines: subject.added_lines().map(str::trim).collect(),
            removes_product_code: product_growth < -FEW_LINES,
            loses_assertions,
            removed_definitions: if loses_assertions {
                removed_definitions(subject)
            } else {
                HashSet::new()
            },
        }
    }

    /// Whether the file may rightly lose tests: it is an example, or the code that it tested is gone.
    fn explain_losses_in(&self, changed: &ChangedFile) -> bool {
        let is_example = changed
            .path()
            .split('/')
            .any(|folder| matches!(folder, "example" | "examples"));
        let tested_removed_code = changed
            .removed_lines()
            .flat_map(|(_, line)| identifiers(line))
            .any(|name| self.removed_definitions.contains(name));
        self.removes_product_code || tested_removed_code || is_example
    }
}

/// The added lines for which `counts` holds, minus the removed ones.
fn net_added_lines<'a>(
    files: impl Iterator<Item = &'a ChangedFile>,
    counts: fn(&str) -> bool,
) -> i64 {
    let mut net = 0;
    for (side, _, line) in files.flat_map(|changed| changed.diff.changed_lines()) {
        if counts(line) {
            net += if side == Side::New { 1 } else { -1 };
        }
    }
    net
}

/// The top-level names that the change removes from the product, and adds nowhere else.
fn removed_definitions(subject: &Subject) -> HashSet<&str> {
    let added_names = subject.added_names();
    let mut removed = HashSet::new();
    for changed in subject.source_files() {
        for (_, line) in changed
            .removed_lines()
            .filter(|(_, line)| !is_indented(line))
        {
            removed.extend(identifiers(line).filter(|name| {
                is_compound(name)
                    && may_define(line, name)
                    && !added_names.contains(name)
                    && !changed.diff.new.content().contains(name)
            }));
        }
    }
    removed
}

/// `first_line` is where the tests start in the old text.
fn check_file(changed: &ChangedFile, first_line: u32, facts: &ChangeFacts<'_>) -> Vec<RawFinding> {
    let path = changed.path();
    let mut deleted_rule = TEST_DELETED;
    let mut lost_assertion_rule = TEST_WEAKENED;
    if facts.explain_losses_in(changed) {
        deleted_rule = deleted_rule.probably_intended();
        lost_assertion_rule = lost_assertion_rule.probably_intended();
    }

    let mut raw_findings = Vec::new();
    let deleted = deleted_tests(changed, first_line, facts);
    if let Some((number, _)) = deleted.first() {
        let names: Vec<String> = deleted
            .iter()
            .map(|(_, name)| format!("`{name}`"))
            .collect();
        let title = format!(
            "{} deleted: {}",
            count(names.len(), "test"),
            some_of(&names)
        );
        let anchor = line_anchor(path, *number).on_side(Side::Old);
        raw_findings.push(deleted_rule.finding(anchor, title));
    }

    // Deleted tests already account for the lost assertions.
    let reports_lost_assertions = facts.loses_assertions && deleted.is_empty();
    for edit in changed
        .diff
        .edits
        .iter()
        .filter(|edit| edit.old.end + 1 >= first_line)
    {
        if let Some(number) = new_skip(changed, edit) {
            let anchor = line_anchor(path, number);
            raw_findings.push(TEST_SKIPPED.finding(anchor, "A test that ran is now skipped"));
        }
        match weakening(changed, edit, &facts.added_lines) {
            Some(Weakening::MadeVague { new_line }) => {
                let title = "An exact assertion is replaced by a vague one";
                raw_findings.push(TEST_WEAKENED.finding(line_anchor(path, new_line), title));
            }
            Some(Weakening::Removed { old_line }) if reports_lost_assertions => {
                let anchor = line_anchor(path, old_line).on_side(Side::Old);
                raw_findings.push(lost_assertion_rule.finding(anchor, "A test loses an assertion"));
            }
            _ => {}
        }
    }
    raw_findings
}

/// The old line and the name of each test that is gone, and was not renamed or moved.
fn deleted_tests<'a>(
    changed: &'a ChangedFile,
    first_line: u32,
    facts: &ChangeFacts<'_>,
) -> Vec<(u32, &'a str)> {
    if !facts.loses_assertions {
        return Vec::new();
    }
    let diff = &changed.diff;
    let mut deleted = Vec::new();
    for (number, _) in changed.removed_lines() {
        if number < first_line || keeps_body(diff, number) {
            continue;
        }
        let Some(name) = test_defined_at(&diff.old, number) else {
            continue;
        };
        let names_it = |line: &str| !is_comment(line) && has_whole_name(line, name);
        let still_exists = diff.new.content().lines().any(names_it)
            || facts.added_lines.iter().copied().any(names_it);
        if !still_exists {
            deleted.push((number, name));
        }
    }
    deleted
}

/// `test_client_factory` does not have the name `test_client`.
fn has_whole_name(line: &str, name: &str) -> bool {
    let mut rests = line
        .match_indices(name)
        .map(|(start, _)| &line[start + name.len()..]);
    rests.any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// Whether the lines just below old line `number` remain, which means that its test was only renamed.
fn keeps_body(diff: &FileDiff, number: u32) -> bool {
    let keeps_first = diff.new_line_of(number + 1).is_ok();
    let keeps_second =
        diff.new_line_of(number + 2).is_ok() && !diff.old.line(number + 2).trim().is_empty();
    keeps_first || keeps_second
}

/// The line on which `edit` skips an existing test on every platform.
fn new_skip(changed: &ChangedFile, edit: &Edit) -> Option<u32> {
    // An edit that adds much more than a skip is taken to add a new test.
    let adds_a_test = changed
        .added_by(edit)
        .filter(|line| !is_comment(line))
        .count()
        > edit.old.len() + 2;
    if adds_a_test || changed.removed_by(edit).any(is_skip) {
        return None;
    }
    let text = &changed.diff.new;
    (edit.new.start + 1..=edit.new.end)
        .find(|&number| is_skip(text.line(number)) && !may_be_conditional(text, number))
}

fn may_be_conditional(text: &Text, number: u32) -> bool {
    let line = text.line(number);
    text.line(number - 1).trim_start().starts_with("if ")
        || line.contains("platform")
        || line.trim_end().ends_with('(')
}

enum Weakening {
    MadeVague { new_line: u32 },
    Removed { old_line: u32 },
}

/// How `edit` weakens an assertion. One that is among `added_lines` has only moved.
fn weakening(changed: &ChangedFile, edit: &Edit, added_lines: &HashSet<&str>) -> Option<Weakening> {
    let FileDiff { old, new, .. } = &changed.diff;
    let mut old_lines = edit.old.start + 1..=edit.old.end;
    let new_lines = edit.new.start + 1..=edit.new.end;
    let removed: Vec<u32> = old_lines
        .clone()
        .filter(|&number| {
            is_assertion(old.line(number)) && !added_lines.contains(old.line(number).trim())
        })
        .collect();
    let added: Vec<u32> = new_lines
        .filter(|&number| is_assertion(new.line(number)))
        .collect();

    match (removed.as_slice(), added.as_slice()) {
        (&[old_line], &[new_line])
            if is_exact(old.line(old_line)) && is_vague(new.line(new_line)) =>
        {
            Some(Weakening::MadeVague { new_line })
        }
        (&[old_line, ..], added) if added.len() * 2 < removed.len() => {
            let is_rewritten = changed
                .added_by(edit)
                .filter(|line| !is_comment(line))
                .count()
                > removed.len();
            let removes_whole_test = changed.file.new.is_none()
                || old_lines.any(|number| test_defined_at(old, number).is_some());
            if is_rewritten || removes_whole_test {
                return None;
            }
            Some(Weakening::Removed { old_line })
        }
        _ => None,
    }
}
