//! What the runs observed of the changed lines, as lines of text.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ratatui::text::{Line, Span};

use crate::domain::anchor::Anchor;
use crate::domain::line_evidence::{LineEvidence, Pointer};
use crate::domain::observations::CallResults;
use crate::domain::observations::{Difference, Mutant};
use crate::domain::run::{Run, RunKind};
use crate::domain::text::count;
use crate::tui::text::{paragraph, wrap};
use crate::tui::theme::{MISSED_MARK, StyleRole, Theme};

fn labelled(
    label: &'static str,
    role: StyleRole,
    text: &str,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    let line = Line::from(vec![
        theme.span(role, label),
        theme.span(StyleRole::Code, text),
    ]);
    wrap(&line, room, &Span::from(" ".repeat(label.chars().count())))
}

pub fn difference_lines(difference: &Difference, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let expected = if difference.expected {
        "  expected"
    } else {
        ""
    };
    let mut lines = vec![theme.line(
        StyleRole::Dim,
        format!("{}{expected}", difference.anchor().brief()),
    )];
    for CallResults { call, base, head } in difference.examples() {
        lines.extend(paragraph(call, theme[StyleRole::Code], room));
        lines.extend(labelled("  base ", StyleRole::Removed, base, theme, room));
        lines.extend(labelled("  head ", StyleRole::Added, head, theme, room));
    }
    lines
}

pub fn mutant_lines(mutant: &Mutant, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let mut lines = vec![theme.line(StyleRole::Dim, mutant.anchor().brief())];
    lines.extend(labelled(
        "- ",
        StyleRole::Removed,
        &mutant.original,
        theme,
        room,
    ));
    if !mutant.replacement.is_empty() {
        lines.extend(labelled(
            "+ ",
            StyleRole::Added,
            &mutant.replacement,
            theme,
            room,
        ));
    }
    lines
}

/// One paragraph for each cause, difference and surviving mutant of a run, and one for its missed lines.
pub fn paragraphs(run: &Run, theme: &Theme, room: usize) -> Vec<Vec<Line<'static>>> {
    let mut paragraphs = Vec::new();
    for cause in &run.causes {
        let text = format!(
            "{} is the cause, for {}",
            cause.hunk.brief(),
            count(cause.tests.len(), "test")
        );
        paragraphs.push(paragraph(&text, theme[StyleRole::Error], room));
    }
    paragraphs.extend(
        run.differences
            .iter()
            .map(|difference| difference_lines(difference, theme, room)),
    );
    paragraphs.extend(
        run.mutants
            .iter()
            .filter(|mutant| mutant.survives())
            .map(|mutant| mutant_lines(mutant, theme, room)),
    );
    if !run.diagnostics.is_empty() {
        paragraphs.push(paragraph(
            &counts_by_rule(run),
            theme[StyleRole::Text],
            room,
        ));
    }
    let missed = LineEvidence([run].into_iter()).missed_places();
    if run.kind == RunKind::Coverage && !missed.is_empty() {
        let text: String = missed
            .iter()
            .map(|place| format!("{MISSED_MARK} {place}\n"))
            .collect();
        paragraphs.push(paragraph(text.trim_end(), theme[StyleRole::Warning], room));
    }
    if run.has_more_to_do {
        paragraphs.push(paragraph(
            "Its time ran out. Run it again to go on from there.",
            theme[StyleRole::Warning],
            room,
        ));
    }
    paragraphs
}

/// The findings pane has each diagnostic, so these are only counted, the most frequent rule first.
fn counts_by_rule(run: &Run) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for diagnostic in &run.diagnostics {
        *counts
            .entry(diagnostic.rule.as_deref().unwrap_or("with no rule"))
            .or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, number)| Reverse(*number));
    counts
        .iter()
        .map(|(rule, number)| format!("{number} × {rule}"))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn where_to_look(pointers: &[Pointer], theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let mut lines = vec![theme.line(StyleRole::Accent, "Where to look")];
    for Pointer { anchor, text } in pointers {
        let line = match anchor {
            Anchor::Change => theme.line(StyleRole::Dim, text),
            _ => Line::from(vec![
                theme.span(StyleRole::Warning, anchor.brief()),
                format!(" {text}").into(),
            ]),
        };
        lines.extend(wrap(&line, room, &Span::from("  ")));
    }
    lines
}
