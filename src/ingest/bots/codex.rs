//! Codex: a priority badge in a bold title. In a review's body, each follows a permalink.

use super::Bot;
use super::markup::{badge, entries, pattern, permalinks, plain};
use crate::domain::claim::RawFinding;

pub(super) const BOT: Bot = Bot {
    name: "Codex",
    logins: &["chatgpt-codex"],
    inline: plain,
    folded,
};

fn folded(text: &str) -> Vec<RawFinding> {
    let linked = entries(text, pattern!(r"(?m)^https?://\S+/blob/\S+#L\d+\S*\s*$"));
    let raw_findings = linked
        .into_iter()
        .filter(|(_, entry)| badge(entry).is_some())
        .filter_map(|(link, entry)| {
            let (anchor, commit) = permalinks(&link[0]).pop()?;
            Some(RawFinding {
                anchor,
                commit: Some(commit),
                raw: Some(entry.trim().into()),
                ..plain(entry)?
            })
        });
    raw_findings.collect()
}
