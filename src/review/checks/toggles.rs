//! A toggle that is on by default while the tests' set-up pins it off, so that no test runs what users get.

use super::{Inspection, line_of, raw_finding};
use crate::domain::anchor::Side;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::TreeEntry;
use crate::domain::path::RepoPath;
use crate::domain::path::stem;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;
use crate::domain::role::{FileRole, is_code};
use crate::domain::text::identifiers;
use crate::review::names::{is_comment, is_compound};

const SET_UP_FILES: usize = 60;

/// A name in one spelling, so that `progressNotes` meets `APP_PROGRESS_NOTES`.
fn plain(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn is_shared_set_up(path: &str) -> bool {
    let is_helper = [
        "common", "helper", "support", "setup", "fixture", "settings", "env", "util", "base",
        "__init__", "mod",
    ]
    .iter()
    .any(|word| stem(path).to_lowercase().contains(word));
    FileRole::of(path) == FileRole::TestSetUp
        || (is_code(path) && (is_helper || path.contains("/common/") || path.contains("/support/")))
}

pub(super) fn pinned_off(
    inspection: &Inspection<'_, '_>,
    test_files: &[(RepoPath, TreeEntry)],
) -> Vec<RawFinding> {
    let is_on = pattern!(
        r#"(?i)(?:[:=,(]|\?\?|\|\||\bor)\s*(?:true\b|["'](?:1|true|on|yes)["'])|(?:!==?|not in)\s*[(\[{]?(?:Ok\()?["']?(?:0|false|off|no)\b"#
    );
    let sources = inspection.subject.open_files().filter(|changed| {
        matches!(
            FileRole::of(&changed.file.path),
            FileRole::Source | FileRole::Other
        )
    });
    let lines = sources.flat_map(|changed| {
        changed
            .lines(Side::New)
            .map(move |(number, line)| (changed, number, line))
    });
    let toggles: Vec<_> = lines
        .filter(|(.., line)| line.len() < 300 && !is_comment(line) && is_on.is_match(line))
        .collect();
    if toggles.is_empty() {
        return Vec::new();
    }

    let is_off =
        pattern!(r#"(?i)(\w{6,})["'\]]*\s*[:=,]\s*(?:false\b|["'](?:0|false|off|no)["'])"#);
    let mut pins = Vec::new();
    for (path, entry) in test_files
        .iter()
        .filter(|(path, _)| is_shared_set_up(path))
        .take(SET_UP_FILES)
    {
        let text = inspection.repo.text(*entry).unwrap_or_default();
        let lines = (1..=text.len()).filter(|number| !is_comment(text.line(*number)));
        pins.extend(lines.filter_map(|number| {
            Some((
                plain(&is_off.captures(text.line(number))?[1]),
                line_of(path, number),
            ))
        }));
    }
    let mut raw_findings: Vec<RawFinding> = Vec::new();
    for (changed, number, line) in toggles {
        // The name that the line declares, or the variable that it reads; not an argument of some call.
        let declared = pattern!(r#"^\s*(?:(?:pub|const|let|var|static|export|final|private|public|boolean|bool)\s+)*(?:self\.|this\.|@)?["']?(\w+)["']?\s*[:=]"#).captures(line);
        let variables = identifiers(line)
            .filter(|name| name.contains('_') && !name.contains(char::is_lowercase));
        let parameter =
            pattern!(r"\b(?:def|function) .*?(\w+)(?:: bool(?:ean)?)? ?= ?[Tt]rue").captures(line);
        let names: Vec<&str> = [declared, parameter]
            .into_iter()
            .flatten()
            .filter_map(|found| Some(found.get(1)?.as_str()))
            .chain(variables)
            .collect();
        let pinned = names
            .into_iter()
            .filter(|name| {
                is_compound(name)
                    && changed
                        .lines(Side::Old)
                        .all(|(_, old)| !(old.contains(name) && is_on.is_match(old)))
            })
            .find_map(|name| {
                Some((
                    name,
                    pins.iter()
                        .find(|(pinned, _)| {
                            pinned.ends_with(&plain(name))
                                || (pinned.len() >= 10 && plain(name).ends_with(pinned))
                        })?
                        .1
                        .clone(),
                ))
            });
        if let Some((name, pin)) =
            pinned.filter(|(_, pin)| raw_findings.iter().all(|known| known.related[0] != *pin))
        {
            let title = format!("`{name}` is on by default, and the tests pin it off");
            let body = format!(
                "The test set-up turns it off in {}, so the tests do not run what users get.",
                pin.path().unwrap_or_default()
            );
            raw_findings.push(RawFinding {
                related: vec![pin],
                risk: Some(Risk::Configuration),
                ..raw_finding(
                    "toggle-pinned-off",
                    (Severity::Warning, 0.85),
                    line_of(&changed.file.path, number),
                    title,
                    body,
                )
            });
        }
    }
    raw_findings
}
