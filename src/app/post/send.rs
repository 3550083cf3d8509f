//! Sending writes so that none lands twice, whatever fails and whenever.
//!
//! GitHub has no idempotency key, and a 5xx or a cut connection can hide a write that landed. So each write ends
//! in a marker, its intent is stored before it is sent, and a doubtful one is looked for before it is sent again.

use std::time::Duration;

use serde::Serialize;

use super::ground::Pending;
use super::{Draft, Ground, Plan, Write};
use crate::app::slots::{REVIEWED, Reviewed, SENDING, Sending};
use crate::app::{Case, now};
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::error::{Error, Result};
use crate::forge::{Github, Issue, NewReview, Unsent};

/// GitHub gives up on a request after 10 seconds, so one that is older than this will not still land.
const SETTLES_IN: i64 = 12;
/// How long a doubtful write is watched for at once, before the user is told.
const WATCHED_FOR: i64 = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub kind: &'static str,
    pub url: String,
    /// It had landed on an earlier try.
    pub was_there: bool,
}

pub struct Posted {
    pub ground: Ground,
    pub plan: Plan,
    /// `None` if the plan was not accepted, so that nothing was sent.
    pub receipts: Option<Vec<Receipt>>,
}

/// Where a write landed: its link, and for an issue its number.
pub(in crate::app) struct Landing(pub String, pub Option<u64>);

impl From<Comment> for Landing {
    fn from(comment: Comment) -> Self {
        Self(comment.html_url.unwrap_or_default(), None)
    }
}

impl From<Issue> for Landing {
    fn from(issue: Issue) -> Self {
        Self(issue.html_url, Some(issue.number))
    }
}

fn last_line(body: &str) -> &str {
    body.trim_end().lines().next_back().unwrap_or_default()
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
        let viewer = github.viewer()?;
        let among = |comments: Vec<Comment>, body: &str| {
            let is_it = |comment: &Comment| {
                comment.is_by(viewer) && !comment.is_pending() && last_line(comment.text()) == last_line(body)
            };
            comments.into_iter().find(is_it).map(Landing::from)
        };
        match write {
            Write::Review { review, joins } => self.once(
                ("review", last_line(&review.body)),
                || Ok(among(github.reviews(pull)?, &review.body)),
                || self.send_review(github, pull, review, joins.as_ref()).map(Landing::from),
            ),
            Write::Issue(issue) => self.file_issue(github, pull, issue),
            Write::Evidence { issue, body } => self.once(
                ("evidence", &format!("{issue} {}", last_line(body))),
                || Ok(among(github.issue_comments(&pull.repo, *issue)?, body)),
                || github.comment(&pull.repo, *issue, body).map(Landing::from),
            ),
            Write::Reply { thread, body, .. } => self.once(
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

    pub(in crate::app) fn file_issue(
        &self,
        github: &Github,
        pull: &Pull,
        issue: &crate::domain::issue::NewIssue,
    ) -> Result<Receipt> {
        let is_it = |filed: &Issue| last_line(filed.body.as_deref().unwrap_or_default()) == last_line(&issue.body);
        self.once(
            ("issue", last_line(&issue.body)),
            || Ok(github.own_issues(&pull.repo, &pull.created_at)?.into_iter().find(is_it).map(Landing::from)),
            || github.create_issue(&pull.repo, issue).map(Landing::from),
        )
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

    /// Sends a write unless it has landed. `look` finds it on the forge.
    pub(in crate::app) fn once(
        &self,
        (kind, name): (&'static str, &str),
        look: impl Fn() -> Result<Option<Landing>>,
        send: impl FnOnce() -> Result<Landing, Unsent>,
    ) -> Result<Receipt> {
        let watch_until = |deadline: i64| loop {
            let is_last_look = now() >= deadline;
            match look()? {
                None if !is_last_look => std::thread::sleep(Duration::from_millis(700)),
                found => return Ok::<_, Error>(found),
            }
        };
        let landed = |Landing(url, number), was_there| {
            self.store.put(&SENDING, self.key(), name, &Sending::Landed { url: url.clone(), number })?;
            Ok(Receipt { kind, url, was_there })
        };
        let earlier = self.store.stored(&SENDING, self.key(), name)?;
        let found = match earlier.map(|earlier| (earlier.value, earlier.at.min(now()) + SETTLES_IN)) {
            // A list can lag behind a write for a moment, so a recent landing is believed without a look.
            Some((Sending::Landed { url, number }, settled)) if now() < settled + 60 => {
                look()?.or(Some(Landing(url, number)))
            }
            Some((Sending::Begun, settled)) => watch_until(settled)?,
            _ => look()?,
        };
        if let Some(landing) = found {
            return landed(landing, true);
        }
        self.store.put(&SENDING, self.key(), name, &Sending::Begun)?;
        match send() {
            Ok(landing) => landed(landing, false),
            Err(Unsent::Refused(_, error)) => {
                self.store.remove(&SENDING, self.key(), name)?;
                let hint = format!(
                    "{} Your decisions and text are kept.",
                    error.hint.as_deref().unwrap_or("Mend that and post again.")
                );
                Err(error.within(format!("the {kind} was not posted")).hint(hint))
            }
            Err(Unsent::Unknown(error)) => match watch_until(now() + WATCHED_FOR).ok().flatten() {
                Some(landing) => landed(landing, false),
                None => Err(Error::unfinished(format!("the {kind} may or may not have landed: {}", error.message))
                    .hint("Post again: Tribunal looks for it first, and never sends a second copy.")),
            },
        }
    }
}
