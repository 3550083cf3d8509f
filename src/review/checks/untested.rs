//! Checks for changed logic in a change that adds or edits no test.

use super::rule::{CheckRule, line_anchor};
use super::test_code::first_test_line;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::Edit;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;
use crate::review::names::{is_comment, is_import, is_indented};
use crate::review::subject::{ChangedFile, Subject};

/// Many correct changes touch no test, so this is only a note, below the default floor.
const NO_TEST: CheckRule = CheckRule {
    name: "no-test",
    severity: Severity::Note,
    confidence: 0.5,
};

/// One finding at the first edit of logic. A project with no tests at all gets none.
pub(super) fn logic_without_tests(subject: &Subject, has_test_files: bool) -> Option<RawFinding> {
    let modified_sources: Vec<&ChangedFile> = subject
        .source_files()
        .filter(|changed| changed.file.old.is_some() && changed.file.new.is_some())
        .collect();
    let has_tests = has_test_files
        || modified_sources
            .iter()
            .any(|changed| first_test_line(changed.path(), &changed.diff.new).is_some());
    if !has_tests || subject.files.iter().any(touches_tests) {
        return None;
    }
    for changed in modified_sources {
        if let Some(edit) = changed
            .diff
            .edits
            .iter()
            .find(|edit| changes_logic(changed, edit))
        {
            let number = (edit.new.start + 1).min(changed.diff.new.len());
            let anchor = line_anchor(changed.path(), number);
            return Some(RawFinding {
                risk: Some(Risk::UntestedBehaviour),
                ..NO_TEST.finding(anchor, "Behaviour changes, and no test does")
            });
        }
    }
    None
}

fn touches_tests(changed: &ChangedFile) -> bool {
    if changed.role().is_test() {
        return true;
    }
    first_test_line(changed.path(), &changed.diff.new).is_some_and(|first_line| {
        changed
            .diff
            .edits
            .iter()
            .any(|edit| edit.new.end >= first_line)
    })
}

fn changes_logic(changed: &ChangedFile, edit: &Edit) -> bool {
    let only_adds_a_definition =
        edit.old.is_empty() && !is_indented(changed.diff.new.line(edit.new.start + 1));
    !only_adds_a_definition
        && logic_tokens(changed.removed_by(edit)) != logic_tokens(changed.added_by(edit))
}

/// The keywords, numbers and operators in `lines`. Names, strings and layout are taken not to decide behaviour.
fn logic_tokens<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let string_or_token = pattern!(
        r#"(?x) "[^"]*" | '[^']*'
        | (?<token>
            \b(?: if | else | elif | not | and | or | return | raise | throw | while | for
                | break | continue | [Tt]rue | [Ff]alse | \d+ )\b
            | [=!]= | && | \|\| | \x20 [-+*/%<>]=? \x20
        )"#
    );
    lines
        .filter(|line| !is_comment(line) && !is_import(line))
        .flat_map(|line| string_or_token.captures_iter(line))
        .filter_map(|found| Some(found.name("token")?.as_str()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logic_is_keywords_numbers_and_operators() {
        let cases: [(&str, &[&str]); 4] = [
            ("if size >= 10 && ready:", &["if", " >= ", "10", "&&"]),
            ("log(\"if not 3\", iffy)", &[]),
            ("# return 1", &[]),
            ("return a != b", &["return", "!="]),
        ];
        for (line, expected) in cases {
            assert_eq!(logic_tokens(line.lines()), expected, "{line}");
        }
    }
}
