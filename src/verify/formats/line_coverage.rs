//! Coverage that a project's own command writes, as LCOV or as Cobertura XML.

use std::collections::BTreeMap;

use roxmltree::{Document, ParsingOptions};

use crate::domain::text::decode;
use crate::error::{Error, Result};

/// For each file as the report names it, whether each line that can run did.
pub type LineHits<Path = String> = BTreeMap<Path, BTreeMap<u32, bool>>;

pub fn parse(bytes: &[u8]) -> Result<LineHits> {
    let text = decode(bytes)?;
    let mut files = LineHits::new();
    let mut add = |path: &str, line: Option<&str>, hits: Option<&str>| {
        if let Some((Ok(line), hits)) = line.map(str::parse).zip(hits) {
            *files
                .entry(path.replace('\\', "/"))
                .or_default()
                .entry(line)
                .or_default() |= hits.trim() != "0";
        }
    };
    if text.trim_start().starts_with('<') {
        let options = ParsingOptions {
            allow_dtd: true,
            ..ParsingOptions::default()
        };
        let document = Document::parse_with_options(text.trim_start(), options)
            .map_err(|error| Error::unfinished(format!("it is not XML: {error}")))?;
        for line in document
            .descendants()
            .filter(|node| node.has_tag_name("line"))
        {
            if let Some(path) = line
                .ancestors()
                .find_map(|class| class.attribute("filename"))
            {
                add(path, line.attribute("number"), line.attribute("hits"));
            }
        }
    } else {
        let mut path = "";
        for line in text.lines() {
            path = line.strip_prefix("SF:").unwrap_or(path);
            if let Some(mut fields) = line.strip_prefix("DA:").map(|fields| fields.split(',')) {
                add(path, fields.next(), fields.next());
            }
        }
    }
    if files.is_empty() {
        return Err(Error::unfinished(
            "it names no line, as LCOV or Cobertura would",
        ));
    }
    Ok(files)
}
