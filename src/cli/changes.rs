//! Importing, listing and deciding findings.

use std::fmt::Write;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Context, Ending, arguments, json};
use crate::app::OpenChange;
use crate::app::import;
use crate::app::seen;
use crate::app::triage;
use crate::app::triage::{FindingEdit, step};
use crate::app::unfinished;
use crate::app::verify;
use crate::domain::filter::arrange;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::log::LogEntry;
use crate::domain::review::agent_brief;
use crate::domain::target::Target;
use crate::domain::text::{clip, count, one_line, visible_line};
use crate::error::{Error, ErrorContext, Result};
use crate::ingest::{self, FILE_LIMIT};

/// Reads a file, or for `-` standard input, and stops one byte past `limit`.
pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: std::io::Result<Box<dyn Read>> = if path == Path::new("-") {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(path).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::input(format!("{}: {error}", path.display())).hint("Check the path.")
        })?;
    Ok(bytes)
}

pub fn import(context: &Context, target: &Target, files: &[PathBuf]) -> Result<Ending> {
    let name = |path: &Path| {
        if path == Path::new("-") {
            "standard input".into()
        } else {
            path.display().to_string()
        }
    };
    let readings = files
        .iter()
        .map(|path| ingest::read(&read_file(path, FILE_LIMIT)?).context(name(path)))
        .collect::<Result<Vec<_>>>()?;
    let formats: Vec<&str> = readings.iter().map(|reading| reading.format).collect();
    let mut open = context.open(target)?;
    let imported = import::import(&mut open, readings)?;
    unfinished::unfinished_work(&open)?
        .iter()
        .for_each(|warning| context.output.note(warning));
    context.output.either(&json!({ "added": imported.added, "below_floor": imported.below_floor, "merged": imported.merged, "known": imported.known, "formats": formats }), || {
        let asides = [(imported.below_floor, "of them below the floor"), (imported.merged, "more merged into others"), (imported.known, "already on file")];
        let asides: String = asides.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
        format!("Added {} from {}{asides}.\n", count(imported.added, "finding"), formats.join(", "))
    })
}

pub fn table(findings: &[&Finding]) -> String {
    let mut text = String::new();
    for finding in findings {
        let (place, title) = (
            visible_line(&finding.anchor.to_string()),
            one_line(&clip(finding.title(), 200)),
        );
        let _ = writeln!(
            text,
            "{}  {:11}  {:7}  {:>4}  {place}  {title}  [{}]",
            finding.id,
            finding.state,
            finding.severity,
            finding.confidence.label(),
            visible_line(&finding.source_names().join(", "))
        );
        let notes = [
            finding.below_floor.clone(),
            finding
                .code_changed
                .then(|| "its code has changed: look again".into()),
            crate::domain::review::evidence_line(finding),
        ];
        notes
            .into_iter()
            .flatten()
            .for_each(|note| _ = writeln!(text, "{:12}{}", "", one_line(&note)));
    }
    text
}

/// Prints findings, and in JSON whatever `more` has beside them.
pub fn print(
    context: &Context,
    open: &OpenChange,
    findings: &[&Finding],
    more: impl serde::Serialize,
    last_line: &str,
) -> Result<Ending> {
    if !context.output.is_json() {
        return context.output.text(&(table(findings) + last_line));
    }
    let risks = verify::risks(open)?;
    let findings = findings
        .iter()
        .map(|finding| json::Finding::new(finding, risks.of(finding)))
        .collect();
    context.output.either(
        &json::Findings {
            change: json::change(&open.change),
            more,
            findings,
        },
        String::new,
    )
}

pub fn findings(context: &Context, arguments: &arguments::Findings) -> Result<Ending> {
    let (mut open, gaps) = context.open_with_bots(&arguments.target)?;
    let (finding_set, unfinished) = (
        open.finding_set()?,
        [&gaps[..], &unfinished::unfinished_work(&open)?].concat(),
    );
    let mut listed: Vec<&Finding> = arrange(
        &finding_set.findings,
        &arguments.filter.clone().unwrap_or_default(),
        arguments.sort,
    )
    .into_iter()
    .map(|at| &finding_set.findings[at])
    .collect();
    if arguments.brief {
        gaps.iter().for_each(|gap| context.output.note(gap));
        listed.retain(|finding| finding.state.is_upheld());
        let brief = agent_brief(&arguments.target.to_string(), &listed);
        return context
            .output
            .either(&json!({ "brief": brief }), || brief.clone());
    }
    let counts: Vec<String> = FindingState::ALL
        .into_iter()
        .filter(|state| finding_set.count(*state) > 0)
        .map(|state| format!("{} {state}", finding_set.count(state)))
        .collect();
    let total = if counts.is_empty() {
        "No findings yet: `tribunal import` and `tribunal review` add some.".into()
    } else {
        counts.join(" · ")
    };
    let last_lines: String = unfinished
        .iter()
        .chain([&total])
        .flat_map(|line| [line, "\n"])
        .collect();
    print(
        context,
        &open,
        &listed,
        json!({ "floor": finding_set.floor, "unfinished": unfinished }),
        &last_lines,
    )
}

pub fn decide(context: &Context, arguments: arguments::Decide) -> Result<Ending> {
    let detail = FindingEdit {
        drop_reason: arguments.reason,
        owner: arguments.owner,
        risk: arguments.risk.map(Into::into),
        ..FindingEdit::default()
    };
    record(context, &arguments.target, |finding_set| {
        Ok(step(
            arguments
                .id
                .split(',')
                .map(|id| finding_set.find(id))
                .collect::<Result<Vec<_>>>()?,
            arguments.decision.into(),
            &detail,
        ))
    })
}

/// Appends one entry to the log, and prints the findings that it touched.
pub fn record(
    context: &Context,
    target: &Target,
    entry: impl FnOnce(&FindingSet) -> Result<LogEntry>,
) -> Result<Ending> {
    let mut open = context.open(target)?;
    let (entry, moved_from) = (
        entry(&open.finding_set()?)?,
        seen::seen_head(&open)?.filter(|seen| *seen != open.change.head),
    );
    let recorded = triage::record(&mut open, &entry)?;
    if let Some(seen) = moved_from {
        context.output.note(&format!(
            "The head has moved from {} to {}, and a post is now for the new one.",
            seen.short(),
            open.change.head.short()
        ));
    }
    print(
        context,
        &open,
        &recorded
            .touched
            .iter()
            .filter_map(|id| recorded.finding_set.get(id))
            .collect::<Vec<_>>(),
        json!({}),
        "",
    )
}
