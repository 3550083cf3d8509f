//! Importing, listing and deciding findings.

use crate::app::mute;
use crate::app::{replies, stack};
use crate::domain::filter::gather_groups;
use crate::domain::progress::ProgressStatus;
use crate::domain::rule::ToolRule;
use crate::ingest::UNNAMED_LINTER;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::arguments::{Decide, FindingsArguments};
use super::context::Context;
use super::input::{input_name, read_file};
use super::json::{self, FindingJson, FindingsJson};
use super::output::Ending;
use crate::app::triage::{self, FindingEdit};
use crate::app::{OpenChange, import, seen, unfinished, verify};
use crate::domain::filter::arrange;
use crate::domain::finding::{Finding, FindingState};
use crate::domain::finding_set::FindingSet;
use crate::domain::line_evidence::UNTESTED;
use crate::domain::log::LogEntry;
use crate::domain::target::Target;
use crate::domain::text::{clip, count, one_line, visible_line};
use crate::error::{ErrorContext, Result};
use crate::ingest::{self, FILE_LIMIT};
use crate::render::finding::{agent_brief, evidence_line};

const LONGEST_TITLE: usize = 200;
/// A note under a finding starts after the column of ids.
const NOTE_INDENT: usize = 12;

pub fn import(
    context: &Context,
    target: &Target,
    files: &[PathBuf],
    source: Option<&str>,
) -> Result<Ending> {
    let mut batches = Vec::new();
    for path in files {
        let bytes = read_file(path, FILE_LIMIT)?;
        batches.push(
            ingest::read_output_of(source.unwrap_or(UNNAMED_LINTER), &bytes)
                .context(input_name(path))?,
        );
    }
    let formats: Vec<&str> = batches.iter().map(|batch| batch.format).collect();
    let mut open = context.open(target)?;
    let mut warnings = Vec::new();
    for (path, batch) in files.iter().zip(&mut batches) {
        import::note_report_folder(&open, path, batch)?;
        warnings.append(&mut batch.warnings);
        warnings.extend(import::other_checkout_warning(&open, batch)?);
    }
    let imported = import::import(&mut open, batches)?;
    warnings.extend(unfinished::unfinished_work(&open)?);
    for warning in &warnings {
        context.output.note(warning);
    }

    let json = json!({
        "added": imported.added,
        "below_floor": imported.below_floor,
        "merged": imported.merged,
        "known": imported.known,
        "ids": imported.ids,
        "formats": formats,
        "warnings": warnings,
    });
    let added = count(imported.added, "finding");
    let mut text = format!("Added {added} from {}", formats.join(", "));
    let details = [
        (imported.below_floor, "of them below the floor"),
        (imported.merged, "more merged into others"),
        (imported.known, "already on file"),
    ];
    for (number, detail) in details {
        if number > 0 {
            text += &format!(", {number} {detail}");
        }
    }
    context.output.json_or_text(&json, || text + ".\n")
}

pub fn answer(
    context: &Context,
    target: &Target,
    id: &str,
    source: &str,
    text: &str,
) -> Result<Ending> {
    let mut open = context.open(target)?;
    let id = replies::answer(&mut open, id, source, text)?;
    let finding_set = open.finding_set()?;
    print(
        context,
        &open,
        &Vec::from_iter(finding_set.get(&id)),
        json!({}),
        "",
    )
}

pub fn mute(context: &Context, rules: &[ToolRule], undo: bool) -> Result<Ending> {
    let muted = mute::set_muted_here(&context.app, rules, !undo)?;
    context.output.json_or_text(&json!({ "muted": muted }), || {
        let names = |rules: Vec<&ToolRule>| {
            visible_line(
                &rules
                    .iter()
                    .map(ToString::to_string)
                    .collect::<Vec<_>>()
                    .join(", "),
            )
        };
        let done = match (rules.is_empty(), undo) {
            (true, _) => String::new(),
            (false, true) => format!("Unmuted {}.\n", names(rules.iter().collect())),
            (false, false) => format!(
                "Undecided findings of {} now go below the floor.\n",
                names(rules.iter().collect())
            ),
        };
        if muted.is_empty() {
            done + "You have muted no rule here.\n"
        } else {
            format!("{done}Muted here: {}.\n", names(muted.iter().collect()))
        }
    })
}

/// One line for each finding, with any notes on lines below it.
pub fn table(findings: &[&Finding]) -> String {
    let mut text = String::new();
    for finding in findings {
        let Finding {
            id,
            state,
            severity,
            ..
        } = finding;
        let confidence = finding.confidence.label();
        let place = visible_line(&finding.anchor.to_string());
        let title = one_line(&clip(finding.title(), LONGEST_TITLE));
        let sources = visible_line(&finding.source_names().join(", "));
        text += &format!(
            "{id}  {state:11}  {severity:7}  {confidence:>4}  {place}  {title}  [{sources}]\n"
        );
        for note in notes_on(finding) {
            text += &format!("{:NOTE_INDENT$}{}\n", "", one_line(&note));
        }
    }
    text
}

fn notes_on(finding: &Finding) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(reason) = &finding.floor_reason {
        notes.push(reason.to_string());
    }
    if let Some(progress) = &finding.progress {
        notes.push(progress.status.to_string());
    } else if finding.code_changed {
        notes.push(ProgressStatus::Changed.to_string());
    }
    notes.extend(finding.replies.iter().map(|reply| {
        format!(
            "{} says: {}",
            reply.author,
            clip(&reply.text, LONGEST_TITLE)
        )
    }));
    if let Some(evidence) = evidence_line(finding) {
        notes.push(evidence);
    }
    let trial = finding.tested_fix().or(finding.trial_of_suggestion());
    notes.extend(trial.map(|trial| trial.sentence()));
    notes.extend(finding.is_untested.then(|| UNTESTED.into()));
    notes.extend(finding.line_facts.iter().cloned());
    notes
}

/// Prints findings. JSON also gets the fields of `more`, and text ends with `footer`.
pub fn print(
    context: &Context,
    open: &OpenChange,
    findings: &[&Finding],
    more: impl Serialize,
    footer: &str,
) -> Result<Ending> {
    if !context.output.is_json() {
        return context.output.text(&(table(findings) + footer));
    }
    let risks = verify::risks(open)?;
    let findings = findings
        .iter()
        .map(|finding| FindingJson::new(finding, risks.of(finding)));
    let json = FindingsJson {
        change: json::change(&open.change),
        more,
        findings: findings.collect(),
    };
    context.output.json_or_text(&json, String::new)
}

pub fn findings(context: &Context, arguments: FindingsArguments) -> Result<Ending> {
    let (mut open, mut warnings) = context.open_with_bots(&arguments.target)?;
    let finding_set = open.finding_set()?;
    let filter = arguments.filter.unwrap_or_default();
    let order = arrange(&finding_set.findings, &filter, arguments.sort);
    let groups = group_lines(&finding_set, &order);
    let mut listed: Vec<&Finding> = order
        .into_iter()
        .map(|index| &finding_set.findings[index])
        .collect();

    if arguments.brief {
        for warning in &warnings {
            context.output.note(warning);
        }
        listed.retain(|finding| finding.state.is_upheld());
        let brief = agent_brief(&arguments.target.to_string(), &listed);
        return context
            .output
            .json_or_text(&json!({ "brief": brief }), || brief);
    }

    warnings.extend(unfinished::unfinished_work(&open)?);
    let contained = stack::contained_change(&open)?;
    let more = json!({ "floor": finding_set.floor, "unfinished": warnings, "contains": contained });
    let mut footer = warnings;
    footer.extend(contained.map(|lower| {
        format!(
            "This change contains {}, which is open too.",
            visible_line(&lower.name)
        )
    }));
    footer.extend(groups);
    footer.push(counts_by_state(&finding_set));
    print(context, &open, &listed, more, &(footer.join("\n") + "\n"))
}

/// A line for each large group of open findings, with the id that `decide --group` takes.
fn group_lines(finding_set: &FindingSet, order: &[usize]) -> Vec<String> {
    let mut lines = Vec::new();
    for members in gather_groups(&finding_set.findings, order)
        .iter()
        .filter(|members| members.len() > 1)
    {
        let first = &finding_set.findings[members[0]];
        if let (FindingState::Open, Some(rule)) = (first.state, ToolRule::of(first.lead())) {
            lines.push(format!(
                "{}  is in a group of {}: {}",
                first.id,
                members.len(),
                visible_line(&rule.to_string())
            ));
        }
    }
    lines
}

fn counts_by_state(finding_set: &FindingSet) -> String {
    let mut counts = Vec::new();
    for state in FindingState::ALL {
        let number = finding_set.count(state);
        if number > 0 {
            counts.push(format!("{number} {state}"));
        }
    }
    if counts.is_empty() {
        return "No findings yet: `tribunal import` and `tribunal review` add some.".into();
    }
    counts.join(" · ")
}

pub fn decide(context: &Context, arguments: Decide) -> Result<Ending> {
    let edit = FindingEdit {
        drop_reason: arguments.reason,
        owner: arguments.owner,
        risk: arguments.risk.map(Into::into),
        ..FindingEdit::default()
    };
    record(context, &arguments.target, |open| {
        let finding_set = &open.finding_set()?;
        let mut findings = find_all(finding_set, arguments.id.split(','))?;
        if arguments.group {
            findings = findings
                .into_iter()
                .flat_map(|finding| finding_set.group_of(finding))
                .collect();
        }
        Ok(triage::step(findings, arguments.decision.into(), &edit))
    })
}

pub fn split(context: &Context, target: &Target, id: &str) -> Result<Ending> {
    record(context, target, |open| {
        triage::split(open.finding_set()?.find(id)?)
    })
}

pub fn join(context: &Context, target: &Target, ids: &[String]) -> Result<Ending> {
    record(context, target, |open| {
        let finding_set = open.finding_set()?;
        let findings = find_all(&finding_set, ids.iter().map(String::as_str))?;
        Ok(triage::join(findings[0], findings.iter().copied()))
    })
}

fn find_all<'a, 'b>(
    finding_set: &'a FindingSet,
    ids: impl Iterator<Item = &'b str>,
) -> Result<Vec<&'a Finding>> {
    ids.map(|id| finding_set.find(id)).collect()
}

/// Appends one entry to the log, and prints the findings that it touched.
pub fn record(
    context: &Context,
    target: &Target,
    make_entry: impl FnOnce(&mut OpenChange) -> Result<LogEntry>,
) -> Result<Ending> {
    let mut open = context.open(target)?;
    let entry = make_entry(&mut open)?;
    // Recording marks the current head as seen, so the earlier head is read first.
    let seen_before = seen::seen_head(&open)?;
    let recorded = triage::record(&mut open, &entry)?;
    if let Some(seen) = seen_before
        && seen != open.change.head
    {
        context.output.note(&format!(
            "The head has moved from {} to {}, and a post is now for the new one.",
            seen.short(),
            open.change.head.short()
        ));
    }
    let touched: Vec<&Finding> = recorded
        .touched
        .iter()
        .filter_map(|id| recorded.finding_set.get(id))
        .collect();
    print(context, &open, &touched, json!({}), "")
}
