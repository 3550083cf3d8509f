//! Finding the sticky comment among a pull request's comments. Anyone can post text that looks like it.

use crate::domain::change::Pull;
use crate::domain::conversation::Comment;
use crate::domain::unattended::StickyComment;
use crate::forge::Forge;
use crate::render::sticky;

/// The last sticky comment that a workflow, the viewer or someone with write access wrote, and its data.
pub(super) fn find_sticky<'a>(
    forge: &dyn Forge,
    pull: &Pull,
    comments: &'a [Comment],
) -> Option<(&'a Comment, StickyComment)> {
    for comment in comments.iter().rev() {
        if let Some(data) = sticky::read(&comment.body)
            && has_trusted_author(forge, pull, comment)
        {
            return Some((comment, data));
        }
    }
    None
}

/// An author whom the forge cannot be asked about is not trusted. A token that only reads may not ask.
fn has_trusted_author(forge: &dyn Forge, pull: &Pull, comment: &Comment) -> bool {
    let is_by_workflow = forge.ci().is_some_and(|ci| comment.is_by(ci.account()));
    if is_by_workflow || forge.viewer().is_ok_and(|viewer| comment.is_by(viewer)) {
        return true;
    }
    forge
        .can_write(&pull.repo, &comment.author)
        .unwrap_or_else(|error| {
            tracing::debug!(%error, "skipped a sticky comment whose author's access is unknown");
            false
        })
}
