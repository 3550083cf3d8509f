//! Recognises the format of a JSON value from the names of its fields.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::linters::json::{JsonLayout, LAYOUTS};

#[derive(Clone, Copy, Debug)]
pub(super) enum ImportFormat {
    Native,
    Sarif,
    Rdjson,
    Rdjsonl,
    Prxref,
    Codex,
    GitHubComments,
    Cargo,
    Linter(&'static JsonLayout),
}

impl ImportFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "Tribunal JSON",
            Self::Sarif => "SARIF",
            Self::Rdjson => "rdjson",
            Self::Rdjsonl => "rdjsonl",
            Self::Prxref => "prxref",
            Self::Codex => "Codex",
            Self::GitHubComments => "GitHub comments",
            Self::Cargo => "cargo",
            Self::Linter(layout) => layout.tool,
        }
    }

    pub fn is_from_linter(self) -> bool {
        matches!(
            self,
            Self::Sarif | Self::Rdjson | Self::Rdjsonl | Self::Cargo | Self::Linter(_)
        )
    }
}

/// `json` is one valid JSON value.
pub(super) fn recognise(json: &str) -> Option<ImportFormat> {
    if json.starts_with('[') {
        recognise_list(&ObjectFields::of_first_item(json))
    } else {
        recognise_object(&ObjectFields::at_start_of(json))
    }
}

fn recognise_list(first_item: &ObjectFields<'_>) -> Option<ImportFormat> {
    if is_comment(first_item) {
        Some(ImportFormat::GitHubComments)
    } else if first_item.0.is_empty() || first_item.has("title") {
        Some(ImportFormat::Native)
    } else {
        linter_format(first_item)
    }
}

fn linter_format(fields: &ObjectFields<'_>) -> Option<ImportFormat> {
    let mut layouts = LAYOUTS.iter();
    layouts
        .find(|layout| layout.telling_fields.iter().all(|name| fields.has(name)))
        .map(ImportFormat::Linter)
}

/// Several formats have a list of `findings`, so the order of these tests matters.
fn recognise_object(object: &ObjectFields<'_>) -> Option<ImportFormat> {
    let finding = match object.0.get("findings") {
        Some(findings) => ObjectFields::of_first_item(findings.get()),
        None => ObjectFields::default(),
    };
    if is_comment(object) {
        Some(ImportFormat::GitHubComments)
    } else if object.has("schema") && !object.has("runs") {
        Some(ImportFormat::Native)
    } else if object.has("runs") && !object.has("schema") {
        Some(ImportFormat::Sarif)
    } else if object.has("overall_correctness")
        || finding.has_any(&["code_location", "confidence_score"])
    {
        Some(ImportFormat::Codex)
    } else if object.has("chunk_count")
        || (finding.has_any(&["file", "drop_reason"]) && !finding.has("path"))
    {
        Some(ImportFormat::Prxref)
    } else if object.has_any(&["findings", "title"]) {
        Some(ImportFormat::Native)
    } else if object.has("reason") && object.has_any(&["package_id", "success"]) {
        Some(ImportFormat::Cargo)
    } else if let Some(format) = linter_format(object) {
        Some(format)
    } else if object.has("message") && object.has_any(&["location", "severity", "source", "code"]) {
        Some(ImportFormat::Rdjsonl)
    } else if object.has_any(&["diagnostics", "source"]) {
        Some(ImportFormat::Rdjson)
    } else {
        None
    }
}

fn is_comment(object: &ObjectFields<'_>) -> bool {
    object.has("user") && object.has("body")
}

/// The fields of a JSON object, with their values not yet parsed. Any other value has no fields.
#[derive(Default, Deserialize)]
struct ObjectFields<'a>(#[serde(borrow)] HashMap<String, &'a RawValue>);

impl<'a> ObjectFields<'a> {
    fn at_start_of(json: &'a str) -> Self {
        Self::deserialize(&mut serde_json::Deserializer::from_str(json)).unwrap_or_default()
    }

    fn of_first_item(list: &'a str) -> Self {
        match list.strip_prefix('[') {
            Some(items) => Self::at_start_of(items),
            None => Self::default(),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }
}

#[cfg(test)]
mod tests {
    use super::ImportFormat::*;
    use super::*;

    #[test]
    fn formats_are_told_apart() {
        let cases = [
            ("[]", Some(Native)),
            (r#"[{"title": "t"}]"#, Some(Native)),
            (
                r#"{"findings": [{"path": "a", "drop_reason": null}]}"#,
                Some(Native),
            ),
            (r#"{"findings": [{"file": "a"}]}"#, Some(Prxref)),
            (r#"{"findings": [{"confidence_score": 1}]}"#, Some(Codex)),
            (r#"{"runs": []}"#, Some(Sarif)),
            (r#"{"source": {}, "diagnostics": []}"#, Some(Rdjson)),
            (r#"{"source": {}, "message": "m"}"#, Some(Rdjsonl)),
            (r#"[{"user": {}, "body": "b"}]"#, Some(GitHubComments)),
            (r#"[{"name": "n"}]"#, None),
            ("3", None),
        ];
        for (json, expected) in cases {
            assert_eq!(
                recognise(json).map(ImportFormat::name),
                expected.map(ImportFormat::name),
                "{json}"
            );
        }
    }
}
