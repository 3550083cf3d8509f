//! Previewing and posting the verdict.

use std::fmt::Write as _;

use serde_json::{Value, json};

use super::{Context, Ending, arguments};
use crate::app::post;
use crate::app::post::{ForgeWrite, PostContext, PostPlan, Posted, Receipt};
use crate::app::seen;
use crate::domain::verdict::Verdict;
use crate::error::{Error, Result};
use crate::progress::while_waiting;

pub fn post(context: &Context, arguments: arguments::Post) -> Result<Ending> {
    let (mut open, output) = (context.open(&arguments.target)?, context.output);
    if let Some(head) = &arguments.head {
        seen::accept_head(&open, head)?;
    }
    let (finding_set, mut draft) = (open.finding_set()?, post::draft(&open)?);
    let ids = |typed: &[String]| {
        typed
            .iter()
            .map(|id| Ok(finding_set.find(id)?.id.clone()))
            .collect::<Result<Vec<_>>>()
    };
    draft.no_issue.extend(ids(&arguments.no_issue)?);
    draft.publish.extend(ids(&arguments.publish)?);
    (draft.summary, draft.guidance) = (
        arguments.summary.or(draft.summary),
        arguments.guidance.or(draft.guidance),
    );
    (draft.verdict, draft.answer_dropped, draft.join_pending) = (
        arguments.verdict,
        arguments.answer_dropped,
        arguments.join_pending,
    );

    let is_local = open.change.pull.is_none();
    let mut previewed = None;
    if arguments.dry_run || !(arguments.yes || is_local) {
        let post_context = while_waiting(!is_local, "reading the pull request again", || {
            post::gather(&mut open)
        })?;
        let plan = PostPlan::new(&post_context, &draft)?;
        plan.verdict_refusal.clone().map_or(Ok(()), Err)?;
        if arguments.dry_run || plan.writes.is_empty() {
            return report(context, &post_context, &plan, None);
        }
        output.note(&format!(
            "{}\n{}",
            raw_findings(&post_context, &plan),
            preview(&post_context, &plan)
        ));
        plan.refusal.clone().map_or(Ok(()), Err)?;
        output.insist(
            false,
            &format!("Post {} to {}?", plan.verdict, post_context.change.target()),
        )?;
        previewed = Some(plan.writes);
    }
    let accept = |_: &PostContext, plan: &PostPlan| match &previewed {
        Some(writes) => Ok(*writes == plan.writes),
        None if plan.verdict == Verdict::Approve
            && draft.verdict.is_none()
            && !is_local
            && plan.already_posted.is_none() =>
        {
            Err(Error::input(
                "APPROVE is suggested, but --yes never approves by itself, so nothing was posted",
            )
            .hint("Add --verdict APPROVE, or --verdict COMMENT."))
        }
        None => Ok(true),
    };
    match while_waiting(!is_local, "posting", || {
        post::post(&mut open, &draft, accept)
    })? {
        Posted {
            post_context,
            plan,
            receipts: Some(receipts),
        } => report(context, &post_context, &plan, Some(&receipts)),
        Posted { .. } => Err(Error::unfinished(
            "something changed since the preview, so nothing was sent",
        )
        .hint("Run it again to see the review as it now stands.")),
    }
}

/// The checks and whatever else the maintainer should know, none of which is sent.
fn raw_findings(post_context: &PostContext, plan: &PostPlan) -> String {
    let checks = post_context.checks().into_iter().map(|check| {
        format!(
            "{} {}: {}",
            if check.is_clear { '✓' } else { '!' },
            check.name,
            check.text
        )
    });
    let notes = plan
        .placement_notes(post_context)
        .into_iter()
        .chain(plan.refusal.iter().map(Error::to_string))
        .map(|note| format!("· {note}"));
    [format!("{} is suggested: {}", plan.suggested, plan.reason)]
        .into_iter()
        .chain(checks)
        .chain(notes)
        .collect::<Vec<_>>()
        .join("\n")
}

fn preview(post_context: &PostContext, plan: &PostPlan) -> String {
    if post_context.change.pull.is_none() {
        return plan.review.body.clone();
    }
    let posted = plan.already_posted.iter().map(|url| {
        format!(
            "This review is posted already: {url}\nAnother needs a new head, a changed decision or another --verdict.\n"
        )
    });
    plan.writes
        .iter()
        .flat_map(ForgeWrite::preview)
        .fold(posted.collect(), |text, (heading, body)| {
            format!("{text}\n── {heading} ──\n{body}\n")
        })
}

fn report(
    context: &Context,
    post_context: &PostContext,
    plan: &PostPlan,
    receipts: Option<&[Receipt]>,
) -> Result<Ending> {
    let is_local = post_context.change.pull.is_none();
    if (is_local || receipts.is_some()) && !context.output.is_json() {
        context.output.note(&raw_findings(post_context, plan));
    }
    let review = plan.writes.iter().find_map(|write| {
        if let ForgeWrite::Review { review, .. } = write {
            Some(review)
        } else {
            None
        }
    });
    let issues: Vec<_> = plan
        .writes
        .iter()
        .filter_map(|write| {
            if let ForgeWrite::Issue(issue) = write {
                Some(issue)
            } else {
                None
            }
        })
        .collect();
    let placements: Vec<Value> = plan
        .review
        .placements
        .iter()
        .map(|(finding, placement)| json!({ "finding": finding, "placement": placement }))
        .collect();
    let value = json!({
        "verdict": plan.verdict, "suggested": plan.suggested, "reason": plan.reason, "head": post_context.change.head, "checks": post_context.checks(),
        "event": review.map(|review| review.event), "body": review.map_or(&plan.review.body, |review| &review.body),
        "comments": review.map_or(&[][..], |review| &review.comments), "issues": issues, "placements": placements,
        "already_posted": plan.already_posted, "posted": receipts.unwrap_or_default(),
    });
    context.output.either(&value, || match receipts {
        _ if is_local => preview(post_context, plan),
        None => format!(
            "{}\n{}",
            raw_findings(post_context, plan),
            preview(post_context, plan)
        ),
        Some(receipts) => {
            let mut text = plan
                .already_posted
                .iter()
                .map(|url| format!("This review was posted already: {url}\n"))
                .collect::<String>();
            for Receipt {
                kind,
                url,
                was_there,
            } in receipts
            {
                let what = if *kind == "review" {
                    format!("review ({})", plan.verdict)
                } else {
                    (*kind).into()
                };
                let _ = writeln!(
                    text,
                    "{} {what}: {url}",
                    if *was_there {
                        "Found the earlier"
                    } else {
                        "Posted the"
                    }
                );
            }
            text
        }
    })
}
