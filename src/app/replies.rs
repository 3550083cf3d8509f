//! What others say to a finding: replies in its thread, and a coding agent's answer. None of it decides anything.

use super::open_change::OpenChange;
use super::slots::{ANSWERS, ThreadReplies};
use crate::config::redact;
use crate::domain::conversation::Thread;
use crate::domain::ids::{FindingId, digest};
use crate::domain::marker::{Marker, without_markers};
use crate::domain::progress::FindingReply;
use crate::domain::text::{clip, one_line};
use crate::error::{Error, Result};

/// The most characters that a finding keeps of one reply.
const REPLY_LIMIT: usize = 20_000;
const AUTHOR_LIMIT: usize = 60;

/// Stores an answer to the finding `id`. The same answer given twice is stored once.
pub fn answer(open: &mut OpenChange, id: &str, author: &str, text: &str) -> Result<FindingId> {
    let text = redact(text.trim());
    if text.is_empty() || text.chars().count() > REPLY_LIMIT {
        return Err(Error::input(format!(
            "an answer must have from 1 to {REPLY_LIMIT} characters"
        ))
        .hint("Say what you changed, or why you did not."));
    }
    let id = open.finding_set()?.find(id)?.id.clone();
    let reply = FindingReply {
        author: clip(&one_line(author), AUTHOR_LIMIT).into(),
        text: text.into(),
    };
    let name = format!("{id} {}", digest([&reply.author, &reply.text]));
    open.store
        .set(&ANSWERS, open.key(), &name, &(id.clone(), reply))?;
    Ok(id)
}

/// The finding with which `viewer` began a thread, if they did.
pub(super) fn finding_posted_in(thread: &Thread, viewer: &str) -> Option<FindingId> {
    let first = thread
        .comments
        .first()
        .filter(|first| first.is_by(viewer))?;
    Marker::Finding.key_in(first.text()).map(FindingId::new)
}

/// People's replies in each thread that `viewer` began with a finding, or that a bot began.
pub(super) fn replies_in(threads: &[Thread], viewer: Option<&str>) -> Vec<ThreadReplies> {
    let mut found = Vec::new();
    for thread in threads {
        let first = &thread.comments[0];
        let posted_finding = viewer.and_then(|viewer| finding_posted_in(thread, viewer));
        let by_people = thread.comments[1..]
            .iter()
            .filter(|comment| !comment.is_by_bot());
        let replies: Vec<FindingReply> = by_people
            .map(|comment| FindingReply {
                author: comment.author().into(),
                text: clip(without_markers(comment.text()).trim(), REPLY_LIMIT).into(),
            })
            .collect();
        if posted_finding.is_some() || (first.is_by_bot() && !replies.is_empty()) {
            found.push(ThreadReplies {
                thread: thread.id(),
                posted_finding,
                replies,
            });
        }
    }
    found
}
