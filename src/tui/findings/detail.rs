//! All that is known of one finding, as lines.

use ratatui::text::{Line, Span};

use crate::domain::finding::{Evidence, Finding};
use crate::domain::risk::Risk;
use crate::domain::text::{clip, count};
use crate::tui::markdown::render;
use crate::tui::paint::{paragraph, wrap};
use crate::tui::theme::{StyleRole, Theme};

/// `replaced` is the code that its suggestion would replace. At most `limit` characters of any text are shown.
pub fn describe(
    finding: &Finding,
    risk: Option<&Risk>,
    replaced: Option<&str>,
    theme: &Theme,
    room: usize,
    limit: usize,
) -> Vec<Line<'static>> {
    let mut lines = paragraph(&clip(finding.title(), limit), theme[StyleRole::Title], room);
    let mut say =
        |role, text: String| lines.extend(paragraph(&clip(&text, limit), theme[role], room));
    let sources = finding.source_names();
    if !finding.is_own() {
        let rule = finding
            .lead()
            .rule
            .as_ref()
            .map(|rule| format!(" {rule}"))
            .unwrap_or_default();
        let by = if sources.len() > 1 {
            format!("{}: {}", count(sources.len(), "source"), sources.join(", "))
        } else {
            format!("{}{rule}", sources[0])
        };
        say(
            StyleRole::Dim,
            format!(
                "{by} · {} {}",
                finding.confidence.label(),
                finding.confidence.basis()
            ),
        );
    }
    if let Some(why) = &finding.below_floor {
        say(StyleRole::Warning, format!("○ {why}"));
    }
    if finding.code_changed {
        say(
            StyleRole::Warning,
            "! Its code has changed: look again.".into(),
        );
    }
    match (&finding.run, finding.evidence) {
        (Some(run), _) if finding.run_is_stale => say(
            StyleRole::Dim,
            format!("stale evidence, from {}: {}", run.head.short(), run.outcome),
        ),
        (Some(run), Evidence::Reproduced) => {
            say(StyleRole::Error, format!("✗ reproduced: {}", run.summary))
        }
        (Some(run), _) => say(StyleRole::Dim, format!("{}: {}", run.outcome, run.summary)),
        (None, _) => {}
    }
    let facts = [
        finding.raw_findings().find_map(|raw_finding| {
            Some(format!(
                "{} claims: {}",
                raw_finding.source,
                raw_finding.asserts.as_ref()?
            ))
        }),
        risk.map(|risk| format!("risk: {}", risk.label())),
        finding.owner().map(|owner| format!("owner: {owner}")),
        finding
            .drop_reason()
            .map(|reason| format!("drop reason: {reason}")),
    ];
    facts
        .into_iter()
        .flatten()
        .for_each(|fact| say(StyleRole::Dim, fact));

    let texts = [
        (None, Some(finding.body())),
        (Some("Scenario"), finding.scenario()),
        (Some("Open question"), finding.question()),
        (Some("Looked up"), finding.answer()),
    ];
    for (heading, text) in texts
        .into_iter()
        .filter_map(|(heading, text)| Some((heading, text.filter(|text| !text.trim().is_empty())?)))
    {
        lines.push(Line::default());
        lines.extend(heading.map(|heading| theme.span(StyleRole::Accent, heading).into()));
        lines.extend(render(&clip(text, limit), theme, room));
    }
    if let Some(code) = finding.suggestion() {
        lines.extend([
            Line::default(),
            theme.span(StyleRole::Accent, "Suggestion").into(),
        ]);
        let code = clip(code, limit);
        let before = replaced
            .filter(|_| finding.suggestion_applies())
            .unwrap_or_default();
        let margin = before
            .lines()
            .chain(code.lines())
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
            .min()
            .unwrap_or(0);
        for (text, sign, role, tint) in [
            (before, '-', StyleRole::Removed, StyleRole::RemovedLine),
            (&code, '+', StyleRole::Added, StyleRole::AddedLine),
        ] {
            let line = |line: &str| {
                Line::from(vec![
                    theme.span(role, format!("{sign} ")),
                    theme.span(tint, line.get(margin..).unwrap_or_default()),
                ])
            };
            lines.extend(
                text.lines()
                    .flat_map(|text| wrap(&line(text), room, &Span::from("    "))),
            );
        }
    }
    if !finding.related.is_empty() {
        lines.extend([
            Line::default(),
            theme.span(StyleRole::Accent, "Related").into(),
        ]);
        lines.extend(
            finding
                .related
                .iter()
                .take(20)
                .map(|place| theme.span(StyleRole::Dim, place.to_string()).into()),
        );
    }
    lines
}
