//! The maintainer's choices and words for a post, which are kept until it is sent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::context::PostContext;
use crate::app::open_change::OpenChange;
use crate::config::redact;
use crate::domain::ids::FindingId;
use crate::domain::text::{count, one_line};
use crate::domain::verdict::Verdict;
use crate::error::Result;
use crate::store::Slot;

/// Scoped by a change's key.
const DRAFT: Slot<Draft> = Slot::new("draft");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// `None` takes the suggested verdict. It is never stored, so that an approval is chosen again each time.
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
    /// Resolve the threads of addressed findings.
    #[serde(skip)]
    pub resolve_addressed: bool,
    /// Submit the maintainer's pending review as part of this one.
    #[serde(skip)]
    pub join_pending: bool,
}

/// The stored draft, or an empty one.
pub fn draft(open: &OpenChange) -> Result<Draft> {
    Ok(open.store.get(&DRAFT, open.key(), "")?.unwrap_or_default())
}

pub fn keep_draft(open: &OpenChange, draft: &Draft) -> Result<()> {
    let without_secrets = Draft {
        summary: draft.summary.as_deref().map(|text| redact(text).into()),
        guidance: draft.guidance.as_deref().map(|text| redact(text).into()),
        ..draft.clone()
    };
    open.store.set(&DRAFT, open.key(), "", &without_secrets)
}

/// A part of the draft that the preview lets the maintainer turn on or off.
#[derive(Clone, Debug, PartialEq)]
pub enum PostOption {
    Issue(FindingId),
    Publish(FindingId),
    /// With the number of threads.
    AnswerDropped(usize),
    /// With the number of threads.
    ResolveAddressed(usize),
    /// With the number of comments in the pending review.
    JoinPending(usize),
}

impl PostOption {
    pub fn is_on(&self, draft: &Draft) -> bool {
        match self {
            Self::Issue(id) => !draft.no_issue.contains(id),
            Self::Publish(id) => draft.publish.contains(id),
            Self::AnswerDropped(_) => draft.answer_dropped,
            Self::ResolveAddressed(_) => draft.resolve_addressed,
            Self::JoinPending(_) => draft.join_pending,
        }
    }

    pub fn flip(&self, draft: &mut Draft) {
        match self {
            Self::Issue(id) => toggle(&mut draft.no_issue, id),
            Self::Publish(id) => toggle(&mut draft.publish, id),
            Self::AnswerDropped(_) => draft.answer_dropped = !draft.answer_dropped,
            Self::ResolveAddressed(_) => draft.resolve_addressed = !draft.resolve_addressed,
            Self::JoinPending(_) => draft.join_pending = !draft.join_pending,
        }
    }

    pub fn label(&self, context: &PostContext) -> String {
        match self {
            Self::Issue(id) => format!("file an issue: {}", title_of(context, id)),
            Self::Publish(id) => format!(
                "publish this security finding on a public repository: {}",
                title_of(context, id)
            ),
            Self::AnswerDropped(threads) => format!(
                "answer and resolve {} of dropped findings",
                count(*threads, "thread")
            ),
            Self::ResolveAddressed(threads) => format!(
                "resolve {} of addressed findings",
                count(*threads, "thread")
            ),
            Self::JoinPending(comments) => format!(
                "join your pending review, keeping its {}",
                count(*comments, "comment")
            ),
        }
    }
}

fn toggle(set: &mut BTreeSet<FindingId>, id: &FindingId) {
    if !set.remove(id) {
        set.insert(id.clone());
    }
}

fn title_of(context: &PostContext, id: &FindingId) -> String {
    match context.finding_set.get(id) {
        Some(finding) => one_line(finding.title()),
        None => id.to_string(),
    }
}
