//! Commands about the repository and the machine rather than one change.

use std::fmt::Write;

use serde_json::json;

use super::{Context, Ending};
use crate::app::assess;
use crate::app::backlog;
use crate::app::backlog::BacklogQuery;
use crate::app::doctor;
use crate::app::doctor::Diagnosis;
use crate::app::now;
use crate::domain::backlog::BacklogRow;
use crate::domain::target::Target;
use crate::domain::text::{age, clip, one_line, some_of, visible_line};
use crate::error::Result;
use crate::progress::while_waiting;

pub fn backlog(
    context: &Context,
    choice: &BacklogQuery,
    filter: &str,
    is_cached: bool,
) -> Result<Ending> {
    let app = &context.app;
    let backlog = if is_cached {
        backlog::cached_backlog(&app, choice)?
    } else {
        while_waiting(true, "reading the backlog", || {
            backlog::refresh_backlog(&app, choice, None)
        })?
    };
    if let Some(error) = backlog
        .failure
        .clone()
        .filter(|_| backlog.read_at.is_none())
    {
        return Err(error);
    }
    backlog
        .staleness()
        .iter()
        .chain(&backlog.gaps)
        .for_each(|warning| context.output.note(warning));
    let rows: Vec<&BacklogRow> = backlog
        .rows
        .iter()
        .filter(|row| row.matches(filter))
        .collect();
    let described = |row: &&BacklogRow| {
        json!({
            "target": row.target.to_string(), "number": if let Target::Pull { number, .. } = row.target { Some(number) } else { None },
            "title": row.title, "author": row.author, "url": row.url, "head": row.head, "created_at": jiff::Timestamp::from_second(row.created_at).ok(),
            "additions": row.size.added, "deletions": row.size.removed, "files": row.files, "checks": row.checks, "mergeable": row.mergeable,
            "draft": row.is_draft, "need": row.need(), "moved": row.has_moved(), "undecided": row.undecided,
        })
    };
    let value = json!({ "changes": rows.iter().map(described).collect::<Vec<_>>(), "read_at": backlog.read_at.and_then(|at| jiff::Timestamp::from_second(at).ok()), "offline": backlog.failure.is_some() });
    context.output.either(&value, || {
        let width = rows
            .iter()
            .map(|row| row.target.to_string().len())
            .max()
            .unwrap_or(0);
        let line = |row: &&BacklogRow| {
            let open = row
                .undecided
                .filter(|open| open.errors + open.warnings + open.notes > 0)
                .map(|open| format!("{}E {}W {}N", open.errors, open.warnings, open.notes))
                .unwrap_or_default();
            let size = format!("+{} -{}", row.size.added, row.size.removed);
            let facts = format!(
                "{:9} {:>4} {size:>12} {:8} {:9} {open:9}",
                row.need(),
                age(now() - row.created_at),
                row.checks,
                row.mergeable
            );
            format!(
                "{:width$}  {facts} {} ({})\n",
                visible_line(&row.target.to_string()),
                one_line(&clip(&row.title, 100)),
                visible_line(&row.author)
            )
        };
        match (backlog.rows.len(), rows.len()) {
            (0, _) => "Nothing waits for review.\n".into(),
            (all, 0) => format!(
                "`{filter}` matches none of the {all}; `tribunal list --help` names the filters.\n"
            ),
            _ => rows.iter().map(line).collect(),
        }
    })
}

pub fn assess(context: &Context) -> Result<Ending> {
    let assessment = while_waiting(true, "reading the repository", || {
        assess::assess(&context.app)
    })?;
    context.output.either(&assessment, || {
        let mut text = format!(
            "The verification lane is {}worth running here.\n",
            if assessment.worth_running {
                ""
            } else {
                "not yet "
            }
        );
        let runners = assessment.runners.iter().map(|runner| {
            format!(
                "{}: {}",
                runner.name,
                runner.problem.as_deref().unwrap_or("ready")
            )
        });
        let follow_ups = assessment
            .follow_ups
            .iter()
            .take(10)
            .map(|found| format!("{}, then {}", clip(&found.change, 60), clip(&found.fix, 60)));
        let sections: [(&str, Vec<String>); 5] = [
            ("Why", assessment.reasons.clone()),
            ("Runners", runners.collect()),
            (
                "Its CI runs",
                assessment.ci.iter().take(12).cloned().collect(),
            ),
            (
                "Source with no tests",
                assessment
                    .untested
                    .chunks(12)
                    .take(1)
                    .flatten()
                    .cloned()
                    .chain(
                        assessment
                            .untested
                            .get(12..)
                            .filter(|rest| !rest.is_empty())
                            .map(some_of),
                    )
                    .collect(),
            ),
            ("Changes that needed a follow-up fix", follow_ups.collect()),
        ];
        for (heading, items) in sections {
            let _ = writeln!(
                text,
                "\n{heading}:{}",
                if items.is_empty() { " none" } else { "" }
            );
            items
                .iter()
                .for_each(|item| _ = writeln!(text, "  {}", visible_line(item)));
        }
        text
    })
}

pub fn doctor(context: &Context) -> Result<Ending> {
    let mut checks = while_waiting(true, "checking", || doctor::diagnose(&context.app));
    let console =
        crate::tui::check_settings(&context.app).map(|()| "its theme and keys can be read".into());
    checks.push(Diagnosis::new("console", console));
    context.output.either(&json!({ "checks": checks }), || {
        let mend = |mend: &Option<String>| {
            mend.as_ref()
                .map(|mend| format!("{:18}{mend}\n", ""))
                .unwrap_or_default()
        };
        checks
            .iter()
            .map(|check| {
                format!(
                    "{} {:16}{}\n{}",
                    if check.ok { '✓' } else { '✗' },
                    check.name,
                    check.detail,
                    mend(&check.mend)
                )
            })
            .collect()
    })
}
