//! Posting a verdict, in three steps.
//!
//! [`Case::gather`](super::Case::gather) reads the [`Ground`]: everything that a post depends on. [`Plan::new`] is
//! pure, and turns that and the maintainer's [`Draft`] into the exact writes. [`Case::post`](super::Case::post)
//! gathers and plans once more under a lock, and sends each write at most once.

mod context;
mod journal;
mod neighbours;
mod plan;
mod send;

pub use self::context::draft;
pub use self::context::gather;
pub use self::context::keep_draft;
pub(super) use self::context::require_seen_head;
pub use self::send::post;
pub use self::send::send;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use self::context::{PostCheck, PostContext};
pub use self::journal::Receipt;
pub(super) use self::journal::{SentWrite, WriteJournal};
pub use self::plan::{ForgeWrite, PostOption, PostPlan};
pub use self::send::Posted;
use crate::domain::ids::FindingId;
use crate::domain::verdict::Verdict;

/// The maintainer's choices for a post.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// Never stored, so that an approval is always chosen afresh.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
    pub summary: Option<String>,
    pub guidance: Option<String>,
    /// Escalated findings that file no issue.
    pub no_issue: BTreeSet<FindingId>,
    /// Security findings that may be made public.
    pub publish: BTreeSet<FindingId>,
    /// Answer and resolve the bots' threads of dropped findings.
    #[serde(skip)]
    pub answer_dropped: bool,
    #[serde(skip)]
    pub join_pending: bool,
}
