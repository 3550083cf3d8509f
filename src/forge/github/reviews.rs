//! Writing reviews, and replying to and resolving their threads.

use http::Method;
use octocrab::models::pulls::ReviewAction;
use serde_json::{Value, json};

use super::comments::created_comment;
use super::graphql;
use super::pulls::pull_route;
use crate::domain::anchor::Side;
use crate::domain::change::Pull;
use crate::domain::conversation::{Comment, ForgeHandle};
use crate::domain::review::{InlineComment, NewReview, ReviewKind};
use crate::forge::http::Client;
use crate::forge::types::{PendingReview, WriteResult};

fn event(kind: ReviewKind) -> ReviewAction {
    match kind {
        ReviewKind::Approve => ReviewAction::Approve,
        ReviewKind::RequestChanges => ReviewAction::RequestChanges,
        ReviewKind::Comment => ReviewAction::Comment,
    }
}

/// An inline comment as JSON. REST and GraphQL differ only in the names of the fields for a range's start.
fn comment_fields(
    comment: &InlineComment,
    start_line_field: &str,
    start_side_field: &str,
) -> Value {
    let side = match comment.side {
        Side::Old => "LEFT",
        Side::New => "RIGHT",
    };
    let mut fields = json!({
        "path": comment.path,
        "line": comment.lines.end,
        "side": side,
        "body": comment.body,
    });
    // GitHub refuses a range that starts on its last line.
    if comment.is_on_range() {
        fields[start_line_field] = comment.lines.start.into();
        fields[start_side_field] = side.into();
    }
    fields
}

pub fn create(client: &Client, pull: &Pull, review: &NewReview) -> WriteResult<Comment> {
    let comments: Vec<Value> = review
        .comments
        .iter()
        .map(|comment| comment_fields(comment, "start_line", "start_side"))
        .collect();
    let request = json!({
        "commit_id": review.commit,
        "event": event(review.kind),
        "body": review.body,
        "comments": comments,
    });
    created_comment(client.write(&Method::POST, &pull_route(pull, "/reviews"), &request)?)
}

pub fn submit_with_pending(
    client: &Client,
    pull: &Pull,
    review: &NewReview,
    pending: &PendingReview,
) -> WriteResult<Comment> {
    for comment in &review.comments {
        let mut input = comment_fields(comment, "startLine", "startSide");
        input["pullRequestReviewId"] = json!(pending.handle);
        graphql::mutate(
            client,
            include_str!("queries/add-thread.graphql"),
            &input,
            "/addPullRequestReviewThread/thread",
        )?;
    }
    let route = pull_route(pull, &format!("/reviews/{}/events", pending.id));
    let request = json!({ "event": event(review.kind), "body": review.body });
    created_comment(client.write(&Method::POST, &route, &request)?)
}

pub fn reply(client: &Client, pull: &Pull, thread: u64, body: &str) -> WriteResult<Comment> {
    let route = pull_route(pull, &format!("/comments/{thread}/replies"));
    created_comment(client.write(&Method::POST, &route, &json!({ "body": body }))?)
}

pub fn resolve(client: &Client, thread: &ForgeHandle) -> WriteResult<()> {
    graphql::mutate(
        client,
        include_str!("queries/resolve.graphql"),
        &json!({ "threadId": thread }),
        "/resolveReviewThread/thread",
    )
}
