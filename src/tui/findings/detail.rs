//! All that is known of one finding, as lines of text.

use ratatui::text::{Line, Span};

use crate::domain::finding::{Evidence, Finding};
use crate::domain::line_evidence::UNTESTED;
use crate::domain::risk::Risk;
use crate::domain::text::{clip, count};
use crate::tui::markdown;
use crate::tui::text::{paragraph, wrap};
use crate::tui::theme::{StyleRole, Theme};

const MAX_RELATED_PLACES: usize = 20;

pub struct FindingDetail<'a> {
    pub finding: &'a Finding,
    pub risk: Option<&'a Risk>,
    /// The code that the finding's suggestion would replace.
    pub replaced_code: Option<&'a str>,
    pub theme: &'a Theme,
    /// The width to wrap at.
    pub room: usize,
    /// The most characters to show of any one text.
    pub text_limit: usize,
}

impl FindingDetail<'_> {
    pub fn lines(&self) -> Vec<Line<'static>> {
        let Self {
            finding,
            theme,
            room,
            text_limit,
            ..
        } = *self;
        let mut lines = paragraph(
            &clip(finding.title(), text_limit),
            theme[StyleRole::Title],
            room,
        );
        for (role, fact) in self.facts() {
            lines.extend(paragraph(&clip(&fact, text_limit), theme[role], room));
        }
        if !finding.body().trim().is_empty() {
            lines.push(Line::default());
            lines.extend(self.markdown(finding.body()));
        }
        let sections = [
            ("Scenario", finding.scenario()),
            ("Open question", finding.question()),
            ("Looked up", finding.answer()),
        ];
        for (heading, text) in sections {
            if let Some(text) = text
                && !text.trim().is_empty()
            {
                lines.extend(self.heading(heading));
                lines.extend(self.markdown(text));
            }
        }
        if let Some(code) = finding.suggestion() {
            lines.extend(self.heading("Suggestion"));
            lines.extend(self.suggestion(&clip(code, text_limit)));
        }
        if !finding.related.is_empty() {
            lines.extend(self.heading("Related"));
            for place in finding.related.iter().take(MAX_RELATED_PLACES) {
                lines.push(theme.line(StyleRole::Dim, place.to_string()));
            }
        }
        lines
    }

    fn heading(&self, text: &str) -> [Line<'static>; 2] {
        [Line::default(), self.theme.line(StyleRole::Accent, text)]
    }

    fn markdown(&self, text: &str) -> Vec<Line<'static>> {
        markdown::render(&clip(text, self.text_limit), self.theme, self.room)
    }

    /// The short lines under the title.
    fn facts(&self) -> Vec<(StyleRole, String)> {
        let finding = self.finding;
        let mut facts = Vec::new();
        if !finding.is_own() {
            let confidence = &finding.confidence;
            facts.push((
                StyleRole::Dim,
                format!(
                    "{} · {} {}",
                    sources(finding),
                    confidence.label(),
                    confidence.basis()
                ),
            ));
        }
        if let Some(reason) = &finding.floor_reason {
            facts.push((StyleRole::Warning, format!("○ {reason}")));
        }
        if finding.code_changed {
            facts.push((
                StyleRole::Warning,
                "! Its code has changed: look again.".into(),
            ));
        }
        if let Some(fact) = evidence(finding) {
            facts.push(fact);
        }
        if finding.is_untested {
            facts.push((StyleRole::Warning, format!("? {UNTESTED}")));
        }
        facts.extend(
            finding
                .line_facts
                .iter()
                .map(|fact| (StyleRole::Text, fact.clone())),
        );
        for raw in finding.raw_findings() {
            if let Some(assertion) = &raw.asserts {
                facts.push((
                    StyleRole::Dim,
                    format!("{} claims: {assertion}", raw.source),
                ));
                break;
            }
        }
        if let Some(risk) = self.risk {
            facts.push((StyleRole::Dim, format!("risk: {}", risk.label())));
        }
        if let Some(owner) = finding.owner() {
            facts.push((StyleRole::Dim, format!("owner: {owner}")));
        }
        if let Some(reason) = finding.drop_reason() {
            facts.push((StyleRole::Dim, format!("drop reason: {reason}")));
        }
        facts
    }

    /// The suggestion as a diff, without the indentation that all its lines share.
    fn suggestion(&self, new_code: &str) -> Vec<Line<'static>> {
        let old_code = match self.replaced_code {
            Some(code) if self.finding.suggestion_applies() => code,
            _ => "",
        };
        let indent = shared_indent(old_code.lines().chain(new_code.lines()));
        let sides = [
            (old_code, "- ", StyleRole::Removed, StyleRole::RemovedLine),
            (new_code, "+ ", StyleRole::Added, StyleRole::AddedLine),
        ];
        let mut lines = Vec::new();
        for (code, sign, sign_role, text_role) in sides {
            for text in code.lines() {
                // A blank line can be shorter than the indentation.
                let text = text.get(indent..).unwrap_or_default();
                let line = Line::from(vec![
                    self.theme.span(sign_role, sign),
                    self.theme.span(text_role, text),
                ]);
                lines.extend(wrap(&line, self.room, &Span::from("    ")));
            }
        }
        lines
    }
}

fn sources(finding: &Finding) -> String {
    let names = finding.source_names();
    if names.len() > 1 {
        format!("{}: {}", count(names.len(), "source"), names.join(", "))
    } else if let Some(rule) = &finding.lead().rule {
        format!("{} {rule}", names[0])
    } else {
        names[0].to_string()
    }
}

fn evidence(finding: &Finding) -> Option<(StyleRole, String)> {
    let run = finding.run.as_ref()?;
    Some(if finding.run_is_stale {
        (
            StyleRole::Dim,
            format!("stale evidence, from {}: {}", run.head.short(), run.outcome),
        )
    } else if finding.evidence == Evidence::Reproduced {
        (StyleRole::Error, format!("✗ reproduced: {}", run.summary))
    } else if finding.is_standing_observation() {
        return None;
    } else {
        (StyleRole::Dim, format!("{}: {}", run.outcome, run.summary))
    })
}

/// The length of the shortest indentation among the lines that are not blank.
fn shared_indent<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    lines
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
        .min()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_lines_do_not_count_towards_the_shared_indent() {
        for (code, expected) in [("    a\n\n      b", 4), ("\ta\nb", 0), ("", 0)] {
            assert_eq!(shared_indent(code.lines()), expected, "{code:?}");
        }
    }
}
