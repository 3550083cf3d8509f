//! Sending writes so that none is made twice, whatever fails and whenever.
//!
//! A forge cannot tell a repeated request from a new one, and a 5xx or a cut connection can hide a write that was
//! made. So each write ends in a marker, the intent to send it is stored first, and it is looked for before it is sent.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::app::clock::now;
use crate::app::open_change::OpenChange;
use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::issue::NewIssue;
use crate::domain::marker::last_line;
use crate::error::{Error, Result};
use crate::forge::{Forge, Issue, WriteError, WriteResult};
use crate::store::{Slot, Store};

/// Seconds after which a request can no longer take effect. GitHub gives up on one after 10.
const REQUEST_LIFETIME: i64 = 12;
/// Seconds for which a forge's lists may still lack a write that it has made.
const LIST_LAG: i64 = 60;
/// Seconds for which a write with an unknown outcome is looked for, before the user is told.
const LOOK_TIME: i64 = 3;
const LOOK_INTERVAL: Duration = Duration::from_millis(700);

/// By the write's name, which is usually its marker.
const SENDING: Slot<WriteState> = Slot::new("sending");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum WriteState {
    Begun,
    Landed(SentWrite),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum WriteKind {
    Review,
    Issue,
    Evidence,
    Reply,
    Resolution,
    /// The sticky comment.
    Comment,
    /// The reply to a `/tribunal` command.
    Answer,
}

/// Says that a write is on the forge.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Receipt {
    pub kind: WriteKind,
    pub url: String,
    /// An earlier try had made it.
    pub was_there: bool,
    #[serde(skip)]
    pub issue_number: Option<u64>,
    /// The owners that the forge did not assign a new issue to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub not_assigned: Vec<String>,
}

impl Receipt {
    /// Its link, and anything that the forge left out.
    pub fn link_and_omissions(&self) -> String {
        match self.not_assigned.as_slice() {
            [] => self.url.clone(),
            owners => format!(
                "{} (the forge did not assign it to {})",
                self.url,
                owners.join(", ")
            ),
        }
    }
}

/// Where a write is on the forge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::app) struct SentWrite {
    url: String,
    /// Only an issue has one.
    number: Option<u64>,
}

impl From<Comment> for SentWrite {
    fn from(comment: Comment) -> Self {
        Self {
            url: comment.url.unwrap_or_default(),
            number: None,
        }
    }
}

impl From<Issue> for SentWrite {
    fn from(issue: Issue) -> Self {
        Self {
            url: issue.url,
            number: Some(issue.number),
        }
    }
}

/// The record of one change's or one queue's writes.
pub(in crate::app) struct WriteJournal<'a> {
    pub store: &'a Store,
    pub scope: &'a str,
}

impl<'a> WriteJournal<'a> {
    pub fn of(open: &'a OpenChange) -> Self {
        Self {
            store: &open.store,
            scope: open.key(),
        }
    }

    /// The number of the issue with this marker, if it was filed from this machine.
    pub fn issue_number(&self, marker: &str) -> Result<Option<u64>> {
        match self.store.get(&SENDING, self.scope, marker)? {
            Some(WriteState::Landed(sent)) => Ok(sent.number),
            Some(WriteState::Begun) | None => Ok(None),
        }
    }

    /// Files `issue` in the repository of `pull`, unless it has been filed.
    pub fn file_issue(&self, forge: &dyn Forge, pull: &Pull, issue: &NewIssue) -> Result<Receipt> {
        let marker = last_line(&issue.body);
        let find = || {
            let mut issues = forge.own_issues_since(pull)?.into_iter();
            Ok(issues.find(|filed| last_line(&filed.body) == marker))
        };
        let mut not_assigned = Vec::new();
        let receipt = self.send_once(WriteKind::Issue, marker, find, || {
            let filed = forge.create_issue(&pull.repo, issue)?;
            let is_assigned = |owner: &&String| {
                filed
                    .assignees
                    .iter()
                    .any(|login| login.eq_ignore_ascii_case(owner))
            };
            not_assigned.extend(
                issue
                    .assignees
                    .iter()
                    .filter(|owner| !is_assigned(owner))
                    .cloned(),
            );
            Ok(filed)
        })?;
        Ok(Receipt {
            not_assigned,
            ..receipt
        })
    }

    /// Calls `send`, unless the write called `name` has been made. `find` looks for it on the forge.
    pub fn send_once<T: Into<SentWrite>>(
        &self,
        kind: WriteKind,
        name: &str,
        find: impl Fn() -> Result<Option<T>>,
        send: impl FnOnce() -> WriteResult<T>,
    ) -> Result<Receipt> {
        let find = || Ok(find()?.map(T::into));
        let earlier = self.find_earlier(name, find)?;
        let was_there = earlier.is_some();
        let sent = match earlier {
            Some(sent) => sent,
            None => {
                self.store
                    .put(&SENDING, self.scope, name, &WriteState::Begun)?;
                match send() {
                    Ok(sent) => sent.into(),
                    Err(WriteError::Unknown(error)) => find_after_failure(kind, find, error)?,
                    Err(WriteError::Refused(error) | WriteError::Stale(error)) => {
                        self.store.remove(&SENDING, self.scope, name)?;
                        return Err(not_posted(kind, error));
                    }
                }
            }
        };
        self.store.put(
            &SENDING,
            self.scope,
            name,
            &WriteState::Landed(sent.clone()),
        )?;
        Ok(Receipt {
            kind,
            url: sent.url,
            was_there,
            issue_number: sent.number,
            not_assigned: Vec::new(),
        })
    }

    fn find_earlier(
        &self,
        name: &str,
        find: impl Fn() -> Result<Option<SentWrite>>,
    ) -> Result<Option<SentWrite>> {
        let Some(earlier) = self.store.stored(&SENDING, self.scope, name)? else {
            return find();
        };
        // The clock may have been set back since.
        let request_ends_at = earlier.at.min(now()) + REQUEST_LIFETIME;
        match earlier.value {
            WriteState::Begun => find_until(request_ends_at, find),
            WriteState::Landed(sent) if now() < request_ends_at + LIST_LAG => {
                Ok(find()?.or(Some(sent)))
            }
            WriteState::Landed(_) => find(),
        }
    }
}

/// Calls `find` until it finds the write. The last call starts at or after the time `deadline`.
fn find_until(
    deadline: i64,
    find: impl Fn() -> Result<Option<SentWrite>>,
) -> Result<Option<SentWrite>> {
    loop {
        let is_last_look = now() >= deadline;
        let found = find()?;
        if found.is_some() || is_last_look {
            return Ok(found);
        }
        std::thread::sleep(LOOK_INTERVAL);
    }
}

fn find_after_failure(
    kind: WriteKind,
    find: impl Fn() -> Result<Option<SentWrite>>,
    failure: Error,
) -> Result<SentWrite> {
    match find_until(now() + LOOK_TIME, find) {
        Ok(Some(sent)) => return Ok(sent),
        Ok(None) => {}
        Err(error) => tracing::debug!(%error, "a failed write could not be looked for"),
    }
    let message = format!("the {kind} may or may not have landed: {}", failure.message);
    Err(Error::unfinished(message)
        .hint("Post again: Tribunal looks for it first, and never sends a second copy.")
        .caused_by(failure))
}

fn not_posted(kind: WriteKind, refusal: Error) -> Error {
    let advice = refusal
        .hint
        .as_deref()
        .unwrap_or("Fix that and post again.");
    let hint = format!("{advice} Your decisions and text are kept.");
    refusal
        .context(format!("the {kind} was not posted"))
        .hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_states_keep_their_format() {
        for stored in [r#""begun""#, r#"{"landed":{"url":"u","number":7}}"#] {
            let state: WriteState = serde_json::from_str(stored).unwrap();
            assert_eq!(serde_json::to_string(&state).unwrap(), stored);
        }
    }
}
