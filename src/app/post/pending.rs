//! The maintainer's pending review: one that they began in the browser, or one that a stopped post has left.

use std::time::Duration;

use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::marker::contains_marker;
use crate::error::{Error, Result};
use crate::forge::{Forge, PendingReview, WriteError, WriteResult};

/// A forge that is still adding comments to a review adds one within this time.
const SETTLING_TIME: Duration = Duration::from_millis(1_500);

#[derive(PartialEq)]
pub(super) struct PendingWithComments {
    pub review: PendingReview,
    pub comments: Vec<Comment>,
}

impl PendingWithComments {
    /// The viewer's pending review among `reviews`, if the forge gave a way to refer to it.
    pub fn among(reviews: &[Comment], forge: &dyn Forge, pull: &Pull) -> Result<Option<Self>> {
        let viewer = forge.viewer()?;
        let pending = reviews
            .iter()
            .find(|review| review.is_pending() && review.is_by(viewer));
        let Some(Comment {
            id: Some(id),
            handle: Some(handle),
            body,
            commit,
            ..
        }) = pending.cloned()
        else {
            return Ok(None);
        };
        let mut comments = forge.pending_comments(pull, id)?;
        // Gitea lists them in another order each time, and two readings are compared.
        comments.sort_by_key(|comment| comment.id);
        let review = PendingReview {
            id,
            handle,
            body,
            commit,
            comment_count: comments.len(),
        };
        Ok(Some(Self { review, comments }))
    }

    /// Whether Tribunal wrote all of it, so that nothing of the maintainer's is lost with it.
    pub fn is_left_over(&self) -> bool {
        let has_own_body =
            !self.review.body.trim().is_empty() && !contains_marker(&self.review.body);
        !has_own_body
            && !self.comments.is_empty()
            && self
                .comments
                .iter()
                .all(|comment| contains_marker(&comment.body))
    }
}

/// Makes sure that no review is pending, since some forges would publish it together with the next one.
pub(super) fn clear_pending(forge: &dyn Forge, pull: &Pull) -> WriteResult<()> {
    let read = || {
        let pending = forge
            .reviews(pull)
            .and_then(|reviews| PendingWithComments::among(&reviews, forge, pull));
        pending.map_err(WriteError::Refused)
    };
    let Some(pending) = read()? else {
        return Ok(());
    };
    if !pending.is_left_over() {
        let problem = format!(
            "you have a pending review, which {} would publish or refuse",
            forge.name()
        );
        return Err(WriteError::Stale(
            Error::unfinished(problem).hint("Finish it in the browser, or join it in a post."),
        ));
    }
    std::thread::sleep(SETTLING_TIME);
    if read()?.as_ref() != Some(&pending) {
        return Err(WriteError::Unknown(Error::unfinished(
            "an earlier try is still being carried out",
        )));
    }
    forge.discard_pending(pull, &pending.review)
}
