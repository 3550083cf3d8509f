//! The severity and confidence that any bot states, in the labels that open its comment or in named fields.

use crate::domain::claim::Severity;
use crate::domain::pattern::pattern;
use crate::domain::risk::Risk;

#[derive(Debug, Default, PartialEq)]
pub struct StatedLabels {
    pub severity: Option<Severity>,
    pub confidence: Option<f64>,
    pub risk: Option<Risk>,
    /// The linter that a bot speaks for, as in `**[mypy]**`.
    pub tool: Option<String>,
}

/// Reads the labels of `comment`. `readable` is its text without markup, and is returned without the opening labels.
pub fn stated_labels<'a>(comment: &str, readable: &'a str) -> (StatedLabels, &'a str) {
    let mut labels = StatedLabels {
        confidence: confidence_field(comment),
        ..StatedLabels::default()
    };
    let (mut by_sign, mut by_word) = (None, None);
    let mut rest = readable;
    loop {
        let length = if let Some((severity, length)) = opening_sign(rest) {
            by_sign = by_sign.or(Some(severity));
            length
        } else if let Some((severity, length)) = opening_words(rest, &mut labels) {
            by_word = by_word.or(severity);
            length
        } else if let Some(tool) = pattern!(r"\A\*\*\[([\w .-]{1,40})\]\*\*").captures(rest) {
            labels.tool = Some(tool[1].into());
            tool[0].len()
        } else {
            break;
        };
        if length == 0 {
            break;
        }
        rest = rest[length..].trim_start();
    }
    labels.severity = severity_field(comment).or(by_word).or(by_sign);
    (labels, rest)
}

fn sign_severity(sign: &str) -> Option<Severity> {
    match sign {
        "🔴" | "🚨" | "🚫" | "❌" | "⛔" | "🛑" | ":red_circle:" | ":rotating_light:"
        | ":no_entry_sign:" | ":x:" => Some(Severity::Error),
        "🟠" | "🟡" | "⚠" | ":orange_circle:" | ":yellow_circle:" | ":warning:" => {
            Some(Severity::Warning)
        }
        "🔵"
        | "🟢"
        | "🟣"
        | "📝"
        | "💡"
        | "ℹ"
        | "🧹"
        | ":memo:"
        | ":bulb:"
        | ":information_source:" => Some(Severity::Note),
        _ => None,
    }
}

fn opening_sign(text: &str) -> Option<(Severity, usize)> {
    let sign = pattern!(r"\A(:\w+:|[^\x00-\x7f])\x{fe0f}?").captures(text)?;
    Some((sign_severity(&sign[1])?, sign[0].len()))
}

/// A label such as `P0:`, `[high]`, `**nitpick:**` or `**🚨 issue (security):**`, and its length.
fn opening_words(text: &str, labels: &mut StatedLabels) -> Option<(Option<Severity>, usize)> {
    let found = pattern!(
        r"(?x)\A (?<open>\*\*)? (?: (?<sign>[^\x00-\x7f]) \x{fe0f}? \x20* )?
        (?: \[ (?<bracketed>[\w-]+) \] :? (?<close_a>\*\*)?
          | (?<word>[A-Za-z][\w-]*) (?: \x20(?i:severity|priority) )? (?: \x20? \( (?<kind>[^)\n]{1,40}) \) )?
            (?: : (?<close_b>\*\*)? | (?<close_c>\*\*) (?: : | \x20*[—–-]\x20 | \x20*\n ) ) )"
    )
    .captures(text)?;
    let word = found
        .name("word")
        .or(found.name("bracketed"))?
        .as_str()
        .to_lowercase();
    let kind = found
        .name("kind")
        .map_or(String::new(), |kind| kind.as_str().to_lowercase());
    // Besides the words for severities, these are the labels of Conventional Comments.
    let by_word = match word.as_str() {
        "issue" | "suggestion" if kind.split([',', ' ']).any(|part| part == "blocking") => {
            Some(Severity::Error)
        }
        "issue" | "suggestion" if kind.contains("non-blocking") => Some(Severity::Note),
        "issue" | "suggestion" | "bug" => None,
        "question" | "thought" | "praise" | "typo" => Some(Severity::Note),
        // As a first word, these more often name something in the code.
        "none" | "spec" | "errors" | "warnings" | "notes" => return None,
        word => Some(Severity::from_word(word)?),
    };
    if kind.contains("security") {
        labels.risk = Some(Risk::Security);
    }
    let by_sign = found
        .name("sign")
        .and_then(|sign| sign_severity(sign.as_str()));
    // A label inside a bold title stays, so that the title is still whole.
    let is_closed = ["close_a", "close_b", "close_c"]
        .iter()
        .any(|name| found.name(name).is_some());
    let length = if found.name("open").is_some() && !is_closed {
        0
    } else {
        found[0].len()
    };
    Some((by_word.or(by_sign), length))
}

/// `Severity: high`, at the start of a line or a cell.
fn severity_field(comment: &str) -> Option<Severity> {
    let field = pattern!(
        r"(?im)(?:^|[|>·•\[(]) *[-*_ ]*(?:severity|priority)[*_]*: *[*_`]*[^\w\n]{0,4}(\w+)"
    );
    field
        .captures_iter(&without_code(comment))
        .find_map(|found| Severity::from_word(&found[1]))
}

/// `Confidence: 0.95`, `95%` or `9/10`. In a hidden comment's JSON, a whole number is out of ten.
fn confidence_field(comment: &str) -> Option<f64> {
    let text = without_code(comment);
    let field = pattern!(
        r"(?im)(?:^|[|>·•\[(,]) *[-*_ ]*confidence(?: score)?[*_]*: *[*_`]* *(\d*\.?\d+) *(%|/ *\d+)?"
    );
    let confidence = if let Some(found) = field.captures(&text) {
        let out_of = match found.get(2).map(|unit| unit.as_str()) {
            Some("%") => 100.0,
            Some(fraction) => fraction[1..].trim().parse().ok()?,
            None => 1.0,
        };
        found[1].parse::<f64>().ok()? / out_of
    } else {
        let hidden = pattern!(r#"<!--[^>]*?"confidence": *(\d*\.?\d+)"#).captures(&text)?;
        hidden[1].parse::<f64>().ok()? / if hidden[1].contains('.') { 1.0 } else { 10.0 }
    };
    (0.0..=1.0).contains(&confidence).then_some(confidence)
}

fn without_code(comment: &str) -> std::borrow::Cow<'_, str> {
    pattern!(r"(?s)```.*?```").replace_all(comment, "")
}
