//! Carrying a plan out.

use super::ground::Pending;
use super::postbag::{Landing, Postbag, Receipt, last_line};
use super::{Draft, Ground, Plan, Write};
use crate::app::Case;
use crate::app::slots::{REVIEWED, Reviewed};
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::error::{Error, Result};
use crate::forge::{Github, NewReview, Unsent};

pub struct Posted {
    pub ground: Ground,
    pub plan: Plan,
    /// `None` if the plan was not accepted, so that nothing was sent.
    pub receipts: Option<Vec<Receipt>>,
}

impl Case {
    /// Reads everything again and plans the post. It is sent only if `accept` agrees to that plan.
    pub fn post(&mut self, draft: &Draft, accept: impl FnOnce(&Ground, &Plan) -> Result<bool>) -> Result<Posted> {
        let _alone = self.store.lock(&format!("post {}", self.key()))?;
        let ground = self.gather()?;
        let plan = Plan::new(&ground, draft)?;
        if let Some(refusal) = plan.refusal.clone() {
            return Err(refusal);
        }
        if !accept(&ground, &plan)? {
            return Ok(Posted { ground, plan, receipts: None });
        }
        self.keep_draft(draft)?;
        let receipts = self.send(&plan.writes)?;
        self.store.set(
            &REVIEWED,
            self.key(),
            "",
            &Reviewed { base: Some(self.change.base.clone()), head: self.change.head.clone() },
        )?;
        // The next review is about something else, and starts from its own words.
        self.keep_draft(&Draft { summary: None, guidance: None, ..draft.clone() })?;
        Ok(Posted { ground, plan, receipts: Some(receipts) })
    }

    /// Sends `writes` in order. After a failure, sending them again goes on where it stopped.
    pub fn send(&self, writes: &[Write]) -> Result<Vec<Receipt>> {
        let mut receipts = Vec::new();
        for write in writes {
            let (github, pull) = self.forge()?;
            receipts.push(self.send_one(&github, &pull, write).map_err(|error| match receipts.first() {
                Some(Receipt { kind, url, .. }) => {
                    error.within(format!("the {kind} was posted ({url}), but not all that follows it"))
                }
                None => error,
            })?);
        }
        Ok(receipts)
    }

    fn send_one(&self, github: &Github, pull: &Pull, write: &Write) -> Result<Receipt> {
        let (viewer, postbag) = (github.viewer()?, Postbag { store: &self.store, scope: self.key() });
        let among = |comments: Vec<Comment>, body: &str| {
            let is_it = |comment: &Comment| {
                comment.is_by(viewer) && !comment.is_pending() && last_line(comment.text()) == last_line(body)
            };
            comments.into_iter().find(is_it).map(Landing::from)
        };
        match write {
            Write::Review { review, joins } => postbag.once(
                ("review", last_line(&review.body)),
                || Ok(among(github.reviews(pull)?, &review.body)),
                || self.send_review(github, pull, review, joins.as_ref()).map(Landing::from),
            ),
            Write::Issue(issue) => postbag.file_issue(github, pull, issue),
            Write::Evidence { issue, body } => postbag.once(
                ("evidence", &format!("{issue} {}", last_line(body))),
                || Ok(among(github.issue_comments(&pull.repo, *issue)?, body)),
                || github.comment(&pull.repo, *issue, body).map(Landing::from),
            ),
            Write::Reply { thread, body, .. } => postbag.once(
                ("reply", last_line(body)),
                || Ok(among(github.inline_comments(pull)?, body)),
                || github.reply(pull, *thread, body).map(Landing::from),
            ),
            // Resolving twice is the same as resolving once.
            Write::Resolve { thread_node, .. } => Ok(github.resolve(thread_node).map(|()| Receipt {
                kind: "resolution",
                url: pull.url.clone(),
                was_there: false,
            })?),
        }
    }

    fn send_review(
        &self,
        github: &Github,
        pull: &Pull,
        review: &NewReview,
        joins: Option<&Pending>,
    ) -> Result<Comment, Unsent> {
        // GitHub accepts a review of an old commit, so the head is read at the last moment.
        let still_seen = github
            .pull(&pull.repo, pull.number)
            .and_then(|facts| self.insist_on_seen(&facts.head).map(|seen| seen.head));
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
        let Some(pending) = joins else { return github.create_review(pull, review) };
        for comment in &review.comments {
            github.add_to_pending_review(&pending.node_id, comment)?;
        }
        github.submit_pending_review(pull, pending.id, review)
    }
}
