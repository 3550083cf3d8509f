//! Reads a file of findings in any supported format.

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
const FORMATS_HINT: &str = "Tribunal reads its own JSON, SARIF, rdjson, rdjsonl, prxref's record, Codex's review and GitHub's comments.";

pub fn read(content: &[u8]) -> Result<ImportBatch> {
    if content.len() > FILE_LIMIT {
        let message = format!("this is over the limit of {}", bytes(FILE_LIMIT));
        return Err(Error::input(message).hint("Split it into several files."));
    }
    let text = decode(content)?;
    let text = redact(&text);

    let mut batch = ImportBatch::default();
    let mut comments = Vec::new();
    for document in split_documents(&text)? {
        let Some(format) = recognise(document.text) else {
            let message = format!(
                "line {}: this JSON is in no format of findings",
                document.first_line()
            );
            return Err(Error::input(message).hint(FORMATS_HINT));
        };
        batch.format = format.name();
        match format {
            ImportFormat::Native => native::read(&document, &mut batch)?,
            ImportFormat::Sarif => sarif::read(&document, &mut batch)?,
            ImportFormat::Rdjson => rdjson::read(&document, &mut batch)?,
            ImportFormat::Rdjsonl => rdjson::read_line(&document, &mut batch)?,
            ImportFormat::Prxref => prxref::read(&document, &mut batch)?,
            ImportFormat::Codex => codex::read(&document, &mut batch)?,
            ImportFormat::GitHubComments => comments.extend(document.list()?),
        }
    }
    bots::read_rest_comments(&comments, &mut batch);

    if batch.incoming.len() > FINDING_LIMIT {
        let message = format!("this has more than {FINDING_LIMIT} findings");
        return Err(Error::input(message).hint("Run the tool on the changed files only."));
    }
    Ok(batch)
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
