//! Commands about the repository and the machine rather than one change.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::context::Context;
use super::output::Ending;
use crate::app::assess::{self, Assessment};
use crate::app::backlog::{self, BacklogQuery};
use crate::app::doctor::{self, Diagnosis};
use crate::app::{now, stats};
use crate::domain::backlog::BacklogRow;
use crate::domain::target::Target;
use crate::domain::text::{age, clip, one_line, some_of, visible_line};
use crate::error::Result;
use crate::progress::while_waiting;
use crate::tui;

const LONGEST_TITLE: usize = 100;
const LONGEST_COMMIT_SUBJECT: usize = 60;
const ITEMS_SHOWN: usize = 12;
const FOLLOW_UPS_SHOWN: usize = 10;

pub fn backlog(
    context: &Context,
    query: &BacklogQuery,
    filter: &str,
    is_cached: bool,
) -> Result<Ending> {
    let backlog = if is_cached {
        backlog::cached_backlog(&context.app, query)?
    } else {
        while_waiting(true, "reading the backlog", || {
            backlog::refresh_backlog(&context.app, query, None)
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
    let rows: Vec<&BacklogRow> = backlog
        .rows
        .iter()
        .filter(|row| row.matches(filter))
        .collect();
    let changes: Vec<Value> = rows.iter().copied().map(row_json).collect();
    let json = json!({
        "changes": changes,
        "read_at": backlog.read_at.and_then(timestamp),
        "offline": backlog.failure.is_some(),
    });
    context.output.json_or_text(&json, || {
        let all = backlog.rows.len();
        if all == 0 {
            "Nothing waits for review.\n".into()
        } else if rows.is_empty() {
            format!(
                "`{filter}` matches none of the {all}; `tribunal list --help` names the filters.\n"
            )
        } else {
            backlog_table(&rows)
        }
    })
}

/// `None` for a time that no calendar has, which a commit can claim.
fn timestamp(unix_seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(unix_seconds).ok()
}

fn row_json(row: &BacklogRow) -> Value {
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
    })
}

fn backlog_table(rows: &[&BacklogRow]) -> String {
    let widths = rows.iter().map(|row| row.target.to_string().len());
    let target_width = widths.max().unwrap_or(0);
    rows.iter()
        .map(|row| backlog_line(row, target_width))
        .collect()
}

fn backlog_line(row: &BacklogRow, target_width: usize) -> String {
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
    let facts = format!("{need:9} {age:>4} {size:>12} {checks:8} {mergeable:9} {undecided:9}");
    let title = one_line(&clip(&row.title, LONGEST_TITLE));
    let author = visible_line(&row.author);
    format!("{target:target_width$}  {facts} {title} ({author})\n")
}

pub fn stats(context: &Context) -> Result<Ending> {
    let stats = stats::collect(&context.app)?;
    context.output.json_or_text(&stats, || stats.chart())
}

pub fn assess(context: &Context) -> Result<Ending> {
    let assessment = while_waiting(true, "reading the repository", || {
        assess::assess(&context.app)
    })?;
    context
        .output
        .json_or_text(&assessment, || assessment_text(&assessment))
}

fn assessment_text(assessment: &Assessment) -> String {
    let mut runners = Vec::new();
    for runner in &assessment.runners {
        let state = runner.problem.as_deref().unwrap_or("ready");
        runners.push(format!("{}: {state}", runner.name));
    }
    let ci_commands = &assessment.ci[..assessment.ci.len().min(ITEMS_SHOWN)];
    let mut untested = assessment.untested.clone();
    if untested.len() > ITEMS_SHOWN {
        let rest = untested.split_off(ITEMS_SHOWN);
        untested.push(some_of(&rest));
    }
    let mut follow_ups = Vec::new();
    for follow_up in assessment.follow_ups.iter().take(FOLLOW_UPS_SHOWN) {
        let change = clip(&follow_up.change, LONGEST_COMMIT_SUBJECT);
        let fix = clip(&follow_up.fix, LONGEST_COMMIT_SUBJECT);
        follow_ups.push(format!("{change}, then {fix}"));
    }

    let verdict = if assessment.worth_running {
        "worth"
    } else {
        "not yet worth"
    };
    let mut text = format!("The verification lane is {verdict} running here.\n");
    text += &section("Why", &assessment.reasons);
    text += &section("Runners", &runners);
    text += &section("Its CI runs", ci_commands);
    text += &section("Source with no tests", &untested);
    text += &section("Changes that needed a follow-up fix", &follow_ups);
    text
}

fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return format!("\n{heading}: none\n");
    }
    let mut text = format!("\n{heading}:\n");
    for item in items {
        text += &format!("  {}\n", visible_line(item));
    }
    text
}

pub fn doctor(context: &Context) -> Result<Ending> {
    let mut checks = while_waiting(true, "checking", || doctor::diagnose(&context.app));
    let console =
        tui::check_settings(&context.app).map(|()| "its theme and keys can be read".into());
    checks.push(Diagnosis::new("console", console));
    let json = json!({ "checks": checks });
    context
        .output
        .json_or_text(&json, || checks.iter().map(diagnosis_text).collect())
}

fn diagnosis_text(check: &Diagnosis) -> String {
    let mark = if check.ok { '✓' } else { '✗' };
    let mut text = format!("{mark} {:16}{}\n", check.name, check.detail);
    if let Some(advice) = &check.advice {
        text += &format!("  {:16}{advice}\n", "");
    }
    text
}
