//! The `review` and `context` commands.

use serde_json::{Value, json};

use super::context::Context;
use super::output::Ending;
use super::run_text::describe;
use super::{findings, json};
use crate::app::review::{self, ReviewDepth};
use crate::domain::anchor::Anchor;
use crate::domain::ids::FindingId;
use crate::domain::target::Target;
use crate::domain::text::some_of;
use crate::error::Result;

pub fn review(context: &Context, target: &Target, depth: ReviewDepth) -> Result<Ending> {
    let output = context.output;
    let (mut open, gaps) = context.open_with_bots(target)?;
    for gap in &gaps {
        output.note(gap);
    }
    let report = output.watch(false, |watch| review::review(&mut open, depth, watch))?;
    let mut text = describe(&report.runs);
    if !report.left_out.is_empty() {
        text += &format!("Not shown to the model: {}.\n", some_of(&report.left_out));
    }
    text += &format!("{}\n", report.summary());
    if output.is_json() {
        output.note(&report.summary());
    }
    let runs: Vec<Value> = report.runs.iter().map(json::run).collect();
    let finding_set = open.finding_set()?;
    let findings: Vec<_> = finding_set.findings.iter().collect();
    findings::print(
        context,
        &open,
        &findings,
        json!({ "review": report, "runs": runs }),
        &text,
    )?;
    Ok(if report.complete {
        Ending::Done
    } else {
        Ending::Unfinished
    })
}

pub fn context(
    context: &Context,
    target: &Target,
    at: Option<&str>,
    finding: Option<&str>,
) -> Result<Ending> {
    let mut open = context.open(target)?;
    let (excerpts, answer) = match finding {
        Some(id) => {
            let excerpts = context.output.watch(false, |watch| {
                review::look_up(&mut open, &FindingId::new(id), watch)
            })?;
            (
                excerpts,
                open.finding_set()?.find(id)?.answer().map(String::from),
            )
        }
        None => (
            review::affected(&mut open, &at.map(Anchor::parse).unwrap_or_default())?,
            None,
        ),
    };
    let mut listed = Vec::new();
    let mut text = String::new();
    for excerpt in &excerpts {
        listed.push(json!({
            "path": excerpt.path,
            "line": excerpt.lines.start,
            "end_line": excerpt.lines.end,
            "reason": excerpt.reason,
            "text": excerpt.text,
        }));
        text += &format!(
            "{}  {}\n{}\n\n",
            excerpt.anchor(),
            excerpt.reason,
            textwrap::indent(&excerpt.text, "    ")
        );
    }
    if excerpts.is_empty() {
        text += "No such code was found.\n";
    }
    if let Some(answer) = &answer {
        text += &format!("{answer}\n");
    }
    context
        .output
        .json_or_text(&json!({ "excerpts": listed, "answer": answer }), || text)
}
