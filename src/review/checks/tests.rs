//! Tests that a change weakens, skips or deletes, and behaviour that it changes with no test touched.

use std::collections::HashSet;

use super::{line_of, raw_finding};
use crate::domain::anchor::Side;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::Edit;
use crate::domain::path::extension;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;
use crate::domain::role::{FileRole, is_code};
use crate::domain::text::{count, identifiers, some_of};
use crate::review::names::{is_comment, is_compound, is_import, may_define};
use crate::review::{Changed, Subject};

fn is_assertion(line: &str) -> bool {
    !is_comment(line)
        && pattern!(r"\bassert|\bexpect\s*\(|\brequire\.[A-Z]|\bt\.(Error|Fatal)|\.raises\(|\b(EXPECT|ASSERT)_")
            .is_match(line)
}

/// The test that line `number` of the old text opens.
fn opened_test(changed: &Changed, number: u32) -> Option<&str> {
    let (line, above) = (
        changed.diff.old.line(number),
        changed.diff.old.line(number - 1),
    );
    let by_name = pattern!(
        r#"^\s*(?:(?:async )?def (test\w*)\(|func (Test\w+)\(|(?:it|test)\(\s*["'`](.+?)["'`],)"#
    )
    .captures(line);
    let by_attribute = || {
        pattern!(r"(?:fn|void) (\w+)\(")
            .captures(line)
            .filter(|_| above.contains("test]") || above.contains("@Test"))
    };
    by_name
        .or_else(by_attribute)?
        .iter()
        .skip(1)
        .flatten()
        .next()
        .map(|name| name.as_str())
}

/// For a Rust file, the line from which it is tests.
fn tests_start(path: &str, text: &crate::domain::diff::Text) -> Option<u32> {
    match FileRole::of(path) {
        FileRole::Test if is_code(path) => Some(1),
        FileRole::Source if extension(path) == "rs" => (1..=text.len()).find(|number| {
            text.line(*number).starts_with("#[cfg(test)]") && text.line(number + 1).contains("mod ")
        }),
        _ => None,
    }
}

pub(super) fn weakened(subject: &Subject) -> Vec<RawFinding> {
    let added: HashSet<&str> = subject
        .files
        .iter()
        .flat_map(|changed| changed.lines(Side::New))
        .map(|(_, line)| line.trim())
        .collect();
    let balance = |wanted: &dyn Fn(&Changed) -> bool, counts: &dyn Fn(&str) -> bool| {
        let lines = subject
            .open_files()
            .filter(|changed| wanted(changed))
            .flat_map(|changed| changed.diff.changed_lines());
        lines
            .filter(|(.., line)| counts(line))
            .map(|(side, ..)| if side == Side::New { 1 } else { -1 })
            .sum::<i64>()
    };
    // Tests rightly go with the code that they tested, and assertions that move or are rewritten are not lost.
    let removes_code = balance(
        &|changed| FileRole::of(&changed.file.path) == FileRole::Source,
        &|line| !is_comment(line),
    ) < -3;
    let loses_assertions = balance(&|changed| is_code(&changed.file.path), &is_assertion) < 0;
    let retired = if loses_assertions {
        retired_names(subject)
    } else {
        HashSet::new()
    };

    let mut raw_findings = Vec::new();
    for changed in subject.open_files() {
        let (path, diff) = (&changed.file.path, &changed.diff);
        let Some(start) = tests_start(path, &diff.old) else {
            continue;
        };
        let tested_retired = changed
            .lines(Side::Old)
            .any(|(_, line)| identifiers(line).any(|name| retired.contains(name)));
        let is_example = path
            .split('/')
            .any(|folder| matches!(folder, "example" | "examples"));
        let rating = if removes_code || tested_retired || is_example {
            (Severity::Note, 0.4)
        } else {
            (Severity::Warning, 0.75)
        };
        let still_there = |name: &str| {
            diff.new.content().contains(name) || added.iter().any(|line| line.contains(name))
        };
        let is_renamed = |number: u32| {
            diff.new_line_of(number + 1).is_ok()
                || diff.new_line_of(number + 2).is_ok()
                    && !diff.old.line(number + 2).trim().is_empty()
        };
        let deleted: Vec<(u32, &str)> = changed
            .lines(Side::Old)
            .filter(|(number, _)| loses_assertions && *number >= start && !is_renamed(*number))
            .filter_map(|(number, _)| Some((number, opened_test(changed, number)?)))
            .filter(|(_, name)| !still_there(name))
            .collect();
        if let Some((number, _)) = deleted.first() {
            let names: Vec<String> = deleted
                .iter()
                .map(|(_, name)| format!("`{name}`"))
                .collect();
            raw_findings.push(raw_finding(
                "test-deleted",
                rating,
                line_of(path, *number).on_side(Side::Old),
                format!(
                    "{} deleted: {}",
                    count(names.len(), "test"),
                    some_of(&names)
                ),
                String::new(),
            ));
        }
        for edit in diff.edits.iter().filter(|edit| edit.old.end + 1 >= start) {
            raw_findings.extend(skipped(changed, edit).map(|number| {
                raw_finding(
                    "test-skipped",
                    (Severity::Warning, 0.85),
                    line_of(path, number),
                    "A test that ran is now skipped".into(),
                    String::new(),
                )
            }));
            let weaker = weaker_assertion(
                changed,
                edit,
                &added,
                loses_assertions && deleted.is_empty(),
            );
            raw_findings.extend(weaker.map(|(side, number, title)| {
                raw_finding(
                    "test-weakened",
                    if side == Side::New {
                        (Severity::Warning, 0.75)
                    } else {
                        rating
                    },
                    line_of(path, number).on_side(side),
                    title.into(),
                    String::new(),
                )
            }));
        }
    }
    raw_findings
        .into_iter()
        .map(|raw_finding| RawFinding {
            risk: Some(Risk::UntestedBehaviour),
            ..raw_finding
        })
        .collect()
}

/// The top-level definitions that the change takes out of the product, and puts nowhere else.
fn retired_names(subject: &Subject) -> HashSet<&str> {
    let added = subject.added_names();
    let sources = subject
        .open_files()
        .filter(|changed| FileRole::of(&changed.file.path) == FileRole::Source);
    let lines = sources.flat_map(|changed| {
        changed
            .lines(Side::Old)
            .map(move |(_, line)| (changed, line))
    });
    let names = lines
        .filter(|(_, line)| !line.starts_with([' ', '\t']))
        .flat_map(|(changed, line)| {
            identifiers(line).filter(move |name| {
                is_compound(name)
                    && may_define(line, name)
                    && !changed.diff.new.content().contains(name)
            })
        });
    names.filter(|name| !added.contains(name)).collect()
}

/// The line on which an edit skips an old test, whatever the platform.
fn skipped(changed: &Changed, edit: &Edit) -> Option<u32> {
    let skips = pattern!(
        r"^\s*(@(pytest\.mark\.|unittest\.)?(skip|xfail)\b|#\[ignore\b|@(Disabled|Ignore)\b|(it|test|describe)\.(skip|only)\(|x(it|describe)\(|pytest\.skip\(|t\.Skip(Now)?\(|self\.skipTest\()"
    );
    let diff = &changed.diff;
    let is_conditional = |number: u32| {
        diff.new.line(number - 1).trim_start().starts_with("if ")
            || diff.new.line(number).contains("platform")
            || diff.new.line(number).trim_end().ends_with('(')
    };
    let was_skipped = edit
        .old
        .clone()
        .any(|index| skips.is_match(diff.old.line(index + 1)));
    // Its test is old if the edit adds little besides the skip.
    let lines = (edit.new.start + 1..=edit.new.end)
        .filter(|_| !was_skipped && edit.new.len() <= edit.old.len() + 2);
    lines
        .into_iter()
        .find(|number| skips.is_match(diff.new.line(*number)) && !is_conditional(*number))
}

fn weaker_assertion(
    changed: &Changed,
    edit: &Edit,
    added: &HashSet<&str>,
    counts_losses: bool,
) -> Option<(Side, u32, &'static str)> {
    let diff = &changed.diff;
    let old: Vec<u32> = (edit.old.start + 1..=edit.old.end)
        .filter(|number| {
            is_assertion(diff.old.line(*number)) && !added.contains(diff.old.line(*number).trim())
        })
        .collect();
    let new: Vec<u32> = (edit.new.start + 1..=edit.new.end)
        .filter(|number| is_assertion(diff.new.line(*number)))
        .collect();
    let exact = pattern!(
        r"==|assert_eq!|[aA]ssert\.?(Equal|strictEqual|deepEqual)|\.to(Be|Equal|StrictEqual)\("
    );
    let vague = pattern!(
        r"assert!?\(? ?[Tt]rue\b|is not None\s*$|assertIsNotNone|assertNotNull|toBeDefined|toBeTruthy|\.is_(ok|some)\(\)\)|or True\b|^\s*assert [\w.]+(\([^()]*\))?\s*$"
    );
    match (&old[..], &new[..]) {
        ([was], [is])
            if exact.is_match(diff.old.line(*was))
                && vague.is_match(diff.new.line(*is))
                && !diff.old.line(*was).contains("== True") =>
        {
            Some((
                Side::New,
                *is,
                "An exact assertion is replaced by a vague one",
            ))
        }
        ([first, ..], [])
            if counts_losses
                && edit.new.len() <= old.len()
                && changed.file.new.is_some()
                && (edit.old.start + 1..=edit.old.end)
                    .all(|number| opened_test(changed, number).is_none()) =>
        {
            Some((Side::Old, *first, "A test loses an assertion"))
        }
        _ => None,
    }
}

/// It is true of many sound changes, so it is one note, below the floor.
pub(super) fn untouched(subject: &Subject, has_tests: bool) -> Vec<RawFinding> {
    let touches_tests = |changed: &Changed| {
        FileRole::of(&changed.file.path).is_test()
            || tests_start(&changed.file.path, &changed.diff.new)
                .is_some_and(|start| changed.diff.edits.iter().any(|edit| edit.new.end >= start))
    };
    let sources = || {
        subject.open_files().filter(|changed| {
            FileRole::of(&changed.file.path) == FileRole::Source
                && changed.file.old.is_some()
                && changed.file.new.is_some()
        })
    };
    let has_tests = has_tests
        || sources().any(|changed| tests_start(&changed.file.path, &changed.diff.new).is_some());
    // Operators, keywords and numbers decide behaviour. Names, strings and layout alone are taken not to.
    let logic = |lines: Vec<&str>| -> Vec<String> {
        let token = pattern!(
            r#""[^"]*"|'[^']*'|(\b(?:if|else|elif|not|and|or|return|raise|throw|while|for|break|continue|[Tt]rue|[Ff]alse|\d+)\b|[=!]=|&&|\|\|| [-+*/%<>]=? )"#
        );
        let code = lines
            .into_iter()
            .filter(|line| !is_comment(line) && !is_import(line));
        code.flat_map(|line| {
            token
                .captures_iter(line)
                .filter_map(|found| Some(found.get(1)?.as_str().to_owned()))
        })
        .collect()
    };
    let changes_logic = |changed: &Changed, edit: &Edit| {
        let is_inside = !edit.old.is_empty()
            || changed
                .diff
                .new
                .line(edit.new.start + 1)
                .starts_with([' ', '\t']);
        is_inside
            && logic(
                edit.old
                    .clone()
                    .map(|index| changed.diff.old.line(index + 1))
                    .collect(),
            ) != logic(
                edit.new
                    .clone()
                    .map(|index| changed.diff.new.line(index + 1))
                    .collect(),
            )
    };
    let first = || {
        sources().find_map(|changed| {
            Some((
                changed,
                changed
                    .diff
                    .edits
                    .iter()
                    .find(|edit| changes_logic(changed, edit))?,
            ))
        })
    };
    let found = (has_tests && !subject.files.iter().any(touches_tests))
        .then(first)
        .flatten()
        .map(|(changed, edit)| {
            let anchor = line_of(
                &changed.file.path,
                (edit.new.start + 1).min(changed.diff.new.len()),
            );
            RawFinding {
                risk: Some(Risk::UntestedBehaviour),
                ..raw_finding(
                    "no-test",
                    (Severity::Note, 0.5),
                    anchor,
                    "Behaviour changes, and no test does".into(),
                    String::new(),
                )
            }
        });
    found.into_iter().collect()
}
