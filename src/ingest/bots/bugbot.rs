//! Cursor Bugbot: a heading, a bold severity, and its places in a hidden comment.

use super::Bot;
use super::markup::{folds, pattern, permalinks, place, plain};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Bugbot",
    logins: &["cursor"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    let rating = pattern!(r"\*\*(\w+) Severity\*\*");
    let severity = rating
        .captures(text)
        .and_then(|rating| Severity::from_word(&rating[1]))
        .unwrap_or_default();
    let hidden = pattern!(r"(?s)LOCATIONS START(.*?)LOCATIONS END")
        .captures(text)
        .map(|list| list[1].to_owned());
    let located = pattern!(r"(?m)^(.+?)#L(\d+)(?:-L(\d+))?$");
    let related: Vec<Anchor> = located
        .captures_iter(&hidden.unwrap_or_default())
        .map(|at| place(&at[1], &at, 2))
        .collect();
    let raw_finding = plain(&rating.replace(text, ""))?;
    let title = raw_finding.title.trim_start_matches("Bug: ").into();
    Some(RawFinding {
        title,
        severity,
        anchor: related.first().cloned().unwrap_or_default(),
        related,
        ..raw_finding
    })
}

/// Where it cannot comment inline, each bug is a fold of the review's body.
fn folded(text: &str) -> Vec<RawFinding> {
    let bugs = folds(text)
        .into_iter()
        .filter(|fold| fold.summary.contains("Bug: "));
    bugs.filter_map(|bug| {
        let mut raw_finding = inline(&format!(
            "### {}\n{}",
            super::markup::words(bug.summary),
            bug.body
        ))?;
        if let Some((anchor, commit)) = permalinks(bug.body).into_iter().next() {
            (raw_finding.anchor, raw_finding.commit) = (anchor, Some(commit));
        }
        Some(RawFinding {
            raw: Some(text[bug.at].into()),
            ..raw_finding
        })
    })
    .collect()
}
