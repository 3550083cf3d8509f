//! The `list` command, and choosing the backlog's rows for other commands.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::arguments::BacklogSelection;
use super::context::Context;
use super::output::Ending;
use crate::app::backlog::{self, Backlog};
use crate::app::now;
use crate::domain::backlog::{BacklogRow, RowResult, RowResults, RowStatus};
use crate::domain::target::Target;
use crate::domain::text::{age, clip, one_line, visible_line};
use crate::error::Result;
use crate::progress::while_waiting;

pub const LONGEST_TITLE: usize = 100;

pub struct SelectedRows {
    pub backlog: Backlog,
    /// The backlog's rows that pass the filter.
    pub rows: Vec<BacklogRow>,
    pub results: RowResults,
}

impl SelectedRows {
    /// Reads the backlog, and prints a warning for whatever is old or missing.
    pub fn read(context: &Context, selection: &BacklogSelection) -> Result<Self> {
        let query = selection.query();
        let backlog = if selection.cached {
            backlog::cached_backlog(&context.app, &query)?
        } else {
            while_waiting(true, "reading the backlog", || {
                backlog::refresh_backlog(&context.app, &query, None)
            })?
        };
        // If an earlier copy is stored, a failure is only a warning.
        if let Some(error) = &backlog.failure
            && backlog.read_at.is_none()
        {
            return Err(error.clone());
        }
        if let Some(warning) = backlog.staleness() {
            context.output.note(&warning);
        }
        for warning in &backlog.gaps {
            context.output.note(warning);
        }
        let results = backlog::current_results(&context.app, &backlog.rows)?;
        let mut rows = backlog.rows.clone();
        rows.retain(|row| row.matches(&selection.filter, results.of(row).status));
        Ok(Self {
            backlog,
            rows,
            results,
        })
    }

    pub fn why_empty(&self, filter: &str) -> String {
        match self.backlog.rows.len() {
            0 => "Nothing waits for review.\n".into(),
            all => format!(
                "`{filter}` matches none of the {all}; `tribunal list --help` names the filters.\n"
            ),
        }
    }
}

pub fn list(context: &Context, selection: &BacklogSelection) -> Result<Ending> {
    let selected = SelectedRows::read(context, selection)?;
    let SelectedRows {
        backlog,
        rows,
        results,
    } = &selected;
    let changes: Vec<Value> = rows
        .iter()
        .map(|row| row_json(row, results.of(row)))
        .collect();
    let json = json!({
        "changes": changes,
        "read_at": backlog.read_at.and_then(timestamp),
        "offline": backlog.failure.is_some(),
    });
    context.output.json_or_text(&json, || {
        if rows.is_empty() {
            selected.why_empty(&selection.filter)
        } else {
            backlog_table(rows, results)
        }
    })
}

/// `None` for a time that no calendar has, which a commit can claim.
fn timestamp(unix_seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(unix_seconds).ok()
}

fn row_json(row: &BacklogRow, result: &RowResult) -> Value {
    let number = match row.target {
        Target::Pull { number, .. } => Some(number),
        _ => None,
    };
    json!({
        "target": row.target.to_string(),
        "number": number,
        "title": row.title,
        "author": row.author,
        "url": row.url,
        "head": row.head,
        "created_at": timestamp(row.created_at),
        "additions": row.size.added,
        "deletions": row.size.removed,
        "files": row.files,
        "checks": row.checks,
        "mergeable": row.mergeable,
        "draft": row.is_draft,
        "need": row.need(),
        "moved": row.has_moved(),
        "undecided": row.undecided,
        "result": result.status,
        "result_reason": result.reason,
    })
}

fn backlog_table(rows: &[BacklogRow], results: &RowResults) -> String {
    let target_width = target_width(rows);
    rows.iter()
        .map(|row| backlog_line(row, results.of(row).status, target_width))
        .collect()
}

pub fn target_width(rows: &[BacklogRow]) -> usize {
    let widths = rows.iter().map(|row| row.target.to_string().len());
    widths.max().unwrap_or(0)
}

fn backlog_line(row: &BacklogRow, status: RowStatus, target_width: usize) -> String {
    let target = visible_line(&row.target.to_string());
    let need = row.need();
    let age = age(now() - row.created_at);
    let size = format!("+{} -{}", row.size.added, row.size.removed);
    let BacklogRow {
        checks, mergeable, ..
    } = row;
    let undecided = match row.undecided {
        Some(open) if open.errors + open.warnings + open.notes > 0 => {
            format!("{}E {}W {}N", open.errors, open.warnings, open.notes)
        }
        _ => String::new(),
    };
    let facts =
        format!("{need:9} {age:>4} {size:>12} {checks:8} {mergeable:9} {status:12} {undecided:9}");
    let title = one_line(&clip(&row.title, LONGEST_TITLE));
    let author = visible_line(&row.author);
    format!("{target:target_width$}  {facts} {title} ({author})\n")
}
