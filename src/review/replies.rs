//! Reads a model's reply, and checks its places and quotes against the real files.
//!
//! Models often leave out a field or give it the wrong type, so each field is read on its own and may be absent.

use super::proposed_fix::ProposedFix;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::names::is_comment;
use crate::domain::anchor::{Anchor, Side};
use crate::domain::answer::Stance;
use crate::domain::claim::{Origin, RawFinding, Severity};
use crate::domain::diff::Text;
use crate::domain::floor::FloorReason;
use crate::domain::pattern::pattern;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};

/// More findings than this in one reply mean that the model is repeating itself.
const FINDING_LIMIT: usize = 50;
/// How many opening braces are tried as the start of the JSON.
const JSON_STARTS: usize = 20;
const TITLE_CHARS: usize = 300;
const EXPLANATION_CHARS: usize = 1_500;
/// A shorter quote would match almost any code.
const SHORTEST_QUOTE: usize = 4;

#[derive(Debug, Deserialize)]
pub struct ModelReply {
    pub findings: Vec<Value>,
    pub summary: Option<String>,
    pub guidance: Option<String>,
    #[serde(default)]
    ask: Value,
    /// The code that the model was shown on its own request before this reply.
    #[serde(skip)]
    pub requested_code: String,
}

/// Code that a model asks to see before it answers.
#[derive(Debug, PartialEq)]
pub enum CodeRequest {
    Definition(String),
    Callers(String),
    /// A path, which may end in lines, as in `src/a.py:10-90`.
    File(String),
}

impl ModelReply {
    pub fn requests(&self) -> Vec<CodeRequest> {
        let read = |request: &Value| {
            let name = text_field(request, "name")?;
            match text_field(request, "kind")?.to_lowercase().as_str() {
                "definition" => Some(CodeRequest::Definition(name)),
                "callers" => Some(CodeRequest::Callers(name)),
                "file" => Some(CodeRequest::File(name)),
                _ => None,
            }
        };
        self.ask
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(read)
            .collect()
    }
}

pub fn parse(text: &str) -> Result<ModelReply> {
    match embedded_reply(text) {
        Some(reply) if reply.findings.len() <= FINDING_LIMIT => Ok(reply),
        _ => Err(Error::unfinished(format!(
            "the model's reply is not a list of findings: {}",
            clip(&one_line(text), 120)
        ))),
    }
}

/// An agent program may put prose or a code fence around its JSON.
fn embedded_reply(text: &str) -> Option<ModelReply> {
    for (start, _) in text.match_indices('{').take(JSON_STARTS) {
        let mut json = serde_json::Deserializer::from_str(&text[start..]);
        if let Ok(reply) = ModelReply::deserialize(&mut json) {
            return Some(reply);
        }
    }
    None
}

fn text_field(object: &Value, field: &str) -> Option<String> {
    match object[field].as_str()?.trim() {
        "" | "null" => None,
        text => Some(text.into()),
    }
}

fn line_field(object: &Value, field: &str) -> Option<u32> {
    u32::try_from(object[field].as_u64()?).ok()
}

/// The first line of the `quote` field, without a line number or a sign that was copied from the diff.
fn quoted_line(object: &Value) -> Option<String> {
    let quote = text_field(object, "quote")?;
    let line = quote
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with("```"))?;
    let code = pattern!(r"^\s*(\d+[+: ]|[-+] )").replace(line, "");
    Some(one_line(&code).trim_matches('`').into())
}

/// Reads one finding of a reply, or gives `None` if it has no title. `read_file` gives a file's text on one side.
pub fn raw_finding(
    finding: &Value,
    source: &str,
    read_file: impl FnMut(&str, Side) -> Result<Option<Arc<Text>>>,
) -> Result<Option<RawFinding>> {
    let Some(title) = text_field(finding, "title") else {
        return Ok(None);
    };
    let path = text_field(finding, "path").or_else(|| text_field(finding, "file"));
    let scenario = text_field(finding, "scenario");
    let mut severity = text_field(finding, "severity")
        .and_then(|word| Severity::from_word(&word))
        .unwrap_or_default();
    if severity == Severity::Error && scenario.is_none() {
        severity = Severity::Warning;
    }
    let mut raw_finding = RawFinding {
        source: source.into(),
        origin: Origin::Review,
        anchor: Anchor::new(
            path,
            line_field(finding, "line"),
            line_field(finding, "end_line"),
        ),
        severity,
        title: clip(&one_line(&title), TITLE_CHARS).into(),
        body: text_field(finding, "body").unwrap_or_default(),
        confidence: finding["confidence"]
            .as_f64()
            .filter(|confidence| (0.0..=1.0).contains(confidence)),
        question: text_field(finding, "question"),
        scenario,
        ..RawFinding::default()
    };
    if let Some(quote) = quoted_line(finding) {
        move_to_quote(&mut raw_finding, &quote, read_file)?;
    }
    Ok(Some(raw_finding))
}

/// Models quote better than they count lines. A finding whose quote is nowhere in its file is set aside.
fn move_to_quote(
    raw_finding: &mut RawFinding,
    quote: &str,
    mut read_file: impl FnMut(&str, Side) -> Result<Option<Arc<Text>>>,
) -> Result<()> {
    let Some(path) = raw_finding.anchor.path().map(String::from) else {
        return Ok(());
    };
    let stated_lines = raw_finding.anchor.lines();
    let stated_start = stated_lines.map_or(1, |lines| lines.start);
    for side in [Side::New, Side::Old] {
        let Some(text) = read_file(&path, side)? else {
            continue;
        };
        let Some(number) = nearest_line_with(&text, quote, stated_start) else {
            continue;
        };
        let is_in_place =
            side == Side::New && stated_lines.is_some_and(|lines| lines.contains(number));
        if !is_in_place {
            raw_finding.anchor = Anchor::new(Some(path), Some(number), None).on_side(side);
        }
        return Ok(());
    }
    let reason = FloorReason::Stated(format!("it quotes code that is not in {path}"));
    raw_finding.set_aside = Some(reason.into());
    Ok(())
}

fn nearest_line_with(text: &Text, quote: &str, near: u32) -> Option<u32> {
    (1..=text.len())
        .filter(|number| one_line(text.line(*number)).contains(quote))
        .min_by_key(|number| number.abs_diff(near))
}

/// Reads the reply to a follow-up or a challenge, as a stance and its explanation.
///
/// A refutation counts only if it quotes a line of `shown_code` that really runs.
pub fn answer(reply: &ModelReply, shown_code: &str, floor: f64) -> (Stance, String) {
    let Some(answer) = reply.findings.first() else {
        return (Stance::Unknown, "The model could not tell.".into());
    };
    let explanation = text_field(answer, "body").unwrap_or_default();
    let verdict = text_field(answer, "verdict").map(|verdict| verdict.to_lowercase());
    if let Some(excuse) = excuse_in(answer) {
        return excuse;
    }
    let quote = quoted_line(answer);
    if quote
        .as_ref()
        .is_some_and(|quote| !is_shown(shown_code, quote))
    {
        let text =
            "The model's answer quotes a line that is not in the code, so it does not count.";
        return (Stance::Unknown, text.into());
    }
    let is_confident = answer["confidence"]
        .as_f64()
        .is_some_and(|confidence| confidence >= floor);
    match (verdict.as_deref(), quote) {
        (Some("refuted"), Some(quote)) if is_live_code(shown_code, &quote) => {
            (Stance::Refuted, with_quote(&quote, &explanation))
        }
        (Some("refuted"), Some(_)) => {
            let text =
                "The model's answer rests on a comment or a removed line, so it does not count.";
            (Stance::Unknown, text.into())
        }
        (Some("confirmed"), Some(quote)) => (Stance::Upheld, with_quote(&quote, &explanation)),
        (Some("confirmed"), None) => (Stance::Upheld, explanation),
        // Some models give no verdict, and state the finding again with a new confidence.
        (None, _) if is_confident => (Stance::Upheld, explanation),
        _ => {
            let text = format!("The model could not settle it. {explanation}");
            (Stance::Unknown, text.trim().into())
        }
    }
}

/// "Intended" and "already there" count only with a reason.
fn excuse_in(answer: &Value) -> Option<(Stance, String)> {
    let stance = match text_field(answer, "verdict")?
        .to_lowercase()
        .replace('_', " ")
        .as_str()
    {
        "intended" => Stance::Intended,
        "already there" => Stance::AlreadyThere,
        _ => return None,
    };
    Some((
        stance,
        clip(&text_field(answer, "body")?, EXPLANATION_CHARS).into(),
    ))
}

fn with_quote(quote: &str, explanation: &str) -> String {
    format!(
        "`{}` {}",
        quote.replace('`', "'"),
        clip(explanation, EXPLANATION_CHARS)
    )
}

fn is_shown(shown_code: &str, quote: &str) -> bool {
    quote.len() >= SHORTEST_QUOTE
        && shown_code
            .lines()
            .any(|line| one_line(line).contains(quote))
}

/// Whether `quote` is in a line that runs. A comment or a removed line cannot prevent a failure.
fn is_live_code(shown_code: &str, quote: &str) -> bool {
    shown_code
        .lines()
        .filter(|line| !line.starts_with('-'))
        .any(|line| {
            let code = pattern!(r"^\d+[+ ]").replace(line, "");
            !is_comment(&code) && one_line(&code).contains(quote)
        })
}

pub enum ProofReply {
    /// The content of a test file, and the fix that should make it pass.
    Test(String, Option<ProposedFix>),
    Excuse(Stance, String),
    Declined,
}

/// `None` if the reply is none of those.
pub fn proof(reply: &ModelReply) -> Option<ProofReply> {
    let Some(answer) = reply.findings.first() else {
        return Some(ProofReply::Declined);
    };
    if let Some((stance, reason)) = excuse_in(answer) {
        return Some(ProofReply::Excuse(stance, reason));
    }
    match text_field(answer, "proof").or_else(|| text_field(&answer["proof"], "content")) {
        Some(content) => Some(ProofReply::Test(content + "\n", proposed_fix(answer))),
        None => text_field(answer, "verdict")
            .filter(|verdict| verdict != "proof")
            .map(|_| ProofReply::Declined),
    }
}

fn proposed_fix(answer: &Value) -> Option<ProposedFix> {
    // The code keeps its indentation, which `text_field` would trim.
    let code = |field: &str| answer[field].as_str().map(String::from);
    Some(ProposedFix {
        path: text_field(answer, "fix_path")?.into(),
        old: code("fix_old")?,
        new: code("fix_new")?,
    })
}

/// What the model thinks of the behaviour difference that has this number. `None` if it gives no reason.
pub fn judgement_of(reply: &ModelReply, number: usize) -> Option<(Stance, String)> {
    let answer = reply
        .findings
        .iter()
        .find(|answer| answer["number"].as_u64() == Some(number as u64))?;
    let stance = match text_field(answer, "verdict")?.to_lowercase().as_str() {
        "intended" => Stance::Intended,
        "harmless" => Stance::Harmless,
        "unintended" => Stance::Upheld,
        _ => Stance::Unknown,
    };
    Some((
        stance,
        clip(&text_field(answer, "body")?, EXPLANATION_CHARS).into(),
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_found_inside_prose() {
        let cases = [
            (r#"{"findings": []}"#, Some(0)),
            ("Use {x}:\n```json\n{\"findings\": [{}]}\n```", Some(1)),
            ("Looks good!", None),
        ];
        for (text, expected) in cases {
            assert_eq!(
                parse(text).ok().map(|reply| reply.findings.len()),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_finding_moves_to_the_line_that_it_quotes() {
        let read_file = |_: &str, side| {
            let content = if side == Side::New {
                "first()\nsecond()\n"
            } else {
                "removed()\n"
            };
            Ok(Some(Arc::new(Text::new(content.into()))))
        };
        let cases = [
            ("first()", 1, Side::New, false),
            ("2+second()", 2, Side::New, false),
            ("- removed()", 1, Side::Old, false),
            ("invented()", 1, Side::New, true),
        ];
        for (quote, line, side, is_set_aside) in cases {
            let finding = json!({ "title": "t", "path": "a.py", "line": 1, "quote": quote });
            let read = raw_finding(&finding, "model", read_file).unwrap().unwrap();
            let expected = Anchor::new(Some("a.py".into()), Some(line), None).on_side(side);
            assert_eq!(read.anchor, expected, "{quote}");
            assert_eq!(read.set_aside.is_some(), is_set_aside, "{quote}");
        }
    }

    #[test]
    fn an_unreadable_file_is_an_error_and_not_a_wrong_quote() {
        let finding = json!({ "title": "t", "path": "a.py", "quote": "first()" });
        let result = raw_finding(&finding, "model", |_, _| {
            Err(Error::unfinished("unreadable"))
        });
        assert_eq!(result.unwrap_err().message, "unreadable");
    }

    #[test]
    fn only_live_code_refutes() {
        let shown_code = "-old_guard()\n1+new_guard()\n2 # a comment\n";
        let cases = [
            (
                json!({ "verdict": "refuted", "quote": "new_guard()" }),
                Stance::Refuted,
            ),
            (
                json!({ "verdict": "refuted", "quote": "old_guard()" }),
                Stance::Unknown,
            ),
            (
                json!({ "verdict": "refuted", "quote": "a comment" }),
                Stance::Unknown,
            ),
            (json!({ "verdict": "refuted" }), Stance::Unknown),
            (
                json!({ "verdict": "confirmed", "quote": "invented()" }),
                Stance::Unknown,
            ),
            (json!({ "verdict": "Confirmed" }), Stance::Upheld),
            (json!({ "confidence": 0.9 }), Stance::Upheld),
            (json!({ "confidence": 0.1 }), Stance::Unknown),
        ];
        for (finding, expected) in cases {
            let reply = parse(&json!({ "findings": [finding] }).to_string()).unwrap();
            assert_eq!(answer(&reply, shown_code, 0.6).0, expected, "{finding}");
        }
    }
}
