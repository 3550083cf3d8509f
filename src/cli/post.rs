//! The `post` command: previewing and posting the verdict.

use crate::app::post::PostOption;
use serde_json::{Value, json};

use super::arguments;
use super::context::Context;
use super::output::Ending;
use crate::app::post::{self, Draft, ForgeWrite, PostContext, PostPlan, Receipt, WriteKind};
use crate::app::{OpenChange, seen};
use crate::domain::anchor::Side;
use crate::domain::review::InlineComment;
use crate::error::{Error, Result};
use crate::progress::while_waiting;

pub fn post(context: &Context, arguments: arguments::Post) -> Result<Ending> {
    let mut open = context.open(&arguments.target)?;
    if let Some(head) = &arguments.head {
        seen::accept_head(&open, head)?;
    }
    let draft = draft_with_arguments(&mut open, &arguments)?;
    let is_pull = open.change.pull.is_some();

    let needs_preview = arguments.dry_run || (is_pull && !arguments.yes);
    let posted = if needs_preview {
        let post_context = while_waiting(is_pull, "reading the pull request again", || {
            post::gather(&mut open)
        })?;
        let previewed = PostPlan::new(&post_context, &draft)?;
        if let Some(refusal) = previewed.verdict_refusal {
            return Err(refusal);
        }
        if arguments.dry_run || previewed.writes.is_empty() {
            return report(context, &post_context, &previewed, None);
        }
        confirm(context, &post_context, &previewed)?;
        while_waiting(is_pull, "posting", || {
            post::post(&mut open, &draft, |_, plan| {
                Ok(plan.writes == previewed.writes)
            })
        })?
    } else {
        while_waiting(is_pull, "posting", || {
            post::post_without_preview(&mut open, &draft)
        })?
    };
    let Some(receipts) = &posted.receipts else {
        return Err(
            Error::unfinished("something changed since the preview, so nothing was sent")
                .hint("Run it again to see the review as it now stands."),
        );
    };
    report(context, &posted.post_context, &posted.plan, Some(receipts))
}

/// The stored draft, with the command line's choices laid over it.
fn draft_with_arguments(open: &mut OpenChange, arguments: &arguments::Post) -> Result<Draft> {
    let finding_set = open.finding_set()?;
    let mut draft = post::draft(open)?;
    for id in &arguments.no_issue {
        draft.no_issue.insert(finding_set.find(id)?.id.clone());
    }
    for id in &arguments.publish {
        draft.publish.insert(finding_set.find(id)?.id.clone());
    }
    draft.summary = arguments.summary.clone().or(draft.summary);
    draft.guidance = arguments.guidance.clone().or(draft.guidance);
    draft.verdict = arguments.verdict;
    draft.answer_dropped = arguments.answer_dropped;
    draft.resolve_addressed = arguments.resolve_addressed;
    draft.join_pending = arguments.join_pending;
    Ok(draft)
}

/// Shows the preview, and fails unless the plan may be sent and the user agrees.
fn confirm(context: &Context, post_context: &PostContext, plan: &PostPlan) -> Result<()> {
    context.output.note(&notes_and_preview(post_context, plan));
    if let Some(refusal) = &plan.refusal {
        return Err(refusal.clone());
    }
    let question = format!("Post {} to {}?", plan.verdict, post_context.change.target());
    context.output.require_consent(false, &question)
}

/// The checks and whatever else the maintainer should know. None of it is sent.
fn notes(post_context: &PostContext, plan: &PostPlan) -> String {
    let mut lines = vec![format!("{} is suggested: {}", plan.suggested, plan.reason)];
    for check in post_context.checks() {
        let mark = if check.is_clear { '✓' } else { '!' };
        lines.push(format!("{mark} {}", check.text));
        lines.extend(check.rows.iter().map(|row| format!("    {row}")));
    }
    for switch in &plan.switches {
        let is_unused =
            matches!(switch, PostOption::ResolveAddressed(_)) && !plan.resolves_addressed;
        if is_unused {
            lines.push(format!(
                "· --resolve-addressed would {}",
                switch.label(post_context)
            ));
        }
    }
    for note in plan.placement_notes(post_context) {
        lines.push(format!("· {note}"));
    }
    if let Some(refusal) = &plan.refusal {
        lines.push(format!("· {refusal}"));
    }
    lines.join("\n")
}

/// The notes, and then the text of every write to the pull request.
fn notes_and_preview(post_context: &PostContext, plan: &PostPlan) -> String {
    let mut text = notes(post_context, plan) + "\n";
    if let Some(url) = &plan.already_posted {
        text += &format!("This review is posted already: {url}\n");
        text += "Another needs a new head, a changed decision or another --verdict.\n";
    }
    for (heading, body) in plan.writes.iter().flat_map(ForgeWrite::preview) {
        text += &format!("\n── {heading} ──\n{body}\n");
    }
    text
}

/// Prints the outcome. `receipts` is `None` if this was only a preview.
fn report(
    context: &Context,
    post_context: &PostContext,
    plan: &PostPlan,
    receipts: Option<&[Receipt]>,
) -> Result<Ending> {
    let is_local = post_context.change.pull.is_none();
    if (is_local || receipts.is_some()) && !context.output.is_json() {
        context.output.note(&notes(post_context, plan));
    }
    let json = report_json(post_context, plan, receipts.unwrap_or_default());
    context.output.json_or_text(&json, || {
        if is_local {
            plan.review.body.clone()
        } else if let Some(receipts) = receipts {
            receipts_text(plan, receipts)
        } else {
            notes_and_preview(post_context, plan)
        }
    })
}

fn receipts_text(plan: &PostPlan, receipts: &[Receipt]) -> String {
    let mut text = String::new();
    if let Some(url) = &plan.already_posted {
        text += &format!("This review was posted already: {url}\n");
    }
    for receipt in receipts {
        let action = if receipt.was_there {
            "Found the earlier"
        } else {
            "Posted the"
        };
        let what = match receipt.kind {
            WriteKind::Review => format!("review ({})", plan.verdict),
            kind => kind.to_string(),
        };
        text += &format!("{action} {what}: {}\n", receipt.link_and_omissions());
    }
    text
}

fn report_json(post_context: &PostContext, plan: &PostPlan, receipts: &[Receipt]) -> Value {
    let mut event = None;
    let mut body = &plan.review.body;
    let mut comments = Vec::new();
    let mut issues = Vec::new();
    for write in &plan.writes {
        match write {
            ForgeWrite::Review { review, .. } => {
                event = Some(review.kind);
                body = &review.body;
                comments.extend(review.comments.iter().map(comment_json));
            }
            ForgeWrite::Issue(issue) => issues.push(issue),
            _ => {}
        }
    }
    let mut placements = Vec::new();
    for (finding, placement) in &plan.review.placements {
        placements.push(json!({ "finding": finding, "placement": placement }));
    }
    json!({
        "verdict": plan.verdict,
        "suggested": plan.suggested,
        "reason": plan.reason,
        "head": post_context.change.head,
        "checks": post_context.checks(),
        "event": event,
        "body": body,
        "comments": comments,
        "issues": issues,
        "placements": placements,
        "already_posted": plan.already_posted,
        "posted": receipts,
    })
}

/// Scripts rely on these names, so they are the same for every forge.
fn comment_json(comment: &InlineComment) -> Value {
    let side = match comment.side {
        Side::Old => "LEFT",
        Side::New => "RIGHT",
    };
    let mut json = json!({
        "path": comment.path,
        "line": comment.lines.end,
        "side": side,
        "body": comment.body,
    });
    if comment.is_on_range() {
        json["start_line"] = comment.lines.start.into();
        json["start_side"] = side.into();
    }
    json
}
