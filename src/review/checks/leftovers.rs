//! Text that nobody meant to commit, or meant nobody to see.

use super::{line_of, raw_finding};
use crate::domain::anchor::Side;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::risk::Risk;
use crate::domain::role::{FileRole, is_code};
use crate::review::Subject;

pub(super) fn conflict_markers(subject: &Subject) -> Vec<RawFinding> {
    let found = subject.files.iter().filter_map(|changed| {
        let path = &changed.file.path;
        let (line, _) = changed
            .lines(Side::New)
            .find(|(_, line)| line.starts_with("<<<<<<< "))?;
        changed
            .lines(Side::New)
            .find(|(later, text)| *later > line && text.starts_with(">>>>>>> "))?;
        // Tests of merge tools and pages about git hold them on purpose, in data or in a quoted block.
        let quotes_before = (1..line)
            .map(|above| changed.diff.new.line(above))
            .map(|text| text.matches("```").count() + text.matches("\"\"\"").count())
            .sum::<usize>();
        let is_meant =
            (FileRole::of(path) == FileRole::Test && !is_code(path)) || quotes_before % 2 == 1;
        (!is_meant).then(|| {
            raw_finding(
                "conflict-marker",
                (Severity::Error, 0.98),
                line_of(path, line),
                "A merge conflict is left unresolved".into(),
                String::new(),
            )
        })
    });
    found.collect()
}

pub(super) fn hidden_text(subject: &Subject) -> Vec<RawFinding> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_translation = |path: &str| {
        matches!(
            crate::domain::path::extension(path),
            "po" | "pot" | "xliff" | "strings"
        ) || path.contains("locale")
            || path.contains("i18n")
    };
    let found = subject
        .files
        .iter()
        .filter(|changed| is_code(&changed.file.path) || !is_translation(&changed.file.path))
        .filter_map(|changed| {
            let (line, _) = changed.lines(Side::New).find(|(_, line)| !line.is_ascii() && line.contains(reorders))?;
            let (title, body) = (
                "Hidden bidirectional text",
                "A control character reorders this line on screen, so it may not do what it appears to.",
            );
            let rating = match FileRole::of(&changed.file.path) {
                FileRole::Source => (Severity::Error, 0.9),
                // The data of tests holds such characters on purpose.
                FileRole::Test if !is_code(&changed.file.path) => (Severity::Note, 0.4),
                _ => (Severity::Warning, 0.9),
            };
            Some(RawFinding {
                risk: Some(Risk::Named("hidden text".into())),
                ..raw_finding("hidden-bidi", rating, line_of(&changed.file.path, line), title.into(), body.into())
            })
        });
    found.collect()
}
