//! The parts that several of Gitea's replies share.

use jiff::Timestamp;
use serde::Deserialize;

use crate::domain::conversation::{Comment, ForgeHandle};
use crate::forge::accounts::is_bot;
use crate::forge::http::Client;

/// A connection, and what is needed to read its replies.
pub struct GiteaApi {
    pub client: Client,
    pub bots: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct GiteaUser {
    pub login: String,
}

pub fn login_of(user: Option<&GiteaUser>) -> String {
    user.map_or("Ghost", |user| &user.login).into()
}

/// What a review, an inline comment and an issue's comment all have.
#[derive(Clone, Deserialize)]
pub struct GiteaComment {
    pub id: u64,
    user: Option<GiteaUser>,
    #[serde(default)]
    body: String,
    html_url: Option<String>,
    /// In the server's own time zone.
    #[serde(alias = "submitted_at")]
    created_at: Option<Timestamp>,
}

impl GiteaApi {
    pub fn comment(&self, comment: GiteaComment) -> Comment {
        let author = login_of(comment.user.as_ref());
        Comment {
            id: Some(comment.id),
            handle: Some(ForgeHandle(comment.id.to_string())),
            is_by_bot: is_bot(&author, &self.bots),
            author,
            body: comment.body,
            url: comment.html_url,
            created_at: comment.created_at.map(|time| time.to_string()),
            ..Comment::default()
        }
    }
}
