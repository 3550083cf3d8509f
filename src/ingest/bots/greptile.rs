//! Greptile: a badge or a `logic:` prefix, inline or folded under "Additional Comments".

use super::Bot;
use super::markup::{badge, entries, folds, pattern, place, plain};
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Greptile",
    logins: &["greptile"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    let text = text.trim_start();
    let Some(prefix) = pattern!(r"(?i)\A\**(logic|syntax|style)\**:\** *").captures(text) else {
        return plain(text);
    };
    let kind = prefix[1].to_lowercase();
    let by_kind = match kind.as_str() {
        "style" => Severity::Note,
        "syntax" => Severity::Error,
        _ => Severity::Warning,
    };
    Some(RawFinding {
        severity: badge(text).unwrap_or(by_kind),
        rule: Some(kind),
        ..plain(&text[prefix[0].len()..])?
    })
}

fn folded(text: &str) -> Vec<RawFinding> {
    let names = pattern!(r"(?i)additional comments|comments outside diff");
    let start = pattern!(
        r"(?m)^(?:\*\*`([^`\n]+)`\*\*[ \t]*$|\d+\. `([^`\n]+)`, line (\d+)(?:-(\d+))?.*$)"
    );
    let sections = folds(text)
        .into_iter()
        .filter(|fold| names.is_match(fold.summary));
    let raw_findings = sections
        .flat_map(|section| entries(section.body, start))
        .filter_map(|(at, entry)| {
            let path = at.get(1).or(at.get(2))?.as_str();
            // Under a bare path, only the prompt for agents gives the lines.
            let in_prompt = pattern!(r"(?m)^\s*Line: (\d+)(?::(\d+))?")
                .captures(entry)
                .filter(|_| at.get(3).is_none());
            let anchor =
                in_prompt.map_or_else(|| place(path, &at, 3), |lines| place(path, &lines, 1));
            Some(RawFinding {
                anchor,
                raw: Some(entry.trim().into()),
                ..inline(&textwrap::dedent(entry))?
            })
        });
    raw_findings.collect()
}
