//! Copilot: plain inline comments, and those it suppressed folded in the review's body.

use super::Bot;
use super::markup::{entries, folds, pattern, place, plain};
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Copilot",
    logins: &["copilot"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    match text.trim_start().strip_prefix("[nitpick]") {
        Some(nit) => plain(nit).map(|raw_finding| RawFinding {
            severity: Severity::Note,
            ..raw_finding
        }),
        None => plain(text),
    }
}

fn folded(text: &str) -> Vec<RawFinding> {
    let sections = folds(text)
        .into_iter()
        .filter(|fold| fold.summary.to_lowercase().contains("suppressed"));
    let by_place = sections.flat_map(|section| {
        entries(
            section.body,
            pattern!(r"(?m)^\*\*(.+?):(\d+)(?:-(\d+))?\*\*\s*$"),
        )
    });
    let raw_findings = by_place.flat_map(|(at, under)| {
        // Several comments on one line share its heading, a bullet each.
        let bullets: Vec<&str> = entries(under, pattern!(r"(?m)^\* "))
            .into_iter()
            .map(|(_, bullet)| bullet)
            .collect();
        let anchor = place(&at[1], &at, 2);
        (if bullets.is_empty() {
            vec![under]
        } else {
            bullets
        })
        .into_iter()
        .filter_map(move |comment| {
            Some(RawFinding {
                anchor: anchor.clone(),
                set_aside: Some("suppressed by Copilot for low confidence".into()),
                raw: Some(comment.trim().into()),
                ..inline(comment)?
            })
        })
    });
    raw_findings.collect()
}
