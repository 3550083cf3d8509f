//! Gate: bullets under Errors, Warnings and Notes, in a review and again in a sticky comment.

use super::Bot;
use super::markup::{entries, pattern, plain};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Gate",
    logins: &[],
    inline: plain,
    folded,
};

pub(super) fn wrote(text: &str) -> bool {
    pattern!(r"\A(<!--.*-->\s*)*#+ Gate Review").is_match(text)
}

fn folded(text: &str) -> Vec<RawFinding> {
    let sections = entries(text, pattern!(r"(?m)^(?:#+ +(\w+).*|---\s*)$")).into_iter();
    let rated = sections.filter_map(|(heading, section)| {
        Some((Severity::from_word(heading.get(1)?.as_str())?, section))
    });
    let raw_findings = rated.flat_map(|(severity, section)| {
        let bullets = entries(
            section,
            pattern!(r"(?m)^- \*\*(.+?)\*\*(?: \((.+?)\))? +[—–-] +"),
        )
        .into_iter();
        bullets.filter_map(move |(start, entry)| {
            let also = pattern!(r"Also at: (.+)")
                .captures(entry)
                .map(|also| also[1].to_owned())
                .unwrap_or_default();
            Some(RawFinding {
                severity,
                anchor: if &start[1] == "?" {
                    Anchor::Change
                } else {
                    Anchor::parse(start[1].trim_matches('`'))
                },
                related: also
                    .split('`')
                    .skip(1)
                    .step_by(2)
                    .map(Anchor::parse)
                    .collect(),
                asserts: start.get(2).map(|evidence| evidence.as_str().into()),
                raw: Some(format!("{}{}", &start[0], entry.trim_end())),
                ..plain(&entry.replace("\n  > ", "\n\n"))?
            })
        })
    });
    raw_findings.collect()
}
