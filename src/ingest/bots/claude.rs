//! Claude: Important, Nit or Pre-existing inline, and a numbered list with permalinks in a comment.

use super::Bot;
use super::markup::{entries, pattern, permalinks, plain};
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Claude",
    logins: &["claude"],
    inline,
    folded,
};

pub(super) fn wrote(text: &str) -> bool {
    text.contains("Generated with [Claude Code]") && text.starts_with("### Code review")
}

fn inline(text: &str) -> Option<RawFinding> {
    let label = pattern!(
        r"\A\s*(🔴|🟡|🟣)? *(?:\*\*(Important|Nit|Pre-existing):?\*\*:?|(Important|Nit|Pre-existing):)?[ —–-]*"
    )
    .captures(text)?;
    let by_colour = label.get(1).map(|colour| {
        if colour.as_str() == "🔴" {
            Severity::Error
        } else {
            Severity::Note
        }
    });
    let by_word = label
        .get(2)
        .or(label.get(3))
        .and_then(|word| Severity::from_word(word.as_str()));
    Some(RawFinding {
        severity: by_word.or(by_colour).unwrap_or_default(),
        ..plain(&text[label[0].len()..])?
    })
}

fn folded(text: &str) -> Vec<RawFinding> {
    let list = text.split("🤖 Generated with").next().unwrap_or(text);
    let raw_findings = entries(list, pattern!(r"(?m)^\d+\. +"))
        .into_iter()
        .filter_map(|(_, entry)| {
            let mut places = permalinks(entry).into_iter();
            let (anchor, commit) = places.next()?;
            let said = pattern!(r"(?m)^\s*https?://\S+/blob/\S+\s*$").replace_all(entry, "");
            let related = places.map(|(place, _)| place).collect();
            Some(RawFinding {
                anchor,
                related,
                commit: Some(commit),
                raw: Some(entry.trim().into()),
                ..inline(&said)?
            })
        });
    raw_findings.collect()
}
