//! Qodo: sticky comments in which each finding is a fold, struck through once it is resolved.

use super::Bot;
use super::markup::{Fold, badge, folds, pattern, place, plain, titled, unquoted, words};
use crate::domain::anchor::Anchor;
use crate::domain::claim::{RawFinding, Severity};

pub(super) const BOT: Bot = Bot {
    name: "Qodo",
    logins: &["qodo", "codiumai"],
    inline,
    folded,
};

fn inline(text: &str) -> Option<RawFinding> {
    let raw_finding = plain(&pattern!(r"\A\s*\*\*Suggestion:\*\* *").replace(text, ""))?;
    let title = pattern!(r"\A\d+\\?\. +|( +`[^`\w][^`]*`)+\z")
        .replace_all(&raw_finding.title, "")
        .into_owned();
    Some(RawFinding {
        title,
        severity: importance(text)
            .or(group(text))
            .or(badge(text))
            .unwrap_or_default(),
        ..raw_finding
    })
}

fn folded(text: &str) -> Vec<RawFinding> {
    let heading = text.trim_start().lines().next().unwrap_or_default();
    if !pattern!(r"Code Review by|Code Suggestions|Reviewer Guide|Compliance Guide")
        .is_match(heading)
    {
        return Vec::new();
    }
    let current = text.split("Previous suggestions").next().unwrap_or(text);
    let mut raw_findings: Vec<RawFinding> = folds(current)
        .iter()
        .filter_map(|fold| finding(fold, current))
        .collect();
    if let Some(concern) =
        pattern!(r"(?s)<strong>Security concerns</strong>(.*?)</td>").captures(current)
    {
        let (title, body) = concern[1]
            .split_once(":</strong>")
            .unwrap_or(("Security concern", &concern[1]));
        let risk = Some(crate::domain::risk::Risk::Security);
        raw_findings.push(RawFinding {
            risk,
            raw: Some(concern[0].into()),
            ..titled(title, body, Severity::Warning)
        });
    }
    raw_findings
}

/// A fold is a finding if it is numbered, or points at lines of the diff.
fn finding(fold: &Fold<'_>, text: &str) -> Option<RawFinding> {
    let whole = &text[fold.at.clone()];
    let number = pattern!(r"\A\s*\d+\\?\. +");
    let anchor = anchor(whole).or(number.is_match(fold.summary).then_some(Anchor::Change))?;
    let (title, more) = fold
        .summary
        .trim()
        .split_once("\n\n")
        .unwrap_or((fold.summary, ""));
    let untagged = pattern!(r"(\s*<code>[^<\w][^<]*</code>)+\s*\z|\A\s*✅").replace_all(title, "");
    let severity = importance(whole)
        .or_else(|| group(&text[..fold.at.start]))
        .unwrap_or_default();
    let is_struck = title.contains("<s>") || title.contains("~~");
    Some(RawFinding {
        anchor,
        set_aside: is_struck.then(|| "Qodo struck it through as resolved or dismissed".into()),
        raw: Some(whole.into()),
        ..titled(
            &number.replace(&words(&untagged.replace("~~", "")), ""),
            &format!("{more}\n{}", inner(fold.body)),
            severity,
        )
    })
}

fn inner(body: &str) -> String {
    pattern!(r"(?m)^> ?")
        .replace_all(&unquoted(body), "")
        .into_owned()
}

fn anchor(text: &str) -> Option<Anchor> {
    // A link into the diff names its file only by a hash of the path, which the import matches to a file.
    let hashed = pattern!(r"(#diff-[0-9a-f]{64})R(\d+)(?:-R(\d+))?").captures(text);
    let named = pattern!(r"\[([^\[\]\s]+) ?\[R?(\d+)(?:-(\d+))?\]\]\(").captures(text);
    named.or(hashed).map(|at| place(&at[1], &at, 2))
}

fn importance(text: &str) -> Option<Severity> {
    Some(
        match pattern!(r"importance(?:\[1-10\])?: *(\d+)").captures(text)?[1]
            .parse()
            .ok()?
        {
            9_u8.. => Severity::Error,
            6.. => Severity::Warning,
            _ => Severity::Note,
        },
    )
}

/// The severity of the last group heading in `text`.
fn group(text: &str) -> Option<Severity> {
    let heading =
        pattern!(r#"alt="(Action required|Remediation recommended|Advisory[^"]*|Informational)""#);
    Some(match &heading.captures_iter(text).last()?[1] {
        "Action required" => Severity::Error,
        "Remediation recommended" => Severity::Warning,
        _ => Severity::Note,
    })
}
