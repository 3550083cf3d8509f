//! Carrying a plan out.

use super::context::PendingReview;
use super::journal::{Receipt, SentWrite, WriteJournal, last_line};
use super::{Draft, ForgeWrite, PostContext, PostPlan};
use crate::app::OpenChange;
use crate::app::conversation;
use crate::app::post::context::gather;
use crate::app::post::context::keep_draft;
use crate::app::post::context::require_seen_head;
use crate::app::slots::{LastReview, REVIEWED};
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::error::{Error, Result};
use crate::forge::{Github, NewReview, Unsent};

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
    let _alone = open.store.lock(&format!("post {}", open.key()))?;
    let post_context = gather(open)?;
    let plan = PostPlan::new(&post_context, draft)?;
    if let Some(refusal) = plan.refusal.clone() {
        return Err(refusal);
    }
    if !accept(&post_context, &plan)? {
        return Ok(Posted {
            post_context,
            plan,
            receipts: None,
        });
    }
    keep_draft(open, draft)?;
    let receipts = send(open, &plan.writes)?;
    open.store.set(
        &REVIEWED,
        open.key(),
        "",
        &LastReview {
            base: Some(open.change.base.clone()),
            head: open.change.head.clone(),
        },
    )?;
    // The next review is about something else, and starts from its own words.
    keep_draft(
        open,
        &Draft {
            summary: None,
            guidance: None,
            ..draft.clone()
        },
    )?;
    Ok(Posted {
        post_context,
        plan,
        receipts: Some(receipts),
    })
}

/// Sends `writes` in order. After a failure, sending them again goes on where it stopped.
pub fn send(open: &OpenChange, writes: &[ForgeWrite]) -> Result<Vec<Receipt>> {
    let mut receipts = Vec::new();
    for write in writes {
        let (github, pull) = conversation::forge_and_pull(open)?;
        receipts.push(send_one(open, &github, &pull, write).map_err(
            |error| match receipts.first() {
                Some(Receipt { kind, url, .. }) => error.context(format!(
                    "the {kind} was posted ({url}), but not all that follows it"
                )),
                None => error,
            },
        )?);
    }
    Ok(receipts)
}

fn send_one(
    open: &OpenChange,
    github: &Github,
    pull: &Pull,
    write: &ForgeWrite,
) -> Result<Receipt> {
    let (viewer, journal) = (
        github.viewer()?,
        WriteJournal {
            store: &open.store,
            scope: open.key(),
        },
    );
    let among = |comments: Vec<Comment>, body: &str| {
        let is_it = |comment: &Comment| {
            comment.is_by(viewer)
                && !comment.is_pending()
                && last_line(comment.text()) == last_line(body)
        };
        comments.into_iter().find(is_it).map(SentWrite::from)
    };
    match write {
        ForgeWrite::Review { review, joins } => journal.once(
            ("review", last_line(&review.body)),
            || Ok(among(github.reviews(pull)?, &review.body)),
            || send_review(open, github, pull, review, joins.as_ref()).map(SentWrite::from),
        ),
        ForgeWrite::Issue(issue) => journal.file_issue(github, pull, issue),
        ForgeWrite::Evidence { issue, body } => journal.once(
            ("evidence", &format!("{issue} {}", last_line(body))),
            || Ok(among(github.issue_comments(&pull.repo, *issue)?, body)),
            || {
                github
                    .comment(&pull.repo, *issue, body)
                    .map(SentWrite::from)
            },
        ),
        ForgeWrite::Reply { thread, body, .. } => journal.once(
            ("reply", last_line(body)),
            || Ok(among(github.inline_comments(pull)?, body)),
            || github.reply(pull, *thread, body).map(SentWrite::from),
        ),
        // Resolving twice is the same as resolving once.
        ForgeWrite::Resolve { thread_node, .. } => {
            Ok(github.resolve(thread_node).map(|()| Receipt {
                kind: "resolution",
                url: pull.url.clone(),
                was_there: false,
            })?)
        }
    }
}

fn send_review(
    open: &OpenChange,
    github: &Github,
    pull: &Pull,
    review: &NewReview,
    joins: Option<&PendingReview>,
) -> Result<Comment, Unsent> {
    // GitHub accepts a review of an old commit, so the head is read at the last moment.
    let still_seen = github
        .pull(&pull.repo, pull.number)
        .and_then(|facts| require_seen_head(open, &facts.head).map(|seen| seen.head));
    match still_seen {
        Ok(head) if head == review.commit_id => {}
        Ok(_) => {
            return Err(Unsent::Refused(
                http::StatusCode::CONFLICT,
                Error::unfinished("the head moved, so nothing was posted"),
            ));
        }
        Err(error) => return Err(Unsent::Refused(http::StatusCode::CONFLICT, error)),
    }
    let Some(pending) = joins else {
        return github.create_review(pull, review);
    };
    for comment in &review.comments {
        github.add_to_pending_review(&pending.node_id, comment)?;
    }
    github.submit_pending_review(pull, pending.id, review)
}
