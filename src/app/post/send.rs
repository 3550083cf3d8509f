//! Sending a plan's writes.

use super::context::{PostContext, has_verdict};
use super::draft::{Draft, keep_draft};
use super::gather::{gather, require_seen_head};
use super::journal::{Receipt, WriteJournal, WriteKind};
use super::pending::clear_pending;
use super::plan::PostPlan;
use super::write::ForgeWrite;
use crate::app::open_change::OpenChange;
use crate::app::pull_forge::forge_and_pull;
use crate::app::pull_forge::require_resolver;
use crate::app::slots::POSTED;
use crate::app::slots::{LastReview, REVIEWED};
use crate::config::redact;
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::marker::last_line;
use crate::domain::review::NewReview;
use crate::domain::verdict::Verdict;
use crate::error::{Error, Result};
use crate::forge::{Forge, PendingReview, WriteError, WriteResult};
use crate::render::defuse;

pub struct Posted {
    pub post_context: PostContext,
    pub plan: PostPlan,
    /// `None` if the plan was not accepted, so that nothing was sent.
    pub receipts: Option<Vec<Receipt>>,
}

/// Reads everything again and plans the post. It is sent only if `accept` agrees to that plan.
pub fn post(
    open: &mut OpenChange,
    draft: &Draft,
    accept: impl FnOnce(&PostContext, &PostPlan) -> Result<bool>,
) -> Result<Posted> {
    let _lock = open.store.lock(&format!("post {}", open.key()))?;
    let post_context = gather(open)?;
    let plan = PostPlan::new(&post_context, draft)?;
    if let Some(refusal) = plan.refusal {
        return Err(refusal);
    }
    let mut receipts = None;
    if accept(&post_context, &plan)? {
        keep_draft(open, draft)?;
        receipts = Some(send(open, &plan.writes)?);
        record_posted(open, draft, &post_context, &plan)?;
    }
    Ok(Posted {
        post_context,
        plan,
        receipts,
    })
}

/// Posts a plan that the maintainer has not seen. That approves a pull request only if they asked for an approval.
pub fn post_without_preview(open: &mut OpenChange, draft: &Draft) -> Result<Posted> {
    post(open, draft, |context, plan| {
        let would_approve = plan.verdict == Verdict::Approve
            && context.change.pull.is_some()
            && plan.already_posted.is_none();
        if would_approve && draft.verdict.is_none() {
            let problem =
                "APPROVE is suggested, but --yes never approves by itself, so nothing was posted";
            return Err(Error::input(problem).hint("Add --verdict APPROVE, or --verdict COMMENT."));
        }
        Ok(true)
    })
}

fn record_posted(
    open: &OpenChange,
    draft: &Draft,
    context: &PostContext,
    plan: &PostPlan,
) -> Result<()> {
    // With the same decisions no review is sent again. The one on the forge may have another verdict and other words.
    let standing = plan
        .already_posted
        .as_ref()
        .and(context.on_forge.earlier_reviews.last());
    let mut record = open.rounds.posted.clone();
    let named = plan.review.placements.iter().map(|(id, _)| id.clone());
    record.posted.extend(named.clone());
    match plan.verdict {
        _ if standing.is_some_and(|review| !has_verdict(review, plan.verdict)) => {}
        Verdict::RequestChanges => record.requested.get_or_insert_default().extend(named),
        Verdict::Approve => record.requested = None,
        _ => {}
    }
    open.store.set(&POSTED, open.key(), "", &record)?;
    let review = LastReview {
        base: Some(open.change.base.clone()),
        head: open.change.head.clone(),
    };
    open.store.set(&REVIEWED, open.key(), "", &review)?;
    // The next review is about something else, so it starts without the words that were posted.
    let is_unsent = |words: &String| {
        standing.is_some_and(|review| {
            !review
                .body
                .contains(defuse::own(&redact(words.trim())).trim())
        })
    };
    let next_draft = Draft {
        summary: draft.summary.clone().filter(is_unsent),
        guidance: draft.guidance.clone().filter(is_unsent),
        ..draft.clone()
    };
    keep_draft(open, &next_draft)
}

/// Sends `writes` in order. After a failure, sending them again continues where it stopped.
pub fn send(open: &OpenChange, writes: &[ForgeWrite]) -> Result<Vec<Receipt>> {
    let mut receipts = Vec::new();
    for write in writes {
        match send_one(open, write) {
            Ok(receipt) => receipts.push(receipt),
            Err(error) => return Err(with_earlier_success(error, receipts.first())),
        }
    }
    Ok(receipts)
}

fn with_earlier_success(error: Error, first_receipt: Option<&Receipt>) -> Error {
    match first_receipt {
        Some(Receipt { kind, url, .. }) => error.context(format!(
            "the {kind} was posted ({url}), but not all that follows it"
        )),
        None => error,
    }
}

fn send_one(open: &OpenChange, write: &ForgeWrite) -> Result<Receipt> {
    let (forge, pull) = forge_and_pull(open)?;
    let viewer = forge.viewer()?;
    let journal = WriteJournal::of(open);
    match write {
        ForgeWrite::Review { review, joins } => journal.send_once(
            WriteKind::Review,
            last_line(&review.body),
            || Ok(find_copy(forge.reviews(&pull)?, viewer, &review.body)),
            || send_review(open, &*forge, &pull, review, joins.as_ref()),
        ),
        ForgeWrite::Issue(issue) => journal.file_issue(&*forge, &pull, issue),
        ForgeWrite::Evidence { issue, body } => journal.send_once(
            WriteKind::Evidence,
            &format!("{issue} {}", last_line(body)),
            || {
                Ok(find_copy(
                    forge.issue_comments(&pull.repo, *issue)?,
                    viewer,
                    body,
                ))
            },
            || forge.comment_on_issue(&pull.repo, *issue, body),
        ),
        ForgeWrite::Reply { thread, body, .. } => journal.send_once(
            WriteKind::Reply,
            last_line(body),
            || Ok(find_copy(forge.inline_comments(&pull)?, viewer, body)),
            || {
                if forge.replies_by_review() {
                    clear_pending(&*forge, &pull)?;
                }
                forge.reply(&pull, *thread, body)
            },
        ),
        // Resolving twice is the same as resolving once, so it needs no journal.
        ForgeWrite::Resolve { thread, .. } => {
            require_resolver(&*forge)?.resolve(thread)?;
            Ok(Receipt {
                kind: WriteKind::Resolution,
                url: pull.url,
                was_there: false,
                issue_number: None,
                not_assigned: Vec::new(),
            })
        }
    }
}

/// The comment by `viewer` that ends with the same marker as `body`.
fn find_copy(comments: Vec<Comment>, viewer: &str, body: &str) -> Option<Comment> {
    comments.into_iter().find(|comment| {
        comment.is_by(viewer)
            && !comment.is_pending()
            && last_line(&comment.body) == last_line(body)
    })
}

fn send_review(
    open: &OpenChange,
    forge: &dyn Forge,
    pull: &Pull,
    review: &NewReview,
    joins: Option<&PendingReview>,
) -> WriteResult<Comment> {
    if joins.is_none() {
        clear_pending(forge, pull)?;
    }
    require_still_current(open, forge, pull, review).map_err(WriteError::Stale)?;
    match joins {
        Some(pending) => forge.submit_with_pending(pull, review, pending),
        None => forge.create_review(pull, review),
    }
}

/// A forge accepts a review of an old commit or of a closed pull request, so both are checked at the last moment.
fn require_still_current(
    open: &OpenChange,
    forge: &dyn Forge,
    pull: &Pull,
    review: &NewReview,
) -> Result<()> {
    let facts = forge.pull(&pull.repo, pull.number)?;
    require_seen_head(open, &facts.head)?;
    if facts.head != review.commit {
        return Err(Error::unfinished("the head moved, so nothing was posted"));
    }
    review.kind.require_allowed_in(facts.pull.state)
}
