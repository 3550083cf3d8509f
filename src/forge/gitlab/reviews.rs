//! Posting a review: its comments and its body become draft notes, which are then published together.

use std::time::Duration;

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::discussions::sorted_notes;
use super::merge_requests::{MergeRequest, diffs, request_route};
use super::notes::{GitlabApi, draft_text, without_quick_actions};
use super::positions::position_of;
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, ForgeHandle, ReviewState};
use crate::domain::marker::{Marker, last_line};
use crate::domain::review::{NewReview, ReviewKind};
use crate::error::{Error, Result};
use crate::forge::http::{Client, items_of};
use crate::forge::types::{WriteError, WriteResult};

/// GitLab works on a request for this long, whether or not anyone still waits for the answer.
const REQUEST_SECONDS: u32 = 60;

#[derive(Deserialize)]
struct DraftNote {
    id: u64,
    note: String,
}

fn draft_notes(client: &Client, pull: &Pull) -> Result<Vec<DraftNote>> {
    Ok(client.list(&request_route(pull, "/draft_notes"))?)
}

/// The viewer's draft notes.
pub fn pending_comments(client: &Client, pull: &Pull, viewer: &str) -> Result<Vec<Comment>> {
    let comment_of = |draft: DraftNote| Comment {
        id: Some(draft.id),
        author: viewer.into(),
        body: draft.note,
        ..Comment::default()
    };
    Ok(draft_notes(client, pull)?
        .into_iter()
        .map(comment_of)
        .collect())
}

/// Stands for the viewer's draft notes, if there are any. Each keeps its own position, so they suit any head.
pub fn pending_review(client: &Client, pull: &Pull, viewer: &str) -> Result<Option<Comment>> {
    let Some(first) = pending_comments(client, pull, viewer)?.into_iter().next() else {
        return Ok(None);
    };
    Ok(Some(Comment {
        handle: Some(ForgeHandle("drafts".into())),
        state: Some(ReviewState::Pending),
        commit: client.get::<MergeRequest>(&request_route(pull, ""))?.sha,
        body: String::new(),
        ..first
    }))
}

/// Deletes the draft notes whose text `is_unwanted`.
pub fn delete_drafts(
    client: &Client,
    pull: &Pull,
    is_unwanted: impl Fn(&str) -> bool,
) -> WriteResult<()> {
    let read = || draft_notes(client, pull).map_err(WriteError::Refused);
    let drafts = read()?;
    // With a review's body among them, an earlier try may be publishing them now. They go only when it has finished.
    if drafts
        .iter()
        .any(|draft| Marker::Review.key_in(&draft.note).is_some())
    {
        for _ in 0..REQUEST_SECONDS {
            std::thread::sleep(Duration::from_secs(1));
            if read()?.len() != drafts.len() {
                return Err(WriteError::Unknown(Error::unfinished(
                    "an earlier try has just been published",
                )));
            }
        }
    }
    for draft in drafts {
        if is_unwanted(&draft.note) {
            client.write(
                &Method::DELETE,
                &request_route(pull, &format!("/draft_notes/{}", draft.id)),
                &Value::Null,
            )?;
        }
    }
    Ok(())
}

/// This also publishes the viewer's other draft notes.
///
/// The body is the last draft, and the approval comes before publishing. So once the body can be seen, all is done.
pub fn create(
    api: &GitlabApi,
    pull: &Pull,
    review: &NewReview,
    viewer: &str,
) -> WriteResult<Comment> {
    let client = &api.client;
    let drafts = drafts_for(client, pull, review)?;
    delete_drafts(client, pull, |text| Marker::Review.key_in(text).is_some())?;
    for draft in &drafts {
        client.write(&Method::POST, &request_route(pull, "/draft_notes"), draft)?;
    }
    set_approval(client, pull, review, viewer)?;

    // GitLab reads this from version 19.2 on, and an older one ignores it.
    let request = match review.kind {
        ReviewKind::RequestChanges => json!({ "reviewer_state": "requested_changes" }),
        ReviewKind::Approve | ReviewKind::Comment => Value::Null,
    };
    let published = client.write(
        &Method::POST,
        &request_route(pull, "/draft_notes/bulk_publish"),
        &request,
    );
    published.map_err(|failure| match review.kind {
        ReviewKind::Approve => {
            WriteError::from(failure).map(|error| error.context("your approval was given"))
        }
        _ => failure.into(),
    })?;
    published_review(api, pull, review, viewer)
}

/// The request for each draft note.
fn drafts_for(client: &Client, pull: &Pull, review: &NewReview) -> WriteResult<Vec<Value>> {
    let mut drafts = Vec::new();
    if !review.comments.is_empty() {
        let moved =
            || WriteError::Stale(Error::unfinished("the head moved, so nothing was posted"));
        let files = diffs(client, &pull.repo, pull.number).map_err(WriteError::Refused)?;
        let request: MergeRequest = client
            .get(&request_route(pull, ""))
            .map_err(|failure| WriteError::Refused(failure.error))?;
        let refs = request
            .diff_refs
            .filter(|refs| refs.head_sha.as_ref() == Some(&review.commit))
            .ok_or_else(moved)?;
        for comment in &review.comments {
            let position = position_of(comment, &files, &refs).ok_or_else(moved)?;
            drafts.push(json!({ "note": draft_text(comment), "position": position }));
        }
    }
    drafts.push(json!({ "note": without_quick_actions(&review.body) }));
    Ok(drafts)
}

/// Approves, or for a request for changes takes an earlier approval back. GitLab refuses to do either twice.
fn set_approval(client: &Client, pull: &Pull, review: &NewReview, viewer: &str) -> WriteResult<()> {
    if review.kind == ReviewKind::Comment {
        return Ok(());
    }
    let approvals: Value = client
        .get(&request_route(pull, "/approvals"))
        .map_err(|failure| WriteError::Refused(failure.error))?;
    let has_approved = items_of(&approvals["approved_by"])
        .iter()
        .any(|approval| approval["user"]["username"] == viewer);
    let (action, request) = match (review.kind, has_approved) {
        (ReviewKind::Approve, false) => ("/approve", json!({ "sha": review.commit })),
        (ReviewKind::RequestChanges, true) => ("/unapprove", Value::Null),
        _ => return Ok(()),
    };
    match client.write(&Method::POST, &request_route(pull, action), &request) {
        Ok(_) => Ok(()),
        Err(failure) if failure.has_status(StatusCode::UNAUTHORIZED) => Err(WriteError::Refused(
            Error::unfinished("GitLab does not let you approve this merge request")
                .hint("Choose the verdict COMMENT."),
        )),
        Err(failure) => Err(failure.into()),
    }
}

/// GitLab drops a draft whose position it cannot use, and says nothing. Such a comment is posted again on no line.
fn published_review(
    api: &GitlabApi,
    pull: &Pull,
    review: &NewReview,
    viewer: &str,
) -> WriteResult<Comment> {
    let notes = sorted_notes(api, pull).map_err(WriteError::Unknown)?;
    let is_copy = |posted: &Comment, body: &str| {
        posted.is_by(viewer) && last_line(&posted.body) == last_line(body)
    };
    for comment in &review.comments {
        if !notes
            .inline
            .iter()
            .chain(&notes.general)
            .any(|posted| is_copy(posted, &comment.body))
        {
            let place = format!("{}:{}", comment.path, comment.lines).replace(['`', '\n'], "'");
            let body = format!("At `{place}`:\n\n{}", comment.body);
            api.write_note(
                &Method::POST,
                &request_route(pull, "/notes"),
                &body,
                &pull.url,
            )?;
        }
    }
    let posted = notes
        .reviews
        .into_iter()
        .rfind(|posted| is_copy(posted, &review.body));
    posted.ok_or_else(|| {
        WriteError::Unknown(Error::unfinished(
            "GitLab does not show the review that it accepted",
        ))
    })
}
