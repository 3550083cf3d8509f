//! Reading a model's reply, and checking its anchors and quotes against the files.

use serde::Deserialize;
use serde_json::Value;

use super::names::is_comment;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::answer::Stance;
use crate::domain::claim::{Origin, RawFinding, Severity};
use crate::domain::diff::Text;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};

/// More than this from one chunk is a model that is repeating itself.
const FINDING_LIMIT: usize = 50;

#[derive(Debug, Deserialize)]
pub struct Reply {
    pub findings: Vec<Value>,
    pub summary: Option<String>,
    pub guidance: Option<String>,
}

/// An agent program may wrap its JSON in prose or a fence.
pub fn parse(text: &str) -> Result<Reply> {
    let from = |start: usize| {
        serde_json::Deserializer::from_str(&text[start..])
            .into_iter::<Reply>()
            .next()?
            .ok()
    };
    let reply = text
        .match_indices('{')
        .take(20)
        .find_map(|(start, _)| from(start));
    reply
        .filter(|reply| reply.findings.len() <= FINDING_LIMIT)
        .ok_or_else(|| {
            Error::unfinished(format!(
                "the model's reply is not a list of findings: {}",
                clip(&one_line(text), 120)
            ))
        })
}

fn text(finding: &Value, field: &str) -> Option<String> {
    finding[field]
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty() && *text != "null")
        .map(String::from)
}

/// The first line of a quote, without a number or a sign copied from the diff.
fn quoted_line(finding: &Value) -> Option<String> {
    let quote = text(finding, "quote")?;
    let line = quote
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with("```"))?;
    Some(
        one_line(&crate::domain::pattern::pattern!(r"^\s*(\d+[+: ]|[-+] )").replace(line, ""))
            .trim_matches('`')
            .into(),
    )
}

/// A finding of the model's. `file` gives a path's text on a side. `None` if it is not even a finding.
pub fn raw_finding(
    finding: &Value,
    source: &str,
    mut file: impl FnMut(&str, Side) -> Option<std::sync::Arc<Text>>,
) -> Option<RawFinding> {
    let number = |field: &str| u32::try_from(finding[field].as_u64()?).ok();
    let scenario = text(finding, "scenario");
    let mut raw_finding = RawFinding {
        source: source.into(),
        origin: Origin::Review,
        anchor: Anchor::new(
            text(finding, "path").or_else(|| text(finding, "file")),
            number("line"),
            number("end_line"),
        ),
        severity: match text(finding, "severity")
            .as_deref()
            .and_then(Severity::from_word)
            .unwrap_or_default()
        {
            Severity::Error if scenario.is_none() => Severity::Warning,
            severity => severity,
        },
        title: clip(&one_line(&text(finding, "title")?), 300).into(),
        body: text(finding, "body").unwrap_or_default(),
        confidence: finding["confidence"]
            .as_f64()
            .filter(|confidence| (0.0..=1.0).contains(confidence)),
        question: text(finding, "question"),
        scenario,
        ..RawFinding::default()
    };
    if let (Some(quote), Some(path)) = (
        quoted_line(finding),
        raw_finding.anchor.path().map(String::from),
    ) {
        let said = raw_finding.anchor.lines().map_or(1, |lines| lines.start);
        let mut on_side = |side| {
            let text = file(&path, side)?;
            let line = (1..=text.len())
                .filter(|line| one_line(text.line(*line)).contains(&quote))
                .min_by_key(|line| line.abs_diff(said))?;
            Some((side, line))
        };
        match on_side(Side::New).or_else(|| on_side(Side::Old)) {
            Some((Side::New, line))
                if raw_finding
                    .anchor
                    .lines()
                    .is_some_and(|lines| lines.contains(line)) => {}
            Some((side, line)) => {
                raw_finding.anchor = Anchor::new(Some(path), Some(line), None).on_side(side)
            }
            None => raw_finding.set_aside = Some(format!("it quotes code that is not in {path}")),
        }
    }
    Some(raw_finding)
}

/// Whether `quote` is in a line of `shown` that runs. A comment or a removed line stops no failure.
fn is_live_code(shown: &str, quote: &str) -> bool {
    shown
        .lines()
        .filter(|line| !line.starts_with('-'))
        .any(|line| {
            let code = crate::domain::pattern::pattern!(r"^\d+[+ ]").replace(line, "");
            !is_comment(&code) && one_line(&code).contains(quote)
        })
}

/// What a follow-up or a challenge found. A refutation counts only with a line of live code that is in `shown`.
pub fn answer(reply: &Reply, shown: &str, floor: f64) -> (Stance, String) {
    let Some(found) = reply.findings.first() else {
        return (Stance::Unknown, "The model could not tell.".into());
    };
    let (why, quote) = (text(found, "body").unwrap_or_default(), quoted_line(found));
    let is_real = |quote: &String| {
        quote.len() >= 4 && shown.lines().any(|line| one_line(line).contains(quote))
    };
    let with_quote = |quote: &str| format!("`{}` {}", quote.replace('`', "'"), clip(&why, 1_500));
    match (
        text(found, "verdict")
            .map(|verdict| verdict.to_lowercase())
            .as_deref(),
        &quote,
    ) {
        (_, Some(quote)) if !is_real(quote) => (
            Stance::Unknown,
            "The model's answer quotes a line that is not in the code, so it does not count."
                .into(),
        ),
        (Some("refuted"), Some(quote)) if !is_live_code(shown, quote) => (
            Stance::Unknown,
            "The model's answer rests on a comment or a removed line, so it does not count.".into(),
        ),
        (Some("refuted"), Some(quote)) => (Stance::Refuted, with_quote(quote)),
        (Some("confirmed"), _) => (
            Stance::Upheld,
            quote.as_deref().map_or_else(|| why.clone(), with_quote),
        ),
        // A model that restates the finding instead is taken at its new confidence.
        (None, _)
            if found["confidence"]
                .as_f64()
                .is_some_and(|confidence| confidence >= floor) =>
        {
            (Stance::Upheld, why)
        }
        _ => (
            Stance::Unknown,
            format!("The model could not settle it. {why}")
                .trim()
                .into(),
        ),
    }
}

pub fn proof(reply: &Reply) -> Option<String> {
    let found = reply.findings.first()?;
    text(found, "proof")
        .or_else(|| text(&found["proof"], "content"))
        .map(|code| code + "\n")
}
