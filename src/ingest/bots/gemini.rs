//! Gemini Code Assist: the severity is a badge's alt text.

use super::Bot;
use super::markup::{entries, folds, pattern, place, plain};
use crate::domain::claim::RawFinding;
use crate::domain::risk::Risk;

pub(super) const BOT: Bot = Bot {
    name: "Gemini",
    logins: &["gemini-code-assist"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    Some(RawFinding {
        risk: text
            .trim_start()
            .starts_with("![security")
            .then_some(Risk::Security),
        ..plain(text)?
    })
}

/// The comments that it could not place inline follow the summary, each under its file and lines.
fn folded(text: &str) -> Vec<RawFinding> {
    let start = pattern!(r"(?m)^\*{0,2}`?([\w./-]+\.\w+)`? \((\d+)(?:-(\d+))?\)\*{0,2}\s*$");
    let by_heading = entries(text, start)
        .into_iter()
        .map(|(at, entry)| (place(&at[1], &at, 2), entry));
    let by_fold = folds(text).into_iter().filter_map(|fold| {
        let at = start
            .captures(&super::markup::words(fold.summary))
            .map(|at| place(&at[1], &at, 2))?;
        Some((at, fold.body))
    });
    by_heading
        .chain(by_fold)
        .filter_map(|(anchor, entry)| {
            Some(RawFinding {
                anchor,
                raw: Some(entry.trim().into()),
                ..inline(entry)?
            })
        })
        .collect()
}
