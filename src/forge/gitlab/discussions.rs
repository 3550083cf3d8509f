//! Reading a merge request's discussions, and replying to and resolving them.
//!
//! GitLab's API has no reviews. An approval counts as one here, and so does a note that Tribunal posted as one.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::merge_requests::request_route;
use super::notes::{GitlabApi, Note};
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, ForgeHandle, ReviewState};
use crate::domain::ids::CommitId;
use crate::domain::marker::Marker;
use crate::error::{Error, Result};
use crate::forge::http::escape;
use crate::forge::types::{PullLinks, ThreadState, WriteError, WriteResult};

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

/// The diff that one push made.
#[derive(Deserialize)]
struct DiffVersion {
    head_commit_sha: Option<CommitId>,
    created_at: Timestamp,
}

/// The notes of a merge request, each list oldest first.
#[derive(Default)]
pub struct SortedNotes {
    pub reviews: Vec<Comment>,
    pub inline: Vec<Comment>,
    pub general: Vec<Comment>,
}

fn discussions(api: &GitlabApi, pull: &Pull) -> Result<Vec<Discussion>> {
    Ok(api.client.list(&request_route(pull, "/discussions"))?)
}

fn discussion_route(pull: &Pull, discussion: &Discussion) -> String {
    request_route(pull, &format!("/discussions/{}", escape(&discussion.id)))
}

pub fn sorted_notes(api: &GitlabApi, pull: &Pull) -> Result<SortedNotes> {
    let mut sorted = SortedNotes::default();
    for discussion in discussions(api, pull)? {
        let Some(first) = discussion.notes.first() else {
            continue;
        };
        let is_inline = first
            .position
            .as_ref()
            .is_some_and(|position| position.anchor().is_some());
        for note in &discussion.notes {
            let mut comment = api.comment(note, &pull.url);
            comment.reply_to = (note.id != first.id).then_some(first.id);
            if note.system {
                comment.state = review_state(&note.body);
                comment.body.clear();
                sorted
                    .reviews
                    .extend(comment.state.is_some().then_some(comment));
            } else if is_inline {
                sorted.inline.push(comment);
            } else if Marker::Review.key_in(&note.body).is_some() {
                sorted.reviews.push(Comment {
                    state: Some(ReviewState::Commented),
                    ..comment
                });
            } else {
                sorted.general.push(comment);
            }
        }
    }
    for comments in [&mut sorted.reviews, &mut sorted.inline, &mut sorted.general] {
        comments.sort_by_key(|comment| comment.id);
    }
    Ok(sorted)
}

/// `event` is the text of a note that GitLab wrote.
fn review_state(event: &str) -> Option<ReviewState> {
    match event {
        "approved this merge request" => Some(ReviewState::Approved),
        "requested changes" => Some(ReviewState::ChangesRequested),
        _ => None,
    }
}

/// Each review, with the head that the merge request had at its time.
pub fn submitted_reviews(api: &GitlabApi, pull: &Pull) -> Result<Vec<Comment>> {
    let mut reviews = sorted_notes(api, pull)?.reviews;
    if reviews.is_empty() {
        return Ok(reviews);
    }
    let versions: Vec<DiffVersion> = api.client.list(&request_route(pull, "/versions"))?;
    for review in &mut reviews {
        let time: Option<Timestamp> = review
            .created_at
            .as_deref()
            .and_then(|time| time.parse().ok());
        let earlier = versions
            .iter()
            .filter(|version| Some(version.created_at) <= time);
        review.commit = earlier
            .max_by_key(|version| version.created_at)
            .and_then(|version| version.head_commit_sha.clone());
    }
    Ok(reviews)
}

pub fn thread_states(api: &GitlabApi, pull: &Pull) -> Result<PullLinks> {
    let mut links = PullLinks::default();
    for discussion in discussions(api, pull)? {
        let Some(first) = discussion.notes.first() else {
            continue;
        };
        let mut resolvable = discussion.notes.iter().filter(|note| note.resolvable);
        let state = ThreadState {
            handle: first
                .resolvable
                .then(|| ForgeHandle(discussion_route(pull, &discussion))),
            is_resolved: first.resolvable && resolvable.all(|note| note.resolved == Some(true)),
        };
        links
            .threads
            .insert(ForgeHandle(first.id.to_string()), state);
    }
    Ok(links)
}

pub fn reply(api: &GitlabApi, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
    let discussions = discussions(api, pull).map_err(WriteError::Refused)?;
    let discussion = discussions
        .iter()
        .find(|discussion| discussion.notes.iter().any(|note| note.id == thread))
        .ok_or_else(|| WriteError::Refused(Error::unfinished("the thread is gone")))?;
    api.write_note(
        &Method::POST,
        &format!("{}/notes", discussion_route(pull, discussion)),
        body,
        &pull.url,
    )
}

/// A thread's handle is its route.
pub fn resolve(api: &GitlabApi, thread: &ForgeHandle) -> WriteResult<()> {
    api.client.write(
        &Method::PUT,
        &format!("{}?resolved=true", thread.0),
        &Value::Null,
    )?;
    Ok(())
}
