//! One write to a forge, exactly as it is previewed and sent.

use crate::config::redact;
use crate::domain::anchor::Side;
use crate::domain::conversation::{ForgeHandle, Thread};
use crate::domain::ids::digest;
use crate::domain::issue::NewIssue;
use crate::domain::marker::Marker;
use crate::domain::review::{InlineComment, NewReview};
use crate::forge::PendingReview;
use crate::render::defuse;

#[derive(Clone, Debug, PartialEq)]
pub enum ForgeWrite {
    Review {
        review: NewReview,
        /// The pending review that is submitted with it.
        joins: Option<PendingReview>,
    },
    Issue(NewIssue),
    /// A comment with new evidence, on a finding's issue.
    Evidence {
        issue: u64,
        body: String,
    },
    Reply {
        thread: u64,
        /// Where the thread is, for the preview.
        place: String,
        body: String,
    },
    Resolve {
        thread: ForgeHandle,
        /// Where the thread is, for the preview.
        place: String,
    },
}

impl ForgeWrite {
    /// The maintainer's own reply to a thread.
    pub fn reply(thread: &Thread, text: &str) -> Self {
        let paragraph = format!("{}\n\n", defuse::own(&redact(text.trim())));
        // The number of other comments tells this reply from an earlier one with the same words. A copy of it from a
        // failed try is not counted, so that trying again gives the same marker.
        let other_comments = thread
            .comments
            .iter()
            .filter(|comment| !comment.body.starts_with(&paragraph))
            .count();
        let key = digest([&thread.id().to_string(), &other_comments.to_string(), text]);
        Self::Reply {
            thread: thread.id(),
            place: thread.anchor.to_string(),
            body: paragraph + &Marker::Reply.line(&key),
        }
    }

    /// `None` if the thread is resolved already, or cannot be.
    pub fn resolve(thread: &Thread) -> Option<Self> {
        if thread.is_resolved {
            return None;
        }
        Some(Self::Resolve {
            thread: thread.handle.clone()?,
            place: thread.anchor.to_string(),
        })
    }

    /// Headings, each with the text that is sent under it.
    pub fn preview(&self) -> Vec<(String, String)> {
        match self {
            Self::Review { review, .. } => {
                let heading = format!("Review of {}, as {}", review.commit.short(), review.kind);
                let mut parts = vec![(heading, review.body.clone())];
                for comment in &review.comments {
                    parts.push((inline_heading(comment), comment.body.clone()));
                }
                parts
            }
            Self::Issue(issue) => vec![(format!("Issue: {}", issue.title), issue.body.clone())],
            Self::Evidence { issue, body } => {
                vec![(format!("Comment on issue #{issue}"), body.clone())]
            }
            Self::Reply { place, body, .. } => vec![(format!("Reply at {place}"), body.clone())],
            Self::Resolve { place, .. } => {
                vec![(format!("Resolve the thread at {place}"), String::new())]
            }
        }
    }
}

fn inline_heading(comment: &InlineComment) -> String {
    let note = match comment.side {
        Side::Old => ", a removed line",
        Side::New => "",
    };
    format!("Inline at {}:{}{note}", comment.path, comment.lines)
}
