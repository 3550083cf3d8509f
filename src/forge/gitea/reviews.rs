//! Reviews and their inline comments.
//!
//! Gitea has no threads: it shows the comments on one line together. It adds the comments of a new review to the
//! user's pending review one by one, and then submits that.

use crate::domain::pattern::pattern;
use crate::forge::rows::REQUESTS_AT_ONCE;
use std::collections::HashMap;

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pulls::{pull_route, read_pull};
use super::shapes::{GiteaApi, GiteaComment};
use crate::domain::anchor::{Anchor, Side};
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, CommentPlace, ForgeHandle, ReviewState};
use crate::domain::ids::CommitId;
use crate::domain::marker::Marker;
use crate::domain::review::{NewReview, ReviewKind};
use crate::error::{Error, Result};
use crate::forge::http::{decode_created, escape};
use crate::forge::types::{ThreadState, WriteError, WriteResult};
use crate::runtime::concurrently;

#[derive(Deserialize)]
struct GiteaReview {
    #[serde(flatten)]
    comment: GiteaComment,
    state: String,
    commit_id: String,
    #[serde(default)]
    dismissed: bool,
    comments_count: usize,
}

/// Its own `commit_id` is the commit that last changed its line, and not the one that the line is counted in.
#[derive(Deserialize)]
struct GiteaInlineComment {
    #[serde(flatten)]
    comment: GiteaComment,
    path: String,
    /// The line in the new text and in the old. The other one is 0.
    position: u32,
    original_position: u32,
    /// It ends with the commented line.
    #[serde(default)]
    diff_hunk: String,
    resolver: Option<Value>,
}

/// An inline comment, with what only Gitea's reply says of it.
struct LineComment {
    comment: Comment,
    /// The text of its line when it was written.
    code: String,
    is_resolved: bool,
}

impl GiteaReview {
    /// `None` for a request for a review, which Gitea lists as one.
    fn state(&self) -> Option<ReviewState> {
        Some(match self.state.as_str() {
            "REQUEST_REVIEW" => return None,
            "PENDING" => ReviewState::Pending,
            _ if self.dismissed => ReviewState::Dismissed,
            "APPROVED" => ReviewState::Approved,
            "REQUEST_CHANGES" => ReviewState::ChangesRequested,
            _ => ReviewState::Commented,
        })
    }

    fn commit(&self) -> Option<CommitId> {
        (!self.commit_id.is_empty()).then(|| CommitId::new(&self.commit_id))
    }

    fn into_comment(self, api: &GiteaApi) -> Comment {
        Comment {
            state: self.state(),
            commit: self.commit(),
            ..api.comment(self.comment)
        }
    }
}

fn listed_reviews(api: &GiteaApi, pull: &Pull) -> Result<Vec<GiteaReview>> {
    let mut reviews: Vec<GiteaReview> = api.client.list(&pull_route(pull, "/reviews"))?;
    // A pending review with no comments has nothing that a new review could publish by mistake.
    reviews.retain(|review| {
        review
            .state()
            .is_some_and(|state| state != ReviewState::Pending || review.comments_count > 0)
    });
    Ok(reviews)
}

pub fn reviews(api: &GiteaApi, pull: &Pull) -> Result<Vec<Comment>> {
    Ok(listed_reviews(api, pull)?
        .into_iter()
        .map(|review| review.into_comment(api))
        .collect())
}

fn line_comments(
    api: &GiteaApi,
    pull: &Pull,
    review: u64,
    commit: Option<&CommitId>,
) -> Result<Vec<LineComment>> {
    let route = pull_route(pull, &format!("/reviews/{review}/comments"));
    let listed: Option<Vec<GiteaInlineComment>> = api.client.get(&route)?;
    let read = |inline: GiteaInlineComment| {
        let (side, line) = match inline.position {
            0 if inline.original_position > 0 => (Side::Old, inline.original_position),
            line => (Side::New, last_new_line(&inline.diff_hunk).unwrap_or(line)),
        };
        let anchor = Anchor::new(Some(inline.path), (line > 0).then_some(line), None).on_side(side);
        let last_line = inline
            .diff_hunk
            .lines()
            .rfind(|line| !line.starts_with('\\'));
        LineComment {
            code: last_line
                .and_then(|line| line.get(1..))
                .unwrap_or_default()
                .into(),
            is_resolved: inline.resolver.is_some(),
            comment: Comment {
                place: Some(CommentPlace {
                    anchor,
                    is_outdated: false,
                }),
                commit: commit.cloned(),
                ..api.comment(inline.comment)
            },
        }
    };
    Ok(listed.into_iter().flatten().map(read).collect())
}

/// Forgejo counts `position` in the commit that last changed the line. The hunk counts in the reviewed commit.
fn last_new_line(hunk: &str) -> Option<u32> {
    let start: u32 = pattern!(r"^@@ -\S+ \+(\d+)").captures(hunk)?[1]
        .parse()
        .ok()?;
    let shown = hunk
        .lines()
        .skip(1)
        .filter(|line| line.starts_with([' ', '+']))
        .count();
    Some(start + u32::try_from(shown).ok()?.checked_sub(1)?)
}

pub fn comments_of_review(api: &GiteaApi, pull: &Pull, review: u64) -> Result<Vec<Comment>> {
    Ok(line_comments(api, pull, review, None)?
        .into_iter()
        .map(|line| line.comment)
        .collect())
}

/// The inline comments of every submitted review, oldest first, with replies linked to what they answer.
fn threaded_comments(api: &GiteaApi, pull: &Pull) -> Result<Vec<LineComment>> {
    let mut reviews = listed_reviews(api, pull)?;
    reviews
        .retain(|review| review.comments_count > 0 && review.state() != Some(ReviewState::Pending));
    let mut comments = Vec::new();
    let read = |review: &GiteaReview| {
        line_comments(api, pull, review.comment.id, review.commit().as_ref())
    };
    for of_review in concurrently(REQUESTS_AT_ONCE, &reviews, read) {
        comments.extend(of_review?);
    }
    comments.sort_by_key(|line| line.comment.id);

    let mut thread_on_line: HashMap<(Anchor, String), Option<u64>> = HashMap::new();
    let mut thread_on_code: HashMap<(Option<String>, String), Option<u64>> = HashMap::new();
    let mut thread_in_commit: HashMap<(Anchor, Option<CommitId>), Option<u64>> = HashMap::new();
    for LineComment { comment, code, .. } in &mut comments {
        let anchor = comment.anchor();
        let same_place = thread_in_commit
            .entry((anchor.clone(), comment.commit.clone()))
            .or_default();
        let same_code = thread_on_code
            .entry((anchor.path().map(String::from), code.clone()))
            .or_default();
        let thread = thread_on_line.entry((anchor, code.clone())).or_default();
        // A reply from Tribunal follows a line that has moved.
        if thread.is_none() && Marker::Reply.key_in(&comment.body).is_some() {
            *thread = *same_code;
        }
        // After a push, Gitea quotes the head's code even for a comment on an earlier commit.
        *thread = thread.or(*same_place);
        // A finding on a line that has comments already is no reply to them.
        let is_finding = comment.is_by_bot || Marker::Finding.key_in(&comment.body).is_some();
        if thread.is_none() || is_finding {
            *thread = comment.id;
            *same_code = comment.id;
            *same_place = comment.id;
        } else {
            comment.reply_to = *thread;
        }
    }
    Ok(comments)
}

pub fn inline_comments(api: &GiteaApi, pull: &Pull) -> Result<Vec<Comment>> {
    Ok(threaded_comments(api, pull)?
        .into_iter()
        .map(|line| line.comment)
        .collect())
}

pub fn thread_states(api: &GiteaApi, pull: &Pull) -> Result<HashMap<ForgeHandle, ThreadState>> {
    let state_of = |line: LineComment| {
        Some((
            line.comment.handle?,
            ThreadState {
                handle: None,
                is_resolved: line.is_resolved,
            },
        ))
    };
    Ok(threaded_comments(api, pull)?
        .into_iter()
        .filter_map(state_of)
        .collect())
}

fn comment_fields(path: &str, side: Side, line: u32, body: &str) -> Value {
    let position = match side {
        Side::Old => "old_position",
        Side::New => "new_position",
    };
    json!({ "path": path, position: line, "body": body })
}

/// This also submits the comments of the viewer's pending review.
pub fn create(api: &GiteaApi, pull: &Pull, review: &NewReview) -> WriteResult<Comment> {
    let event = match review.kind {
        ReviewKind::Approve => "APPROVED",
        ReviewKind::RequestChanges => "REQUEST_CHANGES",
        ReviewKind::Comment => "COMMENT",
    };
    let comments: Vec<Value> = review
        .comments
        .iter()
        .map(|comment| {
            comment_fields(
                &comment.path,
                comment.side,
                comment.lines.end,
                &comment.body,
            )
        })
        .collect();
    submit(
        api,
        pull,
        &json!({ "event": event, "commit_id": review.commit, "body": review.body, "comments": comments }),
    )
}

fn submit(api: &GiteaApi, pull: &Pull, request: &Value) -> WriteResult<Comment> {
    let reply = api
        .client
        .write(&Method::POST, &pull_route(pull, "/reviews"), request)?;
    Ok(decode_created::<GiteaReview>(reply)?.into_comment(api))
}

/// A reply is a review with one comment, on the thread's line. The caller has made sure that no review is pending.
pub fn reply(api: &GiteaApi, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
    submit(
        api,
        pull,
        &reply_request(api, pull, thread, body).map_err(WriteError::Refused)?,
    )
}

fn reply_request(api: &GiteaApi, pull: &Pull, thread: u64, body: &str) -> Result<Value> {
    let first = threaded_comments(api, pull)?
        .into_iter()
        .find(|line| line.comment.id == Some(thread));
    let Some((Anchor::Lines(path, side, lines), first)) =
        first.map(|first| (first.comment.anchor(), first))
    else {
        return Err(Error::unfinished("the thread is gone, or is on no line"));
    };
    let head = read_pull(&api.client, &pull.repo, pull.number)?.head.sha;
    let mut line = lines.end;
    let mut commit = first.comment.commit;
    // Gitea counts the line in the head, whichever commit the review names.
    if side == Side::New && commit.as_ref() != Some(&head) {
        let file = api.client.download(&format!(
            "/repos/{}/raw/{}?ref={head}",
            pull.repo,
            escape(&path)
        ))?;
        line = line_with(&String::from_utf8_lossy(&file), &first.code, line).ok_or_else(|| {
            Error::unfinished(
                "Gitea would put the reply on other code, since the thread's line has changed",
            )
            .hint("Reply in the browser.")
        })?;
        commit = Some(head);
    }
    let comments = [comment_fields(&path, side, line, body)];
    Ok(json!({ "event": "COMMENT", "commit_id": commit, "comments": comments }))
}

/// `line` if it still has `code`, or else the one other line that has it.
fn line_with(text: &str, code: &str, line: u32) -> Option<u32> {
    let numbers: Vec<u32> = (1..)
        .zip(text.lines())
        .filter(|(_, text)| *text == code)
        .map(|(number, _)| number)
        .collect();
    match numbers[..] {
        [only] => Some(only),
        _ => numbers.contains(&line).then_some(line),
    }
}
