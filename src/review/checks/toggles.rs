//! Checks for a new toggle that is on by default while the tests' set-up turns it off.
//!
//! No test then runs the code that users get. A *pin* is a line of the set-up that turns a toggle off.

use super::rule::{CheckRule, line_anchor};
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::TreeEntry;
use crate::domain::path::{RepoPath, file_name, folder_of, stem};
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;
use crate::domain::role::{FileRole, is_code};
use crate::domain::text::identifiers;
use crate::error::Result;
use crate::git::Repo;
use crate::review::code::CodeUnderReview;
use crate::review::names::{is_comment, is_compound, is_upper_case};
use crate::review::subject::{ChangedFile, Subject};

const TOGGLE_PINNED_OFF: CheckRule = CheckRule {
    name: "toggle-pinned-off",
    severity: Severity::Warning,
    confidence: 0.85,
};
const SET_UP_FILE_LIMIT: usize = 60;
const LINE_BYTES: usize = 300;
const CALL_LINES: u32 = 5;
/// A pin's name must be this long to match the end of a longer toggle's name.
const DISTINCTIVE_LENGTH: usize = 10;
/// Words in the name of a file that many tests share.
const SET_UP_WORDS: &[&str] = &[
    "common", "helper", "support", "setup", "fixture", "settings", "env", "util", "base",
    "__init__", "mod",
];

/// An added statement that turns something on by default. `number` is its first line.
struct ToggleLine<'a> {
    changed: &'a ChangedFile,
    number: u32,
    text: String,
}

#[derive(PartialEq)]
struct TogglePin<'a> {
    normalised_name: String,
    path: &'a str,
    number: u32,
}

pub(super) fn pinned_off(code: &CodeUnderReview) -> Result<Vec<RawFinding>> {
    let toggles = toggle_lines(&code.subject);
    if toggles.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = code.repo.listing(&code.head)?;
    let is_beside_toggle = |path: &str| {
        toggles
            .iter()
            .any(|toggle| folder_of(toggle.changed.path()) == folder_of(path))
    };
    files.retain(|(path, _)| {
        is_shared_set_up(path)
            || is_manifest(path)
            || (path.ends_with("_test.go") && is_beside_toggle(path))
    });
    let pins = read_pins(&code.repo, &files)?;
    let mut reported_pins = Vec::new();
    let mut raw_findings = Vec::new();
    for toggle in toggles {
        let Some((name, pin)) = find_pin(&toggle, &pins) else {
            continue;
        };
        if reported_pins.contains(&pin) {
            continue;
        }
        reported_pins.push(pin);
        let anchor = line_anchor(toggle.changed.path(), toggle.number);
        let title = format!("`{name}` is on by default, and the tests pin it off");
        raw_findings.push(RawFinding {
            body: format!(
                "The test set-up turns it off in {}, so the tests do not run what users get.",
                pin.path
            ),
            related: vec![line_anchor(pin.path, pin.number)],
            risk: Some(Risk::Configuration),
            ..TOGGLE_PINNED_OFF.finding(anchor, title)
        });
    }
    Ok(raw_findings)
}

fn toggle_lines(subject: &Subject) -> Vec<ToggleLine<'_>> {
    let mut toggles = Vec::new();
    for changed in subject.reviewable_files() {
        if !matches!(changed.role(), FileRole::Source | FileRole::Other) {
            continue;
        }
        for (number, line) in changed
            .added_lines()
            .filter(|(_, line)| line.len() < LINE_BYTES && !is_comment(line))
        {
            let text = call_starting_at(changed, number).unwrap_or_else(|| line.into());
            if is_on_by_default(&text) {
                toggles.push(ToggleLine {
                    changed,
                    number,
                    text,
                });
            }
        }
    }
    toggles
}

/// A short call, or a chain of calls, that a formatter has spread over several lines, as one line.
fn call_starting_at(changed: &ChangedFile, number: u32) -> Option<String> {
    let text = &changed.diff.new;
    let mut call = String::new();
    for number in number..=number + CALL_LINES {
        call += text.line(number).trim();
        let goes_on = text.line(number + 1).trim_start().starts_with('.');
        if call.matches('(').count() <= call.matches(')').count() && !goes_on {
            return Some(call);
        }
    }
    None
}

fn is_on_by_default(line: &str) -> bool {
    pattern!(
        r#"(?xi)
        # The value or the fallback is true.
        (?: [:=,(] | \?\? | \|\| | \bor ) \s* (?: true\b | ["'](?:1|true|on|yes)["'] )
        # Or it is on unless it is turned off.
        | (?: !==? | not\x20in ) \s* [(\[{]? (?:Ok\()? ["']? (?:0|false|off|no)\b
        # Or a variable turns it off.
        | env\w* \W{1,3} (?:get\W{1,2})? \w*disable_"#
    )
    .is_match(line)
}

fn read_pins<'a>(
    repo: &Repo,
    test_files: &'a [(RepoPath, TreeEntry)],
) -> Result<Vec<TogglePin<'a>>> {
    let turns_off = pattern!(
        r#"(?xi) (\w*disable_\w+) ["'\]]* \s* [:=,] \s* ["']? (?:1|true|on|yes)\b
        | ([\w-]{6,}) ["'\]]* \s* [:=,] \s* (?: false\b | ["'](?:0|false|off|no)["'] )
        | (?-i: ([A-Z\d_]{6,}) ) = (?:0|off|no)\b"#
    );
    let mut pins = Vec::new();
    for (path, entry) in test_files.iter().take(SET_UP_FILE_LIMIT) {
        let text = repo.text(*entry)?;
        for found in turns_off.captures_iter(text.content()) {
            let number = text.line_at(found.get_match().start());
            let (_, [name]) = found.extract();
            let line = text.line(number);
            let above = &text.content()[..found.get_match().start()];
            let is_for_all_tests = if is_manifest(path) {
                is_upper_case(name)
                    && line.contains(&format!("{name}="))
                    && (line.contains("test") || above.contains("pytest"))
            } else {
                is_shared_set_up(path)
                    || above
                        .rsplit("\nfunc ")
                        .next()
                        .is_some_and(|function| function.starts_with("TestMain"))
            };
            if is_for_all_tests && !is_comment(line) {
                pins.push(TogglePin {
                    normalised_name: normalised(name),
                    path,
                    number,
                });
            }
        }
    }
    Ok(pins)
}

fn is_shared_set_up(path: &str) -> bool {
    let name = stem(path).to_lowercase();
    let is_shared = SET_UP_WORDS.iter().any(|word| name.contains(word))
        || path.contains("/common/")
        || path.contains("/support/");
    match FileRole::of(path) {
        FileRole::TestSetUp => true,
        role => {
            is_code(path)
                && ((role.is_test() && is_shared)
                    || (name.starts_with("test") && folder_of(path).ends_with("settings")))
        }
    }
}

/// These can set variables for the test runner.
fn is_manifest(path: &str) -> bool {
    matches!(
        file_name(path),
        "pyproject.toml" | "setup.cfg" | "package.json"
    )
}

/// The first name on the line that is newly on and has a pin, and that pin.
fn find_pin<'t, 'p>(
    toggle: &'t ToggleLine<'_>,
    pins: &'p [TogglePin<'p>],
) -> Option<(&'t str, &'p TogglePin<'p>)> {
    for name in toggle_names(&toggle.text) {
        if !is_compound(&name.replace(['-', '.'], "_")) || was_already_on(toggle.changed, name) {
            continue;
        }
        let wanted = normalised(name);
        if let Some(pin) = pins
            .iter()
            .find(|pin| names_match(&wanted, &pin.normalised_name))
        {
            return Some((name, pin));
        }
    }
    None
}

fn was_already_on(changed: &ChangedFile, name: &str) -> bool {
    changed
        .removed_lines()
        .any(|(_, line)| line.contains(name) && is_on_by_default(line))
}

/// The names that `line` declares, and those that it looks up: environment variables, and quoted names that it passes.
fn toggle_names(line: &str) -> Vec<&str> {
    let declaration = pattern!(
        r#"(?x) ^\s*
        (?: (?:pub|const|let|var|static|export|final|private|public|boolean|bool) \s+ )*
        (?: self\. | this\. | @ )? ["']? (\w+) ["']? \s* [:=]"#
    );
    let parameter = pattern!(r"\b(?:def|function) .*?(\w+)(?:: bool(?:ean)?)? ?= ?[Tt]rue");
    let mut names = Vec::new();
    for pattern in [declaration, parameter] {
        if let Some(found) = pattern.captures(line) {
            let (_, [name]) = found.extract();
            names.push(name);
        }
    }
    names.extend(identifiers(line).filter(|name| name.contains('_') && is_upper_case(name)));
    let passed = pattern!(r#"[(\[,]\s*(?:["']([a-zA-Z][\w.-]+)["']|:(\w+))\s*[,)\]]"#);
    for found in passed.captures_iter(line) {
        let name = found
            .get(1)
            .or(found.get(2))
            .map_or("", |name| name.as_str());
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// One spelling for every naming style, so that `progressNotes` can match `APP_PROGRESS_NOTES`.
fn normalised(name: &str) -> String {
    name.replace(['_', '-', '.'], "").to_lowercase()
}

/// Both names are normalised. Either may have a prefix that the other lacks.
fn names_match(toggle: &str, pin: &str) -> bool {
    pin.ends_with(toggle) || (pin.len() >= DISTINCTIVE_LENGTH && toggle.ends_with(pin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toggles_and_their_names_are_recognised() {
        let cases: [(&str, bool, &[&str]); 5] = [
            ("const showNotes = true;", true, &["showNotes"]),
            ("if env.get(\"APP_NOTES\") != \"0\":", true, &["APP_NOTES"]),
            ("def run(show_notes: bool = True):", true, &["show_notes"]),
            ("run(show_notes=True)", true, &[]),
            ("show_notes = False", false, &["show_notes"]),
        ];
        for (line, is_on, names) in cases {
            assert_eq!(is_on_by_default(line), is_on, "{line}");
            assert_eq!(toggle_names(line), names, "{line}");
        }
    }

    #[test]
    fn names_match_across_styles_and_prefixes() {
        let cases = [
            ("progressNotes", "APP_PROGRESS_NOTES", true),
            ("APP_PROGRESS_NOTES", "progress_notes", true),
            ("cache_enabled", "enabled", false),
        ];
        for (toggle, pin, expected) in cases {
            assert_eq!(
                names_match(&normalised(toggle), &normalised(pin)),
                expected,
                "{toggle}"
            );
        }
    }
}
