//! The text of the composer: the verdict, the checks, the switches, and every word that would be sent.

use crate::domain::text::clip;
use ratatui::text::{Line, Span};

use crate::app::post::{Draft, ForgeWrite, PostContext, PostPlan};
use crate::domain::verdict::Verdict;
use crate::error::Error;
use crate::render::defuse::BREAK;
use crate::tui::text::wrap;
use crate::tui::theme::{StyleRole, Theme};

/// The key that turns each of a plan's switches, in order.
pub const SWITCH_KEYS: &str = "123456789ABCDEFHIJKLMNOPRSTUVWXYZ";
const MAX_PLACEMENT_NOTES: usize = 50;
/// Starts the HTML comments by which Tribunal recognises its own posts.
const MARKER_START: &str = "<!-- tribunal";

pub struct PlanPreview<'a> {
    pub context: &'a PostContext,
    pub plan: &'a PostPlan,
    pub draft: &'a Draft,
    /// What went wrong with the last attempt to send.
    pub failure: Option<&'a Error>,
    pub theme: &'a Theme,
}

impl PlanPreview<'_> {
    pub fn lines(&self, room: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        for line in self.status_lines(room) {
            lines.extend(wrap(&line, room, &"  ".into()));
        }
        if self.context.change.pull.is_none() {
            lines.extend(self.section("The review, to be printed", &self.plan.review.body, room));
        }
        for (heading, text) in self.plan.writes.iter().flat_map(ForgeWrite::preview) {
            lines.extend(self.section(&heading, &text, room));
        }
        lines
    }

    fn status_lines(&self, room: usize) -> Vec<Line<'static>> {
        let Self {
            context,
            plan,
            theme,
            ..
        } = *self;
        let mut lines = vec![self.verdict_line()];
        for error in [self.failure, plan.refusal.as_ref()].into_iter().flatten() {
            lines.push(theme.line(StyleRole::Error, format!("✗ {error}")));
        }
        if let Some(url) = &plan.already_posted {
            let text = format!(
                "✓ This review is posted already. Another needs a new head, decision or verdict. {url}"
            );
            lines.push(theme.line(StyleRole::Good, text));
        }
        // The checks were made before the attempt to send, so after a failure none of them is known to be clear.
        for check in context
            .checks()
            .iter()
            .filter(|check| self.failure.is_none() || !check.is_clear)
        {
            let text = format!(" {}", check.text);
            let spans = if check.is_clear {
                vec![
                    theme.span(StyleRole::Good, "✓"),
                    theme.span(StyleRole::Dim, text),
                ]
            } else {
                vec![
                    theme.span(StyleRole::Warning, "!"),
                    theme.span(StyleRole::Warning, text),
                ]
            };
            lines.push(spans.into());
            lines.extend(check.rows.iter().map(|row| {
                theme.line(
                    StyleRole::Dim,
                    format!("    {}", clip(row, room.saturating_sub(4))),
                )
            }));
        }
        for note in plan
            .placement_notes(context)
            .iter()
            .take(MAX_PLACEMENT_NOTES)
        {
            lines.push(theme.line(StyleRole::Note, format!("· {note}")));
        }
        let mut keys = SWITCH_KEYS.chars();
        for switch in &plan.switches {
            let key = keys.next().unwrap_or(' ');
            let tick = if switch.is_on(self.draft) { 'x' } else { ' ' };
            let checkbox = theme.span(StyleRole::Accent, format!("{key} [{tick}] "));
            lines.push(vec![checkbox, switch.label(context).into()].into());
        }
        lines
    }

    fn verdict_line(&self) -> Line<'static> {
        let Self { plan, theme, .. } = *self;
        let role = match plan.verdict {
            Verdict::Approve => StyleRole::Good,
            Verdict::Comment => StyleRole::Note,
            _ => StyleRole::Error,
        };
        let reason = if plan.verdict == plan.suggested {
            format!("  suggested: {}", plan.reason)
        } else {
            format!("  ({} is suggested: {})", plan.suggested, plan.reason)
        };
        let style = theme[role].patch(theme[StyleRole::Title]);
        vec![
            Span::styled(plan.verdict.to_string(), style),
            theme.span(StyleRole::Dim, reason),
        ]
        .into()
    }

    fn section(&self, heading: &str, text: &str, room: usize) -> Vec<Line<'static>> {
        let heading = format!("── {} ──", heading.replace(BREAK, ""));
        let mut lines = vec![Line::default(), self.theme.line(StyleRole::Accent, heading)];
        for line in text.replace(BREAK, "").lines() {
            let role = if line.starts_with(MARKER_START) {
                StyleRole::Dim
            } else {
                StyleRole::Text
            };
            let indent = if line.starts_with("- ") { "  " } else { "" };
            lines.extend(wrap(&self.theme.line(role, line), room, &indent.into()));
        }
        lines
    }
}
