//! Notes, and the ways in which GitLab's Markdown differs from the one that Tribunal reads and writes.

use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::merge_requests::GitlabUser;
use super::positions::NotePosition;
use crate::domain::anchor::{Anchor, Lines, Side};
use crate::domain::conversation::{Comment, CommentPlace, ForgeHandle};
use crate::domain::pattern::pattern;
use crate::domain::review::InlineComment;
use crate::forge::accounts::is_bot;
use crate::forge::http::{Client, decode_created};
use crate::forge::types::WriteResult;

const ZERO_WIDTH_SPACE: &str = "\u{200b}";

/// A connection, and what is needed to read its replies.
pub struct GitlabApi {
    pub client: Client,
    pub bots: Vec<String>,
}

#[derive(Deserialize)]
pub struct Note {
    pub id: u64,
    pub body: String,
    author: Option<GitlabUser>,
    created_at: Timestamp,
    /// GitLab wrote it, to record an event.
    #[serde(default)]
    pub system: bool,
    pub position: Option<NotePosition>,
    #[serde(default)]
    pub resolvable: bool,
    #[serde(default)]
    pub resolved: Option<bool>,
}

impl GitlabApi {
    /// `page` is the URL of the merge request or issue that the note is on.
    pub fn comment(&self, note: &Note, page: &str) -> Comment {
        let author = note
            .author
            .as_ref()
            .map_or("ghost", |author| &author.username);
        let mut comment = Comment {
            id: Some(note.id),
            handle: Some(ForgeHandle(note.id.to_string())),
            author: author.into(),
            is_by_bot: is_bot(author, &self.bots),
            body: note.body.clone(),
            url: Some(format!("{page}#note_{}", note.id)),
            created_at: Some(format!("{:.3}", note.created_at)),
            ..Comment::default()
        };
        if let Some(position) = &note.position
            && let Some(anchor) = position.anchor()
        {
            let (body, anchor) = with_plain_suggestion(&note.body, anchor);
            comment.body = body;
            comment.place = Some(CommentPlace {
                anchor,
                is_outdated: false,
            });
            comment.commit = position.head_sha.clone();
        }
        comment
    }

    /// Creates or edits the note at `route`.
    pub fn write_note(
        &self,
        method: &Method,
        route: &str,
        body: &str,
        page: &str,
    ) -> WriteResult<Comment> {
        let reply = self.client.write(
            method,
            route,
            &json!({ "body": without_quick_actions(body) }),
        )?;
        Ok(self.comment(&decode_created(reply)?, page))
    }
}

/// GitLab's suggestion replaces lines around the comment's last line. Tribunal's replaces the comment's own lines.
fn with_plain_suggestion(body: &str, anchor: Anchor) -> (String, Anchor) {
    let fence = pattern!(r"(?m)^( *`{3,}suggestion)(?::-(\d{1,4})\+(\d{1,4}))?");
    let (Some(found), Anchor::Lines(path, Side::New, lines)) = (fence.captures(body), &anchor)
    else {
        return (body.into(), anchor);
    };
    let count = |group: usize| {
        found
            .get(group)
            .and_then(|digits| digits.as_str().parse().ok())
            .unwrap_or(0)
    };
    let replaced = Lines::new(
        lines.end.saturating_sub(count(2)),
        lines.end.saturating_add(count(3)),
    );
    (
        fence.replace(body, "$1").into(),
        Anchor::Lines(path.clone(), Side::New, replaced),
    )
}

/// The comment's text, with a suggestion that says how many lines above the last one it replaces.
///
/// If a quick action has to be broken, the suggestion is shown as plain code, since it may no longer be exact.
pub fn draft_text(comment: &InlineComment) -> String {
    let text = without_quick_actions(&comment.body);
    let above = comment.lines.end - comment.lines.start;
    let fence = if text == comment.body {
        format!("${{0}}:-{above}+0")
    } else {
        "$1".into()
    };
    pattern!(r"(?m)^(`{3,})suggestion$")
        .replace_all(&text, fence)
        .into()
}

/// GitLab carries out a line such as `/merge` or `/approve` in the name of whoever posts it.
///
/// Such a line is broken in code too, because GitLab's idea of what is code differs from CommonMark's.
pub fn without_quick_actions(text: &str) -> String {
    let quick_action = pattern!(r"(?m)^/\w+(?:\s|$)");
    quick_action
        .replace_all(&text.replace('\r', ""), format!("{ZERO_WIDTH_SPACE}${{0}}"))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_in_the_shape_of_a_quick_action_is_broken() {
        let text = "/close\n/label x\na/b\n>>>\n```\n>>>\n/merge\n```\n/bin/sh\n// comment";
        assert_eq!(
            without_quick_actions(text).replace(ZERO_WIDTH_SPACE, "_"),
            "_/close\n_/label x\na/b\n>>>\n```\n>>>\n_/merge\n```\n/bin/sh\n// comment"
        );
    }

    #[test]
    fn a_suggestion_brings_the_lines_that_it_replaces() {
        let cases = [
            ("```suggestion:-2+1\nx\n```", "a.py:8-11"),
            ("```suggestion\nx\n```", "a.py:10"),
        ];
        for (body, expected) in cases {
            let (body, anchor) = with_plain_suggestion(body, Anchor::parse("a.py:9-10"));
            assert_eq!(
                (&*body, anchor),
                ("```suggestion\nx\n```", Anchor::parse(expected))
            );
        }
    }
}
