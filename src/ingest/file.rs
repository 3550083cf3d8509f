//! Reads a file of findings in any supported format.

use super::linters::{UNNAMED_LINTER, cargo, checkstyle, notebooks, severity, text as linter_text};
use crate::domain::pattern::pattern;
use serde_json::value::RawValue;

use super::batch::ImportBatch;
use super::document::JsonDocument;
use super::format::{ImportFormat, recognise};
use super::{bots, codex, native, prxref, rdjson, sarif};
use crate::config::redact;
use crate::domain::text::{bytes, decode};
use crate::error::{Error, Result};

/// The size of the largest file, in bytes.
pub const FILE_LIMIT: usize = 256_000_000;
const FINDING_LIMIT: usize = 250_000;
pub(super) const FORMATS_HINT: &str = "Tribunal reads its own JSON, SARIF, rdjson, Checkstyle XML, common linters' JSON and text, \
prxref's record, Codex's review and GitHub's comments.";

pub fn read(content: &[u8]) -> Result<ImportBatch> {
    read_output_of(UNNAMED_LINTER, content)
}

/// `tool` is the source if the report does not say which tool wrote it.
pub fn read_output_of(tool: &str, content: &[u8]) -> Result<ImportBatch> {
    if content.len() > FILE_LIMIT {
        let message = format!("this is over the limit of {}", bytes(FILE_LIMIT));
        return Err(Error::input(message).hint("Split it into several files."));
    }
    let text = decode(content)?;
    let text = redact(&text);

    let mut batch = ImportBatch::default();
    let start = text.trim_start();
    // A line of text can start with a bracket too, as in `[WARN]`.
    if start.is_empty() || pattern!(r#"^(?:\{|\[\s*(?:[\[\]{"]|$))"#).is_match(start) {
        read_json(&text, &mut batch)?;
    } else if start.starts_with('<') {
        checkstyle::read(start, &mut batch)?;
        batch.format = "Checkstyle XML";
        batch.is_from_linter = true;
    } else {
        linter_text::read(&text, &mut batch)?;
        batch.format = "text";
        batch.is_from_linter = true;
    }
    if batch.incoming.len() > FINDING_LIMIT {
        let message = format!("this has more than {FINDING_LIMIT} findings");
        return Err(Error::input(message).hint("Run the tool on the changed files only."));
    }
    if tool != UNNAMED_LINTER {
        for incoming in &mut batch.incoming {
            if [UNNAMED_LINTER, native::DEFAULT_SOURCE].contains(&&*incoming.raw_finding.source) {
                incoming.raw_finding.source = tool.into();
            }
        }
    }
    if batch.is_from_linter {
        for incoming in &mut batch.incoming {
            notebooks::place_on_whole_file(incoming);
        }
        severity::regrade(&mut batch.incoming);
    }
    Ok(batch)
}

fn read_json(text: &str, batch: &mut ImportBatch) -> Result<()> {
    let mut comments = Vec::new();
    let mut cargo_lines = Vec::new();
    for document in split_documents(text)? {
        let Some(format) = recognise(document.text) else {
            let message = format!(
                "line {}: this JSON is in no format of findings",
                document.first_line()
            );
            return Err(Error::input(message).hint(FORMATS_HINT));
        };
        batch.format = format.name();
        batch.is_from_linter = format.is_from_linter();
        match format {
            ImportFormat::Native => native::read(&document, batch)?,
            ImportFormat::Sarif => sarif::read(&document, batch)?,
            ImportFormat::Rdjson => rdjson::read(&document, batch)?,
            ImportFormat::Rdjsonl => rdjson::read_line(&document, batch)?,
            ImportFormat::Prxref => prxref::read(&document, batch)?,
            ImportFormat::Codex => codex::read(&document, batch)?,
            ImportFormat::Cargo => cargo_lines.push(document),
            ImportFormat::Linter(layout) => layout.read(&document, batch)?,
            ImportFormat::GitHubComments => comments.extend(document.list()?),
        }
    }
    bots::read_rest_comments(&comments, batch);
    cargo::read(&cargo_lines, batch)
}

/// A file may hold one JSON value, one on each line, or the pages that `gh api --paginate` prints.
fn split_documents(text: &str) -> Result<Vec<JsonDocument<'_>>> {
    let mut documents = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.map_err(|error| {
            Error::input(format!("this is not JSON: {error}"))
                .hint(FORMATS_HINT)
                .caused_by(error)
        })?;
        documents.push(JsonDocument {
            file: text,
            text: value.get(),
        });
    }
    if documents.is_empty() {
        return Err(Error::input("this is empty")
            .hint("Check that the tool which should have written it ran."));
    }
    Ok(documents)
}
