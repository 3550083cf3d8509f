//! Sending writes so that none lands twice, whatever fails and whenever.
//!
//! GitHub has no idempotency key, and a 5xx or a cut connection can hide a write that landed. So each write ends
//! in a marker, its intent is stored before it is sent, and a doubtful one is looked for before it is sent again.

use std::time::Duration;

use serde::Serialize;

use crate::app::now;
use crate::app::slots::{SENDING, WriteState};
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::issue::NewIssue;
use crate::error::{Error, Result};
use crate::forge::{Github, Issue, Unsent};
use crate::store::Store;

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

/// Where a write landed: its link, and for an issue its number.
pub(in crate::app) struct SentWrite(pub String, pub Option<u64>);

impl From<Comment> for SentWrite {
    fn from(comment: Comment) -> Self {
        Self(comment.html_url.unwrap_or_default(), None)
    }
}

impl From<Issue> for SentWrite {
    fn from(issue: Issue) -> Self {
        Self(issue.html_url, Some(issue.number))
    }
}

pub(super) fn last_line(body: &str) -> &str {
    body.trim_end().lines().next_back().unwrap_or_default()
}

/// Where the intents of one change's or one queue's writes are kept.
pub(in crate::app) struct WriteJournal<'a> {
    pub store: &'a Store,
    pub scope: &'a str,
}

impl WriteJournal<'_> {
    pub(in crate::app) fn file_issue(
        &self,
        github: &Github,
        pull: &Pull,
        issue: &NewIssue,
    ) -> Result<Receipt> {
        let is_it = |filed: &Issue| {
            last_line(filed.body.as_deref().unwrap_or_default()) == last_line(&issue.body)
        };
        self.once(
            ("issue", last_line(&issue.body)),
            || {
                Ok(github
                    .own_issues(&pull.repo, &pull.created_at)?
                    .into_iter()
                    .find(is_it)
                    .map(SentWrite::from))
            },
            || github.create_issue(&pull.repo, issue).map(SentWrite::from),
        )
    }

    /// Sends a write unless it has landed. `look` finds it on the forge.
    pub(in crate::app) fn once(
        &self,
        (kind, name): (&'static str, &str),
        look: impl Fn() -> Result<Option<SentWrite>>,
        send: impl FnOnce() -> Result<SentWrite, Unsent>,
    ) -> Result<Receipt> {
        let watch_until = |deadline: i64| loop {
            let is_last_look = now() >= deadline;
            match look()? {
                None if !is_last_look => std::thread::sleep(Duration::from_millis(700)),
                found => return Ok::<_, Error>(found),
            }
        };
        let landed = |SentWrite(url, number), was_there| {
            self.store.put(
                &SENDING,
                self.scope,
                name,
                &WriteState::Landed {
                    url: url.clone(),
                    number,
                },
            )?;
            Ok(Receipt {
                kind,
                url,
                was_there,
            })
        };
        let earlier = self.store.stored(&SENDING, self.scope, name)?;
        let found = match earlier.map(|earlier| (earlier.value, earlier.at.min(now()) + SETTLES_IN))
        {
            // A list can lag behind a write for a moment, so a recent landing is believed without a look.
            Some((WriteState::Landed { url, number }, settled)) if now() < settled + 60 => {
                look()?.or(Some(SentWrite(url, number)))
            }
            Some((WriteState::Begun, settled)) => watch_until(settled)?,
            _ => look()?,
        };
        if let Some(landing) = found {
            return landed(landing, true);
        }
        self.store
            .put(&SENDING, self.scope, name, &WriteState::Begun)?;
        match send() {
            Ok(landing) => landed(landing, false),
            Err(Unsent::Refused(_, error)) => {
                self.store.remove(&SENDING, self.scope, name)?;
                let hint = format!(
                    "{} Your decisions and text are kept.",
                    error.hint.as_deref().unwrap_or("Mend that and post again.")
                );
                Err(error
                    .context(format!("the {kind} was not posted"))
                    .hint(hint))
            }
            Err(Unsent::Unknown(error)) => match watch_until(now() + WATCHED_FOR).ok().flatten() {
                Some(landing) => landed(landing, false),
                None => Err(Error::unfinished(format!(
                    "the {kind} may or may not have landed: {}",
                    error.message
                ))
                .hint("Post again: Tribunal looks for it first, and never sends a second copy.")),
            },
        }
    }
}
