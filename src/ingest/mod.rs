//! Findings from outside: [`read`] recognises and parses a file, and [`admit`] files its remarks as claims.

pub mod admit;
pub mod bots;
mod codex;
mod native;
mod paths;
mod prxref;
mod rdjson;
mod replacement;
mod sarif;

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::replacement::Replacement;
use crate::domain::claim::{RawFinding, Severity};
use crate::domain::text::{bytes, clip, decode};
use crate::error::{Error, Result};

pub const FILE_LIMIT: usize = 256_000_000;
const FINDING_LIMIT: usize = 250_000;
const TITLE_LIMIT: usize = 200;

/// A remark whose place has not been checked yet.
#[derive(Clone, Debug, Default)]
pub struct Incoming {
    pub raw_finding: RawFinding,
    /// A fix by columns, which becomes a suggestion once the file's text is known.
    pub replacements: Vec<Replacement>,
    /// Its lines are known not to be the head's.
    pub is_outdated: bool,
}

impl From<RawFinding> for Incoming {
    fn from(raw_finding: RawFinding) -> Self {
        Self {
            raw_finding,
            ..Self::default()
        }
    }
}

#[derive(Debug, Default)]
pub struct ImportBatch {
    pub format: &'static str,
    pub incoming: Vec<Incoming>,
    /// Each source that reported, with why its review is incomplete if it is.
    pub reviewers: Vec<(String, Option<String>)>,
}

pub fn read(content: &[u8]) -> Result<ImportBatch> {
    if content.len() > FILE_LIMIT {
        return Err(
            Error::input(format!("this is over the limit of {}", bytes(FILE_LIMIT)))
                .hint("Split it into several files."),
        );
    }
    let text = decode(content)?;
    let text = crate::config::redact(&text);
    // One reader serves a single document, a document a line, and the pages that `gh api --paginate` prints.
    let values = serde_json::Deserializer::from_str(&text)
        .into_iter::<&RawValue>()
        .collect::<Result<Vec<_>, _>>();
    let values =
        values.map_err(|error| Error::input(format!("this is not JSON: {error}")).hint(FORMATS))?;
    if values.is_empty() {
        return Err(Error::input("this is empty")
            .hint("Check that the tool which should have written it ran."));
    }
    let mut reading = ImportBatch::default();
    let mut comments = Vec::new();
    for value in values {
        let document = Document {
            whole: &text,
            part: value.get(),
        };
        reading.format = match recognise(value) {
            Some(Format::Native) => native::read(&document, &mut reading).map(|()| "Tribunal JSON"),
            Some(Format::Sarif) => sarif::read(&document, &mut reading).map(|()| "SARIF"),
            Some(Format::Rdjson) => rdjson::read(&document, &mut reading).map(|()| "rdjson"),
            Some(Format::Rdjsonl) => rdjson::read_line(&document, &mut reading).map(|()| "rdjsonl"),
            Some(Format::Prxref) => prxref::read(&document, &mut reading).map(|()| "prxref"),
            Some(Format::Codex) => codex::read(&document, &mut reading).map(|()| "Codex"),
            Some(Format::Comments) => document
                .list()
                .map(|page| comments.extend(page))
                .map(|()| "GitHub comments"),
            None => Err(Error::input(format!(
                "line {}: this JSON is in no format of findings",
                document.first_line()
            ))
            .hint(FORMATS)),
        }?;
    }
    bots::read(&comments, &mut reading);
    if reading.incoming.len() > FINDING_LIMIT {
        return Err(
            Error::input(format!("this has more than {FINDING_LIMIT} findings"))
                .hint("Run the tool on the changed files only."),
        );
    }
    Ok(reading)
}

const FORMATS: &str = "Tribunal reads its own JSON, SARIF, rdjson, rdjsonl, prxref's record, Codex's review and GitHub's comments.";

enum Format {
    Native,
    Sarif,
    Rdjson,
    Rdjsonl,
    Prxref,
    Codex,
    Comments,
}

type Fields<'a> = HashMap<String, &'a RawValue>;

fn recognise(value: &RawValue) -> Option<Format> {
    fn first_item(list: &RawValue) -> Option<Fields<'_>> {
        Fields::deserialize(&mut serde_json::Deserializer::from_str(
            list.get().strip_prefix('[')?,
        ))
        .ok()
    }
    let is_list = value.get().starts_with('[');
    let fields = if is_list {
        first_item(value).unwrap_or_default()
    } else {
        serde_json::from_str(value.get()).ok()?
    };
    let finding = fields
        .get("findings")
        .and_then(|findings| first_item(findings))
        .unwrap_or_default();
    let has =
        |fields: &Fields<'_>, names: &[&str]| names.iter().any(|name| fields.contains_key(*name));
    Some(match () {
        () if has(&fields, &["user"]) && has(&fields, &["body"]) => Format::Comments,
        () if is_list => {
            return (fields.is_empty() || has(&fields, &["title"])).then_some(Format::Native);
        }
        () if has(&fields, &["schema"]) && !has(&fields, &["runs"]) => Format::Native,
        () if has(&fields, &["runs"]) && !has(&fields, &["schema"]) => Format::Sarif,
        () if has(&fields, &["overall_correctness"])
            || has(&finding, &["code_location", "confidence_score"]) =>
        {
            Format::Codex
        }
        () if has(&fields, &["chunk_count"])
            || (has(&finding, &["file", "drop_reason"]) && !has(&finding, &["path"])) =>
        {
            Format::Prxref
        }
        () if has(&fields, &["findings", "title"]) => Format::Native,
        () if has(&fields, &["message"])
            && has(&fields, &["location", "severity", "source", "code"]) =>
        {
            Format::Rdjsonl
        }
        () if has(&fields, &["diagnostics", "source"]) => Format::Rdjson,
        () => return None,
    })
}

/// One JSON value of a file, which knows its place in the whole.
struct Document<'a> {
    whole: &'a str,
    part: &'a str,
}

impl<'a> Document<'a> {
    fn first_line(&self) -> usize {
        let offset = self.part.as_ptr() as usize - self.whole.as_ptr() as usize;
        1 + self.whole[..offset].matches('\n').count()
    }

    fn parse<T: Deserialize<'a>>(&self) -> Result<T> {
        // Tracking the path slows parsing, so it is done only to explain a failure.
        serde_json::from_str(self.part).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.part))
                .map_err(|error| {
                    let (path, cause) = (error.path().to_string(), error.inner().to_string());
                    let cause = cause
                        .rsplit_once(" at line ")
                        .map_or(cause.as_str(), |(cause, _)| cause);
                    let line = self.first_line() + error.inner().line().saturating_sub(1);
                    let field = if path == "." {
                        String::new()
                    } else {
                        format!(", at {path}")
                    };
                    Error::input(format!("line {line}{field}: {}", clip(cause, 300)))
                        .hint("Correct it and import again; nothing was imported.")
                })
        })
    }

    /// A list, or one item standing for a list of one.
    fn list<T: Deserialize<'a>>(&self) -> Result<Vec<T>> {
        if self.part.starts_with('[') {
            self.parse()
        } else {
            Ok(vec![self.parse()?])
        }
    }
}

/// A confidence from 0 to 1.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Fraction(f64);

impl TryFrom<f64> for Fraction {
    type Error = String;

    fn try_from(value: f64) -> Result<Self, String> {
        if (0.0..=1.0).contains(&value) {
            Ok(Self(value))
        } else {
            Err(format!("the confidence {value} is not between 0 and 1"))
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct SeverityWord(Severity);

impl TryFrom<String> for SeverityWord {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        Severity::from_word(&word)
            .map(Self)
            .ok_or_else(|| format!("`{word}` is not a severity; give error, warning or note"))
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Title(String);

impl TryFrom<String> for Title {
    type Error = &'static str;

    fn try_from(title: String) -> Result<Self, &'static str> {
        if title.trim().is_empty() {
            Err("the title is empty")
        } else {
            Ok(Self(title.trim().into()))
        }
    }
}

/// Splits a message into a title and a body that together lose none of it.
pub fn title_and_body(message: &str) -> (String, String) {
    let message = message.trim();
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
    if first.chars().count() <= TITLE_LIMIT / 2 {
        return (first.trim().into(), rest.trim().into());
    }
    let ends_sentence = |at: &usize| {
        *at >= 20
            && first[..*at].matches('`').count() % 2 == 0
            && !first[..*at].ends_with(".g")
            && !first[..*at].ends_with("i.e")
    };
    match first
        .match_indices(". ")
        .map(|(at, _)| at)
        .find(ends_sentence)
        .filter(|at| *at <= TITLE_LIMIT)
    {
        Some(at) => (first[..at].into(), message[at + 1..].trim().into()),
        None if first.chars().count() <= TITLE_LIMIT => (first.trim().into(), rest.trim().into()),
        None => (clip(first, TITLE_LIMIT / 2).into(), message.into()),
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}
