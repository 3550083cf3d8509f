//! One run as lines of text.

use crate::domain::run::RunKind;
use crate::domain::text::visible_line;
use ratatui::text::Line;

use super::observations;
use crate::domain::change::Change;
use crate::domain::run::{Outcome, Run, TestClass, TestResult};
use crate::domain::text::clip;
use crate::tui::text::paragraph;
use crate::tui::theme::{StyleRole, Theme};

const LINTER_NAME_LIMIT: usize = 12;
const MAX_LISTED_TESTS: usize = 5_000;

/// The run's kind and outcome, on one line.
pub fn headline(run: &Run, change: &Change, theme: &Theme) -> Line<'static> {
    let is_stale = !run.is_for(change);
    let (role, mark) = if is_stale {
        (StyleRole::Dim, "·")
    } else if is_only_untested(run) {
        (StyleRole::Warning, "○")
    } else {
        outcome_mark(run.outcome)
    };
    let outcome = if is_stale {
        "stale".into()
    } else if is_only_untested(run) {
        "untested".into()
    } else if run.kind == RunKind::Lint && run.outcome != Outcome::Inconclusive {
        format!("{} new", run.diagnostics.len())
    } else if run.outcome == Outcome::Pass {
        format!(
            "{} pass",
            run.count(TestClass::Pass) + run.count(TestClass::Fixed)
        )
    } else {
        run.outcome.to_string()
    };
    let name = if run.kind == RunKind::Lint {
        visible_line(&clip(&run.runner, LINTER_NAME_LIMIT))
    } else {
        run.kind.to_string()
    };
    let mut line = Line::from(vec![
        theme.span(role, mark),
        format!(" {name:9} ").into(),
        theme.span(role, outcome),
    ]);
    if let Some(variant) = &run.variant {
        line.push_span(theme.span(StyleRole::Dim, format!(" {}", visible_line(variant))));
    }
    line
}

/// Whether the run's only doubt is that some changed code was never built or loaded.
fn is_only_untested(run: &Run) -> bool {
    run.outcome == Outcome::Inconclusive && run.untested_files().is_some()
}

fn outcome_mark(outcome: Outcome) -> (StyleRole, &'static str) {
    match outcome {
        Outcome::Pass | Outcome::Caught | Outcome::Covered => (StyleRole::Good, "✓"),
        Outcome::Regression | Outcome::Reproduces => (StyleRole::Error, "✗"),
        // Finding no difference proves nothing, so it is not green.
        Outcome::Same => (StyleRole::Note, "="),
        Outcome::DoesNotReproduce => (StyleRole::Note, "○"),
        Outcome::Inconclusive => (StyleRole::Warning, "?"),
        Outcome::PreExisting
        | Outcome::Flaky
        | Outcome::NotCaught
        | Outcome::NotCovered
        | Outcome::Differs => (StyleRole::Warning, "!"),
    }
}

/// For a narrow pane: as [`summary`], with only the start of the command, and `excerpt` for the run's own.
pub fn brief_summary(
    run: &Run,
    excerpt: String,
    change: &Change,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    summary(
        run,
        excerpt,
        &clip(&run.command, room.saturating_sub(2)),
        change,
        theme,
        room,
    )
}

/// What the run found, and how it was made.
fn summary(
    run: &Run,
    excerpt: String,
    command: &str,
    change: &Change,
    theme: &Theme,
    room: usize,
) -> Vec<Line<'static>> {
    let mut sections = Vec::new();
    if !run.is_for(change) {
        let warning = format!(
            "This ran on an earlier head, and says nothing of this one. It was: {}.",
            run.outcome
        );
        sections.push((StyleRole::Warning, warning));
    } else if *run.merged_onto.as_ref().unwrap_or(&run.base) != change.base_tip {
        let warning = format!(
            "This ran without the newest commits of {}.",
            change.base_name
        );
        sections.push((StyleRole::Warning, warning));
    }
    sections.push((StyleRole::Title, run.summary.clone()));
    let later_sections = [
        (StyleRole::Code, excerpt),
        (StyleRole::Text, run.notes.join("\n")),
        (StyleRole::Dim, how_it_ran(run, command)),
    ];

    let paragraph_of = |(role, text): &(StyleRole, String)| {
        (!text.is_empty()).then(|| paragraph(text, theme[*role], room))
    };
    let mut paragraphs: Vec<_> = sections.iter().filter_map(paragraph_of).collect();
    paragraphs.extend(observations::paragraphs(run, theme, room));
    paragraphs.extend(later_sections.iter().filter_map(paragraph_of));
    paragraphs.join(&Line::default())
}

fn how_it_ran(run: &Run, command: &str) -> String {
    let mut text = String::new();
    if !command.is_empty() {
        text += &format!("$ {command}");
    }
    text.push('\n');
    if !run.selection.is_empty() {
        text += &format!("chosen: {}", run.selection);
    }
    text.push('\n');
    text += &run.circumstances();
    text.trim().into()
}

/// The headline and the summary, followed by each test.
pub fn full_report(run: &Run, change: &Change, theme: &Theme, room: usize) -> Vec<Line<'static>> {
    let tests: String = run
        .tests
        .iter()
        .take(MAX_LISTED_TESTS)
        .map(test_line)
        .collect();
    let mut sections = vec![
        vec![headline(run, change, theme)],
        summary(run, run.excerpt.clone(), &run.command, change, theme, room),
    ];
    let texts = [
        (StyleRole::Warning, untested_list(run)),
        (StyleRole::Text, tests),
    ];
    for (role, text) in texts {
        if !text.is_empty() {
            sections.push(paragraph(&text, theme[role], room));
        }
    }
    sections.join(&Line::default())
}

fn test_line(test: &TestResult) -> String {
    let TestResult {
        class,
        name,
        base,
        head,
        ..
    } = test;
    match test.not_run {
        Some(reason) => format!("{class:13} {name}  (base {base}; {reason})\n"),
        None => format!("{class:13} {name}  (base {base}, head {head})\n"),
    }
}

/// Every untested file. The run's summary names only the first few.
fn untested_list(run: &Run) -> String {
    let files = run.untested_files().unwrap_or_default();
    files
        .iter()
        .map(|path| format!("{:13} {path}\n", "untested"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::run::{NotRun, TestStatus};

    #[test]
    fn a_test_that_did_not_run_says_why() {
        let cases = [
            (None, "(base pass, head skip)"),
            (
                Some(NotRun::SkippedByChange),
                "(base pass; skipped by the change)",
            ),
        ];
        for (not_run, expected) in cases {
            let test = TestResult {
                name: "a::t".into(),
                class: TestClass::NotRun,
                base: TestStatus::Pass,
                head: TestStatus::Skip,
                detail: String::new(),
                not_run,
                is_group: false,
                file: None,
            };
            assert_eq!(
                test_line(&test),
                format!("not run       a::t  {expected}\n")
            );
        }
    }
}
