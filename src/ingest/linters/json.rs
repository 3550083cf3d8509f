//! Reads linters' own JSON. The tools differ only in where they keep each fact, so each is one row of a table.

use serde_json::Value;

use super::complaint::Complaint;
use crate::domain::claim::Severity;
use crate::error::{Error, Result};
use crate::ingest::batch::ImportBatch;
use crate::ingest::document::{CORRECT_IT_HINT, JsonDocument};
use crate::ingest::replacement::{Replacement, TextPosition};

/// Where one tool keeps each fact, as JSON pointers from one of its complaints.
#[derive(Debug)]
pub(in crate::ingest) struct JsonLayout {
    pub tool: &'static str,
    /// Fields of the document, or of its first item if it is a list. No other format has all of them.
    pub telling_fields: &'static [&'static str],
    /// The document's field that holds the list, if the document is not the list itself.
    list: Option<&'static str>,
    /// If the list has an item for each file, that item's list of complaints. `path` is then the item's too.
    per_file: Option<&'static str>,
    path: &'static str,
    /// The first line and column, and then the last line and column.
    range: [&'static str; 4],
    /// What the tool calls the first line and the first column.
    counts_from: (u32, u32),
    message: &'static str,
    advice: &'static str,
    rule: &'static str,
    /// What the tool's documentation puts before a rule's number.
    rule_prefix: &'static str,
    severity: &'static str,
    unstated_severity: Severity,
    url: &'static str,
    /// The edits of a complaint's fix. It also gets the item of the complaint's file.
    fix: fn(&Value, &Value) -> Option<Vec<Replacement>>,
}

/// Each fix of ESLint's is placed by reading its file from the start. A longer file is generated, and has many.
const LONGEST_FIXED_SOURCE: usize = 200_000;

/// A pointer that leads to nothing.
const ABSENT: &str = "-";

const USUAL: JsonLayout = JsonLayout {
    tool: "",
    telling_fields: &[],
    list: None,
    per_file: None,
    path: "/file",
    range: ["/line", "/column", "/endLine", "/endColumn"],
    counts_from: (1, 1),
    message: "/message",
    advice: ABSENT,
    rule: "/code",
    rule_prefix: "",
    severity: "/severity",
    unstated_severity: Severity::Warning,
    url: "/url",
    fix: |_, _| None,
};

const PYLINT: JsonLayout = JsonLayout {
    tool: "pylint",
    telling_fields: &["symbol", "message-id"],
    path: "/path",
    counts_from: (1, 0),
    rule: "/symbol",
    severity: "/type",
    ..USUAL
};

const SHELLCHECK: JsonLayout = JsonLayout {
    tool: "shellcheck",
    telling_fields: &["file", "level", "code", "message"],
    rule_prefix: "SC",
    severity: "/level",
    fix: |complaint, _| {
        edits(
            &complaint["fix"]["replacements"],
            USUAL.range,
            "/replacement",
        )
    },
    ..USUAL
};

const RUFF_RANGE: [&str; 4] = [
    "/location/row",
    "/location/column",
    "/end_location/row",
    "/end_location/column",
];

pub(in crate::ingest) static LAYOUTS: [JsonLayout; 13] = [
    JsonLayout {
        tool: "ruff",
        telling_fields: &["filename", "location", "end_location"],
        path: "/filename",
        range: RUFF_RANGE,
        // Older versions state no level, and newer ones state this.
        unstated_severity: Severity::Error,
        fix: ruff_fix,
        ..USUAL
    },
    JsonLayout {
        tool: "mypy",
        telling_fields: &["file", "hint", "message"],
        range: ["/line", "/column", "/end_line", "/end_column"],
        counts_from: (1, 0),
        advice: "/hint",
        ..USUAL
    },
    PYLINT,
    JsonLayout {
        telling_fields: &["messages", "statistics"],
        list: Some("messages"),
        ..PYLINT
    },
    JsonLayout {
        tool: "pyright",
        telling_fields: &["generalDiagnostics"],
        list: Some("generalDiagnostics"),
        range: [
            "/range/start/line",
            "/range/start/character",
            "/range/end/line",
            "/range/end/character",
        ],
        counts_from: (0, 0),
        rule: "/rule",
        ..USUAL
    },
    JsonLayout {
        tool: "bandit",
        telling_fields: &["results", "metrics", "generated_at"],
        list: Some("results"),
        path: "/filename",
        range: ["/line_number", "/col_offset", ABSENT, ABSENT],
        counts_from: (1, 0),
        message: "/issue_text",
        rule: "/test_id",
        severity: "/issue_severity",
        url: "/more_info",
        ..USUAL
    },
    JsonLayout {
        tool: "eslint",
        telling_fields: &["filePath", "messages"],
        per_file: Some("messages"),
        path: "/filePath",
        rule: "/ruleId",
        fix: eslint_fix,
        ..USUAL
    },
    JsonLayout {
        tool: "biome",
        telling_fields: &["diagnostics", "summary", "command"],
        list: Some("diagnostics"),
        path: "/location/path",
        range: [
            "/location/start/line",
            "/location/start/column",
            "/location/end/line",
            "/location/end/column",
        ],
        rule: "/category",
        ..USUAL
    },
    JsonLayout {
        tool: "oxlint",
        telling_fields: &["diagnostics", "number_of_files"],
        list: Some("diagnostics"),
        path: "/filename",
        range: [
            "/labels/0/span/line",
            "/labels/0/span/column",
            ABSENT,
            ABSENT,
        ],
        advice: "/help",
        ..USUAL
    },
    SHELLCHECK,
    JsonLayout {
        telling_fields: &["comments"],
        list: Some("comments"),
        ..SHELLCHECK
    },
    JsonLayout {
        tool: "rubocop",
        telling_fields: &["files", "metadata", "summary"],
        list: Some("files"),
        per_file: Some("offenses"),
        path: "/path",
        range: [
            "/location/start_line",
            "/location/start_column",
            "/location/last_line",
            ABSENT,
        ],
        rule: "/cop_name",
        ..USUAL
    },
    JsonLayout {
        tool: "actionlint",
        telling_fields: &["filepath", "kind", "message"],
        path: "/filepath",
        rule: "/kind",
        ..USUAL
    },
];

fn text_at<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

fn number_at(value: &Value, pointer: &str) -> Option<u32> {
    value.pointer(pointer)?.as_u64()?.try_into().ok()
}

impl JsonLayout {
    pub fn read(&self, document: &JsonDocument<'_>, batch: &mut ImportBatch) -> Result<()> {
        let list = match self.list {
            Some(field) => document.field(field)?,
            None => *document,
        };
        // One item at a time, since a whole report takes many times its size as a tree of values.
        for item_document in list.items()? {
            let item: Value = item_document.parse()?;
            let complaints = match self.per_file {
                Some(field) => item[field].as_array().map_or(&[][..], Vec::as_slice),
                None => std::slice::from_ref(&item),
            };
            for complaint in complaints {
                let Some(complaint) = self.complaint(complaint, &item) else {
                    let message = format!(
                        "line {}: this entry of {}'s has no message",
                        item_document.first_line(),
                        self.tool
                    );
                    return Err(Error::input(message).hint(CORRECT_IT_HINT));
                };
                batch.incoming.push(complaint.into());
            }
        }
        Ok(())
    }

    fn complaint(&self, complaint: &Value, file: &Value) -> Option<Complaint> {
        let (first_line, first_column) = self.counts_from;
        let from_one = |pointer: &str, first: u32| {
            Some(number_at(complaint, pointer)?.saturating_add(1 - first))
        };
        let [line, column, end_line, end_column] = self.range;
        let mut message = text_at(complaint, self.message)
            .filter(|text| !text.trim().is_empty())?
            .to_owned();
        if let Some(advice) = text_at(complaint, self.advice) {
            message = format!("{message}\n{advice}");
        }
        Some(Complaint {
            tool: Some(self.tool),
            path: text_at(file, self.path).map(String::from),
            line: from_one(line, first_line),
            column: from_one(column, first_column),
            end_line: from_one(end_line, first_line),
            end_column: from_one(end_column, first_column),
            cell: number_at(complaint, "/cell"),
            severity: complaint
                .pointer(self.severity)
                .and_then(severity)
                .or(Some(self.unstated_severity)),
            rule: match complaint.pointer(self.rule) {
                Some(Value::String(name)) => Some(name.clone()),
                Some(Value::Number(number)) => Some(format!("{}{number}", self.rule_prefix)),
                _ => None,
            },
            url: text_at(complaint, self.url).map(String::from),
            quoted_code: None,
            replacements: (self.fix)(complaint, file).unwrap_or_default(),
            message,
        })
    }
}

fn severity(value: &Value) -> Option<Severity> {
    // ESLint numbers its two levels.
    match value.as_u64() {
        Some(2) => Some(Severity::Error),
        Some(_) => Some(Severity::Warning),
        None => Severity::from_word(value.as_str()?),
    }
}

fn edits(
    list: &Value,
    [line, column, end_line, end_column]: [&str; 4],
    text: &str,
) -> Option<Vec<Replacement>> {
    let position = |edit: &Value, line: &str, column: &str| {
        Some(TextPosition {
            line: number_at(edit, line)?,
            column: number_at(edit, column),
        })
    };
    let replacement = |edit: &Value| {
        Some(Replacement {
            start: position(edit, line, column)?,
            end: position(edit, end_line, end_column)?,
            text: text_at(edit, text)?.into(),
        })
    };
    list.as_array()?.iter().map(replacement).collect()
}

/// A fix that ruff itself would not apply unasked is left out.
fn ruff_fix(complaint: &Value, _file: &Value) -> Option<Vec<Replacement>> {
    let fix = &complaint["fix"];
    if fix["applicability"] != "safe" {
        return None;
    }
    edits(&fix["edits"], RUFF_RANGE, "/content")
}

/// ESLint gives a fix as offsets in UTF-16 units.
fn eslint_fix(complaint: &Value, file: &Value) -> Option<Vec<Replacement>> {
    let text = text_at(complaint, "/fix/text")?;
    let source = file["source"]
        .as_str()
        .filter(|source| source.len() <= LONGEST_FIXED_SOURCE)?;
    let position = |pointer: &str| {
        let (mut line, mut column) = (1, 1);
        for unit in source
            .encode_utf16()
            .take(number_at(complaint, pointer)? as usize)
        {
            (line, column) = if unit == u16::from(b'\n') {
                (line + 1, 1)
            } else {
                (line, column + 1)
            };
        }
        Some(TextPosition {
            line,
            column: Some(column),
        })
    };
    Some(vec![Replacement {
        start: position("/fix/range/0")?,
        end: position("/fix/range/1")?,
        text: text.into(),
    }])
}
