//! Codex: a priority badge in a bold title. In a review's body, each follows a permalink.

use super::Bot;
use super::markup::{badge, entries, pattern, permalinks, plain};
use crate::domain::claim::Remark;

pub(super) const BOT: Bot = Bot { name: "Codex", logins: &["chatgpt-codex"], inline: plain, folded };

fn folded(text: &str) -> Vec<Remark> {
    let linked = entries(text, pattern!(r"(?m)^https?://\S+/blob/\S+#L\d+\S*\s*$"));
    let remarks = linked.into_iter().filter(|(_, entry)| badge(entry).is_some()).filter_map(|(link, entry)| {
        let (anchor, commit) = permalinks(&link[0]).pop()?;
        Some(Remark { anchor, commit: Some(commit), raw: Some(entry.trim().into()), ..plain(entry)? })
    });
    remarks.collect()
}
