//! All that is known of one finding, as lines of text.

use crate::domain::progress::ProgressStatus;
use crate::tui::suggestion::suggestion_lines;
use ratatui::text::Line;

use crate::domain::finding::{Evidence, Finding};
use crate::domain::line_evidence::UNTESTED;
use crate::domain::risk::Risk;
use crate::domain::text::{clip, count};
use crate::tui::markdown;
use crate::tui::text::paragraph;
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
    /// In a narrow pane, only the end of a long traceback is shown.
    pub is_brief: bool,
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
        lines.extend(self.since_decision());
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
        lines.extend(self.fix());
        if !finding.related.is_empty() {
            lines.extend(self.heading("Related"));
            for place in finding.related.iter().take(MAX_RELATED_PLACES) {
                lines.push(theme.line(StyleRole::Dim, place.to_string()));
            }
        }
        lines
    }

    /// The tested fix or else the suggestion, and what a run showed of it.
    fn fix(&self) -> Vec<Line<'static>> {
        let Self {
            finding,
            theme,
            room,
            text_limit,
            ..
        } = *self;
        let mut lines = Vec::new();
        if let Some(trial) = finding.tested_fix() {
            lines.extend(self.heading(&format!("Tested fix, {}", trial.edit.anchor().brief())));
            let (old, new) = (
                clip(&trial.replaced, text_limit),
                clip(&trial.edit.code, text_limit),
            );
            lines.extend(suggestion_lines(&old, &new, theme, room));
            lines.extend(paragraph(
                &format!("✓ With it, {}.", trial.summary),
                theme[StyleRole::Good],
                room,
            ));
        } else if let Some(code) = finding.suggestion() {
            lines.extend(self.heading("Suggestion"));
            lines.extend(self.suggestion(&clip(code, text_limit)));
            if let Some(trial) = finding.trial_of_suggestion() {
                lines.extend(paragraph(
                    &format!("! {}", trial.sentence()),
                    theme[StyleRole::Warning],
                    room,
                ));
            }
        }
        lines
    }

    /// The replies to the finding, and what was edited at it.
    fn since_decision(&self) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for reply in &self.finding.replies {
            lines.extend(self.heading(&format!("{} says", reply.author)));
            lines.extend(self.markdown(&reply.text));
        }
        if let Some(edit) = self
            .finding
            .progress
            .as_ref()
            .and_then(|progress| progress.edit.as_ref())
        {
            lines.extend(self.heading("What changed there"));
            lines.extend(suggestion_lines(
                &clip(&edit.before, self.text_limit),
                &clip(&edit.after, self.text_limit),
                self.theme,
                self.room,
            ));
        }
        lines
    }

    fn heading(&self, text: &str) -> [Line<'static>; 2] {
        [Line::default(), self.theme.line(StyleRole::Accent, text)]
    }

    fn markdown(&self, text: &str) -> Vec<Line<'static>> {
        let render = if self.is_brief {
            markdown::render_briefly
        } else {
            markdown::render
        };
        render(&clip(text, self.text_limit), self.theme, self.room)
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
        match finding.progress.as_ref().map(|progress| progress.status) {
            Some(status) if status.is_addressed() => {
                facts.push((StyleRole::Good, format!("✓ {status}")))
            }
            Some(ProgressStatus::Untouched) if finding.is_posted => facts.push((
                StyleRole::Warning,
                "! Its code is untouched since your review.".into(),
            )),
            status if finding.code_changed || status == Some(ProgressStatus::Changed) => facts
                .push((
                    StyleRole::Warning,
                    "! Its code has changed: look again.".into(),
                )),
            _ => {}
        }
        if let Some(fact) = evidence(finding) {
            facts.push(fact);
        }
        if finding.tested_fix().is_some() {
            facts.push((StyleRole::Good, "✓ It has a tested fix.".into()));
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

    fn suggestion(&self, new_code: &str) -> Vec<Line<'static>> {
        let old_code = match self.replaced_code {
            Some(code) if self.finding.suggestion_applies() => code,
            _ => "",
        };
        suggestion_lines(old_code, new_code, self.theme, self.room)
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
