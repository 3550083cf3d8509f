//! The slots that several use cases share. A slot is a kind of stored value that is replaced, not appended to.
//!
//! Each is scoped by a change's key, unless it says otherwise. A slot that only one use case needs is declared there.

use crate::domain::ids::FindingId;
use crate::domain::progress::FindingReply;
use crate::domain::rule::ToolRule;
use crate::error::Result;
use crate::store::Store;
use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::viewing::typing::Typing;
use crate::domain::backlog::Undecided;
use crate::domain::change::{Change, PullState};
use crate::domain::conversation::{CheckState, Conversation};
use crate::domain::ids::CommitId;
use crate::store::Slot;
use crate::verify::Proof;

/// The change as the maintainer last viewed or decided on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub head: CommitId,
    pub base_name: String,
    pub base_tip: CommitId,
    pub state: Option<PullState>,
    /// A digest of the title and description.
    pub description: String,
    /// Unknown until the conversation has been read: the checks, and a digest of the linked issues.
    pub context: Option<(CheckState, String)>,
}

/// The commits of the maintainer's last review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastReview {
    pub base: Option<CommitId>,
    pub head: CommitId,
}

/// The commits at which Tribunal's checks last ran, and their earlier findings that they no longer raise there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub base: CommitId,
    pub head: CommitId,
    pub withdrawn: Vec<FindingId>,
}

pub const SEEN: Slot<Seen> = Slot::new("seen");
pub const REVIEWED: Slot<LastReview> = Slot::new("reviewed");
/// Keyed by path: the version of the file that was viewed.
pub const VIEWED: Slot<String> = Slot::new("viewed");
/// Drafts, keyed by their names.
pub const TYPING: Slot<Typing> = Slot::new("typing");
/// Keyed by finding.
pub const PROOFS: Slot<Proof> = Slot::new("proof");
/// Keyed by the name of a review or a run: the head at which it did not finish, and why.
pub const UNFINISHED: Slot<(CommitId, String)> = Slot::new("unfinished");

/// A pull request as last read, and the repository that has its commits.
pub const PULL: Slot<(Change, PathBuf)> = Slot::cache("pull");
pub const CONVERSATION: Slot<Conversation> = Slot::cache("conversation");
pub const CHECKED: Slot<Checked> = Slot::cache("checks-run");
pub const UNDECIDED: Slot<Undecided> = Slot::cache("undecided");

/// A local change's merge base and head, when something was last stored for it.
pub const LAST_WRITTEN_AT: Slot<(CommitId, CommitId)> = Slot::new("written-at");
/// Scoped by a clone's id or by a forge's repository, and keyed by the rule.
pub const MUTED: Slot<ToolRule> = Slot::new("muted");

/// The findings that the maintainer's reviews have named.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PostedFindings {
    pub posted: BTreeSet<FindingId>,
    /// Those of them that were in a request for changes. `None` if no request stands.
    pub requested: Option<BTreeSet<FindingId>>,
}

pub const POSTED: Slot<PostedFindings> = Slot::new("posted");
/// What was said to a finding with `tribunal answer`. Its name starts with the finding's id.
pub const ANSWERS: Slot<(FindingId, FindingReply)> = Slot::new("reply");

/// A thread on the forge, cut down to what a finding shows of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThreadReplies {
    pub thread: u64,
    /// The maintainer's finding that began it, if one did.
    pub posted_finding: Option<FindingId>,
    pub replies: Vec<FindingReply>,
}

pub const THREAD_REPLIES: Slot<Vec<ThreadReplies>> = Slot::cache("thread-replies");

pub fn muted_rules(store: &Store, scopes: &[String]) -> Result<BTreeSet<ToolRule>> {
    let mut rules = BTreeSet::new();
    for scope in scopes {
        rules.extend(
            store
                .all(&MUTED, scope)?
                .into_iter()
                .map(|stored| stored.value),
        );
    }
    Ok(rules)
}
