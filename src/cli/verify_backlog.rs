//! The `verify --backlog` command.

use serde_json::{Value, json};

use super::arguments::Verify;
use super::context::Context;
use super::json;
use super::list::{LONGEST_TITLE, SelectedRows, target_width};
use super::output::{Ending, Output};
use crate::app::backlog::{self, BacklogEvent, VerifiedRow};
use crate::app::verify::{Cancel, Progress, VerifyOptions, Watch};
use crate::config::redact;
use crate::domain::backlog::{BacklogRow, RowStatus, tally};
use crate::domain::text::{clip, count, one_line, visible_line};
use crate::error::Result;
use crate::progress::spinner;

/// The changes that have been tried so far.
#[derive(Default)]
struct BacklogReport {
    changes: Vec<Value>,
    statuses: Vec<RowStatus>,
    failed: usize,
}

impl BacklogReport {
    fn add(&mut self, row: &BacklogRow, verified: &Result<VerifiedRow>) {
        self.changes.push(change_json(row, verified));
        match verified {
            Ok(verified) => self.statuses.push(verified.result.status),
            Err(_) => self.failed += 1,
        }
    }
}

pub fn verify_backlog(
    context: &Context,
    arguments: &Verify,
    options: VerifyOptions,
) -> Result<Ending> {
    let output = context.output;
    let selected = SelectedRows::read(context, &arguments.selection)?;
    let report = verify_and_print(context, &selected.rows, options, arguments.log)?;
    let json = json!({ "changes": report.changes, "offline": selected.backlog.failure.is_some() });
    output.json_or_text(&json, || {
        if selected.rows.is_empty() {
            return selected.why_empty(&arguments.selection.filter);
        }
        let changes = count(selected.rows.len(), "change");
        format!("{changes}: {}.\n", tally(&report.statuses, report.failed))
    })?;
    Ok(if report.failed == 0 {
        Ending::Done
    } else {
        Ending::Unfinished
    })
}

/// Prints each change's result as soon as it is known.
fn verify_and_print(
    context: &Context,
    rows: &[BacklogRow],
    options: VerifyOptions,
    with_log: bool,
) -> Result<BacklogReport> {
    let output = context.output;
    let spinner = spinner("starting");
    let listener = |progress| match progress {
        Progress::Stage(stage) => {
            spinner.set_message(visible_line(&format!("{}: {stage}", spinner.prefix())));
        }
        Progress::Line(line) if with_log => spinner.suspend(|| output.note(&line)),
        Progress::Line(_) | Progress::Result(_) => {}
    };
    let watch = Watch {
        cancel: &Cancel::new(),
        listener: &listener,
    };
    let target_width = target_width(rows);
    let mut report = BacklogReport::default();
    backlog::verify_backlog(&context.app, rows, options, watch, &mut |event| {
        match event {
            BacklogEvent::Started(row) => {
                let number = report.changes.len() + 1;
                spinner.set_prefix(format!("{number}/{} {}", rows.len(), row.target));
            }
            BacklogEvent::Finished(row, verified) => {
                report.add(row, &verified);
                let text = change_text(row, &verified, target_width);
                spinner.suspend(|| print_early(output, &text))?;
            }
        }
        Ok(())
    })?;
    Ok(report)
}

/// JSON is one value that comes at the end, so early results then go to standard error.
fn print_early(output: Output, text: &str) -> Result<()> {
    if output.is_json() {
        output.note(text.trim_end());
    } else {
        output.text(text)?;
    }
    Ok(())
}

fn change_text(row: &BacklogRow, verified: &Result<VerifiedRow>, target_width: usize) -> String {
    let target = visible_line(&row.target.to_string());
    let (status, reason) = match verified {
        Ok(VerifiedRow { result, .. }) => (result.status.to_string(), result.reason.clone()),
        Err(error) => ("error".into(), redact(&error.to_string()).to_string()),
    };
    let title = one_line(&clip(&row.title, LONGEST_TITLE));
    let mut text = format!("{target:target_width$}  {status:12}  {title}\n");
    if !reason.is_empty() {
        text += &format!("  {}\n", one_line(&reason));
    }
    if let Ok(verified) = verified
        && verified.runs.iter().any(|run| run.wants_fetch.is_some())
    {
        text += &format!(
            "  `tribunal verify {target}` shows its new dependencies, and asks before it fetches them.\n"
        );
    }
    text
}

fn change_json(row: &BacklogRow, verified: &Result<VerifiedRow>) -> Value {
    let mut change = json!({
        "target": row.target.to_string(),
        "title": row.title,
        "head": row.head,
        "result": null,
        "result_reason": null,
        "runs": [],
        "error": null,
    });
    match verified {
        Ok(verified) => {
            change["head"] = json!(verified.head);
            change["result"] = json!(verified.result.status);
            change["result_reason"] = json!(verified.result.reason);
            change["runs"] = verified.runs.iter().map(json::run).collect();
        }
        Err(error) => change["error"] = json!(redact(&error.to_string())),
    }
    change
}
