//! What people, bots and checks have said on a pull request.

use serde::{Deserialize, Serialize};

use super::anchor::{Anchor, Side};
use super::change::Commit;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub login: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// An inline comment, a review or an issue comment, in the shape of GitHub's REST replies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub id: Option<u64>,
    pub node_id: Option<String>,
    pub user: Option<User>,
    pub body: Option<String>,
    pub html_url: Option<String>,
    #[serde(alias = "submitted_at")]
    pub created_at: Option<String>,
    /// Only a review has one.
    pub state: Option<String>,
    /// Only an inline comment has the field, and even there it can be null.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub line: Option<u32>,
    pub start_line: Option<u32>,
    pub original_line: Option<u32>,
    pub original_start_line: Option<u32>,
    pub side: Option<String>,
    pub subject_type: Option<String>,
    pub commit_id: Option<String>,
    pub original_commit_id: Option<String>,
    pub in_reply_to_id: Option<u64>,
    pub pull_request_review_id: Option<u64>,
}

fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(from).map(|path: Option<String>| Some(path.unwrap_or_default()))
}

impl Comment {
    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("ghost", |user| &user.login)
    }

    pub fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub fn is_by(&self, login: &str) -> bool {
        self.author().eq_ignore_ascii_case(login)
    }

    pub fn is_by_bot(&self) -> bool {
        let is_bot = |user: &User| {
            user.kind.as_deref() == Some("Bot")
                || user.login.ends_with("[bot]")
                || user.login == "Copilot"
        };
        self.user.as_ref().is_some_and(is_bot)
    }

    pub fn is_pending(&self) -> bool {
        self.state.as_deref() == Some("PENDING")
    }

    /// Whether a push has changed the lines that it was made on.
    pub fn is_outdated(&self) -> bool {
        self.line.is_none() && self.original_line.is_some()
    }

    /// Its place, and the commit that the lines count in.
    pub fn place(&self) -> (Anchor, Option<String>) {
        let (start, end, commit) = match self.subject_type.as_deref() {
            Some("file") => (None, None, &self.commit_id),
            _ if self.is_outdated() => (
                self.original_start_line,
                self.original_line,
                &self.original_commit_id,
            ),
            _ => (self.start_line, self.line, &self.commit_id),
        };
        let side = if self.side.as_deref() == Some("LEFT") {
            Side::Old
        } else {
            Side::New
        };
        (
            Anchor::new(self.path.clone(), start, end).on_side(side),
            commit.clone(),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// GraphQL's id, which resolving needs. Unknown if that query failed.
    pub node_id: Option<String>,
    pub is_resolved: bool,
    /// Where it stands at the current head.
    pub anchor: Anchor,
    /// Never empty.
    pub comments: Vec<Comment>,
}

impl Thread {
    pub fn id(&self) -> u64 {
        self.comments[0].id.unwrap_or_default()
    }

    pub fn has_people(&self) -> bool {
        self.comments.iter().any(|comment| !comment.is_by_bot())
    }
}

/// In order of gravity, so that the greatest stands for all.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckState {
    None,
    Skipped,
    Passing,
    #[default]
    Unknown,
    Pending,
    Failing,
}

impl CheckState {
    /// Reads a check run's conclusion or a status's state. A word that is new to us is unknown.
    pub fn from_word(word: &str) -> Self {
        match word.to_lowercase().as_str() {
            "success" => Self::Passing,
            "skipped" | "neutral" => Self::Skipped,
            "failure" | "error" | "timed_out" | "cancelled" | "action_required"
            | "startup_failure" => Self::Failing,
            "pending" | "expected" | "queued" | "in_progress" | "waiting" | "requested" => {
                Self::Pending
            }
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// The Actions job whose log can be read.
    pub job: Option<u64>,
    pub summary: String,
}

pub fn overall(checks: &[Check]) -> CheckState {
    checks
        .iter()
        .map(|check| check.state)
        .max()
        .unwrap_or(CheckState::None)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkedIssue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub state: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub issues: Vec<LinkedIssue>,
    pub commits: Vec<Commit>,
    pub checks: Vec<Check>,
    /// Reviews and issue comments, oldest first.
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    /// What could not be read, and why.
    pub gaps: Vec<String>,
}
