//! Reads Checkstyle's XML, which many linters can write.

use super::complaint::Complaint;
use crate::domain::claim::Severity;
use crate::error::{Error, Result};
use crate::ingest::batch::ImportBatch;
use crate::ingest::file::FORMATS_HINT;

/// What tools put before the name of a rule.
const RULE_PREFIXES: [(&str, &str); 3] = [
    ("ShellCheck.", "shellcheck"),
    ("eslint.rules.", "eslint"),
    ("com.puppycrawl.tools.checkstyle.checks.", "checkstyle"),
];

pub(in crate::ingest) fn read(text: &str, batch: &mut ImportBatch) -> Result<()> {
    let document = roxmltree::Document::parse(text).map_err(|error| {
        Error::input(format!("this is not valid XML: {error}"))
            .hint(FORMATS_HINT)
            .caused_by(error)
    })?;
    let root = document.root_element();
    if !root.has_tag_name("checkstyle") {
        let message = format!(
            "this XML has <{}> where Checkstyle's has <checkstyle>",
            root.tag_name().name()
        );
        return Err(Error::input(message).hint(FORMATS_HINT));
    }
    for file in root.children().filter(|node| node.has_tag_name("file")) {
        if file.children().any(|node| node.has_tag_name("exception")) {
            let reason = format!(
                "it could not check {}",
                file.attribute("name").unwrap_or("a file")
            );
            batch.reviewers.push(("checkstyle".into(), Some(reason)));
        }
        for error in file.children().filter(|node| node.has_tag_name("error")) {
            let number = |name: &str| error.attribute(name)?.parse().ok();
            let source = error
                .attribute("source")
                .filter(|source| !source.is_empty());
            let named = RULE_PREFIXES
                .iter()
                .find_map(|(prefix, tool)| Some((source?.strip_prefix(prefix)?, *tool)));
            let (rule, tool) = named.unzip();
            let message = error
                .attribute("message")
                .filter(|message| !message.trim().is_empty());
            let complaint = Complaint {
                tool,
                path: file.attribute("name").map(String::from),
                line: number("line"),
                column: number("column"),
                severity: error.attribute("severity").and_then(Severity::from_word),
                rule: rule.or(source).map(String::from),
                message: message
                    .or(source)
                    .unwrap_or("A complaint with no message")
                    .into(),
                ..Complaint::default()
            };
            batch.incoming.push(complaint.into());
        }
    }
    Ok(())
}
