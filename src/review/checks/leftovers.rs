//! Checks for text that should not be committed: conflict markers, and characters that reorder a line on screen.

use super::rule::{CheckRule, line_anchor};
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::diff::Text;
use crate::domain::path::extension;
use crate::domain::risk::Risk;
use crate::domain::role::{FileRole, is_code};
use crate::review::subject::ChangedFile;

const CONFLICT_MARKER: CheckRule = CheckRule {
    name: "conflict-marker",
    severity: Severity::Error,
    confidence: 0.98,
};
const HIDDEN_BIDI: CheckRule = CheckRule {
    name: "hidden-bidi",
    severity: Severity::Error,
    confidence: 0.9,
};
const TRANSLATION_EXTENSIONS: &[&str] = &["po", "pot", "xliff", "strings"];

pub(super) fn conflict_marker(changed: &ChangedFile) -> Option<RawFinding> {
    let mut added_lines = changed.added_lines();
    let (number, _) = added_lines.find(|(_, line)| line.starts_with("<<<<<<< "))?;
    let is_closed = added_lines.any(|(_, line)| line.starts_with(">>>>>>> ") || line == "=======");
    // Tests of merge tools and pages about git contain markers on purpose.
    if !is_closed || is_test_data(changed) || is_in_quoted_block(&changed.diff.new, number) {
        return None;
    }
    let anchor = line_anchor(changed.path(), number);
    Some(CONFLICT_MARKER.finding(anchor, "A merge conflict is left unresolved"))
}

/// Whether line `number` is inside a Markdown code fence or a triple-quoted string.
fn is_in_quoted_block(text: &Text, number: u32) -> bool {
    let above = &text.content()[..text.offset_of(number)];
    let delimiters = above.matches("```").count() + above.matches("\"\"\"").count();
    delimiters % 2 == 1
}

pub(super) fn hidden_text(changed: &ChangedFile) -> Option<RawFinding> {
    if is_translation(changed.path()) {
        return None;
    }
    let (number, _) = changed
        .added_lines()
        .find(|(_, line)| !line.is_ascii() && line.contains(reorders_text))?;
    let rule = if changed.role() == FileRole::Source {
        HIDDEN_BIDI
    } else if is_test_data(changed) {
        HIDDEN_BIDI.probably_intended()
    } else {
        CheckRule {
            severity: Severity::Warning,
            ..HIDDEN_BIDI
        }
    };
    let body =
        "A control character reorders this line on screen, so it may not do what it appears to.";
    Some(RawFinding {
        body: body.into(),
        risk: Some(Risk::Named("hidden text".into())),
        ..rule.finding(
            line_anchor(changed.path(), number),
            "Hidden bidirectional text",
        )
    })
}

fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Translations into right-to-left languages need the characters that reorder text.
fn is_translation(path: &str) -> bool {
    !is_code(path)
        && (TRANSLATION_EXTENSIONS.contains(&extension(path))
            || path.contains("locale")
            || path.contains("i18n"))
}

fn is_test_data(changed: &ChangedFile) -> bool {
    changed.role() == FileRole::Test && !is_code(changed.path())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::diff::Edit;

    fn filled_with(path: &str, content: &str) -> ChangedFile {
        let edit = Edit {
            old: 0..0,
            new: 0..content.lines().count() as u32,
        };
        ChangedFile::example(path, "", content, vec![edit])
    }

    #[test]
    fn only_real_conflicts_are_found() {
        let cases = [
            ("a.py", "<<<<<<< a\n>>>>>>> b\n", true),
            ("a.py", ">>>>>>> b\n<<<<<<< a\n", false),
            ("a.md", "```\n<<<<<<< a\n>>>>>>> b\n```\n", false),
            ("tests/merge.txt", "<<<<<<< a\n>>>>>>> b\n", false),
        ];
        for (path, content, expected) in cases {
            assert_eq!(
                conflict_marker(&filled_with(path, content)).is_some(),
                expected,
                "{path}: {content}"
            );
        }
    }

    #[test]
    fn hidden_text_is_rated_by_its_file() {
        let cases = [
            ("a.py", Some(Severity::Error)),
            ("README.md", Some(Severity::Warning)),
            ("tests/urls.json", Some(Severity::Note)),
            ("locale/ar.json", None),
        ];
        for (path, expected) in cases {
            let found = hidden_text(&filled_with(path, "\u{202e}\n"));
            assert_eq!(found.map(|finding| finding.severity), expected, "{path}");
        }
    }
}
