//! Comments in the shape of GitHub's REST replies.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::domain::anchor::{Anchor, Side};
use crate::domain::conversation::{Comment, CommentPlace, ForgeHandle, ReviewState};
use crate::domain::ids::CommitId;
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::http::decode_created;
use crate::forge::types::WriteResult;

/// The login that GitHub shows for a deleted account.
pub const DELETED_ACCOUNT: &str = "ghost";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RestUser {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl RestUser {
    fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot")
            || self.login.ends_with("[bot]")
            || self.login == "Copilot"
    }
}

pub fn login_of(user: Option<RestUser>) -> String {
    user.map_or_else(|| DELETED_ACCOUNT.into(), |user| user.login)
}

/// An inline comment, a review or an issue comment. Any field may be missing, since users import trimmed copies.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RestComment {
    id: Option<u64>,
    node_id: Option<String>,
    user: Option<RestUser>,
    body: Option<String>,
    html_url: Option<String>,
    #[serde(alias = "submitted_at")]
    created_at: Option<String>,
    /// Only a review has a state.
    state: Option<String>,
    /// Only an inline comment has this field, and even there it can be null.
    #[serde(deserialize_with = "null_as_empty")]
    path: Option<String>,
    line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    original_start_line: Option<u32>,
    side: Option<String>,
    subject_type: Option<String>,
    commit_id: Option<CommitId>,
    original_commit_id: Option<CommitId>,
    in_reply_to_id: Option<u64>,
}

/// Keeps a null field apart from a missing one.
fn null_as_empty<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let text = Option::<String>::deserialize(from)?;
    Ok(Some(text.unwrap_or_default()))
}

impl RestComment {
    /// GitHub clears `line` when a push changes the commented lines.
    fn is_outdated(&self) -> bool {
        self.line.is_none() && self.original_line.is_some()
    }

    fn is_on_whole_file(&self) -> bool {
        self.subject_type.as_deref() == Some("file")
    }

    fn place(&self) -> Option<CommentPlace> {
        let path = self.path.clone()?;
        let anchor = if self.is_on_whole_file() {
            Anchor::new(Some(path), None, None)
        } else if self.is_outdated() {
            Anchor::new(Some(path), self.original_start_line, self.original_line)
        } else {
            Anchor::new(Some(path), self.start_line, self.line)
        };
        let side = match self.side.as_deref() {
            Some("LEFT") => Side::Old,
            _ => Side::New,
        };
        Some(CommentPlace {
            anchor: anchor.on_side(side),
            is_outdated: self.is_outdated(),
        })
    }

    fn commit(&self) -> Option<CommitId> {
        if self.is_outdated() && !self.is_on_whole_file() {
            self.original_commit_id.clone()
        } else {
            self.commit_id.clone()
        }
    }
}

fn review_state(word: &str) -> ReviewState {
    match word {
        "APPROVED" => ReviewState::Approved,
        "CHANGES_REQUESTED" => ReviewState::ChangesRequested,
        "DISMISSED" => ReviewState::Dismissed,
        "PENDING" => ReviewState::Pending,
        _ => ReviewState::Commented,
    }
}

impl From<RestComment> for Comment {
    fn from(rest: RestComment) -> Self {
        Self {
            place: rest.place(),
            commit: rest.commit(),
            id: rest.id,
            handle: rest.node_id.map(ForgeHandle),
            is_by_bot: rest.user.as_ref().is_some_and(RestUser::is_bot),
            author: login_of(rest.user),
            body: rest.body.unwrap_or_default(),
            url: rest.html_url,
            created_at: rest.created_at,
            state: rest.state.as_deref().map(review_state),
            reply_to: rest.in_reply_to_id,
        }
    }
}

pub fn list_comments(client: &Client, route: &str) -> Result<Vec<Comment>> {
    let comments: Vec<RestComment> = client.list(route)?;
    Ok(comments.into_iter().map(Comment::from).collect())
}

/// The comment in the reply to a successful write.
pub fn created_comment(reply: Value) -> WriteResult<Comment> {
    decode_created::<RestComment>(reply).map(Comment::from)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(value: Value) -> Comment {
        serde_json::from_value::<RestComment>(value).unwrap().into()
    }

    #[test]
    fn a_comment_is_placed_in_the_commit_where_its_lines_count() {
        let cases = [
            (
                json!({ "path": "a", "start_line": 2, "line": 3 }),
                Some("a:2-3"),
                "new",
            ),
            (
                json!({ "path": "a", "original_line": 7 }),
                Some("a:7"),
                "old",
            ),
            (
                json!({ "path": "a", "line": 1, "subject_type": "file" }),
                Some("a"),
                "new",
            ),
            (json!({ "state": "APPROVED" }), None, "new"),
        ];
        for (mut value, anchor, commit) in cases {
            value["commit_id"] = "new".into();
            value["original_commit_id"] = "old".into();
            let comment = read(value);
            let found = comment.place.map(|place| place.anchor.to_string());
            assert_eq!(found.as_deref(), anchor);
            assert_eq!(comment.commit, Some(CommitId::new(commit)));
        }
    }

    #[test]
    fn bots_and_deleted_accounts_are_recognised() {
        let cases = [
            (json!({ "login": "ann", "type": "User" }), "ann", false),
            (json!({ "login": "lint[bot]" }), "lint[bot]", true),
            (json!({ "login": "Copilot" }), "Copilot", true),
            (Value::Null, "ghost", false),
        ];
        for (user, author, is_bot) in cases {
            let comment = read(json!({ "user": user }));
            assert_eq!((comment.author(), comment.is_by_bot), (author, is_bot));
        }
    }
}
