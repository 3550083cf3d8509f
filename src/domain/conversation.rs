//! What people, bots and checks have said on a pull request.

use crate::error::Error;
use serde::{Deserialize, Serialize};

use super::anchor::Anchor;
use super::change::Commit;
use super::ids::CommitId;

/// A forge's own name for a comment, a thread or a pull request. Only that forge can interpret it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ForgeHandle(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum ReviewState {
    Approved,
    #[strum(to_string = "changes requested")]
    ChangesRequested,
    Commented,
    Dismissed,
    /// Begun and not yet submitted. Only its author can see it.
    Pending,
}

/// The code that an inline comment is on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommentPlace {
    /// Its lines are counted in [`Comment::commit`].
    pub anchor: Anchor,
    /// Whether a push has changed those lines since.
    pub is_outdated: bool,
}

/// A review, an inline comment, or a comment on a whole pull request or issue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    /// A comment that was imported from a file may have no id.
    pub id: Option<u64>,
    pub handle: Option<ForgeHandle>,
    /// A login.
    pub author: String,
    pub is_by_bot: bool,
    pub body: String,
    pub url: Option<String>,
    /// In RFC 3339 and UTC, so that the text sorts by time.
    pub created_at: Option<String>,
    /// Only a review has a state.
    pub state: Option<ReviewState>,
    /// Only an inline comment has a place.
    pub place: Option<CommentPlace>,
    /// The commit that a review or an inline comment is about.
    pub commit: Option<CommitId>,
    /// The id of the comment that this one answers.
    pub reply_to: Option<u64>,
}

impl Comment {
    pub fn author(&self) -> &str {
        &self.author
    }

    pub fn text(&self) -> &str {
        &self.body
    }

    pub fn is_by(&self, login: &str) -> bool {
        self.author.eq_ignore_ascii_case(login)
    }

    pub fn is_by_bot(&self) -> bool {
        self.is_by_bot
    }

    pub fn is_pending(&self) -> bool {
        self.state == Some(ReviewState::Pending)
    }

    /// The code that it is on, or else the whole change.
    pub fn anchor(&self) -> Anchor {
        match &self.place {
            Some(place) => place.anchor.clone(),
            None => Anchor::Change,
        }
    }
}

/// An inline comment and the replies to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thread {
    /// Needed to resolve the thread. `None` if the forge cannot do that, or the threads' states could not be read.
    pub handle: Option<ForgeHandle>,
    pub is_resolved: bool,
    /// Where its code is at the current head.
    pub anchor: Anchor,
    /// Whether that code differs from what the first comment was written on.
    #[serde(default)]
    pub code_changed: bool,
    /// Never empty.
    pub comments: Vec<Comment>,
}

impl Thread {
    /// The id of its first comment.
    pub fn id(&self) -> u64 {
        self.comments[0].id.unwrap_or_default()
    }

    /// Whether anyone but a bot has written in it.
    pub fn has_people(&self) -> bool {
        self.comments.iter().any(|comment| !comment.is_by_bot)
    }
}

/// From best to worst, so that the maximum is the state of several checks together.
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// The job in the forge's own CI, whose log can be read.
    pub job: Option<u64>,
    pub summary: String,
}

impl Check {
    /// Stands for checks that could not be read, so that they are never taken as passing.
    pub fn unreadable(name: &str, error: &Error) -> Self {
        Self {
            name: name.into(),
            state: CheckState::Unknown,
            job: None,
            summary: error.to_string(),
        }
    }
}

/// The worst state among `checks`.
pub fn overall(checks: &[Check]) -> CheckState {
    checks
        .iter()
        .map(|check| check.state)
        .max()
        .unwrap_or(CheckState::None)
}

/// An issue that merging the pull request would close.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkedIssue {
    pub number: u64,
    pub title: String,
    pub body: String,
    /// In the forge's own words. It is only shown.
    pub state: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub issues: Vec<LinkedIssue>,
    pub commits: Vec<Commit>,
    pub checks: Vec<Check>,
    /// Reviews, and comments on the whole pull request, oldest first.
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    /// What could not be read, and why.
    pub gaps: Vec<String>,
}
